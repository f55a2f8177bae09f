"""Run every check on a model. Those of the whole fit are here; term_findings.py has the rest."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from appraisal import formatting
from appraisal.approaches.leaks import MIN_CREDIBLE_COD
from appraisal.diagnostics.changes import SpecificationChange, merge_thin_levels, to_multiplicative
from appraisal.diagnostics.context import DiagnosticContext
from appraisal.diagnostics.finding import NOTE, SERIOUS, WORTH_FIXING, FindingKind, ModelFinding
from appraisal.diagnostics.term_findings import (
    check_codes,
    check_collinearity,
    check_curvature,
    check_levels,
    check_price_leaks,
    check_prior_values,
    check_signs_and_significance,
)
from appraisal.formula.lags import lags_in
from appraisal.formula.syntax import columns_in, quote_column
from appraisal.tables.dates import calendar_years, months_since_1970
from appraisal.tables.groups import BLANK_GROUP, rows_by_level
from appraisal.tables.levels import Levels
from appraisal.tables.names import name_key

_MIN_SALES_PER_PREDICTOR = 10
_MAX_BIAS = 0.05
_STALE_DAYS = 3 * 365
_COV_RATINGS = {12.5: "very good", 17.5: "good", 22.5: "acceptable"}  # by their highest COV


def diagnose_model(context: DiagnosticContext) -> list[ModelFinding]:
    """Return the findings, the most serious first. Only a regression has any but its leaks."""
    if not context.is_regression:
        return list(check_price_leaks(context))
    checks = (
        _check_convergence,
        check_price_leaks,
        check_prior_values,
        _check_sample_size,
        _check_overfitting,
        _check_constant,
        check_codes,
        check_signs_and_significance,
        _check_neighborhoods,
        _check_periods,
        check_levels,
        check_collinearity,
        check_curvature,
        _check_heteroscedasticity,
        _check_stale_sales,
        _rate_cov,
    )
    with np.errstate(all="ignore"):  # a perfect fit or a constant column just finds nothing
        findings = [finding for check in checks for finding in check(context)]
    order = SERIOUS, WORTH_FIXING, NOTE
    return sorted(findings, key=lambda finding: order.index(finding.severity))


def _multiplicative_fix(context: DiagnosticContext) -> SpecificationChange | None:
    spec = to_multiplicative(context.spec, context.equation)
    label = "Use the multiplicative form"
    return SpecificationChange.from_specification(spec, label) if spec else None


def _stepwise_fix(context: DiagnosticContext) -> SpecificationChange | None:
    if context.spec.method != "enter" or context.spec.form == "hybrid":
        return None
    spec = replace(context.spec, method="stepwise")
    return SpecificationChange.from_specification(spec, "Select the terms stepwise")


def _time_trend_fix(context: DiagnosticContext) -> SpecificationChange | None:
    """Return the change that adds a time trend, or None if the model already accounts for time."""
    spec = context.spec
    has_trend = any("months_ago" in expression for expression in (spec.price, *spec.terms))
    if spec.time or has_trend or lags_in(context.run.model.nodes()):
        return None
    spec = spec.with_added_term("months_ago()")
    return SpecificationChange.from_specification(spec, "Add a time trend")


def _check_convergence(context: DiagnosticContext) -> Iterator[ModelFinding]:
    if not context.run.results.converged:
        evidence = "Its rates are not the best ones, and every value from it is marked for review."
        yield ModelFinding(FindingKind.NOT_CONVERGED, SERIOUS, "The fit did not converge", evidence)


def _check_sample_size(context: DiagnosticContext) -> Iterator[ModelFinding]:
    summary = context.run.results.summary
    if summary.n < _MIN_SALES_PER_PREDICTOR * summary.predictors:
        yield ModelFinding(
            FindingKind.TOO_FEW_SALES,
            SERIOUS,
            "There are too few sales for so many terms",
            f"The model has {formatting.pluralize(summary.predictors, 'predictor')}, and only "
            f"{summary.n / summary.predictors:.1f} sales for each. "
            f"Aim for {_MIN_SALES_PER_PREDICTOR} or more.",
            _stepwise_fix(context),
        )


def _check_overfitting(context: DiagnosticContext) -> Iterator[ModelFinding]:
    in_sample, held_out = context.run.results.ratios, context.run.results.cross_validated
    if in_sample and held_out and held_out.ratios.cod > 1.1 * in_sample.cod + 0.3:
        yield ModelFinding(
            FindingKind.OVERFITTING,
            SERIOUS,
            "The model is overfitted",
            f"Its COD is {in_sample.cod:.1f} on the sales that it was fitted to, but "
            f"{held_out.ratios.cod:.1f} on held-out sales. Expect the second on unsold parcels.",
            _stepwise_fix(context),
        )


def _check_constant(context: DiagnosticContext) -> Iterator[ModelFinding]:
    equation = context.equation
    if equation.rates[0] < 0 and context.spec.response.is_linear:
        numbers = [term for term in equation.terms if not term.levels]
        years = [term.title for term in numbers if 1500 < term.minimum < term.maximum < 2200]
        if years:
            cause = f"{years[0]} is counted from the year 0. Use the age instead."
        else:
            cause = (
                "Usually a term's effect is not linear, or a code is used as a number. "
                "Small properties are then undervalued."
            )
        evidence = f"Every value starts from {context.run.results.coefficients[0].effect}. {cause}"
        title = "The constant is negative"
        fix = None if years else _multiplicative_fix(context)
        yield ModelFinding(FindingKind.NEGATIVE_CONSTANT, WORTH_FIXING, title, evidence, fix)


def _describe_biased_groups(context: DiagnosticContext, groups: Levels) -> list[str]:
    """Describe the groups whose median ratio is off by 5% and 3.5 SE, the worst first."""
    sales, overall = context.run.sales, context.run.results.ratios
    if overall is None:
        return []
    ratios = (sales["estimate"] / sales["price"]).to_numpy()
    biased = []
    for name, rows in rows_by_level(groups):
        median = float(np.median(ratios[rows]))
        # A median's SE is 1.25 sd / √n, and 1.48 × the median absolute deviation estimates sd.
        se = 1.25 * 1.48 * float(np.median(np.abs(ratios[rows] - median))) / np.sqrt(len(rows))
        bias = median / overall.median - 1
        if len(rows) >= 10 and name != BLANK_GROUP and abs(bias) > max(_MAX_BIAS, 3.5 * se):
            biased.append((abs(bias), f"{name} is {abs(bias):.0%} {'high' if bias > 0 else 'low'}"))
    return [description for _, description in sorted(biased, reverse=True)]


def _check_neighborhoods(context: DiagnosticContext) -> Iterator[ModelFinding]:
    name, table = context.dictionary.roles.neighborhood, context.sales.table
    if not name or not table.find(name):
        return
    if biased := _describe_biased_groups(context, table.column(name).levels()):
        used = {name_key(c) for node in context.run.model.nodes() for c in columns_in(node)}
        spec = context.spec.with_added_term(merge_thin_levels(quote_column(name)))
        fix = SpecificationChange.from_specification(spec, f"Add {name} as binaries")
        yield ModelFinding(
            FindingKind.NEIGHBORHOOD_BIAS,
            WORTH_FIXING,
            f"Values run high or low in {formatting.pluralize(len(biased), 'neighborhood')}",
            f"Compared with the overall median ratio, {formatting.comma_list(biased, 4)}.",
            None if name_key(name) in used else fix,
        )


def _check_periods(context: DiagnosticContext) -> Iterator[ModelFinding]:
    """Compare the ratios by year of sale, or by quarter if there are at most three years."""
    days = context.sales.days
    if np.isnan(days).all():
        return
    periods = Levels.from_numbers(calendar_years(days))
    if len(periods.labels) <= 3:
        quarters = Levels.from_numbers(months_since_1970(days) // 3)
        names = tuple(f"{1970 + int(q) // 4} Q{int(q) % 4 + 1}" for q in quarters.labels)
        periods = Levels(quarters.codes, names)
    if biased := _describe_biased_groups(context, periods):
        fix = _time_trend_fix(context)
        if fix:
            advice = "The market has moved, so add a time adjustment."
        else:
            advice = (
                "The time adjustment does not follow the market. Under Data, open Time and choose "
                "a more flexible trend, or use fewer years of sales."
            )
        title = f"Values run high or low in {formatting.pluralize(len(biased), 'period')}"
        evidence = f"By sale date, {formatting.comma_list(biased, 4)}. {advice}"
        yield ModelFinding(FindingKind.PERIOD_BIAS, WORTH_FIXING, title, evidence, fix)


def _check_heteroscedasticity(context: DiagnosticContext) -> Iterator[ModelFinding]:
    sales = context.run.sales
    if not context.run.results.breusch_pagan.p < 0.001 or context.spec.weight:
        return
    sizes = np.abs(sales["residual"].to_numpy())[np.argsort(sales["fitted"].to_numpy())]
    lowest, _, highest = np.array_split(sizes, 3)
    low, high = np.median(lowest), np.median(highest)
    if high > 1.5 * low > 0:
        yield ModelFinding(
            FindingKind.HETEROSCEDASTICITY,
            WORTH_FIXING,
            "Residuals grow with value",
            f"They are {high / low:.1f} times as large in the top third of values as in the bottom "
            "third. Expensive properties then dominate the rates, and one 90% range suits neither.",
            _multiplicative_fix(context),
        )


def _check_stale_sales(context: DiagnosticContext) -> Iterator[ModelFinding]:
    if context.sales.valuation_day is None:
        return
    share = float(np.mean(context.sales.days < context.sales.valuation_day - _STALE_DAYS))
    if share > 0.25 and (fix := _time_trend_fix(context)):
        title = "Many sales are old, and there is no time adjustment"
        evidence = f"{share:.0%} of the sales are over three years before the valuation date."
        yield ModelFinding(FindingKind.STALE_SALES, NOTE, title, evidence, fix)


def _rate_cov(context: DiagnosticContext) -> Iterator[ModelFinding]:
    results = context.run.results
    summary = results.summary
    # The ratings are for models of real sales, which a leak or a near-exact fit is not.
    if results.ratios and not results.leaks and results.ratios.cod >= MIN_CREDIBLE_COD:
        rating = next((word for cov, word in _COV_RATINGS.items() if summary.cov <= cov), None)
        yield ModelFinding(
            FindingKind.COV_RATING,
            NOTE if rating else WORTH_FIXING,
            f"A COV of {summary.cov:.1f}% is {rating or 'too high'}",
            f"The standard error of the estimate is {formatting.dollars(summary.dollar_see)}, on a "
            f"mean price of {formatting.dollars(summary.mean_price)}. A COV near 10% is very good, "
            "and one near 20% is acceptable.",
        )
