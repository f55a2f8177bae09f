"""A row for each sale that a run used."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from appraisal.approaches.regression.equation import Equation
from appraisal.approaches.regression.fitting import Fit
from appraisal.approaches.regression.statistics import leverages
from appraisal.arrays import FloatArray, IntArray
from appraisal.sales.selection import Selection


def cases_of(fit: Fit) -> dict[str, FloatArray]:
    residual, leverage = fit.residuals, leverages(fit)
    fitted = fit.design.y - residual
    # A robust fit's weights lessen a sale's influence, but must not hide its miss.
    weighted, missed = (
        residual if weights is None else residual * np.sqrt(weights)
        for weights in (fit.weights, fit.design.weights)
    )
    with np.errstate(all="ignore"):  # a perfect fit, or the only sale at its level
        see = np.sqrt(weighted @ weighted / fit.equation.residual_df)
        standardised, cooks = missed / see, (weighted / see) ** 2 * leverage / (1 - leverage) ** 2
    return {
        "estimate": fit.design.scale.to_dollars(fitted) * fit.equation.level,
        "fitted": fitted,
        "residual": residual,
        "standardised": standardised,
        "leverage": leverage,
        "cooks": np.where(leverage > 1 - 1e-8, np.nan, cooks),
    }


def with_reach(fit: Fit, leverage: FloatArray) -> Equation:
    """The equation, knowing how far from the centre its furthest sale lies."""
    furthest = float(np.max(leverage if fit.weights is None else leverage / fit.weights))
    mean_square = fit.solution.residual_squares / fit.equation.residual_df
    return replace(fit.equation, most_variance=furthest * mean_square)


def casewise(
    sales: Selection,
    pooled: dict[str, FloatArray],
    groups: Iterable[tuple[IntArray, dict[str, FloatArray]]],
) -> pd.DataFrame:
    """`price` is `sold_for` adjusted for time, and `estimate` is its value in dollars.

    `fitted` and `residual` are in the dependent variable's unit.
    """
    figures = {name: values.copy() for name, values in pooled.items()}
    figures["pooled_estimate"] = pooled["estimate"]
    for rows, own in groups:
        for name, values in own.items():
            figures[name][rows] = values
    figures["cooks"] /= max(round(figures["leverage"].sum()), 1)  # the coefficients of all groups
    return about_sales(sales).assign(**figures)


def about_sales(sales: Selection) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "row": sales.table.row_numbers,
            "parcel": sales.labels.to_pandas(),
            "date": pd.to_datetime(sales.days, unit="D"),
            "sold_for": sales.sold_for,
            "price": sales.price,
        }
    )
