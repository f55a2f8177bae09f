"""The design matrix X, stored term by term and never formed whole.

Column 0 is the constant. Each term then has a column for each of its levels, including the base
and those with fixed rates, or a single column if it has no levels. A row is nonzero in at most one
column of a term, so a term is stored as an `EncodedTerm`: each row's level and quantity.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from appraisal.arrays import FloatArray, IntArray
from appraisal.formula.terms import EncodedTerm, ModelTerm, broadcast_ones

CONSTANT_NAME = "(Constant)"
_BLOCK_CELLS = 2**18  # a block that stays in the processor's cache factors fastest


def term_offsets(terms: Sequence[ModelTerm]) -> list[int]:
    """Return each term's first column, followed by the number of columns."""
    offsets: list[int] = np.cumsum([1, *(len(term.sale_counts) for term in terms)]).tolist()
    return offsets


def coefficient_names(terms: Sequence[ModelTerm]) -> list[str]:
    """Return the name of each column."""
    return [CONSTANT_NAME, *(name for term in terms for name in term.coefficient_names)]


@dataclass(frozen=True)
class DesignMatrix:
    """X, with the products that a regression needs."""

    encodings: tuple[EncodedTerm, ...]  # the constant's, and then each term's
    offsets: tuple[int, ...]  # each encoding's first column, followed by the number of columns

    @classmethod
    def from_terms(
        cls, terms: Sequence[ModelTerm], encodings: Sequence[EncodedTerm], rows: int
    ) -> Self:
        constant = EncodedTerm(None, broadcast_ones(rows))
        return cls((constant, *encodings), (0, *term_offsets(terms)))

    def __len__(self) -> int:
        return len(self.encodings[0].quantity)

    def take(self, rows: IntArray | slice) -> "DesignMatrix":
        return DesignMatrix(tuple(term.take(rows) for term in self.encodings), self.offsets)

    def spans(self) -> Iterator[tuple[int, int, EncodedTerm]]:
        """Yield each encoding, after its first column and the column that follows its last."""
        return zip(self.offsets, self.offsets[1:], self.encodings, strict=False)

    def contributions(self, rates: FloatArray) -> Iterator[FloatArray]:
        """Yield rate × quantity for the constant, and then for each term."""
        return (term.per_row(rates[start:]) * term.quantity for start, _, term in self.spans())

    def dot(self, rates: FloatArray) -> FloatArray:
        """Return Xb."""
        total = np.zeros(len(self))
        for contribution in self.contributions(rates):
            total += contribution
        return total

    def transpose_dot(self, v: FloatArray) -> FloatArray:
        """Return X'v."""
        sums = [t.sum_by_level(t.quantity * v, stop - start) for start, stop, t in self.spans()]
        return np.concatenate(sums)

    def quadratic_form(self, covariance: FloatArray) -> FloatArray:
        """Return x'Cx for each row x. If C is the rates' covariance, it is the variance of x'b."""
        step = max(_BLOCK_CELLS // len(self.encodings), 1024)
        blocks = (self.take(slice(first, first + step)) for first in range(0, len(self), step))
        results = [block._quadratic_form(covariance) for block in blocks]
        return np.concatenate([np.empty(0), *results]).clip(0)

    def _quadratic_form(self, covariance: FloatArray) -> FloatArray:
        """Multiply out the terms without levels, and look up the covariances of the others."""
        spans = list(self.spans())
        dense = [start for start, _, term in spans if term.level_index is None]
        x = np.array([term.quantity for term in self.encodings if term.level_index is None]).T
        entries = [(start, t.level_index, t.quantity) for start, _, t in spans]
        sparse = [(start + i, quantity) for start, i, quantity in entries if i is not None]
        with_dense = covariance[:, dense]
        weighted = x @ with_dense[dense]
        total = np.zeros(len(x))
        for number, (columns, quantity) in enumerate(sparse):
            weighted += with_dense.take(columns, axis=0) * (2 * quantity)[:, None]
            total += np.diag(covariance)[columns] * quantity**2
            for other_columns, other_quantity in sparse[:number]:
                total += 2 * covariance[columns, other_columns] * quantity * other_quantity
        total += np.einsum("ij,ij->i", weighted, x)
        return total

    def row_blocks(
        self, columns: IntArray, y: FloatArray, weights: FloatArray | None
    ) -> Iterator[FloatArray]:
        """Yield [X y] for those columns as dense blocks of rows, each row times √weight."""
        positions = np.full(self.offsets[-1], len(columns))  # y overwrites the unwanted columns
        positions[columns] = np.arange(len(columns))
        step = max(_BLOCK_CELLS // max(len(columns), 1), 2048)
        for first in range(0, len(self), step):
            rows = slice(first, first + step)
            block = np.zeros((len(y[rows]), len(columns) + 1), order="F")
            for start, _, term in self.spans():
                if term.level_index is None:
                    block[:, positions[start]] = term.quantity[rows]
                else:
                    cells = np.arange(len(block)), positions[start + term.level_index[rows]]
                    block[cells] = term.quantity[rows]
            block[:, -1] = y[rows]
            if weights is not None:
                block *= np.sqrt(weights[rows])[:, None]
            yield block
