"""Market areas: stretches of the map with a like price level."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from appraisal.arrays import FloatArray, IntArray
from appraisal.formula.scope import Scope
from appraisal.geo.projection import Plane
from appraisal.geo.spatial_index import Finder, cell_means, cells_of
from appraisal.tables.levels import BLANK, Levels

_SALES_A_CELL, _MOST_CELLS = 15, 600
_ADJOINING = 5


@dataclass(frozen=True)
class MarketAreas:
    """A parcel is in the area of the nearest centre. Area 1 is the cheapest."""

    plane: Plane
    east: tuple[float, ...]
    north: tuple[float, ...]
    area: tuple[int, ...]

    def __post_init__(self) -> None:
        if not (
            len(self.east) == len(self.north) == len(self.area) > 0
            and np.all(np.abs([self.east, self.north]) < 1e150)
            and 1 <= min(self.area) <= max(self.area) <= len(self.area)
        ):
            raise ValueError("each centre needs an east, a north and an area")

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"Area {number}" for number in range(1, max(self.area) + 1))

    @cached_property
    def _finder(self) -> Finder:
        return Finder(np.column_stack([self.east, self.north]))

    def levels(self, scope: Scope) -> Levels:
        points = self.plane.points(scope)
        placed, codes = ~np.isnan(points[:, 0]), np.full(len(points), BLANK)
        codes[placed] = np.array(self.area)[self._finder.nearest(points[placed])[1][:, 0]] - 1
        return Levels(codes, self.names)


def draw_areas(plane: Plane, points: FloatArray, levels: FloatArray) -> MarketAreas:
    """From each sale's place and the log of its price level."""
    placed = ~np.isnan(points[:, 0])
    points, levels = points[placed], levels[placed]
    cells = cells_of(points, min(len(points) // _SALES_A_CELL, _MOST_CELLS))
    centres, means = cell_means(points, cells), cell_means(levels, cells)
    groups = _merged(centres, means, int(np.clip(np.sqrt(len(points)) / 3, 1, 60)))
    ranks = np.argsort(np.argsort(np.bincount(groups, means) / np.bincount(groups)))
    east, north = centres.round(4).T.tolist()
    return MarketAreas(plane, tuple(east), tuple(north), tuple((ranks[groups] + 1).tolist()))


def _merged(centres: FloatArray, means: FloatArray, count: int) -> IntArray:
    """Ward's method, joining only groups that adjoin."""
    groups, sizes, means = np.arange(len(means)), np.ones(len(means)), means.copy()
    near = Finder(centres).nearest(centres, _ADJOINING)[1]
    pairs = np.array([np.repeat(groups, near.shape[1]), near.ravel()])
    for _ in range(len(means) - count):
        one, other = groups[pairs[:, groups[pairs[0]] != groups[pairs[1]]]]
        if not len(one):
            break
        # The small constant lets a stray cell join first, so that no area is tiny.
        costs = ((means[one] - means[other]) ** 2 + 1e-3) / (1 / sizes[one] + 1 / sizes[other])
        kept, gone = joined = [one[costs.argmin()], other[costs.argmin()]]
        means[kept] = np.average(means[joined], weights=sizes[joined])
        sizes[kept] += sizes[gone]
        groups[groups == gone] = kept
    return np.unique(groups, return_inverse=True)[1]
