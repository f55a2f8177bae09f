"""The 90% range, from how far the prices of held-out sales fell from their values."""

from dataclasses import dataclass

import numpy as np

from appraisal.approaches.results import Coverage
from appraisal.arrays import FloatArray, IntArray

NORMAL_95 = 1.645
_FIFTHS = 5
_HALF_WEIGHT = 300  # the sales at which a fifth's own limits count as much as everyone's


@dataclass(frozen=True)
class Limits:
    """In a parcel's own spreads, at some values. Cheap properties' prices have longer tails."""

    values: tuple[float, ...] = (0,)
    low: tuple[float, ...] = (-NORMAL_95,)
    high: tuple[float, ...] = (NORMAL_95,)

    def __post_init__(self) -> None:
        if not len(self.values) == len(self.low) == len(self.high) > 0:
            raise ValueError("each value needs both limits")

    @classmethod
    def of(cls, standardised: FloatArray, values: FloatArray) -> "Limits":
        fifths = _fifths(values)
        weight = len(values) / (len(values) + _FIFTHS * _HALF_WEIGHT)
        own = np.array([_ends(standardised[rows]) for rows in fifths])
        low, high = (weight * own + (1 - weight) * _ends(standardised)).T
        return cls(
            tuple(float(np.median(values[rows])) for rows in fifths),
            tuple(np.minimum(low, -0.5).tolist()),
            tuple(np.maximum(high, 0.5).tolist()),
        )

    def at(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        return np.interp(values, self.values, self.low), np.interp(values, self.values, self.high)


def _fifths(values: FloatArray) -> list[IntArray]:
    return np.array_split(np.argsort(values, kind="stable"), min(_FIFTHS, len(values)))


def _ends(standardised: FloatArray) -> FloatArray:
    """Weibull's positions: a new sale falls outside one time in ten, even with few to go by."""
    return np.quantile(standardised, [0.05, 0.95], method="weibull")


def coverage(standardised: FloatArray, values: FloatArray, folds: IntArray) -> Coverage:
    """Each fold is tested against limits from the others."""
    inside = np.empty(len(folds), bool)
    for held in (folds == fold for fold in np.unique(folds)):
        low, high = Limits.of(standardised[~held], values[~held]).at(values[held])
        inside[held] = (low <= standardised[held]) & (standardised[held] <= high)
    by_fifth = tuple(float(inside[rows].mean()) for rows in _fifths(values))
    return Coverage(float(inside.mean()), by_fifth)
