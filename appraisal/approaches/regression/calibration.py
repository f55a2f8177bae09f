"""Calibrate a regression model, and assemble its results."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from appraisal import formatting
from appraisal.approaches.cross_validation import (
    combine_fold_results,
    held_out_results,
    unpack_fold_result,
    validate_on_latest_sales,
)
from appraisal.approaches.goodness_of_fit import (
    anova_table,
    model_summary,
    partial_f_test,
    response_fingerprint,
)
from appraisal.approaches.leaks import with_leaks
from appraisal.approaches.protocol import Calibration
from appraisal.approaches.regression.constraints import MIN_HYBRID_FACTOR
from appraisal.approaches.regression.design import select_regression_sales
from appraisal.approaches.regression.fitting import RegressionFit, fit_equation
from appraisal.approaches.regression.folds import RegressionFolds
from appraisal.approaches.regression.groups import group_rows, group_subtasks, read_group_fits
from appraisal.approaches.regression.matrix import coefficient_names
from appraisal.approaches.regression.model import build_regression_model, fit_regression
from appraisal.approaches.regression.statistics import EquationResults, breusch_pagan, summarize_fit
from appraisal.approaches.results import CalibrationResults, GroupComparison, GroupResults
from appraisal.approaches.sales_used import SALE_ORDER, sales_frame, sales_notes
from appraisal.arrays import IntArray
from appraisal.formula.syntax import Node
from appraisal.progress import Progress, stage_progress
from appraisal.ratios.statistics import coefficient_of_dispersion, ratio_statistics
from appraisal.specification import Specification
from appraisal.subtasks import PendingResults, Subtask, run_serially
from appraisal.tables.table import Table


class RegressionCalibrator:
    """The `Calibrator` of the additive, multiplicative and hybrid forms."""

    def __init__(self, table: Table, spec: Specification) -> None:
        self.spec = spec
        self.sales, self.column_notes = select_regression_sales(table, spec)
        self.folds = RegressionFolds(self.sales, spec)
        self.groups = group_rows(self.sales, spec)
        # Without groups, the folds' R factors are nearly all of the work, so workers share those.
        self.r_factor_subtasks = [] if self.groups else self.folds.r_factor_subtasks()

    def subtasks(self) -> list[Subtask]:
        return self.r_factor_subtasks or self._fit_subtasks()

    def _fit_subtasks(self) -> list[Subtask]:
        groups = group_subtasks(self.sales, self.folds.design, self.groups)
        return [*self.folds.validation_subtasks(), *groups]

    def finish(self, pending: PendingResults, progress: Progress) -> Calibration:
        """Fit the pooled equation, and combine it with the folds' values and the groups' fits."""
        folds = self.folds
        if self.r_factor_subtasks:
            tables = pending(stage_progress(progress, 0.1, 0.6))
            folds.r_factors = [unpack_fold_result(table) for table in tables]
            pending = run_serially(self._fit_subtasks())
        start, end = (0.6, 0.6) if folds.shares_design else (0.1, 0.25)  # of the progress bar
        r = folds.combined_r_factor()
        pooled = fit_equation(folds.design, r, stage_progress(progress, start, end))
        pooled_results, pooled_cases = summarize_fit(pooled)
        outputs = pending(stage_progress(progress, end, 0.9))
        progress(0.9, "Making the tables")
        held_out, pooled_held_out = combine_fold_results(folds.folds, outputs[: folds.count])
        fits, group_cases = read_group_fits(outputs[folds.count :], pooled)

        cases = {column: values.copy() for column, values in pooled_cases.items()}
        for name, columns in group_cases.items():
            for column, values in columns.items():
                cases[column][self.groups[name]] = values
        cases["cooks"] /= max(round(cases["leverage"].sum()), 1)  # the coefficients of all groups
        frame = sales_frame(self.sales).assign(**cases, held_out=held_out)
        with_pooled = frame.assign(pooled=pooled_cases["estimate"], pooled_held_out=pooled_held_out)
        results = self._results(pooled, pooled_results, fits, with_pooled)

        equations = {name: fits[name].equation if name in fits else None for name in self.groups}
        model = build_regression_model(self.sales, pooled, equations)
        results = with_leaks(results, model, self.sales, _importance(pooled, results))
        return Calibration(replace(model, pooled=pooled_results.equation), results, frame)

    def _results(
        self,
        pooled: RegressionFit,
        pooled_results: EquationResults,
        fits: dict[str, EquationResults],
        frame: pd.DataFrame,
    ) -> CalibrationResults:
        """`frame` also has the pooled equation's values, as `pooled` and `pooled_held_out`."""
        sales, spec = self.sales, self.spec
        order = (frame.sort_values(SALE_ORDER) if spec.date else frame).index.to_numpy()
        prices, estimates = frame["price"].to_numpy(), frame["estimate"].to_numpy()
        anova = pooled_anova = pooled_results.anova
        grouping = None
        if self.groups:
            # The leverages add up to the degrees of freedom that the equations use. So a group
            # that falls back on the pooled equation counts only its share of that one's.
            df = max(len(frame) - round(frame["leverage"].sum()), 1)
            weights = 1 if pooled.weights is None else pooled.weights
            rss = float(np.sum(weights * frame["residual"].to_numpy() ** 2))
            anova = anova_table(pooled.design.y, pooled.weights, rss, df, pooled.centered)
            pooled_estimates = frame["pooled"].to_numpy()
            grouping = GroupComparison(
                tuple(_group_results(self.groups, fits, frame, order)),
                model_summary(pooled_anova, pooled.residuals[order], prices, pooled_estimates),
                held_out_results(frame["pooled_held_out"].to_numpy(), sales.sale_price),
                chow_test=partial_f_test(pooled_anova, anova),
            )
        latest = validate_on_latest_sales(sales, spec, lambda s: fit_regression(s, spec).model)
        return CalibrationResults(
            row_count=len(sales) + sum(omission.count for omission in sales.omissions),
            omissions=sales.omissions,
            notes=(*_fit_notes(pooled), *self.column_notes, *sales_notes(sales, spec, frame)),
            converged=pooled.converged,
            summary=model_summary(anova, frame["residual"].to_numpy()[order], prices, estimates),
            anova=anova,
            coefficients=pooled_results.coefficients,
            steps=pooled.steps,
            excluded=pooled.excluded,
            breusch_pagan=breusch_pagan(pooled),
            ratios=ratio_statistics(estimates, prices) if np.all(prices > 0) else None,
            cross_validated=held_out_results(frame["held_out"].to_numpy(), sales.sale_price),
            latest_holdout=latest,
            grouping=grouping,
            fingerprint=response_fingerprint(pooled.design.y, pooled.weights),
        )


