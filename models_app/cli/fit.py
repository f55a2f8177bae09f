from argparse import Namespace
from dataclasses import asdict

from appraisal.calibration.forms import calibrate
from appraisal.calibration.interface import Results
from appraisal.calibration.model_file import dump_model
from appraisal.ratios.ranges import standings
from appraisal.sales.selection import account_for
from appraisal.specification import read_specification
from appraisal.wording import fixed, rate
from models_app.cli import files


def fit(arguments: Namespace) -> None:
    spec = read_specification(arguments.spec.read_bytes())
    table = files.read(arguments)
    calibration = calibrate(table, spec)
    results = calibration.results
    if arguments.out:
        files.write(arguments.out, lambda file: file.write(dump_model(calibration.model)))
    files.tell(filter(None, [*table.remarks(), account_for(results.omissions), *results.notes]))
    if arguments.json:
        data = asdict(results)
        del data["fingerprint"]
        files.print_json(data.pop("summary") | {"f": results.anova.f} | data)
    else:
        _print(results)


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
    files.print_table(figures, left=(0, 2))
    print()
    rows = [
        (c.name, rate(c.b), rate(c.se), fixed(c.t, 2), fixed(c.p, 3)) for c in results.coefficients
    ]
    files.print_table([("Term", "B", "Std. error", "t", "p"), *rows])
