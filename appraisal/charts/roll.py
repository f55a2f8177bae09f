"""A heat map of a roll's values, or of their change."""

from typing import Any

import numpy as np

from appraisal.charts.figure import BLUE, DOLLAR_TICKS, ORANGE, Figure, make_figure
from appraisal.roll.areas import ValueGrid


def roll_map(grid: ValueGrid, show_change: bool) -> Figure:
    """Draw the grid. Change is colored around its median, so a rising market is not one color."""
    squares = grid.change if show_change else grid.mean_value
    low, median, high = np.nanquantile(squares, [0.03, 0.5, 0.97]).tolist()
    tick_format: dict[str, Any]
    if show_change:
        half_range = max(median - low, high - median, 0.01)
        low, high = median - half_range, median + half_range
        colors = [[0, BLUE], [0.5, "#ecebe6"], [1, ORANGE]]
        hover, tick_format = "Change: %{z:+.1%}", {"tickformat": "+.0%"}
    else:
        colors = [[0, "#dcebf5"], [1, "#06365a"]]
        hover, tick_format = "Mean value: %{z:$,.0f}", DOLLAR_TICKS
    rounded = squares.round(4 if show_change else 0).astype(object)
    rounded[np.isnan(squares)] = None
    trace = {
        "type": "heatmap",
        "x": grid.x.tolist(),
        "y": grid.y.tolist(),
        "z": rounded.tolist(),
        "zmin": low,
        "zmax": high,
        "colorscale": colors,
        "customdata": grid.parcels.tolist(),
        "hoverongaps": False,
        "hovertemplate": f"{hover}<br>Parcels: %{{customdata:,}}<extra></extra>",
        "colorbar": {"thickness": 12, "outlinewidth": 0} | tick_format,
    }
    y_axis = {"visible": False, "scaleanchor": "x", "scaleratio": float(grid.aspect_ratio)}
    return make_figure([trace], {"visible": False}, y_axis, margin={"l": 0, "r": 0, "t": 8, "b": 8})
