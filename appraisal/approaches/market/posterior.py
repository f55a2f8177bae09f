"""Fit all the tables at once, by penalized generalized least squares with empirical Bayes.

With X the design matrix, V the residuals' covariance, gram = X'V⁻¹X and moments = X'V⁻¹y:

    coefficients = (gram + scale × diag(1 / prior_variance))⁻¹ @ moments
    edf          = Σ (1 − posterior_variance / prior_variance), over one penalty's coefficients
    scale        = residuals'V⁻¹residuals / (n − Σ edf − 1), which multiplies V

This is the posterior mean under the priors in `priors`; edf is the effective degrees of freedom.
Each prior variance gets three Fellner-Schall updates, Σ coefficients² / edf, shrunk toward a target
as in `_update_variances`. They need not converge, since the next fit continues from them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from scipy.linalg import cholesky, lapack

from appraisal.approaches.least_squares import LeastSquaresSolution
from appraisal.approaches.market.priors import Bases, PenaltyKind
from appraisal.approaches.market.residual_model import ResidualModel
from appraisal.approaches.market.variables import SlotWeights
from appraisal.arrays import FloatArray, IntArray

# Prior variances to start from. A level's 1e-3, for example, is an effect of about 3%.
_INITIAL_VARIANCES = {"slope": 2e-3, "curvature": 3e-4, "level": 1e-3, "surface": 0.03}
_MAX_PRIOR_VARIANCE = 4
_VARIANCE_UPDATES = 3
_MIN_SCALE = 0.05  # keeps the penalties in force when the tables fit almost exactly
_ERROR_DRAWS = 8  # see Posterior.error_draws
_MAX_DENSE_COLUMNS = 64  # see SmoothTerm.design


@dataclass(frozen=True, eq=False)
class SmoothTerm:
    """The model term of one table. Its design matrix is its basis, interpolated at the sales."""

    slot_weights: SlotWeights
    bases: Bases
    min_variance: float = 1e-10

    @cached_property
    def basis(self) -> FloatArray:
        return np.hstack([basis for _, basis in self.bases])

    @cached_property
    def _basis_functions(self) -> Any:
        return self.basis.astype(np.float32).T

    @property
    def penalties(self) -> list[tuple[PenaltyKind, int, float]]:
        """Each penalty's kind, number of coefficients and initial variance."""
        return [(kind, basis.shape[1], _INITIAL_VARIANCES[kind]) for kind, basis in self.bases]

    def design(self, rows: IntArray, cache: "DesignCache") -> tuple[IntArray, Any]:
        """Return the indices of the design columns that these rows use, and those columns as rows.

        A large category's columns are mostly zero among nearby sales, and those are left out.
        """
        if self not in cache:
            slot_weights = self.slot_weights.take(rows)
            functions = self._basis_functions
            used = np.arange(len(functions))
            if len(functions) > _MAX_DENSE_COLUMNS and len(slot_weights.slots) == 1:
                used = np.flatnonzero(self.basis[np.unique(slot_weights.slots)].any(axis=0))
                functions = functions[used]
            cache[self] = used, np.ascontiguousarray(slot_weights.interpolate(functions))
        return cache[self]

    def effects(self, coefficients: FloatArray) -> FloatArray:
        return self.basis @ coefficients

    def by_sale(self, effects: FloatArray) -> Any:
        return self.slot_weights.interpolate(effects)


