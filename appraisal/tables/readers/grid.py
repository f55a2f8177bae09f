"""From the cells below a header to a table: tell the records from the rows that are not."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from appraisal import formatting
from appraisal.arrays import BoolArray, FloatArray, IntArray, TextArray
from appraisal.errors import AppraisalError
from appraisal.tables.column import Column
from appraisal.tables.inference import Habits, file_date_order, infer_column
from appraisal.tables.limits import check_shape
from appraisal.tables.names import name_key
from appraisal.tables.options import DecimalMark, ReadOptions
from appraisal.tables.readers.header import column_names
from appraisal.tables.table import SetAside, Table
from appraisal.tables.text import compact, matches, tidy

TOTALS = "is a totals row"
TOTALS_LABEL = (
    r"(?i)^\s*((grand|sub)[- ]?)?(totals?|sum|average)\s*(:.*|\(.*| for .*)?$|\s(sub-?)?totals?:?$"
)


@dataclass(frozen=True)
class Grid:
    header_row: int
    header: Sequence[str]
    columns: Sequence[TextArray]  # untidied, with "" for an empty cell
    row_numbers: IntArray
    decimal: DecimalMark | None  # None where the file as a whole does not show it
    set_aside: Sequence[SetAside] = ()
    notes: Sequence[str] = ()
    passed_over: int = 0
    # Of a file that is read in parts: whether this is its first and its last.
    opens: bool = True
    closes: bool = True

    def cells(self, position: int) -> tuple[str, ...]:
        return tuple(column[position].as_py().strip() for column in self.columns)


def habits_of(grid: Grid, options: ReadOptions) -> Habits:
    return Habits(options, grid.decimal, file_date_order(grid.columns))


def to_table(grid: Grid, options: ReadOptions, habits: Habits | None = None) -> Table:
    check_shape(len(grid.row_numbers), len(grid.columns))
    habits = habits or habits_of(grid, options)
    leading = _first_filled_cells(grid.columns)
    records = np.asarray(leading.is_valid()).copy()
    names = column_names(grid.header, len(grid.columns))
    filled = int(records.sum())
    if options.number_in:
        records &= _has_number(grid, names, options)
    passed_over = grid.passed_over + filled - int(records.sum())
    others = {at: why for at, why in _labelled_rows(grid, leading) if records[at]}
    records[list(others)] = False
    others |= dict(_end_rows(grid, np.flatnonzero(records), habits))
    records[list(others)] = False
    if grid.opens and not records.any():
        raise AppraisalError("The file has column names but no rows below them.")

    header = [*grid.header, *[""] * len(grid.columns)]
    raw = {
        name: column
        for name, title, column in zip(names, header, grid.columns, strict=False)
        if title.strip() or not grid.opens or tidy(column).null_count < len(column)
    }

    typed: dict[str, Column] = {}
    whole = records.all()

    def load(name: str) -> Column:
        if (cells := raw.get(name)) is not None:
            cells = cells if whole else cells.filter(records)
            typed[name] = infer_column(name, compact(cells), habits)
            raw.pop(name, None)  # so that a large file is not in memory twice
        return typed[name]

    aside = [SetAside(int(grid.row_numbers[at]), why, grid.cells(at)) for at, why in others.items()]
    notes = list(grid.notes)
    if grid.opens and grid.header_row > 1:
        above = formatting.pluralize(grid.header_row - 1, "row")
        notes.append(f"The column names are in row {grid.header_row}, below {above} of titles.")
    return Table(
        tuple(raw),
        grid.row_numbers[records],
        load,
        tuple(sorted([*grid.set_aside, *aside], key=lambda row: row.row)),
        tuple(notes),
        passed_over,
    )


def _has_number(grid: Grid, names: list[str], options: ReadOptions) -> BoolArray:
    for name, column in zip(names, grid.columns, strict=True):
        if name_key(str(options.number_in)) in map(name_key, (name, options.names.get(name, name))):
            return matches(column, r"^\s*[-+($€£]*\s*\d[\d.,]*\)?\s*$")
    raise AppraisalError(f'There is no column "{options.number_in}" to tell the records by.')


def _first_filled_cells(columns: Sequence[TextArray]) -> TextArray:
    leading = tidy(columns[0])
    for column in columns[1:]:
        if not leading.null_count:
            break
        empty = leading.is_null()
        leading = pc.replace_with_mask(leading, empty, tidy(column.filter(empty)))
    return leading


def _labelled_rows(grid: Grid, leading: TextArray) -> Iterator[tuple[int, str]]:
    """Page headers and totals, which announce themselves in their first cell."""
    titles = [title.strip() for title in grid.header if title.strip()]
    if titles:
        repeats = np.flatnonzero(np.asarray(pc.equal(leading, titles[0]).fill_null(False)))
        for at in repeats.tolist():
            if [cell for cell in grid.cells(at) if cell] == titles:
                yield at, "repeats the column names"
    labelled = np.zeros(len(leading), bool)
    wordy = np.asarray(pc.invert(pc.ascii_is_decimal(leading)).fill_null(False))
    labelled[wordy] = matches(leading.filter(wordy), TOTALS_LABEL)
    if not labelled.any():
        return
    # Among words it may be a word: "Average" is a grade. Among ids it marks a summary.
    among_ids = not labelled.all() and matches(leading.filter(~labelled), r"\d").mean() > 0.5
    for at in np.flatnonzero(labelled).tolist():
        if among_ids or ("total" in leading[at].as_py().lower() and labelled.mean() < 0.5):
            yield at, TOTALS


def _end_rows(grid: Grid, records: IntArray, habits: Habits) -> Iterator[tuple[int, str]]:
    """A row of units below the names, and totals without a label below the records."""
    if len(records) < 4:
        return
    first, second, last = (int(records[at]) for at in (0, 1, -1))
    has_digits = re.compile(r"(?<![A-Za-z^])\d").search
    wordy = grid.opens and not any(map(has_digits, grid.cells(first)))
    if wordy and any(map(has_digits, grid.cells(second))):
        below = [c for c in grid.columns if matches(c.take(records[1:50]), r"\d").all()]
        if any(column[first].as_py().strip() for column in below):
            yield first, "holds units or labels, not figures"
    ends = list(zip(grid.columns, grid.cells(last), strict=True)) * grid.closes
    if any(not cell and _never_blank(column, records[:-1]) for column, cell in ends):
        filled = (tidy(column.take(records)) for column, cell in ends if cell)
        columns = (infer_column("", cells, habits).values for cells in filled)
        if any(_ends_in_its_sum(values, whole=grid.opens) for values in columns):
            yield last, TOTALS


def _never_blank(column: TextArray, rows: IntArray) -> bool:
    """The first rows settle it for most columns."""
    head = column[: rows[:100][-1] + 1].take(rows[:100])
    return not (tidy(head).null_count or tidy(column.take(rows)).null_count)


def _ends_in_its_sum(values: FloatArray, whole: bool) -> bool:
    """Of several large amounts, so that it is no coincidence. Earlier parts add to a total."""
    several = np.count_nonzero(np.nan_to_num(values)) > 3
    excess = values[-1] - np.nansum(values[:-1])
    return bool(several and values[-1] > 100 and excess > -0.01 and (excess < 0.01 or not whole))
