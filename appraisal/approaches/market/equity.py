"""Noise in prices draws any fitted value toward the middle, which overvalues cheap properties.

A stretch multiplies each value by its ratio to the typical property's, to a small power.
"""

import numpy as np

from appraisal.arrays import FloatArray
from appraisal.ratios.statistics import ratio_statistics

# A little inside the IAAO's 1.03 and −0.05, since unseen sales will differ.
_PRD, _PRB = 1.026, -0.04
_MOST_COD_COST = 1.01
_POWERS = np.arange(0, 0.1501, 0.005)


def least_stretch(values: FloatArray, effects: FloatArray, prices: FloatArray) -> float:
    """The smallest power that brings PRD and PRB into range, unless it costs uniformity."""
    best, chosen = np.inf, 0.0
    for power in _POWERS.round(3).tolist():
        found = ratio_statistics(values * np.exp(power * effects), prices)
        if found.cod > best * _MOST_COD_COST:
            break
        best, chosen = min(best, found.cod), power
        if not (found.prd > _PRD or found.prb < _PRB):
            break
    return chosen
