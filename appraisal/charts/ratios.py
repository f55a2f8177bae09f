"""Charts of value-to-price ratios."""

import numpy as np
import pandas as pd
import pyarrow as pa

from appraisal.charts.figure import BLUE, DOLLARS, Figure, axis, figure, line
from appraisal.charts.scatter import cloud

_BAR_WIDTH = 0.025
_LOWEST, _HIGHEST = 0.4, 1.8


def ratio_histogram(sales: pd.DataFrame) -> Figure:
    """The end bars gather all that lies beyond them, so every sale is counted."""
    ratios = (sales["estimate"] / sales["price"]).to_numpy()
    steps = np.round(np.clip(ratios, _LOWEST, _HIGHEST) / _BAR_WIDTH)
    centres, counts = np.unique(steps, return_counts=True)
    centres = (centres * _BAR_WIDTH).round(3)
    ends = {_LOWEST: f"{_LOWEST} or less", _HIGHEST: f"{_HIGHEST} or more"}
    bars = {
        "type": "bar",
        "x": centres.tolist(),
        "y": counts.tolist(),
        "width": _BAR_WIDTH * 0.9,
        "customdata": [ends.get(centre, f"About {centre}") for centre in centres.tolist()],
        "marker": {"color": BLUE},
        "hovertemplate": "%{customdata}: %{y:,} sales<extra></extra>",
    }
    marker = line([1, 1], [0, float(counts.max()) * 1.04])
    return figure([bars, marker], axis("Value ÷ price", showgrid=False), axis("Sales"))


def ratio_against_worth(sales: pd.DataFrame, median: float) -> Figure:
    """Worth is half price and half value, as in the PRB; either alone would tilt the cloud."""
    estimate, price = sales["estimate"].to_numpy(), sales["price"].to_numpy()
    worth = ((price + estimate / median) / 2).round()
    points = cloud(worth, estimate / price, pa.array(sales["parcel"]), "<br>Ratio: %{y:.3f}")
    return figure(
        [points, line([float(worth.min()), float(worth.max())], [median, median])],
        axis("Worth (the mean of price and value)", **DOLLARS),
        axis("Value ÷ price"),
    )
