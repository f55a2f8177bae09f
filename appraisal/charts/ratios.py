"""Charts of value-to-price ratios. A line marks the median, and a band its acceptable range."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from appraisal.arrays import FloatArray, TextArray
from appraisal.charts.figure import BLUE, ORANGE, Figure, escape_label, make_axis, make_figure
from appraisal.exploration.statistics import describe_values
from appraisal.geo.degrees import map_aspect_ratio
from appraisal.ratios.estimates import RatioEstimates
from appraisal.ratios.groupings import RowGrouping
from appraisal.ratios.standard import Bounds
from appraisal.ratios.strata import Strata

MAX_BOXES = 40
MAX_MAP_POINTS = 2_500
_GRAY = "#8793a0"
_RATIO_TITLE = "Value ÷ price"
_BAR_WIDTH, _LOWEST_BAR, _HIGHEST_BAR = 0.025, 0.4, 1.8  # as shares of the level
_SQUARES_ACROSS = 50
_COLOR_LIMIT = 25  # the percent from the median at which a map's colors are strongest
_MAX_LABEL_LENGTH = 26


def _band(low: float, high: float, along: str) -> dict[str, Any]:
    """Shade the chart between two positions on the axis `along`."""
    across = "y" if along == "x" else "x"
    ends = {f"{along}0": low, f"{along}1": high, f"{across}0": 0, f"{across}1": 1}
    style = {"fillcolor": "rgba(0,158,115,0.1)", "line": {"width": 0}, "layer": "below"}
    return {"type": "rect", f"{across}ref": "paper"} | ends | style


def _reference_line(position: float, along: str, color: str = ORANGE) -> dict[str, Any]:
    style = {"type": "line", "line": {"color": color, "width": 1.5}}
    return _band(position, position, along) | style


def _category_axis(title: str, names: Sequence[str]) -> dict[str, Any]:
    step, limit = math.ceil(len(names) / MAX_BOXES), _MAX_LABEL_LENGTH
    labels = [name if len(name) <= limit else f"{name[: limit - 1]}…" for name in names[::step]]
    axis = make_axis(title, range=[-0.6, len(names) - 0.4], showgrid=False, automargin=True)
    positions = list(range(0, len(names), step))
    return axis | {"tickvals": positions, "ticktext": list(map(escape_label, labels))}


def _decile_axis(count: int) -> dict[str, Any]:
    return _category_axis("Value decile, lowest to highest", [str(n + 1) for n in range(count)])


def _to_json(numbers: FloatArray) -> list[float | None]:
    return [None if np.isnan(number) else number for number in numbers.round(5).tolist()]


def ratio_histogram(ratios: FloatArray, median: float, bounds: Bounds) -> Figure:
    """Draw a histogram whose end bars include everything beyond them, so every sale is counted."""
    level = sum(bounds) / 2
    scale = float(f"{level if 0.67 < median / level < 1.5 else median:.2g}")
    bins = np.round(np.clip(ratios / scale, _LOWEST_BAR, _HIGHEST_BAR) / _BAR_WIDTH).astype(np.intp)
    counts = np.bincount(bins)
    centers = np.flatnonzero(counts) * _BAR_WIDTH
    labels = {_LOWEST_BAR: "{:.4g} or less", _HIGHEST_BAR: "{:.4g} or more"}
    bars = {
        "type": "bar",
        "x": (centers * scale).tolist(),
        "y": counts[counts > 0].tolist(),
        "width": _BAR_WIDTH * scale * 0.9,
        "customdata": [labels.get(round(x, 3), "About {:.4g}").format(x * scale) for x in centers],
        "marker": {"color": BLUE},
        "hovertemplate": "%{customdata}: %{y:,} sales<extra></extra>",
    }
    shapes = [_band(*bounds, "x"), _reference_line(median, "x") | {"layer": "above"}]
    x_axis = make_axis(_RATIO_TITLE, showgrid=False)
    return make_figure([bars], x_axis, make_axis("Sales"), shapes=shapes)


def median_ratio_chart(
    names: Sequence[str],
    series: Mapping[str, Sequence[RatioEstimates]],
    median: float,
    bounds: Bounds,
    title: str | None = None,  # of the x axis, unless the groups are value deciles
) -> Figure:
    """Draw each group's median ratio with its interval. Of two series, the first is the earlier."""
    traces = []
    for index, (label, groups) in enumerate(series.items()):
        medians, lows, highs = np.array([group["median"] for group in groups]).T
        color = BLUE if index == len(series) - 1 else _GRAY
        errors = {"array": _to_json(highs - medians), "arrayminus": _to_json(medians - lows)}
        trace = {
            "type": "scatter",
            "mode": "lines+markers",
            "name": escape_label(label),
            "x": (np.arange(len(names)) + (index - (len(series) - 1) / 2) * 0.16).tolist(),
            "y": _to_json(medians),
            "error_y": errors | {"color": color, "thickness": 1.2, "width": 3},
            "line": {"color": color, "width": 1},
            "marker": {"color": color, "size": 7},
            "customdata": [[escape_label(name), groups[code].n] for code, name in enumerate(names)],
            "hovertemplate": "%{customdata[0]}<br>%{y:.3f} on %{customdata[1]:,} sales"
            "<extra></extra>",
        }
        traces.append(trace)
    x_axis = _category_axis(title, names) if title else _decile_axis(len(names))
    shapes = [_band(*bounds, "y"), _reference_line(median, "y")]
    y_axis = make_axis("Median ratio")
    return make_figure(traces, x_axis, y_axis, shapes=shapes, showlegend=len(series) > 1)


