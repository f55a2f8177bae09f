"""Price against one column."""

import numpy as np

from appraisal.charts.figure import DOLLARS, ORANGE, Figure, axis, figure, inert, line
from appraisal.charts.scatter import cloud
from appraisal.sales.exploration import Relationship

_MILLISECONDS_A_DAY = 86_400_000


def relationship_figure(found: Relationship) -> Figure:
    price_axis, price = axis("Sale price", **DOLLARS), "Price: %{y:$,.0f}"
    if found.levels:
        # Spread each level's sales sideways, by the golden ratio so that every drawing is alike.
        spread = (np.arange(len(found.x)) * 0.618034 % 1 - 0.5) * 0.6
        positions, first = np.unique(found.x, return_index=True)
        names = [inert(level) for level in found.levels]
        means = {
            "type": "scatter",
            "mode": "markers",
            "x": positions.tolist(),
            "y": found.fitted[first].tolist(),
            "text": names,
            "marker": {"symbol": "diamond", "size": 10, "color": ORANGE},
            "hovertemplate": "<b>%{text}</b><br>Mean price: %{y:$,.0f}<extra></extra>",
        }
        points = cloud((found.x + spread).round(3), found.price, found.parcels, price)
        x_axis = axis(found.column, tickvals=positions.tolist(), ticktext=names, showgrid=False, automargin=True)
        return figure([points, means], x_axis, price_axis)
    dated = found.kind == "date"
    x = found.x * (_MILLISECONDS_A_DAY if dated else 1)
    ends = [x.argmin(), x.argmax()]
    hover = f"{inert(found.column)}: %{{x{'|%d %b %Y' if dated else ''}}}<br>{price}"
    return figure(
        [
            cloud(x, found.price, found.parcels, hover),
            line(x[ends].tolist(), found.fitted[ends].tolist()),
        ],
        axis(found.column, type="date" if dated else "linear", exponentformat="none"),
        price_axis,
    )
