"""Turn a grid of text into a table, setting aside the rows that are not records."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal import formatting
from appraisal.arrays import BoolArray, IntArray, TextArray
from appraisal.errors import AppraisalError
from appraisal.tables.column import Column
from appraisal.tables.encoding import DAMAGE
from appraisal.tables.inference import LocaleHints, detect_file_date_order, infer_column
from appraisal.tables.limits import check_has_rows, check_shape
from appraisal.tables.names import name_key, unique_column_names
from appraisal.tables.options import DecimalMark, ReadOptions
from appraisal.tables.readers.header import PAGE_NUMBER, Header
from appraisal.tables.readers.summaries import SummaryFinder
from appraisal.tables.table import SetAsideRow, Table
from appraisal.tables.text import match_regex, trim_and_encode, trim_cells

_FIGURE = re.compile(r"(?<![A-Za-z^])\d")  # but not the 2 of a unit such as m2 or ft^2
_ONE_FIGURE = r"^\s*[$(]*\s*\S*\d\S*\s*$"
_PRINT_DATE = r"^\s*\d\d?/\d\d?/(19|20)\d\d\s*$"
_SAMPLE_ROWS = 1_000


@dataclass(frozen=True)
class TextGrid:
    """A file's header and the cells below it, before they are trimmed or typed."""

    header: Header
    columns: Sequence[TextArray]  # an empty cell is ""
    row_numbers: IntArray
    decimal: DecimalMark | None  # None if the file as a whole does not show it
    set_aside: Sequence[SetAsideRow] = ()
    notes: Sequence[str] = ()
    skipped_lines: int = 0
    may_be_damaged: bool = False  # some of its bytes may not have been text
    is_report: bool = False  # it is fixed-width text, which may have page titles among its lines
    is_first: bool = True  # of the chunks, if the file is read in chunks
    is_last: bool = True

    def row_cells(self, index: int) -> tuple[str, ...]:
        return tuple(column[index].as_py().strip() for column in self.columns)


def detect_locale(grid: TextGrid, options: ReadOptions) -> LocaleHints:
    return LocaleHints(options, grid.decimal, detect_file_date_order(grid.columns))


def table_from_grid(
    grid: TextGrid,
    options: ReadOptions,
    hints: LocaleHints | None = None,
    summaries: SummaryFinder | None = None,
) -> Table:
    """Return the grid's records as a table. Empty rows and empty unnamed columns are dropped.

    The chunks of one file share their `hints` and `summaries`.
    """
    check_shape(len(grid.row_numbers), len(grid.columns))
    hints = hints or detect_locale(grid, options)
    names = unique_column_names(grid.header.names, len(grid.columns))
    first_cells = _first_filled_cells(grid.columns)
    is_record = np.asarray(first_cells.is_valid()).copy()
    filled_rows = int(is_record.sum())
    if options.number_in:
        is_record &= _has_number_in_column(grid, names, options)
    skipped_lines = grid.skipped_lines + filled_rows - int(is_record.sum())
    summaries = summaries or SummaryFinder(hints)
    reasons = dict.fromkeys(_find_report_text(grid, is_record), "is a line of text, not a record")
    reasons |= summaries.find(grid.columns, first_cells, grid.is_last)
    reasons |= dict.fromkeys(_find_repeated_headers(grid, first_cells), "repeats the column names")
    reasons = {index: reason for index, reason in reasons.items() if is_record[index]}
    is_record[list(reasons)] = False
    if grid.is_first and _starts_with_units(grid, np.flatnonzero(is_record)):
        first = int(is_record.argmax())
        reasons[first] = "holds units or labels, not figures"
        is_record[first] = False
    if grid.is_first:
        check_has_rows(int(is_record.sum()))

    titles = [*grid.header.names, *[""] * len(grid.columns)]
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
    notes = [*grid.notes, *_describe_header(grid), *_describe_damage(grid)]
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


def _describe_header(grid: TextGrid) -> Iterator[str]:
    last = grid.header.row
    first = last - len(grid.header.lines) + 1
    if grid.is_first and last > 1:
        rows = formatting.comma_list([str(row) for row in range(first, last + 1)])
        titles = f", below {formatting.pluralize(first - 1, 'row')} of titles" if first > 1 else ""
        yield f"The column names are in {'row' if first == last else 'rows'} {rows}{titles}."


def _describe_damage(grid: TextGrid) -> Iterator[str]:
    if not grid.may_be_damaged:
        return
    is_damaged = np.any([match_regex(column, DAMAGE) for column in grid.columns], axis=0)
    rows = grid.row_numbers[is_damaged].tolist()
    if grid.is_first and grid.header.row and re.search(DAMAGE, "".join(grid.header.names)):
        rows.insert(0, grid.header.row)
    if rows:
        listed = formatting.comma_list([str(row) for row in rows[:6]], total=len(rows))
        subject = f"Row {listed} has" if len(rows) == 1 else f"Rows {listed} have"
        yield f"{subject} damaged characters. Check the cells, or export the file again."


def _find_repeated_headers(grid: TextGrid, first_cells: TextArray) -> Iterator[int]:
    """Yield the index of each row that repeats a line of the header, apart from a page number."""
    lines = [titles for titles in map(_titles, grid.header.lines) if titles]
    starts = pa.array([titles[0] for titles in lines], pa.string())
    may_repeat = np.asarray(pc.is_in(first_cells, starts))
    if len(lines) > 1:
        may_repeat = may_repeat | match_regex(first_cells, PAGE_NUMBER)
    for index in np.flatnonzero(may_repeat).tolist():
        if _titles(grid.row_cells(index)) in lines:
            yield index


def _titles(line: Sequence[str]) -> list[str]:
    cells = map(str.strip, line)
    return [cell for cell in cells if cell and not re.search(PAGE_NUMBER, cell)]


def _find_report_text(grid: TextGrid, is_filled: BoolArray) -> list[int]:
    """Return a printed report's titles and footers, which have words where records have figures."""
    if not grid.is_report:
        return []
    sample = np.flatnonzero(is_filled)[:_SAMPLE_ROWS]
    columns = [
        column
        for column in grid.columns
        if match_regex(column.take(sample), _ONE_FIGURE).sum() > len(sample) / 2
    ]
    if len(columns) < 2:
        return []
    has_id = match_regex(columns[0], _ONE_FIGURE)
    if match_regex(columns[0].take(sample), _PRINT_DATE).sum() < len(sample) / 2:
        has_id = has_id & ~match_regex(columns[0], _PRINT_DATE)
    rows = np.flatnonzero(is_filled & ~has_id)
    cells = [trim_cells(column.take(rows)) for column in columns]
    figures = np.sum([match_regex(column, _ONE_FIGURE) for column in cells[1:]], axis=0)
    filled = np.sum([np.asarray(column.is_valid()) for column in cells], axis=0)
    is_text = (figures == 0) | ((figures < len(columns) / 2) & (filled > figures))
    return list(rows[is_text].tolist())


def _starts_with_units(grid: TextGrid, records: IntArray) -> bool:
    """Return whether the first of the records has only words, some of them above figures."""
    if len(records) < 4 or _has_figures(grid, records[0]) or not _has_figures(grid, records[1]):
        return False
    sample = records[1:50]
    numeric = [cells for cells in grid.columns if match_regex(cells.take(sample), r"\d").all()]
    return any(cells[records[0]].as_py().strip() for cells in numeric)


def _has_figures(grid: TextGrid, index: int) -> bool:
    return any(map(_FIGURE.search, grid.row_cells(index)))
