"""Find the sales in use that may not show the market. Models and ratio studies both name them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from appraisal import formatting
from appraisal.arrays import BoolArray, IntArray
from appraisal.sales.screening import Screen
from appraisal.sales.selection import SelectedSales
from appraisal.sales.stray_dates import usual_day_range
from appraisal.sales.suggestions import find_non_market_sales

_MAX_SALES_NAMED = 3


@dataclass(frozen=True)
class DoubtfulSales:
    """Some of the sales in use, and the reason to doubt them."""

    warning: str
    mask: BoolArray  # over the sales in use
    screen: Screen | None = None  # a rule that would exclude them

    def describe(self, sales: SelectedSales) -> str:
        return f"{self.warning}: {name_sales(sales, sales.positions[self.mask])}."


def name_sales(sales: SelectedSales, positions: IntArray) -> str:
    """List the parcels of the first few of these rows of the file."""
    parcels = sales.transfers.parcel_ids.take(positions[:_MAX_SALES_NAMED]).to_pylist()
    return formatting.comma_list(parcels, total=len(positions))


def find_unscreened_sales(sales: SelectedSales) -> Iterator[DoubtfulSales]:
    """Yield the sales whose price cannot be that of the property on record, for each reason."""
    in_use = np.zeros(len(sales.transfers.table), bool)
    in_use[sales.positions] = True
    for screen, mask in find_non_market_sales(sales.transfers, in_use):
        warning = f"{screen.reason} ({screen.describe()}). Screen out these sales in use"
        yield DoubtfulSales(warning, mask[sales.positions], screen)


def find_later_sales(sales: SelectedSales) -> Iterator[DoubtfulSales]:
    """Yield the sales after the valuation date, if there are any."""
    if sales.valuation_day is not None and np.any(sales.days > sales.valuation_day):
        is_later = sales.days > sales.valuation_day
        yield DoubtfulSales("Sales after the valuation date are in use", is_later)


def find_stray_sales(sales: SelectedSales) -> Iterator[DoubtfulSales]:
    """Yield the sales with stray dates, if there are any. Selecting by a date leaves none."""
    first, last = usual_day_range(sales.days)
    is_stray = (sales.days < first) | (sales.days > last)
    if is_stray.any():
        yield DoubtfulSales("A sale date far from all the others is probably mistyped", is_stray)
