"""Sums and order statistics of many groups at once, so that each formula is written once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from appraisal.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class Strata:
    """Groups whose rows lie one after another. None is empty."""

    sizes: IntArray

    @classmethod
    def gather(cls, codes: IntArray) -> tuple[Self, IntArray]:
        """The groups that occur, and the order that brings each one's rows together."""
        sizes = np.bincount(codes)
        narrow = codes.astype(np.min_scalar_type(len(sizes)))  # NumPy then sorts by radix
        return cls(sizes[sizes > 0]), np.argsort(narrow, kind="stable")

    @cached_property
    def n(self) -> FloatArray:
        return self.sizes.astype(np.float64)

    @cached_property
    def starts(self) -> IntArray:
        return np.cumsum(self.sizes) - self.sizes

    def among(self, chosen: BoolArray) -> "Strata":
        """Of the chosen rows, which must include one from every group."""
        return Strata(self.sum(chosen).astype(np.intp))

    def each(self, figures: FloatArray) -> FloatArray:
        """A group's figure, for each of its rows."""
        return figures if len(self.sizes) == 1 else np.repeat(figures, self.sizes)

    def sum(self, x: NDArray[Any]) -> FloatArray:
        return np.add.reduceat(x, self.starts, dtype=np.float64)

    def mean(self, x: NDArray[Any]) -> FloatArray:
        return self.sum(x) / self.n

    def centred(self, x: FloatArray) -> FloatArray:
        return x - self.each(self.mean(x))

    def sd(self, x: FloatArray) -> FloatArray:
        return np.sqrt(self.sum(self.centred(x) ** 2) / (self.n - 1))

    def running(self, x: NDArray[Any]) -> FloatArray:
        """Each row's total so far, within its group."""
        totals = np.cumsum(x, dtype=np.float64)
        return totals - self.each(totals[self.starts] - x[self.starts])

    def sorted(self, x: FloatArray) -> FloatArray:
        ordered = x.copy()
        for start, size in zip(self.starts.tolist(), self.sizes.tolist(), strict=True):
            ordered[start : start + size].sort()
        return ordered

    def nth(self, ordered: FloatArray, place: FloatArray) -> FloatArray:
        """Counted from 1. Between two places it interpolates; outside the group it is NaN."""
        inside = (place >= 1) & (place <= self.n)
        place = np.where(inside, place, 1)
        below, above = (
            ordered[self.starts + whole(place).astype(np.intp) - 1] for whole in (np.floor, np.ceil)
        )
        return np.where(inside, below * (1 - place % 1) + above * (place % 1), np.nan)

    def median(self, x: FloatArray) -> FloatArray:
        return self.nth(self.sorted(x), (self.n + 1) / 2)
