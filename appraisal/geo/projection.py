"""Coordinates as points on a plane."""

from dataclasses import dataclass

import numpy as np

from appraisal.arrays import FloatArray
from appraisal.formula.functions import parse_expression
from appraisal.formula.scope import Scope
from appraisal.formula.syntax import Node
from appraisal.geo.degrees import MILES_A_DEGREE, in_degrees, squeeze_at

_FURTHEST = 1e15
_STRAY = 30  # times as far from the centre as nine sales in ten


@dataclass(frozen=True)
class Plane:
    """Centred on the sales. Degrees become miles; projected coordinates keep their unit."""

    east: str
    north: str
    degrees: bool
    centre: tuple[float, float] = (0, 0)
    reach: float = np.inf  # a point further out is a mistake, such as a lost minus sign

    def __post_init__(self) -> None:
        if not (self.reach >= 0 and np.all(np.abs(self.centre) < _FURTHEST)):
            raise ValueError("the plane has no centre or reach")

    @property
    def nodes(self) -> list[Node]:
        return [parse_expression(self.east), parse_expression(self.north)]

    @property
    def unit(self) -> FloatArray:
        return (
            MILES_A_DEGREE * np.array([squeeze_at(self.centre[1]), 1])
            if self.degrees
            else np.ones(2)
        )

    def coordinates(self, scope: Scope) -> FloatArray:
        """NaN where they are blank, unreadable, or the zeros that stand for unknown."""
        found = np.column_stack([scope.numbers(node) for node in self.nodes])
        scope.take_flags(np.zeros(len(found), bool))
        found[~(np.abs(found) < _FURTHEST).all(axis=1) | (found == 0).all(axis=1)] = np.nan
        return found

    def points(self, scope: Scope) -> FloatArray:
        points: FloatArray = (self.coordinates(scope) - self.centre) * self.unit
        points[np.hypot(*points.T) > self.reach] = np.nan
        return points

    def around(self, scope: Scope) -> "Plane | None":
        """The plane of these sales. None if most have no location, or all have the same."""
        found = self.coordinates(scope)
        known = found[~np.isnan(found[:, 0])]
        if len(known) < len(found) / 2:
            return None
        east, north = np.median(known, axis=0).tolist()
        degrees = self.degrees and in_degrees(east, north)
        plane = Plane(self.east, self.north, degrees, (east, north))
        reach = _STRAY * float(np.nanquantile(np.hypot(*plane.points(scope).T), 0.9))
        return Plane(self.east, self.north, degrees, (east, north), reach) if reach else None
