"""Store a typed table as Parquet, and read it back by column or by row group.

The file's columns are "row" (the row numbers), then "value N" and "text N" for the table's Nth
column. Either of those is left out if the column has none.
"""

import threading
from dataclasses import asdict
from typing import IO, Any
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from appraisal import versions
from appraisal.arrays import IntArray
from appraisal.tables.column import Column, nan_values
from appraisal.tables.metadata import read_metadata, with_metadata
from appraisal.tables.table import SetAsideRow, Table
from appraisal.tables.text import is_repetitive

ROW_GROUP_SIZE = 65_536
# Two tables may be open on one file, and each seeks in it.
_file_locks: WeakKeyDictionary[IO[bytes], threading.Lock] = WeakKeyDictionary()


def store_table(table: Table, file: IO[bytes]) -> None:
    fields = {"row": pa.array(table.row_numbers)}
    for index, name in enumerate(table.names):
        column = table.column(name)
        if not np.isnan(column.values).all():
            fields[f"value {index}"] = pa.array(column.values)
        if column.raw_text is not None:
            fields[f"text {index}"] = column.raw_text
    metadata = {
        "columns": {name: table.column(name).kind for name in table.names},
        "set_aside": [asdict(row) for row in table.set_aside],
        "notes": table.notes,
        "passed_over": table.skipped_lines,
    }
    pq.write_table(
        with_metadata(pa.table(fields), versions.DATASET, **metadata),
        file,
        row_group_size=ROW_GROUP_SIZE,
        write_batch_size=ROW_GROUP_SIZE,
        write_statistics=["row"],
        use_dictionary=[name for name, cells in fields.items() if _suits_dictionary(cells)],
        compression="lz4",
    )


def _suits_dictionary(cells: pa.Array) -> bool:
    if pa.types.is_floating(cells.type):
        return is_repetitive(cells)  # such numbers are three times as quick to read from one
    return isinstance(cells, pa.DictionaryArray)


def find_row_groups(parquet: pq.ParquetFile, rows: IntArray | int) -> list[int]:
    """Return the row groups (at least one) that hold the rows. Column 0 must be the row numbers."""
    groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
    first_rows = [group.column(0).statistics.min for group in groups if group.num_rows]
    indices = np.searchsorted(first_rows, np.atleast_1d(rows), side="right") - 1
    return np.unique(indices.clip(0)).tolist() or [0]


def open_table(file: IO[bytes], around_row: IntArray | int | None = None) -> Table:
    """Open a stored table, or only the row groups that hold some rows. The file must stay open."""
    parquet = pq.ParquetFile(file)
    metadata = read_metadata(parquet.schema_arrow, versions.DATASET)
    names = tuple(metadata["columns"])
    groups = list(range(parquet.num_row_groups))
    if around_row is not None:
        groups = find_row_groups(parquet, around_row)
    lock = _file_locks.setdefault(file, threading.Lock())
    fields = set(parquet.schema_arrow.names)

    def read_field(field: str) -> Any:
        if field not in fields:
            return None
        with lock:
            return parquet.read_row_groups(groups, [field], use_threads=False)[0].combine_chunks()

    def load(name: str) -> Column:
        index = names.index(name)
        values = read_field(f"value {index}")
        values = nan_values(len(rows)) if values is None else np.asarray(values)
        return Column(name, metadata["columns"][name], values, read_field(f"text {index}"))

    rows = np.asarray(read_field("row"))
    aside = [SetAsideRow(**row | {"cells": tuple(row["cells"])}) for row in metadata["set_aside"]]
    return Table(names, rows, load, tuple(aside), tuple(metadata["notes"]), metadata["passed_over"])
