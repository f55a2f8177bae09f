"""The look that every chart shares."""

import html
from typing import Any, TypeAlias

Figure: TypeAlias = dict[str, Any]

# From Okabe and Ito's colour-blind-safe palette.
BLUE, ORANGE, GREEN = "#0072b2", "#d55e00", "#009e73"
PALETTE = (BLUE, ORANGE, GREEN, "#e69f00", "#cc79a7", "#56b4e9", "#b8a900", "#000000")
INK, RULE = "#1c2733", "#e6eaee"
DOLLARS = {"tickformat": "$~s"}  # $200k and $1.5M fit the fixed margin at any price


def inert(text: str) -> str:
    """Plotly reads labels as markup, and %{...} in hover text as a placeholder."""
    return html.escape(text, quote=False).replace("%{", "&#37;{")


def axis(title: str, **settings: Any) -> dict[str, Any]:
    look = {"gridcolor": RULE, "linecolor": "#aab4be", "zeroline": False}
    return look | {"title": {"text": inert(title), "standoff": 14}} | settings


def figure(
    traces: list[dict[str, Any]], x: dict[str, Any], y: dict[str, Any], **more: Any
) -> Figure:
    layout = {
        "xaxis": x,
        "yaxis": y,
        "font": {"family": "Inter, system-ui, 'Segoe UI', sans-serif", "size": 12, "color": INK},
        # Fixed, because an automatic margin makes Plotly draw every point several times.
        "margin": {"l": 72, "r": 16, "t": 24, "b": 46},
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "white", "bordercolor": "#aab4be", "font": {"color": INK}},
        "showlegend": False,
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
    }
    return {"data": traces, "layout": layout | more}


def line(x: list[Any], y: list[Any], colour: str = ORANGE) -> dict[str, Any]:
    look = {"color": colour, "width": 2}
    quiet = {"hoverinfo": "skip", "showlegend": False}
    return {"type": "scatter", "mode": "lines", "x": x, "y": y, "line": look, **quiet}
