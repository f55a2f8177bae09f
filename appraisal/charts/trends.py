"""The chart of a time index."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from appraisal.charts.figure import BLUE, PALETTE, Figure, escape_label, make_axis, make_figure
from appraisal.dictionary.definitions import NO_DICTIONARY, DataDictionary
from appraisal.dictionary.labels import label_level, label_term
from appraisal.trends.adjustment import ALL_AREAS, TimeIndex

_MAX_AREAS = 60


def _trace(name: str, index: TimeIndex, area: str, **line: Any) -> dict[str, Any]:
    levels = (100 / np.array(index.factors[area])).round(2).tolist()
    return {
        "type": "scatter",
        "mode": "lines",
        "name": escape_label(name),
        "x": index.months,
        "y": [None if np.isnan(level) else level for level in levels],
        "line": line,
        "hovertemplate": "%{fullData.name}<br>%{x|%b %Y}: %{y:.1f}<extra></extra>",
    }


def time_index_figure(
    name: str,
    index: TimeIndex,
    others: Mapping[str, TimeIndex],
    dictionary: DataDictionary = NO_DICTIONARY,
) -> Figure:
    """Return a chart of an index and its market areas, beside the other methods' indexes."""
    areas = [area for area in index.factors if area != ALL_AREAS][:_MAX_AREAS]
    by = index.by or ""
    traces = []
    for area in areas:
        label = f"{label_term(by, dictionary)} {label_level(by, area, dictionary)}"
        traces.append(_trace(label, index, area, color="#b5d3e6", width=1) | {"showlegend": False})
    for method, color, dash in zip(others, PALETTE[1:], ("dash", "dot", "dashdot"), strict=False):
        traces.append(_trace(method, others[method], ALL_AREAS, color=color, width=2, dash=dash))
    traces.append(_trace(name, index, ALL_AREAS, color=BLUE, width=3))
    y_axis = make_axis("Price level (valuation date = 100)")
    return make_figure(traces, make_axis("Month of sale", type="date"), y_axis, showlegend=True)
