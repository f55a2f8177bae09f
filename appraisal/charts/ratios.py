"""Charts of value-to-price ratios."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from appraisal.arrays import FloatArray, TextArray
from appraisal.charts.figure import BLUE, INK, ORANGE, Figure, axis, figure, inert
from appraisal.exploration.statistics import describe
from appraisal.geo.degrees import stretch
from appraisal.ratios.groupings import Grouping
from appraisal.ratios.measures import Figures
from appraisal.ratios.strata import Strata

GREY = "#8793a0"
MOST_BOXES = 40
MOST_ON_A_MAP = 2_500
_RATIO = "Value ÷ price"
_BAR_WIDTH, _LOWEST, _HIGHEST = 0.025, 0.4, 1.8  # as shares of the level
_CELLS_ACROSS = 50
_MAP_REACH = 25  # percent from the median, at which the colours are fullest
_LONGEST_LABEL = 26


def _rule(at: float, along: str, colour: str = ORANGE) -> dict[str, Any]:
    """A line across the whole chart, at a place on one axis."""
    return _band(at, at, along) | {"type": "line", "line": {"color": colour, "width": 1.5}}


def _band(low: float, high: float, along: str) -> dict[str, Any]:
    across = "y" if along == "x" else "x"
    ends = {f"{along}0": low, f"{along}1": high, f"{across}0": 0, f"{across}1": 1}
    look = {"fillcolor": "rgba(0,158,115,0.1)", "line": {"width": 0}, "layer": "below"}
    return {"type": "rect", f"{across}ref": "paper"} | ends | look


def _categories(title: str, names: Sequence[str]) -> dict[str, Any]:
    short = [n if len(n) <= _LONGEST_LABEL else f"{n[: _LONGEST_LABEL - 1]}…" for n in names]
    step = -(-len(names) // MOST_BOXES)
    return axis(
        title,
        tickvals=list(range(0, len(names), step)),
        ticktext=list(map(inert, short[::step])),
        range=[-0.6, len(names) - 0.4],
        showgrid=False,
        automargin=True,
    )


def ratio_histogram(ratios: FloatArray, median: float, limits: tuple[float, float]) -> Figure:
    """The end bars gather all that lies beyond them, so every sale is counted."""
    level = sum(limits) / 2
    unit = float(f"{level if 0.67 < median / level < 1.5 else median:.2g}")
    steps = np.round(np.clip(ratios / unit, _LOWEST, _HIGHEST) / _BAR_WIDTH).astype(np.intp)
    counts = np.bincount(steps)
    places = np.flatnonzero(counts) * _BAR_WIDTH
    ends = {_LOWEST: "{:.4g} or less", _HIGHEST: "{:.4g} or more"}
    bars = {
        "type": "bar",
        "x": (places * unit).tolist(),
        "y": counts[counts > 0].tolist(),
        "width": _BAR_WIDTH * unit * 0.9,
        "customdata": [ends.get(round(x, 3), "About {:.4g}").format(x * unit) for x in places],
        "marker": {"color": BLUE},
        "hovertemplate": "%{customdata}: %{y:,} sales<extra></extra>",
    }
    shapes = [_band(*limits, "x"), _rule(median, "x") | {"layer": "above"}]
    return figure([bars], axis(_RATIO, showgrid=False), axis("Sales"), shapes=shapes)


def _plain(numbers: FloatArray) -> list[float | None]:
    return [None if np.isnan(number) else number for number in numbers.round(5).tolist()]


def median_chart(
    title: str,
    names: Sequence[str],
    series: Mapping[str, Sequence[Figures]],
    median: float,
    limits: tuple[float, float],
    ticks: Sequence[str] | None = None,
) -> Figure:
    """Each group's median ratio with its interval. Of two series, the first is the earlier."""
    traces = []
    for at, (name, groups) in enumerate(series.items()):
        middle, low, high = np.array([group["median"] for group in groups]).T
        colour = BLUE if at == len(series) - 1 else GREY
        bars = {"array": _plain(high - middle), "arrayminus": _plain(middle - low)}
        traces.append(
            {
                "type": "scatter",
                "mode": "lines+markers",
                "name": inert(name),
                "x": (np.arange(len(names)) + (at - (len(series) - 1) / 2) * 0.16).tolist(),
                "y": _plain(middle),
                "error_y": bars | {"color": colour, "thickness": 1.2, "width": 3},
                "line": {"color": colour, "width": 1},
                "marker": {"color": colour, "size": 7},
                "customdata": [[inert(n), g.n] for n, g in zip(names, groups, strict=True)],
                "hovertemplate": "%{customdata[0]}<br>%{y:.3f} on %{customdata[1]:,} sales"
                "<extra></extra>",
            }
        )
    return figure(
        traces,
        _categories(title, ticks or names),
        axis("Median ratio"),
        shapes=[_band(*limits, "y"), _rule(median, "y")],
        showlegend=len(series) > 1,
    )


