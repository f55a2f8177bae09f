"""Sums and order statistics of many groups at once, so that each formula is written once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from appraisal.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class Strata:
    """Nonempty groups of consecutive rows. `x` always has one element for each row."""

    sizes: IntArray

    @classmethod
    def single(cls, size: int) -> Self:
        return cls(np.array([size]))

    @classmethod
    def from_codes(cls, codes: IntArray) -> tuple[Self, IntArray]:
        """Return the groups that occur, and the row order that makes each one consecutive."""
        sizes = np.bincount(codes)
        small_codes = codes.astype(np.min_scalar_type(len(sizes)))  # NumPy then sorts by radix
        return cls(sizes[sizes > 0]), np.argsort(small_codes, kind="stable")

    @cached_property
    def n(self) -> FloatArray:
        return self.sizes.astype(np.float64)

    @cached_property
    def starts(self) -> IntArray:
        return np.cumsum(self.sizes) - self.sizes

    def broadcast(self, by_group: FloatArray) -> FloatArray:
        """Repeat each group's number for all of its rows. NumPy broadcasts a single group's."""
        return by_group if len(self.sizes) == 1 else np.repeat(by_group, self.sizes)

    def sum(self, x: NDArray[Any]) -> FloatArray:
        return np.add.reduceat(x, self.starts, dtype=np.float64)

    def mean(self, x: NDArray[Any]) -> FloatArray:
        return self.sum(x) / self.n

    def median(self, x: FloatArray) -> FloatArray:
        return self.order_statistic(self.sort(x), (self.n + 1) / 2)

    def demean(self, x: FloatArray) -> FloatArray:
        return x - self.broadcast(self.mean(x))

    def std(self, x: FloatArray) -> FloatArray:
        return np.sqrt(self.sum(self.demean(x) ** 2) / (self.n - 1))

    def cumsum(self, x: NDArray[Any]) -> FloatArray:
        """Return the running total, which starts again in each group."""
        totals = np.cumsum(x, dtype=np.float64)
        return totals - self.broadcast(totals[self.starts] - x[self.starts])

    def sort(self, x: FloatArray) -> FloatArray:
        """Return a copy that is sorted within each group."""
        sorted_x = x.copy()
        for start, size in zip(self.starts.tolist(), self.sizes.tolist(), strict=True):
            sorted_x[start : start + size].sort()
        return sorted_x

    def order_statistic(self, sorted_x: FloatArray, rank: FloatArray) -> FloatArray:
        """Return each group's element at `rank`, from 1 to n, or NaN. A fraction interpolates."""
        is_valid = (rank >= 1) & (rank <= self.n)
        rank = np.where(is_valid, rank, 1)
        below = sorted_x[self.starts + np.floor(rank).astype(np.intp) - 1]
        above = sorted_x[self.starts + np.ceil(rank).astype(np.intp) - 1]
        return np.where(is_valid, below * (1 - rank % 1) + above * (rank % 1), np.nan)
