"""Screens: rules that exclude transfers from a sample.

Outliers are in outlier_screen.py, and single sales in exclusions.py.
Each has `describe`, and `excludes`, which returns a mask over all the rows. Its `remaining` is the
mask of the rows that passed the earlier screens.
"""

import datetime as dt
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
import pydantic

from appraisal import formatting
from appraisal.arrays import BoolArray, FloatArray, IntArray
from appraisal.errors import AppraisalError
from appraisal.formula.evaluator import MIN_YEAR_BUILT
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import node_label
from appraisal.preparation.join import match_count_column
from appraisal.sales.deeds import shares_deed
from appraisal.sales.transfers import DAYS_PER_MONTH, Transfers
from appraisal.serialization import stored_as
from appraisal.tables.dates import date_to_day
from appraisal.tables.groups import group_codes, is_first_in_group

_MAX_CODES_LISTED = 6


@dataclass(frozen=True, kw_only=True)
class BaseScreen:
    """Every screen records the appraiser's reason for it."""

    reason: str = ""


def _outside(values: FloatArray, minimum: float | None, maximum: float | None) -> BoolArray:
    """Return a mask of the values that are outside the limits, or blank."""
    low = -np.inf if minimum is None else minimum
    high = np.inf if maximum is None else maximum
    return ~((values >= low) & (values <= high))


def _check_limits(minimum: float | None, maximum: float | None) -> None:
    if minimum is None and maximum is None:
        raise AppraisalError("Give a lower limit, an upper limit or both.")
    if minimum is not None and maximum is not None and minimum > maximum:
        raise AppraisalError("The lower limit is above the upper one.")


def _describe_limits(as_text: Callable[[Any], str], **limits: object) -> str:
    """Return a phrase such as "under 5 or over 9". Each keyword is the word for its limit."""
    phrases = [f"{word} {as_text(limit)}" for word, limit in limits.items() if limit is not None]
    return " or ".join(phrases)


def _either(levels: Sequence[str]) -> str:
    """Return a phrase such as "A, B or blank"."""
    codes = [code or "blank" for code in levels]
    if len(codes) > _MAX_CODES_LISTED:
        codes[_MAX_CODES_LISTED:] = [f"{len(codes) - _MAX_CODES_LISTED:,} more"]
    return f"{', '.join(codes[:-1])} or {codes[-1]}" if len(codes) > 1 else "".join(codes)


def _unit_codes(sales: Transfers, columns: Sequence[str], rows: IntArray) -> IntArray:
    """Return a code for each of these rows' parcels, or for each unit that the columns name."""
    units = [sales.table.column(name).take(rows).equality_keys() for name in columns]
    return group_codes(sales.parcel_codes[rows], *units) if units else sales.parcel_codes[rows]


def joined_file_name(column: str) -> str | None:
    """Return the file whose matches a join counts in this column, or None for any other column.

    A stored dataset marks such a column by nothing but its name.
    """
    prefix = match_count_column("")
    return column.removeprefix(prefix) if column.startswith(prefix) else None


@dataclass(frozen=True, kw_only=True)
class CodesScreen(BaseScreen):
    """Keeps only the rows with one of the valid codes."""

    rule: Literal["codes"] = "codes"
    column: str
    valid: tuple[str, ...]  # "" stands for a blank

    def describe(self) -> str:
        return f"{self.column} is not {_either(self.valid)}"

    def excludes(self, sales: Transfers, remaining: BoolArray) -> BoolArray:
        levels = sales.table.column(self.column).levels()
        invalid = levels.positions_in(self.valid) < 0
        return invalid & (levels.codes >= 0) if "" in self.valid else invalid


@dataclass(frozen=True, kw_only=True)
class PriceScreen(BaseScreen):
    """Keeps only the prices within limits."""

    rule: Literal["prices"] = "prices"
    minimum: Annotated[float | None, stored_as("least")] = None
    maximum: Annotated[float | None, stored_as("most")] = None

    def __post_init__(self) -> None:
        _check_limits(self.minimum, self.maximum)

    def describe(self) -> str:
        limits = _describe_limits(formatting.dollars, under=self.minimum, over=self.maximum)
        return f"Price {limits}, or no price"

    def excludes(self, sales: Transfers, remaining: BoolArray) -> BoolArray:
        return _outside(sales.price, self.minimum, self.maximum)


@dataclass(frozen=True, kw_only=True)
class DuplicateScreen(BaseScreen):
    """Keeps only the first record of a sale."""

    rule: Literal["duplicates"] = "duplicates"
    unit: tuple[str, ...] = ()  # the columns that tell apart the homes on one parcel

    def describe(self) -> str:
        shared = ", ".join(["parcel", *self.unit, "date"])
        return f"Repeats an earlier row's {shared} and price"

    def excludes(self, sales: Transfers, remaining: BoolArray) -> BoolArray:
        rows = np.flatnonzero(remaining & sales.has_repeated_parcel)
        sale_codes = group_codes(
            _unit_codes(sales, self.unit, rows), sales.days[rows], sales.price[rows]
        )
        excluded = np.zeros(len(remaining), bool)
        excluded[rows] = ~is_first_in_group(sale_codes)
        return excluded


