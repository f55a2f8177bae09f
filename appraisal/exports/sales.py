"""Lists of sales: those that a run used, and every row of a sample with its fate."""

from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa

from appraisal.sales.sample import Sample, Screening
from appraisal.sales.selection import Selection
from appraisal.tables.column import Column
from appraisal.tables.readers.header import column_names
from appraisal.tables.writers.delimited import write_csv
from appraisal.valuation.values import whole_dollars


def write_sales_used(sales: pd.DataFrame, file: IO[bytes]) -> None:
    columns = {
        "row": pa.array(sales["row"]),
        "parcel": pa.array(sales["parcel"]).cast(pa.string()),
        "date": pa.array(sales["date"]).cast(pa.date32()),
        "price": Column("", "number", sales["sold_for"].to_numpy()).text,
        "adjusted_price": Column("", "number", sales["price"].to_numpy().round(2)).text,
        "value": Column("", "number", whole_dollars(sales["estimate"].to_numpy())).text,
        "held_out_value": Column("", "number", whole_dollars(sales["held_out"].to_numpy())).text,
    }
    for name in ("standardised", "leverage", "cooks"):
        columns[name] = Column("", "number", sales[name].to_numpy().round(6)).text
    write_csv(pa.table(columns), file)


def write_screened_rows(
    sales: Selection, screening: Screening, sample: Sample, file: IO[bytes]
) -> None:
    """Every record, as edited, with whether it is in the sample and if not, why."""
    table = sales.transfers.table
    price = np.full(len(table), np.nan)
    price[sales.positions] = sales.price.round(2)
    unusable = np.where(np.isnan(price), len(sample.screens), -1)
    verdicts = np.where(screening.kept, unusable, screening.verdicts)
    at = pa.array(verdicts, mask=verdicts < 0)
    rules = [*(screen.describe() for screen in sample.screens), "No usable price or date"]
    columns = {
        "Row in file": pa.array(table.row_numbers),
        "In sample": pa.array(["No", "Yes"]).take((verdicts < 0).astype(np.int8)),
        "Left out by": pa.array(rules).take(at),
        "Reason left out": pa.array([*(screen.reason for screen in sample.screens), ""]).take(at),
        "Adjusted price": Column("", "number", price).text,
    }
    cells = [table.glance(name).clean_text for name in table.names]
    write_csv(
        pa.table(
            [*columns.values(), *cells],
            column_names([*columns, *table.names], len(columns) + len(cells)),
        ),
        file,
    )
