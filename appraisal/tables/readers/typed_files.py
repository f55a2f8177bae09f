"""Files whose columns have types of their own: Parquet, SPSS and dBase."""

import io
import struct
from collections.abc import Callable

import pyarrow as pa

from appraisal.errors import AppraisalError
from appraisal.tables.frames import from_arrow
from appraisal.tables.limits import MAX_CELLS, MAX_ROWS, check_shape
from appraisal.tables.options import ReadOptions
from appraisal.tables.readers.parquet import read_parquet
from appraisal.tables.table import Table
from appraisal.tables.text import encoding_of

_DBASE_VERSIONS = b"\x03\x04\x05\x30\x31\x32\x83\x8b\xf5"


def reader_for(content: bytes) -> Callable[[bytes, ReadOptions], Table] | None:
    if content.startswith(b"PAR1\x15"):
        return _read_parquet
    if content.startswith((b"$FL2@(#)", b"$FL3@(#)")):
        return _read_spss
    # A version, then the year, month and day of the last change.
    if (
        len(content) > 64
        and content[0] in _DBASE_VERSIONS
        and content[2] <= 12
        and content[3] <= 31
    ):
        return _read_dbase
    return None


def _check(rows: int, columns: int) -> None:
    check_shape(rows, columns)
    if not rows:
        raise AppraisalError("The file has column names but no rows below them.")


def _read_parquet(content: bytes, options: ReadOptions) -> Table:
    arrow = read_parquet(content)
    _check(*arrow.shape)
    return from_arrow(arrow, options)


def _read_spss(content: bytes, options: ReadOptions) -> Table:
    """Codes stay codes, as in the CAMA system: value labels are not applied."""
    import pyreadstat

    try:
        about = pyreadstat.read_sav(io.BytesIO(content), metadataonly=True)[1]
        check_shape(about.number_rows or 0, about.number_columns or 0)
        # A file need not say how many rows it has.
        most = min(MAX_ROWS, MAX_CELLS // (about.number_columns or 1)) + 1
        frame = pyreadstat.read_sav(io.BytesIO(content), row_limit=most)[0]
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        ValueError,
        OverflowError,
    ) as error:
        raise AppraisalError(f"The SPSS file cannot be read: {error}.") from error
    _check(*frame.shape)
    return from_arrow(pa.Table.from_pandas(frame, preserve_index=False), options)


def _read_dbase(content: bytes, options: ReadOptions) -> Table:
    import shapefile

    rows, header_size, row_size = struct.unpack_from("<IHH", content, 4)
    _check(rows, header_size // 32 - 1)
    end = header_size + rows * row_size
    # A record starts with a space, so one after the last would be lost in silence.
    if len(content) < end or (content.startswith(b" ", end) and len(content) >= end + row_size):
        raise AppraisalError(
            f"The dBase file is damaged: it does not hold the {rows:,} records that it declares. "
            "Export it again."
        )
    encoding = encoding_of(content[header_size:].replace(b"\0", b" ").rstrip(b"\x1a"))
    try:
        reader = shapefile.DbfReader(io.BytesIO(content), encoding=encoding)
        # Read as text, so that a cell which is not a number is reported instead of blanked.
        reader.data_fields[:] = [
            field._replace(field_type=shapefile.FieldType.C) if field.field_type in "NF" else field
            for field in reader.data_fields
        ]
        records = list(reader.iterRecords())
    except (shapefile.ShapefileException, struct.error, ValueError, KeyError) as error:
        raise AppraisalError("The dBase file is damaged. Export it again.") from error
    _check(len(records), 1)
    cells = [  # asterisks are dBase's blank number
        [None if cell is None or not str(cell).strip("*") else str(cell) for cell in column]
        for column in zip(*records, strict=True)
    ]
    names = [field.name for field in reader.data_fields]
    table = from_arrow(pa.table([pa.array(c, pa.string()) for c in cells], names=names), options)
    deleted = rows - len(records)
    return table.noting([f"Records marked as deleted are left out: {deleted:,}."] * bool(deleted))
