"""One fitted equation: additive, multiplicative or hybrid."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from scipy.linalg import lapack

from appraisal.approaches.regression.hybrid import HybridFormula
from appraisal.approaches.regression.matrix import DesignMatrix, coefficient_names, term_offsets
from appraisal.arrays import FloatArray
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.flags import Flag
from appraisal.formula.terms import ModelTerm
from appraisal.serialization import stored_as

TYPICAL_PROPERTY = "A typical property"  # the first line item of a multiplicative model


@dataclass(frozen=True)
class AliasedColumn:
    """A column that got no rate, because in the sales it was a linear combination of others."""

    column: Annotated[int, stored_as("slot")]
    weights: dict[int, float]  # on the other columns


@dataclass(frozen=True)
class RegressionEquation:
    """The terms, and a rate for each column of their design matrix."""

    terms: tuple[ModelTerm, ...]
    constant: bool
    rates: tuple[float, ...]  # zero for a base level or an aliased column
    covariance: tuple[float, ...]  # of the rates: the lower triangle, row by row
    aliases: tuple[AliasedColumn, ...]
    see: float  # the standard error of the estimate, in the dependent variable's unit
    residual_df: int
    # Corrects the bias of converting logarithms or powers back to dollars.
    retransformation_factor: Annotated[float, stored_as("level")] = 1
    # The largest variance of any sale's fitted value. A parcel far beyond it is unlike the sales.
    max_variance: Annotated[float | None, stored_as("most_variance")] = None

    def __post_init__(self) -> None:
        width = term_offsets(self.terms)[-1]
        in_aliases = [column for alias in self.aliases for column in (alias.column, *alias.weights)]
        if (
            len(coefficient_names(self.terms)) != width
            or len(self.rates) != width
            or len(self.covariance) != width * (width + 1) // 2
            or not all(0 <= column < width for column in in_aliases)
            or not all(0 <= i < len(t.levels) for t in self.terms for i in t.merged.values())
            or not np.isfinite([*self.rates, self.see, self.retransformation_factor]).all()
            or self.residual_df < 1
        ):
            raise ValueError("the rates do not match the terms")

    @property
    def is_hybrid(self) -> bool:
        return any(term.part for term in self.terms)

    @cached_property
    def covariance_matrix(self) -> FloatArray:
        matrix = np.zeros((len(self.rates), len(self.rates)))
        if not any(self.covariance):  # fitted without ranges
            return matrix
        matrix[np.tri(len(matrix), dtype=bool)] = self.covariance
        return matrix + np.tril(matrix, -1).T

    @cached_property
    def typical_quantities(self) -> tuple[float, ...]:
        """For each term, a round quantity near the sales' mean; 0 for a binary or a category.

        The means are not stored, but the variance of a fitted value is smallest at them. So they
        solve Cx = −c, where C is the slopes' covariance and c is theirs with the constant.
        """
        covariance = self.covariance_matrix
        estimated = np.flatnonzero(np.diag(covariance)[1:] > 0) + 1
        se = np.sqrt(np.diag(covariance)[estimated])
        correlation = covariance[np.ix_(estimated, estimated)] / np.outer(se, se)
        means = np.zeros(len(self.rates))
        means[estimated] = -_solve_symmetric(correlation, covariance[estimated, 0] / se) / se
        offsets = term_offsets(self.terms)
        return tuple(
            0 if term.is_binary else _round_quantity(term, float(means[start:stop].sum()))
            for term, start, stop in zip(self.terms, offsets, offsets[1:], strict=False)
        )

    def design_matrix(self, evaluator: Evaluator) -> tuple[DesignMatrix, list[Flag]]:
        """Return X for new rows, and flags on those that lie outside what the sales showed."""
        evaluated = [term.evaluate(evaluator) for term in self.terms]
        encodings = [encoding for encoding, _ in evaluated]
        flags = [flag for _, term_flags in evaluated for flag in term_flags]
        return DesignMatrix.from_terms(self.terms, encodings, len(evaluator.table)), flags

    def hybrid_formula(self, matrix: DesignMatrix) -> HybridFormula:
        return HybridFormula(self.terms, matrix, np.array(self.rates))

    def predict(self, matrix: DesignMatrix) -> FloatArray:
        """Return the fitted values, in the dependent variable's unit."""
        if self.is_hybrid:
            return self.hybrid_formula(matrix).total
        return matrix.dot(np.array(self.rates))

    def jacobian(self, matrix: DesignMatrix) -> DesignMatrix:
        """Return the fitted values' derivatives by each rate. In a linear model, they are X."""
        return self.hybrid_formula(matrix).jacobian() if self.is_hybrid else matrix


def _solve_symmetric(matrix: FloatArray, target: FloatArray) -> FloatArray:
    """Solve by Cholesky. Active constraints make the matrix singular, which needs the slow SVD."""
    if len(target):
        factor, solution, failed = lapack.dposv(matrix, target)
        if not failed and np.diag(factor).min() > 1e-4:
            return np.asarray(solution)
    return np.asarray(np.linalg.lstsq(matrix, target)[0])


def _round_quantity(term: ModelTerm, mean: float) -> float:
    """Round to a figure that an owner can read: a whole year, 2 baths, 1,800 square feet."""
    low, high = term.minimum, term.maximum
    mean = min(max(mean, low), high)
    if term.is_log:
        low, high, mean = [math.exp(min(number, 300)) for number in (low, high, mean)]
    scale = min(high - low, abs(mean)) or 1
    is_count = 1 <= scale < 10 and abs(mean) > 1
    rounded = round(mean, 0 if is_count else 1 - math.floor(math.log10(scale)))
    return math.log(rounded) if term.is_log else rounded
