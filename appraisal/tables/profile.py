"""What was understood of a file, column by column."""

from dataclasses import dataclass

import numpy as np

from appraisal import formatting
from appraisal.progress import Progress, no_progress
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


def profile_table(table: Table, progress: Progress = no_progress) -> Profile:
    """Type every column. Raises AmbiguousError if one can be read in two ways."""
    columns, remarks = [], table.remarks()
    for found in in_parallel(lambda name: profile_column(table.column(name)), table.names):
        columns.append(found)
        progress(len(columns) / len(table.names), f"Reading {found.name}")
        if found.unreadable:
            column = table.column(found.name)
            first = int(column.unreadable().argmax())
            others = f", like {formatting.pluralize(found.unreadable - 1, 'other cell')} there"
            remarks.append(
                f'Row {table.row_numbers[first]}: "{column.text[first].as_py()[:60]}" in '
                f"{found.name} is not {_KIND_IN_WORDS[column.kind]}"
                f"{others if found.unreadable > 1 else ''}."
            )
    return Profile(len(table), tuple(columns), tuple(remarks))


def profile_column(column: Column) -> ColumnProfile:
    blank, unreadable = (int(np.count_nonzero(c)) for c in (column.blank(), column.unreadable()))
    return ColumnProfile(column.name, column.kind, blank, unreadable, *_spread(column))


def _spread(column: Column) -> tuple[int, str]:
    if column.kind in ("text", "boolean"):
        levels = column.tally()[0]
        examples = [text[:30] for text in levels[:4].to_pylist()]
        return len(levels), formatting.comma_list(examples, total=len(levels))
    if not len(values := column.sorted_numbers()):
        return 0, ""
    show = date_of if column.kind == "date" else formatting.quantity
    steps = int(np.count_nonzero(values[1:] != values[:-1]))
    return steps + 1, f"{show(values[0])} to {show(values[-1])}"
