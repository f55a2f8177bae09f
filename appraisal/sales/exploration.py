"""Price against one column."""

from dataclasses import dataclass

import numpy as np

from appraisal import wording
from appraisal.arrays import FloatArray, TextArray
from appraisal.errors import AppraisalError
from appraisal.sales.selection import Selection
from appraisal.tables.column import Column, Kind
from appraisal.tables.dates import date_of

MAX_PLOTTED_LEVELS = 200
_DAYS_IN_A_MONTH = 365.25 / 12


@dataclass(frozen=True)
class Relationship:
    column: str
    kind: Kind
    x: FloatArray  # numbers, days, or positions among the levels
    price: FloatArray
    parcels: TextArray
    fitted: FloatArray  # on the line, or at the level's mean price
    levels: tuple[str, ...]
    equation: str
    r2: float
    r: float  # NaN for a category
    unplotted: int  # sales whose cell is blank or unreadable


def price_against(sales: Selection, parcels: TextArray, name: str, as_levels: bool) -> Relationship:
    column = sales.table.column(name)
    levels: tuple[str, ...] = ()
    if as_levels or column.kind in ("text", "boolean"):
        levels, x = _positions(column)
    else:
        x = column.numbers()
    known = ~np.isnan(x)
    x, price = x[known], sales.price[known]
    if len(x) < 3 or np.ptp(x) == 0 or np.ptp(price) == 0:
        raise AppraisalError(f"{column.name} or the price does not vary enough to plot.")
    if levels:
        slots = x.astype(np.intp)
        fitted = (np.bincount(slots, price) / np.bincount(slots))[slots]
        equation, r = f"Price = the mean price for its {column.name}", np.nan
    else:
        slope = float(np.cov(x, price)[0, 1] / np.var(x, ddof=1))
        fitted = price.mean() + slope * (x - x.mean())
        equation, r = _equation(column, x, fitted, slope), slope * float(x.std() / price.std())
    return Relationship(
        column.name,
        column.kind,
        x,
        price,
        parcels.filter(known),
        fitted,
        levels,
        equation,
        r2=float(fitted.var() / price.var()),
        r=r,
        unplotted=int(np.sum(~known)),
    )


def _positions(column: Column) -> tuple[tuple[str, ...], FloatArray]:
    found = column.levels()
    if len(found.labels) > MAX_PLOTTED_LEVELS:
        raise AppraisalError(
            f"{column.name} has {len(found.labels):,} different values, too many to plot side by "
            f"side. The most is {MAX_PLOTTED_LEVELS}."
        )
    levels = tuple(found.counts())
    positions = found.positions_in(levels)
    return levels, np.where(positions < 0, np.nan, positions)


def _equation(column: Column, x: FloatArray, fitted: FloatArray, slope: float) -> str:
    origin, unit = 0.0, column.name
    if column.kind == "date":
        origin = float(x.min())
        unit = f"months since {date_of(origin):%B %Y}"
    intercept = fitted[0] - slope * (x[0] - origin)
    step = slope * (_DAYS_IN_A_MONTH if column.kind == "date" else 1)
    sign = "+" if step >= 0 else wording.MINUS
    return f"Price = {wording.dollars(intercept)} {sign} {wording.dollar_rate(abs(step))} × {unit}"
