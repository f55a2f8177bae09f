"""A figure as a still picture, for documents that must print and run no script.

It draws only what the reports' figures use: bars, boxes, lines, marks, error bars and shapes.
"""

import html
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from appraisal import formatting
from appraisal.charts.figure import INK, RULE, Figure

_LETTER = 5.6  # about the width of one, at the size of the labels
_FENCES = ("lowerfence", "q1", "median", "q3", "upperfence")


@dataclass(frozen=True)
class _Scale:
    low: float
    high: float
    start: float
    end: float

    def __call__(self, x: float) -> float:
        return self.start + (x - self.low) / (self.high - self.low) * (self.end - self.start)

    @property
    def unit(self) -> float:
        return abs(self(1) - self(0))

    def with_unit(self, unit: float) -> "_Scale":
        middle, half = (self.low + self.high) / 2, abs(self.end - self.start) / unit / 2
        return _Scale(middle - half, middle + half, self.start, self.end)


def _add(parent: Element, tag: str, text: str | None = None, /, **given: object) -> Element:
    attributes = {
        name.replace("_", "-"): f"{value:.1f}" if isinstance(value, float) else str(value)
        for name, value in given.items()
    }
    child = SubElement(parent, tag, attributes)
    child.text = text and html.unescape(text)  # a figure's text is escaped for Plotly
    return child


def _line(svg: Element, points: Sequence[tuple[float, float]], colour: str, **look: object) -> None:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    _add(svg, "polyline", points=path, stroke=colour, fill="none", **look)


def _box(svg: Element, xs: Sequence[float], ys: Sequence[float], **look: object) -> None:
    size = {"width": float(abs(xs[1] - xs[0])), "height": float(abs(ys[1] - ys[0]))}
    _add(svg, "rect", x=float(min(xs)), y=float(min(ys)), **size, **look)


def _places(figure: Figure, letter: str) -> Iterator[float | None]:
    """All that must be in view along an axis."""
    for trace in figure["data"]:
        yield from trace.get(letter, ())
        if letter == "x" and trace["type"] == "bar":
            yield from (min(trace["x"]) - trace["width"], max(trace["x"]) + trace["width"])
        if letter == "y":
            yield from [0] * (trace["type"] == "bar")
            yield from (*trace.get("lowerfence", ()), *trace.get("upperfence", ()))
            yield from (end for _, *ends in _error_bars(trace) for end in ends)
    for shape in figure["layout"].get("shapes", ()):
        if shape.get(f"{letter}ref") != "paper":
            yield from (shape[f"{letter}0"], shape[f"{letter}1"])


def _error_bars(trace: dict[str, Any]) -> Iterator[tuple[float, float, float]]:
    if bars := trace.get("error_y"):
        for x, y, down, up in zip(
            trace["x"], trace["y"], bars["arrayminus"], bars["array"], strict=True
        ):
            if None not in (y, down, up):
                yield x, y - down, y + up


def _span(figure: Figure, letter: str) -> tuple[float, float]:
    if given := figure["layout"][f"{letter}axis"].get("range"):
        return given[0], given[1]
    known = [place for place in _places(figure, letter) if place is not None]
    low, high = min(known), max(known)
    margin = (high - low) * 0.05 or 1
    return low - margin * (low != 0), high + margin


def _ticks(axis: dict[str, Any], low: float, high: float, most: int) -> list[tuple[float, str]]:
    if "tickvals" in axis:
        return list(zip(axis["tickvals"], axis["ticktext"], strict=True))
    power = math.floor(math.log10((high - low) / most))
    step = next(s for size in (1, 2, 5, 10) if (high - low) / (s := size * 10.0**power) <= most)
    places = max(-math.floor(math.log10(step) + 1e-9), 0)
    steps = range(math.ceil(low / step), math.floor(high / step) + 1)
    return [(at * step, formatting.fixed(at * step, places)) for at in steps]


def as_svg(figure: Figure, about: str, width: int, height: int) -> Element:
    svg = Element("svg", viewBox=f"0 0 {width} {height}", role="img")
    svg.attrib |= {"aria-label": about, "font-size": "10", "fill": INK}
    layout, traces = figure["layout"], figure["data"]
    across, up = layout["xaxis"], layout["yaxis"]
    key = next((t["marker"] for t in traces if "colorbar" in t.get("marker", ())), None)
    left, right, top = 58.0, width - (100.0 if key else 10.0), 22.0 if layout["showlegend"] else 8.0
    labels = [html.unescape(label) for label in across.get("ticktext", ())]
    longest = max(map(len, labels), default=0) * _LETTER
    slanted = longest * len(labels) > (right - left) * 0.9
    bottom = height - 36 - longest * 0.7 * slanted
    x, y = _Scale(*_span(figure, "x"), left, right), _Scale(*_span(figure, "y"), bottom, top)
    if stretch := up.get("scaleratio"):
        unit = min(x.unit, y.unit / stretch)
        x, y = x.with_unit(unit), y.with_unit(unit * stretch)

    for place, label in _ticks(up, y.low, y.high, 6):
        _line(svg, [(left, y(place)), (right, y(place))], RULE)
        _add(svg, "text", label, x=left - 5, y=y(place) + 3.5, text_anchor="end")
    for place, label in _ticks(across, x.low, x.high, 7):
        turn = f"translate({x(place):.1f} {bottom + 13:.1f}){' rotate(-45)' * slanted}"
        _add(svg, "text", label, transform=turn, text_anchor="end" if slanted else "middle")
    _line(svg, [(left, top), (left, bottom), (right, bottom)], across["linecolor"])
    for title, turn in (
        (across["title"]["text"], f"translate({(left + right) / 2} {height - 4})"),
        (up["title"]["text"], f"translate(11 {(top + bottom) / 2}) rotate(-90)"),
    ):
        _add(svg, "text", title, transform=turn, text_anchor="middle", font_size=11)
    for shape in layout.get("shapes", ()):
        _shape(svg, shape, x, y, "below")
    for trace in traces:
        {"bar": _bars, "box": _boxes, "scatter": _marks}[trace["type"]](svg, trace, x, y)
    for shape in layout.get("shapes", ()):
        _shape(svg, shape, x, y, "above")
    if key:
        _colour_key(svg, key, right + 12, top + 20)
    for trace in traces if layout["showlegend"] else ():
        _add(svg, "circle", cx=left + 4, cy=9, r=4, fill=trace["line"]["color"])
        _add(svg, "text", trace["name"], x=left + 12, y=12.5)
        left += 30 + _LETTER * len(trace["name"])
    return svg


