"""The screen for outliers in the price, the price per unit, or the ratio to a value."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pydantic

from appraisal import formatting
from appraisal.arrays import BoolArray, FloatArray, IntArray
from appraisal.dictionary.property_classes import MIN_BUILDING_SHARE
from appraisal.errors import AppraisalError
from appraisal.sales.outliers import TOKEN_VALUE, deviations, fences, most_extreme
from appraisal.sales.screen_rules import BaseScreen
from appraisal.sales.transfers import Transfers
from appraisal.tables.dates import months_since_1970
from appraisal.tables.groups import group_codes

_NEW_BUILDING_YEARS = 5  # a prior value may be a whole revaluation cycle old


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
            is_new |= built >= sales.years - _NEW_BUILDING_YEARS
        if self.measure == "ratio" and self.improvements and self.column:
            total = sales.table.column(self.column).numbers()
            is_new |= sales.table.column(self.improvements).numbers() < MIN_BUILDING_SHARE * total
        return is_new

    @np.errstate(all="ignore")
    def _measure(self, sales: Transfers) -> FloatArray:
        measure = sales.price
        if self.column and self.measure != "price":
            other = sales.table.column(self.column).numbers()
            least = TOKEN_VALUE if self.pool and self.measure == "ratio" else 0
            other = np.where(other > least, other, np.nan)
            measure = measure / other if self.measure == "per-unit" else other / measure
        if self.measure == "ratio" and self.year_built:  # the value may be of a later building
            built = sales.table.column(self.year_built).numbers()
            measure = np.where(built > sales.years, np.nan, measure)
        return np.log(measure) if self.log else measure
