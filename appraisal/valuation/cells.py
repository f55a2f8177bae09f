"""Copies of columns and tables with some of their cells replaced."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from appraisal.arrays import IntArray, TextArray
from appraisal.tables.column import Column, concat_columns
from appraisal.tables.inference import PLAIN_LOCALE, infer_column
from appraisal.tables.table import Table
from appraisal.tables.text import trim_cells


def parse_cells(column: Column, cells: TextArray) -> Column:
    """Read text cells as a new column with the name and type of `column`."""
    return infer_column(column.name, trim_cells(cells), PLAIN_LOCALE, column.kind)


def replace_cells(column: Column, positions: IntArray, cells: TextArray) -> Column:
    """Return the column with new cells at `positions`. Of two for one position, the last wins."""
    sources = np.arange(len(column))
    np.maximum.at(sources, positions, len(column) + np.arange(len(positions)))
    return concat_columns([column, parse_cells(column, cells)]).take(sources)


def replace_record_cells(record: Table, cells: Mapping[str, str]) -> Table:
    """Return a one-row table with new cells in the named columns."""
    columns = [parse_cells(record.column(name), pa.array([cell])) for name, cell in cells.items()]
    return record.with_columns(columns)


def table_from_columns(columns: Sequence[Column], row_numbers: IntArray) -> Table:
    """Return a table that is held in memory, and so needs no open file."""
    by_name = {column.name: column for column in columns}
    return Table(tuple(by_name), row_numbers, by_name.__getitem__)


def set_columns(table: pa.Table, **columns: Any) -> pa.Table:
    """Return an Arrow table with these columns replaced, or appended if it lacks them."""
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | columns)


def append_records(table: pa.Table, records: Sequence[Mapping[str, Any]]) -> pa.Table:
    """Return an Arrow table with a row added for each record, null where it lacks a column."""
    return pa.concat_tables([table, pa.Table.from_pylist(records, table.schema)])
