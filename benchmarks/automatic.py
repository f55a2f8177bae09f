"""`appraisal auto`: its values against an office's on later sales, and its time and memory."""

import datetime as dt
import os
import subprocess
import sys
import time

import numpy as np
import pandas as pd

from appraisal import read_table
from appraisal.automatic import (
    describe_file,
    unscreened_sample,
    value_jurisdiction,
    with_shared_screens,
)
from appraisal.sales import screen_sales, select_screened
from benchmarks.measure import heading, row
from tests.support.five_classes import make_county
from tests.support.real_data import real_data_path
from tests.support.server import APPRAISAL_COMMAND


def main(folder):
    charlottesville()
    print()
    speed(folder)


def charlottesville():
    """Value as of January 1, 2021, the date of the city's own values, and test on 2021's sales."""
    sales, parcels = (
        describe_file(name, read_table(real_data_path(f"charlottesville/{name}.csv")))
        for name in ("sales", "parcels_joined")
    )
    roll = value_jurisdiction(sales, parcels, dt.date(2021, 1, 1))
    joined = roll.jurisdiction.sales
    # Only the shared rules, which read neither set of values.
    sample = with_shared_screens(joined.table, unscreened_sample(joined.dictionary))
    sold = select_screened(screen_sales(joined.table, sample), sample)
    ours = roll.values.to_pandas().set_index("ParcelNumber")["value"]
    values = {
        "appraisal auto": ours.reindex(sold.parcel_ids.to_pylist()).to_numpy(float),
        "The city": sold.table.column("CurrentAssessedValue").values,
    }
    ratios = pd.DataFrame(values).div(sold.sale_price, axis=0)
    is_later = pd.to_datetime(sold.days, unit="D") > "2021-01-01"
    ratios = ratios[is_later & (ratios > 0).all(axis=1)]
    logs = np.log(ratios)
    low, high = logs.quantile(0.25), logs.quantile(0.75)
    is_inside = (logs >= low - 3 * (high - low)) & (logs <= high + 3 * (high - low))
    heading("2021's sales of houses", "Sales", *(f"COD, {name}" for name in values))
    for title, kept in (("All", ratios), ("Less either's outliers", ratios[is_inside.all(axis=1)])):
        cods = 100 * (kept / kept.median() - 1).abs().mean()
        row(title, f"{len(kept):,}", *(f"{cod:.1f}" for cod in cods))


def write_large_county(folder):
    parcels, sales, _ = make_county(1_000_000, sold=0.1)
    parcels.to_csv(f"{folder}/five-parcels.csv", index=False)
    sales.to_csv(f"{folder}/five-sales.csv", index=False)


def speed(folder):
    # In another process, since a child's peak memory starts from its parent's.
    code = "import sys, benchmarks.automatic as b; b.write_large_county(sys.argv[1])"
    subprocess.run([sys.executable, "-c", code, folder], check=True)
    inputs = {
        "Southampton, 3,081 parcels": [real_data_path("massgis/southampton_assess.csv")],
        "Made up, 1M parcels in five classes": [
            folder / "five-sales.csv",
            folder / "five-parcels.csv",
        ],
    }
    heading("Files", "Seconds", "CPU seconds", "Peak MB")
    for title, files in inputs.items():
        start = time.perf_counter()
        words = [APPRAISAL_COMMAND, "auto", *files, "--out", folder / "auto"]
        _, status, usage = os.wait4(subprocess.Popen(words, stdout=sys.stderr).pid, 0)
        assert status == 0, words
        seconds = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
        row(title, *(f"{figure:.1f}" for figure in seconds), f"{usage.ru_maxrss / 1024:,.0f}")
