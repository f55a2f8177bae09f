"""The 90% range: value × exp(limit × the parcel's predictive standard deviation).

The limits are empirical quantiles of the held-out standardized residuals, as in conformal
prediction. Low prices have longer tails, so each quintile of value has its own. They are shrunk
toward the overall limits, and interpolated between the quintiles' median values.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from appraisal.approaches.results import IntervalCoverage
from appraisal.arrays import FloatArray, IntArray

NORMAL_95 = 1.645  # the 95th percentile of the standard normal distribution
_SHRINKAGE_SALES = 1_500  # with this many in all, a quintile's limits are shrunk halfway
_MIN_LIMIT = 0.5  # on each side, so that the range always contains the value


@dataclass(frozen=True)
class PredictionLimits:
    """The lower and upper limits, in standard deviations, at each quintile's median value."""

    values: tuple[float, ...] = (0,)
    low: tuple[float, ...] = (-NORMAL_95,)
    high: tuple[float, ...] = (NORMAL_95,)

    def __post_init__(self) -> None:
        if not len(self.values) == len(self.low) == len(self.high) > 0:
            raise ValueError("each value needs both limits")

    @classmethod
    def fit(cls, standardized: FloatArray, values: FloatArray) -> Self:
        quintiles = _quintiles(values)
        weight = len(values) / (len(values) + _SHRINKAGE_SALES)
        by_quintile = np.array([_tail_quantiles(standardized[rows]) for rows in quintiles])
        low, high = (weight * by_quintile + (1 - weight) * _tail_quantiles(standardized)).T
        return cls(
            tuple(float(np.median(values[rows])) for rows in quintiles),
            tuple(np.minimum(low, -_MIN_LIMIT).tolist()),
            tuple(np.maximum(high, _MIN_LIMIT).tolist()),
        )

    def interpolate(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        return np.interp(values, self.values, self.low), np.interp(values, self.values, self.high)


def _quintiles(values: FloatArray) -> list[IntArray]:
    return np.array_split(np.argsort(values, kind="stable"), min(5, len(values)))


def _tail_quantiles(standardized: FloatArray) -> FloatArray:
    # Weibull's plotting positions, i / (n + 1), give an expected coverage of 90% from n = 19 up.
    return np.quantile(standardized, [0.05, 0.95], method="weibull")


def interval_coverage(
    standardized: FloatArray, values: FloatArray, folds: IntArray
) -> IntervalCoverage:
    """Return the share of sales inside their range, with each fold's limits set by the others."""
    inside = np.empty(len(folds), bool)
    for fold in np.unique(folds):
        test = folds == fold
        limits = PredictionLimits.fit(standardized[~test], values[~test])
        low, high = limits.interpolate(values[test])
        inside[test] = (low <= standardized[test]) & (standardized[test] <= high)
    by_quintile = tuple(float(inside[rows].mean()) for rows in _quintiles(values))
    return IntervalCoverage(float(inside.mean()), by_quintile)
