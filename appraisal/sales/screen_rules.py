"""Screens: rules that exclude transfers from a sample. Single sales are in exclusions.py.

Each has `describe`, and `excludes`, which returns a mask over all the rows. Its `remaining` is the
mask of the rows that passed the earlier screens.
"""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
import pydantic

from appraisal import formatting
from appraisal.arrays import BoolArray, FloatArray
from appraisal.errors import AppraisalError
from appraisal.formula.evaluator import MIN_YEAR_BUILT
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import node_label
from appraisal.preparation.join import match_count_column
from appraisal.sales.transfers import DAYS_PER_MONTH, Transfers
from appraisal.serialization import stored_as
from appraisal.tables.dates import calendar_years, date_to_day
from appraisal.tables.groups import group_codes, is_first_in_group
from appraisal.tables.text import factorize_text, match_regex

_NO_DEED = r"^[0\W]*$"
_MAX_CODES_LISTED = 6
MIN_SALES_TO_TRIM = 10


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
        codes = [code or "blank" for code in self.valid]
        if len(codes) > _MAX_CODES_LISTED:
            codes[_MAX_CODES_LISTED:] = [f"{len(codes) - _MAX_CODES_LISTED:,} more"]
        listed = f"{', '.join(codes[:-1])} or {codes[-1]}" if len(codes) > 1 else "".join(codes)
        return f"{self.column} is not {listed}"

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

    def describe(self) -> str:
        return "Repeats an earlier row's parcel, date and price"

    def excludes(self, sales: Transfers, remaining: BoolArray) -> BoolArray:
        rows = np.flatnonzero(remaining & sales.has_repeated_parcel)
        sale_codes = group_codes(sales.parcel_codes[rows], sales.days[rows], sales.price[rows])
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
        has_deed = np.ones(len(remaining), bool)
        for name in self.deed:
            codes, spellings = factorize_text(sales.table.column(name).text)  # a blank's code is -1
            has_deed &= ~np.append(match_regex(spellings, _NO_DEED), True)[codes]
            keys.append(codes.astype(np.float64))
        deeds = group_codes(*keys)
        one_per_parcel = is_first_in_group(group_codes(deeds, sales.parcel_codes))
        return has_deed & (np.bincount(deeds[one_per_parcel])[deeds] > 1)


@dataclass(frozen=True, kw_only=True)
class ResaleScreen(BaseScreen):
    """Excludes a sale that was followed quickly by another of the same parcel."""

    rule: Literal["resales"] = "resales"
    months: Annotated[int, pydantic.Field(ge=1, le=1200)] = 6
    both: bool = False  # by default the later sale stays, since the property record describes it

    def describe(self) -> str:
        event = "Sold twice" if self.both else "Sold again"
        return f"{event} within {formatting.pluralize(self.months, 'month')}"

    def excludes(self, sales: Transfers, remaining: BoolArray) -> BoolArray:
        days = sales.require_days()
        rows = np.flatnonzero(remaining & sales.has_repeated_parcel)
        rows = rows[np.lexsort((sales.price[rows], days[rows], sales.parcel_codes[rows]))]
        same_parcel = np.diff(sales.parcel_codes[rows]) == 0
        resold = same_parcel & (np.diff(days[rows]) <= self.months * DAYS_PER_MONTH)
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

    def __post_init__(self) -> None:
        _check_limits(self.minimum, self.maximum)

    def describe(self) -> str:
        joined_file = joined_file_name(self.column)
        if joined_file and self.minimum == 1 and self.maximum is None:
            return f"No match in {joined_file}"
        limits = _describe_limits(formatting.quantity, under=self.minimum, over=self.maximum)
        return f"{self.column} is {limits}, or not a number"

    def excludes(self, sales: Transfers, remaining: BoolArray) -> BoolArray:
        return _outside(sales.table.column(self.column).numbers(), self.minimum, self.maximum)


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

    def __post_init__(self) -> None:
        if self.measure != "price" and not self.column:
            raise AppraisalError("Choose the column of units or of values.")

    def describe(self) -> str:
        measures = {"per-unit": f"Price per {self.column}", "ratio": f"{self.column} ÷ price"}
        spread = "interquartile ranges" if self.method == "iqr" else "standard deviations"
        distance = f"{formatting.quantity(self.multiple)} {spread}"
        text = f"{measures.get(self.measure, 'Price')} is over {distance} out"
        if self.log:
            text += ", in logs"
        return f"{text}, within its {self.by}" if self.by else text

    def excludes(self, sales: Transfers, remaining: BoolArray) -> BoolArray:
        """Trim in one pass. A row stays if it has no measure, or if its group is too small."""
        measure = self._measure(sales)
        values = pd.Series(np.where(remaining & np.isfinite(measure), measure, np.nan))
        codes = sales.table.column(self.by).levels().codes if self.by else np.zeros(len(values))
        groups = values.groupby(codes)
        if self.method == "iqr":
            low, high = groups.transform("quantile", 0.25), groups.transform("quantile", 0.75)
            spread = high - low
        else:
            low = high = groups.transform("mean")
            spread = groups.transform("std")
        beyond = (values < low - self.multiple * spread) | (values > high + self.multiple * spread)
        return (beyond & (spread > 0) & (groups.transform("count") >= MIN_SALES_TO_TRIM)).to_numpy()

    @np.errstate(all="ignore")
    def _measure(self, sales: Transfers) -> FloatArray:
        measure = sales.price
        if self.column and self.measure != "price":
            other = sales.table.column(self.column).numbers()
            other = np.where(other > 0, other, np.nan)
            measure = measure / other if self.measure == "per-unit" else other / measure
        return np.log(measure) if self.log else measure
