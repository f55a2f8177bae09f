"""Gaussian priors for the tables, written as basis matrices (a GAM's mixed-model form).

    effects = basis @ coefficients,    coefficients ~ N(0, prior_variance × I)

A basis has a row for each slot, and basis @ basis.T is the effects' prior covariance up to scale.
A table has a basis for each of its penalties, and `posterior` estimates each prior variance. So a
table with little evidence shrinks toward a straight line or equal levels, and then toward zero.
"""

from typing import Literal, TypeAlias

import numpy as np

from appraisal.approaches.market.variables import TableRole, TableVariable
from appraisal.arrays import FloatArray

PenaltyKind: TypeAlias = Literal["slope", "curvature", "level", "surface", "interaction"]
Bases: TypeAlias = list[tuple[PenaltyKind, FloatArray]]
MARGIN_RANK = 3  # the most basis functions for one margin of an interaction
_MARGIN_QUANTILES = (0.005, 0.08, 0.28, 0.72, 0.92, 0.995)  # the knots of a margin


def _eigenbasis(covariance: FloatArray, counts: FloatArray, rank: int | None = None) -> FloatArray:
    """Return a covariance's leading principal components, weighted by the sales in each slot.

    Over the sales, the effects that they give have a mean of 0 and a mean prior variance of 1.
    """
    weights = counts / counts.sum()
    centering = np.eye(len(weights)) - weights
    scaling = np.sqrt(weights + 0.1 / len(weights))[:, None]  # an empty slot keeps some weight
    centered = centering @ covariance @ centering.T
    eigenvalues, eigenvectors = np.linalg.eigh(scaling * centered * scaling.T)
    leading = np.flatnonzero(eigenvalues > max(1e-4 * eigenvalues[-1], 1e-12))[::-1][:rank]
    basis = eigenvectors[:, leading] * np.sqrt(eigenvalues[leading]) / scaling
    return np.asarray(basis / np.sqrt(max(weights @ (basis**2).sum(axis=1), 1e-9)))


def _knot_counts(variable: TableVariable) -> FloatArray:
    return np.add(variable.sale_counts[: variable.blank_slot], 1e-6)  # weights must be positive


def weighted_z_scores(values: FloatArray, weights: FloatArray) -> FloatArray:
    centered = values - np.average(values, weights=weights)
    deviation = np.sqrt(np.average(centered**2, weights=weights))
    return centered / deviation if deviation > 1e-9 else 0 * centered


def _zero_means_none(variable: TableVariable) -> bool:
    """Return whether a measurement is 0 in over 3% of the sales, as a basement's area may be."""
    starts_at_zero = variable.is_continuous and variable.knots[0] == 0
    return starts_at_zero and variable.sale_counts[0] > 0.03 * sum(variable.sale_counts)


def standardized_knots(variable: TableVariable) -> FloatArray:
    """Return the knots' z-scores, on the scale where the prior is linear: logs, if skewed right."""
    knots = np.array(variable.knots)
    counts = _knot_counts(variable)
    first = 1 if _zero_means_none(variable) else 0
    cumulative = np.cumsum(counts[first:]) / counts[first:].sum()
    midpoints = cumulative - np.diff(cumulative, prepend=0) / 2
    low, median, high = np.interp([0.05, 0.5, 0.95], midpoints, knots[first:])
    is_skewed = knots[0] >= 0 and high - median > 1.3 * (median - low)
    if first and knots[1] > knots[-1] / 2:  # a year, with 0 for never
        knots[0] = knots[1]
    elif variable.role is TableRole.PROPERTY and variable.is_continuous and is_skewed:
        offset = 0.3 * median if knots[0] == 0 else 0  # zero has no log
        knots = np.log(knots + offset)
    return weighted_z_scores(knots, counts)


