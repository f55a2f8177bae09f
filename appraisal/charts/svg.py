"""Draw a Plotly figure as static SVG, for documents that must print and run no script.

Only what the reports use is supported: bars, box plots, lines, markers, error bars and shapes.
"""

import html
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from appraisal import formatting
from appraisal.charts.figure import GRID_COLOR, TEXT_COLOR, Figure

_CHARACTER_WIDTH = 5.6  # in pixels, on average, at the labels' font size
_BOX_PLOT_KEYS = ("x", "lowerfence", "q1", "median", "q3", "upperfence")


@dataclass(frozen=True)
class _Scale:
    """A linear map from the data range `low..high` to the pixel range `start..end`."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        return self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start)

    @property
    def pixels_per_unit(self) -> float:
        return abs(self(1) - self(0))

    def zoomed(self, pixels_per_unit: float) -> "_Scale":
        middle = (self.low + self.high) / 2
        half_range = abs(self.end - self.start) / pixels_per_unit / 2
        return _Scale(middle - half_range, middle + half_range, self.start, self.end)


def render_svg(figure: Figure, description: str, width: int, height: int) -> Element:
    """Return the figure as an <svg> element. The description is for screen readers."""
    svg = Element("svg", viewBox=f"0 0 {width} {height}", role="img")
    svg.attrib |= {"aria-label": description, "font-size": "10", "fill": TEXT_COLOR}
    layout, traces = figure["layout"], figure["data"]
    shaded = [trace["marker"] for trace in traces if "colorbar" in trace.get("marker", ())]
    left = 58.0
    right = width - (100.0 if shaded else 10.0)
    top = 22.0 if layout["showlegend"] else 8.0
    labels = [html.unescape(label) for label in layout["xaxis"].get("ticktext", ())]
    label_width = max(map(len, labels), default=0) * _CHARACTER_WIDTH
    slant_labels = label_width * len(labels) > (right - left) * 0.9
    bottom = height - 36 - (label_width * 0.7 if slant_labels else 0.0)
    x = _Scale(*_axis_range(figure, "x"), left, right)
    y = _Scale(*_axis_range(figure, "y"), bottom, top)
    if aspect_ratio := layout["yaxis"].get("scaleratio"):
        pixels_per_unit = min(x.pixels_per_unit, y.pixels_per_unit / aspect_ratio)
        x, y = x.zoomed(pixels_per_unit), y.zoomed(pixels_per_unit * aspect_ratio)

    _draw_axes(svg, layout, x, y, slant_labels, height)
    _draw_shapes(svg, layout, x, y, "below")
    for trace in traces:
        draw = {"bar": _draw_bars, "box": _draw_box_plots, "scatter": _draw_scatter}[trace["type"]]
        draw(svg, trace, x, y)
    _draw_shapes(svg, layout, x, y, "above")
    if shaded:
        _draw_color_bar(svg, shaded[0], right + 12, top + 20)
    if layout["showlegend"]:
        for trace in traces:
            _add(svg, "circle", cx=left + 4, cy=9, r=4, fill=trace["line"]["color"])
            _add(svg, "text", trace["name"], x=left + 12, y=12.5)
            left += 30 + _CHARACTER_WIDTH * len(trace["name"])
    return svg


def _axis_range(figure: Figure, axis: str) -> tuple[float, float]:
    """Return the stated range of axis "x" or "y", or else that of the data with a 5% margin."""
    if stated := figure["layout"][f"{axis}axis"].get("range"):
        return stated[0], stated[1]
    values = [value for value in _plotted_values(figure, axis) if value is not None]
    low, high = min(values), max(values)
    margin = (high - low) * 0.05 or 1
    return (0 if low == 0 else low - margin), high + margin


def _plotted_values(figure: Figure, axis: str) -> Iterator[float | None]:
    for trace in figure["data"]:
        yield from trace.get(axis, ())
        if axis == "x" and trace["type"] == "bar":
            yield from (min(trace["x"]) - trace["width"], max(trace["x"]) + trace["width"])
        if axis == "y":
            if trace["type"] == "bar":
                yield 0
            yield from (*trace.get("lowerfence", ()), *trace.get("upperfence", ()))
            yield from (end for _, *ends in _error_bars(trace) for end in ends)
    for shape in figure["layout"].get("shapes", ()):
        if shape.get(f"{axis}ref") != "paper":
            yield from (shape[f"{axis}0"], shape[f"{axis}1"])


def _error_bars(trace: dict[str, Any]) -> Iterator[tuple[float, float, float]]:
    """Yield the x, bottom and top of each error bar."""
    if bars := trace.get("error_y"):
        points = zip(trace["x"], trace["y"], bars["arrayminus"], bars["array"], strict=True)
        for x, y, minus, plus in points:
            if None not in (y, minus, plus):
                yield x, y - minus, y + plus


def _ticks(axis: dict[str, Any], scale: _Scale, max_steps: int) -> list[tuple[float, str]]:
    """Return each tick's value and label. Steps are 1, 2 or 5 times a power of ten by default."""
    if "tickvals" in axis:
        return list(zip(axis["tickvals"], axis["ticktext"], strict=True))
    span = scale.high - scale.low
    magnitude = 10.0 ** math.floor(math.log10(span / max_steps))
    step = next(n * magnitude for n in (1, 2, 5, 10) if span / (n * magnitude) <= max_steps)
    decimals = max(-math.floor(math.log10(step) + 1e-9), 0)
    multiples = range(math.ceil(scale.low / step), math.floor(scale.high / step) + 1)
    return [(n * step, formatting.fixed(n * step, decimals)) for n in multiples]


