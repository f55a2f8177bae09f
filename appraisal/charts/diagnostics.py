"""Charts of how well one run fits, and of its residuals."""

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import special

from appraisal.arrays import FloatArray
from appraisal.charts.exploration import MILLISECONDS_PER_DAY, histogram_figure
from appraisal.charts.figure import (
    DOLLAR_TICKS,
    ORANGE,
    Figure,
    line_trace,
    make_axis,
    make_figure,
    tick_label,
)
from appraisal.charts.scatter import diverging_map, scatter_trace
from appraisal.exploration.scatter import PlotAxis

_TITLE = "Standardized residual"
_HOVER = "<br>Standardized residual: %{y:.2f}"
_BINS = 20


def actual_against_predicted(sales: pd.DataFrame) -> Figure:
    """Plot each sale's price against its value, with the line where they are equal."""
    return _plot_against_value(sales, "Price", sales["price"].to_numpy(), slope=1)


def residuals_against_predicted(sales: pd.DataFrame) -> Figure:
    """Plot each sale's residual in dollars against its value."""
    residuals = sales["price"].to_numpy() - sales["estimate"].to_numpy().round()
    return _plot_against_value(sales, "Residual", residuals, slope=0)


def _plot_against_value(sales: pd.DataFrame, title: str, y: FloatArray, slope: int) -> Figure:
    """Plot dollars against each sale's value, with a line of that slope through the origin."""
    values = sales["estimate"].to_numpy().round()
    ends = [float(values.min()), float(values.max())]
    hover = "<br>Predicted: %{x:$,.0f}<br>" + title + ": %{y:$,.0f}"
    points = scatter_trace(values, y, pa.array(sales["parcel"]), hover)
    line = line_trace(ends, [slope * x for x in ends])
    x_axis = make_axis("Predicted value", **DOLLAR_TICKS)
    return make_figure([points, line], x_axis, make_axis(title, **DOLLAR_TICKS))


def _standardized(sales: pd.DataFrame) -> FloatArray:
    return np.nan_to_num(sales["standardised"].to_numpy())


def residuals_against(sales: pd.DataFrame, variable: PlotAxis) -> Figure:
    """Plot standardized residuals against a variable, with medians by level or in 20 bins."""
    known = ~np.isnan(variable.values)
    x = variable.values[known] * (MILLISECONDS_PER_DAY if variable.is_date else 1)
    y = _standardized(sales)[known]
    if variable.levels or len(np.unique(x)) <= _BINS:
        rounded = np.round(x, 0 if variable.levels else 9)
        medians = pd.DataFrame({"x": rounded, "y": y}).groupby(rounded).median()
    else:
        bins = np.argsort(np.argsort(x)) * _BINS // len(x)
        medians = pd.DataFrame({"x": x, "y": y}).groupby(bins).median()
    trend = line_trace(medians["x"].tolist(), medians["y"].round(3).tolist())
    axis_type = "date" if variable.is_date else "linear"
    x_axis = make_axis(variable.title, type=axis_type, exponentformat="none")
    if variable.levels:
        trend |= {"mode": "markers", "marker": {"symbol": "diamond", "size": 8, "color": ORANGE}}
        x_axis["tickvals"] = list(range(len(variable.levels)))
        x_axis["ticktext"] = [tick_label(level) for level in variable.levels]
        x_axis |= {"automargin": True, "showgrid": False, "tickfont": {"size": 10}}
    points = scatter_trace(x, y, pa.array(sales["parcel"]).filter(known), _HOVER)
    return make_figure([points, trend], x_axis, make_axis(_TITLE, zeroline=True))


def residual_histogram(sales: pd.DataFrame) -> Figure:
    """Plot a histogram of the residuals, under the standard normal curve."""
    chart = histogram_figure(PlotAxis(_TITLE, _standardized(sales)))
    x = np.array(chart["data"][0]["x"])
    if len(x) > 1:
        normal = len(sales) * (x[1] - x[0]) * np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi)
        chart["data"].append(line_trace(x.tolist(), normal.tolist()))
    return chart


def quantile_plot(sales: pd.DataFrame) -> Figure:
    """Plot the residuals against normal quantiles, at Blom's positions (i − 3/8) / (n + 1/4)."""
    y = _standardized(sales)
    ranks = np.argsort(np.argsort(y)) + 1
    x = np.asarray(special.ndtri((ranks - 0.375) / (len(y) + 0.25)), np.float64).round(4)
    ends = [float(x.min()), float(x.max())]
    points = scatter_trace(x, y, pa.array(sales["parcel"]), _HOVER)
    x_axis = make_axis("Normal quantile")
    return make_figure([points, line_trace(ends, ends)], x_axis, make_axis(_TITLE))


def residual_map(sales: pd.DataFrame, east: FloatArray, north: FloatArray) -> Figure:
    """Map the sales, colored by their residuals."""
    residuals = _standardized(sales)
    return diverging_map(east, north, pa.array(sales["parcel"]), residuals, 2, residuals)
