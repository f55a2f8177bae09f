"""Which sales a model uses, with every other row of the file accounted for."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from appraisal import wording
from appraisal.arrays import BoolArray, FloatArray, IntArray
from appraisal.errors import AppraisalError
from appraisal.formula.flags import Flag, refuse_faults
from appraisal.formula.scope import Scope
from appraisal.formula.syntax import Node, columns_in, label
from appraisal.specification import concerning, parse_role
from appraisal.tables.table import Table

_EXAMPLES = 20


@dataclass(frozen=True)
class Omission:
    """Rows left out for one reason. Each row is counted under the first reason that it meets."""

    reason: str
    count: int
    first_rows: tuple[int, ...]


@dataclass(frozen=True)
class SaleRoles:
    """The part of a specification that says what a sale is."""

    price: str
    date: str | None = None
    keep: str | None = None
    valuation_day: float | None = None
    signed: bool = False  # a plain regression, whose dependent variable may be negative


@dataclass(frozen=True)
class Selection:
    table: Table
    date: Node | None
    valuation_day: float | None
    price: FloatArray = field(default_factory=lambda: np.empty(0))
    omissions: tuple[Omission, ...] = ()

    def scope(self) -> Scope:
        return Scope(self.table, self.date, self.valuation_day)

    def without(self, flags: Sequence[Flag]) -> tuple[Self, BoolArray]:
        """The selection less the rows with a blank, and which rows stay. A fault is refused."""
        refuse_faults(flags, self.table.row_numbers)
        stay = np.ones(len(self.table), bool)
        omissions = list(self.omissions)
        for flag in flags:
            if flag.kind == "blank" and len(rows := flag.rows[stay[flag.rows]]):
                omissions.append(_omission(flag.cause, self.table.row_numbers[rows]))
                stay[rows] = False
        if not stay.any():
            raise AppraisalError(f"No sale is left. {account_for(omissions)}")
        return replace(
            self,
            table=self.table if stay.all() else self.table.take(np.flatnonzero(stay)),
            price=self.price[stay] if len(self.price) else self.price,
            omissions=tuple(omissions),
        ), stay

    def sale_days(self) -> FloatArray:
        return self.scope().days(self.date) if self.date else np.full(len(self.table), np.nan)


def _omission(reason: str, rows: IntArray | Sequence[int]) -> Omission:
    return Omission(reason, len(rows), tuple(int(row) for row in rows[:_EXAMPLES]))


def account_for(omissions: Sequence[Omission]) -> str:
    parts = [f"{wording.count(each.count, 'row')} ({each.reason})" for each in omissions]
    return f"Left out: {wording.listing(parts)}." if parts else ""


def select_sales(table: Table, roles: SaleRoles) -> Selection:
    """The rows that are kept and have a price."""
    aside: dict[str, list[int]] = {}
    for row in table.set_aside:
        aside.setdefault(f"the row {row.reason}", []).append(row.row)
    selection = Selection(
        table,
        parse_role(roles.date) if roles.date else None,
        roles.valuation_day,
        omissions=tuple(_omission(reason, rows) for reason, rows in aside.items()),
    )
    if roles.keep:
        with concerning("sales to use"):
            selection = _kept(_dated(selection, strict=False), parse_role(roles.keep))
    with concerning("sale date"):
        selection = _dated(replace(selection, valuation_day=roles.valuation_day), strict=True)
    with concerning("price"):
        scope, node = selection.scope(), parse_role(roles.price)
        price = scope.numbers(node)
        unpriced = np.flatnonzero(price == 0 if roles.signed else price <= 0)
        flags = scope.take_flags(np.isnan(price))
        flags.append(Flag("blank", f"{label(node)} is zero or less", unpriced))
        return replace(selection, price=price).without(flags)[0]


def _dated(selection: Selection, strict: bool) -> Selection:
    """The valuation date is by default that of the latest sale."""
    if selection.date is None:
        return selection
    scope = selection.scope()
    days = scope.days(selection.date)
    if strict:
        refuse_faults(scope.take_flags(np.isnan(days)), selection.table.row_numbers)
    if selection.valuation_day is not None or np.isnan(days).all():
        return selection
    return replace(selection, valuation_day=float(np.nanmax(days)))


def _kept(selection: Selection, keep: Node) -> Selection:
    scope = selection.scope()
    truth = scope.truths(keep)
    flags = scope.take_flags(np.isnan(truth))
    refuse_faults(flags, selection.table.row_numbers)
    if not np.any(truth == 1):
        columns = [selection.table.column(name) for name in columns_in(keep)[:1]]
        holds = [f" {c.name} holds {wording.listing(list(c.levels().counts()))}." for c in columns]
        raise AppraisalError(f"No row meets {label(keep)}.{''.join(holds)}")
    failing = Flag("blank", f"does not meet {label(keep)}", np.flatnonzero(truth == 0))
    return selection.without([failing, *flags])[0]
