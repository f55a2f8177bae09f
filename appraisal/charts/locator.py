"""A map of the comparables around a subject parcel. The page draws it as SVG, so that it prints."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

_SIZE = 320  # the map's width and height, in pixels
_MARGIN = 16
_PIN_RADIUS = 8
_MIN_PIN_DISTANCE = 17
_GOLDEN_ANGLE = 2.4  # in radians; it spreads the points of a spiral evenly
_Point = tuple[float, float]


@dataclass(frozen=True)
class MapPin:
    """A labeled pin, in pixels. It is drawn away from its true position if that is crowded."""

    label: str
    x: float
    y: float
    true_x: float
    true_y: float


@dataclass(frozen=True)
class LocatorMap:
    """The pins, and a ring around the subject that shows the scale."""

    pins: list[MapPin]
    ring_distance: float  # a round distance on the ground
    ring_radius: float  # the same distance in pixels


def build_locator_map(offsets: Mapping[str, _Point]) -> LocatorMap | None:
    """Map each label by its distance east and north of the subject. Return None if none has one."""
    located = {label: offset for label, offset in offsets.items() if math.isfinite(sum(offset))}
    if not located:
        return None
    farthest = max(math.hypot(*offset) for offset in located.values()) or 0.1
    center = _SIZE / 2
    scale = (center - _MARGIN) / farthest
    magnitude = 10 ** math.floor(math.log10(farthest))
    ring = max(step * magnitude for step in (0.5, 1, 2, 5) if step * magnitude <= farthest)
    pins = []
    occupied = [(center, center)]
    for label, (east, north) in located.items():
        true_point = (center + east * scale, center - north * scale)
        point = _nearest_free_point(true_point, occupied)
        occupied.append(point)
        pins.append(MapPin(label, *(round(pixels, 1) for pixels in (*point, *true_point))))
    return LocatorMap(pins, ring, round(ring * scale, 1))


def _nearest_free_point(start: _Point, occupied: list[_Point]) -> _Point:
    """Spiral outward from `start` until a pin fits on the map without covering another."""
    step = 0
    while True:
        distance, angle = 5 * math.sqrt(step), _GOLDEN_ANGLE * step
        point = (start[0] + distance * math.cos(angle), start[1] + distance * math.sin(angle))
        on_map = all(_PIN_RADIUS < pixels < _SIZE - _PIN_RADIUS for pixels in point)
        if on_map and all(math.dist(point, other) >= _MIN_PIN_DISTANCE for other in occupied):
            return point
        step += 1
