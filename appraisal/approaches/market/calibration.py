"""Calibrate a market model, and report on it. Every figure comes from held-out sales."""

from dataclasses import replace

import numpy as np

from appraisal import formatting
from appraisal.approaches import cross_validation
from appraisal.approaches.held_out import judged
from appraisal.approaches.market import prediction_intervals
from appraisal.approaches.market.characteristics import characteristics_of
from appraisal.approaches.market.constraints import stated_limits
from appraisal.approaches.market.description import drivers_of, mapped
from appraisal.approaches.market.fitting import Fit
from appraisal.approaches.market.model import MarketModel
from appraisal.approaches.market.sales import market_sales, remarks, settled_order
from appraisal.approaches.protocol import Calibration
from appraisal.approaches.results import Coefficient, MarketFigures
from appraisal.arrays import FloatArray, IntArray
from appraisal.errors import AppraisalError
from appraisal.progress import Progress, stage_progress
from appraisal.sales.selection import Selection, adjusted
from appraisal.specification import Specification
from appraisal.subtasks import PendingResults, Subtask
from appraisal.tables.table import Table


def check(table: Table, spec: Specification) -> object:
    listed = characteristics_of(spec, market_sales(table, spec).scope())
    return [list(stated_limits(each)) for each in listed]


def _trials(sales: Selection, spec: Specification, folds: IntArray) -> list[Subtask]:
    """Each sale's value at its own date, and the spread of its price, from the other folds."""
    if len(np.unique(folds)) < 3:
        raise AppraisalError("There are too few parcels to test a market model on. Add sales.")

    def trial(own: IntArray, rest: IntArray) -> FloatArray:
        model, held = Fit(adjusted(sales.take(rest), spec.time), spec).model, sales.take(own)
        estimate = model.estimate(held.scope())
        spread = np.log(estimate.columns["high"] / estimate.total) / prediction_intervals.NORMAL_95
        return np.array([cross_validation.at_sale_date(estimate, model, held), spread])

    return cross_validation.fold_pieces(folds, trial)


def _constant(model: MarketModel, sales: int) -> Coefficient:
    se = float(np.sqrt(sum(table.doubts[table.variable.typical] for table in model.tables)))
    b = float(np.log(model.base))
    return Coefficient(
        "Constant",
        formatting.dollars(model.base),
        "the typical property",
        sales,
        b,
        se,
        np.nan,
        b / se,
        *[np.nan] * 7,
    )


class MarketCalibrator:
    def __init__(self, table: Table, spec: Specification) -> None:
        in_file = market_sales(table, spec)
        self.spec, self.order = spec, settled_order(in_file, spec)
        self.sales = adjusted(in_file.take(self.order), spec.time)
        self.folds = cross_validation.folds_of(self.sales)
        self.trials = _trials(self.sales, spec, self.folds)
        self.comparables_trials: list[Subtask] = []
        if spec.location != "comparables":
            with_comparables = replace(spec, location="comparables")
            self.comparables_trials = _trials(self.sales, with_comparables, self.folds)

    def subtasks(self) -> list[Subtask]:
        return [*self.trials, *self.comparables_trials]

    def finish(self, pending: PendingResults, progress: Progress) -> Calibration:
        sales, spec, folds, trials, order = (
            self.sales,
            self.spec,
            self.folds,
            self.trials,
            self.order,
        )
        fitted = Fit(sales, spec, stage_progress(progress, 0.03, 0.2))
        found = pending(stage_progress(progress, 0.2, 0.95))
        held, spread = cross_validation.by_sale(folds, found[: len(trials)])
        progress(0.95, "Making the tables")
        run = judged(fitted.model, sales, held, sum(fitted.freedom.values()), spread)
        # A month that only held-out sales fall in can lack a time factor.
        known = ~np.isnan(held)
        standardised, estimate = (
            run.sales[name].to_numpy()[known] for name in ("standardised", "estimate")
        )
        areas, on_map = mapped(fitted)
        model = replace(
            fitted.model, areas=areas, limits=prediction_intervals.Limits.of(standardised, estimate)
        )
        with_comparables = None
        if self.comparables_trials:
            values = cross_validation.by_sale(folds, found[len(trials) :])[0]
            with_comparables = cross_validation.held_out(values, sales.sold_for)
        results = replace(
            run.results,
            notes=(
                *cross_validation.verdict(run.results.cross_validated),
                *fitted.notes,
                *remarks(model, sales),
                *run.results.notes,
            ),
            coefficients=(_constant(model, len(sales)),),
            latest=cross_validation.latest_held_out(
                sales, spec, lambda some: Fit(some, spec).model
            ),
            market=MarketFigures(
                drivers_of(fitted),
                prediction_intervals.coverage(standardised, held[known], folds[known]),
                with_comparables,
            ),
        )
        used = run.sales.assign(**on_map).iloc[np.argsort(order)].reset_index(drop=True)
        return Calibration(model, results, used)
