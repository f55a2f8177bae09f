"""A degree of longitude shrinks toward the pole. Projected feet and metres do not."""

import numpy as np

from appraisal.arrays import FloatArray

MILES_A_DEGREE = 69.09


def in_degrees(east: float, north: float) -> bool:
    return max(abs(east), abs(north)) <= 180


def squeeze_at(latitude: float) -> float:
    return max(float(np.cos(np.radians(latitude))), 0.1)


def stretch_at(east: float, north: float) -> float:
    """How much longer a unit north is than a unit east."""
    return 1 / squeeze_at(north) if in_degrees(east, north) else 1


def stretch(east: FloatArray, north: FloatArray) -> float:
    return stretch_at(float(np.median(east)), float(np.median(north)))
