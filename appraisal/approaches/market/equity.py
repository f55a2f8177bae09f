"""The vertical equity correction: adjusted value = value × (value / typical value) ** exponent.

Regression toward the mean overvalues inexpensive properties, and a small exponent offsets that.
"""

import numpy as np

from appraisal.arrays import FloatArray
from appraisal.ratios.statistics import ratio_statistics

_MAX_PRD = 1.026  # a little inside the IAAO's 1.03, since new sales will differ
_MIN_PRB = -0.04  # likewise, inside −0.05
_MAX_COD_RATIO = 1.01  # to the lowest COD of any smaller exponent
_EXPONENTS = np.arange(0, 0.1501, 0.005).round(3).tolist()


def choose_equity_exponent(values: FloatArray, effects: FloatArray, prices: FloatArray) -> float:
    """Return the smallest exponent that brings PRD and PRB into range, or the last the COD allows.

    `effects` is ln(value / typical value), without the time effect. The exponent is at most 0.15.
    """
    best_cod = np.inf
    chosen = 0.0
    for exponent in _EXPONENTS:
        ratios = ratio_statistics(values * np.exp(exponent * effects), prices)
        if ratios.cod > best_cod * _MAX_COD_RATIO:
            break
        best_cod = min(best_cod, ratios.cod)
        chosen = exponent
        if not (ratios.prd > _MAX_PRD or ratios.prb < _MIN_PRB):
            break
    return chosen
