"""The screen for sales that the appraiser picks one by one."""

import datetime as dt
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa

from appraisal import formatting
from appraisal.arrays import BoolArray
from appraisal.formula.identity import find_parcel_rows, strip_leading_zeros
from appraisal.sales.screen_rules import BaseScreen
from appraisal.sales.transfers import Transfers
from appraisal.tables.dates import day_to_date


@dataclass(frozen=True)
class SaleKey:
    """Identifies a sale without its row, so that it is found again in next year's file."""

    parcel: str
    date: dt.date | None = None
    price: float | None = None


def sale_key(sales: Transfers, position: int) -> SaleKey:
    day, price = sales.days[position], sales.price[position]
    return SaleKey(
        sales.parcel_ids[position].as_py(),
        None if np.isnan(day) else day_to_date(day),
        None if np.isnan(price) else float(price),
    )


@dataclass(frozen=True, kw_only=True)
class ManualScreen(BaseScreen):
    """Excludes listed sales. A key with no date and no price means every sale of its parcel."""

    rule: Literal["sales"] = "sales"
    sales: tuple[SaleKey, ...]

    def describe(self) -> str:
        parcels = [sale.parcel for sale in self.sales[:3]]
        return f"Chosen by the appraiser: {formatting.comma_list(parcels, total=len(self.sales))}"

    def excludes(self, sales: Transfers, remaining: BoolArray) -> BoolArray:
        parcels = [sale.parcel for sale in self.sales]
        rows = find_parcel_rows(sales.parcel_ids, parcels)
        row_ids = strip_leading_zeros(sales.parcel_ids.take(rows)).to_pylist()
        sales_by_parcel: dict[str, dict[int, SaleKey]] = {}
        for row, parcel in zip(rows.tolist(), row_ids, strict=True):
            sales_by_parcel.setdefault(parcel, {})[row] = sale_key(sales, row)
        excluded = np.zeros(len(remaining), bool)
        listed_ids = strip_leading_zeros(pa.array(parcels, pa.string())).to_pylist()
        for key, parcel in zip(self.sales, listed_ids, strict=True):
            excluded[_matching_rows(key, sales_by_parcel.get(parcel, {}))] = True
        return excluded


def _matching_rows(key: SaleKey, candidates: dict[int, SaleKey]) -> list[int]:
    """Match on date and price, or failing that on either, since one may have been corrected."""
    if key.date is None and key.price is None:
        return list(candidates)
    same_date = {row for row, sale in candidates.items() if sale.date == key.date}
    same_price = {row for row, sale in candidates.items() if sale.price == key.price}
    return list((same_date & same_price) or (same_date | same_price))