def _draw_axes(
    svg: Element, layout: dict[str, Any], x: _Scale, y: _Scale, slant_labels: bool, height: int
) -> None:
    x_axis, y_axis = layout["xaxis"], layout["yaxis"]
    left, right, bottom, top = x.start, x.end, y.start, y.end
    for value, label in _ticks(y_axis, y, 6):
        _add_line(svg, [(left, y(value)), (right, y(value))], GRID_COLOR)
        _add(svg, "text", label, x=left - 5, y=y(value) + 3.5, text_anchor="end")
    rotation = " rotate(-45)" if slant_labels else ""
    for value, label in _ticks(x_axis, x, 7):
        transform = f"translate({x(value):.1f} {bottom + 13:.1f}){rotation}"
        _add(svg, "text", label, transform=transform, text_anchor="end" if rotation else "middle")
    _add_line(svg, [(left, top), (left, bottom), (right, bottom)], x_axis["linecolor"])
    for title, transform in (
        (x_axis["title"]["text"], f"translate({(left + right) / 2} {height - 4})"),
        (y_axis["title"]["text"], f"translate(11 {(top + bottom) / 2}) rotate(-90)"),
    ):
        _add(svg, "text", title, transform=transform, text_anchor="middle", font_size=11)


def _draw_shapes(svg: Element, layout: dict[str, Any], x: _Scale, y: _Scale, layer: str) -> None:
    def ends(shape: dict[str, Any], axis: str, scale: _Scale) -> tuple[float, float]:
        if shape.get(f"{axis}ref") == "paper":  # Plotly's term for the whole plot area
            return scale.start, scale.end
        return scale(shape[f"{axis}0"]), scale(shape[f"{axis}1"])

    for shape in layout.get("shapes", ()):
        xs, ys = ends(shape, "x", x), ends(shape, "y", y)
        if shape["layer"] == layer and shape["type"] == "line":
            _add_line(svg, list(zip(xs, ys, strict=True)), shape["line"]["color"], stroke_width=1.2)
        elif shape["layer"] == layer:
            _add_rectangle(svg, xs, ys, fill=shape["fillcolor"])


def _draw_bars(svg: Element, trace: dict[str, Any], x: _Scale, y: _Scale) -> None:
    half_width = trace["width"] / 2
    colors = np.broadcast_to(trace["marker"]["color"], len(trace["x"]))
    for center, height, color in zip(trace["x"], trace["y"], colors, strict=True):
        sides = (x(center - half_width), x(center + half_width))
        _add_rectangle(svg, sides, (y(0), y(height)), fill=color)


