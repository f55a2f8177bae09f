"""Tables with other cells in them, and ledger columns as arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from appraisal.arrays import FloatArray, IntArray, TextArray
from appraisal.tables.column import Column, stacked
from appraisal.tables.inference import PLAIN, infer_column
from appraisal.tables.table import Table
from appraisal.tables.text import tidy


def typed_like(column: Column, cells: TextArray) -> Column:
    return infer_column(column.name, tidy(cells), PLAIN, column.kind)


def with_cells(column: Column, positions: IntArray, cells: TextArray) -> Column:
    """Of two cells for one position, the later stays."""
    source = np.arange(len(column))
    np.maximum.at(source, positions, len(column) + np.arange(len(positions)))
    return stacked([column, typed_like(column, cells)]).take(source)


def like(record: Table, cells: Mapping[str, str]) -> Table:
    """A one-row table with those cells."""
    columns = [typed_like(record.column(name), pa.array([cell])) for name, cell in cells.items()]
    return record.with_columns(columns)


def table_of(columns: Sequence[Column], row_numbers: IntArray) -> Table:
    """It needs no open file."""
    named = {column.name: column for column in columns}
    return Table(tuple(named), row_numbers, named.__getitem__)


def floats(column: Any) -> FloatArray:
    """With NaN for a blank. It may be read-only."""
    return np.asarray(column.cast(pa.float64()))


def or_zero(amounts: FloatArray) -> FloatArray:
    """In place of NaN. np.nan_to_num takes four times as long, looking for infinities too."""
    return np.where(np.isnan(amounts), 0, amounts)


def dollars(amounts: FloatArray) -> pa.Array:
    """Of amounts that are already whole."""
    if not (blank := np.isnan(amounts)).any():
        return pa.array(amounts.astype(np.int64))
    return pa.array(np.where(blank, 0, amounts).astype(np.int64), mask=blank)
