"""Every ratio statistic with its confidence interval, for all the sales or for each group."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from appraisal.arrays import FloatArray, IntArray
from appraisal.ratios.intervals import (
    INTERVAL_FORMULAS,
    Intervals,
    kakwani_intervals,
    wilson_interval,
)
from appraisal.ratios.statistics import StratifiedRatios
from appraisal.ratios.strata import Strata

MIN_SALES_FOR_INTERVAL = 5
_MAX_WHOLE_DOLLARS = 2**31  # two such amounts fit in one 64-bit key
_ROUNDING_ERROR = 1e-12  # 110 / 100 is within 10%, though not in floating point


class IntervalEstimate(NamedTuple):
    """A point estimate and its confidence limits. Any of them may be NaN."""

    point: float
    low: float
    high: float


@dataclass(frozen=True)
class RatioEstimates:
    """The statistics of one group of n sales. Index it by a key of RATIO_STATISTICS."""

    n: int
    by_key: dict[str, IntervalEstimate]

    def __getitem__(self, key: str) -> IntervalEstimate:
        return self.by_key[key]


def price_order(values: FloatArray, prices: FloatArray) -> IntArray:
    """Return the order by price and then value, so that no digit depends on the file's order."""
    n, steps = len(prices), np.diff(prices)
    if np.all((steps > 0) | ((steps == 0) & (np.diff(values) >= 0))):
        return np.arange(n)
    if _are_whole_dollars(prices) and _are_whole_dollars(values):
        return np.argsort(prices.astype(np.int64) * _MAX_WHOLE_DOLLARS + values.astype(np.int64))
    # Sorting one integer key, price rank × n + value rank, is several times faster than np.lexsort.
    by_value = np.argsort(values)
    price_ranks = np.unique(prices, return_inverse=True)[1][by_value].astype(np.int64)
    return by_value.take(np.sort(price_ranks * n + np.arange(n)) % n)


def _are_whole_dollars(amounts: FloatArray) -> bool:
    """Return whether the amounts can serve as their own ranks in a key."""
    is_in_range = amounts.min() >= 0 and amounts.max() < _MAX_WHOLE_DOLLARS
    return bool(is_in_range and np.array_equal(amounts, np.floor(amounts)))


def estimate_ratios(
    values: FloatArray,
    prices: FloatArray,
    groups: IntArray | None = None,
    *,
    level: float = 1,
    confidence: float = 0.9,
    only: Collection[str] = (),
) -> list[RatioEstimates]:
    """Return the statistics of each group code that occurs, in ascending order of code.

    Values and prices must be positive. `only` names the statistics wanted, if not all of them.
    """
    order, strata = price_order(values, prices), Strata.single(len(values))
    if groups is not None:
        strata, by_group = Strata.from_codes(groups[order])
        order = order[by_group]
    formulas = _formulas(StratifiedRatios(values[order], prices[order], strata), level, confidence)
    intervals = {}
    for key in only or formulas:
        with np.errstate(all="ignore"):  # the spread of one or two sales is undefined
            rows = np.array(formulas[key]()).T  # for each group: estimate, low, high
        rows[strata.sizes < MIN_SALES_FOR_INTERVAL, 1:] = np.nan
        intervals[key] = np.where(np.isfinite(rows), rows, np.nan).tolist()
    return [
        RatioEstimates(n, {key: IntervalEstimate(*intervals[key][group]) for key in intervals})
        for group, n in enumerate(strata.sizes.tolist())
    ]


def _formulas(
    sales: StratifiedRatios, level: float, confidence: float
) -> dict[str, Callable[[], Intervals]]:
    """Return a function for each statistic, so that only those that are wanted are computed."""
    kakwani = cache(lambda: kakwani_intervals(sales, confidence))

    def within(deviations: FloatArray, limit: float) -> Intervals:
        is_within = np.abs(deviations) <= limit + _ROUNDING_ERROR
        return wilson_interval(is_within, sales.strata, confidence)

    return {
        **{key: partial(formula, sales, confidence) for key, formula in INTERVAL_FORMULAS.items()},
        "mki": lambda: kakwani()[0],
        "ki": lambda: kakwani()[1],
        "within_10": lambda: within(sales.ratios / level - 1, 0.1),
        "within_20": lambda: within(sales.ratios / level - 1, 0.2),
        "within_10_of_median": lambda: within(sales.deviations, 0.1),
        "within_20_of_median": lambda: within(sales.deviations, 0.2),
    }
