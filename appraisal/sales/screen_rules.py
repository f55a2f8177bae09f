"""Screens: rules that exclude transfers from a sample. Single sales are in exclusions.py.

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
from appraisal.dictionary.property_classes import MIN_BUILDING_SHARE
from appraisal.errors import AppraisalError
from appraisal.formula.evaluator import MIN_YEAR_BUILT
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import node_label
from appraisal.preparation.join import match_count_column
from appraisal.sales.deeds import shares_deed
from appraisal.sales.outliers import deviations, fences, most_extreme
from appraisal.sales.transfers import DAYS_PER_MONTH, Transfers
from appraisal.serialization import stored_as
from appraisal.tables.dates import calendar_years, date_to_day, months_since_1970
from appraisal.tables.groups import group_codes, is_first_in_group

_MAX_CODES_LISTED = 6
_NEW_BUILDING_YEARS = 5  # a prior value may be a whole revaluation cycle old
_TOKEN_VALUE = 100  # a value of this or less only holds a place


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

    def describe(self) -> str:
        event = "Sold twice" if self.both else "Sold again"
        text = f"{event} within {formatting.pluralize(self.months, 'month')}"
        return f"{text}, with the same {formatting.comma_list(self.unit)}" if self.unit else text

    def excludes(self, sales: Transfers, remaining: BoolArray) -> BoolArray:
        days = sales.require_days()
        rows = np.flatnonzero(remaining & sales.has_repeated_parcel)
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
        sold = calendar_years(sales.require_days())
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


@dataclass(frozen=True, kw_only=True)
class OutlierScreen(BaseScreen):
    """Excludes sales beyond Tukey's fences (Q1 − k·IQR, Q3 + k·IQR), or the mean ± k·SD."""

    rule: Literal["outliers"] = "outliers"
    measure: Literal["price", "per-unit", "ratio"] = "price"
    column: str | None = None  # the units that divide the price, or the value that it divides
    method: Literal["iqr", "sd"] = "iqr"
    multiple: Annotated[float, pydantic.Field(gt=0, le=100)] = 3  # k
    log: bool = True  # so that half the usual price is as far out as double
    by: str | None = None  # each level of this column gets its own fences
    period: Literal["year", "quarter"] | None = None  # and so does each period within a level
    pool: bool = False  # whether a thin group takes the fences of a wider one
    neighborhood: str | None = None  # each level's median is taken out first
    # No sale within this share of its group's median is an outlier, however close the others are.
    margin: Annotated[float, pydantic.Field(ge=0, le=10)] = 0
    max_share: Annotated[float | None, pydantic.Field(gt=0, le=1)] = None  # of the sales
    # These two show where a value may be of the lot alone, and the price of a new house on it.
    year_built: str | None = None
    improvements: str | None = None

    def __post_init__(self) -> None:
        if self.measure != "price" and not self.column:
            raise AppraisalError("Choose the column of units or of values.")
        if self.margin and not self.log:
            raise AppraisalError("A margin around the median needs the measure in logs.")

    def describe(self) -> str:
        measures = {"per-unit": f"Price per {self.column}", "ratio": f"{self.column} ÷ price"}
        spread = "interquartile ranges" if self.method == "iqr" else "standard deviations"
        distance = f"{formatting.quantity(self.multiple)} {spread}"
        text = f"{measures.get(self.measure, 'Price')} is over {distance} out"
        if self.log:
            text += ", in logs"
        if groups := list(filter(None, [self.by, self.period])):
            text += f", within its {' and '.join(groups)}"
        if self.max_share:
            text += f", up to {formatting.quantity(100 * self.max_share)}% of the sales"
        return text

    def excludes(self, sales: Transfers, remaining: BoolArray) -> BoolArray:
        """Trim in one pass. A row stays if it has no measure, or no group that is large enough."""
        measure = self._measure(sales)
        rows = np.flatnonzero(remaining & np.isfinite(measure))
        excluded = np.zeros(len(remaining), bool)
        if not len(rows):
            return excluded
        is_new = self._may_lack_building(sales)[rows]
        values, groupings = self._centered(sales, rows, measure[rows], ~is_new)
        low, high = fences(np.where(is_new, np.nan, values), groupings, self.method, self.multiple)
        if self.margin:
            reach = np.log1p(self.margin)
            low, high = np.minimum(low, -reach), np.maximum(high, reach)
        excess = np.maximum(np.where(is_new, -np.inf, low - values), values - high)
        limit = int((self.max_share or 1) * len(rows) + 1e-9)
        excluded[rows] = most_extreme(excess, limit)
        return excluded

    def judged(self, sales: Transfers) -> BoolArray:
        """Return the rows that it could find to be outliers in either direction."""
        return np.isfinite(self._measure(sales)) & ~self._may_lack_building(sales)

    def spread(self, sales: Transfers, among: BoolArray) -> float:
        """Return the interquartile range of the measure around its groups' medians, or NaN."""
        rows = np.flatnonzero(among & self.judged(sales))
        if not len(rows):
            return np.nan
        values, _ = self._centered(sales, rows, self._measure(sales)[rows], among[rows])
        return float(np.ptp(np.quantile(values, [0.25, 0.75])))

    def _centered(
        self, sales: Transfers, rows: IntArray, values: FloatArray, is_typical: BoolArray
    ) -> tuple[FloatArray, list[IntArray]]:
        """Return the values to compare with fences, and their groupings from narrow to wide."""

        def codes(name: str) -> IntArray:
            return sales.table.column(name).levels().codes[rows] + 1

        everything = np.zeros(len(rows), np.intp)
        levels = codes(self.by) if self.by else everything
        groupings, periods = [levels], None
        if self.period:
            months = months_since_1970(sales.require_days()[rows])
            numbers = months // (12 if self.period == "year" else 3)
            periods = np.nan_to_num(numbers - np.fmin.reduce(numbers) + 1).astype(np.intp)
            groupings.insert(0, group_codes(levels, periods))
        if self.pool or self.margin or self.neighborhood:
            places = [codes(self.neighborhood)] if self.neighborhood else []
            values = deviations(values, is_typical, [levels, *places], periods)
        return values, [*groupings, everything.copy()] if self.pool else groupings[:1]

    def _may_lack_building(self, sales: Transfers) -> BoolArray:
        """Return the sales whose value may leave out their building, so a low ratio is no fault."""
        is_new = np.zeros(len(sales.table), bool)
        if self.measure == "ratio" and self.year_built:
            built = sales.table.column(self.year_built).numbers()
            is_new |= built >= calendar_years(sales.require_days()) - _NEW_BUILDING_YEARS
        if self.measure == "ratio" and self.improvements and self.column:
            total = sales.table.column(self.column).numbers()
            is_new |= sales.table.column(self.improvements).numbers() < MIN_BUILDING_SHARE * total
        return is_new

    @np.errstate(all="ignore")
    def _measure(self, sales: Transfers) -> FloatArray:
        measure = sales.price
        if self.column and self.measure != "price":
            other = sales.table.column(self.column).numbers()
            least = _TOKEN_VALUE if self.pool and self.measure == "ratio" else 0
            other = np.where(other > least, other, np.nan)
            measure = measure / other if self.measure == "per-unit" else other / measure
        if self.measure == "ratio" and self.year_built:  # the value may be of a later building
            built = sales.table.column(self.year_built).numbers()
            measure = np.where(built > calendar_years(sales.require_days()), np.nan, measure)
        return np.log(measure) if self.log else measure
