"""Read a table's columns for an expression, and flag the rows that have no usable value."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import BoolArray, FloatArray, IntArray, TextArray
from appraisal.errors import AppraisalError
from appraisal.formula.flags import Flag, FlagCode, Severity
from appraisal.formula.functions import SUBSTRING_FUNCTIONS, substring_slice
from appraisal.formula.syntax import Call, Name, Node, columns_in, node_label, unparse
from appraisal.tables.column import Column
from appraisal.tables.table import Table
from appraisal.tables.text import join_text, match_regex

_MAX_QUOTED_LENGTH = 60
_END_OF_TEXT = 1_000_000


def is_column(node: Node) -> bool:
    """Return whether the node is a column or a substring of one. Both are read the same way."""
    is_substring = isinstance(node, Call) and node.function in SUBSTRING_FUNCTIONS
    return is_substring or isinstance(node, Name)


def substring_column(call: Call, column: Column) -> Column:
    """Apply left(), right() or mid() to the cells as the file spells them. Empty means blank."""
    if column.kind == "date":  # another file may write the same date in another format
        raise AppraisalError(f'"{unparse(call)}" takes part of a date. Use year() or month().')
    span = substring_slice(call)
    assert span
    text = pc.if_else(column.blank(), None, column.text)
    stop = _END_OF_TEXT if span.stop is None else span.stop
    cells = pc.utf8_trim_whitespace(pc.utf8_slice_codeunits(text, span.start, stop))
    cells = pc.if_else(pc.equal(cells, ""), None, cells)
    numbers = pc.if_else(match_regex(cells, r"^[0-9]{1,15}(\.[0-9]+)?$"), cells, None)
    return Column(node_label(call), "text", np.asarray(numbers.cast(pa.float64())), cells)


class CellReader:
    """Reads columns, and collects flags until they are asked for. Evaluator builds on it."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._flags: list[Flag] = []
        # Only these rows are flagged, so that the branch of an if() that a row skips cannot fail.
        self._active = np.ones(len(table), bool)

    def pop_flags(self, missing: BoolArray) -> list[Flag]:
        """Return the flags and clear them. A blank counts only where the result is `missing`."""
        flags = [
            flag.among(missing) if flag.severity is Severity.MISSING else flag
            for flag in self._flags
        ]
        self._flags = []
        return [flag for flag in flags if len(flag.rows)]

    def describe_cells(self, node: Node, rows: IntArray) -> TextArray:
        """Describe what the expression's columns hold in each row, as in "Lot Area is 0"."""
        columns = [self.table.column(name) for name in columns_in(node)]
        parts = [join_text(f"{column.name} is ", _excerpts(column, rows)) for column in columns[:4]]
        return join_text(*parts, separator=" and ") if parts else pa.repeat("it is used", len(rows))

    def _column(self, node: Node) -> Column:
        if isinstance(node, Call):
            return substring_column(node, self._column(node.arguments[0]))
        assert isinstance(node, Name)
        return self.table.column(node.name)

    def _read(self, node: Node, as_dates: bool = False) -> FloatArray:
        """Read a column as numbers or dates, and flag the blank and the unreadable cells."""
        column = self._column(node)
        values = column.days() if as_dates else column.numbers()
        missing = np.isnan(values)
        if not missing.any():
            return values
        name = column.name
        blank = column.missing()
        self._flag_blanks(column, blank)
        if as_dates:
            remedy = "Correct it. A year and a month make a date with date(year, month)."
        elif column.kind == "text":
            remedy = f"The column holds text: use it as binaries, category({unparse(node)})."
        else:
            remedy = f"Correct it, or leave the row out by keeping only isnumber({unparse(node)})."
        rows = self._active_rows(missing & ~blank)
        if len(rows):
            expected = "a date" if as_dates else "a number"
            details = join_text('"', _excerpts(column, rows), f'" in {name} is not {expected}')
            code = FlagCode.WRONG_TYPE
            self._flags.append(Flag(Severity.ERROR, code, rows, name, expected, details, remedy))
        return values

    def _flag_blanks(self, column: Column, blank: BoolArray) -> None:
        """Flag a column's blank cells, apart from those that held a value for unknown."""
        unknown = column.unknown()
        self._flag(Severity.MISSING, FlagCode.BLANK, blank & ~unknown, column.name)
        rows = self._active_rows(unknown)
        if len(rows):
            self._flags.append(unknown_value_flag(Severity.MISSING, column, rows))

    def _active_rows(self, mask: BoolArray) -> IntArray:
        return np.flatnonzero(mask & self._active)

    def _flag(
        self, severity: Severity, code: FlagCode, mask: BoolArray, column: str, content: str = ""
    ) -> None:
        rows = self._active_rows(mask)
        if len(rows):
            self._flags.append(Flag(severity, code, rows, column, content))

    @contextmanager
    def _flagging_only(self, mask: BoolArray) -> Iterator[None]:
        previous = self._active
        self._active = previous & mask
        try:
            yield
        finally:
            self._active = previous


def unknown_value_flag(severity: Severity, column: Column, rows: IntArray) -> Flag:
    cells = _excerpts(column.as_written, rows)
    details = join_text(f"{column.name} is ", cells, ", which is taken as unknown")
    return Flag(severity, FlagCode.UNKNOWN_VALUE, rows, column.name, details=details)


def _excerpts(column: Column, rows: IntArray) -> TextArray:
    return pc.utf8_slice_codeunits(column.take(rows).text, 0, _MAX_QUOTED_LENGTH).fill_null("blank")
