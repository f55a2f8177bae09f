"""The colors, axes and layout that every chart shares."""

import html
from typing import Any, TypeAlias

Figure: TypeAlias = dict[str, Any]  # Plotly's {"data": traces, "layout": layout}

# From Okabe and Ito's color-blind-safe palette.
BLUE, ORANGE, GREEN = "#0072b2", "#d55e00", "#009e73"
PALETTE = (BLUE, ORANGE, GREEN, "#e69f00", "#cc79a7", "#56b4e9", "#b8a900", "#000000")
TEXT_COLOR = "#1c2733"
GRID_COLOR = "#e6eaee"
DOLLAR_TICKS = {"tickformat": "$~s"}  # $200k and $1.5M fit the fixed margin at any price
_MAX_TICK_LENGTH = 28
_GRAY = "#aab4be"
_FONT = "Inter, system-ui, 'Segoe UI', sans-serif"


def escape_label(text: str) -> str:
    """Escape a user's text, since Plotly reads labels as markup and %{...} as a placeholder."""
    return html.escape(text, quote=False).replace("%{", "&#37;{")


def tick_label(text: str) -> str:
    """Escape a level's name, and shorten one that would squeeze the plot."""
    is_long = len(text) > _MAX_TICK_LENGTH
    return escape_label(f"{text[: _MAX_TICK_LENGTH - 1].rstrip()}…" if is_long else text)


def make_axis(title: str, **settings: Any) -> dict[str, Any]:
    """Return an axis in the shared style, with any other Plotly axis settings."""
    style = {"gridcolor": GRID_COLOR, "linecolor": _GRAY, "zeroline": False}
    return style | {"title": {"text": escape_label(title), "standoff": 14}} | settings


def make_figure(
    traces: list[dict[str, Any]], x_axis: dict[str, Any], y_axis: dict[str, Any], **settings: Any
) -> Figure:
    """Return a figure in the shared style, with any other Plotly layout settings."""
    layout = {
        "xaxis": x_axis,
        "yaxis": y_axis,
        "font": {"family": _FONT, "size": 12, "color": TEXT_COLOR},
        # Fixed, because an automatic margin makes Plotly draw every point several times.
        "margin": {"l": 72, "r": 16, "t": 24, "b": 46},
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "white", "bordercolor": _GRAY, "font": {"color": TEXT_COLOR}},
        "showlegend": False,
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
    }
    return {"data": traces, "layout": layout | settings}


def line_trace(x: list[Any], y: list[Any], color: str = ORANGE) -> dict[str, Any]:
    """Return a line that has no hover text and no legend entry."""
    trace = {"type": "scatter", "mode": "lines", "x": x, "y": y}
    return trace | {"line": {"color": color, "width": 2}, "hoverinfo": "skip", "showlegend": False}
