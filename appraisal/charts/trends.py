"""The price index."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from appraisal.charts.figure import BLUE, PALETTE, Figure, axis, figure, inert
from appraisal.trends.adjustment import EVERYWHERE, TimeIndex

_MOST_AREAS = 60


def _trace(name: str, index: TimeIndex, area: str, look: dict[str, Any]) -> dict[str, Any]:
    levels = (100 / np.array(index.factors[area])).round(2).tolist()
    return {
        "type": "scatter",
        "mode": "lines",
        "name": inert(name),
        "x": index.months,
        "y": [None if np.isnan(level) else level for level in levels],
        "line": look,
        "hovertemplate": "%{fullData.name}<br>%{x|%b %Y}: %{y:.1f}<extra></extra>",
    }


def index_figure(name: str, index: TimeIndex, others: Mapping[str, TimeIndex]) -> Figure:
    """The chosen index and its areas, beside what the other methods find."""
    areas = [area for area in index.factors if area != EVERYWHERE][:_MOST_AREAS]
    faint = {"color": "#b5d3e6", "width": 1}
    traces = [
        _trace(f"{index.by} {area}", index, area, faint) | {"showlegend": False} for area in areas
    ]
    for (other, found), colour, dash in zip(
        others.items(), PALETTE[1:], ("dash", "dot", "dashdot"), strict=False
    ):
        traces.append(_trace(other, found, EVERYWHERE, {"color": colour, "width": 2, "dash": dash}))
    traces.append(_trace(name, index, EVERYWHERE, {"color": BLUE, "width": 3}))
    up = axis("Price level (valuation date = 100)")
    return figure(traces, axis("Month of sale", type="date"), up, showlegend=True)
