"""What an expert would notice in a run, the most important first."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from appraisal import formatting
from appraisal.diagnostics import term_findings
from appraisal.diagnostics.changes import Change, adding, in_percentages, merging
from appraisal.diagnostics.context import Probe
from appraisal.diagnostics.finding import Finding
from appraisal.formula.lags import lags_in
from appraisal.formula.syntax import columns_in, reference
from appraisal.tables.dates import months_since_1970, year_of
from appraisal.tables.groups import BLANK_GROUP, members
from appraisal.tables.levels import Levels
from appraisal.tables.names import name_key

_SALES_A_TERM = 10
_OFF_BY = 0.05
_STALE_DAYS = 3 * 365
_WEIGHTS = ("serious", "worth fixing", "note")


def findings_of(probe: Probe) -> list[Finding]:
    if not probe.is_regression:
        return []
    checks = (
        _unconverged,
        term_findings.leaks,
        _too_few_sales,
        _overfitting,
        _negative_constant,
        term_findings.codes_as_numbers,
        term_findings.signs_and_weak_terms,
        _neighborhoods,
        _periods,
        term_findings.levels,
        term_findings.collinear_terms,
        term_findings.curvature,
        _fanning,
        _stale_sales,
        _verdict,
    )
    with np.errstate(all="ignore"):  # a perfect fit or a constant column just finds nothing
        found = [finding for check in checks for finding in check(probe)]
    return sorted(found, key=lambda finding: _WEIGHTS.index(finding.weight))


def _to_percentages(probe: Probe) -> Change | None:
    spec = in_percentages(probe.spec, probe.equation)
    return Change.to(spec, "Use the multiplicative form") if spec else None


def _to_stepwise(probe: Probe) -> Change | None:
    if probe.spec.method != "enter" or probe.spec.form == "hybrid":
        return None
    return Change.to(replace(probe.spec, method="stepwise"), "Select the terms stepwise")


def _unconverged(probe: Probe) -> Iterator[Finding]:
    if not probe.run.results.converged:
        evidence = "Its rates are not the best ones, and every value from it is marked for review."
        yield Finding("convergence", "serious", "The fit did not converge", evidence)


def _too_few_sales(probe: Probe) -> Iterator[Finding]:
    summary = probe.run.results.summary
    if summary.n < _SALES_A_TERM * summary.predictors:
        yield Finding(
            "too few sales",
            "serious",
            "There are too few sales for so many terms",
            f"It has {summary.n / summary.predictors:.1f} sales for each of its "
            f"{formatting.pluralize(summary.predictors, 'predictor')}. Aim for {_SALES_A_TERM} or more.",
            _to_stepwise(probe),
        )


def _overfitting(probe: Probe) -> Iterator[Finding]:
    seen, unseen = probe.run.results.ratios, probe.run.results.cross_validated
    if seen and unseen and unseen.ratios.cod > 1.1 * seen.cod + 0.3:
        yield Finding(
            "overfitting",
            "serious",
            "It fits its own sales much better than others",
            f"Its COD is {seen.cod:.1f} on the sales that it saw, and {unseen.ratios.cod:.1f} on "
            "those held out. The second is what owners will get.",
            _to_stepwise(probe),
        )


def _negative_constant(probe: Probe) -> Iterator[Finding]:
    constant = probe.equation.rates[0]
    if constant < 0 and probe.spec.response.linear:
        years = [
            t.title for t in probe.equation.terms if not t.levels and 1500 < t.least < t.most < 2200
        ]
        why = (
            f"{years[0]} counts from the year 0; use its age."
            if years
            else (
                "Usually a term is bent or a code is used as a number, "
                "and small properties come out too low."
            )
        )
        yield Finding(
            "negative constant",
            "worth fixing",
            "The constant is negative",
            f"Every value starts from {probe.run.results.coefficients[0].effect}. {why}",
            None if years else _to_percentages(probe),
        )


def _off_groups(probe: Probe, levels: Levels) -> list[str]:
    """Groups whose level differs from the whole's by 5%, and by more than chance would."""
    sales, overall = probe.run.sales, probe.run.results.ratios
    if overall is None:
        return []
    ratios, off = (sales["estimate"] / sales["price"]).to_numpy(), []
    for name, rows in members(levels):
        median = float(np.median(ratios[rows]))
        error = 1.25 * 1.48 * float(np.median(np.abs(ratios[rows] - median))) / np.sqrt(len(rows))
        miss = median / overall.median - 1
        if len(rows) >= 10 and name != BLANK_GROUP and abs(miss) > max(_OFF_BY, 3.5 * error):
            off.append((abs(miss), f"{name} is {abs(miss):.0%} {'high' if miss > 0 else 'low'}"))
    return [words for _, words in sorted(off, reverse=True)]


