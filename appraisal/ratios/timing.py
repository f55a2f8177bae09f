"""The study period, and prices brought to the date of the values."""

import datetime as dt
from dataclasses import dataclass, replace

import numpy as np

from appraisal import formatting
from appraisal.errors import AppraisalError
from appraisal.formatting import long_date
from appraisal.formula.flags import Flag, FlagCode, Severity
from appraisal.ratios.pairs import Pairs, Values
from appraisal.ratios.strata import Strata
from appraisal.sales.selection import Selection, adjusted
from appraisal.tables.column import Column
from appraisal.tables.dates import date_of, day_of, months_since_1970
from appraisal.trends.adjustment import TimeAdjustment

RATIO_TREND = "by the trend of these ratios"
_STUDIED = "the values under study"
_NOTABLE_DRIFT = 0.05  # from the first sale to the last
_FEWEST_FOR_A_DRIFT = 30


def sold_between(sales: Selection, first: dt.date | None, last: dt.date | None) -> Selection:
    if not first and not last:
        return sales
    days = sales.transfers.needed_days()[sales.positions]
    outside = {"the sale date is blank": np.isnan(days)}
    if first:
        outside[f"sold before {long_date(first)}"] = days < day_of(first)
    if last:
        outside[f"sold after {long_date(last)}"] = days > day_of(last)
    return sales.without(
        [
            Flag(Severity.MISSING, FlagCode.SCREENED_OUT, np.flatnonzero(at), content=why)
            for why, at in outside.items()
        ]
    )[0]


def unadjusted(sales: Selection) -> Selection:
    return replace(sales, index=None, factors=None)


def by_ratio_trend(sales: Selection, values: Values, as_of: dt.date | None) -> Selection:
    """The market's movement as these ratios show it, which takes no model."""
    column = Column(_STUDIED, "number", values.amounts)
    transfers = replace(sales.transfers, table=sales.transfers.table.with_columns([column]))
    sales = replace(
        unadjusted(sales),
        transfers=transfers,
        table=transfers.table.take(sales.positions),
        valuation_day=day_of(as_of) if as_of else sales.valuation_day,
    )
    return adjusted(sales, TimeAdjustment(method="ratio", shape="quarterly", value=_STUDIED))


def rebased(sales: Selection, as_of: dt.date | None) -> Selection:
    """With prices adjusted to another date by the same index."""
    if as_of is None or sales.factors is None or day_of(as_of) == sales.valuation_day:
        return sales
    if sales.index is None:
        raise AppraisalError("These prices cannot be moved to another date. Use the ratio trend.")
    months, then = sales.index.months, sales.index.lookup
    factors = then(np.full(len(sales), day_of(as_of)), sales.table)
    if f"{as_of:%Y-%m}" not in months or np.isnan(factors).any():
        raise AppraisalError(
            f"The time adjustment runs from {months[0]} to {months[-1]}, and has no factor for "
            f"{as_of:%B %Y}. Change the date, or use the ratio trend."
        )
    return replace(sales, factors=sales.factors / factors, valuation_day=day_of(as_of))


def prices_in_words(pairs: Pairs, method: str) -> str:
    if pairs.source.at_sale_date:
        return "Each sale is valued as of its own date, so prices are as paid."
    if not pairs.adjusted:
        return "Prices are as paid, not adjusted for time."
    day = pairs.sales.valuation_day
    to = "the valuation date" if day is None else long_date(date_of(day))
    notes = pairs.sales.index.notes if pairs.sales.index else ()
    return " ".join([f"Prices are adjusted to {to}{f' ({method})' * bool(method)}.", *notes])


@dataclass(frozen=True)
class Drift:
    monthly: float  # percent
    months: int

    def describe(self) -> str:
        return (
            f"The ratios {'rise' if self.monthly > 0 else 'fall'} by about "
            f"{formatting.fixed(abs(self.monthly), 2)}% a month over {self.months} months of sales. "
            "That moves the level and inflates the COD."
        )


def drift(pairs: Pairs) -> Drift | None:
    """A trend in the ratios that is large, and more than three standard errors from none."""
    dated = ~np.isnan(pairs.sales.days)
    months, logs = months_since_1970(pairs.sales.days[dated]), np.log(pairs.ratios[dated])
    if len(months) < _FEWEST_FOR_A_DRIFT or not (span := int(np.ptp(months))):
        return None
    every = Strata(np.array([len(months)]))
    x, y = every.centred(months), every.centred(np.clip(logs, *np.quantile(logs, [0.05, 0.95])))
    slope = float(x @ y / (x @ x))
    error = float(every.sd(y - slope * x)[0] / np.sqrt(x @ x))
    notable = abs(slope) > max(3 * error, _NOTABLE_DRIFT / span)
    return Drift(100 * float(np.expm1(slope)), span) if notable else None
