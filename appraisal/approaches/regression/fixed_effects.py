"""The triangle of [X y], without the cost of a term that has hundreds of levels.

No sale is at two levels, so that term's columns are orthogonal. They are projected out of the
others a level at a time, and only the few other columns go through the QR.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from appraisal.approaches.regression.least_squares import triangle
from appraisal.approaches.regression.matrix import Matrix
from appraisal.arrays import FloatArray, IntArray
from appraisal.progress import Progress, no_progress

MANY = 100  # with fewer, the plain QR is as quick
_LEVELS_AT_ONCE = 32


def has_many_levels(matrix: Matrix) -> bool:
    return bool(np.diff(matrix.starts).max() >= MANY)


def triangle_of(
    matrix: Matrix,
    slots: IntArray,
    y: FloatArray,
    weights: FloatArray | None,
    progress: Progress = no_progress,
) -> FloatArray:
    """For those slots, which rise."""
    widest = int(np.diff(matrix.starts).argmax())
    placed, start = matrix.placements[widest], matrix.starts[widest]
    first, stop = np.searchsorted(slots, matrix.starts[widest : widest + 2]).tolist()

    def blocks(chosen: IntArray) -> Iterator[tuple[slice, FloatArray]]:
        done = 0
        for block in matrix.blocks(chosen, y, weights):
            progress(done / len(y), "Fitting")
            yield slice(done, done := done + len(block)), block

    if placed.slot is None or stop - first < MANY:
        return triangle(block for _, block in blocks(slots))
    quantity = placed.quantity if weights is None else placed.quantity * np.sqrt(weights)
    levels, others = slots[first:stop] - start, np.delete(slots, slice(first, stop))
    size = matrix.starts[widest + 1] - start
    lengths = np.sqrt(placed.totals(quantity**2, size))[levels]
    units = sparse.csr_array((quantity, placed.slot, np.arange(len(y) + 1)), (len(y), size))
    units = units[:, levels] @ sparse.diags_array(1 / np.where(lengths > 0, lengths, 1))
    along = np.zeros((len(levels), len(others) + 1))
    for rows, block in blocks(others):
        along += units[rows].T @ block
    rest = triangle(block - units[rows] @ along for rows, block in blocks(others))
    return _in_order(lengths, along, rest, first)


def _in_order(lengths: FloatArray, along: FloatArray, rest: FloatArray, first: int) -> FloatArray:
    """The triangle of [[diag(lengths), along], [0, rest]], with `first` columns of `rest` in front.

    From the last level back, the rows of a few levels are rotated against the `first` top rows.
    That clears their front columns, and leaves them triangular in their own.
    """
    stop, width = first + len(lengths), len(lengths) + len(rest)
    upper, front = np.zeros((width, width)), np.arange(first)
    others = np.r_[:first, stop:width]
    upper[np.ix_(others, others)] = rest
    sold = first + np.flatnonzero(lengths)
    upper[sold, sold] = lengths[sold - first]
    upper[np.ix_(sold, others)] = along[sold - first]
    for at in reversed(range(0, len(sold), _LEVELS_AT_ONCE)):
        rows = np.r_[front, sold[at : at + _LEVELS_AT_ONCE]]
        cells = np.ix_(rows, np.r_[front, sold[at:], stop:width])
        upper[cells] = np.linalg.qr(upper[cells], mode="r")
    return upper
