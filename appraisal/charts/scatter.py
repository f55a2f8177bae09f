"""Scatter traces that draw quickly at any size, and hide no outlier."""

from typing import Any

import numpy as np

from appraisal.arrays import FloatArray, IntArray, TextArray
from appraisal.charts.figure import BLUE, ORANGE, Figure, escape_label, make_axis, make_figure
from appraisal.geo.degrees import map_aspect_ratio

DIVERGING_COLORS = ((0, ORANGE), (0.5, "#dfe3e8"), (1, BLUE))
MAX_POINTS = 2_500
_GRID_SIZE = 70


def points_to_draw(x: FloatArray, y: FloatArray) -> IntArray:
    """Return one point from each occupied cell of a grid, plus an even sample to show density."""
    if len(x) <= MAX_POINTS:
        return np.arange(len(x))
    point_in_cell = np.full((_GRID_SIZE + 1) ** 2, -1)
    point_in_cell[_grid_index(x) * (_GRID_SIZE + 1) + _grid_index(y)] = np.arange(len(x))
    extremes = [x.argmin(), x.argmax(), y.argmin(), y.argmax()]
    required = np.union1d(point_in_cell[point_in_cell >= 0], extremes)
    sample = np.linspace(0, len(x) - 1, max(MAX_POINTS - len(required), 0), dtype=np.intp)
    return np.union1d(required, sample)


def _grid_index(values: FloatArray) -> IntArray:
    return np.asarray((values - values.min()) / (np.ptp(values) or 1) * _GRID_SIZE, np.intp)


def scatter_trace(
    x: FloatArray, y: FloatArray, parcel_ids: TextArray, hover: str, thin: bool = True
) -> dict[str, Any]:
    """Return a Plotly trace of points. On hover it shows the parcel id, and then `hover`."""
    drawn = points_to_draw(x, y) if thin else np.arange(len(x))
    return {
        "type": "scatter",
        "mode": "markers",
        "x": x[drawn].tolist(),
        "y": y[drawn].round(6).tolist(),
        "text": [escape_label(parcel or "") for parcel in parcel_ids.take(drawn).to_pylist()],
        "marker": {"color": BLUE, "size": 5, "opacity": 0.45 if len(drawn) > 300 else 0.8},
        "hovertemplate": f"<b>%{{text}}</b>{hover}<extra></extra>",
    }


def diverging_map(
    east: FloatArray,
    north: FloatArray,
    parcel_ids: TextArray,
    color_values: FloatArray,
    limit: float,
    hover_values: FloatArray,
) -> Figure:
    """Return a map from orange at −limit to blue at +limit. The most extreme are always drawn."""
    located = np.flatnonzero(~np.isnan(east + north))
    extremes = located[np.argsort(-np.abs(color_values[located]))[:200]]
    drawn = np.union1d(located[points_to_draw(east[located], north[located])], extremes)
    x, y = east[drawn], north[drawn]
    trace = scatter_trace(x, y, parcel_ids.take(drawn), "<br>%{customdata:.2f}", thin=False)
    trace["customdata"] = hover_values[drawn].round(2).tolist()
    trace["marker"] |= {
        "color": color_values[drawn].round(3).tolist(),
        "colorscale": DIVERGING_COLORS,
        "cmin": -limit,
        "cmax": limit,
        "opacity": 0.9,
        "colorbar": {"thickness": 12},
    }
    y_axis = make_axis("North", scaleanchor="x", scaleratio=map_aspect_ratio(x, y))
    return make_figure([trace], make_axis("East"), y_axis)
