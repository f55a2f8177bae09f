"""Charts of a market model's tables, and maps of its location factor and market areas."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from appraisal.approaches.market.display_tables import FactorGrid, FactorTable
from appraisal.approaches.market.variables import TableRole
from appraisal.charts.figure import (
    BLUE,
    ORANGE,
    PALETTE,
    Figure,
    escape_label,
    make_axis,
    make_figure,
)
from appraisal.charts.scatter import DIVERGING_COLORS, diverging_map
from appraisal.geo.degrees import map_aspect_ratio

_BAR_COLOR = "#d3e5f1"
_MAX_LABEL_LENGTH = 12
_MAX_LABELS = 30
_MAX_MAP_POINTS = 4_000


def table_figure(table: FactorTable) -> Figure:
    """Return a chart of the factors, over bars of the sales behind each."""
    rows = [row for row in table.entries if row.x is not None or not table.is_curve]
    knots = [row.x for row in rows if isinstance(row.x, float)]
    is_skewed = len(knots) > 8 and knots[0] >= 0 and knots[-1] > 5 * np.median(knots)
    if is_skewed:  # it gets a log axis, which has no zero
        rows = [row for row in rows if row.x]
    names = [escape_label(row.name) for row in rows]
    x: list[Any] = [row.x for row in rows]
    if not table.is_curve:
        x = names
        ticks = [escape_label(row.name[:_MAX_LABEL_LENGTH]) for row in rows]
        x_axis = make_axis(table.title, type="category", showgrid=False, automargin=True)
        x_axis |= {"tickvals": x, "ticktext": ticks, "showticklabels": len(x) <= _MAX_LABELS}
    elif table.role is TableRole.TIME:
        x = [str(date) for date in x]
        x_axis = make_axis(table.title, type="date")
    elif is_skewed:
        x_axis = make_axis(table.title, type="log", exponentformat="none")
        x_axis["minorloglabels"] = "complete"
        x_axis["dtick"] = "D2" if x[-1] < 100 * x[0] else 1  # at 1, 2 and 5, or at powers of ten
    else:
        x_axis = make_axis(table.title, type="linear")
    factors = {
        "type": "scatter",
        "mode": "lines+markers" if table.is_curve or table.direction else "markers",
        "x": x,
        "y": [row.factor for row in rows],
        "customdata": [[name, row.sales] for name, row in zip(names, rows, strict=True)],
        "line": {"color": BLUE, "width": 2},
        "marker": {"size": 7, "color": [ORANGE if row.typical else BLUE for row in rows]},
        "hovertemplate": "%{customdata[0]}: × %{y:.4f}<br>%{customdata[1]:,} sales<extra></extra>",
        "yaxis": "y2",
    }
    sales = [row.sales for row in rows]
    bars = {"type": "bar", "x": x, "y": sales, "marker": {"color": _BAR_COLOR}, "hoverinfo": "skip"}
    if table.is_curve:  # bars would be as thin as the closest knots, so error bars stand in
        stems = {"symmetric": False, "array": [0] * len(x), "arrayminus": sales, "width": 0}
        stems |= {"color": _BAR_COLOR, "thickness": 6}
        bars |= {"type": "scatter", "mode": "none", "error_y": stems}
    sales_axis = make_axis("", visible=False, range=[0, 4 * max(*sales, 1)], fixedrange=True)
    factor_axis = make_axis("Factor", overlaying="y", tickmode="auto")
    return make_figure([bars, factors], x_axis, sales_axis, yaxis2=factor_axis)


def two_way_figure(grid: FactorGrid) -> Figure:
    """Return a heat map of a two-way table's factors."""
    factors = np.array([row for _, row in grid.rows])
    color_range = max(float(np.abs(factors - 1).max()), 0.02)
    heatmap = {
        "type": "heatmap",
        "x": [escape_label(name) for name in grid.columns],
        "y": [escape_label(name) for name, _ in grid.rows],
        "z": factors.tolist(),
        "zmin": 1 - color_range,
        "zmax": 1 + color_range,
        "colorscale": DIVERGING_COLORS,
        "colorbar": {"thickness": 12},
        "hovertemplate": "%{y} with %{x}: × %{z:.4f}<extra></extra>",
    }
    options = {"type": "category", "showgrid": False, "automargin": True}
    y_axis = make_axis(grid.row_title, autorange="reversed", **options)
    return make_figure([heatmap], make_axis(grid.column_title, **options), y_axis)


def location_map(sales: pd.DataFrame) -> Figure:
    """Return a map of a run's sales, colored by their location factors on a log scale."""
    factors = sales["location"].to_numpy()
    color_range = max(float(np.quantile(np.abs(np.log(factors)), 0.97)), 0.05)
    east, north = sales["east"].to_numpy(), sales["north"].to_numpy()
    parcels = pa.array(sales["parcel"])
    chart = diverging_map(east, north, parcels, np.log(factors), color_range, factors)
    ticks = np.linspace(-color_range, color_range, 5)
    labels = [f"× {factor:.2f}" for factor in np.exp(ticks)]
    chart["data"][0]["marker"]["colorbar"] |= {"tickvals": ticks.tolist(), "ticktext": labels}
    return chart


def market_areas_map(sales: pd.DataFrame) -> Figure:
    """Return a map of a run's sales, colored and labeled by market area."""
    located = sales[sales["area"] > 0]
    sample = located.iloc[:: len(located) // _MAX_MAP_POINTS + 1]
    centers = located.groupby("area")[["east", "north"]].median()
    colors = [PALETTE[int(area) % (len(PALETTE) - 1)] for area in sample["area"]]
    points = {
        "type": "scatter",
        "mode": "markers",
        "x": sample["east"].tolist(),
        "y": sample["north"].tolist(),
        "customdata": sample["area"].tolist(),
        "marker": {"size": 5, "opacity": 0.6, "color": colors},
        "hovertemplate": "Area %{customdata}<extra></extra>",
    }
    labels = {
        "type": "scatter",
        "mode": "text",
        "x": centers["east"].tolist(),
        "y": centers["north"].tolist(),
        "texttemplate": [f"<b>{area:.0f}</b>" for area in centers.index],
        "textfont": {"shadow": "auto", "size": 13},
        "hoverinfo": "skip",
    }
    ratio = map_aspect_ratio(sample["east"].to_numpy(), sample["north"].to_numpy())
    y_axis = make_axis("North", scaleanchor="x", scaleratio=ratio)
    return make_figure([points, labels], make_axis("East"), y_axis)
