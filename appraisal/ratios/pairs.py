"""Sales paired with their values, and an account of every row that has no ratio."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from appraisal.arrays import BoolArray, FloatArray, IntArray
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.flags import Flag, FlagCode, Severity, raise_for_errors
from appraisal.formula.syntax import Name
from appraisal.ratios.estimates import price_order
from appraisal.sales.selection import SelectedSales


@dataclass(frozen=True)
class SaleValues:
    """An appraised value for each row of a sales file."""

    name: str
    amounts: FloatArray  # NaN where there is none
    level: float = 1  # the share of market value that they aim at
    at_sale_date: bool = False  # if so, they are compared with prices not adjusted for time
    missing: dict[str, BoolArray] = field(default_factory=dict)  # by reason, other than a blank

    @classmethod
    def from_column(cls, sales: SelectedSales, column: str, level: float = 1) -> Self:
        """Read a column of the sales file. Raises if a selected sale's cell is not a number."""
        table = sales.transfers.table
        name, evaluator = table.column(column).name, Evaluator(table)
        amounts = evaluator.numbers(Name(name))
        is_selected = np.zeros(len(table), bool)
        is_selected[sales.positions] = True
        flags = [flag.among(is_selected) for flag in evaluator.pop_flags(np.isnan(amounts))]
        raise_for_errors(flags, table.row_numbers)
        return cls(name, amounts, level)


@dataclass(frozen=True)
class ValuePricePairs:
    """The sales that have both a value and a price, in order of price."""

    sales: SelectedSales
    source: SaleValues
    excluded: dict[str, IntArray]  # by reason, the positions in the file of sales with no ratio
    adjusted_prices: FloatArray | None  # for every row of the file, if adjusted for time

    def __len__(self) -> int:
        return len(self.sales)

    @property
    def is_time_adjusted(self) -> bool:
        return self.adjusted_prices is not None and not self.source.at_sale_date

    @property
    def file_prices(self) -> FloatArray:
        """The price that a value is compared with, for every row of the file."""
        if self.adjusted_prices is None or self.source.at_sale_date:
            return self.sales.transfers.price
        return self.adjusted_prices

    @cached_property
    def prices(self) -> FloatArray:
        return self.file_prices[self.sales.positions]

    @cached_property
    def values(self) -> FloatArray:
        return self.source.amounts[self.sales.positions]

    @cached_property
    def ratios(self) -> FloatArray:
        return self.values / self.prices

    @cached_property
    def median(self) -> float:
        return float(np.median(self.ratios))

    @cached_property
    def centered_ranks(self) -> FloatArray:
        """Each ratio's rank less the mean rank, with ties averaged."""
        _, codes, ties = np.unique(self.ratios, return_inverse=True, return_counts=True)
        return np.asarray((np.cumsum(ties) - (ties - 1) / 2)[codes] - (len(codes) + 1) / 2)

    def exclude(self, masks: dict[str, BoolArray]) -> Self:
        """Leave out the sales in each reason's mask. A sale is listed under its first reason."""
        excluded = dict(self.excluded)
        is_excluded = np.zeros(len(self), bool)
        for reason, mask in masks.items():
            rows = np.flatnonzero(mask & ~is_excluded)
            if len(rows):
                is_excluded[rows] = True
                excluded[reason] = self.sales.positions[rows]
        if not is_excluded.any():
            return self
        return replace(self, sales=drop_sales(self.sales, masks), excluded=excluded)

    def exclude_unvalued(self, values: SaleValues) -> Self:
        """Leave out the sales that have no positive value in `values`."""
        masks = values.missing | {
            f"{values.name} is blank": np.isnan(values.amounts),
            f"{values.name} is zero or less": values.amounts <= 0,
        }
        return self.exclude({reason: mask[self.sales.positions] for reason, mask in masks.items()})


def drop_sales(sales: SelectedSales, masks: dict[str, BoolArray]) -> SelectedSales:
    """Return the sales that are in no mask. The rest become omissions, under the masks' keys."""
    flags = [
        Flag(Severity.MISSING, FlagCode.SCREENED_OUT, np.flatnonzero(mask), content=reason)
        for reason, mask in masks.items()
    ]
    return sales.drop_flagged(flags)[0]


def sales_at(sales: SelectedSales, positions: IntArray) -> SelectedSales:
    """Return other rows of the same file as sales, with no time factors."""
    table = sales.transfers.table.take(positions)
    return replace(sales, positions=positions, table=table, time_factors=None)


def positions_among(groups: dict[str, IntArray], sales: SelectedSales) -> dict[str, IntArray]:
    """Keep only the positions in the file that are of these sales, and the groups that have any."""
    is_sale = np.zeros(len(sales.transfers.table), bool)
    is_sale[sales.positions] = True
    kept = {key: np.sort(positions[is_sale[positions]]) for key, positions in groups.items()}
    return {key: positions for key, positions in kept.items() if len(positions)}


def pair_values(
    sales: SelectedSales, values: SaleValues, unpriced: dict[str, IntArray] | None = None
) -> ValuePricePairs:
    """Pair each sale with its value. `unpriced` has the rows already left out, by reason."""
    adjusted_prices = None
    if sales.time_factors is not None:
        prices = sales.transfers.price
        adjusted_prices = np.full(len(prices), np.nan)
        adjusted_prices[sales.positions] = prices[sales.positions] * sales.time_factors
    excluded = {reason: rows for reason, rows in (unpriced or {}).items() if len(rows)}
    pairs = ValuePricePairs(sales, values, excluded, adjusted_prices).exclude_unvalued(values)
    return replace(pairs, sales=pairs.sales.take(price_order(pairs.values, pairs.prices)))
