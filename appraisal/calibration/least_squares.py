"""Ordinary least squares by QR, a block of rows at a time so that memory stays flat."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, solve_triangular

from appraisal.arrays import FloatArray, IntArray

# Below the 5e-8 of NIST's Filip problem, which has full rank, and well above rounding error.
_DEPENDENT = 1e-11


@dataclass(frozen=True)
class Solution:
    kept: IntArray  # the columns that got a coefficient
    coefficients: FloatArray
    unscaled_covariance: FloatArray  # the inverse of X'X
    column_squares: FloatArray  # about the mean if there is a constant
    total_squares: float  # likewise
    residual_squares: float
    aliases: dict[int, dict[int, float]]  # each other column, as weights on positions in kept


def triangle(blocks: Iterable[FloatArray]) -> FloatArray:
    """The R of the stacked blocks' QR, which is all that least squares needs of them."""
    upper = None
    for block in blocks:
        width = block.shape[1]
        if upper is None:
            upper = np.zeros((width, width), order="F")
        upper = lapack.dtpqrt(0, min(16, width), upper, block, overwrite_a=1, overwrite_b=1)[0]
    assert upper is not None
    return np.triu(upper)


def solve(upper: FloatArray, constant: bool) -> Solution:
    """From the triangle of [X y]. A column that earlier ones already explain is left out."""
    kept = _independent_columns(upper[:, :-1])
    dropped = np.setdiff1d(np.arange(upper.shape[1] - 1), kept)
    rank = len(kept)
    if len(dropped):
        upper = triangle([upper[:, [*kept, -1, *dropped]]])
    square = upper[:rank, :rank]
    inverse = solve_triangular(square, np.eye(rank))
    squares = np.sum(upper[int(constant) :, : rank + 1] ** 2, axis=0)
    solved = solve_triangular(square, upper[:rank, rank:])
    lengths = np.linalg.norm(upper, axis=0)
    aliases = {}
    for at, column in enumerate(dropped.tolist(), 1):
        real = np.abs(solved[:, at]) * lengths[:rank] > 1e-8 * lengths[rank + at]
        aliases[column] = {int(i): float(solved[i, at]) for i in np.flatnonzero(real)}
    return Solution(
        kept=kept,
        coefficients=solved[:, 0].astype(np.float64),
        unscaled_covariance=inverse @ inverse.T,
        column_squares=squares[:rank],
        total_squares=float(squares[rank]),
        residual_squares=float(upper[rank, rank] ** 2),
        aliases=aliases,
    )


def _independent_columns(upper: FloatArray) -> IntArray:
    lengths = np.linalg.norm(upper, axis=0)
    if np.all(np.abs(np.diag(upper)) > _DEPENDENT * lengths):
        return np.arange(upper.shape[1])
    kept: list[int] = []
    basis = np.empty_like(upper.T)
    for at, column in enumerate(upper.T):
        known = basis[: len(kept)]
        for _ in range(2):  # a second pass removes what rounding left of the first
            column = column - known.T @ (known @ column)
        if (rest := np.linalg.norm(column)) > _DEPENDENT * lengths[at]:
            basis[len(kept)] = column / rest
            kept.append(at)
    return np.array(kept, dtype=np.intp)
