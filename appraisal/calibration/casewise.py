"""A row for each sale that a run used."""

import numpy as np
import pandas as pd

from appraisal.arrays import FloatArray
from appraisal.calibration.fitting import Fit
from appraisal.calibration.regression import Fitted
from appraisal.calibration.regression_tables import leverages
from appraisal.sales.selection import Selection


def _of_fit(fit: Fit) -> dict[str, FloatArray]:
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


def casewise(sales: Selection, fitted: Fitted) -> pd.DataFrame:
    """`price` is `sold_for` adjusted for time, and `estimate` is its value in dollars.

    `fitted` and `residual` are in the dependent variable's unit.
    """
    figures = _of_fit(fitted.pooled)
    figures["pooled_estimate"] = figures["estimate"].copy()
    for group in fitted.groups.values():
        for name, values in _of_fit(group.fit).items() if group.fit else ():
            figures[name][group.rows] = values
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
