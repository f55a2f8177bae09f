"""Leaving out the most extreme ratios, when the appraiser asks for it."""

from dataclasses import dataclass

import numpy as np

from appraisal import formatting
from appraisal.arrays import BoolArray, FloatArray
from appraisal.errors import AppraisalError


@dataclass(frozen=True)
class Trim:
    multiple: float  # of the interquartile range, beyond the quartiles
    logs: bool = False  # so that half the usual ratio is as odd as double
    cap: float = 0.05  # the share of the sales that may go

    def __post_init__(self) -> None:
        if not 1 <= self.multiple <= 10:
            raise AppraisalError("Trim at 1 to 10 interquartile ranges. 1.5 and 3 are usual.")
        if not 0.01 <= self.cap <= 0.1:
            raise AppraisalError("The cap on trimming must be from 1 to 10 percent of the sales.")

    def describe(self) -> str:
        return (
            f"{'log ratios' if self.logs else 'ratios'} over {formatting.quantity(self.multiple)} "
            f"interquartile ranges beyond the quartiles, up to {formatting.quantity(100 * self.cap)}% "
            "of the sales"
        )

    def outliers(self, ratios: FloatArray) -> BoolArray:
        """Under the cap the furthest go first, and equal ratios stay or go together."""
        x = np.log(ratios) if self.logs else ratios
        low, high = np.quantile(x, [0.25, 0.75])
        beyond = np.maximum(low - x, x - high) - self.multiple * (high - low)
        last_kept = len(x) - 1 - int(self.cap * len(x) + 1e-9)
        return np.asarray(beyond > max(np.partition(beyond, last_kept)[last_kept], 0))
