"""Clouds of sales that draw quickly at any size and hide no outlier."""

from typing import Any

import numpy as np

from appraisal.arrays import FloatArray, IntArray, TextArray
from appraisal.charts.figure import BLUE, inert

MOST_POINTS = 2_500
_CELLS_ACROSS = 70


def points_to_draw(x: FloatArray, y: FloatArray) -> IntArray:
    """One point from every occupied cell of a grid, then an even sample to show the density."""
    if len(x) <= MOST_POINTS:
        return np.arange(len(x))
    column, row = (
        ((values - values.min()) / (np.ptp(values) or 1) * _CELLS_ACROSS).astype(np.intp)
        for values in (x, y)
    )
    occupant = np.full((_CELLS_ACROSS + 1) ** 2, -1)
    occupant[column * (_CELLS_ACROSS + 1) + row] = np.arange(len(x))
    extremes = [x.argmin(), x.argmax(), y.argmin(), y.argmax()]
    alone = np.union1d(occupant[occupant >= 0], extremes)
    sample = np.linspace(0, len(x) - 1, max(MOST_POINTS - len(alone), 0), dtype=np.intp)
    return np.union1d(alone, sample)


def cloud(
    x: FloatArray, y: FloatArray, parcels: TextArray, hover: str, thin: bool = True
) -> dict[str, Any]:
    drawn = points_to_draw(x, y) if thin else np.arange(len(x))
    return {
        "type": "scatter",
        "mode": "markers",
        "x": x[drawn].tolist(),
        "y": y[drawn].round(6).tolist(),
        "text": [inert(parcel or "") for parcel in parcels.take(drawn).to_pylist()],
        "marker": {"color": BLUE, "size": 5, "opacity": 0.45 if len(drawn) > 300 else 0.8},
        "hovertemplate": f"<b>%{{text}}</b>{hover}<extra></extra>",
    }