def _shape(svg: Element, shape: dict[str, Any], x: _Scale, y: _Scale, layer: str) -> None:
    xs, ys = (
        (scale.start, scale.end)
        if shape.get(f"{letter}ref") == "paper"
        else (scale(shape[f"{letter}0"]), scale(shape[f"{letter}1"]))
        for letter, scale in (("x", x), ("y", y))
    )
    if shape["layer"] == layer and shape["type"] == "line":
        _line(svg, list(zip(xs, ys, strict=True)), shape["line"]["color"], stroke_width=1.2)
    elif shape["layer"] == layer:
        _box(svg, xs, ys, fill=shape["fillcolor"])


def _bars(svg: Element, trace: dict[str, Any], x: _Scale, y: _Scale) -> None:
    half = trace["width"] / 2
    colours = np.broadcast_to(trace["marker"]["color"], len(trace["x"]))
    for at, tall, colour in zip(trace["x"], trace["y"], colours, strict=True):
        _box(svg, (x(at - half), x(at + half)), (y(0), y(tall)), fill=colour)


def _boxes(svg: Element, trace: dict[str, Any], x: _Scale, y: _Scale) -> None:
    colour, half = trace["line"]["color"], min(x.unit * 0.3, 22)
    for at, *heights in zip(*(trace[part] for part in ("x", *_FENCES)), strict=True):
        (least, q1, median, q3, most), sides = map(y, heights), (x(at) - half, x(at) + half)
        _line(svg, [(x(at), least), (x(at), most)], colour)
        _box(svg, sides, (q1, q3), fill=trace["fillcolor"], stroke=colour)
        _line(svg, [(side, median) for side in sides], colour, stroke_width=2)


def _marks(svg: Element, trace: dict[str, Any], x: _Scale, y: _Scale) -> None:
    points = [(x(a), y(b)) for a, b in zip(trace["x"], trace["y"], strict=True) if b is not None]
    if "lines" in trace["mode"]:
        _line(svg, points, trace["line"]["color"], stroke_width=trace["line"]["width"])
    for at, low, high in _error_bars(trace):
        _line(svg, [(x(at), y(low)), (x(at), y(high))], trace["error_y"]["color"])
    if "markers" in trace["mode"]:
        marker = trace["marker"]
        r, shaded = marker["size"] * 0.42, "colorscale" in marker
        colours = _shades(marker, marker["color"]) if shaded else [marker["color"]] * len(points)
        marks = _add(svg, "g", stroke=marker.get("line", {}).get("color", "none"), stroke_width=0.3)
        for (a, b), colour in zip(points, colours, strict=True):
            if marker.get("symbol") == "square":
                _box(marks, (a - r, a + r), (b - r, b + r), fill=colour)
            else:
                _add(marks, "circle", cx=a, cy=b, r=r, fill=colour)


def _shades(marker: dict[str, Any], numbers: Sequence[float]) -> list[str]:
    stops, colours = zip(*marker["colorscale"], strict=True)
    shares = (np.array(numbers) - marker["cmin"]) / (marker["cmax"] - marker["cmin"])
    channels = np.array([list(bytes.fromhex(colour[1:])) for colour in colours]).T
    mixed = np.array([np.interp(shares, stops, each) for each in channels]).round().astype(np.uint8)
    return [f"#{each.tobytes().hex()}" for each in mixed.T]


def _colour_key(svg: Element, marker: dict[str, Any], left: float, top: float) -> None:
    down = _Scale(marker["cmax"], marker["cmin"], top, top + 120)
    steps = np.linspace(marker["cmin"], marker["cmax"], 21).tolist()
    for step, colour in zip(steps, _shades(marker, steps), strict=True):
        _box(svg, (left, left + 10), (down(step) - 3.2, down(step) + 3.2), fill=colour)
    bar = marker["colorbar"]
    for place, label in zip(bar["tickvals"], bar["ticktext"], strict=True):
        _add(svg, "text", label, x=left + 15, y=down(place) + 3.5)
