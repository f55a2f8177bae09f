"""The arithmetic of outlier screens: fences within groups, and a limit on how much is trimmed."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from appraisal.arrays import BoolArray, FloatArray, IntArray

TOKEN_VALUE = 100  # a value of this or less only holds a place
MIN_SALES_TO_TRIM = 10
_MIN_SALES_FOR_OWN_FENCES = 30  # quartiles of fewer are too erratic, if there is a wider group
_MIN_SALES_FOR_MEDIAN = 5


def deviations(
    values: FloatArray,
    is_typical: BoolArray,
    groupings: Sequence[IntArray],
    periods: IntArray | None,
) -> FloatArray:
    """Return the values less the median of their period, and then of each of their groups.

    This is one sweep of Tukey's median polish, on the typical values. A group with too few of them
    keeps the general level, and such a period takes the level of those around it.
    """
    if not is_typical.any():
        return values
    values = values - np.median(values[is_typical])
    if periods is not None:
        is_dated = periods > 0
        medians = _medians(values[is_typical & is_dated], periods[is_typical & is_dated])
        if len(medians):
            values = values - np.where(is_dated, np.interp(periods, medians.index, medians), 0)
    for codes in filter(np.any, groupings):
        medians = _medians(values[is_typical], codes[is_typical])
        values = values - medians.reindex(range(codes.max() + 1), fill_value=0).to_numpy()[codes]
    return values


def _medians(values: FloatArray, codes: IntArray) -> "pd.Series[float]":
    groups = pd.Series(values).groupby(codes)
    return groups.median()[groups.count() >= _MIN_SALES_FOR_MEDIAN]


def fences(
    values: FloatArray,
    groupings: Sequence[IntArray],
    method: Literal["iqr", "sd"],
    multiple: float,
) -> tuple[FloatArray, FloatArray]:
    """Return each row's lower and upper fence, from the first of its groups that is large enough.

    The groupings go from narrow to wide, with codes from 0. A row that none serves gets NaN.
    """
    low, high = np.full((2, len(values)), np.nan)
    for codes in groupings:
        rows = np.flatnonzero(np.isnan(low))
        if not len(rows):
            break
        needed = np.bincount(codes[rows], minlength=codes.max() + 1)[codes] > 0
        groups = pd.Series(values[needed]).groupby(codes[needed])
        if method == "iqr":
            quartiles = groups.quantile(np.array([0.25, 0.75]))
            lower, upper = quartiles.to_numpy(np.float64).reshape(-1, 2).T
            spread = upper - lower
        else:
            lower = upper = groups.mean().to_numpy(np.float64)
            spread = np.asarray(groups.std(), np.float64)
        counts = groups.count()
        least = MIN_SALES_TO_TRIM if codes is groupings[-1] else _MIN_SALES_FOR_OWN_FENCES
        reach = np.where((counts >= least) & (spread > 0), multiple * spread, np.nan)
        positions = counts.index.get_indexer(pd.Index(codes[rows]))
        low[rows], high[rows] = (lower - reach)[positions], (upper + reach)[positions]
    return low, high


def most_extreme(excess: FloatArray, limit: int) -> BoolArray:
    """Return the rows with a positive excess, up to a limit. Equal ones stay or go together."""
    beyond = np.sort(excess[excess > 0])[::-1]
    return np.asarray(excess > (beyond[limit] if len(beyond) > limit else 0))
