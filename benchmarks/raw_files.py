"""Every raw public sales file, with the defaults alone; and the time to suggest a dictionary."""

from dataclasses import replace

import pandas as pd

from appraisal import AppraisalError, calibrate, read_table
from appraisal.approaches import candidate_columns, default_market_specification
from appraisal.automatic import default_sample
from appraisal.dictionary import suggest_dictionary
from appraisal.sales import (
    screen_sales,
    select_screened,
)
from appraisal.tables import open_table, store_table
from benchmarks.measure import heading, row, seconds
from benchmarks.places import MADE_UP, write_made_up
from tests.support.raw_files import RAW_FILES, ROLES, read_described, roles_of


def held_out_cod(table, sample):
    try:
        sales = select_screened(screen_sales(table, sample), sample)
        results = calibrate(table, default_market_specification(sales, sample)).results
    except AppraisalError:
        return "no model"
    return f"{results.cross_validated.ratios.cod:.1f}"


def main(folder):
    defaults_table()
    print()
    suggestion_time(folder)


def suggestion_time(folder):
    """Against the least that any reading of the same stored table must cost."""
    write_made_up(folder, *MADE_UP["large"], kinds=["sales"])
    stored = folder / "sales.parquet"
    with stored.open("wb") as file:
        store_table(read_table(folder / "sales.csv"), file)
    with stored.open("rb") as file:
        ours = seconds(lambda: suggest_dictionary(open_table(file)), 3)
    peer = seconds(lambda: pd.read_parquet(stored), 3)
    heading("500,000 rows of 150 columns", "Seconds")
    row("Suggest the dictionary, from the stored table", f"{ours:.2f}")
    row("pandas reads the stored table", f"{peer:.2f}")


def defaults_table():
    heading("File", "Wrong roles", "Wrongly used", "Rows", "Sales kept", "COD", "With outliers")
    for file in RAW_FILES:
        table, dictionary = read_described(file)
        roles = roles_of(dictionary)
        wrong = [role for role in ROLES if roles[role] not in file.accepted[role]]
        sample = default_sample(table, dictionary)
        sales = select_screened(screen_sales(table, sample), sample)
        used = [c.column for c in candidate_columns(sales, dictionary, ()) if not c.objection]
        misused = [name for name in used if not file.is_characteristic(name)]
        untrimmed = replace(
            sample, screens=tuple(s for s in sample.screens if s.rule != "outliers")
        )
        cods = held_out_cod(table, sample), held_out_cod(table, untrimmed)
        counts = f"{len(table):,}", f"{len(sales):,}"
        row(file.title, ", ".join(wrong), ", ".join(misused), *counts, *cods)
