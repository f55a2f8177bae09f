"""Turn a grid of text into a table, setting aside the rows that are not records."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from appraisal import formatting
from appraisal.arrays import BoolArray, FloatArray, IntArray, TextArray
from appraisal.errors import AppraisalError
from appraisal.tables.column import Column
from appraisal.tables.inference import LocaleHints, detect_file_date_order, infer_column
from appraisal.tables.limits import check_has_rows, check_shape
from appraisal.tables.names import name_key, unique_column_names
from appraisal.tables.options import DecimalMark, ReadOptions
from appraisal.tables.table import SetAsideRow, Table
from appraisal.tables.text import match_regex, trim_and_encode, trim_cells

TOTALS_REASON = "is a totals row"
TOTALS_LABEL = (
    r"(?i)^\s*((grand|sub)[- ]?)?(totals?|sum|average)\s*(:.*|\(.*| for .*)?$|\s(sub-?)?totals?:?$"
)
_FIGURE = re.compile(r"(?<![A-Za-z^])\d")  # but not the 2 of a unit such as m2 or ft^2


@dataclass(frozen=True)
class TextGrid:
    """A file's header and the cells below it, before they are trimmed or typed."""

    header_row: int
    header: Sequence[str]
    columns: Sequence[TextArray]  # an empty cell is ""
    row_numbers: IntArray
    decimal: DecimalMark | None  # None if the file as a whole does not show it
    set_aside: Sequence[SetAsideRow] = ()
    notes: Sequence[str] = ()
    skipped_lines: int = 0
    is_first: bool = True  # of the chunks, if the file is read in chunks
    is_last: bool = True

    def row_cells(self, index: int) -> tuple[str, ...]:
        return tuple(column[index].as_py().strip() for column in self.columns)


def detect_locale(grid: TextGrid, options: ReadOptions) -> LocaleHints:
    return LocaleHints(options, grid.decimal, detect_file_date_order(grid.columns))


def table_from_grid(
    grid: TextGrid, options: ReadOptions, hints: LocaleHints | None = None
) -> Table:
    """Return the grid's records as a table. Empty rows and empty unnamed columns are dropped."""
    check_shape(len(grid.row_numbers), len(grid.columns))
    hints = hints or detect_locale(grid, options)
    names = unique_column_names(grid.header, len(grid.columns))
    first_cells = _first_filled_cells(grid.columns)
    is_record = np.asarray(first_cells.is_valid()).copy()
    filled_rows = int(is_record.sum())
    if options.number_in:
        is_record &= _has_number_in_column(grid, names, options)
    skipped_lines = grid.skipped_lines + filled_rows - int(is_record.sum())
    labeled_rows = _find_labeled_rows(grid, first_cells)
    reasons = {index: reason for index, reason in labeled_rows if is_record[index]}
    is_record[list(reasons)] = False
    reasons.update(_find_unlabeled_rows(grid, np.flatnonzero(is_record), hints))
    is_record[list(reasons)] = False
    if grid.is_first:
        check_has_rows(int(is_record.sum()))

    titles = [*grid.header, *[""] * len(grid.columns)]
    unparsed = {
        name: column
        for name, title, column in zip(names, titles, grid.columns, strict=False)
        if title.strip() or not grid.is_first or trim_cells(column).null_count < len(column)
    }
    parsed: dict[str, Column] = {}
    all_records = is_record.all()

    def load(name: str) -> Column:
        if (cells := unparsed.get(name)) is not None:
            cells = cells if all_records else cells.filter(is_record)
            parsed[name] = infer_column(name, trim_and_encode(cells), hints)
            unparsed.pop(name, None)  # so that a large file is not in memory twice
        return parsed[name]

    set_aside = list(grid.set_aside)
    for index, reason in reasons.items():
        set_aside.append(SetAsideRow(int(grid.row_numbers[index]), reason, grid.row_cells(index)))
    set_aside.sort(key=lambda row: row.row)
    notes = list(grid.notes)
    if grid.is_first and grid.header_row > 1:
        above = formatting.pluralize(grid.header_row - 1, "row")
        notes.append(f"The column names are in row {grid.header_row}, below {above} of titles.")
    row_numbers = grid.row_numbers[is_record]
    return Table(tuple(unparsed), row_numbers, load, tuple(set_aside), tuple(notes), skipped_lines)


