"""A typed table as Parquet, read back a column or a row at a time."""

import threading
from dataclasses import asdict
from typing import IO, Any
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from appraisal import versions
from appraisal.arrays import IntArray
from appraisal.tables.column import Column, no_values
from appraisal.tables.metadata import read_stamp, stamped
from appraisal.tables.table import SetAside, Table
from appraisal.tables.text import is_coded, repetitive

ROW_GROUP = 65_536
# Two tables may be open on one file, and each seeks in it.
_READERS: WeakKeyDictionary[IO[bytes], threading.Lock] = WeakKeyDictionary()


def store_table(table: Table, file: IO[bytes]) -> None:
    fields = {"row": pa.array(table.row_numbers)}
    for at, name in enumerate(table.names):
        column = table.column(name)
        if not np.isnan(column.values).all():
            fields[f"value {at}"] = pa.array(column.values)
        if column.spelling is not None:
            fields[f"text {at}"] = column.spelling
    about = {
        "columns": {name: table.column(name).kind for name in table.names},
        "set_aside": [asdict(row) for row in table.set_aside],
        "notes": table.notes,
        "passed_over": table.passed_over,
    }
    pq.write_table(
        stamped(pa.table(fields), versions.DATASET, **about),
        file,
        row_group_size=ROW_GROUP,
        write_batch_size=ROW_GROUP,
        write_statistics=["row"],
        use_dictionary=[name for name, c in fields.items() if is_coded(c) or _numbers_repeat(c)],
        compression="lz4",
    )


def _numbers_repeat(cells: pa.Array) -> bool:
    """Such a column is three times as quick to read from a dictionary."""
    return pa.types.is_floating(cells.type) and repetitive(cells)


def groups_holding(parquet: pq.ParquetFile, rows: IntArray | int) -> list[int]:
    """Of a file whose first column is its rising row numbers. Never none."""
    groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
    firsts = [group.column(0).statistics.min for group in groups if group.num_rows]
    found = np.searchsorted(firsts, np.atleast_1d(rows), side="right") - 1
    return np.unique(found.clip(0)).tolist() or [0]


def open_table(file: IO[bytes], around_row: IntArray | int | None = None) -> Table:
    """The stored table, or just the blocks of it that hold some rows. The file must stay open."""
    parquet = pq.ParquetFile(file)
    about = read_stamp(parquet.schema_arrow, versions.DATASET)
    names = tuple(about["columns"])
    groups = list(range(parquet.num_row_groups))
    if around_row is not None:
        groups = groups_holding(parquet, around_row)

    one_reader = _READERS.setdefault(file, threading.Lock())
    fields = set(parquet.schema_arrow.names)

    def read(field: str) -> Any:
        if field not in fields:
            return None
        with one_reader:
            return parquet.read_row_groups(groups, [field], use_threads=False)[0].combine_chunks()

    def load(name: str) -> Column:
        values, spelling = (read(f"{part} {names.index(name)}") for part in ("value", "text"))
        values = no_values(len(rows)) if values is None else np.asarray(values)
        return Column(name, about["columns"][name], values, spelling)

    aside = [SetAside(**{**row, "cells": tuple(row["cells"])}) for row in about["set_aside"]]
    rows, notes = np.asarray(read("row")), tuple(about["notes"])
    return Table(names, rows, load, tuple(aside), notes, about["passed_over"])