def _draw_box_plots(svg: Element, trace: dict[str, Any], x: _Scale, y: _Scale) -> None:
    color = trace["line"]["color"]
    half_width = min(x.pixels_per_unit * 0.3, 22)
    for center, *statistics in zip(*(trace[key] for key in _BOX_PLOT_KEYS), strict=True):
        lower_fence, q1, median, q3, upper_fence = map(y, statistics)
        sides = (x(center) - half_width, x(center) + half_width)
        _add_line(svg, [(x(center), lower_fence), (x(center), upper_fence)], color)
        _add_rectangle(svg, sides, (q1, q3), fill=trace["fillcolor"], stroke=color)
        _add_line(svg, [(side, median) for side in sides], color, stroke_width=2)


def _draw_scatter(svg: Element, trace: dict[str, Any], x: _Scale, y: _Scale) -> None:
    pairs = zip(trace["x"], trace["y"], strict=True)
    points = [(x(x_value), y(y_value)) for x_value, y_value in pairs if y_value is not None]
    if "lines" in trace["mode"]:
        _add_line(svg, points, trace["line"]["color"], stroke_width=trace["line"]["width"])
    for center, low, high in _error_bars(trace):
        _add_line(svg, [(x(center), y(low)), (x(center), y(high))], trace["error_y"]["color"])
    if "markers" not in trace["mode"]:
        return
    marker = trace["marker"]
    r = marker["size"] * 0.42
    shaded = "colorscale" in marker
    colors = _scale_colors(marker, marker["color"]) if shaded else [marker["color"]] * len(points)
    group = _add(svg, "g", stroke=marker.get("line", {}).get("color", "none"), stroke_width=0.3)
    for (cx, cy), color in zip(points, colors, strict=True):
        if marker.get("symbol") == "square":
            _add_rectangle(group, (cx - r, cx + r), (cy - r, cy + r), fill=color)
        else:
            _add(group, "circle", cx=cx, cy=cy, r=r, fill=color)


def _scale_colors(marker: dict[str, Any], values: Sequence[float]) -> list[str]:
    """Return each value's color, by linear interpolation in RGB on the marker's color scale."""
    stops, colors = zip(*marker["colorscale"], strict=True)
    shares = (np.array(values) - marker["cmin"]) / (marker["cmax"] - marker["cmin"])
    channels = np.array([list(bytes.fromhex(color[1:])) for color in colors]).T
    mixed = np.array([np.interp(shares, stops, channel) for channel in channels])
    return [f"#{rgb.tobytes().hex()}" for rgb in mixed.round().astype(np.uint8).T]


def _draw_color_bar(svg: Element, marker: dict[str, Any], left: float, top: float) -> None:
    y = _Scale(marker["cmax"], marker["cmin"], top, top + 120)
    values = np.linspace(marker["cmin"], marker["cmax"], 21).tolist()
    for value, color in zip(values, _scale_colors(marker, values), strict=True):
        _add_rectangle(svg, (left, left + 10), (y(value) - 3.2, y(value) + 3.2), fill=color)
    for value, label in _ticks(marker["colorbar"], y, 6):
        _add(svg, "text", label, x=left + 15, y=y(value) + 3.5)


def _add(parent: Element, tag: str, text: str | None = None, /, **attributes: object) -> Element:
    """Append a child element. Underscores in the names of attributes become hyphens."""
    child = SubElement(parent, tag)
    for name, value in attributes.items():
        formatted = f"{value:.1f}" if isinstance(value, float) else str(value)
        child.set(name.replace("_", "-"), formatted)
    child.text = text and html.unescape(text)  # a figure's text is escaped for Plotly
    return child


def _add_line(svg: Element, points: list[tuple[float, float]], color: str, **style: object) -> None:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    _add(svg, "polyline", points=path, stroke=color, fill="none", **style)


def _add_rectangle(svg: Element, xs: Sequence[float], ys: Sequence[float], **style: object) -> None:
    width, height = float(abs(xs[1] - xs[0])), float(abs(ys[1] - ys[0]))
    _add(svg, "rect", x=float(min(xs)), y=float(min(ys)), width=width, height=height, **style)
