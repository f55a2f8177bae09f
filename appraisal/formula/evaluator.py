"""Evaluate expressions on all the rows of a table at once.

How a column is used decides how it is read: as numbers, dates or levels. So a model reads every
file the same way, even if one file's codes happen to be all digits and another's do not.
True is 1, false is 0, and NaN means no result. Logic is three-valued, as with SQL's NULL.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise

import numpy as np
import pyarrow as pa

from appraisal import formatting
from appraisal.arrays import FloatArray, IntArray
from appraisal.errors import AppraisalError
from appraisal.formula.cell_reader import CellReader, is_column
from appraisal.formula.flags import Flag, FlagCode, Severity
from appraisal.formula.functions import BUILTINS, literal_text, read_breaks, usage_error
from appraisal.formula.syntax import Call, Name, Node, Number, String, node_label, unparse
from appraisal.tables import dates
from appraisal.tables.column import Column
from appraisal.tables.levels import BLANK_CODE, UNKNOWN_CODE, Levels
from appraisal.tables.options import ColumnKind
from appraisal.tables.table import Table
from appraisal.tables.text import join_text

MIN_YEAR_BUILT = 1000  # offices write 0 where the year is not known
_MAX_MAGNITUDE = 1e150  # beyond this, a sum of squares overflows
_ORDERINGS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}


class Evaluator(CellReader):
    """Evaluates expressions on one table, as of each row's sale date or the valuation date."""

    def __init__(
        self, table: Table, sale_date: Node | None = None, valuation_day: float | None = None
    ) -> None:
        super().__init__(table)
        self._sale_date = sale_date  # None puts every row at the valuation date
        self._valuation_day = valuation_day

    def take(self, rows: IntArray) -> "Evaluator":
        return self.with_table(self.table.take(rows))

    def with_table(self, table: Table) -> "Evaluator":
        return Evaluator(table, self._sale_date, self._valuation_day)

    def kind(self, node: Node) -> ColumnKind:
        match node:
            case Number():
                return "number"
            case String():
                return "text"
            case Name():
                return self.table.column(node.name).kind
        if result_kind := BUILTINS[node.function].result_kind:
            return result_kind
        branches = node.arguments[1:] if node.function == "if" else node.arguments
        kinds = {self.kind(branch) for branch in branches}
        if len(kinds) == 1:
            return kinds.pop()
        return "text" if "text" in kinds else "number"

    def numbers(self, node: Node) -> FloatArray:
        if self.kind(node) == "date":
            raise AppraisalError(
                f"{node_label(node)} is a date, not a number. Use months_ago() for a time trend, "
                f"or year({unparse(node)})."
            )
        match node:
            case Number():
                return np.full(len(self.table), node.value)
            case String():
                raise AppraisalError(
                    f"{unparse(node)} is text where a number is needed. "
                    "A column's name goes in square brackets, not in quotes."
                )
            case Call() if not is_column(node):
                return self._call(node, self.numbers)
        return self._read(node)

    def days(self, node: Node) -> FloatArray:
        """Evaluate the expression as dates, in days since January 1, 1970."""
        match node:
            case Name():
                return self._read(node, as_dates=True)
            case String():
                day = dates.parse_dates(pa.array([node.value]), "month-first")[0]
                if np.isfinite(day) and not dates.date_order_ambiguity("", pa.array([node.value])):
                    return np.full(len(self.table), day)
            case Call("date" | "if" | "coalesce"):
                return self._call(node, self.days)
        raise AppraisalError(f"{unparse(node)} is not a date. Write one like '2024-01-31'.")

    def levels(self, node: Node) -> Levels:
        """Evaluate the expression as the levels of a category."""
        match node:
            case Number(_, text) | String(text):
                return Levels(np.zeros(len(self.table), np.intp), (text,))
            case _ if is_column(node):
                column = self._column(node)
                levels = column.levels()
                self._flag_blanks(column, levels.codes == BLANK_CODE)
                return levels
            case Call("bands", (number, *breaks)):
                return _bands(self.numbers(number), read_breaks(node, breaks))
            case Call("if" | "coalesce"):
                labels: list[str] = []  # of all the branches, end to end

                def branch_codes(branch: Node) -> FloatArray:
                    levels = self.levels(branch)
                    codes = np.where(levels.codes < 0, np.nan, levels.codes + len(labels))
                    labels.extend(levels.labels)
                    return codes

                codes = np.nan_to_num(self._call(node, branch_codes), nan=BLANK_CODE)
                return Levels.from_spellings(codes.astype(np.intp), labels)
        if self.kind(node) == "date":
            return Column("", "date", self.days(node)).levels()
        return Levels.from_numbers(self.numbers(node))

    def booleans(self, node: Node) -> FloatArray:
        """Evaluate the expression as a condition: 1, 0 or NaN."""
        numbers = self.numbers(node)
        return np.where(np.isnan(numbers), np.nan, numbers != 0)

    def _call(self, call: Call, evaluate: Callable[[Node], FloatArray]) -> FloatArray:
        """Evaluate a call. The branches of if() and coalesce() are passed to `evaluate`."""
        match call.function, call.arguments:
            case "if", (condition, then, otherwise):
                truth = self.booleans(condition)
                result = np.full(len(self.table), np.nan)
                for mask, branch in ((truth == 1, then), (truth == 0, otherwise)):
                    with self._flagging_only(mask):
                        result = np.where(mask, evaluate(branch), result)
                return result
            case "coalesce", _:
                return self._coalesce(call, evaluate)
            case "and" | "or" as operator, (first, second):
                decisive = float(operator == "or")  # the value that short-circuits the operator
                a = self.booleans(first)
                with self._flagging_only(a != decisive):
                    b = self.booleans(second)
                return np.where((a == decisive) | (b == decisive), decisive, a * b)
            case "not", (operand,):
                return 1 - self.booleans(operand)
            case "=" | "in", (subject, *members):
                return self._is_in(subject, members)
            case "<>", (first, second):
                return 1 - self._is_in(first, [second])
            case operator, (first, second) if operator in _ORDERINGS:
                return self._compare(first, _ORDERINGS[operator], second)
            case "isblank", (cell,) if is_column(cell):
                return self._column(cell).blank().astype(np.float64)
            case "isnumber", (cell,) if is_column(cell):
                return np.isfinite(self._column(cell).numbers()).astype(np.float64)
            case "lookup", (category, *scale):
                return self._lookup(category, scale)
            case "lag", _:  # add_lag_columns has made it a column
                if not self.table.find(node_label(call)):
                    raise AppraisalError(f"{node_label(call)} can only be used in a model's term.")
                return self.numbers(Name(node_label(call)))
            case "bands", _:
                raise AppraisalError(f"{node_label(call)} is a category, not a number.")
            case "year", (date,):
                return dates.calendar_years(self.days(date))
            case "month", (date,):
                return dates.calendar_months(self.days(date))
            case "age", (year_built,):
                years = self.numbers(year_built)
                unknown = years < MIN_YEAR_BUILT
                self._flag(Severity.MISSING, FlagCode.NOT_A_YEAR, unknown, node_label(year_built))
                as_of_years = dates.calendar_years(self._as_of_days(call))
                return as_of_years - np.where(unknown, np.nan, years)
            case "months_ago", _:
                valuation_month = dates.months_since_1970(self._valuation_days(call))
                return valuation_month - dates.months_since_1970(self._as_of_days(call))
        return self._arithmetic(call)

    def _arithmetic(self, call: Call) -> FloatArray:
        builtin = BUILTINS[call.function]
        if builtin.compute is None:
            raise usage_error(call, builtin.usage)
        arguments = [self.numbers(argument) for argument in call.arguments]
        with np.errstate(all="ignore"):
            result = builtin.compute(*arguments)
        has_inputs = np.logical_and.reduce([~np.isnan(argument) for argument in arguments])
        is_defined = np.abs(result) < _MAX_MAGNITUDE
        rows = self._active_rows(has_inputs & ~is_defined)
        if len(rows):
            name, cells = node_label(call), self.describe_cells(call, rows)
            details = join_text(f"{name} cannot be calculated when ", cells)
            remedy = "Change the term, or leave such rows out."
            flag = Flag(Severity.ERROR, FlagCode.UNDEFINED, rows, name, "", details, remedy)
            self._flags.append(flag)
        return np.where(has_inputs & is_defined, result, np.nan)

    def _coalesce(self, call: Call, evaluate: Callable[[Node], FloatArray]) -> FloatArray:
        result = evaluate(call.arguments[0])
        name = node_label(call.arguments[0])
        for fill in call.arguments[1:]:
            missing = np.isnan(result)
            with self._flagging_only(missing):
                result = np.where(missing, evaluate(fill), result)
            # A blank filled with text is a level of its own, priced from sales like any other.
            if not isinstance(fill, String):
                filled = missing & ~np.isnan(result)
                self._flag(Severity.WARNING, FlagCode.FILLED, filled, name, node_label(fill))
        return result

    def _lookup(self, category: Node, scale: Sequence[Node]) -> FloatArray:
        positions = self.levels(category).positions_in([literal_text(key) for key in scale[::2]])
        rows = self._active_rows(positions == UNKNOWN_CODE)
        if len(rows):
            name, cells = node_label(category), self.describe_cells(category, rows)
            details = join_text(cells, ", which is not on the lookup scale")
            remedy = "Add it to the scale."
            flag = Flag(Severity.ERROR, FlagCode.NOT_ON_SCALE, rows, name, "", details, remedy)
            self._flags.append(flag)
        result = np.full(len(self.table), np.nan)
        for position, value in enumerate(scale[1::2]):
            with self._flagging_only(positions == position):
                result = np.where(positions == position, self.numbers(value), result)
        return result

    def _is_in(self, subject: Node, members: Sequence[Node]) -> FloatArray:
        texts = [member.value for member in members if isinstance(member, String)]
        if len(texts) == len(members) and self.kind(subject) != "date":
            positions = self.levels(subject).positions_in(texts)
            return np.where(positions == BLANK_CODE, np.nan, positions >= 0)
        matches = (self._equal(subject, member) for member in members)
        return reduce(lambda a, b: np.where((a == 1) | (b == 1), 1, a + b), matches)

    def _equal(self, first: Node, second: Node) -> FloatArray:
        if isinstance(second, Name) and self.kind(first) == "text":
            try:
                self.kind(second)
            except AppraisalError as error:
                raise AppraisalError(f"{error} For text, use quotes: '{second.name}'.") from error
        kinds = self.kind(first), self.kind(second)
        if isinstance(first, Number | String) and not isinstance(second, Number | String):
            return self._is_in(second, [first])
        if is_column(first) and isinstance(second, Number) and kinds[0] == "text":
            column = self._column(first)  # a code such as 5A is no error here: it is just not 5
            self._flag_blanks(column, column.blank())
            return np.where(column.blank(), np.nan, column.numbers() == second.value)
        if "text" in kinds and "date" not in kinds:
            levels, other_levels = self.levels(first), self.levels(second)
            positions = levels.positions_in(other_levels.labels)
            blank = (positions == BLANK_CODE) | (other_levels.codes == BLANK_CODE)
            return np.where(blank, np.nan, positions == other_levels.codes)
        return self._compare(first, np.equal, second)

    def _compare(self, first: Node, comparison: np.ufunc, second: Node) -> FloatArray:
        evaluate = self.days if "date" in (self.kind(first), self.kind(second)) else self.numbers
        a, b = evaluate(first), evaluate(second)
        return np.where(np.isnan(a) | np.isnan(b), np.nan, comparison(a, b))

    def _as_of_days(self, call: Call) -> FloatArray:
        return self._valuation_days(call) if self._sale_date is None else self.days(self._sale_date)

    def _valuation_days(self, call: Call) -> FloatArray:
        if self._valuation_day is None:
            remedy = "Name the sale date or a valuation date."
            raise AppraisalError(f"{node_label(call)} needs a date to count to. {remedy}")
        return np.full(len(self.table), self._valuation_day)


def _bands(numbers: FloatArray, breaks: tuple[float, ...]) -> Levels:
    """Bin the numbers, with a break in the band above it. Labels are numbered so that they sort."""
    limits = [formatting.quantity(limit) for limit in breaks]
    inner_bands = [f"{low} to under {high}" for low, high in pairwise(limits)]
    bands = [f"under {limits[0]}", *inner_bands, f"{limits[-1]} and over"]
    codes = np.where(np.isnan(numbers), BLANK_CODE, np.searchsorted(breaks, numbers, "right"))
    return Levels(codes, tuple(f"{number}: {band}" for number, band in enumerate(bands, 1)))
