"""Propose outlier screens: on the ratio to the prior value, and on the price per unit of size."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from appraisal.arrays import BoolArray
from appraisal.dictionary.meanings import Meaning
from appraisal.sales.outlier_screen import OutlierScreen
from appraisal.sales.outliers import MIN_SALES_TO_TRIM
from appraisal.sales.proposals.remaining import CLEAR_MAJORITY, RemainingSales
from appraisal.sales.screening import Screen

_MIN_SALES = 30
_MAX_SALES_COMPARED = 20_000
_MAX_SHARE = 0.1
_MAX_SHARE_IF_VERIFIED = 0.05
_MARGIN = 0.25


def outliers(sales: RemainingSales) -> Iterator[Screen]:
    """Prefer the ratio: a prior value allows for the lot, the quality and the location.

    The price per unit is then screened only for the sake of sales that have no ratio to judge,
    since an unusual price with a usual ratio is that of an unusual property.
    """
    if np.count_nonzero(sales.mask) < _MIN_SALES:
        return
    by_price = _price_screen(sales)
    by_ratio = _ratio_screen(sales)
    if by_ratio is None or not _is_better_guide(sales, by_ratio, by_price):
        yield by_price
        return
    yield by_ratio
    judged = by_ratio.judged(sales.transfers)
    if np.any(sales.mask & ~judged):
        excluded = sales.excluded_by(by_price)
        if np.sum(excluded & ~judged) > np.sum(excluded & judged):
            yield replace(by_price, max_share=_MAX_SHARE_IF_VERIFIED)


def _ratio_screen(sales: RemainingSales) -> OutlierScreen | None:
    """A lot's total value may include a house that came later, so land uses its land value."""
    is_land = bool(sales.vacant_lot_size)
    value = (is_land and sales.find(Meaning.PRIOR_LAND)) or sales.find(Meaning.PRIOR_VALUE)
    if not value:
        return None
    is_dated = len(sales.days) > 0
    is_total = value != sales.find(Meaning.PRIOR_LAND)
    return OutlierScreen(
        measure="ratio",
        column=value,
        by=_if_varied(sales, Meaning.PROPERTY_CLASS),
        period="year" if is_dated else None,
        neighborhood=_if_varied(sales, Meaning.NEIGHBORHOOD),
        pool=True,
        margin=_MARGIN,
        max_share=_MAX_SHARE_IF_VERIFIED if sales.is_verified else _MAX_SHARE,
        year_built=sales.find(Meaning.YEAR_BUILT) if is_dated and is_total else None,
        improvements=None if is_land else sales.find(Meaning.PRIOR_IMPROVEMENTS),
        reason="Too far from its prior value to be a market price of the property on record",
    )


def _if_varied(sales: RemainingSales, meaning: Meaning) -> str | None:
    name = sales.find(meaning)
    return name if name and np.ptp(sales.table.column(name).levels().codes[sales.mask]) else None


def _is_better_guide(
    sales: RemainingSales, by_ratio: OutlierScreen, by_price: OutlierScreen
) -> bool:
    """Return whether most sales have a prior value, which tells more of the price than size does.

    A value that is decades old, or capped since the last sale, may not.
    """
    if sales.share(sales.table.column(by_ratio.column or "").values > 0) <= 0.5:
        return False
    rows = np.flatnonzero(sales.mask)
    some: BoolArray = np.zeros(len(sales.mask), bool)
    some[rows[:: len(rows) // _MAX_SALES_COMPARED + 1]] = True
    alike = replace(by_ratio, measure=by_price.measure, column=by_price.column, neighborhood=None)
    return by_ratio.spread(sales.transfers, some) < alike.spread(sales.transfers, some)


def _price_screen(sales: RemainingSales) -> OutlierScreen:
    """Land gets narrower fences: its prices spread so widely that 3 IQRs would exclude none.

    Thin groups are not pooled, or all the sales of a small, expensive place would be outliers.
    """
    size = sales.vacant_lot_size or sales.find(Meaning.LIVING_AREA)
    return OutlierScreen(
        measure="per-unit" if size else "price",
        column=size,
        multiple=1.5 if sales.vacant_lot_size else 3,
        by=_place_with_enough_sales(sales),
        max_share=_MAX_SHARE_IF_VERIFIED if sales.is_verified else _MAX_SHARE,
        reason="Too far from similar sales to be a market price",
    )


def _place_with_enough_sales(sales: RemainingSales) -> str | None:
    """Return the neighborhood, or else a district, if most sales are in groups large enough."""
    for name in sales.find_all(Meaning.NEIGHBORHOOD) + sales.find_all(Meaning.DISTRICT):
        counts = np.bincount(sales.table.column(name).levels().codes[sales.mask] + 1)
        large = counts[1:][counts[1:] >= MIN_SALES_TO_TRIM]  # the first count is of the blanks
        if len(large) > 1 and large.sum() > CLEAR_MAJORITY * counts.sum():
            return name
    return None
