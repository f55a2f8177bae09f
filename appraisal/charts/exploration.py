"""Charts of a sample of sales."""

from typing import Any

import numpy as np

from appraisal.arrays import FloatArray
from appraisal.charts.figure import (
    BLUE,
    DOLLARS,
    INK,
    ORANGE,
    PALETTE,
    Figure,
    axis,
    figure,
    inert,
    line,
)
from appraisal.charts.scatter import cloud, points_to_draw
from appraisal.exploration.scatter import Axis, Fit, Scatter
from appraisal.exploration.statistics import COLLINEAR, Correlations, Description
from appraisal.geo.degrees import stretch
from appraisal.tables.column import Column
from appraisal.tables.groups import members
from appraisal.tables.levels import Levels

MILLISECONDS_A_DAY = 86_400_000
_MOST_IN_A_HEAT_MAP = 30
_MOST_BARS = 40


def _drawn(along: Axis, values: FloatArray) -> FloatArray:
    return values * MILLISECONDS_A_DAY if along.dated else values


def _axis(along: Axis) -> dict[str, Any]:
    if along.levels:
        ticks = {
            "tickvals": list(range(len(along.levels))),
            "ticktext": list(map(inert, along.levels)),
        }
        return axis(
            along.name,
            **ticks,
            showgrid=False,
            automargin=True,
            tickfont={"size": 12 if len(along.levels) < 40 else 8},
        )
    kind = "date" if along.dated else "log" if along.log else "linear"
    look: dict[str, Any] = DOLLARS if along.dollars else {"exponentformat": "none"}
    if along.log:
        look = {
            "dtick": "D2",
            "tickformat": "$~s" if along.dollars else ",~r",
            "minorloglabels": "complete",
        }
    return axis(along.name, type=kind, **look)


def _hover(along: Axis, letter: str) -> str:
    form = "|%d %b %Y" if along.dated else ":$,.0f" if along.dollars else ""
    return "" if along.levels else f"<br>{inert(along.name)}: %{{{letter}{form}}}"


def _clouds(scatter: Scatter, colour: Column | None, hover: str) -> list[dict[str, Any]]:
    x, y = scatter.points
    drawn = points_to_draw(scatter.x.scaled(x), scatter.y.scaled(y))

    def points(among: Any) -> dict[str, Any]:
        at = drawn[among]
        trace = cloud(
            _drawn(scatter.x, x[at]),
            _drawn(scatter.y, y[at]),
            scatter.parcels.take(at),
            hover,
            False,
        )
        return trace | {"customdata": scatter.rows[at].tolist(), "showlegend": False}

    if colour is None:
        return [points(slice(None))]
    shown = colour.take(scatter.plotted[drawn])
    if shown.kind == "number" and len(np.unique(shown.values)) > len(PALETTE):
        return _shaded(points, shown)
    groups = dict(members(shown.levels()))
    named = sorted(groups, key=lambda name: -len(groups[name]))[: len(PALETTE)]
    traces: list[dict[str, Any]] = []
    for shade, name in zip(PALETTE, [name for name in groups if name in named], strict=False):
        traces.append(points(groups.pop(name)) | {"name": inert(name), "showlegend": True})
        traces[-1]["marker"] |= {"color": shade, "opacity": 0.7}
    if groups:
        others: dict[str, Any] = points(np.concatenate(list(groups.values())))
        others["marker"]["color"] = "#a9b2bb"
        traces.insert(0, others | {"name": "Others", "showlegend": True})
    return traces


def _shaded(points: Any, shown: Column) -> list[dict[str, Any]]:
    known = ~np.isnan(shown.values)
    blanks, trace = points(~known), points(known)
    blanks["marker"]["color"] = "#a9b2bb"
    low, high = np.quantile(shown.values[known], [0.02, 0.98]).tolist()
    trace["marker"] |= {
        "color": shown.values[known].tolist(),
        "colorscale": "Viridis",
        "cmin": low,
        "cmax": high,
        "opacity": 0.8,
        "colorbar": {"title": {"text": inert(shown.name), "side": "right"}, "thickness": 12},
    }
    trace["hovertemplate"] = trace["hovertemplate"].replace(
        "<extra>", f"<br>{inert(shown.name)}: %{{marker.color:,.6~r}}<extra>"
    )
    return [blanks, trace]


def scatter_figure(scatter: Scatter, fit: Fit, colour: Column | None, bands: bool) -> Figure:
    traces = _clouds(scatter, colour, _hover(scatter.x, "x") + _hover(scatter.y, "y"))
    along, up = _drawn(scatter.x, fit.x).tolist(), _drawn(scatter.y, fit.y).tolist()
    ink = ORANGE if colour is None else INK
    if scatter.x.levels:
        marks = {"mode": "markers", "marker": {"symbol": "diamond", "size": 10, "color": ink}}
        traces.append(line(along, up) | marks)
    else:
        traces.append(line(along, up, ink))
    for (share, limits), dash in zip(
        fit.bands.items() if bands else (), ("dash", "dot"), strict=False
    ):
        low, high = (_drawn(scatter.y, limit).tolist() for limit in limits)
        band = line([*along, None, *along], [*low, None, *high], ink)
        band["line"] |= {"width": 1, "dash": dash}
        traces.append(band | {"name": f"{share:.0%} band", "showlegend": True})
    return figure(traces, _axis(scatter.x), _axis(scatter.y), showlegend=True, dragmode="lasso")


def map_figure(scatter: Scatter, colour: Column | None) -> Figure:
    ratio = stretch(*scatter.points)
    up = _axis(scatter.y) | {"scaleanchor": "x", "scaleratio": ratio}
    return figure(
        _clouds(scatter, colour, ""), _axis(scatter.x), up, showlegend=True, dragmode="lasso"
    )


