"""Market areas: contiguous parts of the map with a similar price level, by Ward's clustering."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from appraisal.arrays import FloatArray, IntArray
from appraisal.formula.evaluator import Evaluator
from appraisal.geo.projection import MapPlane
from appraisal.geo.spatial_index import NearestNeighbors, cell_means, partition_points
from appraisal.tables.levels import BLANK_CODE, Levels

_SALES_PER_CELL = 15
_MAX_CELLS = 600
_MAX_AREAS = 60
_ADJACENT_CELLS = 5  # the nearest, counting the cell itself


@dataclass(frozen=True)
class MarketAreas:
    """Each cell's center and area. A parcel takes its nearest cell's area."""

    plane: MapPlane
    east: tuple[float, ...]
    north: tuple[float, ...]
    area: tuple[int, ...]  # numbered from 1, which has the lowest price level

    def __post_init__(self) -> None:
        if not (
            len(self.east) == len(self.north) == len(self.area) > 0
            and np.all(np.abs([self.east, self.north]) < 1e150)  # so that squares do not overflow
            and 1 <= min(self.area) <= max(self.area) <= len(self.area)
        ):
            raise ValueError("each center needs an east, a north and an area")

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"Area {number}" for number in range(1, max(self.area) + 1))

    @cached_property
    def _index(self) -> NearestNeighbors:
        return NearestNeighbors(np.column_stack([self.east, self.north]))

    def levels(self, evaluator: Evaluator) -> Levels:
        """Return each row's area, which is blank if it has no location."""
        points = self.plane.points(evaluator)
        located = ~np.isnan(points[:, 0])
        codes = np.full(len(points), BLANK_CODE)
        codes[located] = np.array(self.area)[self._index.query(points[located])[1][:, 0]] - 1
        return Levels(codes, self.names)


def cluster_market_areas(plane: MapPlane, points: FloatArray, levels: FloatArray) -> MarketAreas:
    """Return about √n / 3 areas, at most 60, given the points and log price levels of n sales."""
    located = ~np.isnan(points[:, 0])
    points, levels = points[located], levels[located]
    cells = partition_points(points, min(len(points) // _SALES_PER_CELL, _MAX_CELLS))
    centers, means = cell_means(points, cells), cell_means(levels, cells)
    clusters = _ward_clusters(centers, means, int(np.clip(np.sqrt(len(points)) / 3, 1, _MAX_AREAS)))
    ranks = np.argsort(np.argsort(np.bincount(clusters, means) / np.bincount(clusters)))
    east, north = centers.round(4).T.tolist()
    return MarketAreas(plane, tuple(east), tuple(north), tuple((ranks[clusters] + 1).tolist()))


def _ward_clusters(centers: FloatArray, means: FloatArray, n_clusters: int) -> IntArray:
    """Return each cell's cluster. Each merge is of the adjacent pair with the least Ward cost."""
    clusters = np.arange(len(means))
    sizes = np.ones(len(means))
    means = means.copy()
    _, adjacent = NearestNeighbors(centers).query(centers, _ADJACENT_CELLS)
    edges = np.array([np.repeat(clusters, adjacent.shape[1]), adjacent.ravel()])
    for _ in range(len(means) - n_clusters):
        a, b = clusters[edges[:, clusters[edges[0]] != clusters[edges[1]]]]
        if not len(a):
            break
        # Ward's cost, with 0.001 added so that small clusters merge first and no area is tiny.
        best = (((means[a] - means[b]) ** 2 + 1e-3) / (1 / sizes[a] + 1 / sizes[b])).argmin()
        pair = [a[best], b[best]]
        means[a[best]] = np.average(means[pair], weights=sizes[pair])
        sizes[a[best]] += sizes[b[best]]
        clusters[clusters == b[best]] = a[best]
    return np.unique(clusters, return_inverse=True)[1]
