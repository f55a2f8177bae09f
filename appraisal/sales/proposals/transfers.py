"""Propose screens on the transfer itself: its price, its deed and its date."""

import datetime as dt
from collections.abc import Iterator

import numpy as np

from appraisal.arrays import BoolArray
from appraisal.dictionary.meanings import Meaning
from appraisal.formula.syntax import quote_column
from appraisal.sales.deeds import deed_column_sets
from appraisal.sales.proposals.remaining import RemainingSales, nominal_price_limit
from appraisal.sales.screen_rules import (
    ConditionScreen,
    DateScreen,
    DuplicateScreen,
    MultiParcelScreen,
    PriceScreen,
    ResaleScreen,
)
from appraisal.sales.screening import Screen
from appraisal.sales.stray_dates import usual_day_range
from appraisal.tables.dates import day_to_date
from appraisal.tables.groups import group_codes, is_first_in_group

_MIN_SALES_FOR_THREE_YEARS = 500
_MULTI_PARCEL_REASON = "One price for several parcels"
_MAX_SALES_COMPARED = 50_000
_TIMES_CHANCE = 5


def nominal_prices(sales: RemainingSales) -> Iterator[Screen]:
    if minimum := nominal_price_limit(sales.transfers.price[sales.mask]):
        yield PriceScreen(minimum=minimum, reason="Nominal price: a gift or a change of title")


def duplicates(sales: RemainingSales) -> Iterator[Screen]:
    if sales.transfers.id_expressions and sales.transfers.date_node:
        yield DuplicateScreen(unit=sales.unit_columns, reason="One sale recorded twice")


def multi_parcel_deeds(sales: RemainingSales) -> Iterator[Screen]:
    deeds = deed_column_sets(sales.table, sales.find_all(Meaning.DEED))
    for columns in deeds:
        yield MultiParcelScreen(deed=columns, reason=_MULTI_PARCEL_REASON)
    if not deeds and sales.transfers.date_node and (place := _deed_substitute(sales)):
        yield MultiParcelScreen(deed=place, same_price=True, reason=_MULTI_PARCEL_REASON)


def _deed_substitute(sales: RemainingSales) -> tuple[str, ...]:
    """Return the columns of the place within which an equal price and day mean one deed.

    That is the block, or whatever comes before the last part of the id. For land it is the
    neighborhood, since land sells seldom and a tract may span blocks. But lots in a subdivision
    have list prices, so dates that give only the month are no evidence.
    """
    block = tuple(filter(sales.table.find, sales.dictionary.roles.id[:-1]))
    neighborhood = sales.find(Meaning.NEIGHBORHOOD)
    if not neighborhood or len({day_to_date(day).day for day in np.unique(sales.days)}) < 2:
        return block
    if sales.vacant_lot_size or (not block and _ties_exceed_chance(sales, neighborhood)):
        return (neighborhood,)
    return block


def _ties_exceed_chance(sales: RemainingSales, place: str) -> bool:
    """Return whether a place's parcels share a price and a day far more often than by chance.

    Chance is measured by how often they share a price exactly a week apart.
    """
    transfers = sales.transfers
    rows = np.flatnonzero(sales.mask & ~np.isnan(transfers.days) & (transfers.price > 0))
    if len(rows) > _MAX_SALES_COMPARED:
        first_day = np.partition(transfers.days[rows], -_MAX_SALES_COMPARED)[-_MAX_SALES_COMPARED]
        rows = rows[transfers.days[rows] >= first_day]
    prices = group_codes(sales.table.column(place).take(rows).levels().codes, transfers.price[rows])
    keys = prices * 10_000_000 + transfers.days[rows].astype(np.int64)
    is_new_parcel: BoolArray = is_first_in_group(group_codes(keys, transfers.parcel_codes[rows]))
    keys, parcels = np.unique(keys[is_new_parcel], return_counts=True)
    by_chance = np.isin(keys + 7, keys).sum() / 2  # two days have twice the pairs that one has
    return bool(np.sum(parcels > 1) > _TIMES_CHANCE * (by_chance + 1))


def parcel_counts(sales: RemainingSales) -> Iterator[Screen]:
    if name := sales.find(Meaning.PARCEL_COUNT):
        keep = f"not (isnumber({quote_column(name)}) and {quote_column(name)} > 1)"
        yield ConditionScreen(keep=keep, reason=_MULTI_PARCEL_REASON)


def quick_resales(sales: RemainingSales) -> Iterator[Screen]:
    """Months cannot be counted between sales that are dated only by their year."""
    if sales.find(Meaning.SALE_MONTH) or not sales.find(Meaning.SALE_YEAR):
        reason = "Probably distressed, or improved before the next sale"
        yield ResaleScreen(unit=sales.unit_columns, reason=reason)


def date_window(sales: RemainingSales) -> Iterator[Screen]:
    """Exclude sales after the valuation date, and those over three years old (five if few)."""
    days, valuation_day = sales.days, sales.transfers.valuation_day
    if not len(days):
        return
    earliest, latest = usual_day_range(days)
    days = days[(days >= earliest) & (days <= latest)]  # strays are left out without a rule
    last = min(latest, valuation_day or np.inf)
    recent_sales = np.sum((days > last - 3 * 365) & (days <= last))
    years = 3 if recent_sales >= _MIN_SALES_FOR_THREE_YEARS else 5
    first = dt.date(day_to_date(last - 182).year - years + 1, 1, 1)  # half a year counts as one
    has_old_sales = day_to_date(days.min()) < first.replace(year=first.year - 2)
    has_later_sales = last < days.max()
    if has_old_sales or has_later_sales:
        yield DateScreen(
            first=first if has_old_sales else None,
            last=day_to_date(valuation_day or last) if has_later_sales else None,
            reason="Too far from the valuation date to show its market",
        )
