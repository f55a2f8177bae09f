"""The covariance function of the residuals' Gaussian process, and its penalized REML estimation.

A point is a sale's east, north, similarity scores and subtotal. For two points that differ by d:

    covariance = Σ variances[k] / (1 + Σ_j rates[k][j] × d[j]²)

Both kernels are rational quadratic, with a shape of 1. The spatial one (k = 0) uses east and north,
and the similarity one (k = 1) every dimension. Each sale's noise (the nugget) adds to the diagonal.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.linalg import lapack

from appraisal.arrays import FloatArray

_PRIOR_PRECISION = 0.3  # of log parameters about their initial values; matters only with few sales
_DAMPING = 0.5  # Levenberg-Marquardt
_MAX_STEP = 1.2  # in a log parameter
_MIN_NOISE = 1e-4  # a standard deviation of 1%


@dataclass(frozen=True)
class ResidualCovariance:
    """The parameters of the covariance function. Methods take blocks of sales on the first axis."""

    noise: float  # see ResidualModel.noise_variance
    variances: tuple[float, float]
    rates: tuple[tuple[float, ...], tuple[float, ...]]

    @classmethod
    def initial(cls, variance: float, n_scores: int) -> Self:
        """Return starting values, with 60% of the variance as noise and 20% in each kernel."""
        similarity_rates = (0.3, 0.3, *np.full(n_scores, 0.06).tolist(), 0.3)
        return cls(0.6 * variance, (0.2 * variance, 0.2 * variance), ((2.0, 2.0), similarity_rates))

    @cached_property
    def log_parameters(self) -> FloatArray:
        variances, rates = self.variances, self.rates
        return np.log([self.noise, variances[0], *rates[0], variances[1], *rates[1]])

    def _scaled(self, points: FloatArray) -> list[FloatArray]:
        offsets = points - points[:, :1]  # small numbers lose less to rounding
        return [offsets[..., : len(rates)] * np.sqrt(rates) for rates in self.rates]

    def _kernels(self, points: FloatArray) -> list[FloatArray]:
        kernels = []
        for variance, z in zip(self.variances, self._scaled(points), strict=True):
            # One matrix product gives 1 + |a − b|², as −2ab + (|a|² + ½) + (|b|² + ½).
            squares = np.einsum("bij,bij->bi", z, z)[..., None] + 0.5
            ones = np.ones_like(squares)
            a = np.concatenate([-2 * z, squares, ones], axis=2)
            b = np.concatenate([z, ones, squares], axis=2)
            denominator = a @ np.ascontiguousarray(b.swapaxes(1, 2))
            kernels.append(np.divide(variance, denominator, out=denominator))
        return kernels

    def matrices(self, points: FloatArray, noise: FloatArray) -> FloatArray:
        """Return V, the covariance matrix of each block's residuals."""
        total, similarity = self._kernels(points)
        total += similarity
        np.einsum("bii->bi", total)[:] += noise
        return total

    def cross_kernels(self, differences: Any, subtotal_differences: Any) -> tuple[Any, Any]:
        """Return the spatial and the similarity kernel between parcels and sales.

        The first axis of `differences` is every dimension but the subtotal. That of
        `subtotal_differences`, which is overwritten, is several subtotals to evaluate at.
        """
        squares = differences.reshape(len(differences), -1) ** 2

        def denominator(rates: tuple[float, ...]) -> Any:
            distances = np.array(rates, differences.dtype) @ squares[: len(rates)]
            return 1 + distances.reshape(differences.shape[1:])

        similarity = np.square(subtotal_differences, out=subtotal_differences)
        similarity *= self.rates[1][-1]
        similarity += denominator(self.rates[1][:-1])
        spatial = self.variances[0] / denominator(self.rates[0])
        return spatial, np.divide(self.variances[1], similarity, out=similarity)

    def reml_derivatives(
        self, points: FloatArray, noise: FloatArray, residuals_and_draws: FloatArray
    ) -> FloatArray:
        """Return the average information matrix, with the gradient as a last row.

        With r the residuals, D the draws from `Posterior.error_draws`, and dV the derivative of V
        by each log parameter:

            alpha = V⁻¹r    variates = dV @ alpha    projection = V⁻¹ − V⁻¹DD'V⁻¹
            gradient = (alpha' variates − trace(projection @ dV)) / 2
            information = variates' V⁻¹ variates / 2    (exact REML would use the projection)
        """
        whitener = inverse_cholesky(self.matrices(points, noise))
        precision = whitener.swapaxes(1, 2) @ whitener
        alpha, draws = np.split(precision @ residuals_and_draws, [1], axis=2)
        projection = precision - draws @ np.ascontiguousarray(draws.swapaxes(1, 2))
        noise = noise * (residuals_and_draws[..., 0] != 0)  # the blocks' padding does not count
        variate_list = [noise[..., None] * alpha]
        traces = [[np.einsum("bii,bi->", projection, noise)]]
        kernels = zip(self.variances, self._kernels(points), self._scaled(points), strict=True)
        for variance, kernel, z in kernels:
            # For a log variance, dV = kernel. For a log rate, dV[a, b] = slope × (z[a] − z[b])²,
            # and the square is expanded so that no such matrix is built.
            slope = kernel * kernel
            slope /= -variance
            products = slope @ np.concatenate([alpha, z * alpha, z * z * alpha], axis=2)
            by_one, by_z, by_z_squared = np.split(products, [1, 1 + z.shape[2]], axis=2)
            variate_list += [kernel @ alpha, z * z * by_one - 2 * z * by_z + by_z_squared]
            slope *= projection
            traces.append([np.vdot(projection, kernel)])
            traces.append(2 * np.sum(z * (z * slope.sum(axis=2)[..., None] - slope @ z), (0, 1)))
        variates = np.concatenate(variate_list, axis=2)
        whitened = (whitener @ variates).reshape(alpha.size, -1)
        gradient = alpha.ravel() @ variates.reshape(alpha.size, -1) - np.concatenate(traces)
        return np.vstack([whitened.T @ whitened / 2, gradient / 2])

    def newton_step(self, derivatives: FloatArray, initial: Self) -> "ResidualCovariance":
        """Take one damped Newton step on `reml_derivatives`, with a normal prior at `initial`."""
        penalty = _PRIOR_PRECISION * (self.log_parameters - initial.log_parameters)
        information = derivatives[:-1] + (_PRIOR_PRECISION + _DAMPING) * np.eye(len(penalty))
        step = np.linalg.solve(information, derivatives[-1] - penalty).clip(-_MAX_STEP, _MAX_STEP)
        noise, spatial, east, north, similar, *others = np.exp(self.log_parameters + step).tolist()
        rates = ((east, north), tuple(others))
        return ResidualCovariance(max(noise, _MIN_NOISE), (spatial, similar), rates)


def inverse_cholesky(matrices: FloatArray) -> FloatArray:
    """Overwrite each V = LL' with L⁻¹, and return them. NumPy's inverse is four times slower."""
    for matrix in matrices:
        lapack.dtrtri(lapack.dpotrf(matrix.T, overwrite_a=1, clean=1)[0], overwrite_c=1)
    return matrices
