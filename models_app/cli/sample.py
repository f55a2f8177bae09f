"""The `sample` command."""

from argparse import Namespace
from functools import partial

from appraisal.errors import AppraisalError
from appraisal.sample_county import lesson_steps, make_county, make_houses
from appraisal.tables import MAX_ROWS, write_csv
from models_app.cli import files
from models_app.cli.terminal import progress_line


def sample(arguments: Namespace) -> None:
    """Write a made-up county's sales, parcels and specifications."""
    sizes = {"parcels": arguments.parcels, "sales": arguments.sales}
    sizes = {name: rows for name, rows in sizes.items() if rows is not None}
    if not all(1 <= rows <= MAX_ROWS for rows in sizes.values()):
        raise AppraisalError(f"--parcels and --sales must be between 1 and {MAX_ROWS:,}.")
    folder = arguments.folder
    with progress_line() as progress:
        progress(0, "Making up the county")
        county = make_houses(**sizes) if arguments.houses_only else make_county(**sizes)
        folder.mkdir(parents=True, exist_ok=True)
        for share, kind, rows in ((0.4, "sales", county.sales), (0.5, "parcels", county.parcels)):
            progress(share, f"Writing the {kind}")
            files.write_atomically(folder / f"made-up-{kind}.csv", partial(write_csv, rows))
    steps = lesson_steps(None) if arguments.houses_only else lesson_steps()
    for number, step in enumerate(steps, 1):
        (folder / f"made-up-model-{number}.toml").write_text(step.specification.as_toml(), "utf-8")
    files.print_remarks([f"Wrote made-up sales, parcels and nine specifications to {folder}."])
