"""The `inspect` command, which shows how a file is read."""

from argparse import Namespace
from functools import partial

from appraisal import formatting
from appraisal.progress import stage_progress
from appraisal.serialization import stored_fields
from appraisal.tables import profile_table, write_clean_csv
from models_app.cli import files
from models_app.cli.terminal import progress_line


def inspect(arguments: Namespace) -> None:
    with progress_line() as progress:
        table = files.read_input_table(arguments, progress)
        profile = profile_table(table, stage_progress(progress, 0.25, 0.9))
        if arguments.out:
            progress(0.9, "Writing the clean copy")
            files.write_atomically(arguments.out, partial(write_clean_csv, table))
    files.print_remarks(profile.remarks)
    if arguments.json:
        files.print_json(stored_fields(profile) | {"set_aside": table.set_aside})
        return
    columns = formatting.pluralize(len(table.names), "column")
    print(f"{formatting.pluralize(profile.rows, 'row')}, {columns}\n")
    rows = [
        (column.name, column.type, f"{column.missing:,}", f"{column.distinct:,}", column.span)
        for column in profile.columns
    ]
    files.print_table([("Column", "Type", "Missing", "Distinct", "Holds"), *rows], (0, 1, 4))
