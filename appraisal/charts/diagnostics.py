"""Charts of a run's residuals."""

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import special

from appraisal.arrays import FloatArray, TextArray
from appraisal.charts.exploration import MILLISECONDS_A_DAY, histogram_figure
from appraisal.charts.figure import ORANGE, Figure, axis, figure, inert, line
from appraisal.charts.scatter import cloud, coloured_map
from appraisal.exploration.scatter import Axis

_TITLE = "Standardised residual"
_HOVER = "<br>Standardised residual: %{y:.2f}"
_STRETCHES = 20


def _residuals(sales: pd.DataFrame) -> tuple[FloatArray, TextArray]:
    return np.nan_to_num(sales["standardised"].to_numpy()), pa.array(sales["parcel"])


def residuals_against(sales: pd.DataFrame, along: Axis) -> Figure:
    """The line joins the median residual of each level, or of each twentieth of the sales."""
    y, parcels = _residuals(sales)
    known = ~np.isnan(along.values)
    x, y = along.values[known] * (MILLISECONDS_A_DAY if along.dated else 1), y[known]
    few = along.levels or len(np.unique(x)) <= _STRETCHES
    groups = (
        np.round(x, 0 if along.levels else 9)
        if few
        else np.argsort(np.argsort(x)) * _STRETCHES // len(x)
    )
    medians = pd.DataFrame({"x": groups if few else x, "y": y}).groupby(groups).median()
    middle = line(medians["x"].tolist(), medians["y"].round(3).tolist())
    across = axis(along.name, type="date" if along.dated else "linear", exponentformat="none")
    if along.levels:
        middle |= {"mode": "markers", "marker": {"symbol": "diamond", "size": 8, "color": ORANGE}}
        ticks = {
            "tickvals": list(range(len(along.levels))),
            "ticktext": list(map(inert, along.levels)),
        }
        across |= ticks | {"automargin": True, "showgrid": False, "tickfont": {"size": 10}}
    return figure(
        [cloud(x, y, parcels.filter(known), _HOVER), middle], across, axis(_TITLE, zeroline=True)
    )


def residual_histogram(sales: pd.DataFrame) -> Figure:
    drawn = histogram_figure(Axis(_TITLE, _residuals(sales)[0]))
    x = np.array(drawn["data"][0]["x"])
    if len(x) > 1:
        normal = len(sales) * (x[1] - x[0]) * np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi)
        drawn["data"].append(line(x.tolist(), normal.tolist()))
    return drawn


def quantile_plot(sales: pd.DataFrame) -> Figure:
    y, parcels = _residuals(sales)
    ranks = np.argsort(np.argsort(y)) + 1
    x = np.asarray(special.ndtri((ranks - 0.375) / (len(y) + 0.25)), np.float64).round(4)  # Blom's
    ends = [float(x.min()), float(x.max())]
    return figure(
        [cloud(x, y, parcels, _HOVER), line(ends, ends)], axis("If they were normal"), axis(_TITLE)
    )


def residual_map(sales: pd.DataFrame, east: FloatArray, north: FloatArray) -> Figure:
    misses, parcels = _residuals(sales)
    return coloured_map(east, north, parcels, misses, 2, misses)
