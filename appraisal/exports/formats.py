"""The kinds of file that a layout can be written as."""

from collections.abc import Callable
from typing import IO, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from appraisal.tables.writers.xlsx import write_xlsx


class Format(NamedTuple):
    name: str
    suffix: str
    # Takes the layout's name and the typed cells. With none, the layout spells them out as text.
    write: Callable[[str, pa.Table, IO[bytes]], object] | None = None


FORMATS = {
    "delimited": Format("Delimited text", "txt"),
    "fixed": Format("Fixed width", "txt"),
    "xlsx": Format("Excel", "xlsx", lambda name, cells, file: write_xlsx({name: cells}, file)),
    "parquet": Format("Parquet", "parquet", lambda _, cells, file: pq.write_table(cells, file)),
}
