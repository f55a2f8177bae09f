"""The R factor of [X y], with a term of hundreds of levels absorbed as fixed effects.

No sale is at two levels, so that term's columns are orthogonal. They are projected out of the
others (the within transformation), and only the few other columns go through the QR.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from appraisal.approaches.least_squares import r_factor
from appraisal.approaches.regression.matrix import DesignMatrix
from appraisal.arrays import FloatArray, IntArray
from appraisal.progress import Progress, no_progress

MIN_LEVELS_TO_ABSORB = 100  # with fewer, the plain QR is as quick
_LEVELS_PER_ROTATION = 32


def design_r_factor(
    matrix: DesignMatrix,
    columns: IntArray,
    y: FloatArray,
    weights: FloatArray | None,
    progress: Progress = no_progress,
) -> FloatArray:
    """Return the R factor of those columns of X, which must be ascending, followed by y."""

    def blocks(wanted: IntArray) -> Iterator[tuple[slice, FloatArray]]:
        done = 0
        for block in matrix.row_blocks(wanted, y, weights):
            progress(done / len(y), "Fitting")
            yield slice(done, done + len(block)), block
            done += len(block)

    start, stop, widest = max(matrix.spans(), key=lambda span: span[1] - span[0])
    first, end = np.searchsorted(columns, [start, stop]).tolist()
    if widest.level_index is None or end - first < MIN_LEVELS_TO_ABSORB:
        return r_factor(block for _, block in blocks(columns))
    levels = columns[first:end] - start
    others = np.delete(columns, slice(first, end))
    quantity = widest.quantity if weights is None else widest.quantity * np.sqrt(weights)
    norms = np.sqrt(widest.sum_by_level(quantity**2, stop - start))[levels]
    basis = sparse.csr_array(
        (quantity, widest.level_index, np.arange(len(y) + 1)), (len(y), stop - start)
    )
    basis = basis[:, levels] @ sparse.diags_array(1 / np.where(norms > 0, norms, 1))  # orthonormal
    projections = np.zeros((len(levels), len(others) + 1))
    for rows, block in blocks(others):
        projections += basis[rows].T @ block
    within = r_factor(block - basis[rows] @ projections for rows, block in blocks(others))
    return _restore_column_order(norms, projections, within, first)


def _restore_column_order(
    norms: FloatArray, projections: FloatArray, within: FloatArray, first: int
) -> FloatArray:
    """Return the R factor of [[diag(norms), projections], [0, within]], in the design's order.

    That order has the `first` columns of `within` ahead of the levels. From the last level back,
    the rows of a few levels are rotated against the `first` top rows. That clears their leading
    columns, and leaves them triangular in their own.
    """
    end = first + len(norms)
    width = len(norms) + len(within)
    leading = np.arange(first)
    others = np.r_[:first, end:width]
    with_sales = first + np.flatnonzero(norms)
    r = np.zeros((width, width))
    r[np.ix_(others, others)] = within
    r[with_sales, with_sales] = norms[with_sales - first]
    r[np.ix_(with_sales, others)] = projections[with_sales - first]
    for start in reversed(range(0, len(with_sales), _LEVELS_PER_ROTATION)):
        rows = np.r_[leading, with_sales[start : start + _LEVELS_PER_ROTATION]]
        cells = np.ix_(rows, np.r_[leading, with_sales[start:], end:width])
        r[cells] = np.linalg.qr(r[cells], mode="r")
    return r
