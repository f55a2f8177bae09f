"""Partition points into compact cells, and search for nearest neighbors."""

from typing import Any

import numpy as np

from appraisal.arrays import FloatArray, IntArray


def partition_points(points: FloatArray, n_cells: int) -> list[IntArray]:
    """Return the rows of near-equal cells, made by splitting each on the axis of most variance."""
    rows = np.arange(len(points))  # kept in order of cell
    sizes = np.array([len(points)])
    quotas = np.array([np.clip(n_cells, 1, len(points))])  # the cells that each is to become
    while quotas.max() > 1:
        starts = np.cumsum(sizes) - sizes
        cell = np.repeat(np.arange(len(sizes)), sizes)
        offsets = points[rows] - points[rows[starts]][cell]
        sums = np.add.reduceat(offsets, starts)
        sums_of_squares = np.add.reduceat(offsets**2, starts) - sums**2 / sizes[:, None]
        position = offsets[np.arange(len(rows)), sums_of_squares.argmax(axis=1)[cell]]
        # With positions scaled to within ±1/3, one sort orders the rows inside every cell.
        rows = rows[np.argsort(cell + position / (3 * np.abs(position).max() or 1), kind="stable")]
        first_sizes = sizes * (quotas // 2) // quotas
        sizes = np.column_stack([first_sizes, sizes - first_sizes]).ravel()
        quotas = np.column_stack([quotas // 2, quotas - quotas // 2]).ravel()
        sizes, quotas = sizes[quotas > 0], quotas[quotas > 0]
    return np.split(rows, np.cumsum(sizes)[:-1])


def cell_means(values: FloatArray, cells: list[IntArray]) -> FloatArray:
    sizes = np.array([len(cell) for cell in cells])
    totals = np.add.reduceat(values[np.concatenate(cells)], np.cumsum(sizes) - sizes)
    return np.asarray((totals.T / sizes).T)


class NearestNeighbors:
    """A k-d tree of points."""

    def __init__(self, points: FloatArray) -> None:
        from scipy.spatial import KDTree  # slow to load, and many commands never search

        self._tree: Any = KDTree(points, balanced_tree=False)

    def query(self, points: FloatArray, count: int = 1) -> tuple[FloatArray, IntArray]:
        """Return distances and indices, with a row for each point and the nearest first."""
        distances, indices = self._tree.query(points, list(range(1, min(count, self._tree.n) + 1)))
        return distances, indices
