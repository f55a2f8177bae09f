"""Estimate the market's trend.

Each method fits ln(price level) as straight pieces over the months. They differ in how they tell
the market from the mix of what sold: by characteristics, by prior values, or by the same parcel.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, sparse

from appraisal import formatting
from appraisal.arrays import FloatArray, IntArray
from appraisal.errors import AppraisalError
from appraisal.tables.column import Column
from appraisal.tables.dates import months_since_1970
from appraisal.tables.groups import BLANK_GROUP, members
from appraisal.tables.levels import MOST_LEVELS
from appraisal.tables.names import suggests
from appraisal.tables.table import Table
from appraisal.trends.adjustment import EVERYWHERE, SHAPES, TimeAdjustment, TimeIndex, month_name

_FEWEST = 10  # sales or pairs for any trend
_FEWEST_IN_AN_AREA = 50
_SHORTEST_HOLD = 6  # months; quicker resales are mostly renovations
_MOST_MONTHS_AHEAD = 12
_MOST_MONTHS = 600
_STIFFNESS = 10  # a bend costs as much as that miss on this many sales
_HUBER = 1.345
_RIDGE = 1e-6  # settles the controls' overlap with the constant
_BLOCK_ROWS = 32_768
_TRIED = ("straight", "yearly", "quarterly")


@dataclass(frozen=True)
class Evidence:
    table: Table
    price: FloatArray
    days: FloatArray
    parcels: IntArray
    valuation_day: float

    def take(self, rows: IntArray) -> "Evidence":
        parts = self.price[rows], self.days[rows], self.parcels[rows]
        return Evidence(self.table.take(rows), *parts, self.valuation_day)


@dataclass(frozen=True)
class _Equations:
    """target = level(later) − level(earlier) + the controls' effects"""

    target: FloatArray
    later: FloatArray
    earlier: FloatArray | None = None
    controls: tuple[sparse.csr_array, ...] = ()


def estimate_index(sales: Evidence, time: TimeAdjustment) -> TimeIndex:
    sold = months_since_1970(sales.days)
    now = int(months_since_1970(np.array([sales.valuation_day]))[0])
    months = np.arange(min(int(sold.min()), now), max(int(sold.max()), now) + 1)
    if len(months) > _MOST_MONTHS:
        raise AppraisalError(
            f"The sales and the valuation date span {month_name(int(months[0]))} to "
            f"{month_name(int(months[-1]))}. Add a date window of at most 50 years."
        )
    first = int(months[0])
    if time.method == "rate":
        factors = (1 + (time.rate or 0) / 100) ** (now - months)
        return TimeIndex(first, None, {EVERYWHERE: tuple(factors.tolist())}, 0)
    if time.method == "factors":
        return TimeIndex(first, time.by, _given_factors(time, months), 0)

    equations = _METHODS[time.method](sales, time)
    what = (
        f"pairs of sales {_SHORTEST_HOLD} months or more apart"
        if time.method == "resales"
        else "usable sales"
    )
    if not _enough(equations, _FEWEST):
        raise AppraisalError(
            f"A trend needs at least {_FEWEST} {what}, in more than one month. "
            f"The sample has {len(equations.target):,}."
        )
    overall, shape = _factors(equations, time.shape, months, now)
    found = {EVERYWHERE: overall}
    thin = []
    for area, rows in members(sales.table.column(time.by).levels()) if time.by else ():
        local = (
            _METHODS[time.method](sales.take(rows), time)
            if len(rows) >= _FEWEST_IN_AN_AREA
            else None
        )
        if area != BLANK_GROUP and local and _enough(local, _FEWEST_IN_AN_AREA):
            found[area] = _factors(local, shape, months, now)[0]
        else:
            thin.append(area)
    notes = []
    if thin:
        notes.append(
            f"Areas with under {_FEWEST_IN_AN_AREA} {what} take the overall trend: "
            f"{formatting.comma_list(thin)}."
        )
    if (ahead := now - int(sold.max())) > 1:
        notes.append(
            f"The valuation date is {ahead} months after the last sale. The last year's trend is "
            f"carried on for {min(ahead, _MOST_MONTHS_AHEAD)} of them."
        )
    return TimeIndex(first, time.by, found, len(equations.target), tuple(notes), shape)


def _enough(equations: _Equations, fewest: int) -> bool:
    paired = equations.earlier is not None
    return len(equations.target) >= fewest and (paired or bool(np.ptp(equations.later)))


def _given_factors(time: TimeAdjustment, months: IntArray) -> dict[str, tuple[float, ...]]:
    names, overall = [month_name(int(m)) for m in months], time.factors.get(EVERYWHERE, {})
    return {
        area: tuple((overall | time.factors.get(area, {})).get(name, np.nan) for name in names)
        for area in dict.fromkeys([*time.factors, EVERYWHERE])
    }


def _regression(sales: Evidence, time: TimeAdjustment) -> _Equations:
    controls = tuple(_control(sales.table.column(name), len(sales.price)) for name in time.columns)
    return _Equations(np.log(sales.price), months_since_1970(sales.days), controls=controls)


def _ratio(sales: Evidence, time: TimeAdjustment) -> _Equations:
    values = sales.table.column(str(time.value)).numbers()
    valued = values > 0
    target = np.log(sales.price[valued] / values[valued])
    return _Equations(target, months_since_1970(sales.days[valued]))


def _resales(sales: Evidence, time: TimeAdjustment) -> _Equations:
    order = np.lexsort((sales.price, sales.days, sales.parcels))
    months, prices = months_since_1970(sales.days[order]), np.log(sales.price[order])
    paired = (np.diff(sales.parcels[order]) == 0) & (np.diff(months) >= _SHORTEST_HOLD)
    return _Equations(np.diff(prices)[paired], months[1:][paired], months[:-1][paired])


