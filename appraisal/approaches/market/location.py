"""The location factor: a smooth surface over the map, held at centres of many sales each."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from appraisal.approaches.market.variables import Position, Variable
from appraisal.arrays import FloatArray
from appraisal.formula.flags import Flag, FlagCode, Severity
from appraisal.formula.scope import Scope
from appraisal.geo.projection import Plane
from appraisal.geo.spatial_index import Finder, cell_means, cells_of
from appraisal.specification import Specification

_BLENDED = 5
_FEWEST_CENTRES = _BLENDED + 1


@dataclass(frozen=True)
class Site:
    """Where some parcels lie."""

    points: FloatArray  # NaN where nothing says
    position: Position
    flags: list[Flag]
    doubtful: FloatArray  # 1 where the surface is no guide, else 0


@dataclass(frozen=True)
class Surface:
    plane: Plane
    centres: tuple[tuple[float, float], ...]
    reach: float = np.inf  # from the nearest centre, well beyond that of any sale
    # Where a parcel with no coordinates is put: the middle of its neighbourhood's sales.
    middles: dict[int, tuple[float, float]] = field(default_factory=dict)
    effects: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if len(self.centres) < _FEWEST_CENTRES or len(self.effects) not in (0, len(self.centres)):
            raise ValueError("the surface's centres and effects do not match")

    @classmethod
    def over(
        cls, plane: Plane, scope: Scope, neighbourhood: Position | None, count: int
    ) -> "Surface":
        points = plane.points(scope)
        placed = ~np.isnan(points[:, 0])
        points = points[placed]
        centres = cell_means(points, cells_of(points, max(count, _FEWEST_CENTRES)))
        reach = 2 * float(Finder(centres).nearest(points)[0].max())
        middles = {}
        if neighbourhood:
            slots = neighbourhood.slots[0, placed]
            sales = np.bincount(slots)
            east, north = (np.bincount(slots, each) / np.maximum(sales, 1) for each in points.T)
            middles = {
                at: (float(east[at]), float(north[at])) for at in np.flatnonzero(sales).tolist()
            }
        return cls(plane, tuple(map(tuple, centres.tolist())), reach, middles)

    @cached_property
    def _finder(self) -> Finder:
        return Finder(np.array(self.centres))

    def site(self, scope: Scope, neighbourhood: Position | None) -> Site:
        points = self.plane.points(scope)
        lost = np.flatnonzero(np.isnan(points[:, 0]))
        if neighbourhood and len(lost):
            slots = neighbourhood.slots[0, lost].tolist()
            points[lost] = [self.middles.get(slot, (np.nan, np.nan)) for slot in slots]
        placed = ~np.isnan(points[:, 0])
        distances, centres = self._finder.nearest(np.nan_to_num(points), _BLENDED + 1)
        # A centre's share falls to nothing as another takes its place, so there are no steps.
        relative = distances[:, :-1] / np.maximum(distances[:, -1:], 1e-12)
        shares = (1 - relative) ** 2 / (relative + 0.15) + 1e-9
        shares *= (placed / shares.sum(axis=1))[:, None]
        far = placed & (distances[:, 0] > self.reach)
        columns = f"{self.plane.north} or {self.plane.east}"
        flags = [
            Flag(Severity.WARNING, FlagCode.PLACED_IN_NEIGHBORHOOD, lost[placed[lost]], columns),
            Flag(Severity.WARNING, FlagCode.TYPICAL_LOCATION, lost[~placed[lost]], columns),
            Flag(Severity.WARNING, FlagCode.FAR_FROM_SALES, np.flatnonzero(far)),
        ]
        doubtful = (far | ~placed).astype(np.float64)
        doubtful[lost[placed[lost]]] = 0.25
        position = Position(np.ascontiguousarray(centres[:, :-1].T), np.ascontiguousarray(shares.T))
        return Site(points, position, flags, doubtful)


def plane_of(spec: Specification, scope: Scope) -> Plane | None:
    if spec.longitude and spec.latitude:
        return Plane(spec.longitude, spec.latitude, degrees=True).around(scope)
    return Plane(spec.x, spec.y, degrees=False).around(scope) if spec.x and spec.y else None


def finest_neighbourhood(variables: Sequence[Variable]) -> int | None:
    sizes = {at: each.size for at, each in enumerate(variables) if each.role == "neighbourhood"}
    return max(sizes, key=sizes.__getitem__, default=None)