def one_way_bases(variable: TableVariable) -> Bases:
    """Return a category's random effects, or a spline's linear trend and penalized curvature."""
    if not variable.knots:
        n_fitted = variable.blank_slot + 1 if variable.blank_is_fitted else variable.blank_slot
        if not n_fitted:
            return [("level", np.zeros((variable.size, 1)))]
        basis = np.eye(variable.size, n_fitted)
        counts = np.array(variable.sale_counts[:n_fitted]) + 1e-9
        basis[n_fitted:] = counts / counts.sum()  # the other slots get the sales' average effect
        return [("level", basis)]
    x = standardized_knots(variable)
    counts = _knot_counts(variable)
    bases: Bases = [("slope", _with_blank_slots(x[:, None]))]
    if len(x) > 2:
        # The generalized covariance of a random walk is −|d|, and that of a cubic spline is |d|³.
        distances = np.abs(x[:, None] - x)
        if variable.role is TableRole.TIME:
            covariance = -distances
        else:  # a cubic spline plus a little random walk, with the linear trend projected out
            linear = np.column_stack([np.ones(len(x)), x])
            detrend = np.eye(len(x)) - linear @ (linear.T * counts / counts.sum())
            covariance = detrend @ (distances**3 / 3 - 0.15 * distances) @ detrend.T
        bases.append(("curvature", _with_blank_slots(_eigenbasis(covariance, counts))))
    if _zero_means_none(variable):
        bases.append(("level", np.eye(variable.size)[:, [0]]))
    if variable.blank_is_fitted and variable.sale_counts[variable.blank_slot]:
        bases.append(("level", np.eye(variable.size)[:, [variable.blank_slot]]))
    return [(kind, basis) for kind, basis in bases if basis.shape[1]]


def _with_blank_slots(basis: FloatArray) -> FloatArray:
    return np.vstack([basis, np.zeros((2, basis.shape[1]))])


def surface_basis(centers: FloatArray) -> FloatArray:
    """Return a basis for the map: two exponential covariances, of long and of short range."""
    distances = np.linalg.norm(centers[:, None] - centers, axis=2)
    distances /= distances.mean() or 1
    return _eigenbasis(np.exp(-distances) + np.exp(-6 * distances) / 2, np.ones(len(centers)))


def margin_slots(variable: TableVariable) -> tuple[int, ...]:
    """Return the slots along one margin of a two-way table: a few knots, or all the levels."""
    if not variable.knots:
        return tuple(range(variable.blank_slot + 1))
    counts = _knot_counts(variable)
    typical = variable.typical_slot
    slots = np.flatnonzero(counts > 0.01)
    if len(slots) > len(_MARGIN_QUANTILES) + 1:
        # The typical knot counts for at most half, so that it does not take every quantile.
        counts[typical] = min(counts[typical], counts.sum() - counts[typical])
        slots = np.searchsorted(np.cumsum(counts) / counts.sum(), _MARGIN_QUANTILES)
    return tuple(sorted({*slots.tolist(), min(typical, variable.blank_slot - 1)}))


def margin_interpolation(variable: TableVariable, slots: tuple[int, ...]) -> FloatArray:
    """Return the matrix from a margin's slots to all the variable's.

    A level with no sales counts as typical, as does a blank number or grade. A category's margin
    has a slot for the blank.
    """
    matrix = np.zeros((variable.size, len(slots)))
    if variable.knots:
        knots = np.array(variable.knots)
        for column, unit_vector in enumerate(np.eye(len(slots))):
            matrix[: len(knots), column] = np.interp(knots, knots[list(slots)], unit_vector)
    else:
        matrix[list(slots)] = np.eye(len(slots))
    matrix[matrix.sum(axis=1) == 0] = matrix[variable.typical_slot]
    return matrix


def margin_basis(variable: TableVariable, scores: FloatArray) -> FloatArray:
    """Return a few smooth functions of the slots' z-scores, from a Matérn 3/2 covariance."""
    slots = margin_slots(variable)
    interpolation = margin_interpolation(variable, slots)
    x = scores[list(slots)].clip(-3, 3)
    distances = np.abs(x[:, None] - x) / 3  # the kernel's scale is three standard deviations
    counts = np.array(variable.sale_counts) @ interpolation + 1e-6
    return interpolation @ _eigenbasis(np.exp(-distances) * (1 + distances), counts, MARGIN_RANK)
