"""The study period, and the adjustment of prices to the date of the values."""

import datetime as dt
from dataclasses import replace
from typing import Literal

import numpy as np

from appraisal import formatting
from appraisal.errors import AppraisalError
from appraisal.ratios.pairs import SaleValues, ValuePricePairs, drop_sales
from appraisal.ratios.strata import Strata
from appraisal.sales.selection import SelectedSales, adjust_for_time
from appraisal.tables.column import Column
from appraisal.tables.dates import date_to_day, day_to_date, months_since_1970
from appraisal.trends.adjustment import TimeAdjustment

_VALUE_COLUMN = "the values under study"
_MIN_TOTAL_DRIFT = 0.05  # from the first sale to the last
_MIN_SALES_FOR_DRIFT = 30


def sold_between(
    sales: SelectedSales, first: dt.date | None, last: dt.date | None
) -> SelectedSales:
    """Return the sales in the study period, which includes both of its ends."""
    if not first and not last:
        return sales
    days = sales.transfers.require_days()[sales.positions]
    outside = {"the sale date is blank": np.isnan(days)}
    if first:
        outside[f"sold before {formatting.long_date(first)}"] = days < date_to_day(first)
    if last:
        outside[f"sold after {formatting.long_date(last)}"] = days > date_to_day(last)
    return drop_sales(sales, outside)


def adjust_by_ratio_trend(
    sales: SelectedSales,
    values: SaleValues,
    as_of: dt.date | None,
    shape: Literal["best", "quarterly"] = "quarterly",
) -> SelectedSales:
    """Adjust prices by sales ratio trend analysis of these values, which needs no model."""
    table = sales.transfers.table.with_columns([Column(_VALUE_COLUMN, "number", values.amounts)])
    sales = replace(
        sales,
        time_index=None,
        time_factors=None,
        transfers=replace(sales.transfers, table=table),
        table=table.take(sales.positions),
        valuation_day=date_to_day(as_of) if as_of else sales.valuation_day,
    )
    adjustment = TimeAdjustment(method="ratio", shape=shape, value=_VALUE_COLUMN)
    return adjust_for_time(sales, adjustment)


def rebase_prices(sales: SelectedSales, as_of: dt.date | None) -> SelectedSales:
    """Move time-adjusted prices to another date, using the same index."""
    if as_of is None or sales.time_factors is None or date_to_day(as_of) == sales.valuation_day:
        return sales
    if sales.time_index is None:
        raise AppraisalError("These prices cannot be moved to another date. Use the ratio trend.")
    months, day = sales.time_index.months, date_to_day(as_of)
    base_factors = sales.time_index.lookup(np.full(len(sales), day), sales.table)
    if f"{as_of:%Y-%m}" not in months or np.isnan(base_factors).any():
        raise AppraisalError(
            f"The time adjustment runs from {months[0]} to {months[-1]}, and has no factor for "
            f"{as_of:%B %Y}. Change the date, or use the ratio trend."
        )
    return replace(sales, time_factors=sales.time_factors / base_factors, valuation_day=day)


def describe_prices(pairs: ValuePricePairs, method: str) -> str:
    """Say whether and how the prices are adjusted for time."""
    if pairs.source.at_sale_date:
        return "Each sale is valued as of its sale date, so prices are not adjusted for time."
    if not pairs.is_time_adjusted:
        return "Prices are not adjusted for time."
    day, index = pairs.sales.valuation_day, pairs.sales.time_index
    date = "the valuation date" if day is None else formatting.long_date(day_to_date(day))
    method_text = f" ({method})" if method else ""
    notes = index.notes if index else ()
    return " ".join([f"Prices are adjusted to {date}{method_text}.", *notes])


def ratio_drift(pairs: ValuePricePairs) -> tuple[float, int] | None:
    """Return the ratios' trend in percent a month, and the months that it spans.

    The trend is the slope of ln r, winsorized at 5% and 95%, on the month of sale. Return None
    unless it is large and over three standard errors from zero.
    """
    has_date = ~np.isnan(pairs.sales.days)
    months = months_since_1970(pairs.sales.days[has_date])
    if len(months) < _MIN_SALES_FOR_DRIFT or np.ptp(months) == 0:
        return None
    span = int(np.ptp(months))
    logs = np.log(pairs.ratios[has_date])
    strata = Strata.single(len(months))
    x = strata.demean(months)
    y = strata.demean(np.clip(logs, *np.quantile(logs, [0.05, 0.95])))
    slope = float(x @ y / (x @ x))
    standard_error = float(strata.std(y - slope * x)[0] / np.sqrt(x @ x))
    is_notable = abs(slope) > max(3 * standard_error, _MIN_TOTAL_DRIFT / span)
    return (100 * float(np.expm1(slope)), span) if is_notable else None
