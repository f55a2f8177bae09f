"""Read a user's file, whatever its name says that it is."""

import io
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from appraisal.errors import AppraisalError
from appraisal.tables.delimited import read_delimited
from appraisal.tables.frames import from_arrow
from appraisal.tables.grid import to_table
from appraisal.tables.limits import check_bytes, check_shape
from appraisal.tables.options import ReadOptions
from appraisal.tables.table import Table
from appraisal.tables.workbook import read_workbook

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(source: Path | str | bytes, options: ReadOptions | None = None) -> Table:
    """Read a path, or a file's content."""
    options = options or ReadOptions()
    check_bytes(len(source) if isinstance(source, bytes) else Path(source).stat().st_size)
    content = source if isinstance(source, bytes) else Path(source).read_bytes()
    if not content:
        raise AppraisalError("The file is empty. Export it again.")
    if content.startswith(b"PAR1\x15"):
        return _read_parquet(content, options)
    reader = read_workbook if content.startswith(_WORKBOOKS) else read_delimited
    return to_table(reader(content, options), options)


def _read_parquet(content: bytes, options: ReadOptions) -> Table:
    try:
        file = pq.ParquetFile(io.BytesIO(content))
        check_shape(file.metadata.num_rows, file.metadata.num_columns)
        if not file.metadata.num_rows:
            raise AppraisalError("The file has column names but no rows below them.")
        return from_arrow(file.read(), options)
    except (pa.ArrowException, OSError) as error:
        raise AppraisalError("The Parquet file is damaged. Export it again.") from error