def ratio_boxes(
    ratios: FloatArray, grouping: Grouping, median: float, limits: tuple[float, float]
) -> Figure:
    """Of the groups with the most sales. The whiskers stop at 1.5 interquartile ranges."""
    strata, order = Strata.gather(grouping.codes)
    shown = np.sort(np.argsort(-strata.sizes, kind="stable")[:MOST_BOXES])
    found = [describe(ratios[order[strata.starts[at] :][: strata.sizes[at]]]) for at in shown]
    boxes = {
        "type": "box",
        "x": list(range(len(shown))),
        "lowerfence": [each.low_whisker for each in found],
        "q1": [each.q1 for each in found],
        "median": [each.median for each in found],
        "q3": [each.q3 for each in found],
        "upperfence": [each.high_whisker for each in found],
        "line": {"color": BLUE, "width": 1.2},
        "fillcolor": "#d3e5f1",
        "hoverinfo": "y",
        "yhoverformat": ".3f",
    }
    across = _categories(grouping.title, [grouping.names[at] for at in shown])
    return figure([boxes], across, axis(_RATIO), shapes=[_band(*limits, "y"), _rule(median, "y")])


def ratio_map(gaps: FloatArray, east: FloatArray, north: FloatArray, parcels: TextArray) -> Figure:
    """`gaps` are percent from the median. Where sales are many, each mark is a square's median."""
    ratio = stretch(east, north)
    look: dict[str, Any] = {"size": 7, "line": {"color": "#c3ccd5", "width": 0.5}}
    if len(gaps) > MOST_ON_A_MAP:
        east, north, gaps, counts = _squares(gaps, east, north * ratio)
        north, words = north / ratio, [f"Median of {count:,} sold" for count in counts]
        look |= {"symbol": "square", "size": 8}
    else:
        words = [inert(parcel or "") for parcel in parcels.to_pylist()]
    order = np.argsort(np.abs(gaps), kind="stable")  # the furthest off are drawn on top
    points = {
        "type": "scatter",
        "mode": "markers",
        "x": east[order].tolist(),
        "y": north[order].tolist(),
        "text": [words[at] for at in order],
        "marker": look
        | {
            "color": gaps[order].round(1).tolist(),
            "colorscale": [[0, BLUE], [0.5, "#f1f3f5"], [1, ORANGE]],
            "cmin": -_MAP_REACH,
            "cmax": _MAP_REACH,
            "colorbar": {
                "thickness": 12,
                "len": 0.6,
                "outlinewidth": 0,
                "tickvals": [-_MAP_REACH, 0, _MAP_REACH],
                "ticktext": [f"{_MAP_REACH}% under", "At the median", f"{_MAP_REACH}% over"],
                "tickfont": {"color": INK},
            },
        },
        "hovertemplate": "<b>%{text}</b><br>%{marker.color:+.1f}% from the median<extra></extra>",
    }
    return figure([points], axis("East"), axis("North", scaleanchor="x", scaleratio=ratio))


def _squares(
    gaps: FloatArray, x: FloatArray, y: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray, list[int]]:
    side = max(np.ptp(np.quantile(each, [0.002, 0.998])) for each in (x, y)) / _CELLS_ACROSS or 1
    column, row = (np.round((each - each.min()) / side) for each in (x, y))
    squares, codes = np.unique(column * (row.max() + 1) + row, return_inverse=True)
    strata, order = Strata.gather(codes)
    column, row = np.divmod(squares, row.max() + 1)
    middles = strata.median(gaps[order])
    return x.min() + column * side, y.min() + row * side, middles, strata.sizes.tolist()


def shift_chart(title: str, names: Sequence[str], changes: Sequence[float]) -> Figure:
    bars = {
        "type": "bar",
        "x": list(range(len(names))),
        "y": [100 * change for change in changes],
        "width": 0.7,
        "marker": {"color": [ORANGE if change > 0 else BLUE for change in changes]},
        "hovertemplate": "%{y:+.1f}%<extra></extra>",
    }
    up = axis("Change in share, percent")
    return figure([bars], _categories(title, names), up, shapes=[_rule(0, "y", GREY)])
