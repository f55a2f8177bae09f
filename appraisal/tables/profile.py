"""What was understood of a file, column by column."""

from dataclasses import dataclass

import numpy as np

from appraisal import wording
from appraisal.progress import Progress, unwatched
from appraisal.tables.column import Column
from appraisal.tables.dates import date_of
from appraisal.tables.options import Kind
from appraisal.tables.table import Table, in_parallel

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
    for found in in_parallel(lambda name: profile_column(table.column(name)), table.names):
        columns.append(found)
        progress(len(columns) / len(table.names), f"Reading {found.name}")
        if found.unreadable:
            column = table.column(found.name)
            first = int(column.unreadable().argmax())
            others = f", like {wording.count(found.unreadable - 1, 'other cell')} there"
            remarks.append(
                f'Row {table.row_numbers[first]}: "{column.text[first].as_py()[:60]}" in '
                f"{found.name} is not {_KIND_IN_WORDS[column.kind]}"
                f"{others if found.unreadable > 1 else ''}."
            )
    return Profile(len(table), tuple(columns), tuple(remarks))


def profile_column(column: Column) -> ColumnProfile:
    counts = int(column.blank().sum()), int(column.unreadable().sum())
    return ColumnProfile(column.name, column.kind, *counts, *_spread(column))


def _spread(column: Column) -> tuple[int, str]:
    if column.kind in ("text", "boolean"):
        spellings = column.spellings()[1]
        examples = [text[:30] for text in spellings[:4].to_pylist()]
        return len(spellings), wording.listing(examples, total=len(spellings))
    values = np.unique(column.numbers())
    values = values[~np.isnan(values)]
    if not len(values):
        return 0, ""
    show = date_of if column.kind == "date" else wording.figure
    return len(values), f"{show(values.min())} to {show(values.max())}"
