"""Huber's robust regression on a few columns of interest, with sparse controls.

It minimizes Σ w·e² + b'Pb, where P is a penalty on the columns of interest. The weights come from
iteratively reweighted least squares: w = min(1, 1.345·s / |e|), where s = median |e| / 0.6745.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from appraisal.arrays import FloatArray

_HUBER_K = 1.345
_ITERATIONS = 4
_RIDGE = 1e-6  # the controls are collinear with the constant, so X'WX alone is singular
_BLOCK_ROWS = 32_768


class HuberFit:
    """One fit. `coefficients` starts with those of the columns of interest."""

    def __init__(
        self,
        y: FloatArray,
        columns: sparse.csr_array,
        controls: Sequence[sparse.csr_array],
        penalty: FloatArray | float = 0,
    ) -> None:
        controls = sorted(controls, key=lambda control: control.shape[1])
        x = sparse.hstack([columns, *controls], format="csr")
        # The widest control is last. With one entry a row it is dummies, which _solve can absorb.
        absorbed = controls[-1].shape[1] if len(controls) > 1 and controls[-1].nnz == len(y) else 0
        self._penalty = _RIDGE * np.eye(x.shape[1] - absorbed)
        self._penalty[: columns.shape[1], : columns.shape[1]] += penalty
        self._weights = np.ones(len(y))
        self._unweighted_gram = _gram(x, self._weights)
        for _ in range(_ITERATIONS):
            # Most sales keep their full weight, so X'WX is corrected for the others only.
            downweighted = np.flatnonzero(self._weights < 1)
            gram = self._unweighted_gram - _gram(x[downweighted], 1 - self._weights[downweighted])
            self.coefficients = _solve(gram, self._penalty, x.T @ (self._weights * y))
            self.absolute_residuals = np.abs(y - x @ self.coefficients)
            threshold = _HUBER_K * max(float(np.median(self.absolute_residuals)) / 0.6745, 1e-9)
            self._weights = threshold / np.maximum(self.absolute_residuals, threshold)

    def first_standard_error(self) -> float:
        """Return the first coefficient's standard error, or infinity if the data are too few.

        Huber's estimate of the variance is Σ(w·e)² / (n − p) / (share at full weight)² · (X'X)⁻¹.
        """
        residual_df = len(self._weights) - np.count_nonzero(self._unweighted_gram.diagonal())
        if residual_df < 1:
            return np.inf
        winsorized = self._weights * self.absolute_residuals
        variance = winsorized @ winsorized / residual_df / np.mean(self._weights == 1) ** 2
        first = np.zeros(len(self.coefficients))
        first[0] = 1
        return float(np.sqrt(variance * _solve(self._unweighted_gram, self._penalty, first)[0]))


def _gram(x: sparse.csr_array, weights: FloatArray) -> sparse.csr_array:
    """Return X'WX, summed over blocks of rows that fit the processor's cache."""
    gram = sparse.csr_array((x.shape[1], x.shape[1]))
    for start in range(0, len(weights), _BLOCK_ROWS):
        block = x[start : start + _BLOCK_ROWS]
        weighted = block.T.tocsr()
        weighted.data *= weights[start + weighted.indices]
        gram += weighted @ block
    return gram


def _solve(gram: sparse.csr_array, penalty: FloatArray, xty: FloatArray) -> FloatArray:
    """Solve the normal equations [[A + penalty, B], [B', D]]·b = X'Wy by the Schur complement.

    D is the block of the absorbed dummies. It is diagonal, so thousands of them cost very little.
    """
    from scipy import linalg  # slow to load, and many commands estimate no trend

    k = len(penalty)
    a, b = np.hsplit(gram[:k].toarray(), [k])
    d = gram.diagonal()[k:] + _RIDGE
    factor = linalg.cho_factor(a + penalty - (b / d) @ b.T)
    leading = linalg.cho_solve(factor, xty[:k] - b @ (xty[k:] / d))
    return np.asarray(np.r_[leading, (xty[k:] - b.T @ leading) / d])
