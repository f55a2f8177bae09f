"""Five-fold cross-validation and the holdout of the latest sales, for a model of any form."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from appraisal import formatting
from appraisal.approaches.goodness_of_fit import anova_table, model_summary, response_fingerprint
from appraisal.approaches.leaks import MIN_CREDIBLE_COD
from appraisal.approaches.protocol import Calibration, ValuationModel, ValueEstimate
from appraisal.approaches.results import CalibrationResults, HeldOutResults, SignificanceTest
from appraisal.approaches.sales_used import SALE_ORDER, sales_frame, sales_notes
from appraisal.arrays import FloatArray, IntArray
from appraisal.errors import AppraisalError, error_context
from appraisal.formula.flags import NO_RESULT, flagged
from appraisal.ratios.statistics import ratio_statistics
from appraisal.sales.selection import SelectedSales, adjust_for_time
from appraisal.specification import Specification
from appraisal.subtasks import Subtask
from appraisal.tables.text import factorize_text

FOLDS = 5
_MIN_SALES_TO_REPORT = 5
_MAX_USABLE_COD = 25  # the highest in any IAAO range


def assign_folds(sales: SelectedSales) -> IntArray:
    """Return each sale's fold, from a hash of its parcel id.

    Every run therefore has the same folds, and a parcel's resales stay together.
    """
    codes, parcels = factorize_text(sales.parcel_ids)
    hashes = pd.util.hash_array(np.asarray(parcels, object), categorize=False)
    return (hashes % FOLDS).astype(np.intp)[codes]


def fold_subtasks(
    folds: IntArray,
    compute: Callable[[IntArray, IntArray], FloatArray],
    step: str = "Cross-validating: fold",
) -> list[Subtask]:
    """Return a subtask for each fold. `compute(test_rows, training_rows)` returns a 2-D array."""

    def run(fold: int) -> pa.Table:
        array = compute(np.flatnonzero(folds == fold), np.flatnonzero(folds != fold))
        return pa.table({"rows": pa.FixedSizeListArray.from_arrays(array.ravel(), array.shape[1])})

    numbers = np.unique(folds).tolist()
    return [Subtask(f"{step} {fold + 1} of {FOLDS}", partial(run, fold)) for fold in numbers]


def unpack_fold_result(result: pa.Table) -> FloatArray:
    """Return the 2-D array that one of `fold_subtasks` computed."""
    return np.array(result["rows"].combine_chunks().flatten()).reshape(len(result), -1)


def combine_fold_results(folds: IntArray, results: Sequence[pa.Table]) -> FloatArray:
    """Join the folds' arrays, which have a column for each test sale, in the order of the sales."""
    combined = np.hstack([unpack_fold_result(result) for result in results])
    combined[:, np.argsort(folds, kind="stable")] = combined.copy()
    return combined


def adjust_to_sale_date(
    estimate: ValueEstimate, model: ValuationModel, sales: SelectedSales
) -> FloatArray:
    """Return the values at the sale dates, by the model's time index. An unvalued sale is NaN."""
    index = model.basis.time_index
    values = estimate.total / (index.lookup(sales.days, sales.table) if index else 1)
    return np.where(flagged(estimate.flags, len(sales), *NO_RESULT), np.nan, values)


def value_at_sale_date(model: ValuationModel, sales: SelectedSales) -> FloatArray:
    return adjust_to_sale_date(model.estimate(sales.evaluator(), ranges=False), model, sales)


def validate_on_latest_sales(
    sales: SelectedSales, spec: Specification, fit: Callable[[SelectedSales], ValuationModel]
) -> HeldOutResults | None:
    """Test on the latest `spec.holdout` of the sales, after a fit without any of their parcels."""
    if not spec.holdout:
        return None
    with error_context("the hold-out of the latest sales"):
        days = sales.transfers.require_days()[sales.positions]
        if np.isnan(days).all():
            raise AppraisalError("No sale has a date.")
        is_latest = days >= np.nanquantile(days, 1 - spec.holdout, method="higher")
        parcels = sales.transfers.parcel_codes[sales.positions]
        training_rows = np.flatnonzero(~np.isin(parcels, parcels[is_latest]))
        if not len(training_rows):
            raise AppraisalError("It leaves nothing to fit, since so many sales share a date.")
        test_sales = sales.take(np.flatnonzero(is_latest))
        model = fit(adjust_for_time(sales.take(training_rows), spec.time))
        return held_out_results(value_at_sale_date(model, test_sales), test_sales.sale_price)


