"""What the tables miss: a part that neighbours share, each sale's own noise, and outliers.

The sales are split into blocks of near neighbours, which are taken as independent of one
another. So the work grows only as the number of sales.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from appraisal.approaches.market.covariance import Covariance, inverse_roots
from appraisal.arrays import FloatArray, IntArray
from appraisal.geo.spatial_index import cells_of

T = TypeVar("T")
BLOCK = 64
_BLOCKS_AT_ONCE = 32
_MOST_BLOCKS_TO_LEARN_FROM = 160
_OUTLYING = 2.6  # standard deviations
_NOISE_RIDGE = 100
_ABSENT = 1e6  # the noise of the padding that fills a block
_LEAST_SPREAD = 0.01


class Misses:
    def __init__(self, order: IntArray, spread: float) -> None:
        sales = len(order)
        self._block(np.array_split(order, -(-sales // BLOCK)))
        self.points = np.zeros((sales, 2))
        self.covariance: Covariance | None = None  # None while the sales count as independent
        self.variance = max(spread, _LEAST_SPREAD) ** 2  # of a typical sale's own noise
        self.noise_rates = np.zeros(0)
        self.relative = np.ones(sales)  # each sale's noise, from its characteristics
        self.extra = np.zeros(sales)  # more, for an outlier
        self._start: Covariance | None = None

    def _block(self, cells: list[IntArray]) -> None:
        sizes = np.array([len(cell) for cell in cells])
        self.real = np.arange(sizes.max()) < sizes[:, None]
        self.rows = np.repeat([[cell[0]] for cell in cells], sizes.max(), axis=1)
        self.rows[self.real] = np.concatenate(cells)
        self._roots: Any = None

    @property
    def noise(self) -> FloatArray:
        return self.variance * self.relative + self.extra

    def chunks(self) -> Iterator[slice]:
        for first in range(0, len(self.rows), _BLOCKS_AT_ONCE):
            yield slice(first, first + _BLOCKS_AT_ONCE)

    def _blocked_noise(self) -> FloatArray:
        return np.where(self.real, self.noise[self.rows], _ABSENT)

    def _unblocked(self, blocked: FloatArray) -> FloatArray:
        values = np.empty(len(self.points))
        values[self.rows[self.real]] = blocked[self.real]
        return values

    def share_among(self, points: FloatArray, places: FloatArray) -> None:
        """From now on, sales that are near and alike share part of their misses."""
        self._block(cells_of(places, -(-len(places) // BLOCK)))
        self.points = points
        self.covariance = self._start = Covariance.starting(self.variance, points.shape[1] - 2)
        self.variance = self.covariance.noise

    def move_to(self, points: FloatArray) -> None:
        self.points, self._roots = points, None

    def _factorise(self) -> None:
        noise = self._blocked_noise()
        if self.covariance is None:
            self._roots = (self.real / np.sqrt(noise)).astype(np.float32)
            return
        self._roots = np.empty((*self.rows.shape, self.rows.shape[1]), np.float32)
        for blocks in self.chunks():
            within = self.covariance.within(self.points[self.rows[blocks]], noise[blocks])
            self._roots[blocks] = (
                inverse_roots(within) * self.real[blocks, :, None] * self.real[blocks, None]
            )

    def whiten(self, columns: Any, blocks: slice) -> Any:
        """Lines of figures for these blocks' sales, as if their misses were independent."""
        if self._roots is None:
            self._factorise()
        roots = self._roots[blocks]
        if roots.ndim == 2:
            return columns * roots.ravel()
        blocked = columns.reshape(len(columns), *roots.shape[:2])
        whitened = np.empty_like(blocked)
        np.matmul(blocked.swapaxes(0, 1), roots.swapaxes(1, 2), out=whitened.swapaxes(0, 1))
        return whitened.reshape(columns.shape)

    def left_out(self, residuals: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Each sale's miss once its neighbours have spoken, and the precision of that."""
        if self._roots is None:
            self._factorise()
        roots = self._roots
        if roots.ndim == 2:
            return residuals, 1 / self.noise
        whitened = roots @ residuals[self.rows, None].astype(np.float32)
        precision = self._unblocked(np.einsum("bij,bij->bj", roots, roots))
        return self._unblocked((whitened.swapaxes(1, 2) @ roots)[:, 0]) / precision, precision

    def learn_covariance(
        self, residuals: FloatArray, draws: Callable[[IntArray], FloatArray], steps: int
    ) -> None:
        if self.covariance is None or self._start is None:
            return
        count = min(len(self.rows), _MOST_BLOCKS_TO_LEARN_FROM)
        chosen = np.linspace(0, len(self.rows) - 1, count).astype(np.intp)
        groups = np.array_split(chosen, -(-count // _BLOCKS_AT_ONCE))
        misses = [
            np.column_stack([residuals[rows.ravel()], draws(rows.ravel())]).reshape(*rows.shape, -1)
            * self.real[blocks, :, None]
            for blocks in groups
            for rows in [self.rows[blocks]]
        ]
        for _ in range(steps):
            noise = self._blocked_noise()
            score = np.sum(
                [
                    self.covariance.score(self.points[self.rows[blocks]], noise[blocks], found)
                    for blocks, found in zip(groups, misses, strict=True)
                ],
                axis=0,
            )
            self.covariance = self.covariance.improved(score, self._start)
            self.variance = self.covariance.noise
        self._roots = None

    def noise_by(self, shapes: dict[T, FloatArray]) -> dict[T, FloatArray]:
        """The learnt noise by slot, given the shapes that its traits were read from."""
        rates = iter(self.noise_rates)
        return {key: own @ [next(rates) for _ in own.T] for key, own in shapes.items()}

    def learn_noise(self, residuals: FloatArray, traits: FloatArray) -> None:
        """The log of the noise is linear in the traits, which have a line for each."""
        misses, precision = self.left_out(residuals)
        shared, sizes = (
            np.maximum(1 / precision - self.noise, 0),
            np.abs(misses - np.median(misses)),
        )
        rates, gram = np.zeros(len(traits)), traits @ traits.T + _NOISE_RIDGE * np.eye(len(traits))
        for _ in range(5):
            standard = (
                sizes / np.sqrt(shared + self.variance * self.relative) if rates.any() else sizes
            )
            excess = np.minimum(standard / (standard.mean() or 1), 5)
            rates += np.linalg.solve(
                gram, 2 * traits @ (excess - excess.mean()) - _NOISE_RIDGE * rates
            )
            self.relative = np.exp((rates @ traits).clip(-4, 4))
        self.noise_rates = rates
        if self.covariance is None:
            typical = 1.25 * np.mean(
                np.minimum(z := sizes / np.sqrt(self.relative), 6 * np.median(z))
            )
            self.variance = max(float(typical), _LEAST_SPREAD) ** 2
        total = shared + self.variance * self.relative
        standard = sizes / np.sqrt(total)
        standard /= max(1.4826 * np.median(standard), 0.3)
        self.extra = total * (np.maximum(standard / _OUTLYING, 1) ** 2.5 - 1)
        self._roots = None
