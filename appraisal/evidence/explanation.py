"""One parcel's line items as a data frame, for programs that use the library."""

import numpy as np
import pandas as pd

from appraisal.approaches.protocol import ValuationModel
from appraisal.errors import AppraisalError
from appraisal.evidence.line_items import itemize_parcel
from appraisal.tables.frames import as_table
from appraisal.tables.table import Table
from appraisal.valuation.estimator import ParcelEstimator
from appraisal.valuation.values import value

_COLUMNS = ["term", "level", "quantity", "rate", "amount", "factor"]


def explain(
    model: ValuationModel, parcels: Table | pd.DataFrame, position: int = 0
) -> pd.DataFrame:
    """Return the line items of the parcel at that position in the frame that `value` returns.

    The amounts add up to its value exactly.
    """
    table = as_table(parcels)
    rows = np.sort(np.r_[table.row_numbers, [row.row for row in table.set_aside if row.broken]])
    if not 0 <= position < len(rows):
        raise AppraisalError(f"There is no position {position} among {len(rows):,} parcels.")
    parcel = table.take(np.flatnonzero(table.row_numbers == rows[position]))
    if not len(parcel):
        raise AppraisalError(f"Row {rows[position]:.0f} is broken, so it has no value.")
    result = value(model, parcel).iloc[0]
    if result["status"] == "unvalued":
        raise AppraisalError(f"That parcel has no value: {result['reason']}.")
    items = itemize_parcel(ParcelEstimator(model, model.specification.id), parcel, 0).items
    return pd.DataFrame(map(vars, items), columns=_COLUMNS)
