"""Distances in degrees. A degree of longitude is cos(latitude) times a degree of latitude."""

import numpy as np

from appraisal.arrays import FloatArray

MILES_PER_DEGREE = 69.09  # of latitude


def is_in_degrees(east: float, north: float) -> bool:
    """Return whether coordinates look like degrees, and not like projected feet or meters."""
    return max(abs(east), abs(north)) <= 180


def longitude_scale(latitude: float) -> float:
    return max(float(np.cos(np.radians(latitude))), 0.1)  # never zero, even at a pole


def aspect_ratio_at(east: float, north: float) -> float:
    """Return how many times longer a unit north is than a unit east."""
    return 1 / longitude_scale(north) if is_in_degrees(east, north) else 1


def map_aspect_ratio(east: FloatArray, north: FloatArray) -> float:
    """Return the aspect ratio at the median of the points."""
    return aspect_ratio_at(float(np.median(east)), float(np.median(north)))
