"""One parcel's value, dollar by dollar."""

from dataclasses import dataclass

import numpy as np

from appraisal.formula.terms import OUTSIDE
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
    part: str = ""
    factor: bool = False  # the rate multiplies the lines before it


@dataclass(frozen=True)
class Breakdown:
    items: list[LineItem]
    mean_low: float  # the 90% limits for the mean price of properties just like it
    mean_high: float
    extrapolated: bool


def break_down(appraisal: Appraisal, parcels: Table, position: int) -> Breakdown:
    """The amounts total the value exactly: a last line carries what rounding each one left."""
    estimate = appraisal.estimate(appraisal.prepare(parcels)[0].take(np.array([position])))
    items = []
    for line in estimate.lines:
        known = not np.isnan(line.quantity[0])
        items.append(
            LineItem(
                line.term,
                line.levels[line.slot[0]]
                if line.levels and line.slot is not None and known
                else "",
                float(line.quantity[0]),
                float(line.rate[0]) if known else np.nan,
                float(whole_dollars(line.amount)[0]),
                line.part,
                line.factor,
            )
        )
    rounding = float(whole_dollars(estimate.total)[0]) - sum(item.amount for item in items)
    if abs(rounding) > 0:
        items.append(LineItem("Rounding", "", np.nan, np.nan, rounding))
    low, high = (float(estimate.columns[end][0]) for end in ("mean_low", "mean_high"))
    beyond = any(OUTSIDE in flag.cause and len(flag.rows) for flag in estimate.flags)
    return Breakdown(items, max(low, 0), high, beyond)
