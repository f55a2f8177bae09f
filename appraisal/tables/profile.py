"""What was understood of a file, column by column."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from appraisal import wording
from appraisal.progress import Progress, unwatched
from appraisal.tables.column import Column
from appraisal.tables.dates import date_of
from appraisal.tables.options import Kind
from appraisal.tables.table import Table

_COLUMNS_AT_ONCE = 8
_KIND_IN_WORDS = {"number": "a number", "date": "a date", "boolean": "yes or no"}


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    type: Kind
    missing: int
    unreadable: int
    distinct: int
    span: str  # the range of numbers or dates, or the first few levels


@dataclass(frozen=True)
class Profile:
    rows: int
    columns: tuple[ColumnProfile, ...]
    remarks: tuple[str, ...]


def profile_table(table: Table, progress: Progress = unwatched) -> Profile:
    """Type every column. Raises AmbiguousError if one can be read in two ways."""
    columns, remarks = [], table.remarks()
    for at, name in enumerate(table.names):
        progress(at / len(table.names), f"Reading {name}")
        if at % _COLUMNS_AT_ONCE == 0:
            table.preload(table.names[at : at + _COLUMNS_AT_ONCE])
        column = table.column(name)
        unreadable = np.flatnonzero(column.unreadable())
        if len(unreadable):
            first = int(unreadable[0])
            others = f", like {wording.count(len(unreadable) - 1, 'other cell')} there"
            remarks.append(
                f'Row {table.row_numbers[first]}: "{column.text[first].as_py()[:60]}" in {name} is '
                f"not {_KIND_IN_WORDS[column.kind]}{others if len(unreadable) > 1 else ''}."
            )
        columns.append(profile_column(column))
    return Profile(len(table), tuple(columns), tuple(remarks))


def profile_column(column: Column) -> ColumnProfile:
    counts = int(column.blank().sum()), int(column.unreadable().sum())
    return ColumnProfile(column.name, column.kind, *counts, *_spread(column))


def _spread(column: Column) -> tuple[int, str]:
    if column.kind in ("text", "boolean"):
        spellings = column.text.unique().drop_null()
        examples = [text[:30] for text in spellings[:4].to_pylist()]
        return len(spellings), wording.listing(examples, total=len(spellings))
    values = np.asarray(pa.array(column.numbers(), from_pandas=True).unique().drop_null())
    if not len(values):
        return 0, ""
    show = date_of if column.kind == "date" else wording.figure
    return len(values), f"{show(values.min())} to {show(values.max())}"
