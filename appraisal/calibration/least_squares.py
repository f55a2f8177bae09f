"""Least squares by QR, a block of rows at a time so that memory stays flat."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack, solve_triangular

from appraisal.arrays import FloatArray, IntArray
from appraisal.errors import AppraisalError

# Below the 5e-8 of NIST's Filip problem, which has full rank, and well above rounding error.
_DEPENDENT = 1e-11


@dataclass(frozen=True)
class Solution:
    kept: IntArray  # the columns that got a coefficient
    coefficients: FloatArray
    root: FloatArray  # times its transpose, the inverse of X'X
    column_squares: FloatArray  # about the mean if there is a constant
    residual_squares: float
    aliases: dict[int, dict[int, float]]  # each other column, as weights on positions in kept
    binding: int = 0  # limits that hold coefficients back; each gives back a degree of freedom

    @property
    def unscaled_covariance(self) -> FloatArray:
        return self.root @ self.root.T


def triangle(blocks: Iterable[FloatArray]) -> FloatArray:
    """The R of the stacked blocks' QR, which is all that least squares needs of them."""
    upper = None
    for block in blocks:
        width = block.shape[1]
        if upper is None:
            upper = np.zeros((width, width), order="F")
        upper = lapack.dtpqrt(0, min(16, width), upper, block, overwrite_a=1)[0]
    assert upper is not None
    return np.triu(upper)


def solve(upper: FloatArray, constant: bool) -> Solution:
    """From the triangle of [X y]. A column that earlier ones already explain is left out."""
    kept = independent_columns(upper[:, :-1])
    dropped = np.setdiff1d(np.arange(upper.shape[1] - 1), kept)
    rank = len(kept)
    if len(dropped):
        upper = triangle([upper[:, [*kept, -1, *dropped]]])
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
        root=solve_triangular(square, np.eye(rank)).astype(np.float64),
        column_squares=np.sum(upper[int(constant) :, :rank] ** 2, axis=0),
        residual_squares=float(upper[rank, rank] ** 2),
        aliases=aliases,
    )


def independent_columns(upper: FloatArray) -> IntArray:
    lengths = np.linalg.norm(upper, axis=0)
    if np.all(np.abs(np.diag(upper)) > _DEPENDENT * lengths):
        return np.arange(upper.shape[1])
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
        root=root,
        residual_squares=solution.residual_squares + float(move @ move),
        binding=held.shape[1],
    )
