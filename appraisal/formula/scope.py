"""Work out expressions on the rows of a table.

The use of a column decides how it is read: as numbers, as dates or as levels. So a model reads
every file alike, even if one file's codes happen to be all digits and another's do not.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal import formatting
from appraisal.arrays import BoolArray, FloatArray, IntArray, TextArray
from appraisal.errors import AppraisalError
from appraisal.formula.cuts import CUTS, cut
from appraisal.formula.flags import Flag, FlagCode, Severity
from appraisal.formula.functions import FUNCTIONS, constant_of, rising_numbers
from appraisal.formula.syntax import (
    COMPARISONS,
    Call,
    Name,
    Node,
    Number,
    Text,
    columns_in,
    label,
    show,
)
from appraisal.tables import dates
from appraisal.tables.column import Column
from appraisal.tables.levels import BLANK, UNKNOWN, Levels
from appraisal.tables.options import Kind
from appraisal.tables.table import Table
from appraisal.tables.text import joined

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_QUOTED_LENGTH = 60
EARLIEST_YEAR = 1000


class Scope:
    """A table, and the dates as of which its rows are seen."""

    def __init__(
        self, table: Table, sale_date: Node | None = None, valuation_day: float | None = None
    ) -> None:
        self.table = table
        self._sale_date = sale_date  # None puts every row at the valuation date
        self._valuation_day = valuation_day
        self._flags: list[Flag] = []
        # The rows whose result depends on the part in hand: not those on an if's other branch.
        self._active = np.ones(len(table), bool)

    def take(self, rows: IntArray) -> "Scope":
        return Scope(self.table.take(rows), self._sale_date, self._valuation_day)

    def take_flags(self, missing: BoolArray) -> list[Flag]:
        """The flags raised since the last call. A blank counts only where it left no result."""
        flags = [
            flag.among(missing) if flag.severity is Severity.MISSING else flag
            for flag in self._flags
        ]
        self._flags = []
        return [flag for flag in flags if len(flag.rows)]

    def kind(self, node: Node) -> Kind:
        match node:
            case Number():
                return "number"
            case Text():
                return "text"
            case Name():
                return self.table.column(node.name).kind
        if gives := FUNCTIONS[node.function].gives:
            return gives
        kinds = {self.kind(part) for part in node.arguments[node.function == "if" :]}
        return kinds.pop() if len(kinds) == 1 else "text" if "text" in kinds else "number"

    def _column(self, node: Node) -> Column:
        if isinstance(node, Call):
            return cut(node, self._column(node.arguments[0]))
        assert isinstance(node, Name)
        return self.table.column(node.name)

    def numbers(self, node: Node) -> FloatArray:
        """NaN where there is no result; true is 1 and false is 0."""
        if self.kind(node) == "date":
            raise AppraisalError(
                f"{label(node)} is a date, not a number. Use months_ago() for a time trend, "
                f"or year({show(node)})."
            )
        match node:
            case Number():
                return np.full(len(self.table), node.value)
            case Text():
                raise AppraisalError(
                    f"{show(node)} is text where a number is needed. "
                    "A column's name goes in square brackets, not in quotes."
                )
            case Name() | Call("left" | "right" | "mid"):
                column = self._column(node)
                return self._read(node, column, column.numbers(), "a number")
        return self._call(node, self.numbers)

    def days(self, node: Node) -> FloatArray:
        match node:
            case Name():
                column = self.table.column(node.name)
                return self._read(node, column, column.days(), "a date")
            case Text():
                day = dates.read_dates(pa.array([node.value]), "month-first")[0]
                if np.isfinite(day) and not dates.order_question("", pa.array([node.value])):
                    return np.full(len(self.table), day)
            case Call("date" | "if" | "coalesce"):
                return self._call(node, self.days)
        raise AppraisalError(f"{show(node)} is not a date. Write one like '2024-01-31'.")

    def levels(self, node: Node) -> Levels:
        match node:
            case Number(_, text) | Text(text):
                return Levels(np.zeros(len(self.table), np.intp), (text,))
            case _ if _is_column(node):
                column = self._column(node)
                levels = column.levels()
                self._flag(Severity.MISSING, FlagCode.BLANK, levels.codes == BLANK, column.name)
                return levels
            case Call("bands", (number, *breaks)):
                return _bands(self.numbers(number), rising_numbers(node, breaks))
            case Call("if" | "coalesce"):
                spellings: list[str] = []

                def codes(part: Node) -> FloatArray:
                    levels = self.levels(part)
                    shifted = np.where(levels.codes < 0, np.nan, levels.codes + len(spellings))
                    spellings.extend(levels.labels)
                    return shifted

                chosen = np.nan_to_num(self._call(node, codes), nan=BLANK).astype(np.intp)
                return Levels.from_spellings(chosen, spellings)
        if self.kind(node) == "date":
            return Column("", "date", self.days(node)).levels()
        return Levels.from_numbers(self.numbers(node))

    def truths(self, node: Node) -> FloatArray:
        numbers = self.numbers(node)
        return np.where(np.isnan(numbers), np.nan, numbers != 0)

    def contents(self, node: Node, rows: IntArray) -> TextArray:
        """What the expression's columns hold in those rows, as in `Lot Area is 0`."""
        columns = [self.table.column(name) for name in columns_in(node)]
        parts = [joined(f"{column.name} is ", _cells(column, rows)) for column in columns[:4]]
        return joined(*parts, between=" and ") if parts else pa.repeat("it is used", len(rows))

    def _flag(
        self,
        severity: Severity,
        code: FlagCode,
        where: BoolArray,
        column: str,
        content: str = "",
        details: Callable[[IntArray], TextArray] | None = None,
        remedy: str = Flag.remedy,
    ) -> None:
        rows = np.flatnonzero(where & self._active)
        if len(rows):
            messages = details(rows) if details else None
            self._flags.append(Flag(severity, code, rows, column, content, messages, remedy))

    @contextmanager
    def _only(self, rows: BoolArray) -> Iterator[None]:
        before, self._active = self._active, self._active & rows
        try:
            yield
        finally:
            self._active = before

    def _read(self, node: Node, column: Column, values: FloatArray, what: str) -> FloatArray:
        if not (missing := np.isnan(values)).any():
            return values
        blank = column.no_value()
        self._flag(Severity.MISSING, FlagCode.BLANK, blank, column.name)
        name = show(node)
        if what == "a date":
            remedy = "Correct it. A year and a month make a date with date(year, month)."
        elif column.kind == "text":
            remedy = f"The column holds text: use it as binaries, category({name})."
        else:
            remedy = f"Correct it, or leave the row out by keeping only isnumber({name})."
        self._flag(
            Severity.ERROR,
            FlagCode.WRONG_TYPE,
            missing & ~blank,
            column.name,
            what,
            lambda rows: joined('"', _cells(column, rows), f'" in {column.name} is not {what}'),
            remedy,
        )
        return values

    def _call(self, call: Call, read: Callable[[Node], FloatArray]) -> FloatArray:
        """`read` is how the caller wants the branches of if and coalesce."""
        match call.function, call.arguments:
            case "if", (condition, then, otherwise):
                truth = self.truths(condition)
                result = np.full(len(self.table), np.nan)
                for rows, branch in ((truth == 1, then), (truth == 0, otherwise)):
                    with self._only(rows):
                        result = np.where(rows, read(branch), result)
                return result
            case "coalesce", _:
                return self._coalesce(call, read)
            case "and" | "or" as sign, (left, right):
                decisive = float(sign == "or")
                first = self.truths(left)
                with self._only(first != decisive):
                    second = self.truths(right)
                return np.where(
                    (first == decisive) | (second == decisive), decisive, first * second
                )
            case "not", (operand,):
                return 1 - self.truths(operand)
            case "=" | "in", (left, *members):
                return self._member(left, members)
            case "<>", (left, right):
                return 1 - self._member(left, [right])
            case sign, (left, right) if sign in COMPARISONS:
                read = self.days if "date" in (self.kind(left), self.kind(right)) else self.numbers
                first, second = read(left), read(right)
                return _compared(first, _ORDERINGS[sign], second)
            case "isblank", (cell,) if _is_column(cell):
                return self._column(cell).blank().astype(np.float64)
            case "isnumber", (cell,) if _is_column(cell):
                return np.isfinite(self._column(cell).numbers()).astype(np.float64)
            case "lookup", (code, *scale):
                return self._lookup(code, scale)
            case "lag", _:
                if not self.table.find(label(call)):
                    raise AppraisalError(f"{label(call)} can only be used in a model's term.")
                return self.numbers(Name(label(call)))
            case "bands", _:
                raise AppraisalError(f"{label(call)} is a category, not a number.")
            case "year", (date,):
                return dates.year_of(self.days(date))
            case "month", (date,):
                return dates.month_of(self.days(date))
            case "age", (built,):
                years = self.numbers(built)  # offices write 0 where the year is not known
                self._flag(
                    Severity.MISSING, FlagCode.NOT_A_YEAR, years < EARLIEST_YEAR, label(built)
                )
                years = np.where(years < EARLIEST_YEAR, np.nan, years)
                return dates.year_of(self._as_of(call)) - years
            case "months_ago", _:
                now = dates.months_since_1970(self._valuation_days(call))
                return now - dates.months_since_1970(self._as_of(call))
        return self._arithmetic(call)

    def _arithmetic(self, call: Call) -> FloatArray:
        function = FUNCTIONS[call.function]
        if function.compute is None:
            raise AppraisalError(f'"{show(call)}" should read like {function.usage}.')
        arguments = [self.numbers(part) for part in call.arguments]
        with np.errstate(all="ignore"):
            result = function.compute(*arguments)
        given = np.logical_and.reduce([~np.isnan(argument) for argument in arguments])
        sound = np.abs(result) < 1e150  # beyond this, a sum of squares overflows
        lead = f"{label(call)} cannot be calculated when "
        self._flag(
            Severity.ERROR,
            FlagCode.UNDEFINED,
            given & ~sound,
            label(call),
            details=lambda rows: joined(lead, self.contents(call, rows)),
            remedy="Change the term, or leave such rows out.",
        )
        return np.where(given & sound, result, np.nan)

    def _coalesce(self, call: Call, read: Callable[[Node], FloatArray]) -> FloatArray:
        result = read(call.arguments[0])
        for fill in call.arguments[1:]:
            missing = np.isnan(result)
            with self._only(missing):
                result = np.where(missing, read(fill), result)
            # A blank filled with text is a level of its own, priced from sales like any other.
            if not isinstance(fill, Text):
                filled = missing & ~np.isnan(result)
                self._flag(
                    Severity.WARNING, FlagCode.FILLED, filled, label(call.arguments[0]), label(fill)
                )
        return result

    def _lookup(self, code: Node, scale: Sequence[Node]) -> FloatArray:
        at = self.levels(code).positions_in([constant_of(key) for key in scale[::2]])
        self._flag(
            Severity.ERROR,
            FlagCode.NOT_ON_SCALE,
            at == UNKNOWN,
            label(code),
            details=lambda rows: joined(
                self.contents(code, rows), ", which is not on the lookup scale"
            ),
            remedy="Add it to the scale.",
        )
        result = np.full(len(self.table), np.nan)
        for position, value in enumerate(scale[1::2]):
            with self._only(at == position):
                result = np.where(at == position, self.numbers(value), result)
        return result

    def _member(self, left: Node, members: Sequence[Node]) -> FloatArray:
        if all(isinstance(member, Text) for member in members) and self.kind(left) != "date":
            wanted = [member.value for member in members if isinstance(member, Text)]
            positions = self.levels(left).positions_in(wanted)
            return np.where(positions == BLANK, np.nan, positions >= 0)
        results = (self._equal(left, member) for member in members)
        return reduce(lambda a, b: np.where((a == 1) | (b == 1), 1, a + b), results)

    def _equal(self, left: Node, right: Node) -> FloatArray:
        if isinstance(right, Name) and self.kind(left) == "text":
            try:
                self.kind(right)
            except AppraisalError as error:
                raise AppraisalError(f"{error} For text, use quotes: '{right.name}'.") from error
        kinds = self.kind(left), self.kind(right)
        if isinstance(left, Number | Text) and not isinstance(right, Number | Text):
            return self._member(right, [left])
        if _is_column(left) and isinstance(right, Number) and kinds[0] != "date":
            column = self._column(left)
            if column.kind == "text":  # a code such as 5A is simply not 5
                self._flag(Severity.MISSING, FlagCode.BLANK, column.blank(), column.name)
                return np.where(column.blank(), np.nan, column.numbers() == right.value)
        if "text" in kinds and "date" not in kinds:
            one, other = self.levels(left), self.levels(right)
            positions = one.positions_in(other.labels)
            blank = (positions == BLANK) | (other.codes == BLANK)
            return np.where(blank, np.nan, positions == other.codes)
        read = self.days if "date" in kinds else self.numbers
        return _compared(read(left), operator.eq, read(right))

    def _as_of(self, call: Call) -> FloatArray:
        return self._valuation_days(call) if self._sale_date is None else self.days(self._sale_date)

    def _valuation_days(self, call: Call) -> FloatArray:
        if self._valuation_day is None:
            raise AppraisalError(
                f"{label(call)} needs a date to count to. Name the sale date or a valuation date."
            )
        return np.full(len(self.table), self._valuation_day)


def _is_column(node: Node) -> bool:
    """Part of a column's text is read just as a column is."""
    return isinstance(node, Name) or (isinstance(node, Call) and node.function in CUTS)


def _compared(first: FloatArray, test: Callable[..., BoolArray], second: FloatArray) -> FloatArray:
    return np.where(np.isnan(first) | np.isnan(second), np.nan, test(first, second))


def _bands(numbers: FloatArray, breaks: tuple[float, ...]) -> Levels:
    """A break belongs to the band above it. The labels are numbered so that they sort."""
    shown = [formatting.quantity(each) for each in breaks]
    spans = [
        f"under {shown[0]}",
        *(f"{a} to under {b}" for a, b in pairwise(shown)),
        f"{shown[-1]} and over",
    ]
    codes = np.where(np.isnan(numbers), BLANK, np.searchsorted(breaks, numbers, "right"))
    return Levels(codes, tuple(f"{at}: {span}" for at, span in enumerate(spans, 1)))


def _cells(column: Column, rows: IntArray) -> TextArray:
    return pc.utf8_slice_codeunits(column.take(rows).text, 0, _QUOTED_LENGTH).fill_null("blank")
