"""Calibrate a regression model, and report on it."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from appraisal import wording
from appraisal.arrays import BoolArray, FloatArray, IntArray
from appraisal.calibration import regression_tables as tables
from appraisal.calibration import validation
from appraisal.calibration.casewise import casewise
from appraisal.calibration.constraints import LEAST_FACTOR
from appraisal.calibration.design import make_design, usable_sales
from appraisal.calibration.equation import Equation
from appraisal.calibration.figures import Anova, Coefficient, Group, Grouping, Results, Summary
from appraisal.calibration.fitting import Fit
from appraisal.calibration.interface import Calibration
from appraisal.calibration.matrix import slot_names
from appraisal.calibration.regression import Fitted, RegressionModel, fit_model
from appraisal.formula.functions import parse_expression
from appraisal.formula.spelling import unmatched_texts
from appraisal.progress import Progress, part_of
from appraisal.ratios.statistics import ratio_statistics
from appraisal.sales.selection import Selection
from appraisal.sales.suggestions import unsound_sales
from appraisal.specification import Specification
from appraisal.tables.table import Table


def check(table: Table, spec: Specification) -> object:
    return make_design(usable_sales(table, spec)[0], spec).limits


def calibrate(table: Table, spec: Specification, progress: Progress) -> Calibration:
    progress(0.02, "Choosing the sales")
    sales, fills = usable_sales(table, spec)
    design, folds = make_design(sales, spec), validation.folds_of(sales)
    shared = validation.Shared.of(design, folds, part_of(progress, 0.1, 0.6))
    upper = shared.without(None) if shared else None
    fitted = fit_model(
        sales,
        spec,
        part_of(progress, 0.6 if shared else 0.1, 0.6 if shared else 0.25),
        design,
        upper,
    )
    held, held_pooled = validation.cross_validate(
        sales, spec, folds, shared, part_of(progress, 0.6 if shared else 0.25, 0.9)
    )
    progress(0.9, "Making the tables")
    used, pooled = casewise(sales, fitted).assign(held_out=held), fitted.pooled
    # The id breaks ties, so that the order of the file's rows does not matter.
    order = (
        used.sort_values(["date", "parcel", "price"]).index.to_numpy()
        if spec.date
        else np.arange(len(used))
    )
    anova = pooled_anova = tables.anova_of(pooled)
    grouping = None
    if fitted.groups:
        anova = _combined_anova(fitted, used)
        grouping = Grouping(
            tuple(_groups(fitted, used, order, held_pooled)),
            _summary(
                pooled_anova, pooled.residuals, used.assign(estimate=used["pooled_estimate"]), order
            ),
            validation.held_out(held_pooled, sales.sold_for),
            tables.f_test(pooled_anova, anova),
        )
    positive = bool(np.all(sales.price > 0))
    estimates = used["estimate"].to_numpy()
    results = Results(
        rows=len(sales) + sum(omission.count for omission in sales.omissions),
        omissions=sales.omissions,
        notes=(*_fit_notes(pooled), *fills, *sales_notes(sales, spec, used, positive)),
        converged=pooled.converged,
        summary=_summary(anova, used["residual"].to_numpy(), used, order),
        anova=anova,
        coefficients=tables.coefficient_table(pooled, pooled_anova),
        steps=pooled.steps,
        excluded=pooled.excluded,
        breusch_pagan=tables.breusch_pagan(pooled),
        ratios=ratio_statistics(estimates, sales.price) if positive else None,
        cross_validated=validation.held_out(held, sales.sold_for),
        latest=validation.latest_held_out(sales, spec, lambda some: fit_model(some, spec).model),
        grouping=grouping,
        fingerprint=fingerprint(design.y, pooled.weights),
    )
    return Calibration(_with_reach(fitted, used), results, used.drop(columns="pooled_estimate"))


def fingerprint(y: FloatArray, weights: FloatArray | None) -> str:
    weighing = b"" if weights is None else np.sort(weights).round(9).tobytes()
    return hashlib.sha256(np.sort(y).tobytes() + weighing).hexdigest()[:16]


def _with_reach(fitted: Fitted, used: pd.DataFrame) -> RegressionModel:
    """Each equation learns how far from the centre its furthest sale lies."""

    def reaching(fit: Fit) -> Equation:
        leverage = tables.leverages(fit) if fitted.groups else used["leverage"].to_numpy()
        furthest = float(np.max(leverage if fit.weights is None else leverage / fit.weights))
        mean_square = fit.solution.residual_squares / fit.equation.residual_df
        return replace(fit.equation, most_variance=furthest * mean_square)

    groups = {
        name: reaching(group.fit) if group.fit else None for name, group in fitted.groups.items()
    }
    return replace(fitted.model, pooled=reaching(fitted.pooled), groups=groups)


def _summary(anova: Anova, residuals: FloatArray, used: pd.DataFrame, order: IntArray) -> Summary:
    return tables.summary_table(
        anova, residuals[order], used["price"].to_numpy(), used["estimate"].to_numpy()
    )


def _combined_anova(fitted: Fitted, used: pd.DataFrame) -> Anova:
    """A thin group uses its leverage's share of the pooled model's degrees of freedom."""
    pooled = fitted.pooled
    weights = np.ones(len(used)) if pooled.weights is None else pooled.weights
    squares = float(np.sum(weights * used["residual"].to_numpy() ** 2))
    df = max(len(used) - round(used["leverage"].sum()), 1)
    return tables.anova_table(pooled.design.y, pooled.weights, squares, df, pooled.centred)


def _groups(
    fitted: Fitted, used: pd.DataFrame, order: IntArray, held_pooled: FloatArray
) -> Iterator[Group]:
    def cod(values: FloatArray, prices: FloatArray) -> float:
        valued = ~np.isnan(values) & (prices > 0)
        return ratio_statistics(values[valued], prices[valued]).cod if valued.any() else np.nan

    ranks = np.argsort(order)
    for name, group in fitted.groups.items():
        own, fit, summary = used.iloc[group.rows], group.fit, None
        coefficients: tuple[Coefficient, ...] = ()
        if fit:
            anova = tables.anova_of(fit)
            summary = _summary(anova, fit.residuals, own, np.argsort(ranks[group.rows]))
            coefficients = tables.coefficient_table(fit, anova)
        price, sold_for = own["price"].to_numpy(), own["sold_for"].to_numpy()
        fits = (cod(own[column].to_numpy(), price) for column in ("estimate", "pooled_estimate"))
        held = (
            cod(values, sold_for)
            for values in (own["held_out"].to_numpy(), held_pooled[group.rows])
        )
        yield Group(name, len(own), summary, coefficients, *fits, *held)


def _fit_notes(fit: Fit) -> Iterator[str]:
    if not fit.converged:
        yield (
            "The fit did not converge, so these rates are not the best ones, and their standard "
            "errors cannot be trusted. Merge thin levels, or use fewer factors."
        )
    names = slot_names(fit.design.terms)
    for alias in fit.equation.aliases:
        others = wording.listing([names[slot] for slot in alias.weights if slot], 4)
        why = (
            f"in these sales it follows exactly from {others}"
            if others
            else "it is the same in every sale"
        )
        yield f"{names[alias.slot]} was left out: {why}."
    for slot, at, term in fit.design.slots():
        if term.levels and at in term.fixed and not term.sales[at]:
            sold = [level for level, n in zip(term.levels, term.sales, strict=True) if n]
            hint = wording.did_you_mean(term.levels[at], sold)
            yield f"{names[slot]} has a fixed rate, but no sale has that level.{hint}"
    floor = np.log(LEAST_FACTOR)
    if fit.equation.is_hybrid and (
        sunk := [n for n, b in zip(names, fit.equation.rates, strict=True) if abs(b - floor) < 1e-6]
    ):
        yield (
            f"The sales put the factor for {wording.listing(sunk)} at next to nothing, so it is "
            f"held at {LEAST_FACTOR}. Merge such levels, or leave out the constant."
        )
    if fit.design.spec.robust and fit.weights is not None:
        own = 1 if fit.design.weights is None else fit.design.weights
        halved = wording.count(int(np.sum(fit.weights / own < 0.5)), "sale")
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
            yield f"{caution}: {wording.listing(parcels[:3].tolist(), total=len(parcels))}."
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
