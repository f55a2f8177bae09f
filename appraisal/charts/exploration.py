"""Charts for exploring a sample: scatterplots, maps, histograms, box plots and heat maps."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from appraisal.arrays import FloatArray, IntArray
from appraisal.charts.figure import (
    BLUE,
    DOLLAR_TICKS,
    ORANGE,
    PALETTE,
    TEXT_COLOR,
    Figure,
    escape_label,
    line_trace,
    make_axis,
    make_figure,
    tick_label,
)
from appraisal.charts.scatter import points_to_draw, scatter_trace
from appraisal.dictionary.definitions import NO_DICTIONARY, DataDictionary
from appraisal.dictionary.labels import label_level, label_term, label_with_unit
from appraisal.exploration.scatter import PlotAxis, ScatterFit, Scatterplot
from appraisal.exploration.statistics import COLLINEAR_R, CorrelationMatrix, DescriptiveStatistics
from appraisal.geo.degrees import map_aspect_ratio
from appraisal.tables.column import Column
from appraisal.tables.groups import rows_by_level
from appraisal.tables.levels import Levels

MILLISECONDS_PER_DAY = 86_400_000
_MAX_HEAT_MAP_COLUMNS = 30
_MAX_BARS = 40
_GRAY = "#a9b2bb"
_BAR_COLORS = {"Sales": BLUE, "Parcels": "#c3ccd5"}
_CATEGORY_AXIS = {"type": "category", "showgrid": False, "automargin": True}
_Trace: TypeAlias = dict[str, Any]


def _coordinates(variable: PlotAxis, values: FloatArray) -> FloatArray:
    """Return the values as Plotly takes them, with dates in milliseconds."""
    return values * MILLISECONDS_PER_DAY if variable.is_date else values


def _axis_layout(variable: PlotAxis) -> dict[str, Any]:
    if variable.levels:
        return make_axis(
            variable.title,
            tickvals=list(range(len(variable.levels))),
            ticktext=list(map(tick_label, variable.levels)),
            showgrid=False,
            automargin=True,
            tickfont={"size": 12 if len(variable.levels) < 40 else 8},
        )
    if variable.log:
        ticks = {"dtick": "D2", "tickformat": "$~s" if variable.dollars else ",~r"}
        return make_axis(variable.title, type="log", minorloglabels="complete", **ticks)
    style = DOLLAR_TICKS if variable.dollars else {"exponentformat": "none"}
    return make_axis(variable.title, type="date" if variable.is_date else "linear", **style)


def _hover_line(variable: PlotAxis, letter: str) -> str:
    if variable.levels:
        return ""
    if variable.is_date:
        letter += "|%B %-d, %Y"
    elif variable.dollars:
        letter += ":$,.0f"
    return f"<br>{escape_label(variable.title)}: %{{{letter}}}"


def _point_traces(
    plot: Scatterplot, color_by: Column | None, hover: str, dictionary: DataDictionary
) -> list[_Trace]:
    """Return the sales as one trace, or as one for each color."""
    x, y = plot.points
    drawn = points_to_draw(*plot.transformed_points)

    def make_trace(subset: IntArray) -> _Trace:
        rows = drawn[subset]
        xy = _coordinates(plot.x, x[rows]), _coordinates(plot.y, y[rows])
        trace = scatter_trace(*xy, plot.parcel_ids.take(rows), hover, thin=False)
        return trace | {"customdata": plot.row_numbers[rows].tolist(), "showlegend": False}

    if color_by is None:
        return [make_trace(np.arange(len(drawn)))]
    column = color_by.take(plot.positions[drawn])
    if column.kind == "number" and len(np.unique(column.values)) > len(PALETTE):
        return _color_by_number(make_trace, column, dictionary)
    return _color_by_level(make_trace, column, dictionary)


def _color_by_level(
    make_trace: Callable[[IntArray], _Trace], column: Column, dictionary: DataDictionary
) -> list[_Trace]:
    """Give the most common levels a color each, and draw the others beneath them in gray."""
    groups = dict(rows_by_level(column.levels()))
    common = sorted(groups, key=lambda level: -len(groups[level]))[: len(PALETTE)]
    traces: list[_Trace] = []
    if others := [rows for level, rows in groups.items() if level not in common]:
        traces.append(make_trace(np.concatenate(others)) | {"name": "Others", "showlegend": True})
        traces[-1]["marker"]["color"] = _GRAY
    for color, level in zip(PALETTE, [level for level in groups if level in common], strict=False):
        name = escape_label(label_level(column.name, level, dictionary))
        traces.append(make_trace(groups[level]) | {"name": name, "showlegend": True})
        traces[-1]["marker"] |= {"color": color, "opacity": 0.7}
    return traces


def _color_by_number(
    make_trace: Callable[[IntArray], _Trace], column: Column, dictionary: DataDictionary
) -> list[_Trace]:
    """Use a continuous color scale, and draw the blanks beneath it in gray."""
    known = ~np.isnan(column.values)
    blanks = make_trace(np.flatnonzero(~known))
    blanks["marker"]["color"] = _GRAY
    trace = make_trace(np.flatnonzero(known))
    low, high = np.quantile(column.values[known], [0.02, 0.98]).tolist()
    name = escape_label(label_with_unit(column.name, dictionary))
    trace["marker"] |= {
        "color": column.values[known].tolist(),
        "colorscale": "Viridis",
        "cmin": low,
        "cmax": high,
        "opacity": 0.8,
        "colorbar": {"title": {"text": name, "side": "right"}, "thickness": 12},
    }
    hover = f"<br>{name}: %{{marker.color:,.6~r}}"
    trace["hovertemplate"] = trace["hovertemplate"].replace("<extra>", f"{hover}<extra>")
    return [blanks, trace]


def scatter_figure(
    plot: Scatterplot,
    fit: ScatterFit,
    color_by: Column | None,
    bands: bool,
    dictionary: DataDictionary = NO_DICTIONARY,
) -> Figure:
    """Return a scatterplot with its fitted line or means, and optionally its prediction bands."""
    hover = _hover_line(plot.x, "x") + _hover_line(plot.y, "y")
    traces = _point_traces(plot, color_by, hover, dictionary)
    x, y = _coordinates(plot.x, fit.x).tolist(), _coordinates(plot.y, fit.y).tolist()
    color = ORANGE if color_by is None else TEXT_COLOR
    if plot.x.levels:
        marker = {"symbol": "diamond", "size": 10, "color": color}
        traces.append(line_trace(x, y) | {"mode": "markers", "marker": marker})
    else:
        traces.append(line_trace(x, y, color))
    for coverage, dash in zip(fit.bands if bands else (), ("dash", "dot"), strict=False):
        low, high = [_coordinates(plot.y, limit).tolist() for limit in fit.bands[coverage]]
        band = line_trace([*x, None, *x], [*low, None, *high], color)
        band["line"] |= {"width": 1, "dash": dash}
        traces.append(band | {"name": f"{coverage:.0%} band", "showlegend": True})
    x_axis, y_axis = _axis_layout(plot.x), _axis_layout(plot.y)
    return make_figure(traces, x_axis, y_axis, showlegend=True, dragmode="lasso")


def map_figure(
    plot: Scatterplot, color_by: Column | None, dictionary: DataDictionary = NO_DICTIONARY
) -> Figure:
    """Return a scatterplot of coordinates, at the same scale in both directions."""
    traces = _point_traces(plot, color_by, "", dictionary)
    aspect_ratio = map_aspect_ratio(*plot.points)
    y_axis = _axis_layout(plot.y) | {"scaleanchor": "x", "scaleratio": aspect_ratio}
    return make_figure(traces, _axis_layout(plot.x), y_axis, showlegend=True, dragmode="lasso")


def _bar_trace(name: str, x: list[Any], counts: IntArray, total: int | None) -> _Trace:
    """Return bars of the counts, or of their shares if there is a total."""
    number_format = "," if total is None else ".1%"
    return {
        "type": "bar",
        "x": x,
        "y": (counts if total is None else counts / max(total, 1)).tolist(),
        "name": name,
        "marker": {"color": _BAR_COLORS[name]},
        "hovertemplate": f"%{{x}}<br>{name}: %{{y:{number_format}}}<extra></extra>",
    }


def _bar_figure(traces: list[_Trace], x_axis: dict[str, Any]) -> Figure:
    y_axis = make_axis("Rows") if len(traces) == 1 else make_axis("Share", tickformat=".0%")
    return make_figure(traces, x_axis, y_axis, bargap=0.08, showlegend=len(traces) > 1)


def histogram_figure(variable: PlotAxis, parcels: FloatArray | None = None) -> Figure:
    """Return a histogram, in shares if there are parcels to compare. End bars hold the tails."""
    series = {}
    for name, raw in (("Sales", variable.values), ("Parcels", parcels)):
        if raw is not None:
            with np.errstate(all="ignore"):
                values = variable.transform(raw)
            series[name] = values[np.isfinite(values)]
    pooled = np.concatenate(list(series.values()))
    low, high = np.quantile(pooled, [0.002, 0.998], method="nearest") if len(pooled) else (0, 0)
    if not variable.log and high - low <= _MAX_BARS and not np.any(pooled % 1):
        edges = np.arange(low - 0.5, high + 1)  # a bar for each whole number
    else:
        edges = np.histogram_bin_edges([low, high], _MAX_BARS)
    centers = (edges[1:] + edges[:-1]) / 2
    x = _coordinates(variable, centers).round(4).tolist()
    traces = []
    for name, values in series.items():
        counts, _ = np.histogram(np.clip(values, low, high), edges)
        traces.append(_bar_trace(name, x, counts, None if parcels is None else counts.sum()))
    if not variable.log:
        return _bar_figure(traces, _axis_layout(variable) | {"showgrid": False})
    # Bars have equal widths only on a linear axis, so it plots logs and is labeled with values.
    labels = [f"{tick:,.0f}" if tick > 99 else f"{tick:.3g}" for tick in np.exp(centers[::5])]
    traces = [trace | {"hoverinfo": "y", "hovertemplate": None} for trace in traces]
    x_axis = make_axis(variable.title, tickvals=centers[::5].tolist(), ticktext=labels)
    return _bar_figure(traces, x_axis)


def levels_figure(
    name: str,
    sales: Levels,
    parcels: Levels | None = None,
    dictionary: DataDictionary = NO_DICTIONARY,
) -> Figure:
    """Return a bar chart of the most common levels, in shares if there are parcels to compare."""
    sale_counts = sales.counts()
    common = set(sorted(sale_counts, key=lambda level: -sale_counts[level])[:_MAX_BARS])
    labels = [level for level in sale_counts if level in common]
    names = [label_level(name, level, dictionary) for level in labels]
    x = list(map(escape_label, names))
    traces = []
    for series, levels in (("Sales", sales), ("Parcels", parcels)):
        if levels is not None:
            positions = levels.positions_in(labels)
            counts = np.bincount(positions[positions >= 0], minlength=len(labels))
            total = None if parcels is None else len(positions)
            traces.append(_bar_trace(series, x, counts, total))
    title = label_term(name, dictionary)
    if len(sale_counts) > _MAX_BARS:
        title += f": the {_MAX_BARS} most common"
    x_axis = make_axis(title, **_CATEGORY_AXIS, tickvals=x, ticktext=list(map(tick_label, names)))
    return _bar_figure(traces, x_axis)


def box_figure(plot: Scatterplot, groups: dict[str, DescriptiveStatistics]) -> Figure:
    """Return a box plot for each level, with the sales beyond the whiskers drawn as points."""
    all_groups = [groups[level] for level in plot.x.levels]
    nonempty = [group for group in all_groups if group.n]
    boxes = {
        "type": "box",
        "x": [position for position, group in enumerate(all_groups) if group.n],
        "q1": [group.q1 for group in nonempty],
        "median": [group.median for group in nonempty],
        "q3": [group.q3 for group in nonempty],
        "lowerfence": [group.low_whisker for group in nonempty],
        "upperfence": [group.high_whisker for group in nonempty],
        "line": {"color": BLUE, "width": 1.5},
        "hoverinfo": "y",
    }
    x, y = plot.points
    whiskers = np.array([(group.low_whisker, group.high_whisker) for group in all_groups])
    low, high = whiskers[np.round(x).astype(np.intp)].T
    rows = np.flatnonzero((y < low) | (y > high))
    rows = rows[points_to_draw(x[rows], y[rows])]
    hover = _hover_line(plot.y, "y")
    outliers = scatter_trace(np.round(x[rows]), y[rows], plot.parcel_ids.take(rows), hover, False)
    outliers["customdata"] = plot.row_numbers[rows].tolist()
    return make_figure([boxes, outliers], _axis_layout(plot.x), _axis_layout(plot.y))


def correlation_figure(matrix: CorrelationMatrix) -> Figure:
    """Return a heat map of the correlations, with a cross on each collinear pair of columns."""
    names = [escape_label(name) for name in matrix.names[:_MAX_HEAT_MAP_COLUMNS]]
    r = matrix.r[: len(names), : len(names)]
    cells = {
        "type": "heatmap",
        "x": names,
        "y": names,
        "z": np.where(np.isnan(r), None, r.round(3)).tolist(),  # type: ignore[call-overload]
        "zmin": -1,
        "zmax": 1,
        "colorscale": [[0, ORANGE], [0.5, "#ffffff"], [1, BLUE]],
        "colorbar": {"thickness": 12, "len": 0.6},
        "xgap": 1,
        "ygap": 1,
        "hovertemplate": "%{x} and %{y}<br>r = %{z:.3f}<extra></extra>",
    }
    strong = np.argwhere(np.abs(r) >= COLLINEAR_R).tolist()
    collinear = [(i, j) for i, j in strong if i > 0 and j > 0 and i != j]  # 0 is the price
    crosses = {
        "type": "scatter",
        "mode": "markers",
        "x": [names[i] for i, _ in collinear],
        "y": [names[j] for _, j in collinear],
        "marker": {"symbol": "x-thin", "size": 7, "line": {"color": TEXT_COLOR, "width": 1.5}},
        "hoverinfo": "skip",
    }
    ends = [-0.5, len(names) - 0.5]
    y_axis = make_axis("", **_CATEGORY_AXIS, dtick=1, tickfont={"size": 11}, range=ends[::-1])
    return make_figure([cells, crosses], y_axis | {"tickangle": -50, "range": ends}, y_axis)
