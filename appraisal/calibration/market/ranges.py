"""The 90% range, from how far the prices of held-out sales fell from their values."""

import numpy as np

from appraisal.arrays import FloatArray, IntArray
from appraisal.calibration.figures import Coverage

_FIFTHS = 5


def limits_from(standardised: FloatArray) -> tuple[float, float]:
    """Weibull's positions: a new sale falls outside one time in ten, even with few to go by."""
    low, high = np.quantile(standardised, [0.05, 0.95], method="weibull").tolist()
    return min(low, -0.5), max(high, 0.5)


def coverage(standardised: FloatArray, values: FloatArray, folds: IntArray) -> Coverage:
    """Each fold is tested against limits from the others."""
    inside = np.empty(len(folds), bool)
    for fold in np.unique(folds):
        low, high = limits_from(standardised[folds != fold])
        inside[folds == fold] = (low <= standardised[folds == fold]) & (
            standardised[folds == fold] <= high
        )
    fifths = np.array_split(np.argsort(values, kind="stable"), _FIFTHS)
    return Coverage(float(inside.mean()), tuple(float(inside[rows].mean()) for rows in fifths))
