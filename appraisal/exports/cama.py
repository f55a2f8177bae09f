"""CSV files of values for the CAMA system."""

from dataclasses import dataclass
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.tables.text import distinct, joined
from appraisal.tables.writing import write_csv
from appraisal.valuation.values import OUTCOME, Valuation


@dataclass(frozen=True)
class ControlTotals:
    parcels: int
    total_value: int
    repeats: int  # rows that only repeat a parcel and its value
    withheld: int  # valued rows with no id, or whose id another row values differently


def write_all_parcels(valuation: Valuation, file: IO[bytes]) -> None:
    """Every row: its id, value, range, status and reason."""
    write_csv(valuation.table(), file)


def values_only(valuation: Valuation) -> tuple[pa.Table, ControlTotals]:
    """One value an id: a load might take a blank for zero, or the last of two as the truth."""
    table = valuation.table().drop_columns(list(OUTCOME[1:]))
    values = np.asarray(table["value"].fill_null(0))
    ids = joined(
        *(
            column.cast(pa.string())
            for column in table.columns[: table.column_names.index("value")]
        ),
        between="\x1f",
    )
    named = np.asarray(pc.not_equal(pc.utf8_trim(ids, "\x1f"), ""))
    codes, parcels = distinct(ids.combine_chunks())
    first = np.empty(len(parcels), np.intp)
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    disputed = np.bincount(codes, values != values[first[codes]], len(parcels))[codes] > 0
    sound = (values > 0) & named & ~disputed
    written = sound & (first[codes] == np.arange(len(codes)))
    counts = (int(np.sum(rows)) for rows in (sound & ~written, (values > 0) & ~sound))
    return table.filter(written), ControlTotals(
        int(written.sum()), int(values[written].sum()), *counts
    )
