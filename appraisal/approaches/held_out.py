"""The results of a form that is judged only by its values for sales that it did not see."""

from dataclasses import replace

import numpy as np

from appraisal.approaches import cross_validation
from appraisal.approaches.casewise import about_sales
from appraisal.approaches.protocol import Calibration, Model
from appraisal.approaches.regression import statistics
from appraisal.approaches.regression.calibration import fingerprint, sales_notes
from appraisal.approaches.results import Results, Test
from appraisal.arrays import FloatArray
from appraisal.ratios.statistics import ratio_statistics
from appraisal.sales.selection import Selection


def judged(
    model: Model,
    sales: Selection,
    held: FloatArray,
    freedom: float,
    spread: FloatArray | None = None,
) -> Calibration:
    """`held` is each sale's value at its own date, from the other folds; NaN if it has none.

    `freedom` is the model's number of rates, and `spread` that of the log of each price.
    """
    known, y = ~np.isnan(held), np.log(sales.price)
    residual, estimate = np.log(sales.sold_for / held), held * sales.price / sales.sold_for
    n, squares = int(known.sum()), float(np.nansum(residual**2))
    anova = statistics.anova_table(y[known], None, squares, max(n - round(freedom) - 1, 1), True)
    # Held-out misses need no allowance for degrees of freedom.
    unadjusted = replace(anova, residual_df=n - 1, residual_mean_square=squares / (n - 1))
    used = about_sales(sales).assign(
        estimate=estimate,
        fitted=np.log(estimate),
        residual=residual,
        standardised=residual / (np.sqrt(squares / n) if spread is None else spread),
        leverage=np.nan,
        cooks=np.nan,
        held_out=held,
    )
    in_time = used[known].sort_values(["date", "parcel", "price"])["residual"].to_numpy()
    results = Results(
        rows=len(sales) + sum(omission.count for omission in sales.omissions),
        omissions=sales.omissions,
        notes=tuple(sales_notes(sales, model.specification, used, True)),
        converged=True,
        summary=statistics.summary_table(unadjusted, in_time, sales.price[known], estimate[known]),
        anova=anova,
        coefficients=(),
        steps=(),
        excluded=(),
        breusch_pagan=Test(np.nan, 0, np.nan),
        ratios=ratio_statistics(estimate[known], sales.price[known]),
        cross_validated=cross_validation.held_out(held, sales.sold_for),
        latest=None,
        grouping=None,
        fingerprint=f"held out {fingerprint(y, None)}",
    )
    return Calibration(model, results, used)
