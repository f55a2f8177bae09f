"""Clouds of sales that draw quickly at any size and hide no outlier."""

from typing import Any

import numpy as np

from appraisal.arrays import FloatArray, IntArray, TextArray
from appraisal.charts.figure import BLUE, ORANGE, Figure, axis, figure, inert
from appraisal.geo.degrees import stretch

DIVERGING = ((0, ORANGE), (0.5, "#dfe3e8"), (1, BLUE))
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


def coloured_map(
    east: FloatArray,
    north: FloatArray,
    parcels: TextArray,
    colours: FloatArray,
    reach: float,
    shown: FloatArray,
) -> Figure:
    """Orange at −reach and blue at +reach. The most extreme are always drawn."""
    placed = np.flatnonzero(~np.isnan(east + north))
    drawn = placed[points_to_draw(east[placed], north[placed])]
    drawn = np.union1d(drawn, placed[np.argsort(-np.abs(colours[placed]))[:200]])
    points = cloud(east[drawn], north[drawn], parcels.take(drawn), "<br>%{customdata:.2f}", False)
    points["customdata"] = shown[drawn].round(2).tolist()
    points["marker"] |= {
        "color": colours[drawn].round(3).tolist(),
        "colorscale": DIVERGING,
        "cmin": -reach,
        "cmax": reach,
        "opacity": 0.9,
        "colorbar": {"thickness": 12},
    }
    up = axis("North", scaleanchor="x", scaleratio=stretch(east[drawn], north[drawn]))
    return figure([points], axis("East"), up)
