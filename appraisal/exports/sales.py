"""The sales that a run used, with the value that it gives each."""

from typing import IO

import pandas as pd
import pyarrow as pa

from appraisal.tables.column import Column
from appraisal.tables.writing import write_csv
from appraisal.valuation.values import whole_dollars


def write_sales_used(sales: pd.DataFrame, file: IO[bytes]) -> None:
    columns = {
        "row": pa.array(sales["row"]),
        "parcel": pa.array(sales["parcel"]).cast(pa.string()),
        "date": pa.array(sales["date"]).cast(pa.date32()),
        "price": Column("", "number", sales["price"].to_numpy()).text,
        "value": Column("", "number", whole_dollars(sales["estimate"].to_numpy())).text,
    }
    write_csv(pa.table(columns), file)
