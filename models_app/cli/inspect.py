from argparse import Namespace
from dataclasses import asdict
from functools import partial

from appraisal import wording
from appraisal.tables.profile import profile_table
from appraisal.tables.writing import write_clean_csv
from models_app.cli import files


def inspect(arguments: Namespace) -> None:
    table = files.read(arguments)
    profile = profile_table(table)
    if arguments.out:
        files.write(arguments.out, partial(write_clean_csv, table))
    files.tell(profile.remarks)
    if arguments.json:
        files.print_json(asdict(profile) | {"set_aside": [asdict(r) for r in table.set_aside]})
        return
    print(f"{wording.count(profile.rows, 'row')}, {wording.count(len(table.names), 'column')}\n")
    rows = [(c.name, c.type, f"{c.missing:,}", f"{c.distinct:,}", c.span) for c in profile.columns]
    files.print_table([("Column", "Type", "Missing", "Distinct", "Holds"), *rows], left=(0, 1, 4))
