"""Sales paired with their values, and an account of every row that has no ratio."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from appraisal.arrays import BoolArray, FloatArray, IntArray
from appraisal.formula.flags import (
    Flag,
    FlagCode,
    Severity,
    raise_for_errors,
)
from appraisal.formula.scope import Scope
from appraisal.formula.syntax import Name, label
from appraisal.ratios.measures import price_order
from appraisal.sales.sample import Sample, Screening
from appraisal.sales.screens import Condition
from appraisal.sales.selection import Selection
from appraisal.tables.table import Table


@dataclass(frozen=True)
class Values:
    """A value for each row of a sales file."""

    name: str
    amounts: FloatArray  # NaN where there is none
    level: float = 1  # the share of market value that they aim at
    at_sale_date: bool = False  # so they are compared with prices as they were paid
    missing: dict[str, BoolArray] = field(default_factory=dict)  # reasons other than a blank

    def gaps(self) -> dict[str, BoolArray]:
        return self.missing | {
            f"{self.name} is blank": np.isnan(self.amounts),
            f"{self.name} is zero or less": self.amounts <= 0,
        }


def values_in(sales: Selection, column: str, level: float = 1) -> Values:
    """From a column of the sales' own file. A cell that is not a number is refused."""
    table = sales.transfers.table
    name, scope = table.column(column).name, Scope(table)
    amounts, in_use = scope.numbers(Name(name)), np.zeros(len(table), bool)
    in_use[sales.positions] = True
    flags = [flag.among(in_use) for flag in scope.take_flags(np.isnan(amounts))]
    raise_for_errors(flags, table.row_numbers)
    return Values(name, amounts, level)


def unpriced(screening: Screening, sample: Sample) -> dict[str, IntArray]:
    """The rows that pass the screening but have no price. A selection only counts them."""
    transfers, wanted = screening.transfers, screening.kept
    if sample.keep:
        wanted = wanted & ~Condition(keep=sample.keep).excludes(transfers, wanted)
    name, price = label(transfers.price_node), transfers.price
    return {
        f"{name} is blank": np.flatnonzero(wanted & np.isnan(price)),
        f"{name} is zero or less": np.flatnonzero(wanted & (price <= 0)),
    }


@dataclass(frozen=True)
class Pairs:
    """Sales that have both a value and a price, in order of price."""

    sales: Selection
    source: Values
    listed: dict[str, IntArray]  # by reason, the places in the file of the sales left out
    adjusted_prices: FloatArray | None  # for every row of the file, if they are adjusted for time

    def __len__(self) -> int:
        return len(self.sales)

    @property
    def table(self) -> Table:
        return self.sales.table

    @cached_property
    def values(self) -> FloatArray:
        return self.source.amounts[self.sales.positions]

    @cached_property
    def sold_for(self) -> FloatArray:
        return self.sales.transfers.price[self.sales.positions]

    @property
    def adjusted(self) -> bool:
        return self.adjusted_prices is not None and not self.source.at_sale_date

    @cached_property
    def prices(self) -> FloatArray:
        return self.prices_at(self.sales.positions)

    def prices_at(self, positions: IntArray) -> FloatArray:
        adjusted = self.adjusted_prices if self.adjusted else None
        return (self.sales.transfers.price if adjusted is None else adjusted)[positions]

    @cached_property
    def ratios(self) -> FloatArray:
        return self.values / self.prices

    @cached_property
    def ranks(self) -> FloatArray:
        """Of the ratios, counted from the middle. Ties share their mean."""
        _, codes, ties = np.unique(self.ratios, return_inverse=True, return_counts=True)
        return np.asarray((np.cumsum(ties) - (ties - 1) / 2)[codes] - (len(codes) + 1) / 2)

    @cached_property
    def median(self) -> float:
        return float(np.median(self.ratios))

    def without(self, reasons: dict[str, BoolArray]) -> Self:
        """Each sale is counted and listed under the first reason that it meets."""
        gone, flags, listed = np.zeros(len(self), bool), [], dict(self.listed)
        for reason, meets in reasons.items():
            if len(rows := np.flatnonzero(meets & ~gone)):
                gone[rows] = True
                flags.append(Flag(Severity.MISSING, FlagCode.SCREENED_OUT, rows, content=reason))
                listed[reason] = self.sales.positions[rows]
        return replace(self, sales=self.sales.without(flags)[0], listed=listed) if flags else self

    def lacking(self, values: Values) -> dict[str, BoolArray]:
        return {reason: rows[self.sales.positions] for reason, rows in values.gaps().items()}


def pair(sales: Selection, values: Values, listed: dict[str, IntArray] | None = None) -> Pairs:
    adjusted = None
    if sales.factors is not None:
        adjusted = np.full(len(sales.transfers.table), np.nan)
        adjusted[sales.positions] = sales.transfers.price[sales.positions] * sales.factors
    listed = {why: rows for why, rows in (listed or {}).items() if len(rows)}
    every = Pairs(sales, values, listed, adjusted)
    kept = every.without(every.lacking(values))
    return replace(kept, sales=kept.sales.take(price_order(kept.values, kept.prices)))
