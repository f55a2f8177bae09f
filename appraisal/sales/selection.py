"""Select the sales that a model or study uses, and account for every other row of the file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from appraisal import formatting
from appraisal.arrays import BoolArray, FloatArray, IntArray, TextArray
from appraisal.errors import AppraisalError, error_context
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.flags import Flag, FlagCode, Severity, raise_for_errors
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import Node, columns_in, node_label
from appraisal.sales.exclusions import ManualScreen, sale_key
from appraisal.sales.sample import SampleDefinition, screen_sales
from appraisal.sales.screening import Screening, screen_order
from appraisal.sales.transfers import Transfers, latest_sale_day
from appraisal.tables.table import Table
from appraisal.trends.adjustment import TimeAdjustment, TimeIndex
from appraisal.trends.estimation import TrendSales, estimate_time_index

_MAX_EXAMPLE_ROWS = 20


@dataclass(frozen=True)
class Omission:
    """Rows left out for one reason. Each row is counted under the first reason that it meets."""

    reason: str
    count: int
    first_rows: tuple[int, ...]


@dataclass(frozen=True)
class SelectedSales:
    """The sales in use, with their time adjustment and the reasons that other rows are left out."""

    transfers: Transfers  # every row of the file
    positions: IntArray  # of the selected sales, among the transfers
    table: Table  # the selected rows only
    valuation_day: float | None
    omissions: tuple[Omission, ...] = ()
    time_index: TimeIndex | None = None
    time_factors: FloatArray | None = None  # each brings its sale's price to the valuation date

    def __len__(self) -> int:
        return len(self.positions)

    @cached_property
    def sale_price(self) -> FloatArray:
        """The prices as recorded."""
        return self.evaluator().numbers(self.transfers.price_node)

    @cached_property
    def adjusted_price(self) -> FloatArray:
        """The prices after the time adjustment, if there is one."""
        return self.sale_price if self.time_factors is None else self.sale_price * self.time_factors

    @cached_property
    def days(self) -> FloatArray:
        return self.transfers.days[self.positions]

    @property
    def parcel_ids(self) -> TextArray:
        return self.transfers.parcel_ids.take(self.positions)

    def evaluator(self) -> Evaluator:
        return Evaluator(self.table, self.transfers.date_node, self.valuation_day)

    def drop_flagged(self, flags: Sequence[Flag]) -> tuple[Self, BoolArray]:
        """Return the sales that have no MISSING flag, and their mask. Raises for an ERROR flag."""
        raise_for_errors(flags, self.table.row_numbers)
        remaining = np.ones(len(self), bool)
        omissions = list(self.omissions)
        for flag in flags:
            rows = flag.rows[remaining[flag.rows]]
            if flag.severity is Severity.MISSING and len(rows):
                omissions.append(_omission(flag.message, self.table.row_numbers[rows]))
                remaining[rows] = False
        if not remaining.any():
            raise AppraisalError(f"No sale is left. {describe_omissions(omissions)}")
        if remaining.all():
            return self, remaining
        return replace(self.take(np.flatnonzero(remaining)), omissions=tuple(omissions)), remaining

    def take(self, rows: IntArray) -> Self:
        return replace(
            self,
            positions=self.positions[rows],
            table=self.transfers.table.take(self.positions[rows]),
            time_factors=None if self.time_factors is None else self.time_factors[rows],
        )

    def trend_sales(self) -> TrendSales:
        """Return what is needed to estimate a time trend. Raises if the sales have no dates."""
        self.transfers.require_days()
        if self.valuation_day is None:
            raise AppraisalError("No sale has a date.")
        parcels = self.transfers.parcel_codes[self.positions]
        return TrendSales(self.table, self.sale_price, self.days, parcels, self.valuation_day)


def _omission(reason: str, row_numbers: IntArray | Sequence[int]) -> Omission:
    return Omission(reason, len(row_numbers), tuple(map(int, row_numbers[:_MAX_EXAMPLE_ROWS])))


def _missing(code: FlagCode, mask: BoolArray, column: str = "", content: str = "") -> Flag:
    return Flag(Severity.MISSING, code, np.flatnonzero(mask), column, content)


def exclude_sales(sales: SelectedSales, rows: IntArray, reason: str) -> ManualScreen:
    """Return a screen that excludes some of the selected sales."""
    keys = tuple(sale_key(sales.transfers, position) for position in sales.positions[rows])
    return ManualScreen(sales=keys, reason=reason)


def describe_omissions(omissions: Sequence[Omission]) -> str:
    """Return a sentence that counts the rows left out for each reason, or "" if there are none."""
    parts = [f"{formatting.pluralize(item.count, 'row')} ({item.reason})" for item in omissions]
    return f"Left out: {formatting.comma_list(parts, 20)}." if parts else ""


def import_omissions(table: Table) -> list[Omission]:
    """Return the rows of the file that were left out when it was read."""
    rows_by_reason: dict[str, list[int]] = {}
    for row in table.set_aside:
        rows_by_reason.setdefault(f"the row {row.reason}", []).append(row.row)
    omissions = [_omission(reason, rows) for reason, rows in rows_by_reason.items()]
    if table.skipped_lines:
        omissions.insert(0, Omission("the import settings leave it out", table.skipped_lines, ()))
    return omissions


def select_sales(
    table: Table, sample: SampleDefinition, allow_negative: bool = False
) -> SelectedSales:
    """Edit, screen and time-adjust the sales. Unless allowed, a negative price is left out."""
    sales = select_screened(screen_sales(table, sample), sample, allow_negative)
    return adjust_for_time(sales, sample.time)


def select_screened(
    screening: Screening, sample: SampleDefinition, allow_negative: bool = False
) -> SelectedSales:
    """Return the rows that pass the screens and `keep` and have a price, not adjusted for time."""
    transfers, table = screening.transfers, screening.transfers.table
    for index, error in screening.errors.items():
        raise AppraisalError(f'The rule "{sample.screens[index].describe()}" fails. {error}')
    omissions = tuple(import_omissions(table))
    sales = SelectedSales(transfers, np.arange(len(table)), table, sample.valuation_day, omissions)
    flags = []
    for index in screen_order(sample.screens):
        reason = sample.screens[index].describe()
        flags.append(_missing(FlagCode.SCREENED_OUT, screening.excluded_by == index, "", reason))
    sales, _ = sales.drop_flagged(flags)
    if sample.keep:
        with error_context("sales to use"):
            sales = _keep_where(_with_valuation_day(sales, sample), parse_expression(sample.keep))
    sales = _with_valuation_day(sales, sample)  # `keep` may have dropped the latest sale
    evaluator = sales.evaluator()
    if transfers.date_node and np.isnan(sales.days).any():
        with error_context("sale date"):
            days = evaluator.days(transfers.date_node)
            raise_for_errors(evaluator.pop_flags(np.isnan(days)), sales.table.row_numbers)
    with error_context("price"):
        price = evaluator.numbers(transfers.price_node)
        unusable = price == 0 if allow_negative else price <= 0
        flags = evaluator.pop_flags(np.isnan(price))
        flags.append(_missing(FlagCode.NOT_POSITIVE, unusable, node_label(transfers.price_node)))
        return sales.drop_flagged(flags)[0]


def adjust_for_time(
    sales: SelectedSales, time: TimeAdjustment | None, index: TimeIndex | None = None
) -> SelectedSales:
    """Bring the prices to the valuation date. The index is estimated unless it is passed in."""
    if time is None:
        return sales
    with error_context("time adjustment"):
        sales.transfers.require_days()
        undated = _missing(FlagCode.BLANK, np.isnan(sales.days), "the sale date")
        sales, _ = sales.drop_flagged([undated])
        index = index or estimate_time_index(sales.trend_sales(), time)
        factors = index.require_factors(sales.days, sales.table)
        return replace(sales, time_index=index, time_factors=factors)


def _with_valuation_day(sales: SelectedSales, sample: SampleDefinition) -> SelectedSales:
    day = sample.valuation_day
    if day is None and not np.isnan(sales.days).all():
        day = latest_sale_day(sales.days)
    return replace(sales, valuation_day=day)


def _keep_where(sales: SelectedSales, condition: Node) -> SelectedSales:
    evaluator = sales.evaluator()
    truth = evaluator.booleans(condition)
    flags = evaluator.pop_flags(np.isnan(truth))
    raise_for_errors(flags, sales.table.row_numbers)
    if not np.any(truth == 1):
        message = f"No row meets {node_label(condition)}."
        if names := columns_in(condition):
            column = sales.table.column(names[0])
            levels = formatting.comma_list(list(column.levels().counts()))
            message += f" {column.name} holds {levels}."
        raise AppraisalError(message)
    reason = f"does not meet {node_label(condition)}"
    return sales.drop_flagged([_missing(FlagCode.SCREENED_OUT, truth == 0, "", reason), *flags])[0]