def _uses(probe: Probe, column: str) -> bool:
    return name_key(column) in {
        name_key(n) for node in probe.run.model.nodes() for n in columns_in(node)
    }


def _neighborhoods(probe: Probe) -> Iterator[Finding]:
    name = probe.roles.neighborhood
    if (
        name
        and probe.sales.table.find(name)
        and (off := _off_groups(probe, probe.sales.table.column(name).levels()))
    ):
        spec = adding(probe.spec, merging(reference(name)))
        yield Finding(
            "neighborhood",
            "worth fixing",
            f"Values are off in {formatting.pluralize(len(off), 'neighborhood')}",
            f"Against the overall median ratio, {formatting.comma_list(off, 4)}.",
            None if _uses(probe, name) else Change.to(spec, f"Add {name} as binaries"),
        )


def _timed(probe: Probe) -> bool:
    trended = "months_ago" in " ".join([probe.spec.price, *probe.spec.terms])
    return bool(probe.spec.time or trended or lags_in(probe.run.model.nodes()))


def _with_trend(probe: Probe) -> Change | None:
    return (
        None if _timed(probe) else Change.to(adding(probe.spec, "months_ago()"), "Add a time trend")
    )


def _periods(probe: Probe) -> Iterator[Finding]:
    days = probe.sales.days
    if np.isnan(days).all():
        return
    years = Levels.from_numbers(year_of(days))
    if len(years.labels) <= 3:
        quarters = Levels.from_numbers(months_since_1970(days) // 3)
        names = (f"{1970 + int(q) // 4} Q{int(q) % 4 + 1}" for q in quarters.labels)
        years = Levels(quarters.codes, tuple(names))
    if off := _off_groups(probe, years):
        advice = (
            "Its trend does not follow the market. Under Data, open Time and choose a shape that "
            "bends; or use fewer years of sales."
            if _timed(probe)
            else "The market moved, so adjust the prices for time."
        )
        yield Finding(
            "period",
            "worth fixing",
            f"Values are off for the sales of {formatting.pluralize(len(off), 'period')}",
            f"{formatting.comma_list(off, 4)}. {advice}",
            _with_trend(probe),
        )


def _fanning(probe: Probe) -> Iterator[Finding]:
    sales, test = probe.run.sales, probe.run.results.breusch_pagan
    if not test.p < 0.001 or probe.spec.weight:
        return
    misses = np.abs(sales["residual"].to_numpy())[np.argsort(sales["fitted"].to_numpy())]
    cheap, _, dear = (np.median(third) for third in np.array_split(misses, 3))
    if dear > 1.5 * cheap > 0:
        yield Finding(
            "fanning",
            "worth fixing",
            "The misses fan out as value rises",
            f"They are {dear / cheap:.1f} times as large in the dearest third as in the cheapest. "
            "Dear properties then set the rates, and one 90% range fits neither.",
            _to_percentages(probe),
        )


def _stale_sales(probe: Probe) -> Iterator[Finding]:
    if (day := probe.sales.valuation_day) is not None and not _timed(probe):
        stale = float(np.mean(probe.sales.days < day - _STALE_DAYS))
        if stale > 0.25:
            yield Finding(
                "stale",
                "note",
                "Many sales are old, and nothing adjusts them for time",
                f"{stale:.0%} are over three years before the valuation date.",
                _with_trend(probe),
            )


def _verdict(probe: Probe) -> Iterator[Finding]:
    summary = probe.run.results.summary
    if probe.run.results.ratios:
        grades = ((12.5, "very good"), (17.5, "good"), (22.5, "acceptable"))
        verdict = next((words for most, words in grades if summary.cov <= most), "too high")
        yield Finding(
            "verdict",
            "worth fixing" if verdict == "too high" else "note",
            f"A COV of {summary.cov:.1f}% is {verdict}",
            f"The typical miss is {formatting.dollars(summary.dollar_see)} on a mean price of "
            f"{formatting.dollars(summary.mean_price)}. Near 10% is very good; near 20%, acceptable.",
        )
