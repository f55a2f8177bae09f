"""Calibrate a market model, and report on it. Every accuracy figure is from held-out sales."""

from dataclasses import replace

import numpy as np

from appraisal import formatting
from appraisal.approaches.cross_validation import (
    adjust_to_sale_date,
    assign_folds,
    calibration_from_held_out,
    combine_fold_results,
    fold_subtasks,
    held_out_results,
    high_cod_warnings,
    validate_on_latest_sales,
)
from appraisal.approaches.leaks import with_leaks
from appraisal.approaches.market.constraints import stated_bounds
from appraisal.approaches.market.features import build_features
from appraisal.approaches.market.fitting import MarketFit
from appraisal.approaches.market.model import MarketModel
from appraisal.approaches.market.notes import market_model_notes
from appraisal.approaches.market.prediction_intervals import (
    NORMAL_95,
    PredictionLimits,
    interval_coverage,
)
from appraisal.approaches.market.sales import canonical_order, select_market_sales
from appraisal.approaches.protocol import Calibration
from appraisal.approaches.results import Coefficient, MarketResults, ValueDriver
from appraisal.arrays import FloatArray, IntArray
from appraisal.errors import AppraisalError
from appraisal.formula.syntax import Node
from appraisal.geo.market_areas import MarketAreas, cluster_market_areas
from appraisal.progress import Progress, stage_progress
from appraisal.sales.selection import adjust_for_time
from appraisal.specification import Specification
from appraisal.subtasks import PendingResults, Subtask
from appraisal.tables.table import Table


def check_market_specification(table: Table, spec: Specification) -> None:
    """Raise the AppraisalError that calibrating would, without the time that a fit takes."""
    for feature in build_features(spec, select_market_sales(table, spec).evaluator()):
        list(stated_bounds(feature))


class MarketCalibrator:
    """Fits the model to all the sales, with a subtask for each fold of the cross-validation."""

    def __init__(self, table: Table, spec: Specification) -> None:
        sales = select_market_sales(table, spec)
        self.spec = spec
        self.order = canonical_order(sales, spec)
        self.sales = adjust_for_time(sales.take(self.order), spec.time)
        self.folds = assign_folds(self.sales)
        if len(np.unique(self.folds)) < 3:
            raise AppraisalError("There are too few parcels to test a market model on. Add sales.")

    def subtasks(self) -> list[Subtask]:
        """Return the folds. A tables-only model is also tested with comparables, for contrast."""
        subtasks = self._fold_subtasks(self.spec)
        if self.spec.location != "comparables":
            subtasks += self._fold_subtasks(replace(self.spec, location="comparables"))
        return subtasks

    def _fold_subtasks(self, spec: Specification) -> list[Subtask]:
        def predict(test_rows: IntArray, training_rows: IntArray) -> FloatArray:
            """Return the test sales' values at their own dates, and their predictive SDs."""
            training_sales = adjust_for_time(self.sales.take(training_rows), spec.time)
            model = MarketFit(training_sales, spec).model  # its prediction limits are ±NORMAL_95
            test_sales = self.sales.take(test_rows)
            estimate = model.estimate(test_sales.evaluator())
            sds = np.log(estimate.columns["high"] / estimate.total) / NORMAL_95
            return np.array([adjust_to_sale_date(estimate, model, test_sales), sds])

        return fold_subtasks(self.folds, predict)

    def finish(self, pending: PendingResults, progress: Progress) -> Calibration:
        """Fit the final model, and set its prediction limits and results from the folds."""
        sales, spec, folds = self.sales, self.spec, self.folds
        fit = MarketFit(sales, spec, stage_progress(progress, 0.03, 0.2))
        fold_results = pending(stage_progress(progress, 0.2, 0.95))
        n_folds = len(np.unique(folds))
        values, sds = combine_fold_results(folds, fold_results[:n_folds])
        progress(0.95, "Making the tables")
        run = calibration_from_held_out(fit.model, sales, values, sum(fit.edf.values()), sds)
        valued = ~np.isnan(values)  # a month with only held-out sales can lack a time factor
        standardized = run.sales["standardised"].to_numpy()[valued]
        limits = PredictionLimits.fit(standardized, run.sales["estimate"].to_numpy()[valued])
        areas, map_columns = _map_sales(fit)
        model = replace(fit.model, areas=areas, limits=limits)
        with_comparables = None
        if spec.location != "comparables":
            other_values, _ = combine_fold_results(folds, fold_results[n_folds:])
            with_comparables = held_out_results(other_values, sales.sale_price)
        notes = [*high_cod_warnings(run.results.cross_validated), *fit.notes]
        notes += [*market_model_notes(model, sales), *run.results.notes]
        coverage = interval_coverage(standardized, values[valued], folds[valued])
        latest = validate_on_latest_sales(sales, spec, lambda train: MarketFit(train, spec).model)
        drivers = _value_drivers(fit)
        results = replace(
            run.results,
            notes=tuple(notes),
            coefficients=(_constant(model, len(sales)),),
            latest_holdout=latest,
            market=MarketResults(drivers, coverage, with_comparables),
        )
        results = with_leaks(results, model, sales, _importance(model, drivers))
        in_file_order = run.sales.assign(**map_columns).iloc[np.argsort(self.order)]
        return Calibration(model, results, in_file_order.reset_index(drop=True))


def _constant(model: MarketModel, n_sales: int) -> Coefficient:
    """Return the typical property's log value as the one row of the coefficients table."""
    b = float(np.log(model.base_value))
    variances = [table.posterior_variances[table.variable.typical_slot] for table in model.tables]
    se = float(np.sqrt(sum(variances)))  # approximate: it ignores the tables' covariances
    labels = ("Constant", formatting.dollars(model.base_value), "the typical property")
    regression_only = np.full(7, np.nan).tolist()  # from p to the VIF
    return Coefficient(*labels, n_sales, b, se, np.nan, b / se, *regression_only)


def _value_drivers(fit: MarketFit) -> tuple[ValueDriver, ...]:
    """Rank the effects by their mean absolute deviation from the median, over the sales."""
    contributions = fit.effects.contributions()
    errors, _ = fit.residual_model.leave_one_out(fit.residuals)
    contributions["Comparable sales"] = fit.residuals - errors
    drivers = [
        ValueDriver(title, float(np.abs(effects - np.median(effects)).mean()))
        for title, effects in contributions.items()
        if np.ptp(effects)
    ]
    return tuple(sorted(drivers, key=lambda driver: -driver.mean_absolute_effect))


def _importance(model: MarketModel, drivers: tuple[ValueDriver, ...]) -> dict[Node, float]:
    effects = {driver.name: driver.mean_absolute_effect for driver in drivers}
    variables = [table.variable for table in model.tables if table.variable.expression]
    return {variable.node: effects.get(variable.title, 0) for variable in variables}


def _map_sales(fit: MarketFit) -> tuple[MarketAreas | None, dict[str, FloatArray]]:
    """Return suggested market areas, and each sale's coordinates, location factor and area."""
    plane = fit.spatial.plane
    if plane is None:
        return None, {}
    points = plane.points(fit.spatial.evaluator)
    levels = fit.effects.price_levels()
    areas = fit.spatial.areas or cluster_market_areas(plane, points, levels + fit.residuals)
    east, north = plane.to_coordinates(points).T
    numbers = areas.levels(fit.spatial.evaluator).codes + 1.0
    return areas, {"east": east, "north": north, "location": np.exp(levels), "area": numbers}
