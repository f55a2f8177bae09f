from argparse import Namespace
from functools import partial

from appraisal.errors import AppraisalError
from appraisal.sample_county.generator import make_county
from appraisal.sample_county.lesson import lesson
from appraisal.tables.limits import MAX_ROWS
from appraisal.tables.writing import write_csv
from models_app.cli import files


def sample(arguments: Namespace) -> None:
    if not all(1 <= rows <= MAX_ROWS for rows in (arguments.parcels, arguments.sales)):
        raise AppraisalError(f"--parcels and --sales must be between 1 and {MAX_ROWS:,}.")
    county, folder = make_county(arguments.parcels, arguments.sales), arguments.folder
    folder.mkdir(parents=True, exist_ok=True)
    files.write(folder / "made-up-sales.csv", partial(write_csv, county.sales))
    files.write(folder / "made-up-parcels.csv", partial(write_csv, county.parcels))
    for number, step in enumerate(lesson(), 1):
        (folder / f"made-up-model-{number}.toml").write_text(step.specification.as_toml(), "utf-8")
    files.tell([f"Wrote made-up sales, parcels and nine specifications to {folder}."])
