"""CSV files of sales: those that a run used, and every row of a sample with its screening."""

from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa

from appraisal.arrays import FloatArray, TextArray
from appraisal.sales.sample import SampleDefinition
from appraisal.sales.screening import Screening
from appraisal.sales.selection import SelectedSales
from appraisal.tables.column import Column
from appraisal.tables.names import unique_column_names
from appraisal.tables.writers.delimited import write_csv
from appraisal.valuation.amounts import round_to_dollars


def write_sales_used(sales: pd.DataFrame, file: IO[bytes]) -> None:
    """Write a run's sales, with their values and influence statistics."""
    columns = {
        "row": pa.array(sales["row"]),
        "parcel": pa.array(sales["parcel"]).cast(pa.string()),
        "date": pa.array(sales["date"]).cast(pa.date32()),
        "price": _as_text(sales["sold_for"].to_numpy()),
        "adjusted_price": _as_text(sales["price"].to_numpy().round(2)),
        "value": _as_text(round_to_dollars(sales["estimate"].to_numpy())),
        "held_out_value": _as_text(round_to_dollars(sales["held_out"].to_numpy())),
    }
    for name in ("standardised", "leverage", "cooks"):  # the released headers
        columns[name] = _as_text(sales[name].to_numpy().round(6))
    write_csv(pa.table(columns), file)


def write_screened_rows(
    sales: SelectedSales, screening: Screening, sample: SampleDefinition, file: IO[bytes]
) -> None:
    """Write every row as edited, with whether it is in the sample and, if not, why."""
    table = sales.transfers.table
    prices = np.full(len(table), np.nan)
    prices[sales.positions] = sales.adjusted_price.round(2)
    rules = [*(screen.describe() for screen in sample.screens), "No usable price or date"]
    reasons = [*(screen.reason for screen in sample.screens), ""]
    # The index in `rules` of the one that excluded each row, or -1 for a row in the sample.
    rule_index = np.where(np.isnan(prices), len(rules) - 1, -1)
    rule_index = np.where(screening.passed, rule_index, screening.excluded_by)
    in_sample = rule_index < 0
    excluded_by = pa.array(rule_index, mask=in_sample)
    added = {
        "Row in file": pa.array(table.row_numbers),
        "In sample": pa.array(["No", "Yes"]).take(in_sample.astype(np.int8)),
        "Left out by": pa.array(rules).take(excluded_by),
        "Reason left out": pa.array(reasons).take(excluded_by),
        "Adjusted price": _as_text(prices),
    }
    columns = [*added.values(), *(table.column_uncached(name).clean_text for name in table.names)]
    write_csv(pa.table(columns, unique_column_names([*added, *table.names], len(columns))), file)


def _as_text(numbers: FloatArray) -> TextArray:
    return Column("", "number", numbers).text
