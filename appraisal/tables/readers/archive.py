"""Extract a table from a zip."""

import io
import zipfile
import zlib
from dataclasses import replace
from pathlib import PurePosixPath
from typing import IO

from appraisal import formatting
from appraisal.errors import AmbiguousError, AppraisalError
from appraisal.tables.limits import check_file_size
from appraisal.tables.options import ReadOptions

ZIP_SIGNATURE = b"PK\x03\x04"
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, OverflowError)
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".dat", ".tab", ".psv", ".prn", ".dbf", ".sav"}
_TABLE_SUFFIXES |= {".parquet", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_IGNORED_PREFIXES = ("readme", "metadata", "license", "licence", ".")


def extract_from_zip(content: bytes, options: ReadOptions) -> tuple[bytes, ReadOptions, list[str]]:
    """Return the table's bytes, options and notes. A workbook or any other file passes through."""
    if not content.startswith(ZIP_SIGNATURE):
        return content, options, []
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        if _WORKBOOK_MEMBERS & set(archive.namelist()):
            check_file_size(sum(info.file_size for info in archive.infolist()), " when unpacked")
            return content, options, []
        name, sheet = _choose_member(archive.namelist(), options.sheet)
        declared_size = archive.getinfo(name).file_size
        check_file_size(declared_size, " when unpacked")
        with open_zip_member(archive, name) as member:  # it yields no more than it declares
            unpacked = member.read(declared_size + 1)
    except RuntimeError as error:
        raise AppraisalError(
            "The zip has a password or an unusual compression. Unzip it, and upload the table."
        ) from error
    except ZIP_ERRORS as error:
        raise AppraisalError("The file is a damaged workbook or zip. Save it again.") from error
    return unpacked, replace(options, sheet=sheet), [f"Read {name} from the zip."]


def open_zip_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    """Open a stored or deflated member. With bzip2 or LZMA, one read can unpack without bound."""
    if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise NotImplementedError("an unusual compression")
    return archive.open(name)


def _choose_member(names: list[str], requested: str | None) -> tuple[str, str | None]:
    """Return the member to read, and any sheet within it. `sales.xlsx/2024` requests both."""
    tables = []
    for name in names:
        path = PurePosixPath(name.lower())
        if path.suffix in _TABLE_SUFFIXES and not path.name.startswith(_IGNORED_PREFIXES):
            tables.append(name)
    if not tables:
        raise AppraisalError("The file is not a table, and holds none. Save it as CSV or Excel.")
    for name in tables:
        if requested and f"{requested}/".startswith(f"{name}/"):
            return name, requested[len(name) + 1 :] or None
    if len(tables) == 1:
        return tables[0], requested
    message = f"The zip holds {formatting.comma_list(tables)}. Say which to read."
    raise AmbiguousError(message, "sheet", {name: name for name in tables[:50]})
