from argparse import Namespace
from dataclasses import asdict
from functools import partial

from appraisal import formatting
from appraisal.progress import stage_progress
from appraisal.tables.profile import profile_table
from appraisal.tables.writers.delimited import write_clean_csv
from models_app.cli import files
from models_app.cli.terminal import progress_line


def inspect(arguments: Namespace) -> None:
    with progress_line() as progress:
        table = files.read(arguments, progress)
        profile = profile_table(table, stage_progress(progress, 0.25, 0.9))
        if arguments.out:
            progress(0.9, "Writing the clean copy")
            files.write(arguments.out, partial(write_clean_csv, table))
    files.tell(profile.remarks)
    if arguments.json:
        files.print_json(asdict(profile) | {"set_aside": [asdict(r) for r in table.set_aside]})
        return
    print(
        f"{formatting.pluralize(profile.rows, 'row')}, {formatting.pluralize(len(table.names), 'column')}\n"
    )
    rows = [(c.name, c.type, f"{c.missing:,}", f"{c.distinct:,}", c.span) for c in profile.columns]
    files.print_table([("Column", "Type", "Missing", "Distinct", "Holds"), *rows], left=(0, 1, 4))
