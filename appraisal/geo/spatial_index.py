"""Cells of nearby points, and the search for the nearest."""

from typing import Any

import numpy as np

from appraisal.arrays import FloatArray, IntArray


def cells_of(points: FloatArray, count: int) -> list[IntArray]:
    """Compact cells with equal numbers of points, from halving along the widest direction."""
    rows, sizes = np.arange(len(points)), np.array([len(points)])
    parts = np.array([np.clip(count, 1, len(points))])  # that each stretch of rows is to make
    while parts.max() > 1:
        starts, cell = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(sizes)), sizes)
        own = points[rows] - points[rows[starts]][cell]
        spread = (
            np.add.reduceat(own**2, starts) - np.add.reduceat(own, starts) ** 2 / sizes[:, None]
        )
        along = own[np.arange(len(rows)), spread.argmax(axis=1)[cell]]
        rows = rows[np.argsort(cell + along / (3 * np.abs(along).max() or 1), kind="stable")]
        first = sizes * (parts // 2) // parts
        sizes, parts = (
            np.column_stack([half, whole - half]).ravel()
            for half, whole in ((first, sizes), (parts // 2, parts))
        )
        sizes, parts = sizes[parts > 0], parts[parts > 0]
    return np.split(rows, np.cumsum(sizes)[:-1])


def cell_means(values: FloatArray, cells: list[IntArray]) -> FloatArray:
    sizes = np.array([len(cell) for cell in cells])
    totals = np.add.reduceat(values[np.concatenate(cells)], np.cumsum(sizes) - sizes)
    means: FloatArray = (totals.T / sizes).T
    return means


class Finder:
    def __init__(self, points: FloatArray) -> None:
        from scipy.spatial import KDTree  # slow to load, and many commands never search

        self._tree: Any = KDTree(points, balanced_tree=False)

    def nearest(self, points: FloatArray, count: int = 1) -> tuple[FloatArray, IntArray]:
        """Distances and positions: a row for each point, the nearest first."""
        distances, found = self._tree.query(points, list(range(1, min(count, self._tree.n) + 1)))
        return distances, found
