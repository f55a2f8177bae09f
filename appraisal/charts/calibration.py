"""Charts of how the fit improves from run to run."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from appraisal.approaches.results import CalibrationResults
from appraisal.charts.figure import (
    BLUE,
    DOLLAR_TICKS,
    GREEN,
    ORANGE,
    TEXT_COLOR,
    Figure,
    escape_label,
    make_axis,
    make_figure,
)

_MAX_LABELED_RUNS = 12  # with more, the labels would overlap
_RUN_AXIS = {"type": "category", "showgrid": False, "automargin": True}


def _run_trace(name: str, x: list[str], y: list[float | None], color: str) -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": name,
        "x": [escape_label(text) for text in x],
        "y": [None if pd.isna(value) else value for value in y],
        "line": {"color": color, "width": 2},
        "marker": {"size": 8},
        "hovertemplate": f"%{{x}}<br>{name}: %{{y:,.3f}}<extra></extra>",
    }


def fit_progression(runs: Mapping[str, CalibrationResults]) -> Figure:
    """Plot each run's adjusted R²."""
    trace = _run_trace("Adjusted R²", list(runs), [r.summary.adj_r2 for r in runs.values()], BLUE)
    if len(runs) <= _MAX_LABELED_RUNS:
        trace |= {"mode": "lines+markers+text", "texttemplate": "%{y:.3f}"}
        trace |= {"cliponaxis": False, "textposition": "top center"}
    x_axis = make_axis("", **_RUN_AXIS, range=[-0.6, len(runs) - 0.4])
    return make_figure([trace], x_axis, make_axis("Adjusted R²", tickformat=".2f"))


def error_progression(runs: Mapping[str, CalibrationResults]) -> Figure:
    """Plot each run's SEE in dollars as bars, under its COV and COD in percent as lines."""
    names, results = list(runs), list(runs.values())
    see = _run_trace("SEE", names, [r.summary.dollar_see for r in results], BLUE)
    see |= {"type": "bar", "marker": {"color": "#d3e5f1"}, "width": 0.5}
    del see["mode"], see["line"]
    cov = _run_trace("COV", names, [r.summary.cov for r in results], ORANGE)
    cod = _run_trace("COD", names, [r.ratios.cod if r.ratios else None for r in results], GREEN)
    cod["marker"]["symbol"] = "square"
    held_out_cods = [r.cross_validated.ratios.cod if r.cross_validated else None for r in results]
    held_out = _run_trace("COD, held out", names, held_out_cods, TEXT_COLOR)
    held_out["marker"]["symbol"] = "x"
    held_out["line"]["dash"] = "dot"
    traces = [see, *(trace | {"yaxis": "y2"} for trace in (cov, cod, held_out))]
    dollars = make_axis("SEE", side="right", showgrid=False, automargin=True, **DOLLAR_TICKS)
    percent = make_axis("COV and COD, percent", overlaying="y", rangemode="tozero", tickmode="auto")
    return make_figure(traces, make_axis("", **_RUN_AXIS), dollars, yaxis2=percent, showlegend=True)
