"""A market model's tables and maps."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from appraisal.approaches.market.display_tables import Printed, PrintedGrid
from appraisal.charts.figure import BLUE, ORANGE, PALETTE, Figure, axis, figure, inert
from appraisal.charts.scatter import DIVERGING, coloured_map
from appraisal.geo.degrees import stretch

_SALES = "#d3e5f1"
_LABEL_LENGTH, _MOST_LABELS = 12, 30


def table_figure(table: Printed) -> Figure:
    """The factors, over bars of the sales behind each."""
    entries = [entry for entry in table.entries if entry.at is not None or not table.is_curve]
    sizes = [entry.at for entry in entries if isinstance(entry.at, float)]
    skewed = len(sizes) > 8 and sizes[0] >= 0 and sizes[-1] > 5 * np.median(sizes)
    entries = [entry for entry in entries if entry.at or not skewed]  # a log axis has no zero
    names = [inert(entry.name) for entry in entries]
    x: list[Any] = [str(e.at) if table.role == "time" else e.at for e in entries]
    if not table.is_curve:
        x, ticks = names, [inert(entry.name[:_LABEL_LENGTH]) for entry in entries]
        across = axis(table.title, type="category", showgrid=False, automargin=True)
        across |= {"tickvals": x, "ticktext": ticks, "showticklabels": len(x) <= _MOST_LABELS}
    elif skewed:
        steps = {"dtick": "D2" if x[-1] < 100 * x[0] else 1, "minorloglabels": "complete"}
        across = axis(table.title, type="log", exponentformat="none", **steps)
    else:
        across = axis(table.title, type="date" if table.role == "time" else "linear")
    factors = {
        "type": "scatter",
        "mode": "lines+markers" if table.is_curve or table.direction else "markers",
        "x": x,
        "y": [entry.factor for entry in entries],
        "customdata": [[name, entry.sales] for name, entry in zip(names, entries, strict=True)],
        "line": {"color": BLUE, "width": 2},
        "marker": {"size": 7, "color": [ORANGE if entry.typical else BLUE for entry in entries]},
        "hovertemplate": "%{customdata[0]}: × %{y:.4f}<br>%{customdata[1]:,} sales<extra></extra>",
        "yaxis": "y2",
    }
    sales = [entry.sales for entry in entries]
    bars = {"type": "bar", "x": x, "y": sales, "marker": {"color": _SALES}, "hoverinfo": "skip"}
    if table.is_curve:  # bars would be as thin as the closest knots
        stems = {"symmetric": False, "array": [0] * len(x), "arrayminus": sales, "width": 0}
        bars |= {
            "type": "scatter",
            "mode": "none",
            "error_y": stems | {"color": _SALES, "thickness": 6},
        }
    hidden = axis("", visible=False, range=[0, 4 * max(*sales, 1)], fixedrange=True)
    return figure(
        [bars, factors], across, hidden, yaxis2=axis("Factor", overlaying="y", tickmode="auto")
    )


def grid_figure(grid: PrintedGrid) -> Figure:
    factors = np.array([own for _, own in grid.rows])
    reach = max(float(np.abs(factors - 1).max()), 0.02)
    cells = {
        "type": "heatmap",
        "x": [inert(name) for name in grid.columns],
        "y": [inert(name) for name, _ in grid.rows],
        "z": factors.tolist(),
        "zmin": 1 - reach,
        "zmax": 1 + reach,
        "colorscale": DIVERGING,
        "colorbar": {"thickness": 12},
        "hovertemplate": "%{y} with %{x}: × %{z:.4f}<extra></extra>",
    }
    plain = {"type": "category", "showgrid": False, "automargin": True}
    return figure(
        [cells], axis(grid.across, **plain), axis(grid.down, autorange="reversed", **plain)
    )


def location_map(sales: pd.DataFrame) -> Figure:
    factors = sales["location"].to_numpy()
    reach = max(float(np.quantile(np.abs(np.log(factors)), 0.97)), 0.05)
    drawn = coloured_map(
        sales["east"].to_numpy(),
        sales["north"].to_numpy(),
        pa.array(sales["parcel"]),
        np.log(factors),
        reach,
        factors,
    )
    ticks = np.linspace(-reach, reach, 5)
    drawn["data"][0]["marker"]["colorbar"] |= {
        "tickvals": ticks.tolist(),
        "ticktext": [f"× {factor:.2f}" for factor in np.exp(ticks)],
    }
    return drawn


def areas_map(sales: pd.DataFrame) -> Figure:
    placed = sales[sales["area"] > 0]
    drawn = placed.iloc[:: len(placed) // 4_000 + 1]
    middles = placed.groupby("area")[["east", "north"]].median()
    points = {
        "type": "scatter",
        "mode": "markers",
        "x": drawn["east"].tolist(),
        "y": drawn["north"].tolist(),
        "customdata": drawn["area"].tolist(),
        "marker": {
            "size": 5,
            "opacity": 0.6,
            "color": [PALETTE[int(n) % (len(PALETTE) - 1)] for n in drawn["area"]],
        },
        "hovertemplate": "Area %{customdata}<extra></extra>",
    }
    numbers = {
        "type": "scatter",
        "mode": "text",
        "x": middles["east"].tolist(),
        "y": middles["north"].tolist(),
        "texttemplate": [f"<b>{number:.0f}</b>" for number in middles.index],
        "textfont": {"shadow": "auto", "size": 13},
        "hoverinfo": "skip",
    }
    ratio = stretch(drawn["east"].to_numpy(), drawn["north"].to_numpy())
    return figure([points, numbers], axis("East"), axis("North", scaleanchor="x", scaleratio=ratio))
