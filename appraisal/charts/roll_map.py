"""A roll on a map."""

from typing import Any

import numpy as np

from appraisal.arrays import FloatArray
from appraisal.charts.figure import BLUE, DOLLARS, ORANGE, Figure, figure
from appraisal.roll.areas import Surface

_BARE = {"visible": False}


def roll_map(surface: Surface, of_change: bool) -> Figure:
    """Change is coloured about its median, so a rising market does not paint all one colour."""
    figures = surface.change if of_change else surface.value
    low, middle, high = np.nanquantile(figures, [0.03, 0.5, 0.97]).tolist()
    reach = max(middle - low, high - middle, 0.01)
    look: dict[str, Any] = (
        {
            "colorscale": [[0, BLUE], [0.5, "#ecebe6"], [1, ORANGE]],
            "zmin": middle - reach,
            "zmax": middle + reach,
        }
        if of_change
        else {"colorscale": [[0, "#dcebf5"], [1, "#06365a"]], "zmin": low, "zmax": high}
    )
    said = "Change: %{z:+.1%}" if of_change else "Mean value: %{z:$,.0f}"
    squares = {
        "type": "heatmap",
        "x": surface.x.tolist(),
        "y": surface.y.tolist(),
        "z": _with_gaps(figures.round(4 if of_change else 0)),
        "customdata": surface.parcels.tolist(),
        "hoverongaps": False,
        "hovertemplate": f"{said}<br>Parcels: %{{customdata:,}}<extra></extra>",
        "colorbar": {"thickness": 12, "outlinewidth": 0}
        | ({"tickformat": "+.0%"} if of_change else DOLLARS),
    }
    upright = _BARE | {"scaleanchor": "x", "scaleratio": float(surface.stretch)}
    return figure([squares | look], _BARE, upright, margin={"l": 0, "r": 0, "t": 8, "b": 8})


def _with_gaps(grid: FloatArray) -> list[list[float | None]]:
    return [[cell if cell == cell else None for cell in row] for row in grid.tolist()]
