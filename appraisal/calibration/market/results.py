"""Calibrate a market model, and report on it. Every figure comes from held-out sales."""

from dataclasses import replace

import numpy as np

from appraisal import wording
from appraisal.arrays import FloatArray, IntArray
from appraisal.calibration import regression_tables, validation
from appraisal.calibration.casewise import about_sales
from appraisal.calibration.figures import Coefficient, MarketFigures, Results, Test
from appraisal.calibration.interface import Calibration
from appraisal.calibration.market import ranges
from appraisal.calibration.market.characteristics import characteristics_of
from appraisal.calibration.market.description import drivers_of, mapped
from appraisal.calibration.market.fitting import Fit
from appraisal.calibration.market.limits import stated_limits
from appraisal.calibration.market.model import MarketModel
from appraisal.calibration.market.sales import market_sales, remarks, settled_order, verdict
from appraisal.calibration.results import fingerprint, sales_notes
from appraisal.errors import AppraisalError
from appraisal.progress import Progress, part_of
from appraisal.ratios.statistics import ratio_statistics
from appraisal.sales.selection import Selection, adjusted
from appraisal.sharing import Piece, Share
from appraisal.specification import Specification
from appraisal.tables.table import Table


def check(table: Table, spec: Specification) -> object:
    listed = characteristics_of(spec, market_sales(table, spec).scope())
    return [list(stated_limits(each)) for each in listed]


def _trials(sales: Selection, spec: Specification, folds: IntArray) -> list[Piece]:
    """Each sale's value at its own date, and the spread of its price, from the other folds."""
    if len(np.unique(folds)) < 3:
        raise AppraisalError("There are too few parcels to test a market model on. Add sales.")

    def trial(own: IntArray, rest: IntArray) -> FloatArray:
        model, held = Fit(adjusted(sales.take(rest), spec.time), spec).model, sales.take(own)
        estimate = model.estimate(held.scope())
        spread = np.log(estimate.columns["high"] / estimate.total) / ranges.NORMAL_95
        return np.array([validation.at_sale_date(estimate, model, held), spread])

    return validation.fold_pieces(folds, trial)


def _constant(model: MarketModel, sales: int) -> Coefficient:
    se = float(np.sqrt(sum(table.doubts[table.variable.typical] for table in model.tables)))
    b = float(np.log(model.base))
    return Coefficient(
        "Constant",
        wording.dollars(model.base),
        "the typical home",
        sales,
        b,
        se,
        np.nan,
        b / se,
        *[np.nan] * 7,
    )


def calibrate(table: Table, spec: Specification, progress: Progress, share: Share) -> Calibration:
    progress(0.02, "Choosing the sales")
    in_file = market_sales(table, spec)
    order = settled_order(in_file, spec)
    sales = adjusted(in_file.take(order), spec.time)
    folds, alone = validation.folds_of(sales), spec.location != "comparables"
    trials = _trials(sales, spec, folds)
    others = _trials(sales, replace(spec, location="comparables"), folds) if alone else []
    gather = share([*trials, *others])
    fitted = Fit(sales, spec, part_of(progress, 0.03, 0.2))
    found = gather(part_of(progress, 0.2, 0.95))
    held, spread = validation.by_sale(folds, found[: len(trials)])
    # A month that only held-out sales fall in can lack a time factor.
    known = ~np.isnan(held)
    residual = np.log(sales.sold_for / held)
    estimate, y = held * sales.price / sales.sold_for, np.log(sales.price)
    standardised = residual / spread
    areas, on_map = mapped(fitted)
    model = replace(
        fitted.model, areas=areas, limits=ranges.Limits.of(standardised[known], estimate[known])
    )
    with_comparables = None
    if alone:
        values = validation.by_sale(folds, found[len(trials) :])[0]
        with_comparables = validation.held_out(values, sales.sold_for)
    progress(0.95, "Making the tables")
    n, squares = int(known.sum()), float(np.nansum(residual**2))
    anova = regression_tables.anova_table(
        y[known], None, squares, max(n - round(sum(fitted.freedom.values())) - 1, 1), True
    )
    in_time = residual[known][np.argsort(sales.days[known], kind="stable")]
    # Held-out misses need no allowance for degrees of freedom.
    unadjusted = replace(anova, residual_df=n - 1, residual_mean_square=squares / (n - 1))
    used = about_sales(sales).assign(
        estimate=estimate,
        fitted=np.log(estimate),
        residual=residual,
        standardised=standardised,
        leverage=np.nan,
        cooks=np.nan,
        held_out=held,
        **on_map,
    )
    used = used.iloc[np.argsort(order)].reset_index(drop=True)
    ratios = ratio_statistics(estimate[known], sales.price[known])
    results = Results(
        rows=len(sales) + sum(omission.count for omission in sales.omissions),
        omissions=sales.omissions,
        notes=(
            *verdict(ratios),
            *fitted.notes,
            *remarks(model, sales),
            *sales_notes(in_file, spec, used, True),
        ),
        converged=True,
        summary=regression_tables.summary_table(
            unadjusted, in_time, sales.price[known], estimate[known]
        ),
        anova=anova,
        coefficients=(_constant(model, len(sales)),),
        steps=(),
        excluded=(),
        breusch_pagan=Test(np.nan, 0, np.nan),
        ratios=ratios,
        cross_validated=validation.held_out(held, sales.sold_for),
        latest=validation.latest_held_out(sales, spec, lambda some: Fit(some, spec).model),
        grouping=None,
        fingerprint=f"held out {fingerprint(y, None)}",
        market=MarketFigures(
            drivers_of(fitted),
            ranges.coverage(standardised[known], held[known], folds[known]),
            with_comparables,
        ),
    )
    return Calibration(model, results, used)
