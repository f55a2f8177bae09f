"""Least squares by Householder QR, a block of rows at a time so that memory stays flat.

If [X y] = QR, then the upper triangular R factor alone gives the coefficients, their covariance
and the residual sum of squares. Q is never formed.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack, solve_triangular

from appraisal.arrays import FloatArray, IntArray
from appraisal.errors import AppraisalError

# Below the 5e-8 of NIST's Filip problem, which has full rank, and well above rounding error.
_RANK_TOLERANCE = 1e-11


@dataclass(frozen=True, kw_only=True)
class LeastSquaresSolution:
    """The coefficients of the linearly independent columns of X, and their covariance."""

    estimated_columns: IntArray  # the columns that got a coefficient
    coefficients: FloatArray
    compute_covariance_root: Callable[[], FloatArray]  # deferred: cross-validation never needs it
    column_squares: FloatArray  # each column's sum of squares, centered if there is a constant
    residual_squares: float
    aliases: dict[int, dict[int, float]]  # each other column, as weights on the estimated ones
    active_constraints: int = 0  # each one gives back a degree of freedom

    @cached_property
    def covariance_root(self) -> FloatArray:
        """The matrix L for which LL' = (X'X)⁻¹. Without constraints, it is R⁻¹."""
        return self.compute_covariance_root()

    @cached_property
    def unscaled_covariance(self) -> FloatArray:
        """(X'X)⁻¹. Times the residual mean square, it is the covariance of the coefficients."""
        return self.covariance_root @ self.covariance_root.T


def r_factor(blocks: Iterable[FloatArray]) -> FloatArray:
    """Return the R factor of the matrix made by stacking these blocks of rows."""
    r = None
    for block in blocks:
        if r is None:
            r = np.zeros((block.shape[1], block.shape[1]), order="F")
        r = _add_rows(r, block)
    assert r is not None
    return np.triu(r)


def _add_rows(r: FloatArray, block: FloatArray) -> FloatArray:
    """Update an R factor, in place, for more rows."""
    return np.asarray(lapack.dtpqrt(0, min(16, len(r)), r, block, overwrite_a=1)[0])


def invert_triangular(r: FloatArray) -> FloatArray:
    return np.asarray(lapack.dtrtri(r)[0]) if len(r) else r


def _move_columns_last(r: FloatArray, last: IntArray) -> FloatArray:
    """Return the R factor with those columns at the end. Only their own rows need adding again."""
    others = np.setdiff1d(np.arange(r.shape[1]), last)
    order = np.r_[others, last]
    reordered = np.zeros((len(order), len(order)), order="F")
    reordered[: len(others)] = r[np.ix_(others, order)]
    return _add_rows(reordered, r[np.ix_(last, order)])


def solve_least_squares(r: FloatArray, constant: bool) -> LeastSquaresSolution:
    """Solve from the R factor of [X y]. A column that earlier ones explain is left out."""
    independent = independent_columns(r[:, :-1])
    aliased = np.setdiff1d(np.arange(r.shape[1] - 1), independent)
    rank = len(independent)
    if len(aliased):
        r = _move_columns_last(r, aliased)
    r_of_x = r[:rank, :rank]
    solved = solve_triangular(r_of_x, r[:rank, rank:])  # for y, and then for each aliased column
    norms = np.linalg.norm(r, axis=0)
    aliases = {}
    for number, column in enumerate(aliased.tolist(), 1):
        nonzero = np.abs(solved[:, number]) * norms[:rank] > 1e-8 * norms[rank + number]
        aliases[column] = {int(i): float(solved[i, number]) for i in np.flatnonzero(nonzero)}
    return LeastSquaresSolution(
        estimated_columns=independent,
        coefficients=solved[:, 0].astype(np.float64),
        compute_covariance_root=lambda: invert_triangular(r_of_x),
        column_squares=np.sum(r[int(constant) :, :rank] ** 2, axis=0),
        residual_squares=float(r[rank, rank] ** 2),
        aliases=aliases,
    )


def independent_columns(r: FloatArray) -> IntArray:
    """Return the columns of an R factor that are not linear combinations of earlier ones."""
    norms = np.linalg.norm(r, axis=0)
    has_pivot = np.abs(np.diag(r)) > _RANK_TOLERANCE * norms
    certain, doubtful = np.flatnonzero(has_pivot), np.flatnonzero(~has_pivot)
    if not norms[doubtful].any():
        return certain
    # After one small pivot another proves nothing, so see whether the certain columns explain them.
    remainder = _move_columns_last(r, doubtful)[len(certain) :, len(certain) :]
    if np.all(np.linalg.norm(remainder, axis=0) <= _RANK_TOLERANCE * norms[doubtful]):
        return certain
    # They do not, so fall back on Gram-Schmidt.
    independent: list[int] = []
    basis = np.empty_like(r.T)
    for column in np.flatnonzero(norms).tolist():
        vector = r[:, column]
        earlier = basis[: len(independent)]
        for _ in range(2):  # a second pass removes the rounding error of the first
            vector = vector - earlier.T @ (earlier @ vector)
        if (norm := np.linalg.norm(vector)) > _RANK_TOLERANCE * norms[column]:
            basis[len(independent)] = vector / norm
            independent.append(column)
    return np.array(independent, dtype=np.intp)


def solve_with_constraints(
    solution: LeastSquaresSolution, matrix: FloatArray, bounds: FloatArray
) -> LeastSquaresSolution:
    """Return the least-squares solution b subject to `matrix` @ b ≥ `bounds`.

    This is Lawson and Hanson's least distance programming. Moving b by Lz, where LL' = (X'X)⁻¹,
    adds z'z to the RSS, and nonnegative least squares finds the shortest z that is feasible.
    """
    violations = bounds - matrix @ solution.coefficients
    if not np.any(violations > 0):
        return solution
    from scipy.optimize import nnls  # slow to load, and seldom needed

    free_root = solution.covariance_root
    normals = matrix @ free_root
    norms = np.linalg.norm(normals, axis=1)
    norms[norms == 0] = 1
    scale = float(np.max(violations / norms))
    system = np.vstack([normals.T, violations / scale]) / norms
    target = np.append(np.zeros(normals.shape[1]), 1)
    multipliers, distance = nnls(system, target, maxiter=50 * len(bounds) + 100)
    if distance < 1e-9:
        raise AppraisalError("The limits on the coefficients contradict one another.")
    residual = system @ multipliers - target
    z = -residual[:-1] / residual[-1] * scale
    # The coefficients have no variance in the directions of the active constraints.
    active = np.linalg.qr(system[:-1, multipliers > 0])[0]
    root = free_root - free_root @ active @ active.T
    at_limit = np.linalg.norm(root, axis=1) < 1e-8 * np.linalg.norm(free_root, axis=1)
    root[at_limit] = 0
    coefficients = solution.coefficients + free_root @ z
    coefficients[at_limit] = np.round(coefficients[at_limit], 8) + 0  # adding 0 turns -0.0 into 0.0
    return replace(
        solution,
        coefficients=coefficients,
        compute_covariance_root=lambda: root,
        residual_squares=solution.residual_squares + float(z @ z),
        active_constraints=active.shape[1],
    )
