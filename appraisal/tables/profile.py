"""Summarize a table column by column, to show how its file was read."""

from dataclasses import dataclass

import numpy as np

from appraisal import formatting
from appraisal.progress import Progress, no_progress
from appraisal.tables.column import Column
from appraisal.tables.dates import day_to_date
from appraisal.tables.options import ColumnKind
from appraisal.tables.table import Table, map_in_threads

_KIND_IN_WORDS = {"number": "a number", "date": "a date", "boolean": "yes or no"}


@dataclass(frozen=True)
class ColumnProfile:
    """A column's type, and its counts of blank cells, unreadable cells and distinct values."""

    name: str
    type: ColumnKind
    missing: int
    unreadable: int
    distinct: int
    span: str  # the range of numbers or dates, or the first few levels


@dataclass(frozen=True)
class TableProfile:
    """A table's size, its columns' profiles, and remarks on how it was read."""

    rows: int
    columns: tuple[ColumnProfile, ...]
    remarks: tuple[str, ...]


def profile_table(table: Table, progress: Progress = no_progress) -> TableProfile:
    """Load and summarize every column. Raises AmbiguousError if one can be read in two ways."""
    profiles = []
    remarks = table.remarks()
    for profile in map_in_threads(lambda name: profile_column(table.column(name)), table.names):
        profiles.append(profile)
        progress(len(profiles) / len(table.names), f"Reading {profile.name}")
        if profile.unreadable:
            column = table.column(profile.name)
            first = int(column.unreadable().argmax())
            remark = (
                f'Row {table.row_numbers[first]}: "{column.text[first].as_py()[:60]}" in '
                f"{profile.name} is not {_KIND_IN_WORDS[column.kind]}"
            )
            if others := profile.unreadable - 1:
                remark += f", like {formatting.pluralize(others, 'other cell')} there"
            remarks.append(f"{remark}.")
    return TableProfile(len(table), tuple(profiles), tuple(remarks))


def profile_column(column: Column) -> ColumnProfile:
    blank = int(np.count_nonzero(column.blank()))
    unreadable = int(np.count_nonzero(column.unreadable()))
    return ColumnProfile(column.name, column.kind, blank, unreadable, *_summarize_values(column))


def _summarize_values(column: Column) -> tuple[int, str]:
    """Return the number of distinct values, and their range or the first few of them."""
    if column.kind in ("text", "boolean"):
        levels, _ = column.level_counts()
        examples = [text[:30] for text in levels[:4].to_pylist()]
        return len(levels), formatting.comma_list(examples, total=len(levels))
    values = column.sorted_numbers()
    if not len(values):
        return 0, ""
    display = day_to_date if column.kind == "date" else formatting.quantity
    distinct = int(np.count_nonzero(values[1:] != values[:-1])) + 1
    return distinct, f"{display(values[0])} to {display(values[-1])}"
