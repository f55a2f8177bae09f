"""A regression's X, held as one placement for each term and never formed whole."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from appraisal.arrays import FloatArray, IntArray
from appraisal.formula.terms import Placement, Term, ones

CONSTANT = "(Constant)"
_BLOCK_CELLS = 2**18  # a block that stays in the processor's cache factors fastest


def first_slots(terms: Sequence[Term]) -> list[int]:
    """Slot 0 is the constant's. Then each term's first slot, and last the number of slots."""
    starts: list[int] = np.cumsum([1, *(len(term.sales) for term in terms)]).tolist()
    return starts


def slot_names(terms: Sequence[Term]) -> list[str]:
    return [CONSTANT, *(name for term in terms for name in term.slot_names)]


@dataclass(frozen=True)
class Matrix:
    """A column for every slot, the constant's first."""

    placements: tuple[Placement, ...]
    starts: tuple[int, ...]  # of each placement, and last the number of slots

    @classmethod
    def of(cls, terms: Sequence[Term], placements: Sequence[Placement], rows: int) -> "Matrix":
        return cls((Placement(None, ones(rows)), *placements), (0, *first_slots(terms)))

    def __len__(self) -> int:
        return len(self.placements[0].quantity)

    def take(self, rows: IntArray) -> "Matrix":
        return Matrix(tuple(placed.take(rows) for placed in self.placements), self.starts)

    def _each(self) -> Iterator[tuple[int, int, Placement]]:
        return zip(self.starts, self.starts[1:], self.placements, strict=False)

    def amounts(self, rates: FloatArray) -> Iterator[FloatArray]:
        return (placed.pick(rates[start:]) * placed.quantity for start, _, placed in self._each())

    def times(self, rates: FloatArray) -> FloatArray:
        """Xb"""
        total = np.zeros(len(self))
        for amount in self.amounts(rates):
            total += amount
        return total

    def across(self, values: FloatArray) -> FloatArray:
        """X'v"""
        return np.concatenate(
            [
                placed.totals(placed.quantity * values, stop - start)
                for start, stop, placed in self._each()
            ]
        )

    def quadratic(self, covariance: FloatArray) -> FloatArray:
        """x'Cx for each row x."""
        step = max(_BLOCK_CELLS // len(self.placements), 1024)
        parts = (
            self._quadratic(covariance, slice(at, at + step)) for at in range(0, len(self), step)
        )
        return np.concatenate([np.empty(0), *parts]).clip(0)

    def _quadratic(self, covariance: FloatArray, rows: slice) -> FloatArray:
        taken = [(start, placed.take(rows)) for start, _, placed in self._each()]
        plain = [start for start, placed in taken if placed.slot is None]
        x = np.array([placed.quantity for _, placed in taken if placed.slot is None]).T
        tabled = [(start + p.slot, p.quantity) for start, p in taken if p.slot is not None]
        against_plain = covariance[:, plain]
        weighted, total = x @ against_plain[plain], np.zeros(len(x))
        for at, (slot, quantity) in enumerate(tabled):
            weighted += against_plain.take(slot, axis=0) * (2 * quantity)[:, None]
            total += np.diag(covariance)[slot] * quantity**2
            for other_slot, other_quantity in tabled[:at]:
                total += 2 * covariance[slot, other_slot] * quantity * other_quantity
        total += np.einsum("ij,ij->i", weighted, x)
        return total

    def blocks(
        self, slots: IntArray, y: FloatArray, weights: FloatArray | None
    ) -> Iterator[FloatArray]:
        """[X y] for those slots, some rows at a time, each row times the root of its weight."""
        column_of = np.full(self.starts[-1], len(slots))  # other slots land where y overwrites them
        column_of[slots] = np.arange(len(slots))
        step = max(_BLOCK_CELLS // max(len(slots), 1), 2048)
        for first in range(0, len(self), step):
            rows = slice(first, first + step)
            block = np.zeros((len(y[rows]), len(slots) + 1), order="F")
            for start, _, placed in self._each():
                if placed.slot is None:
                    block[:, column_of[start]] = placed.quantity[rows]
                else:
                    block[np.arange(len(block)), column_of[start + placed.slot[rows]]] = (
                        placed.quantity[rows]
                    )
            block[:, -1] = y[rows]
            if weights is not None:
                block *= np.sqrt(weights[rows])[:, None]
            yield block
