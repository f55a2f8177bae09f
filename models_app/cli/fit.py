from argparse import Namespace
from typing import Any

from appraisal.approaches.forms import calibrate
from appraisal.approaches.market.display_tables import printed, printed_grid
from appraisal.approaches.market.model import MarketModel
from appraisal.approaches.model_file import dump_model
from appraisal.approaches.protocol import Calibration
from appraisal.approaches.results import Results
from appraisal.formatting import fixed, rate
from appraisal.progress import stage_progress
from appraisal.ratios.ranges import standings
from appraisal.sales.selection import account_for
from appraisal.serialization import to_plain
from appraisal.specification import MAX_BYTES, read_specification
from appraisal.tables.table import Table
from appraisal.valuation.forecast import forecast
from models_app.cli import files
from models_app.cli.terminal import progress_line


def fit(arguments: Namespace) -> None:
    spec = read_specification(files.start_of(arguments.spec, MAX_BYTES))
    with progress_line() as progress:
        table = files.read(arguments, progress)
        calibration = calibrate(table, spec, stage_progress(progress, 0.1, 0.9))
        results, more = calibration.results, {}
        if arguments.diagnostics:
            progress(0.9, "Testing the model, and trying others")
            more = _diagnosed(calibration, table)
    if arguments.forecast is not None:
        more["forecast"] = forecast(calibration.model, table, arguments.forecast)
    if isinstance(model := calibration.model, MarketModel) and arguments.json:
        more["tables"] = [printed(model, table) for table in model.tables]
        more["two_way_tables"] = [printed_grid(model, table) for table in model.two_ways]
    if arguments.out:
        files.write(arguments.out, lambda file: file.write(dump_model(calibration.model)))
    files.tell(filter(None, [*table.remarks(), account_for(results.omissions), *results.notes]))
    if arguments.json:
        data = to_plain(results)
        del data["fingerprint"]
        files.print_json(data.pop("summary") | {"f": results.anova.f} | data | more)
    else:
        _print(results)
        _print_more(more)


def _diagnosed(calibration: Calibration, table: Table) -> dict[str, Any]:
    from appraisal.diagnostics.review import review  # slow to load, and not always wanted

    return vars(review(calibration, table)).copy()


def _print(results: Results) -> None:
    summary = results.summary
    figures = [
        ("Sales", f"{summary.n:,}", f"of {results.rows:,} rows"),
        ("R²", fixed(summary.r2, 6), "" if summary.centred else "about zero: no constant"),
        ("Adjusted R²", fixed(summary.adj_r2, 6), ""),
        ("SEE", rate(summary.see), ""),
        ("COV", fixed(summary.cov, 3), ""),
        ("F", fixed(results.anova.f, 3), ""),
    ]
    if results.ratios:
        figures += [
            (s.name, s.figure, f"{s.verdict}, {s.range}") for s in standings(results.ratios)
        ]
    for name, held in (("held out", results.cross_validated), ("latest sales", results.latest)):
        if held:
            figures.append((f"COD, {name}", fixed(held.ratios.cod, 2), f"{held.n:,} sales"))
    if market := results.market:
        figures.append(
            ("In 90% range", f"{market.coverage.overall:.1%}", "every figure is held out")
        )
        if other := market.with_comparables:
            figures.append(("COD with comparables", fixed(other.ratios.cod, 2), ""))
    files.print_table(figures, left=(0, 2))
    _section(
        ("What drives value", "Swing"),
        [(each.name, f"{each.swing:.1%}") for each in (market.drivers if market else ())],
    )
    _section(
        ("Step", "Term", "R²", "F change", "p"),
        [
            (s.action, s.term[:60], fixed(s.r2, 4), fixed(s.f_change, 2), fixed(s.p, 3))
            for s in results.steps
        ],
        (0, 1),
    )
    _section(
        ("Term", "B", "Std. error", "t", "p", "Effect"),
        [
            (c.name, rate(c.b), rate(c.se), fixed(c.t, 2), fixed(c.p, 3), f"{c.effect} {c.remark}")
            for c in results.coefficients
        ],
        (0, 5),
    )
    _section(
        ("Group", "Sales", "Model", "Held-out COD", "Pooled model's"),
        [
            (
                g.name,
                f"{g.n:,}",
                "own" if g.summary else "pooled",
                fixed(g.held_out_cod, 2),
                fixed(g.pooled_held_out_cod, 2),
            )
            for g in (results.grouping.groups if results.grouping else ())
        ],
    )


def _print_more(more: dict[str, Any]) -> None:
    _section(
        ("Findings", ""),
        [(f.weight, f"{f.title}. {f.evidence}") for f in more.get("findings", ())],
        (0, 1),
    )
    _section(
        ("What to try next", "Held-out COD", "Gain"),
        [(s.change.label, fixed(s.cod, 2), fixed(s.gain, 2)) for s in more.get("suggestions", ())],
    )
    _section(
        ("Periods ahead", "Date", "Forecast", "90% low", "90% high"),
        [
            (str(p.ahead), str(p.date or ""), *map(rate, (p.value, p.low, p.high)))
            for p in more.get("forecast", ())
        ],
    )


def _section(header: tuple[str, ...], rows: list[Any], left: tuple[int, ...] = (0,)) -> None:
    if rows:
        print()
        files.print_table([header, *rows], left)