@dataclass(frozen=True, eq=False)
class InteractionTerm:
    """The model term of a two-way table: the tensor product of two margins' bases."""

    first: SmoothTerm
    second: SmoothTerm
    initial_variance: float = 1e-4
    min_variance: float = 1e-10

    @property
    def penalties(self) -> list[tuple[PenaltyKind, int, float]]:
        size = self.first.basis.shape[1] * self.second.basis.shape[1]
        return [("interaction", size, self.initial_variance)]

    def design(self, rows: IntArray, cache: "DesignCache") -> tuple[IntArray, Any]:
        products = self.first.design(rows, cache)[1][:, None] * self.second.design(rows, cache)[1]
        columns = products.reshape(-1, len(rows))
        return np.arange(len(columns)), columns

    def effects(self, coefficients: FloatArray) -> FloatArray:
        matrix = coefficients.reshape(self.first.basis.shape[1], -1)
        return self.first.basis @ matrix @ self.second.basis.T

    def by_sale(self, effects: FloatArray) -> Any:
        return self.first.slot_weights.interpolate_grid(self.second.slot_weights, effects)


DesignCache: TypeAlias = dict[SmoothTerm, tuple[IntArray, Any]]  # for one set of rows
ModelTerm: TypeAlias = SmoothTerm | InteractionTerm
PriorVariances: TypeAlias = dict[tuple[ModelTerm, int], float]  # by term and penalty


@dataclass(frozen=True)
class Posterior:
    """The coefficients' Gaussian posterior. Its covariance is solution.root @ solution.root.T."""

    slices: dict[ModelTerm, slice]  # each term's coefficients; the constant comes first
    solution: LeastSquaresSolution
    edf: dict[ModelTerm, float]

    @property
    def interactions(self) -> list[InteractionTerm]:
        return [term for term in self.slices if isinstance(term, InteractionTerm)]

    def coefficients(self, term: ModelTerm) -> FloatArray:
        return self.solution.coefficients[self.slices[term]]

    def effects(self, term: ModelTerm) -> FloatArray:
        return term.effects(self.coefficients(term))

    def slope_t_value(self, term: SmoothTerm) -> float:
        standard_error = np.linalg.norm(self.solution.covariance_root[self.slices[term].start])
        return float(self.coefficients(term)[0] / standard_error)

    def fitted_values(self, n_sales: int) -> FloatArray:
        total = np.full(n_sales, self.solution.coefficients[0])
        for term in self.slices:
            total += term.by_sale(self.effects(term))
        return total

    def contrast(self, weights: dict[ModelTerm, FloatArray]) -> FloatArray:
        """Return weights on all the coefficients, given those on some terms' coefficients."""
        row = np.zeros(len(self.solution.coefficients))
        for term, term_weights in weights.items():
            row[self.slices[term]] = term_weights
        return row

    @cached_property
    def _coefficient_errors(self) -> Any:
        factor = self.solution.covariance_root
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (factor.shape[1], _ERROR_DRAWS))
        return (factor @ signs / np.sqrt(_ERROR_DRAWS)).astype(np.float32)

    def error_draws(self, rows: IntArray) -> FloatArray:
        """Return Hutchinson probes D, where D @ D.T estimates the fitted values' covariance."""
        used, columns = _design(self.slices, rows)
        return np.asarray(columns.T @ self._coefficient_errors[used], np.float64)


def _design(slices: dict[ModelTerm, slice], rows: IntArray, *extra: Any) -> tuple[IntArray, Any]:
    """Return `SmoothTerm.design` for the constant and every term, followed by any extra columns."""
    cache: DesignCache = {}
    indices: list[Any] = [[0]]
    columns = [np.ones((1, len(rows)))]
    for term, term_slice in slices.items():
        used, term_columns = term.design(rows, cache)
        indices.append(used + term_slice.start)
        columns.append(term_columns)
    return np.concatenate(indices), np.concatenate([*columns, *extra], dtype=np.float32)


def _cross_products(
    slices: dict[ModelTerm, slice], size: int, y: FloatArray, residual_model: ResidualModel
) -> FloatArray:
    """Return [X y]'V⁻¹[X y], summed over batches of sales so that X is never held whole."""
    products = np.zeros((size + 1, size + 1))
    for blocks in residual_model.batches():
        rows = residual_model.block_rows[blocks].ravel()
        used, columns = _design(slices, rows, y[None, rows])
        whitened = residual_model.whiten(columns, blocks)
        used = np.append(used, size)
        products[np.ix_(used, used) if len(used) <= size else ...] += whitened @ whitened.T
    np.einsum("ii->i", products)[:] *= 1 + 1e-6  # stays positive definite despite float32 rounding
    return products


