"""Check a time adjustment against the sales, and against the other methods.

Each check is a robust regression with a standard error, so that it is quiet where the sales are
few or noisy. The difference must also be large, so that it is quiet where they are very many.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from appraisal import formatting
from appraisal.arrays import FloatArray
from appraisal.errors import AppraisalError
from appraisal.tables.dates import months_since_1970
from appraisal.trends.adjustment import ALL_AREAS, TimeAdjustment, TimeIndex, format_month
from appraisal.trends.estimation import TrendSales, control_basis, trend_data
from appraisal.trends.huber import HuberFit

_MAX_SALES = 20_000  # more would not change a verdict on a large difference
_MAX_CONTROLS = 12
_MIN_SALES_FOR_DIRECTION = 20
_MIN_OPPOSITE_CHANGE = 0.03  # over the whole period; the seasons alone can move prices a little
_MIN_OBSERVATIONS_TO_COMPARE = 30
_MIN_TOTAL_DIFFERENCE = 0.05
_MIN_MONTHLY_DIFFERENCE = 0.001
_PITFALLS = {
    "regression": "A regression errs if the mix of sales changed in a way not held constant.",
    "ratio": "A ratio trend errs if the prior values were set at several dates, or from the sales.",
    "resales": "Resales err if the properties were renovated between their sales.",
}
_METHOD_PHRASES = {"regression": "a regression", "ratio": "a ratio trend", "resales": "resales"}


class ReversedTrendError(AppraisalError):
    """The stated rate or factors run against the sales. `inverse` runs with them."""

    def __init__(self, message: str, inverse: TimeAdjustment) -> None:
        super().__init__(message)
        self.inverse = inverse


def check_direction(
    sales: TrendSales, time: TimeAdjustment, index: TimeIndex, controls: Iterable[str]
) -> None:
    """Raise ReversedTrendError if `time`, a stated rate or stated factors, runs against the sales.

    In ln(price) = a − b·ln(factor) + Σ g(control) + e, b is 1 if the factors are right, 0 in a flat
    market, and −1 if they are a price index. It must be two standard errors below 0, and four
    below 1.
    """
    sales = _subsample(sales)
    levels = -np.log(index.lookup(sales.days, sales.table))
    if len(levels) < _MIN_SALES_FOR_DIRECTION or np.ptp(levels) == 0:
        return
    names = _usable_controls(sales, [*filter(None, [time.by]), *controls])
    bases = [control_basis(sales.table.column(name)) for name in names]
    slope, error = _slope(np.log(sales.price), levels, [_constant(len(levels)), *bases])
    is_reversed = slope + 2 * error < 0 and slope + 4 * error < 1
    if is_reversed and -slope * np.ptp(levels) > _MIN_OPPOSITE_CHANGE:
        months = months_since_1970(sales.days)
        stated_rate = float(np.polyfit(months, levels, 1)[0]) if np.ptp(months) else 0
        raise _reversed_trend_error(time, stated_rate, slope * stated_rate, sales.valuation_day)


def _reversed_trend_error(
    time: TimeAdjustment, stated_rate: float, sales_rate: float, valuation_day: float
) -> ReversedTrendError:
    subject = "This rate says" if time.method == "rate" else "These factors say"
    message = (
        f"The sales move the other way. {subject} that prices {_describe_rate(stated_rate)}, but "
        f"a straight line through the sales {_describe_rate(sales_rate)}."
    )
    if time.method == "rate":
        rate = -(time.rate or 0)
        message += f" A rising market has a positive rate. Use the inverse, {rate:g}."
        return ReversedTrendError(message, replace(time, rate=rate))
    valuation_month = np.datetime64(format_month(int(months_since_1970(np.array(valuation_day)))))
    factors = {}
    for area, stated in time.factors.items():
        levels = time.factors.get(ALL_AREAS, {}) | stated
        base = min(levels, key=lambda month: abs(np.datetime64(month) - valuation_month))
        factors[area] = {month: round(levels[base] / stated[month], 4) for month in stated}
    month = min(stated)
    message += (
        " They look like a price index, but a factor multiplies a month's prices. Use the inverse: "
        f"the figure for {base} divided by each month's, so that {month} is "
        f"{factors[area][month]:g} and not {stated[month]:g}."
    )
    return ReversedTrendError(message, replace(time, factors=factors))


def _describe_rate(log_rate: float) -> str:
    return f"{'rose' if log_rate > 0 else 'fell'} {abs(np.expm1(log_rate)):.2%} a month"


def find_disagreements(
    sales: TrendSales, time: TimeAdjustment, index: TimeIndex, others: Sequence[TimeAdjustment]
) -> Iterator[str]:
    """Yield a remark for each other method that disagrees widely with the index that `time` gave.

    If they agree, the other method finds no trend left in the adjusted prices. The trend that it
    does find must be three standard errors from zero, counting the errors of both methods.
    """
    sales = _subsample(sales)
    adjusted = replace(sales, price=sales.price * index.lookup(sales.days, sales.table))
    span = int(np.ptp(months_since_1970(sales.days))) if len(sales.days) else 0
    for other in others:
        try:
            rate, error = _remaining_trend(adjusted, other)
        except AppraisalError:  # such as prior values that are not numbers
            continue
        is_wide = abs(rate) > _MIN_MONTHLY_DIFFERENCE and abs(rate) * span > _MIN_TOTAL_DIFFERENCE
        if not is_wide:
            continue
        own_error = 0.0
        if not time.is_stated:
            _, own_error = _monthly_trend(adjusted, time, has_constant=time.method != "resales")
        # An estimate from too few sales to have a standard error gets no benefit of the doubt.
        if abs(rate) > 3 * np.hypot(error, own_error if np.isfinite(own_error) else 0):
            pitfalls = [_PITFALLS[m] for m in (time.method, other.method) if m in _PITFALLS]
            yield (
                f"The time methods disagree. By {_METHOD_PHRASES[other.method]}, the adjusted "
                f"prices still {_describe_rate(rate)}, or {abs(np.expm1(rate * span)):.0%} in "
                f"{formatting.pluralize(span, 'month')}. {' '.join(pitfalls)}"
            )


def _remaining_trend(sales: TrendSales, time: TimeAdjustment) -> tuple[float, float]:
    """Return the least trend that a method finds, and its standard error.

    Renovations inflate resales. A constant takes up a gain that does not grow with the time held
    (Goetzmann and Spiegel), but can take too much. So the trend must show with and without one.
    """
    trend = _monthly_trend(sales, time, has_constant=True)
    if time.method != "resales":
        return trend
    plain = _monthly_trend(sales, time, has_constant=False)
    if trend[0] * plain[0] <= 0:
        return 0, np.inf
    return min(trend, plain, key=lambda estimate: abs(estimate[0]))


def _monthly_trend(
    sales: TrendSales, time: TimeAdjustment, has_constant: bool
) -> tuple[float, float]:
    """Return a method's straight trend in ln(price) a month, and its standard error."""
    data = trend_data(sales, replace(time, columns=_usable_controls(sales, time.columns)))
    if len(data.y) < _MIN_OBSERVATIONS_TO_COMPARE:
        return 0, np.inf
    months = data.month - (data.month.mean() if data.earlier_month is None else data.earlier_month)
    constant = [_constant(len(months))] if has_constant else []
    return _slope(data.y, months, [*constant, *data.controls])


def _slope(y: FloatArray, x: FloatArray, controls: list[sparse.csr_array]) -> tuple[float, float]:
    fit = HuberFit(y, sparse.csr_array(x[:, None]), controls)
    return float(fit.coefficients[0]), fit.first_standard_error()


def _constant(size: int) -> sparse.csr_array:
    return sparse.csr_array(np.ones((size, 1)))


def _subsample(sales: TrendSales) -> TrendSales:
    """Return the sales with a price above zero or, if they are many, those of some parcels."""
    step = len(sales.price) // _MAX_SALES + 1
    return sales.take(np.flatnonzero((sales.parcel_codes % step == 0) & (sales.price > 0)))


def _usable_controls(sales: TrendSales, names: Iterable[str]) -> tuple[str, ...]:
    """Return the first columns that can be held constant, with two sales for each parameter."""
    usable: list[str] = []
    parameters_left = len(sales.price) // 2
    for name in dict.fromkeys(names):
        if len(usable) == _MAX_CONTROLS:
            break
        try:
            parameters = control_basis(sales.table.column(name)).shape[1]
        except AppraisalError:  # it is a date, or has too many levels
            continue
        if parameters <= parameters_left:
            usable.append(name)
            parameters_left -= parameters
    return tuple(usable)
