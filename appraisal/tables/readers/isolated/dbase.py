"""Read dBase and FoxPro tables."""

import struct
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from appraisal import formatting
from appraisal.errors import AppraisalError
from appraisal.tables.encoding import detect_encoding
from appraisal.tables.limits import check_has_rows, check_shape
from appraisal.tables.readers.isolated.runner import run_isolated

_VERSIONS = b"\x03\x04\x05\x30\x31\x32\x83\x8b\xf5"
_NULL_FLAGS_TYPE = "0"
_IS_NULLABLE = 0x02


def is_dbase(content: bytes) -> bool:
    """Return whether the content starts with a version, and then a year, a month and a day."""
    return len(content) > 64 and content[0] in _VERSIONS and content[2] <= 12 and content[3] <= 31


def read_dbase(content: bytes) -> tuple[pa.Table, list[str]]:
    """Return the cells as text, without the records marked as deleted, and notes for the user."""
    rows, header_size, row_size = struct.unpack_from("<IHH", content, 4)
    check_shape(rows, header_size // 32 - 1)
    check_has_rows(rows)
    end = header_size + rows * row_size
    # A record starts with a space, so one after the declared end would be lost silently.
    if len(content) < end or (content.startswith(b" ", end) and len(content) >= end + row_size):
        raise AppraisalError(
            f"The dBase file is damaged: it does not hold the {rows:,} records that it declares. "
            "Export it again."
        )
    with tempfile.TemporaryDirectory() as folder:
        header_path = Path(folder, "header.dbf")  # dbfread opens only files
        header_path.write_bytes(content[:header_size])
        columns = run_isolated("dBase file", _parse_columns, content, str(header_path))
    stored = [(name, cells) for name, cells in columns if cells is not None]
    table = pa.table([cells for _, cells in stored], names=[name for name, _ in stored])
    notes = []
    if deleted := rows - len(table):
        notes.append(f"Records marked as deleted are left out: {deleted:,}.")
    if memos := [name for name, cells in columns if cells is None]:
        names = formatting.comma_list(memos)
        notes.append(f"Memo columns are left out, since their text is in another file: {names}.")
    return table, notes


def _parse_columns(content: bytes, header_path: str) -> Iterator[tuple[str, pa.Array | None]]:
    """Yield each column's name and its cells as text. A memo column has no cells here."""
    import dbfread

    table = dbfread.DBF(
        header_path, ignorecase=False, ignore_missing_memofile=True, char_decode_errors="replace"
    )
    parser = dbfread.FieldParser(table)
    header = table.header
    if sum(field.length for field in table.fields) >= header.recordlen:
        raise ValueError("The fields are longer than a record.")
    end = header.headerlen + header.numrecords * header.recordlen
    starts = [s for s in range(header.headerlen, end, header.recordlen) if content[s] != ord("*")]

    def raw_cells(index: int) -> list[bytes]:
        left = 1 + sum(field.length for field in table.fields[:index])
        right = left + table.fields[index].length
        return [content[start + left : start + right] for start in starts]

    types = [field.type for field in table.fields]
    flags = raw_cells(types.index(_NULL_FLAGS_TYPE)) if _NULL_FLAGS_TYPE in types else []
    flag_sets = _flags_by_field(flags)
    code_page = "cp1252" if table.encoding == "ascii" else table.encoding
    for index, field in enumerate(table.fields):
        if field.type == _NULL_FLAGS_TYPE:
            continue
        if field.type in "MGP" or (field.type == "B" and field.length != 8):
            yield field.name, None
            continue
        cells = raw_cells(index)
        if flags and field.type == "V":  # a shorter text has its length in the last byte
            is_short = zip(cells, next(flag_sets), strict=True)
            cells = [cell[: cell[-1]] if short else cell for cell, short in is_short]
        if flags and field.reserved1 & _IS_NULLABLE:
            is_null = zip(cells, next(flag_sets), strict=True)
            cells = [b"" if null else cell for cell, null in is_null]
        uniques = set(cells)
        # GIS programs write UTF-8 whatever code page the header names.
        text = b" ".join(uniques) if field.type in "CV" else b""
        parser.encoding = (
            "utf_8" if text.isascii() or detect_encoding(text) == "utf_8" else code_page
        )
        texts = {cell: _cell_text(parser, field, cell) for cell in uniques}
        yield field.name, pa.array([texts[cell] for cell in cells], pa.string())


def _flags_by_field(flags: list[bytes]) -> Iterator[list[int]]:
    """Yield each bit of Visual FoxPro's null flags for every record, in the fields' order."""
    for bit in range(8 * len(flags[0])):
        yield [record[bit // 8] >> bit % 8 & 1 for record in flags]


def _cell_text(parser: Any, field: Any, cell: bytes) -> str | None:
    if not cell:
        return None
    try:
        # Numbers keep their spelling, so that one which is mistyped is reported and not blanked.
        value = parser.parseC(field, cell) if field.type in "NF" else parser.parse(field, cell)
    except (ValueError, OverflowError):
        value = parser.parseC(field, cell)
    if value is None or not str(value).strip("* "):  # *** is a blank
        return None
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
