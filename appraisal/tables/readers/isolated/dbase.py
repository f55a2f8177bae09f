"""Parse dBase files."""

import io
import struct
from collections.abc import Iterator

from appraisal.errors import AppraisalError
from appraisal.tables.encoding import detect_encoding
from appraisal.tables.limits import check_has_rows, check_shape

_VERSIONS = b"\x03\x04\x05\x30\x31\x32\x83\x8b\xf5"


def is_dbase(content: bytes) -> bool:
    """Return whether the content starts with a version, and then a year, a month and a day."""
    return len(content) > 64 and content[0] in _VERSIONS and content[2] <= 12 and content[3] <= 31


def count_records(content: bytes) -> int:
    """Return the number of records that the header declares, including deleted ones."""
    return int.from_bytes(content[4:8], "little")


def parse_dbase(content: bytes) -> Iterator[tuple[str, list[str | None]]]:
    """Yield each column's name and its cells as text, without the records marked as deleted."""
    import shapefile

    rows = count_records(content)
    header_size, row_size = struct.unpack_from("<HH", content, 8)
    check_shape(rows, header_size // 32 - 1)
    check_has_rows(rows)
    end = header_size + rows * row_size
    # A record starts with a space, so one after the declared end would be lost silently.
    if len(content) < end or (content.startswith(b" ", end) and len(content) >= end + row_size):
        raise AppraisalError(
            f"The dBase file is damaged: it does not hold the {rows:,} records that it declares. "
            "Export it again."
        )
    encoding = detect_encoding(content[header_size:].replace(b"\0", b" ").rstrip(b"\x1a"))
    reader = shapefile.DbfReader(io.BytesIO(content), encoding=encoding)
    # Numbers are read as text, so that a cell which is not a number is reported and not blanked.
    reader.data_fields[:] = [
        field._replace(field_type=shapefile.FieldType.C) if field.field_type in "NF" else field
        for field in reader.data_fields
    ]
    columns = zip(*reader.iterRecords(), strict=True)
    for field, cells in zip(reader.data_fields, columns, strict=False):
        texts = ("" if cell is None else str(cell) for cell in cells)
        yield field.name, [text if text.strip("*") else None for text in texts]  # *** is a blank
