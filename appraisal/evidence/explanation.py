"""One parcel's line items, for a program."""

import numpy as np
import pandas as pd

from appraisal.approaches.protocol import Model
from appraisal.errors import AppraisalError
from appraisal.evidence.line_items import break_down
from appraisal.tables.frames import as_table
from appraisal.tables.table import Table
from appraisal.valuation.appraiser import Appraisal
from appraisal.valuation.values import value

_COLUMNS = ["term", "level", "quantity", "rate", "amount", "factor"]


def explain(model: Model, parcels: Table | pd.DataFrame, position: int = 0) -> pd.DataFrame:
    """Of the parcel at that position in what `value` gives. The amounts total its value exactly."""
    table = as_table(parcels)
    rows = np.sort(np.r_[table.row_numbers, [row.row for row in table.set_aside if row.broken]])
    if not 0 <= position < len(rows):
        raise AppraisalError(f"There is no position {position} among {len(rows):,} parcels.")
    if not len(parcel := table.take(np.flatnonzero(table.row_numbers == rows[position]))):
        raise AppraisalError(f"Row {rows[position]:.0f} is broken, so it has no value.")
    if (outcome := value(model, parcel).iloc[0])["status"] == "unvalued":
        raise AppraisalError(f"That parcel has no value: {outcome['reason']}.")
    items = break_down(Appraisal(model, model.specification.id), parcel, 0).items
    return pd.DataFrame(map(vars, items), columns=_COLUMNS)
