"""The `fit` command."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from appraisal.approaches import CalibrationResults, calibrate, dump_model, get_functional_form
from appraisal.errors import AppraisalError
from appraisal.formatting import fixed, rate
from appraisal.progress import stage_progress
from appraisal.ratios import check_point_estimates
from appraisal.sales import describe_omissions
from appraisal.serialization import to_plain
from appraisal.specification import MAX_SPECIFICATION_BYTES, read_specification
from appraisal.trends import ReversedTrendError
from appraisal.valuation import forecast
from models_app.cli import files
from models_app.cli.terminal import progress_line
from models_app.cli.valuation_date import ValuationDate


def fit(arguments: Namespace) -> None:
    """Calibrate a specification on a sales file, and print the results."""
    spec = read_specification(files.read_limited(arguments.spec, MAX_SPECIFICATION_BYTES))
    dictionary = spec.dictionary.updated(files.read_input_dictionary(arguments).columns)
    spec = replace(spec, columns=dictionary.columns)
    with progress_line() as progress:
        table = files.read_input_table(arguments, progress)
        try:
            calibration = calibrate(table, spec, stage_progress(progress, 0.1, 0.9))
        except ReversedTrendError as error:
            advice = "In the specification, replace the time adjustment with this:"
            raise AppraisalError(f"{error} {advice}\n\n{error.inverse.as_toml()}") from error
        model, results = calibration.model, calibration.results
        extras: dict[str, Any] = {}
        if arguments.diagnostics:
            from appraisal.diagnostics import review  # slow to load, and not always wanted

            progress(0.9, "Testing the model, and trying others")
            extras |= vars(review(calibration, table))
    if arguments.forecast is not None:
        extras["forecast"] = forecast(model, table, arguments.forecast)
    if arguments.out:
        files.write_atomically(arguments.out, lambda file: file.write(dump_model(model)))
    remarks = [*table.remarks(), describe_omissions(results.omissions), *results.notes]
    files.print_remarks(filter(None, remarks))
    date = ValuationDate.from_model(model)
    if arguments.json:
        extras |= date.as_json() | get_functional_form(spec.form).json_tables(model)
        data = to_plain(results)
        del data["fingerprint"]
        files.print_json(data.pop("summary") | {"f": results.anova.f} | data | extras)
    else:
        print(date.describe())
        _print_results(results)
        _print_extras(extras)


def _print_results(results: CalibrationResults) -> None:
    summary = results.summary
    figures = [
        ("Sales", f"{summary.n:,}", f"of {results.row_count:,} rows"),
        ("R²", fixed(summary.r2, 6), "" if summary.centered else "about zero: no constant"),
        ("Adjusted R²", fixed(summary.adj_r2, 6), ""),
        ("SEE", rate(summary.see), ""),
        ("COV", fixed(summary.cov, 3), ""),
        ("F", fixed(results.anova.f, 3), ""),
    ]
    if results.ratios:
        figures += [
            (check.name, check.estimate, f"{check.verdict}, {check.range}")
            for check in check_point_estimates(results.ratios)
        ]
    held_out_tests = {"held out": results.cross_validated, "latest sales": results.latest_holdout}
    for name, held_out in held_out_tests.items():
        if held_out:
            figures.append((f"COD, {name}", fixed(held_out.ratios.cod, 2), f"{held_out.n:,} sales"))
    if market := results.market:
        coverage = f"{market.coverage.overall:.1%}"
        figures.append(("In 90% range", coverage, "every figure is held out"))
        if other := market.with_comparables:
            figures.append(("COD with comparables", fixed(other.ratios.cod, 2), ""))
    files.print_table(figures, left_aligned=(0, 2))
    if market:
        drivers = [(driver.name, f"{driver.mean_absolute_effect:.1%}") for driver in market.drivers]
        _print_section(("What drives value", "Swing"), drivers)
    steps = [
        (step.action, step.term[:60], fixed(step.r2, 4), fixed(step.f_change, 2), fixed(step.p, 3))
        for step in results.steps
    ]
    _print_section(("Step", "Term", "R²", "F change", "p"), steps, (0, 1))
    coefficients = [
        (c.name, rate(c.b), rate(c.se), fixed(c.t, 2), fixed(c.p, 3), f"{c.effect} {c.remark}")
        for c in results.coefficients
    ]
    _print_section(("Term", "B", "Std. error", "t", "p", "Effect"), coefficients, (0, 5))
    groups = []
    for group in results.grouping.groups if results.grouping else ():
        cods = fixed(group.held_out_cod, 2), fixed(group.pooled_held_out_cod, 2)
        groups.append((group.name, f"{group.n:,}", "own" if group.summary else "pooled", *cods))
    _print_section(("Group", "Sales", "Model", "Held-out COD", "Pooled model's"), groups)


def _print_extras(extras: dict[str, Any]) -> None:
    findings = [
        (finding.severity, f"{finding.title}. {finding.evidence}")
        for finding in extras.get("findings", ())
    ]
    _print_section(("Findings", ""), findings, (0, 1))
    suggestions = [
        (suggestion.change.label, fixed(suggestion.cod, 2), fixed(suggestion.gain, 2))
        for suggestion in extras.get("suggestions", ())
    ]
    _print_section(("What to try next", "Held-out COD", "Gain"), suggestions)
    periods = [
        (str(p.ahead), str(p.date or ""), rate(p.value), rate(p.low), rate(p.high))
        for p in extras.get("forecast", ())
    ]
    _print_section(("Periods ahead", "Date", "Forecast", "90% low", "90% high"), periods)


def _print_section(header: Sequence[str], rows: list[Any], left: Sequence[int] = (0,)) -> None:
    if rows:
        print()
        files.print_table([header, *rows], left_aligned=left)
