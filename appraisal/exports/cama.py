"""CSV files of values for the CAMA system."""

from typing import IO

import pyarrow.compute as pc

from appraisal.tables.writing import write_csv
from appraisal.valuation.values import OUTCOME, Valuation


def write_all_parcels(valuation: Valuation, file: IO[bytes]) -> None:
    """Every parcel: its id, value, range, status and reason."""
    write_csv(valuation.table(), file)


def write_values_only(valuation: Valuation, file: IO[bytes]) -> None:
    """Ids and values, without the unvalued parcels, whose blanks a load might take for zeros."""
    table = valuation.table()
    write_csv(table.filter(pc.is_valid(table["value"])).drop_columns(list(OUTCOME[1:])), file)