@dataclass(frozen=True, kw_only=True)
class MultiParcelScreen(BaseScreen):
    """Excludes deeds that convey several parcels. An equal date and price alone prove nothing."""

    rule: Literal["multi-parcel"] = "multi-parcel"
    deed: tuple[str, ...]  # the columns that identify a deed
    same_price: bool = False  # for a file with no deed number, whose block or street stands in

    def __post_init__(self) -> None:
        if not self.deed:
            raise AppraisalError("Say which column identifies the deed.")

    def describe(self) -> str:
        shared = [*self.deed, "date", "price"] if self.same_price else [*self.deed, "date"]
        return f"Several parcels share its {formatting.comma_list(shared)}"

    def excludes(self, sales: Transfers, remaining: BoolArray) -> BoolArray:
        """All rows count: a deed covers its other parcels even if they are already excluded."""
        keys = [sales.days, sales.price] if self.same_price else [sales.days]
        columns = [sales.table.column(name) for name in self.deed]
        return shares_deed(columns, keys, sales.parcel_codes, exact=self.same_price)


@dataclass(frozen=True, kw_only=True)
class ResaleScreen(BaseScreen):
    """Excludes a sale that was followed quickly by another of the same parcel."""

    rule: Literal["resales"] = "resales"
    months: Annotated[int, pydantic.Field(ge=1, le=1200)] = 6
    both: bool = False  # by default the later sale stays, since the property record describes it
    unit: tuple[str, ...] = ()  # the columns that tell apart the homes on one parcel
    ignore_later: bool = False  # a resale after the valuation date does not count

    def describe(self) -> str:
        event = "Sold twice" if self.both else "Sold again"
        text = f"{event} within {formatting.pluralize(self.months, 'month')}"
        return f"{text}, with the same {formatting.comma_list(self.unit)}" if self.unit else text

    def excludes(self, sales: Transfers, remaining: BoolArray) -> BoolArray:
        days = sales.require_days()
        rows = np.flatnonzero(remaining & sales.has_repeated_parcel)
        if self.ignore_later and sales.valuation_day is not None:
            rows = rows[days[rows] <= sales.valuation_day]
        units = _unit_codes(sales, self.unit, rows)
        order = np.lexsort((sales.price[rows], days[rows], units))
        rows = rows[order]
        resold = (np.diff(units[order]) == 0) & (
            np.diff(days[rows]) <= self.months * DAYS_PER_MONTH
        )
        excluded = np.zeros(len(remaining), bool)
        excluded[rows[:-1][resold]] = True
        if self.both:
            excluded[rows[1:][resold]] = True
        return excluded


@dataclass(frozen=True, kw_only=True)
class DateScreen(BaseScreen):
    """Keeps only the sales in a date window, including its first and last days."""

    rule: Literal["dates"] = "dates"
    first: dt.date | None = None
    last: dt.date | None = None

    def __post_init__(self) -> None:
        _check_limits(*self._limits())

    def _limits(self) -> list[float | None]:
        return [date_to_day(date) if date else None for date in (self.first, self.last)]

    def describe(self) -> str:
        limits = _describe_limits(formatting.long_date, before=self.first, after=self.last)
        return f"Sold {limits}, or undated"

    def excludes(self, sales: Transfers, remaining: BoolArray) -> BoolArray:
        return _outside(sales.require_days(), *self._limits())


@dataclass(frozen=True, kw_only=True)
class RangeScreen(BaseScreen):
    """Keeps only the rows where a column is within limits."""

    rule: Literal["range"] = "range"
    column: str
    minimum: Annotated[float | None, stored_as("least")] = None
    maximum: Annotated[float | None, stored_as("most")] = None
    by: str | None = None
    except_in: tuple[str, ...] = ()  # the levels of `by` whose rows all stay

    def __post_init__(self) -> None:
        _check_limits(self.minimum, self.maximum)
        if self.except_in and not self.by:
            raise AppraisalError("Say in `by` which column has the levels in `except_in`.")

    def describe(self) -> str:
        joined_file = joined_file_name(self.column)
        if joined_file and self.minimum == 1 and self.maximum is None:
            return f"No match in {joined_file}"
        limits = _describe_limits(formatting.quantity, under=self.minimum, over=self.maximum)
        text = f"{self.column} is {limits}, or not a number"
        if self.except_in:
            text += f", unless {self.by} is {_either(self.except_in)}"
        return text

    def excludes(self, sales: Transfers, remaining: BoolArray) -> BoolArray:
        outside = _outside(sales.table.column(self.column).numbers(), self.minimum, self.maximum)
        if self.by and self.except_in:
            outside &= sales.table.column(self.by).levels().positions_in(self.except_in) < 0
        return outside


@dataclass(frozen=True, kw_only=True)
class BuiltAfterScreen(BaseScreen):
    """Excludes a sale whose building came later or, for vacant land, was already there."""

    rule: Literal["built-after"] = "built-after"
    column: str  # the year built
    land: bool = False

    def describe(self) -> str:
        return f"{self.column} is {'in or before' if self.land else 'after'} the year of the sale"

    def excludes(self, sales: Transfers, remaining: BoolArray) -> BoolArray:
        built = sales.table.column(self.column).numbers()
        sold = sales.years
        return (built >= MIN_YEAR_BUILT) & (built <= sold) if self.land else built > sold


@dataclass(frozen=True, kw_only=True)
class ConditionScreen(BaseScreen):
    """Keeps only the rows where an expression is true."""

    rule: Literal["condition"] = "condition"
    keep: str

    def __post_init__(self) -> None:
        parse_expression(self.keep)

    def describe(self) -> str:
        return f"Does not meet {node_label(parse_expression(self.keep))}"

    def excludes(self, sales: Transfers, remaining: BoolArray) -> BoolArray:
        return np.asarray(sales.evaluator().booleans(parse_expression(self.keep)) != 1)
