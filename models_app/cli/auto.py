"""`appraisal auto`: from raw files to a draft roll, with every suggestion accepted."""

import tempfile
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from appraisal import formatting
from appraisal.automatic import (
    ClassSummary,
    DescribedFile,
    describe_file,
    roll_summary,
    value_jurisdiction,
    write_outputs,
)
from appraisal.errors import AppraisalError
from appraisal.progress import stage_progress
from appraisal.serialization import to_plain
from appraisal.tables import read_table
from models_app.cli import files
from models_app.cli.terminal import printable, progress_line
from models_app.cli.valuation_date import ValuationDate


def auto(arguments: Namespace) -> None:
    out: Path = arguments.out
    if out.exists() and not out.is_dir():
        raise AppraisalError(f"{out} is a file. Give --out the name of a folder.")
    with progress_line() as progress:
        progress(0, "Reading the files")
        sales = _read(arguments.file, arguments)
        parcels = None
        if arguments.parcels and not arguments.parcels.samefile(arguments.file):
            parcels = _read(arguments.parcels, arguments)
        date = arguments.valuation_date
        roll = value_jurisdiction(sales, parcels, date, stage_progress(progress, 0.1, 0.85))
        progress(0.85, "Writing the values and the reports")
        summary = roll_summary(roll)
        out.mkdir(exist_ok=True)
        # Nothing of an earlier run is replaced until every new file is complete.
        with tempfile.TemporaryDirectory(".partial", dir=out) as draft:
            write_outputs(roll, Path(draft), is_joined=roll.jurisdiction.sales is not sales)
            _move_files(Path(draft), out, [arguments.file, arguments.parcels])
    for file in filter(None, [sales, parcels]):
        files.print_remarks(f"{file.name}: {remark}" for remark in file.table.remarks())
    valuation_date = ValuationDate(roll.valuation_date, is_stated=date is not None)
    if arguments.json:
        files.print_json(to_plain(summary) | valuation_date.as_json())
        return
    print(valuation_date.describe())
    _print_classes(summary.classes)
    count = formatting.pluralize(len(summary.decisions), "decision")
    print()
    print(printable(f"The values are in {out / 'values.csv'}, and {count} in decisions.csv."))


def _read(path: Path, arguments: Namespace) -> DescribedFile:
    """Read a file. The import settings and --dictionary apply to both files."""
    table = read_table(path, files.parse_read_options(arguments))
    return describe_file(path.name, table, files.read_input_dictionary(arguments))


def _move_files(draft: Path, out: Path, inputs: Sequence[Path | None]) -> None:
    targets = {path: out / path.name for path in draft.iterdir()}
    for target in targets.values():
        files.check_output_path(target, inputs)
        if target.is_dir():
            raise AppraisalError(f"{target} is a folder. Move it, or give --out another name.")
    for report in set(out.glob("*-ratio-study.html")).difference(targets.values()):
        report.unlink()  # it is of a model that no longer values its class
    for path, target in targets.items():
        path.replace(target)


def _print_classes(classes: Sequence[ClassSummary]) -> None:
    rows = [
        ("Class", "Parcels", "Sales", "Approach", "Held-out COD", "Total", "Review", "Unvalued")
    ]
    for item in classes:
        cod = "" if item.cod is None else formatting.fixed(item.cod, 1)
        counts = f"{item.parcels:,}", f"{item.sales:,}"
        statuses = f"{item.review:,}", f"{item.unvalued:,}"
        total = formatting.dollars(item.total)
        rows.append((item.name, *counts, item.approach, cod, total, *statuses))
    print()
    files.print_table(rows, left_aligned=(0, 3))
    print()
    for item in classes:
        print(printable(f"{item.name}: {item.reason}"))
