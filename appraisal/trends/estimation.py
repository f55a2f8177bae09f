"""Estimate a time index from sales.

Let f(t) be the log of the price level in month t. Each method separates it from the mix of what
sold in its own way:

    regression (hedonic)              ln(price) = a + f(t) + Σ g(characteristic) + e
    ratio (sale to assessment)        ln(price / prior value) = a + f(t) + e
    resales (Bailey, Muth and Nourse) ln(second price / first price) = f(t2) − f(t1) + e

f is a linear spline with evenly spaced knots, in place of monthly dummies. The factor for month t
is exp(f(valuation month) − f(t)). The fit is Huber's robust regression, with a roughness penalty.
It minimizes Σ w·e² + λ·Σ (second differences of the levels at the knots)².
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from appraisal import formatting
from appraisal.arrays import FloatArray, IntArray
from appraisal.errors import AppraisalError
from appraisal.tables.column import Column
from appraisal.tables.dates import months_since_1970
from appraisal.tables.groups import BLANK_GROUP, rows_by_level
from appraisal.tables.levels import MAX_CATEGORY_LEVELS
from appraisal.tables.table import Table
from appraisal.trends.adjustment import ALL_AREAS, TimeAdjustment, TimeIndex, format_month
from appraisal.trends.huber import HuberFit

_MIN_OBSERVATIONS = 10  # sales, or pairs of sales
_MIN_AREA_OBSERVATIONS = 50
_MIN_HOLDING_MONTHS = 6  # quicker resales are mostly renovations
_MAX_EXTRAPOLATED_MONTHS = 12
_MAX_MONTHS = 600
_MONTHS_BETWEEN_KNOTS = {"straight": np.inf, "yearly": 12, "quarterly": 3, "monthly": 1}
_CANDIDATE_SHAPES = ("straight", "yearly", "quarterly")
_SMOOTHING = 10  # λ: a bend costs as much as a residual of its size in this many sales


@dataclass(frozen=True)
class TrendSales:
    """The sales that a trend is estimated from."""

    table: Table
    price: FloatArray
    days: FloatArray
    parcel_codes: IntArray
    valuation_day: float

    def take(self, rows: IntArray) -> "TrendSales":
        arrays = self.price[rows], self.days[rows], self.parcel_codes[rows]
        return TrendSales(self.table.take(rows), *arrays, self.valuation_day)


@dataclass(frozen=True)
class TrendData:
    """Observations of y = f(month) − f(earlier month) + the effects of the controls + e."""

    y: FloatArray
    month: FloatArray
    earlier_month: FloatArray | None = None  # for resales; without it, there is a constant
    controls: tuple[sparse.csr_array, ...] = ()


def estimate_time_index(sales: TrendSales, time: TimeAdjustment) -> TimeIndex:
    """Return factors for every month that spans the sales and the valuation date."""
    sale_months = months_since_1970(sales.days)
    valuation_month = int(months_since_1970(np.array([sales.valuation_day]))[0])
    first = min(int(sale_months.min()), valuation_month)
    last = max(int(sale_months.max()), valuation_month)
    months = np.arange(first, last + 1)
    if len(months) > _MAX_MONTHS:
        raise AppraisalError(
            f"The sales and the valuation date span {format_month(first)} to "
            f"{format_month(last)}. Add a date window of at most 50 years."
        )
    if time.method == "rate":
        compounded = (1 + (time.rate or 0) / 100) ** (valuation_month - months)
        return TimeIndex(first, None, {ALL_AREAS: tuple(compounded.tolist())}, 0)
    if time.method == "factors":
        return TimeIndex(first, time.by, _stated_factors(time, months), 0)

    data = trend_data(sales, time)
    unit = "usable sales"
    if time.method == "resales":
        unit = f"pairs of sales {_MIN_HOLDING_MONTHS} months or more apart"
    if not _is_enough(data, _MIN_OBSERVATIONS):
        raise AppraisalError(
            f"A trend needs at least {_MIN_OBSERVATIONS} {unit}, in more than one month. "
            f"The sample has {len(data.y):,}."
        )
    overall, shape = _fit_factors(data, time.shape, months, valuation_month)
    factors = {ALL_AREAS: overall}
    small_areas = []
    for area, rows in rows_by_level(sales.table.column(time.by).levels()) if time.by else ():
        local = trend_data(sales.take(rows), time) if len(rows) >= _MIN_AREA_OBSERVATIONS else None
        if area != BLANK_GROUP and local and _is_enough(local, _MIN_AREA_OBSERVATIONS):
            factors[area], _ = _fit_factors(local, shape, months, valuation_month)
        else:
            small_areas.append(area)
    notes = []
    if small_areas:
        notes.append(
            f"Areas with under {_MIN_AREA_OBSERVATIONS} {unit} take the overall trend: "
            f"{formatting.comma_list(small_areas)}."
        )
    months_ahead = valuation_month - int(sale_months.max())
    if months_ahead > 1:
        notes.append(
            f"The valuation date is {months_ahead} months after the last sale. The last year's "
            f"trend is extended for {min(months_ahead, _MAX_EXTRAPOLATED_MONTHS)} of them."
        )
    return TimeIndex(first, time.by, factors, len(data.y), tuple(notes), shape)


def _is_enough(data: TrendData, minimum: int) -> bool:
    return len(data.y) >= minimum and (data.earlier_month is not None or bool(np.ptp(data.month)))


def _stated_factors(time: TimeAdjustment, months: IntArray) -> dict[str, tuple[float, ...]]:
    """Return the office's factors. Where an area has none for a month, the overall one is used."""
    names = [format_month(int(month)) for month in months]
    factors = {}
    for area in dict.fromkeys([*time.factors, ALL_AREAS]):
        by_month = time.factors.get(ALL_AREAS, {}) | time.factors.get(area, {})
        factors[area] = tuple(by_month.get(name, np.nan) for name in names)
    return factors


