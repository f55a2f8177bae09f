"""One parcel's value, dollar by dollar."""

from dataclasses import dataclass

import numpy as np

from appraisal.tables.table import Table
from appraisal.valuation.setting import Appraisal
from appraisal.valuation.values import whole_dollars


@dataclass(frozen=True)
class LineItem:
    term: str
    level: str
    quantity: float  # NaN, like the rate and the amount, where the term has no result
    rate: float
    amount: float  # in whole dollars


def line_items(appraisal: Appraisal, parcels: Table, position: int) -> list[LineItem]:
    """The amounts total the value exactly: a last line carries what rounding each one left."""
    estimate = appraisal.estimate(appraisal.prepare(parcels.take(np.array([position])))[0])
    items = []
    for line in estimate.lines:
        known = not np.isnan(line.amount[0])
        items.append(
            LineItem(
                line.term,
                line.levels[line.slot[0]] if line.levels and known else "",
                float(line.quantity[0]),
                float(line.rate[0]) if known else np.nan,
                float(whole_dollars(line.amount)[0]),
            )
        )
    rounding = float(whole_dollars(estimate.total)[0]) - sum(item.amount for item in items)
    if abs(rounding) > 0:
        items.append(LineItem("Rounding", "", np.nan, np.nan, rounding))
    return items
