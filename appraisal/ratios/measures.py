"""Every measure with its confidence limits, for all the sales or for each group of them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from appraisal.arrays import FloatArray, IntArray
from appraisal.ratios import intervals, vertical
from appraisal.ratios.intervals import Limits
from appraisal.ratios.statistics import Ratios
from appraisal.ratios.strata import Strata

FEWEST_FOR_LIMITS = 5
_ROUNDING = 1e-12  # 110 ÷ 100 is within 10%, though not in floating point


class Estimate(NamedTuple):
    figure: float
    low: float
    high: float


@dataclass(frozen=True)
class Figures:
    n: int
    estimates: dict[str, Estimate]

    def __getitem__(self, key: str) -> Estimate:
        return self.estimates[key]


def price_order(values: FloatArray, prices: FloatArray) -> IntArray:
    """By price and then value, so that not even a last digit depends on the order of the rows."""
    steps = np.diff(prices)
    if np.all((steps > 0) | ((steps == 0) & (np.diff(values) >= 0))):
        return np.arange(len(prices))
    # Several times quicker than np.lexsort: the rank of the price, then the place by value.
    by_value = np.argsort(values)
    ranks = np.unique(prices, return_inverse=True)[1][by_value].astype(np.int64)
    return by_value.take(np.sort(ranks * len(prices) + np.arange(len(prices))) % len(prices))


def measure(
    values: FloatArray,
    prices: FloatArray,
    groups: IntArray | None = None,
    *,
    level: float = 1,
    confidence: float = 0.9,
    only: Collection[str] = (),
) -> list[Figures]:
    """For each group that occurs, in the order of their codes. All amounts must be above zero."""
    order, strata = price_order(values, prices), Strata(np.array([len(values)]))
    if groups is not None:
        strata, together = Strata.gather(groups[order])
        order = order[together]
    formulas = _formulas(Ratios(values[order], prices[order], strata), level, confidence)
    with np.errstate(all="ignore"):  # a group of one or two has no spread to speak of
        found = {key: np.array(formulas[key]()).T for key in only or formulas}
    for limits in found.values():
        limits[strata.sizes < FEWEST_FOR_LIMITS, 1:] = np.nan
    rows = {key: np.where(np.isfinite(x), x, np.nan).tolist() for key, x in found.items()}
    return [
        Figures(n, {key: Estimate(*limits[at]) for key, limits in rows.items()})
        for at, n in enumerate(strata.sizes.tolist())
    ]


def _formulas(r: Ratios, level: float, confidence: float) -> dict[str, Callable[[], Limits]]:
    gini = cache(lambda: vertical.gini_measures(r, confidence))

    def within(misses: FloatArray, reach: float) -> Limits:
        return intervals.share(np.abs(misses) <= reach + _ROUNDING, r.strata, confidence)

    return {
        "median": lambda: intervals.median(r, confidence),
        "mean": lambda: intervals.mean(r, confidence),
        "weighted_mean": lambda: intervals.weighted_mean(r, confidence),
        "cod": lambda: intervals.cod(r, confidence),
        "cov": lambda: intervals.cov(r, confidence),
        "prd": lambda: intervals.prd(r, confidence),
        "prb": lambda: intervals.prb(r, confidence),
        "vei": lambda: vertical.vei(r, confidence),
        "mki": lambda: gini()[0],
        "ki": lambda: gini()[1],
        "within_10": lambda: within(r.ratios / level - 1, 0.1),
        "within_20": lambda: within(r.ratios / level - 1, 0.2),
        "within_10_of_median": lambda: within(r.departures, 0.1),
        "within_20_of_median": lambda: within(r.departures, 0.2),
    }