def trend_data(sales: TrendSales, time: TimeAdjustment) -> TrendData:
    """Set up the method's equation, as the module's docstring gives it."""
    months = months_since_1970(sales.days)
    if time.method == "regression":
        controls = tuple(control_basis(sales.table.column(name)) for name in time.columns)
        return TrendData(np.log(sales.price), months, controls=controls)
    if time.method == "ratio":
        values = sales.table.column(str(time.value)).numbers()
        has_value = values > 0
        return TrendData(np.log(sales.price[has_value] / values[has_value]), months[has_value])
    order = np.lexsort((sales.price, sales.days, sales.parcel_codes))
    months = months[order]
    is_pair = (np.diff(sales.parcel_codes[order]) == 0) & (np.diff(months) >= _MIN_HOLDING_MONTHS)
    log_changes = np.diff(np.log(sales.price[order]))
    return TrendData(log_changes[is_pair], months[1:][is_pair], months[:-1][is_pair])


def control_basis(column: Column) -> sparse.csr_array:
    """Return a linear spline for a number, or dummies for a category. Blanks get a dummy too."""
    n = len(column)
    if column.kind == "number":
        known = column.numbers()[~np.isnan(column.values)]
        quantiles = np.linspace(0, 1, int(np.clip(n // 60, 2, 7)))
        knots = np.unique(np.quantile(known, quantiles)) if len(known) else known
        if len(knots) > 1:
            return _hat_basis(column.values, knots)
    levels = column.levels()
    if len(levels.labels) > MAX_CATEGORY_LEVELS or column.kind == "date":
        raise AppraisalError(f"{column.name} is a date or has too many levels to hold constant.")
    shape = (n, len(levels.labels) + 1)
    return sparse.csr_array((np.ones(n), levels.codes + 1, np.arange(n + 1)), shape=shape)


def _fit_factors(
    data: TrendData, shape: str, months: IntArray, valuation_month: int
) -> tuple[tuple[float, ...], str]:
    """Return each month's factor, and the shape that was used.

    The "best" shape has the lowest BIC for Laplace errors: 2n·ln(mean |e|) + segments·ln(n).
    After the last sale, the last year's slope continues for up to a year.
    """
    start = (data.month if data.earlier_month is None else data.earlier_month).min()
    end = data.month.max()
    n = len(data.y)
    shapes: dict[int, str] = {}  # by their number of segments; the simplest name wins a tie
    for name in _CANDIDATE_SHAPES if shape == "best" else [shape]:
        shapes.setdefault(max(round((end - start) / _MONTHS_BETWEEN_KNOTS[name]), 1), name)
    fits = {k: _fit_spline(data, np.linspace(start, end, k + 1)) for k in shapes}
    segments = min(fits, key=lambda k: 2 * n * np.log(fits[k][1] + 1e-9) + k * np.log(n))
    knots = np.linspace(start, end, segments + 1)
    knot_levels, _ = fits[segments]
    year_ago = max(end - 12, start)
    slope = (knot_levels[-1] - np.interp(year_ago, knots, knot_levels)) / (end - year_ago)
    months_ahead = np.clip(months - end, 0, _MAX_EXTRAPOLATED_MONTHS)
    levels = np.interp(months, knots, knot_levels) + slope * months_ahead
    return tuple(np.exp(levels[valuation_month - months[0]] - levels).tolist()), shapes[segments]


def _hat_basis(x: FloatArray, knots: FloatArray) -> sparse.csr_array:
    """Return the linear B-spline basis: a column for each knot, and a last one for blanks."""
    position = np.interp(np.nan_to_num(x), knots, np.arange(len(knots)))
    lower = np.minimum(position.astype(np.intp), len(knots) - 2)
    fraction = position - lower
    columns = np.where(np.isnan(x)[:, None], len(knots), np.c_[lower, lower + 1])
    return sparse.csr_array(
        (np.c_[1 - fraction, fraction].ravel(), columns.ravel(), np.arange(0, 2 * len(x) + 1, 2)),
        shape=(len(x), len(knots) + 1),
    )


def _fit_spline(data: TrendData, knots: FloatArray) -> tuple[FloatArray, float]:
    """Return f at each knot, with the first set to 0, and the mean absolute residual."""
    trend: Any = _hat_basis(data.month, knots)
    controls = [sparse.csr_array(np.ones((len(data.y), 1))), *data.controls]
    if data.earlier_month is not None:
        trend = trend - _hat_basis(data.earlier_month, knots)
        controls = []
    differences = np.diff(np.eye(len(knots)), 2, axis=0)[:, 1:]
    penalty = _SMOOTHING * differences.T @ differences
    fit = HuberFit(data.y, trend[:, 1:-1], controls, penalty)  # less the first knot and blanks
    return np.r_[0, fit.coefficients[: len(knots) - 1]], float(fit.absolute_residuals.mean())