def fit_terms(
    terms: Sequence[ModelTerm], y: FloatArray, residual_model: ResidualModel, priors: PriorVariances
) -> Posterior:
    """Fit the terms to y. The variances in `priors` are starting values, and are updated."""
    keys = [(term, index) for term in terms for index in range(len(term.penalties))]
    penalties = [penalty for term in terms for penalty in term.penalties]
    kinds, sizes, initial = map(np.array, zip(*penalties, strict=True))
    ends = np.cumsum([1, *(sum(size for _, size, _ in term.penalties) for term in terms)]).tolist()
    slices = {term: slice(*bounds) for term, bounds in zip(terms, pairwise(ends), strict=True)}
    products = _cross_products(slices, ends[-1], y, residual_model)
    gram = products[:-1, :-1]
    moments = products[-1, :-1]

    penalty_index = np.repeat(np.arange(len(keys)), sizes)  # of each coefficient but the constant
    variances = np.array([priors.get(key, start) for key, start in zip(keys, initial, strict=True)])
    scale = 1.0
    for update in range(_VARIANCE_UPDATES + 1):
        variances = np.maximum(variances, [term.min_variance for term, _ in keys])
        prior_variance = np.append(1, variances[penalty_index])
        penalized = gram + np.diag(scale / prior_variance)
        # With penalized = upper'upper, its inverse is factor @ factor.T, where factor = upper⁻¹.
        upper = cholesky(penalized.T, overwrite_a=True, check_finite=False)
        factor = lapack.dtrtri(upper, overwrite_c=1)[0]
        coefficients = factor @ (moments @ factor)
        factor *= np.sqrt(scale)
        posterior_variance = np.einsum("ij,ij->i", factor, factor)
        edf = np.bincount(penalty_index, (1 - posterior_variance / prior_variance)[1:], len(keys))
        edf = edf.clip(1e-9)
        if update < _VARIANCE_UPDATES:
            rss = products[-1, -1] - 2 * coefficients @ moments + coefficients @ gram @ coefficients
            scale = max(rss / max(len(y) - edf.sum() - 1, 1), _MIN_SCALE)
            squares = np.bincount(penalty_index, coefficients[1:] ** 2, len(keys))
            variances = _update_variances(squares, edf, kinds, initial)

    priors.update(zip(keys, variances.tolist(), strict=True))
    edf_by_term = dict.fromkeys(terms, 0.0)
    for (term, _), penalty_edf in zip(keys, edf.tolist(), strict=True):
        edf_by_term[term] += penalty_edf
    solution = LeastSquaresSolution(
        estimated_columns=np.arange(ends[-1]),
        coefficients=coefficients,
        compute_covariance_root=lambda: factor,
        column_squares=np.diag(gram),
        residual_squares=0,
        aliases={},
    )
    return Posterior(slices, solution, edf_by_term)


def _update_variances(squares: Any, edf: Any, kinds: Any, initial: FloatArray) -> FloatArray:
    """Return (squares + target) / (edf + 1), so that one lucky column cannot run away.

    The target is the weighted geometric mean of squares / edf over the penalties of the same kind.
    An interaction's is its initial variance.
    """
    target = initial.copy()
    for kind in _INITIAL_VARIANCES.keys() & kinds.tolist():
        of_kind = kinds == kind
        log_variances = np.log(squares[of_kind] / edf[of_kind] + 1e-9)
        target[of_kind] = np.exp(np.average(log_variances, weights=np.minimum(edf[of_kind], 1)))
    return np.asarray(np.minimum((squares + target) / (edf + 1), _MAX_PRIOR_VARIANCE))
