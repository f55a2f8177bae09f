"""Location on the map: a smooth surface, and the characteristics of the surrounding properties.

Both are inverse-distance weighted averages. The surface averages effects that are fitted at the
centers of cells of sales. The surroundings average the nearest sold properties' characteristics.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Self, TypeAlias

import numpy as np

from appraisal.approaches.market.variables import SlotWeights, TableRole, TableVariable
from appraisal.arrays import FloatArray, IntArray
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.flags import Flag, FlagCode, Severity
from appraisal.geo.projection import MapPlane
from appraisal.geo.spatial_index import NearestNeighbors, cell_means, partition_points
from appraisal.serialization import stored_as

_PointsBySlot: TypeAlias = dict[int, tuple[float, float]]  # by the slot of a neighborhood
_MIN_CENTERS = 6  # a place averages the nearest five, and the sixth sets the bandwidth
_SURROUNDING_SALES = 12
_SPARE_SALES = 3  # also searched, so that a parcel that sold has as many neighbors as any other


@dataclass(frozen=True)
class SurfaceLookup:
    """Where some parcels lie on the surface."""

    points: FloatArray  # NaN where neither coordinates nor a neighborhood say
    slot_weights: SlotWeights  # over the surface's centers
    flags: list[Flag]
    uncertainty: FloatArray  # the share of the surface's variance that adds to the parcel's


@dataclass(frozen=True)
class LocationSurface:
    """A smooth location effect over the map."""

    plane: MapPlane
    centers: Annotated[tuple[tuple[float, float], ...], stored_as("centres")]
    # A parcel farther than this from every center is flagged.
    max_distance: Annotated[float, stored_as("reach")] = np.inf
    centroids: Annotated[_PointsBySlot, stored_as("middles")] = field(default_factory=dict)
    effects: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if len(self.centers) < _MIN_CENTERS or len(self.effects) not in (0, len(self.centers)):
            raise ValueError("the surface's centers and effects do not match")

    @classmethod
    def from_sales(
        cls,
        plane: MapPlane,
        evaluator: Evaluator,
        neighborhoods: SlotWeights | None,
        n_centers: int,
    ) -> Self:
        """Return a surface that covers the sales, and has no effects yet."""
        points = plane.points(evaluator)
        located = ~np.isnan(points[:, 0])
        points = points[located]
        centers = cell_means(points, partition_points(points, max(n_centers, _MIN_CENTERS)))
        max_distance = 2 * float(NearestNeighbors(centers).query(points)[0].max())
        centroids = {}
        if neighborhoods:
            slots = neighborhoods.slots[0, located]
            counts = np.bincount(slots)
            sums = np.column_stack([np.bincount(slots, axis) for axis in points.T])
            for slot in np.flatnonzero(counts).tolist():
                centroids[slot] = tuple((sums[slot] / counts[slot]).tolist())
        return cls(plane, tuple(map(tuple, centers.tolist())), max_distance, centroids)

    @cached_property
    def _index(self) -> NearestNeighbors:
        return NearestNeighbors(np.array(self.centers))

    def look_up(self, evaluator: Evaluator, neighborhoods: SlotWeights | None) -> SurfaceLookup:
        """Place each parcel. One with no coordinates goes to its neighborhood's centroid."""
        points = self.plane.points(evaluator)
        missing = np.flatnonzero(np.isnan(points[:, 0]))
        if neighborhoods and len(missing):
            slots = neighborhoods.slots[0, missing].tolist()
            points[missing] = [self.centroids.get(slot, (np.nan, np.nan)) for slot in slots]
        located = ~np.isnan(points[:, 0])
        distances, centers = self._index.query(np.nan_to_num(points), _MIN_CENTERS)
        # As in the modified Shepard method, a center's weight reaches zero just as another replaces
        # it, so the surface has no steps. The 0.15 keeps the weight finite at a center.
        relative = distances[:, :-1] / np.maximum(distances[:, -1:], 1e-12)
        weights = (1 - relative) ** 2 / (relative + 0.15) + 1e-9
        weights *= (located / weights.sum(axis=1))[:, None]
        far = located & (distances[:, 0] > self.max_distance)
        imputed = missing[located[missing]]
        columns = f"{self.plane.north} or {self.plane.east}"
        flags = [
            Flag(Severity.WARNING, FlagCode.PLACED_IN_NEIGHBORHOOD, imputed, columns),
            Flag(Severity.WARNING, FlagCode.TYPICAL_LOCATION, np.flatnonzero(~located), columns),
            Flag(Severity.WARNING, FlagCode.FAR_FROM_SALES, np.flatnonzero(far)),
        ]
        uncertainty = (far | ~located).astype(np.float64)
        uncertainty[imputed] = 0.25
        return SurfaceLookup(points, _from_neighbors(centers[:, :-1], weights), flags, uncertainty)


class Surroundings:
    """Finds the sold properties around a place, whose characteristics affect its value."""

    def __init__(self, places: FloatArray, parcels: IntArray) -> None:
        self._located = np.flatnonzero(~np.isnan(places[:, 0]))
        self._index = NearestNeighbors(places[self._located])
        self._parcels = parcels

    def weights(self, places: FloatArray, parcels: IntArray) -> SlotWeights:
        """Return each place's weights on the nearest sales of other parcels."""
        count = _SURROUNDING_SALES + _SPARE_SALES
        distances, nearest = self._index.query(np.nan_to_num(places), count)
        sales = self._located[nearest]
        used = self._parcels[sales] != parcels[:, None]
        used &= (used.cumsum(axis=1) <= _SURROUNDING_SALES) & ~np.isnan(places[:, :1])
        mean_distance = (distances * used).sum(axis=1, keepdims=True) / _SURROUNDING_SALES
        weights = used / (distances + mean_distance / 2 + 1e-6)  # no one neighbor dominates
        weights /= weights.sum(axis=1, keepdims=True) + 1e-12
        return _from_neighbors(sales, weights)


def _from_neighbors(neighbors: IntArray, weights: FloatArray) -> SlotWeights:
    return SlotWeights(np.ascontiguousarray(neighbors.T), np.ascontiguousarray(weights.T))


def finest_neighborhood(variables: Sequence[TableVariable]) -> int | None:
    """Return the index of the neighborhood variable with the most levels, if there is one."""
    indices = [i for i, variable in enumerate(variables) if variable.role is TableRole.NEIGHBORHOOD]
    return max(indices, key=lambda index: variables[index].size, default=None)
