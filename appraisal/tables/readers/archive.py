"""A zip that holds a table."""

import io
import zipfile
import zlib
from dataclasses import replace
from pathlib import PurePosixPath
from typing import IO

from appraisal import formatting
from appraisal.errors import AmbiguousError, AppraisalError
from appraisal.tables.limits import check_bytes
from appraisal.tables.options import ReadOptions

SIGNATURE = b"PK\x03\x04"
ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, OverflowError)
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_TABLES = {".csv", ".tsv", ".txt", ".dat", ".tab", ".psv", ".prn", ".dbf", ".sav", ".parquet"}
_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_DESCRIPTIONS = ("readme", "metadata", "license", "licence", ".")


def unpack(content: bytes, options: ReadOptions) -> tuple[bytes, ReadOptions, list[str]]:
    """The table's own bytes, the options that are left for them, and a note. A workbook stays."""
    if not content.startswith(SIGNATURE):
        return content, options, []
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        if _WORKBOOK_PARTS & set(archive.namelist()):
            return content, options, []
        name, sheet = _choose(archive.namelist(), options.sheet)
        check_bytes(archive.getinfo(name).file_size, " when unpacked")
        with open_member(archive, name) as member:  # it yields no more than it declares
            unpacked = member.read(archive.getinfo(name).file_size + 1)
    except RuntimeError as error:
        raise AppraisalError(
            "The zip has a password or an unusual compression. Unzip it, and upload the table."
        ) from error
    except ZIP_DAMAGE as error:
        raise AppraisalError("The file is a damaged workbook or zip. Save it again.") from error
    return unpacked, replace(options, sheet=sheet), [f"Read {name} from the zip."]


def open_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    """With bzip2 or LZMA, zipfile puts no bound on what one read unpacks."""
    if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise NotImplementedError("an unusual compression")
    return archive.open(name)


def _choose(names: list[str], chosen: str | None) -> tuple[str, str | None]:
    """The member, and the sheet if one is left to choose: `sales.xlsx/2024` names both."""
    tables = [
        name
        for name in names
        if (path := PurePosixPath(name.lower())).suffix in _TABLES | _WORKBOOKS
        and not path.name.startswith(_DESCRIPTIONS)
    ]
    if not tables:
        raise AppraisalError("The file is not a table, and holds none. Save it as CSV or Excel.")
    for name in tables:
        if chosen and f"{chosen}/".startswith(f"{name}/"):
            return name, chosen[len(name) + 1 :] or None
    if len(tables) == 1:
        return tables[0], chosen
    raise AmbiguousError(
        f"The zip holds {formatting.comma_list(tables)}. Say which to read.",
        "sheet",
        {name: name for name in tables[:50]},
    )
