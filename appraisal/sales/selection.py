"""Which sales a model uses, with every other row of the file accounted for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from appraisal import formatting
from appraisal.arrays import BoolArray, FloatArray, IntArray, TextArray
from appraisal.errors import AppraisalError, error_context
from appraisal.formula.flags import (
    Flag,
    FlagCode,
    Severity,
    raise_for_errors,
)
from appraisal.formula.functions import parse_expression
from appraisal.formula.scope import Scope
from appraisal.formula.syntax import Node, columns_in, label
from appraisal.sales.sample import Sample, Screening, in_order, screen
from appraisal.sales.transfers import Transfers, latest_day
from appraisal.tables.table import Table
from appraisal.trends.adjustment import TimeAdjustment, TimeIndex
from appraisal.trends.estimation import Evidence, estimate_index

_EXAMPLES = 20


@dataclass(frozen=True)
class Omission:
    """Rows left out for one reason. Each row is counted under the first reason that it meets."""

    reason: str
    count: int
    first_rows: tuple[int, ...]


@dataclass(frozen=True)
class Selection:
    transfers: Transfers  # every row of the file
    positions: IntArray  # of the sales in use among them
    table: Table
    valuation_day: float | None
    omissions: tuple[Omission, ...] = ()
    index: TimeIndex | None = None
    factors: FloatArray | None = None  # that bring each price to the valuation date

    def __len__(self) -> int:
        return len(self.positions)

    @cached_property
    def sold_for(self) -> FloatArray:
        return self.scope().numbers(self.transfers.price_node)

    @cached_property
    def price(self) -> FloatArray:
        return self.sold_for if self.factors is None else self.sold_for * self.factors

    @cached_property
    def days(self) -> FloatArray:
        return self.transfers.days[self.positions]

    @property
    def labels(self) -> TextArray:
        return self.transfers.labels.take(self.positions)

    def scope(self) -> Scope:
        return Scope(self.table, self.transfers.date_node, self.valuation_day)

    def without(self, flags: Sequence[Flag]) -> tuple[Self, BoolArray]:
        """The selection less the rows with a blank, and which rows stay. A fault is refused."""
        raise_for_errors(flags, self.table.row_numbers)
        stay = np.ones(len(self), bool)
        omissions = list(self.omissions)
        for flag in flags:
            if flag.severity is Severity.MISSING and len(rows := flag.rows[stay[flag.rows]]):
                omissions.append(_omission(flag.message, self.table.row_numbers[rows]))
                stay[rows] = False
        if not stay.any():
            raise AppraisalError(f"No sale is left. {account_for(omissions)}")
        if stay.all():
            return self, stay
        return replace(self.take(np.flatnonzero(stay)), omissions=tuple(omissions)), stay

    def take(self, rows: IntArray) -> Self:
        return replace(
            self,
            positions=self.positions[rows],
            table=self.transfers.table.take(self.positions[rows]),
            factors=None if self.factors is None else self.factors[rows],
        )

    def evidence(self) -> Evidence:
        self.transfers.needed_days()
        if self.valuation_day is None:
            raise AppraisalError("No sale has a date.")
        parcels = self.transfers.parcels[self.positions]
        return Evidence(self.table, self.sold_for, self.days, parcels, self.valuation_day)


def _omission(reason: str, rows: IntArray | Sequence[int]) -> Omission:
    return Omission(reason, len(rows), tuple(int(row) for row in rows[:_EXAMPLES]))


def account_for(omissions: Sequence[Omission]) -> str:
    parts = [f"{formatting.pluralize(each.count, 'row')} ({each.reason})" for each in omissions]
    return f"Left out: {formatting.comma_list(parts, 20)}." if parts else ""


def unread_rows(table: Table) -> list[Omission]:
    aside: dict[str, list[int]] = {}
    for row in table.set_aside:
        aside.setdefault(f"the row {row.reason}", []).append(row.row)
    passed_over = [Omission("the import settings leave it out", table.passed_over, ())]
    return passed_over[: table.passed_over] + [_omission(*each) for each in aside.items()]


def select_sales(table: Table, sample: Sample, signed: bool = False) -> Selection:
    """`signed` keeps prices below zero, for a regression that is not about sales."""
    return adjusted(priced(screen(table, sample), sample, signed), sample.time)


def priced(screening: Screening, sample: Sample, signed: bool = False) -> Selection:
    """The rows that pass the screens and `keep`, and have a price."""
    transfers = screening.transfers
    for at, failure in screening.failures.items():
        raise AppraisalError(f'The rule "{sample.screens[at].describe()}" fails. {failure}')
    every = np.arange(len(transfers.table))
    omissions = tuple(unread_rows(transfers.table))
    selection = Selection(transfers, every, transfers.table, sample.valuation_day, omissions)
    selection = selection.without(
        [
            Flag(
                Severity.MISSING,
                FlagCode.SCREENED_OUT,
                np.flatnonzero(screening.verdicts == at),
                content=sample.screens[at].describe(),
            )
            for at in in_order(sample.screens)
        ]
    )[0]
    if sample.keep:
        with error_context("sales to use"):
            selection = _kept(_dated(selection), parse_expression(sample.keep))
    selection = _dated(replace(selection, valuation_day=sample.valuation_day))
    if transfers.date_node and np.isnan(selection.days).any():
        with error_context("sale date"):
            days = (scope := selection.scope()).days(transfers.date_node)
            raise_for_errors(scope.take_flags(np.isnan(days)), selection.table.row_numbers)
    with error_context("price"):
        price = (scope := selection.scope()).numbers(transfers.price_node)
        unpriced = np.flatnonzero(price == 0 if signed else price <= 0)
        flags = scope.take_flags(np.isnan(price))
        flags.append(
            Flag(Severity.MISSING, FlagCode.NOT_POSITIVE, unpriced, label(transfers.price_node))
        )
        return selection.without(flags)[0]


def adjusted(
    sales: Selection, time: TimeAdjustment | None, index: TimeIndex | None = None
) -> Selection:
    """With prices brought to the valuation date, by the index if it is already known."""
    if time is None:
        return sales
    with error_context("time adjustment"):
        sales.transfers.needed_days()
        undated = Flag(
            Severity.MISSING, FlagCode.BLANK, np.flatnonzero(np.isnan(sales.days)), "the sale date"
        )
        sales = sales.without([undated])[0]
        index = index or estimate_index(sales.evidence(), time)
        return replace(sales, index=index, factors=index.factors_for(sales.days, sales.table))


def _dated(selection: Selection) -> Selection:
    """The valuation date is by default that of the latest sale."""
    if selection.valuation_day is not None or np.isnan(selection.days).all():
        return selection
    return replace(selection, valuation_day=latest_day(selection.days))


def _kept(selection: Selection, keep: Node) -> Selection:
    scope = selection.scope()
    truth = scope.truths(keep)
    flags = scope.take_flags(np.isnan(truth))
    raise_for_errors(flags, selection.table.row_numbers)
    if not np.any(truth == 1):
        columns = [selection.table.column(name) for name in columns_in(keep)[:1]]
        holds = [
            f" {c.name} holds {formatting.comma_list(list(c.levels().counts()))}." for c in columns
        ]
        raise AppraisalError(f"No row meets {label(keep)}.{''.join(holds)}")
    reason = f"does not meet {label(keep)}"
    failing = Flag(
        Severity.MISSING, FlagCode.SCREENED_OUT, np.flatnonzero(truth == 0), content=reason
    )
    return selection.without([failing, *flags])[0]