def held_out_results(values: FloatArray, prices: FloatArray) -> HeldOutResults | None:
    """Score held-out values. Return None if too few are valued, or a price is not positive."""
    valued = ~np.isnan(values)
    if valued.sum() < _MIN_SALES_TO_REPORT or np.any(prices <= 0):
        return None
    values, prices = values[valued], prices[valued]
    mse = float(np.mean((values - prices) ** 2))
    r2 = 1 - mse / float(prices.var()) if np.ptp(prices) else np.nan
    ratios = ratio_statistics(values, prices)
    return HeldOutResults(len(values), int(np.sum(~valued)), ratios, mse**0.5, r2)


def high_cod_warnings(results: HeldOutResults | None) -> Iterator[str]:
    """Yield a warning if the held-out COD is too high to use."""
    if results and results.ratios.cod > _MAX_USABLE_COD:
        yield (
            f"A held-out COD of {formatting.fixed(results.ratios.cod, 1)} is too high to value "
            "with. Screen out the sales that are not at market, model one kind of property at a "
            "time, and add size and location. Vacant land also needs its zoning, and whether it "
            "can be built on."
        )


def accuracy_warnings(results: CalibrationResults) -> Iterator[str]:
    """Yield the reasons to distrust a run's values, for a roll to repeat."""
    yield from (leak.message for leak in results.leaks)
    held_out = results.cross_validated
    # Runs from before leaks were recorded have only their COD to go by.
    if held_out and held_out.ratios.cod < MIN_CREDIBLE_COD and not results.leaks:
        yield (
            f"A held-out COD of {formatting.fixed(held_out.ratios.cod, 1)} is too good to be true. "
            "Some column probably comes from the price: check what drives value."
        )
    yield from high_cod_warnings(held_out)


def calibration_from_held_out(
    model: ValuationModel,
    sales: SelectedSales,
    values: FloatArray,
    effective_df: float,
    log_price_sd: FloatArray | None = None,
) -> Calibration:
    """Return the run of a form whose residuals are all held out: ln(price / held-out value).

    `values` has each sale's value at its sale date, or NaN. Residuals are standardized by
    `log_price_sd`, or else by their RMSE. `effective_df` is used only in the ANOVA.
    """
    valued = ~np.isnan(values)
    n = int(valued.sum())
    y = np.log(sales.adjusted_price)
    residuals = np.log(sales.sale_price / values)
    estimates = values * sales.adjusted_price / sales.sale_price
    rss = float(np.nansum(residuals**2))
    anova = anova_table(y[valued], None, rss, max(n - round(effective_df) - 1, 1), centered=True)
    # Held-out residuals need no allowance for degrees of freedom.
    unadjusted = replace(anova, residual_df=n - 1, residual_mean_square=rss / (n - 1))
    frame = sales_frame(sales).assign(
        estimate=estimates,
        fitted=np.log(estimates),
        residual=residuals,
        standardised=residuals / (np.sqrt(rss / n) if log_price_sd is None else log_price_sd),
        leverage=np.nan,
        cooks=np.nan,
        held_out=values,
    )
    prices, estimates = sales.adjusted_price[valued], estimates[valued]
    in_sale_order = frame[valued].sort_values(SALE_ORDER)["residual"].to_numpy()
    results = CalibrationResults(
        row_count=len(sales) + sum(omission.count for omission in sales.omissions),
        omissions=sales.omissions,
        notes=tuple(sales_notes(sales, model.specification, frame)),
        converged=True,
        summary=model_summary(unadjusted, in_sale_order, prices, estimates),
        anova=anova,
        coefficients=(),
        steps=(),
        excluded=(),
        breusch_pagan=SignificanceTest(np.nan, 0, np.nan),
        ratios=ratio_statistics(estimates, prices),
        cross_validated=held_out_results(values, sales.sale_price),
        latest_holdout=None,
        grouping=None,
        fingerprint=f"held out {response_fingerprint(y, None)}",
    )
    return Calibration(model, results, frame)