_METHODS: dict[str, Callable[[Evidence, TimeAdjustment], _Equations]] = {
    "regression": _regression,
    "ratio": _ratio,
    "resales": _resales,
}


def _pieces(x: FloatArray, knots: FloatArray) -> sparse.csr_array:
    """Weights that interpolate between the knots. A blank falls in a last column of its own."""
    place = np.interp(np.nan_to_num(x), knots, np.arange(len(knots)))
    left = np.minimum(place.astype(np.intp), len(knots) - 2)
    share, blank = place - left, np.isnan(x)
    columns = np.where(blank[:, None], len(knots), np.c_[left, left + 1])
    return sparse.csr_array(
        (np.c_[1 - share, share].ravel(), columns.ravel(), np.arange(0, 2 * len(x) + 1, 2)),
        shape=(len(x), len(knots) + 1),
    )


def _control(column: Column, size: int) -> sparse.csr_array:
    """A bent line for a number, or an effect for each level. Either has one for blanks."""
    if column.kind == "number" and not suggests(column.name, "code"):
        known = column.numbers()[~np.isnan(column.values)]
        shares = np.linspace(0, 1, int(np.clip(size // 60, 2, 7)))
        if len(known) and len(knots := np.unique(np.quantile(known, shares))) > 1:
            return _pieces(column.values, knots)
    levels = column.levels()
    if len(levels.labels) > MOST_LEVELS or column.kind == "date":
        raise AppraisalError(f"{column.name} is a date or has too many levels to hold constant.")
    shape = (size, len(levels.labels) + 1)
    return sparse.csr_array((np.ones(size), levels.codes + 1, np.arange(size + 1)), shape=shape)


def _factors(
    equations: _Equations, shape: str, months: IntArray, now: int
) -> tuple[tuple[float, ...], str]:
    """And the shape. The best is the one with the least Bayesian information criterion."""
    earliest = (equations.later if equations.earlier is None else equations.earlier).min()
    latest, size = equations.later.max(), len(equations.target)
    spans: dict[int, str] = {}
    for name in _TRIED if shape == "best" else [shape]:
        spans.setdefault(max(round((latest - earliest) / (SHAPES[name] or np.inf)), 1), name)
    fits = {n: _fit_levels(equations, np.linspace(earliest, latest, n + 1)) for n in spans}
    chosen = min(fits, key=lambda n: 2 * size * np.log(fits[n][1] + 1e-9) + n * np.log(size))
    knots, levels = np.linspace(earliest, latest, chosen + 1), fits[chosen][0]
    year_ago = max(latest - 12, earliest)
    slope = (levels[-1] - np.interp(year_ago, knots, levels)) / (latest - year_ago)
    level = np.interp(months, knots, levels) + slope * np.clip(
        months - latest, 0, _MOST_MONTHS_AHEAD
    )
    return tuple(np.exp(level[now - months[0]] - level).tolist()), spans[chosen]


def _fit_levels(equations: _Equations, knots: FloatArray) -> tuple[FloatArray, float]:
    """And the mean miss. Reweighted as Huber's, so that a few bad sales do not tilt the trend."""
    trend: Any = _pieces(equations.later, knots)
    size = len(equations.target)
    controls = sorted(equations.controls, key=lambda control: control.shape[1])
    others = [sparse.csr_array(np.ones((size, 1))), *controls]
    if equations.earlier is not None:
        trend, others = trend - _pieces(equations.earlier, knots), []
    x = sparse.hstack([trend[:, 1:-1], *others], format="csr")  # the first knot's level is 0
    bends = np.diff(np.eye(len(knots)), 2, axis=0)[:, 1:]
    levels = controls[-1].shape[1] if controls and controls[-1].nnz == size else 0
    penalty = _RIDGE * np.eye(x.shape[1] - levels)
    penalty[: len(knots) - 1, : len(knots) - 1] += _STIFFNESS * bends.T @ bends
    weights, unweighted = np.ones(size), _gram(x, np.ones(size))
    for _ in range(4):
        # Most sales keep their full weight, so only the others' share is worked out again.
        lighter = np.flatnonzero(weights < 1)
        gram = unweighted - _gram(x[lighter], 1 - weights[lighter])
        solution = _solved(gram, penalty, x.T @ (weights * equations.target))
        misses = np.abs(equations.target - x @ solution)
        limit = _HUBER * max(float(np.median(misses)) / 0.6745, 1e-9)
        weights = limit / np.maximum(misses, limit)
    return np.r_[0, solution[: len(knots) - 1]], float(misses.mean())


def _gram(x: sparse.csr_array, weights: FloatArray) -> sparse.csr_array:
    """X'WX, from blocks of rows that fit the processor's cache."""
    gram = sparse.csr_array((x.shape[1], x.shape[1]))
    for first in range(0, len(weights), _BLOCK_ROWS):
        block = x[first : first + _BLOCK_ROWS]
        weighted = block.T.tocsr()
        weighted.data *= weights[first + weighted.indices]
        gram += weighted @ block
    return gram


def _solved(gram: sparse.csr_array, penalty: FloatArray, totals: FloatArray) -> FloatArray:
    """The columns past the penalty's are one control's levels, whose own block is diagonal.

    They are eliminated first, so that thousands of neighborhoods cost next to nothing.
    """
    few = len(penalty)
    own, shared = np.hsplit(gram[:few].toarray(), [few])
    diagonal = gram.diagonal()[few:] + _RIDGE
    factor = linalg.cho_factor(own + penalty - (shared / diagonal) @ shared.T)
    first = linalg.cho_solve(factor, totals[:few] - shared @ (totals[few:] / diagonal))
    return np.asarray(np.r_[first, (totals[few:] - shared.T @ first) / diagonal])
