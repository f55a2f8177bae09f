"""Arithmetic on dollar amounts. A missing amount is NaN in NumPy and null in Arrow."""

import numpy as np
import pyarrow as pa

from appraisal.arrays import FloatArray

MAX_VALUE = 1e13


def to_floats(column: pa.Array | pa.ChunkedArray) -> FloatArray:
    """Convert an Arrow column to a NumPy array, which may be read-only."""
    return np.asarray(column.cast(pa.float64()))


def to_dollar_column(amounts: FloatArray) -> pa.Array:
    """Convert amounts that are already whole to an Arrow column of integers."""
    missing = np.isnan(amounts)
    if not missing.any():
        return pa.array(amounts.astype(np.int64))
    return pa.array(np.where(missing, 0, amounts).astype(np.int64), mask=missing)


def nan_to_zero(amounts: FloatArray) -> FloatArray:
    """Replace NaN with 0. np.nan_to_num takes four times as long, looking for infinities too."""
    return np.where(np.isnan(amounts), 0, amounts)


def round_to_dollars(amounts: FloatArray) -> FloatArray:
    """Round to whole dollars, with halves away from zero, as in a spreadsheet and in SQL."""
    return np.copysign(np.floor(np.abs(amounts) + 0.5), amounts)


def ratio_to_prior(values: FloatArray | float, priors: FloatArray | float) -> FloatArray:
    """Return value / prior value, or NaN where the prior value is not above zero."""
    return np.asarray(values / np.where(priors > 0, priors, np.nan))


def change_from_prior(values: FloatArray | float, priors: FloatArray | float) -> FloatArray:
    """Return the change from the prior value as a share, such as 0.05 for a rise of 5%."""
    return ratio_to_prior(values, priors) - 1
