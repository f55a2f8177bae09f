"""The file formats that a layout can have."""

from collections.abc import Callable
from typing import IO, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from appraisal.tables.writers.xlsx import write_xlsx


class ExportFormat(NamedTuple):
    """A file format. `write` takes the layout's name and the typed cells; text formats lack it."""

    name: str
    suffix: str
    write: Callable[[str, pa.Table, IO[bytes]], object] | None = None


FORMATS = {
    "delimited": ExportFormat("Delimited text", "txt"),
    "fixed": ExportFormat("Fixed width", "txt"),
    "xlsx": ExportFormat("Excel", "xlsx", lambda name, data, file: write_xlsx({name: data}, file)),
    "parquet": ExportFormat("Parquet", "parquet", lambda _, data, file: pq.write_table(data, file)),
}
