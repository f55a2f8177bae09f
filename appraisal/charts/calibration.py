"""How well one run fits, and how the runs progress."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from appraisal.approaches.results import Results
from appraisal.charts.figure import (
    BLUE,
    DOLLARS,
    GREEN,
    INK,
    ORANGE,
    Figure,
    axis,
    figure,
    inert,
    line,
)
from appraisal.charts.scatter import cloud


def actual_against_predicted(sales: pd.DataFrame) -> Figure:
    estimate, price = sales["estimate"].to_numpy().round(), sales["price"].to_numpy()
    ends = [float(estimate.min()), float(estimate.max())]
    hover = "<br>Predicted: %{x:$,.0f}<br>Price: %{y:$,.0f}"
    return figure(
        [cloud(estimate, price, pa.array(sales["parcel"]), hover), line(ends, ends)],
        axis("Predicted value", **DOLLARS),
        axis("Price", **DOLLARS),
    )


def residuals_against_predicted(sales: pd.DataFrame) -> Figure:
    estimate = sales["estimate"].to_numpy().round()
    residual = sales["price"].to_numpy() - estimate
    ends = [float(estimate.min()), float(estimate.max())]
    hover = "<br>Predicted: %{x:$,.0f}<br>Residual: %{y:$,.0f}"
    return figure(
        [cloud(estimate, residual, pa.array(sales["parcel"]), hover), line(ends, [0, 0])],
        axis("Predicted value", **DOLLARS),
        axis("Price less predicted value", **DOLLARS),
    )


def _series(name: str, x: list[str], y: list[float | None], colour: str) -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": name,
        "x": [inert(text) for text in x],
        "y": [value if value == value else None for value in y],
        "line": {"color": colour, "width": 2},
        "marker": {"size": 8},
        "hovertemplate": f"%{{x}}<br>{name}: %{{y:,.3f}}<extra></extra>",
    }


def fit_progression(runs: Mapping[str, Results]) -> Figure:
    series = _series("Adjusted R²", list(runs), [r.summary.adj_r2 for r in runs.values()], BLUE)
    # With more than a dozen runs, the labels would overprint.
    labelled = {"mode": "lines+markers+text", "texttemplate": "%{y:.3f}", "cliponaxis": False}
    return figure(
        [series | labelled | {"textposition": "top center"} if len(runs) <= 12 else series],
        axis("", type="category", showgrid=False, automargin=True, range=[-0.6, len(runs) - 0.4]),
        axis("Adjusted R²", tickformat=".2f"),
    )


def error_progression(runs: Mapping[str, Results]) -> Figure:
    """SEE in dollars as bars, under COV and COD in percent as lines."""
    names, results = list(runs), list(runs.values())
    see = _series("SEE", names, [r.summary.dollar_see for r in results], BLUE)
    see |= {"type": "bar", "marker": {"color": "#d3e5f1"}, "width": 0.5}
    del see["mode"], see["line"]
    cov = _series("COV", names, [r.summary.cov for r in results], ORANGE)
    cod = _series("COD", names, [r.ratios.cod if r.ratios else None for r in results], GREEN)
    held = [r.cross_validated.ratios.cod if r.cross_validated else None for r in results]
    unseen = _series("COD, held out", names, held, INK)
    cod["marker"]["symbol"], unseen["marker"]["symbol"], unseen["line"]["dash"] = (
        "square",
        "x",
        "dot",
    )
    return figure(
        [see, cov | {"yaxis": "y2"}, cod | {"yaxis": "y2"}, unseen | {"yaxis": "y2"}],
        axis("", type="category", showgrid=False, automargin=True),
        axis("SEE", side="right", showgrid=False, automargin=True, **DOLLARS),
        yaxis2=axis("COV and COD, percent", overlaying="y", rangemode="tozero", tickmode="auto"),
        showlegend=True,
    )