def _has_number_in_column(grid: TextGrid, names: list[str], options: ReadOptions) -> BoolArray:
    """Return which rows have a number in the column `options.number_in`, by its old or new name."""
    key = name_key(str(options.number_in))
    for name, column in zip(names, grid.columns, strict=True):
        if key in (name_key(name), name_key(options.names.get(name, name))):
            return match_regex(column, r"^\s*[-+($€£]*\s*\d[\d.,]*\)?\s*$")
    raise AppraisalError(f'There is no column "{options.number_in}" to tell the records by.')


def _first_filled_cells(columns: Sequence[TextArray]) -> TextArray:
    """Return each row's leftmost cell that is not blank, or null if the row is empty."""
    cells = trim_cells(columns[0])
    for column in columns[1:]:
        if not cells.null_count:
            break
        empty = cells.is_null()
        cells = pc.replace_with_mask(cells, empty, trim_cells(column.filter(empty)))
    return cells


def _find_labeled_rows(grid: TextGrid, first_cells: TextArray) -> Iterator[tuple[int, str]]:
    """Yield the index and reason of repeated headers and of totals that have a label."""
    titles = [title.strip() for title in grid.header if title.strip()]
    if titles:
        starts_like_header = np.asarray(pc.equal(first_cells, titles[0]).fill_null(False))
        for index in np.flatnonzero(starts_like_header).tolist():
            if [cell for cell in grid.row_cells(index) if cell] == titles:
                yield index, "repeats the column names"
    labeled = np.zeros(len(first_cells), bool)
    not_digits = np.asarray(pc.invert(pc.ascii_is_decimal(first_cells)).fill_null(False))
    labeled[not_digits] = match_regex(first_cells.filter(not_digits), TOTALS_LABEL)
    if not labeled.any():
        return
    # Among ids, "Average" marks a summary. Among words it may be a grade, so only "total" counts.
    among_ids = not labeled.all() and match_regex(first_cells.filter(~labeled), r"\d").mean() > 0.5
    for index in np.flatnonzero(labeled).tolist():
        if among_ids or ("total" in first_cells[index].as_py().lower() and labeled.mean() < 0.5):
            yield index, TOTALS_REASON


def _find_unlabeled_rows(
    grid: TextGrid, records: IntArray, hints: LocaleHints
) -> Iterator[tuple[int, str]]:
    """Yield the index and reason of a first row of units, and of a last row of unlabeled totals."""
    if len(records) < 4:
        return
    first, second, last = records[[0, 1, -1]].tolist()
    if grid.is_first and not _has_figures(grid, first) and _has_figures(grid, second):
        sample = records[1:50]
        numeric = [cells for cells in grid.columns if match_regex(cells.take(sample), r"\d").all()]
        if any(cells[first].as_py().strip() for cells in numeric):
            yield first, "holds units or labels, not figures"
    if not grid.is_last:
        return
    # A totals row leaves blank a column that every record fills, and holds another column's sum.
    last_row = list(zip(grid.columns, grid.row_cells(last), strict=True))
    if any(not cell and _is_never_blank(column, records[:-1]) for column, cell in last_row):
        filled = (trim_cells(column.take(records)) for column, cell in last_row if cell)
        amounts = (infer_column("", cells, hints).values for cells in filled)
        if any(_ends_with_sum(values, grid.is_first) for values in amounts):
            yield last, TOTALS_REASON


def _has_figures(grid: TextGrid, index: int) -> bool:
    return any(map(_FIGURE.search, grid.row_cells(index)))


def _is_never_blank(column: TextArray, rows: IntArray) -> bool:
    head = column[: rows[:100][-1] + 1].take(rows[:100])  # these rule out most columns quickly
    return not (trim_cells(head).null_count or trim_cells(column.take(rows)).null_count)


def _ends_with_sum(values: FloatArray, whole_file: bool) -> bool:
    """Return whether the last value is the others' sum, or more if earlier chunks add to it."""
    no_coincidence = np.count_nonzero(np.nan_to_num(values)) > 3 and values[-1] > 100
    excess = values[-1] - np.nansum(values[:-1])
    return bool(no_coincidence and excess > -0.01 and (excess < 0.01 or not whole_file))