def ratio_boxplot(ratios: FloatArray, groups: RowGrouping, median: float, bounds: Bounds) -> Figure:
    """Draw a box for each of the largest groups, with whiskers at 1.5 interquartile ranges."""
    strata, order = Strata.from_codes(groups.codes)
    codes = np.sort(np.argsort(-strata.sizes, kind="stable")[:MAX_BOXES])
    group_rows = np.split(order, strata.starts[1:])
    summaries = [describe_values(ratios[group_rows[code]]) for code in codes]
    boxes = {
        "type": "box",
        "x": list(range(len(codes))),
        "lowerfence": [summary.low_whisker for summary in summaries],
        "q1": [summary.q1 for summary in summaries],
        "median": [summary.median for summary in summaries],
        "q3": [summary.q3 for summary in summaries],
        "upperfence": [summary.high_whisker for summary in summaries],
        "line": {"color": BLUE, "width": 1.2},
        "fillcolor": "#d3e5f1",
        "hoverinfo": "y",
        "yhoverformat": ".3f",
    }
    x_axis = _category_axis(groups.title, [groups.labels[code] for code in codes])
    shapes = [_band(*bounds, "y"), _reference_line(median, "y")]
    return make_figure([boxes], x_axis, make_axis(_RATIO_TITLE), shapes=shapes)


def ratio_map(deviations: FloatArray, x: FloatArray, y: FloatArray, ids: TextArray) -> Figure:
    """Map each sale's percent deviation from the median or, with many sales, each grid square's."""
    aspect = map_aspect_ratio(x, y)
    marker: dict[str, Any] = {"size": 7, "line": {"color": "#c3ccd5", "width": 0.5}}
    if len(deviations) > MAX_MAP_POINTS:
        x, y, deviations, counts = _grid_medians(deviations, x, y * aspect)
        y = y / aspect
        labels = [f"Median of {count:,} sold" for count in counts]
        marker |= {"symbol": "square", "size": 8}
    else:
        labels = [escape_label(parcel_id or "") for parcel_id in ids.to_pylist()]
    order = np.argsort(np.abs(deviations), kind="stable")  # the largest are drawn on top
    marker |= {
        "color": deviations[order].round(1).tolist(),
        "colorscale": [[0, BLUE], [0.5, "#f1f3f5"], [1, ORANGE]],
        "cmin": -_COLOR_LIMIT,
        "cmax": _COLOR_LIMIT,
        "colorbar": {
            "thickness": 12,
            "len": 0.6,
            "outlinewidth": 0,
            "tickvals": [-_COLOR_LIMIT, 0, _COLOR_LIMIT],
            "ticktext": [f"{_COLOR_LIMIT}% under", "At the median", f"{_COLOR_LIMIT}% over"],
        },
    }
    points = {
        "type": "scatter",
        "mode": "markers",
        "x": x[order].tolist(),
        "y": y[order].tolist(),
        "text": [labels[index] for index in order],
        "marker": marker,
        "hovertemplate": "<b>%{text}</b><br>%{marker.color:+.1f}% from the median<extra></extra>",
    }
    y_axis = make_axis("North", scaleanchor="x", scaleratio=aspect)
    return make_figure([points], make_axis("East"), y_axis)


def _grid_medians(
    deviations: FloatArray, x: FloatArray, y: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray, list[int]]:
    """Return the x, y, median deviation and number of sales of each occupied grid square."""
    extent = max(np.ptp(np.quantile(coordinate, [0.002, 0.998])) for coordinate in (x, y))
    side = extent / _SQUARES_ACROSS or 1
    column, row = np.round((x - x.min()) / side), np.round((y - y.min()) / side)
    squares, codes = np.unique(column * (row.max() + 1) + row, return_inverse=True)
    strata, order = Strata.from_codes(codes)
    column, row = np.divmod(squares, row.max() + 1)
    medians = strata.median(deviations[order])
    return x.min() + column * side, y.min() + row * side, medians, strata.sizes.tolist()


def tax_shift_chart(changes: Sequence[float]) -> Figure:
    """Draw each value decile's relative change in its share of the tax base."""
    bars = {
        "type": "bar",
        "x": list(range(len(changes))),
        "y": [100 * change for change in changes],
        "width": 0.7,
        "marker": {"color": [ORANGE if change > 0 else BLUE for change in changes]},
        "hovertemplate": "%{y:+.1f}%<extra></extra>",
    }
    shapes = [_reference_line(0, "y", _GRAY)]
    y_axis = make_axis("Change in share, percent")
    return make_figure([bars], _decile_axis(len(changes)), y_axis, shapes=shapes)
