"""Coordinates as points on a plane. Degrees get an equirectangular projection, in miles."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from appraisal.arrays import FloatArray
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import Node
from appraisal.geo.degrees import MILES_PER_DEGREE, is_in_degrees, longitude_scale
from appraisal.serialization import stored_as

_MAX_COORDINATE = 1e15
_RADIUS_MULTIPLE = 30  # of the radius that holds 90% of the sales


@dataclass(frozen=True)
class MapPlane:
    """A plane centered on the sales. Projected coordinates keep their own unit."""

    east: str  # an expression, as is north
    north: str
    degrees: bool
    center: Annotated[tuple[float, float], stored_as("centre")] = (0, 0)
    # A point beyond this is a mistake, such as a lost minus sign.
    max_radius: Annotated[float, stored_as("reach")] = np.inf

    def __post_init__(self) -> None:
        if not (self.max_radius >= 0 and np.all(np.abs(self.center) < _MAX_COORDINATE)):
            raise ValueError("the plane has no center or radius")

    @property
    def nodes(self) -> list[Node]:
        return [parse_expression(self.east), parse_expression(self.north)]

    @property
    def _scale(self) -> FloatArray:
        if self.degrees:
            return np.array([MILES_PER_DEGREE * longitude_scale(self.center[1]), MILES_PER_DEGREE])
        return np.ones(2)

    def _read_coordinates(self, evaluator: Evaluator) -> FloatArray:
        coordinates = np.column_stack([evaluator.numbers(node) for node in self.nodes])
        evaluator.pop_flags(np.zeros(len(coordinates), bool))  # discarded: callers flag the NaNs
        is_valid = (np.abs(coordinates) < _MAX_COORDINATE).all(axis=1)
        coordinates[~is_valid | (coordinates == 0).all(axis=1)] = np.nan
        return coordinates

    def points(self, evaluator: Evaluator) -> FloatArray:
        """Return each row's point: NaN if it is blank, unreadable, (0, 0) or far off the map."""
        points: FloatArray = (self._read_coordinates(evaluator) - self.center) * self._scale
        points[np.hypot(*points.T) > self.max_radius] = np.nan
        return points

    def to_coordinates(self, points: FloatArray) -> FloatArray:
        return points / self._scale + self.center

    def centered_on(self, evaluator: Evaluator) -> "MapPlane | None":
        """Return the plane of these sales, or None if most have no location or all share one."""
        coordinates = self._read_coordinates(evaluator)
        known = coordinates[~np.isnan(coordinates[:, 0])]
        if len(known) < len(coordinates) / 2:
            return None
        east, north = np.median(known, axis=0).tolist()
        degrees = self.degrees and is_in_degrees(east, north)
        plane = MapPlane(self.east, self.north, degrees, (east, north))
        radius = _RADIUS_MULTIPLE * float(np.nanquantile(np.hypot(*plane.points(evaluator).T), 0.9))
        return replace(plane, max_radius=radius) if radius else None
