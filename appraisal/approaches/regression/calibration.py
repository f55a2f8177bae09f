"""Calibrate a regression model, and report on it."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from appraisal import formatting
from appraisal.approaches import cross_validation
from appraisal.approaches.casewise import cases_of, casewise, with_reach
from appraisal.approaches.protocol import Calibration
from appraisal.approaches.regression import statistics as tables
from appraisal.approaches.regression.constraints import LEAST_FACTOR
from appraisal.approaches.regression.design import make_design, usable_sales
from appraisal.approaches.regression.fitting import Fit, fit_equation
from appraisal.approaches.regression.groups import (
    combined_anova,
    group_fits,
    group_pieces,
    group_table,
)
from appraisal.approaches.regression.matrix import slot_names
from appraisal.approaches.regression.model import fit_model, groups_of, model_of
from appraisal.approaches.results import Anova, Grouping, Results, Summary
from appraisal.arrays import BoolArray, FloatArray, IntArray
from appraisal.formula.functions import parse_expression
from appraisal.formula.spelling import unmatched_texts
from appraisal.progress import Progress, stage_progress
from appraisal.ratios.statistics import ratio_statistics
from appraisal.sales.selection import Selection
from appraisal.sales.suggestions import unsound_sales
from appraisal.specification import Specification
from appraisal.subtasks import PendingResults, Subtask, run_serially
from appraisal.tables.table import Table


def check(table: Table, spec: Specification) -> object:
    return make_design(usable_sales(table, spec)[0], spec).limits


class RegressionCalibrator:
    def __init__(self, table: Table, spec: Specification) -> None:
        self.spec = spec
        self.sales, self.fills = usable_sales(table, spec)
        self.design = make_design(self.sales, spec)
        self.folds = cross_validation.folds_of(self.sales)
        self.members = groups_of(self.sales, spec)
        # Without groups, the folds' QR factorizations are nearly all of the work.
        self.factor_subtasks = (
            [] if self.members else cross_validation.factor_subtasks(self.design, self.folds)
        )

    @cached_property
    def shared(self) -> cross_validation.Shared | None:
        return cross_validation.shared_design(self.design, self.folds)

    def subtasks(self) -> list[Subtask]:
        return self.factor_subtasks or self._fit_subtasks(self.shared)

    def _fit_subtasks(self, shared: cross_validation.Shared | None) -> list[Subtask]:
        trials = cross_validation.trials(self.sales, self.spec, self.folds, shared)
        return [*trials, *group_pieces(self.sales, self.design, self.members)]

    def finish(self, pending: PendingResults, progress: Progress) -> Calibration:
        sales, spec, design, folds, members = (
            self.sales,
            self.spec,
            self.design,
            self.folds,
            self.members,
        )
        if self.factor_subtasks:
            factors = pending(stage_progress(progress, 0.1, 0.6))
            shared = cross_validation.shared_design(design, folds, factors)
            pending = run_serially(self._fit_subtasks(shared))
        else:
            shared = self.shared
        fold_count = len(np.unique(folds))
        upper, midway = (shared.without(None), 0.6) if shared else (None, 0.25)
        pooled = fit_equation(
            design, upper, stage_progress(progress, 0.6 if shared else 0.1, midway)
        )
        cases = cases_of(pooled)
        found = pending(stage_progress(progress, midway, 0.9))
        progress(0.9, "Making the tables")
        held, held_pooled = cross_validation.by_sale(folds, found[:fold_count])
        groups = group_fits(found[fold_count:], members, pooled)
        used = casewise(sales, cases, ((group.rows, group.cases) for group in groups.values()))
        used = used.assign(held_out=held)
        # The id breaks ties, so that the order of the file's rows does not matter.
        order = (
            used.sort_values(["date", "parcel", "price"]).index.to_numpy()
            if spec.date
            else np.arange(len(used))
        )
        anova = pooled_anova = tables.anova_of(pooled)
        grouping = None
        if groups:
            anova = combined_anova(pooled, used)
            grouping = Grouping(
                tuple(group_table(groups, used, order, held_pooled)),
                _summary(
                    pooled_anova,
                    pooled.residuals,
                    used.assign(estimate=used["pooled_estimate"]),
                    order,
                ),
                cross_validation.held_out(held_pooled, sales.sold_for),
                tables.f_test(pooled_anova, anova),
            )
        positive = bool(np.all(sales.price > 0))
        estimates = used["estimate"].to_numpy()
        results = Results(
            rows=len(sales) + sum(omission.count for omission in sales.omissions),
            omissions=sales.omissions,
            notes=(*_fit_notes(pooled), *self.fills, *sales_notes(sales, spec, used, positive)),
            converged=pooled.converged,
            summary=_summary(anova, used["residual"].to_numpy(), used, order),
            anova=anova,
            coefficients=tables.coefficient_table(pooled, pooled_anova),
            steps=pooled.steps,
            excluded=pooled.excluded,
            breusch_pagan=tables.breusch_pagan(pooled),
            ratios=ratio_statistics(estimates, sales.price) if positive else None,
            cross_validated=cross_validation.held_out(held, sales.sold_for),
            latest=cross_validation.latest_held_out(
                sales, spec, lambda some: fit_model(some, spec).model
            ),
            grouping=grouping,
            fingerprint=fingerprint(design.y, pooled.weights),
        )
        own = {name: group.own.equation if group.own else None for name, group in groups.items()}
        model = replace(model_of(sales, pooled, own), pooled=with_reach(pooled, cases["leverage"]))
        return Calibration(model, results, used.drop(columns="pooled_estimate"))


def fingerprint(y: FloatArray, weights: FloatArray | None) -> str:
    weighing = b"" if weights is None else np.sort(weights).round(9).tobytes()
    return hashlib.sha256(np.sort(y).tobytes() + weighing).hexdigest()[:16]


def _summary(anova: Anova, residuals: FloatArray, used: pd.DataFrame, order: IntArray) -> Summary:
    return tables.summary_table(
        anova, residuals[order], used["price"].to_numpy(), used["estimate"].to_numpy()
    )


def _fit_notes(fit: Fit) -> Iterator[str]:
    if not fit.converged:
        yield (
            "The fit did not converge, so these rates are not the best ones, and their standard "
            "errors cannot be trusted. Merge thin levels, or use fewer factors."
        )
    names = slot_names(fit.design.terms)
    for alias in fit.equation.aliases:
        others = formatting.comma_list([names[slot] for slot in alias.weights if slot], 4)
        why = (
            f"in these sales it follows exactly from {others}"
            if others
            else "it is the same in every sale"
        )
        yield f"{names[alias.slot]} was left out: {why}."
    for slot, at, term in fit.design.slots():
        if term.levels and at in term.fixed and not term.sales[at]:
            sold = [level for level, n in zip(term.levels, term.sales, strict=True) if n]
            hint = formatting.did_you_mean(term.levels[at], sold)
            yield f"{names[slot]} has a fixed rate, but no sale has that level.{hint}"
    floor = np.log(LEAST_FACTOR)
    if fit.equation.is_hybrid and (
        sunk := [n for n, b in zip(names, fit.equation.rates, strict=True) if abs(b - floor) < 1e-6]
    ):
        yield (
            f"The sales put the factor for {formatting.comma_list(sunk)} at next to nothing, so it is "
            f"held at {LEAST_FACTOR}. Merge such levels, or leave out the constant."
        )
    if fit.design.spec.robust and fit.weights is not None:
        own = 1 if fit.design.weights is None else fit.design.weights
        halved = formatting.pluralize(int(np.sum(fit.weights / own < 0.5)), "sale")
        yield (
            f"Robust fitting gave less than half weight to {halved}. "
            "R² and the regression tables are weighted; the typical miss and COV are not."
        )


def sales_notes(
    sales: Selection, spec: Specification, used: pd.DataFrame, positive: bool
) -> Iterator[str]:
    if spec.keep:
        yield from unmatched_texts(parse_expression(spec.keep), sales.transfers.table)
    for caution, found in _cautions(sales, spec, used["estimate"].to_numpy()) if positive else ():
        if len(parcels := used["parcel"][found]):
            yield f"{caution}: {formatting.comma_list(parcels[:3].tolist(), total=len(parcels))}."
    yield from sales.index.notes if sales.index else ()


def _cautions(
    sales: Selection, spec: Specification, estimates: FloatArray
) -> Iterator[tuple[str, BoolArray]]:
    in_use = np.zeros(len(sales.transfers.table), bool)
    in_use[sales.positions] = True
    for screen, rows in unsound_sales(sales.transfers, in_use) if spec.id else ():
        caution = f"{screen.reason} ({screen.describe()}). Screen out these sales in use"
        yield caution, rows[sales.positions]
    yield "The model gives some sales a value of zero or less", estimates <= 0
    if sales.valuation_day is not None:
        yield "Sales after the valuation date are in use", sales.days > sales.valuation_day
