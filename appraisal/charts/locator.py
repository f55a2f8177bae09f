"""Where a parcel's comparables lie about it. The page draws it as SVG, so that it prints."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

SIZE = 320
_MARGIN = 16
_APART = 17  # the least distance between two pins, so that each can be read


@dataclass(frozen=True)
class Pin:
    label: str
    x: float
    y: float
    true_x: float  # where it would be, had it not been moved off another
    true_y: float


@dataclass(frozen=True)
class Locator:
    pins: list[Pin]
    ring: float  # a round distance from the subject, which is in the middle
    radius: float  # of that ring, as drawn


def locate(places: Mapping[str, tuple[float, float]]) -> Locator | None:
    """From each one's distance east and north of the subject."""
    known = {label: place for label, place in places.items() if math.isfinite(sum(place))}
    if not known:
        return None
    reach = max(math.hypot(*place) for place in known.values()) or 0.1
    scale, middle = (SIZE / 2 - _MARGIN) / reach, SIZE / 2
    power = 10 ** math.floor(math.log10(reach))
    ring = max(step * power for step in (0.5, 1, 2, 5) if step * power <= reach)
    pins, taken = [], [(middle, middle)]
    for label, (east, north) in known.items():
        true = spot = middle + east * scale, middle - north * scale
        turn = 0
        while any(math.dist(spot, other) < _APART for other in taken) or not all(
            8 < n < SIZE - 8 for n in spot
        ):
            turn += 1
            away = 5 * math.sqrt(turn)
            spot = true[0] + away * math.cos(2.4 * turn), true[1] + away * math.sin(2.4 * turn)
        taken.append(spot)
        pins.append(Pin(label, *(round(n, 1) for n in (*spot, *true))))
    return Locator(pins, ring, round(ring * scale, 1))
