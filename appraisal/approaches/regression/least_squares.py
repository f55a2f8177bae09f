"""Least squares by QR, a block of rows at a time so that memory stays flat."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack, solve_triangular

from appraisal.arrays import FloatArray, IntArray
from appraisal.errors import AppraisalError

# Below the 5e-8 of NIST's Filip problem, which has full rank, and well above rounding error.
_DEPENDENT = 1e-11


@dataclass(frozen=True, kw_only=True)
class Solution:
    kept: IntArray  # the columns that got a coefficient
    coefficients: FloatArray
    make_root: Callable[[], FloatArray]  # put off, since cross-validation never needs it
    column_squares: FloatArray  # about the mean if there is a constant
    residual_squares: float
    aliases: dict[int, dict[int, float]]  # each other column, as weights on positions in kept
    binding: int = 0  # limits that hold coefficients back; each gives back a degree of freedom

    @cached_property
    def root(self) -> FloatArray:
        """Times its transpose, the inverse of X'X."""
        return self.make_root()

    @cached_property
    def unscaled_covariance(self) -> FloatArray:
        return self.root @ self.root.T


def triangle(blocks: Iterable[FloatArray]) -> FloatArray:
    """The R of the stacked blocks' QR, which is all that least squares needs of them."""
    upper = None
    for block in blocks:
        width = block.shape[1]
        if upper is None:
            upper = np.zeros((width, width), order="F")
        upper = _folded(upper, block)
    assert upper is not None
    return np.triu(upper)


def _folded(upper: FloatArray, block: FloatArray) -> FloatArray:
    return np.asarray(lapack.dtpqrt(0, min(16, len(upper)), upper, block, overwrite_a=1)[0])


def inverse_of(upper: FloatArray) -> FloatArray:
    return np.asarray(lapack.dtrtri(upper)[0]) if len(upper) else upper


def _moved_last(upper: FloatArray, last: IntArray) -> FloatArray:
    """The triangle with those columns at its end. Only their own rows need folding in again."""
    rest = np.setdiff1d(np.arange(upper.shape[1]), last)
    moved = np.zeros((upper.shape[1],) * 2, order="F")
    order = np.r_[rest, last]
    moved[: len(rest)] = upper[np.ix_(rest, order)]
    return _folded(moved, upper[np.ix_(last, order)])


def solve(upper: FloatArray, constant: bool) -> Solution:
    """From the triangle of [X y]. A column that earlier ones already explain is left out."""
    kept = independent_columns(upper[:, :-1])
    dropped = np.setdiff1d(np.arange(upper.shape[1] - 1), kept)
    rank = len(kept)
    if len(dropped):
        upper = _moved_last(upper, dropped)
    square = upper[:rank, :rank]
    solved = solve_triangular(square, upper[:rank, rank:])
    lengths = np.linalg.norm(upper, axis=0)
    aliases = {}
    for at, column in enumerate(dropped.tolist(), 1):
        real = np.abs(solved[:, at]) * lengths[:rank] > 1e-8 * lengths[rank + at]
        aliases[column] = {int(i): float(solved[i, at]) for i in np.flatnonzero(real)}
    return Solution(
        kept=kept,
        coefficients=solved[:, 0].astype(np.float64),
        make_root=lambda: inverse_of(square),
        column_squares=np.sum(upper[int(constant) :, :rank] ** 2, axis=0),
        residual_squares=float(upper[rank, rank] ** 2),
        aliases=aliases,
    )


def independent_columns(upper: FloatArray) -> IntArray:
    lengths = np.linalg.norm(upper, axis=0)
    clear = np.abs(np.diag(upper)) > _DEPENDENT * lengths
    sure, doubtful = np.flatnonzero(clear), np.flatnonzero(~clear)
    if not lengths[doubtful].any():
        return sure
    # A small diagonal proves nothing after another, so see whether the sure ones explain them.
    unexplained = np.linalg.norm(_moved_last(upper, doubtful)[len(sure) :, len(sure) :], axis=0)
    if np.all(unexplained <= _DEPENDENT * lengths[doubtful]):
        return sure
    kept: list[int] = []
    basis = np.empty_like(upper.T)
    for at in np.flatnonzero(lengths).tolist():
        column, known = upper[:, at], basis[: len(kept)]
        for _ in range(2):  # a second pass removes what rounding left of the first
            column = column - known.T @ (known @ column)
        if (rest := np.linalg.norm(column)) > _DEPENDENT * lengths[at]:
            basis[len(kept)] = column / rest
            kept.append(at)
    return np.array(kept, dtype=np.intp)


def within_limits(solution: Solution, rows: FloatArray, floors: FloatArray) -> Solution:
    """The best coefficients b with rows @ b ≥ floors, by Lawson and Hanson's least distance."""
    shortfall = floors - rows @ solution.coefficients
    if not np.any(shortfall > 0):
        return solution
    from scipy.optimize import nnls  # slow to load, and seldom needed

    directions = rows @ solution.root
    lengths = np.linalg.norm(directions, axis=1)
    lengths[lengths == 0] = 1
    unit = float(np.max(shortfall / lengths))
    system = np.vstack([directions.T, shortfall / unit]) / lengths
    target = np.append(np.zeros(directions.shape[1]), 1)
    multipliers, distance = nnls(system, target, maxiter=50 * len(floors) + 100)
    if distance < 1e-9:
        raise AppraisalError("The limits on the coefficients contradict one another.")
    miss = system @ multipliers - target
    move = -miss[:-1] / miss[-1] * unit
    held = np.linalg.qr(system[:-1, multipliers > 0])[0]
    root = solution.root - solution.root @ held @ held.T
    pinned = np.linalg.norm(root, axis=1) < 1e-8 * np.linalg.norm(solution.root, axis=1)
    root[pinned] = 0
    coefficients = solution.coefficients + solution.root @ move
    coefficients[pinned] = np.round(coefficients[pinned], 8) + 0
    return replace(
        solution,
        coefficients=coefficients,
        make_root=lambda: root,
        residual_squares=solution.residual_squares + float(move @ move),
        binding=held.shape[1],
    )
