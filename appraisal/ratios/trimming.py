"""Outlier trimming by the interquartile range (IQR), which is done only when the user asks."""

from dataclasses import dataclass

import numpy as np

from appraisal import formatting
from appraisal.arrays import BoolArray, FloatArray
from appraisal.errors import AppraisalError

TRIMMED = "trimmed as an outlier"  # the reason under which such a sale is listed


@dataclass(frozen=True)
class OutlierTrim:
    """Tukey's fences, with a cap: an outlier is over `multiple` IQRs beyond the nearer quartile."""

    multiple: float
    use_logs: bool = False  # so that half the usual ratio is as extreme as double
    max_share: float = 0.05  # of the sales that may be trimmed

    def __post_init__(self) -> None:
        if not 1 <= self.multiple <= 10:
            raise AppraisalError("Trim at 1 to 10 interquartile ranges. 1.5 and 3 are usual.")
        if not 0.01 <= self.max_share <= 0.1:
            raise AppraisalError("The cap on trimming must be from 1 to 10 percent of the sales.")

    def describe(self) -> str:
        ratios = "log ratios" if self.use_logs else "ratios"
        return (
            f"{ratios} over {formatting.quantity(self.multiple)} interquartile ranges beyond the "
            f"quartiles, up to {formatting.quantity(100 * self.max_share)}% of the sales"
        )

    def outliers(self, ratios: FloatArray) -> BoolArray:
        """Mask the ratios to trim, the most extreme first. Equal ratios stay or go together."""
        x = np.log(ratios) if self.use_logs else ratios
        q1, q3 = np.quantile(x, [0.25, 0.75])
        beyond_fence = np.maximum(q1 - x, x - q3) - self.multiple * (q3 - q1)
        last_safe = len(x) - 1 - int(self.max_share * len(x) + 1e-9)
        return np.asarray(beyond_fence > max(np.partition(beyond_fence, last_safe)[last_safe], 0))
