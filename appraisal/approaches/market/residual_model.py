"""The distribution of the residuals: a Gaussian process, heteroscedastic noise, and outliers.

    V = covariance(points) + diag(noise)
    noise = noise_variance × relative_noise + outlier_variance
    ln(relative_noise) = noise_coefficients @ predictors, which averages 0 over the sales

V is approximated as block diagonal, with blocks of nearby sales (a block composite likelihood), so
the work is linear in the number of sales. Inflating outliers' variance makes the fit a redescending
M-estimator, computed by iterative reweighting.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from appraisal.approaches.market.covariance import ResidualCovariance, inverse_cholesky
from appraisal.arrays import FloatArray, IntArray
from appraisal.geo.spatial_index import partition_points

MAD_TO_SD = 1.4826  # for a normal distribution
_MEAN_DEVIATION_TO_SD = 1.25  # likewise
_BLOCK_SIZE = 64
_BLOCKS_PER_BATCH = 32  # limits memory
_MAX_REML_BLOCKS = 160  # about 10,000 sales are enough to estimate the covariance
_REML_STEPS = 2  # in one update; the next continues from them
_OUTLIER_Z = 2.6  # beyond this, a sale's leave-one-out variance is multiplied by (z / 2.6) ** 2.5
_NOISE_RIDGE = 100  # shrinks the noise coefficients as about 100 sales with equal noise would
_PADDING_NOISE = 1e6  # so large that the rows which pad a block have no influence
_MIN_SD = 0.01


class ResidualModel:
    """The current estimate of V. Sales are independent until `enable_covariance` is called."""

    def __init__(self, order: IntArray, initial_sd: float) -> None:
        n_sales = len(order)
        self._set_blocks(np.array_split(order, -(-n_sales // _BLOCK_SIZE)))
        self.points = np.zeros((n_sales, 2))
        self.covariance: ResidualCovariance | None = None
        self.noise_variance = max(initial_sd, _MIN_SD) ** 2  # a geometric mean, without outliers
        self.noise_coefficients = np.zeros(0)
        self.relative_noise = np.ones(n_sales)
        self.outlier_variance = np.zeros(n_sales)
        self.blank_variance = np.zeros(n_sales)  # see MarketFeature.blank_variance

    def _set_blocks(self, blocks: list[IntArray]) -> None:
        """Store the blocks as a matrix of rows. A short block is padded with its first sale."""
        sizes = np.array([len(block) for block in blocks])
        self._is_sale = np.arange(sizes.max()) < sizes[:, None]
        self.block_rows = np.repeat([[block[0]] for block in blocks], sizes.max(), axis=1)
        self.block_rows[self._is_sale] = np.concatenate(blocks)
        self._cached_whiteners: Any = None

    def enable_covariance(self, points: FloatArray, search_points: FloatArray) -> None:
        """Start the Gaussian process, with blocks of sales that are close in `search_points`."""
        self._set_blocks(partition_points(search_points, -(-len(points) // _BLOCK_SIZE)))
        self.points = points
        self._initial = ResidualCovariance.initial(self.noise_variance, points.shape[1] - 3)
        self.covariance = self._initial
        self.noise_variance = self.covariance.noise

    def set_points(self, points: FloatArray) -> None:
        self.points = points
        self._cached_whiteners = None

    @property
    def noise(self) -> FloatArray:
        return (
            self.noise_variance * self.relative_noise + self.outlier_variance + self.blank_variance
        )

    def batches(self) -> Iterator[slice]:
        for start in range(0, len(self.block_rows), _BLOCKS_PER_BATCH):
            yield slice(start, start + _BLOCKS_PER_BATCH)

    def _noise_by_block(self) -> FloatArray:
        return np.where(self._is_sale, self.noise[self.block_rows], _PADDING_NOISE)

    def _by_sale(self, by_block: FloatArray) -> FloatArray:
        values = np.empty(len(self.points))
        values[self.block_rows[self._is_sale]] = by_block[self._is_sale]
        return values

    def _whiteners(self) -> Any:
        """Return each block's L⁻¹, where V = LL', or only its diagonal for independent sales."""
        if self._cached_whiteners is not None:
            return self._cached_whiteners
        noise = self._noise_by_block()
        if self.covariance is None:
            whiteners = (self._is_sale / np.sqrt(noise)).astype(np.float32)
        else:
            whiteners = np.empty((*noise.shape, noise.shape[1]), np.float32)
            for blocks in self.batches():
                points, is_sale = self.points[self.block_rows[blocks]], self._is_sale[blocks]
                inverse = inverse_cholesky(self.covariance.matrices(points, noise[blocks]))
                whiteners[blocks] = inverse * is_sale[:, :, None] * is_sale[:, None]
        self._cached_whiteners = whiteners
        return whiteners

    def whiten(self, columns: Any, blocks: slice) -> Any:
        """Return L⁻¹ times each of the design's `columns`, which are given as rows."""
        whiteners = self._whiteners()[blocks]
        if self.covariance is None:
            return columns * whiteners.ravel()
        by_block = columns.reshape(len(columns), *whiteners.shape[:2])
        whitened = np.empty_like(by_block)
        np.matmul(by_block.swapaxes(0, 1), whiteners.swapaxes(1, 2), out=whitened.swapaxes(0, 1))
        return whitened.reshape(columns.shape)

    def leave_one_out(self, residuals: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return each block's leave-one-out errors, V⁻¹r / diag(V⁻¹), and precisions, diag(V⁻¹)."""
        if self.covariance is None:
            return residuals, 1 / self.noise
        whiteners = self._whiteners()
        whitened = whiteners @ residuals[self.block_rows, None].astype(np.float32)
        precision = self._by_sale(np.einsum("bij,bij->bj", whiteners, whiteners))
        return self._by_sale((whitened.swapaxes(1, 2) @ whiteners)[:, 0]) / precision, precision

    def fit_covariance(self, residuals: FloatArray, draw_errors: Callable[[IntArray], Any]) -> None:
        """Update the covariance by REML, on an evenly spaced sample of the blocks."""
        if self.covariance is None:
            return
        n_blocks = min(len(self.block_rows), _MAX_REML_BLOCKS)
        sample = np.linspace(0, len(self.block_rows) - 1, n_blocks).astype(np.intp)
        batches = []
        for blocks in np.array_split(sample, -(-n_blocks // _BLOCKS_PER_BATCH)):
            rows = self.block_rows[blocks]
            columns = np.column_stack([residuals[rows.ravel()], draw_errors(rows.ravel())])
            columns = columns.reshape(*rows.shape, -1) * self._is_sale[blocks, :, None]
            batches.append((blocks, self.points[rows], columns))
        for _ in range(_REML_STEPS):
            noise = self._noise_by_block()
            derivatives = [
                self.covariance.reml_derivatives(points, noise[blocks], columns)
                for blocks, points, columns in batches
            ]
            self.covariance = self.covariance.newton_step(np.sum(derivatives, 0), self._initial)
            self.noise_variance = self.covariance.noise
        self._cached_whiteners = None

    def fit_noise(self, residuals: FloatArray, predictors: FloatArray) -> None:
        """Update the noise and the outliers from the leave-one-out errors. Predictors are rows."""
        errors, precision = self.leave_one_out(residuals)
        # The variance from everything but the noise: the kriging, and any blank.
        other_variance = np.maximum(1 / precision - self.noise, 0) + self.blank_variance
        deviations = np.abs(errors - np.median(errors))
        # Five scoring steps of a ridge regression of the absolute deviations, with a log link.
        coefficients = np.zeros(len(predictors))
        gram = predictors @ predictors.T + _NOISE_RIDGE * np.eye(len(predictors))
        for _ in range(5):
            variance = other_variance + self.noise_variance * self.relative_noise
            z = deviations / np.sqrt(variance) if coefficients.any() else deviations
            ratios = np.minimum(z / (z.mean() or 1), 5)  # capped, to resist outliers
            # The 2 turns a change in the log of a deviation into one in the log of a variance.
            gradient = 2 * predictors @ (ratios - ratios.mean()) - _NOISE_RIDGE * coefficients
            coefficients += np.linalg.solve(gram, gradient)
            self.relative_noise = relative_noise(coefficients @ predictors)
        self.noise_coefficients = coefficients
        if self.covariance is None:  # otherwise REML estimates the noise variance
            scaled = deviations / np.sqrt(
                self.relative_noise + self.blank_variance / self.noise_variance
            )
            winsorized = np.minimum(scaled, 6 * np.median(scaled))
            sd = float(_MEAN_DEVIATION_TO_SD * np.mean(winsorized))
            self.noise_variance = max(sd, _MIN_SD) ** 2
        variance = other_variance + self.noise_variance * self.relative_noise
        z = deviations / np.sqrt(variance)
        z /= max(MAD_TO_SD * np.median(z), 0.3)  # the floor: a near-exact fit has few outliers
        self.outlier_variance = variance * (np.maximum(z / _OUTLIER_Z, 1) ** 2.5 - 1)
        self._cached_whiteners = None


def relative_noise(log_noise: FloatArray) -> FloatArray:
    """Return the noise variance as a multiple of the typical one, between about 1/55 and 55."""
    return np.asarray(np.exp(log_noise.clip(-4, 4)))