def _importance(fit: RegressionFit, results: CalibrationResults) -> dict[Node, float]:
    """Return each expression's sum of squared t values, which is near its share of the fit."""
    t_values = {coefficient.name: coefficient.t for coefficient in results.coefficients}
    importance: dict[Node, float] = defaultdict(float)
    for term in fit.equation.terms:
        squares = np.nansum([t_values.get(name, 0) ** 2 for name in term.coefficient_names])
        for node in term.parsed.nodes:
            importance[node] += float(squares)
    return importance


def _group_results(
    groups: dict[str, IntArray],
    fits: dict[str, EquationResults],
    frame: pd.DataFrame,
    order: IntArray,
) -> Iterator[GroupResults]:
    """Yield each group's results. `order` puts the sales in order of date."""
    ranks = np.argsort(order)
    columns = {name: frame[name].to_numpy() for name in frame.select_dtypes("number")}

    def cod(rows: IntArray, value_column: str, price_column: str) -> float:
        values, prices = columns[value_column][rows], columns[price_column][rows]
        valued = ~np.isnan(values) & (prices > 0)
        return coefficient_of_dispersion(values[valued], prices[valued]) if valued.any() else np.nan

    for name, rows in groups.items():
        summary = None
        if fit := fits.get(name):
            residuals = columns["residual"][rows][np.argsort(ranks[rows])]
            prices, estimates = columns["price"][rows], columns["estimate"][rows]
            summary = model_summary(fit.anova, residuals, prices, estimates)
        yield GroupResults(
            name,
            len(rows),
            summary,
            fit.coefficients if fit else (),
            cod=cod(rows, "estimate", "price"),
            pooled_cod=cod(rows, "pooled", "price"),
            held_out_cod=cod(rows, "held_out", "sold_for"),
            pooled_held_out_cod=cod(rows, "pooled_held_out", "sold_for"),
        )


def _fit_notes(fit: RegressionFit) -> Iterator[str]:
    """Yield a sentence for each thing about the fit that the appraiser should know."""
    if not fit.converged:
        yield (
            "The fit did not converge, so these rates are not the best ones, and their standard "
            "errors cannot be trusted. Merge thin levels, or use fewer factors."
        )
    names = coefficient_names(fit.design.terms)
    for alias in fit.equation.aliases:
        reason = "it is the same in every sale"
        if others := [names[column] for column in alias.weights if column]:
            reason = f"in these sales it follows exactly from {formatting.comma_list(others, 4)}"
        yield f"{names[alias.column]} was left out: {reason}."
    for term, start, _ in fit.design.term_spans():
        for i, level in enumerate(term.levels):
            if i in term.fixed and not term.sale_counts[i]:
                sold = [name for name, n in zip(term.levels, term.sale_counts, strict=True) if n]
                hint = formatting.did_you_mean(level, sold)
                yield f"{names[start + i]} has a fixed rate, but no sale has that level.{hint}"
    at_floor = np.flatnonzero(np.abs(fit.equation.rates - np.log(MIN_HYBRID_FACTOR)) < 1e-6)
    if fit.equation.is_hybrid and len(at_floor):
        levels = formatting.comma_list([names[column] for column in at_floor])
        yield (
            f"The sales put the factor for {levels} near zero, so it is held at "
            f"{MIN_HYBRID_FACTOR}. Merge such levels, or leave out the constant."
        )
    if fit.design.spec.robust and fit.weights is not None:
        huber_weights = fit.weights / (1 if fit.design.weights is None else fit.design.weights)
        count = formatting.pluralize(int(np.sum(huber_weights < 0.5)), "sale")
        yield (
            f"Robust fitting gave less than half weight to {count}. "
            "R² and the regression tables are weighted; the SEE in dollars and the COV are not."
        )
