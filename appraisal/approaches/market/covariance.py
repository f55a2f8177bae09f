"""How much of one sale's miss another shares, by distance and by likeness."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack

from appraisal.arrays import FloatArray

_PULL = 0.3  # toward the starting settings, which matters only with few sales
_LEAST_NOISE = 1e-4


@dataclass(frozen=True)
class Covariance:
    """Two parts, each variance / (1 + Σ rate × gap²), and each sale's own noise.

    A point is east and north, then its traits. The first part sees only east and north.
    """

    noise: float
    variances: tuple[float, float]
    rates: tuple[tuple[float, ...], tuple[float, ...]]

    @classmethod
    def starting(cls, variance: float, traits: int) -> "Covariance":
        return cls(
            0.6 * variance,
            (0.2 * variance,) * 2,
            ((2.0, 2.0), (0.3, 0.3, *[0.06] * (traits - 1), 0.3)),
        )

    @cached_property
    def settings(self) -> FloatArray:
        (first, second), (near, alike) = self.variances, self.rates
        return np.log([self.noise, first, *near, second, *alike])

    def _scaled(self, points: FloatArray) -> list[FloatArray]:
        points = points - points[:, :1]
        return [points[..., : len(rates)] * np.sqrt(rates) for rates in self.rates]

    def _parts(self, points: FloatArray) -> list[FloatArray]:
        parts = []
        for variance, scaled in zip(self.variances, self._scaled(points), strict=True):
            # One product gives 1 + |a|² + |b|² − 2ab.
            squares = np.einsum("bij,bij->bi", scaled, scaled)[..., None] + 0.5
            ones = np.ones_like(squares)
            left = np.concatenate([-2 * scaled, squares, ones], axis=2)
            right = np.concatenate([scaled, ones, squares], axis=2)
            part = left @ np.ascontiguousarray(right.swapaxes(1, 2))
            parts.append(np.divide(variance, part, out=part))
        return parts

    def within(self, points: FloatArray, noise: FloatArray) -> FloatArray:
        """Among the sales of each block."""
        total, second = self._parts(points)
        total += second
        np.einsum("bii->bi", total)[:] += noise
        return total

    def between(self, gaps: Any, last_gaps: Any) -> tuple[Any, Any]:
        """Both parts, from gaps in east, north and each trait, which are the first axis.

        The last trait comes apart, with a first axis of its own for several values of it.
        """
        squares = gaps.reshape(len(gaps), -1) ** 2
        near, (*alike, last) = self.rates
        first, second = (
            1 + (np.array(rates, gaps.dtype) @ squares[: len(rates)]).reshape(gaps.shape[1:])
            for rates in (near, alike)
        )
        last_gaps *= last_gaps
        last_gaps *= last
        last_gaps += second
        return self.variances[0] / first, np.divide(self.variances[1], last_gaps, out=last_gaps)

    def sharing(self, times: float) -> "Covariance":
        return replace(self, variances=(self.variances[0] * times, self.variances[1] * times))

    def score(self, points: FloatArray, noise: FloatArray, misses: FloatArray) -> FloatArray:
        """The restricted likelihood's average information, with its gradient as a last line.

        The first of `misses` is the sales' own. The others are draws of the tables' error,
        which stand for what fitting the tables took out of the first.
        """
        roots = inverse_roots(self.within(points, noise))
        precision = roots.swapaxes(1, 2) @ roots
        solved = precision @ misses
        own, drawn = solved[..., :1], solved[..., 1:]
        left = precision - drawn @ np.ascontiguousarray(drawn.swapaxes(1, 2))
        real = noise * (misses[..., 0] != 0)
        moves, traces = [real[..., None] * own], [[np.einsum("bii,bi->", left, real)]]
        for variance, part, z in zip(
            self.variances, self._parts(points), self._scaled(points), strict=True
        ):
            slope = part * part
            slope /= -variance
            plain, once, twice = np.split(
                slope @ np.concatenate([own, z * own, z * z * own], axis=2),
                [1, 1 + z.shape[2]],
                axis=2,
            )
            moves += [part @ own, z * z * plain - 2 * z * once + twice]
            slope *= left
            traces += [
                [np.vdot(left, part)],
                2 * np.sum(z * (z * slope.sum(axis=2)[..., None] - slope @ z), axis=(0, 1)),
            ]
        move = np.concatenate(moves, axis=2)
        flat, whitened = move.reshape(-1, move.shape[2]), (roots @ move).reshape(-1, move.shape[2])
        gradient = own.ravel() @ flat - np.concatenate(traces)
        return np.vstack([whitened.T @ whitened / 2, gradient / 2])

    def improved(self, score: FloatArray, start: "Covariance") -> "Covariance":
        """One damped step of Fisher scoring."""
        gradient = score[-1] - _PULL * (self.settings - start.settings)
        step = np.linalg.solve(score[:-1] + (_PULL + 0.5) * np.eye(len(gradient)), gradient)
        noise, first, east, north, second, *rates = np.exp(
            self.settings + step.clip(-1.2, 1.2)
        ).tolist()
        return Covariance(max(noise, _LEAST_NOISE), (first, second), ((east, north), tuple(rates)))


def inverse_roots(matrices: FloatArray) -> FloatArray:
    """In place, the inverse of each one's Cholesky factor. NumPy's inverse is four times slower."""
    for matrix in matrices:
        lapack.dtrtri(lapack.dpotrf(matrix.T, overwrite_a=1, clean=1)[0], overwrite_c=1)
    return matrices