def _bars(x: list[Any], y: list[Any], name: str, colour: str, form: str) -> dict[str, Any]:
    hover = f"%{{x}}<br>{name}: %{{y:{form}}}<extra></extra>"
    return {
        "type": "bar",
        "x": x,
        "y": y,
        "name": name,
        "marker": {"color": colour},
        "hovertemplate": hover,
    }


def histogram_figure(along: Axis, parcels: FloatArray | None = None) -> Figure:
    """With parcels to compare, both are shown as shares. The end bars gather the far tails."""
    series = {"Sales": along.values} | ({} if parcels is None else {"Parcels": parcels})
    with np.errstate(all="ignore"):
        series = {name: along.scaled(values) for name, values in series.items()}
    series = {name: values[np.isfinite(values)] for name, values in series.items()}
    pooled = np.concatenate(list(series.values()))
    low, high = np.quantile(pooled, [0.002, 0.998], method="nearest") if len(pooled) else (0, 0)
    if not along.log and high - low <= _MOST_BARS and not np.any(pooled % 1):
        edges = np.arange(low - 0.5, high + 1)
    else:
        edges = np.histogram_bin_edges([low, high], _MOST_BARS)
    centres = (edges[1:] + edges[:-1]) / 2
    traces = []
    for (name, values), colour in zip(series.items(), (BLUE, "#c3ccd5"), strict=False):
        counts = np.histogram(np.clip(values, low, high), edges)[0]
        heights = counts if parcels is None else counts / max(counts.sum(), 1)
        x = _drawn(along, centres).round(4).tolist()
        traces.append(_bars(x, heights.tolist(), name, colour, "," if parcels is None else ".1%"))
    across = _axis(along) | {"showgrid": False}
    if along.log:  # bars are even only on a linear axis, so it is the labels that are in logs
        across = axis(
            along.name,
            tickvals=centres[::5].tolist(),
            ticktext=[f"{n:,.0f}" if n > 99 else f"{n:.3g}" for n in np.exp(centres[::5])],
        )
        traces = [trace | {"hoverinfo": "y", "hovertemplate": None} for trace in traces]
    return _bar_figure(traces, across)


def levels_figure(name: str, sales: Levels, parcels: Levels | None = None) -> Figure:
    counts = sales.counts()
    commonest = set(sorted(counts, key=lambda level: -counts[level])[:_MOST_BARS])
    shown = [level for level in counts if level in commonest]
    traces = []
    for title, levels, colour in (("Sales", sales, BLUE), ("Parcels", parcels, "#c3ccd5")):
        if levels is not None:
            at = levels.positions_in(shown)
            heights = np.bincount(at[at >= 0], minlength=len(shown)) / (
                1 if parcels is None else len(at)
            )
            form = "," if parcels is None else ".1%"
            traces.append(_bars(list(map(inert, shown)), heights.tolist(), title, colour, form))
    title = f"{name}: the {_MOST_BARS} commonest" if len(counts) > _MOST_BARS else name
    return _bar_figure(traces, axis(title, type="category", showgrid=False, automargin=True))


def _bar_figure(traces: list[dict[str, Any]], across: dict[str, Any]) -> Figure:
    up = axis("Rows") if len(traces) == 1 else axis("Share", tickformat=".0%")
    return figure(traces, across, up, bargap=0.08, showlegend=len(traces) > 1)


def box_figure(scatter: Scatter, groups: dict[str, Description]) -> Figure:
    """The boxes come from all the sales; those beyond the whiskers are drawn as points."""
    found = [groups[level] for level in scatter.x.levels]
    at = [position for position, group in enumerate(found) if group.n]
    parts = {
        "q1": "q1",
        "median": "median",
        "q3": "q3",
        "lowerfence": "low_whisker",
        "upperfence": "high_whisker",
    }
    boxes = {
        key: [getattr(found[position], part) for position in at] for key, part in parts.items()
    }
    look = {"type": "box", "x": at, "line": {"color": BLUE, "width": 1.5}, "hoverinfo": "y"}
    x, y = scatter.points
    slots = np.round(x).astype(np.intp)
    low, high = (
        np.array([getattr(g, end) for g in found])[slots] for end in ("low_whisker", "high_whisker")
    )
    beyond = np.flatnonzero((y < low) | (y > high))
    beyond = beyond[points_to_draw(x[beyond], y[beyond])]
    points = cloud(
        np.round(x[beyond]), y[beyond], scatter.parcels.take(beyond), _hover(scatter.y, "y"), False
    )
    points["customdata"] = scatter.rows[beyond].tolist()
    return figure([boxes | look, points], _axis(scatter.x), _axis(scatter.y))


def heat_map(found: Correlations) -> Figure:
    names = [inert(name) for name in found.names[:_MOST_IN_A_HEAT_MAP]]
    r = found.r[: len(names), : len(names)]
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
    marked = [(a, b) for a, b in np.argwhere(np.abs(r) >= COLLINEAR).tolist() if a and b and a != b]
    marks = {
        "type": "scatter",
        "mode": "markers",
        "x": [names[a] for a, _ in marked],
        "y": [names[b] for _, b in marked],
        "marker": {"symbol": "x-thin", "size": 7, "line": {"color": INK, "width": 1.5}},
        "hoverinfo": "skip",
    }
    plain = {
        "type": "category",
        "showgrid": False,
        "automargin": True,
        "dtick": 1,
        "tickfont": {"size": 11},
    }
    ends = [-0.5, len(names) - 0.5]
    return figure(
        [cells, marks],
        axis("", **plain, tickangle=-50, range=ends),
        axis("", **plain, range=ends[::-1]),
    )
