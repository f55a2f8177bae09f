"""Select the sales that a model or study uses, and account for every other row of the file."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from appraisal import formatting
from appraisal.arrays import BoolArray, FloatArray, IntArray, TextArray
from appraisal.dictionary.definitions import DataDictionary
from appraisal.errors import AppraisalError, error_context
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.flags import Flag, FlagCode, Severity, raise_for_errors
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import Node, columns_in, node_label
from appraisal.sales.exclusions import ManualScreen, sale_key
from appraisal.sales.outlier_screen import OutlierScreen
from appraisal.sales.sample import SampleDefinition, screen_sales
from appraisal.sales.screen_rules import DateScreen
from appraisal.sales.screening import Screening, screen_order
from appraisal.sales.stray_dates import latest_sale_day, usual_day_range
from appraisal.sales.transfers import Transfers
from appraisal.tables.dates import date_to_day, day_to_date
from appraisal.tables.table import Table
from appraisal.trends.adjustment import TimeAdjustment, TimeIndex

if TYPE_CHECKING:  # it is slow to load, and many commands estimate no trend
    from appraisal.trends.estimation import TrendSales

_MAX_EXAMPLE_ROWS = 20
_MAX_STRAYS_NAMED = 5
STRAY_DATE_REASON = "the sale date is far from all the others"


class SelectionProblem(Enum):
    """The code of an error in selecting sales."""

    NO_SALES = auto()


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
    stray_positions: IntArray | None = None  # of any that are left out for a stray date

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
    def dictionary(self) -> DataDictionary:
        return self.transfers.dictionary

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
            message = f"No sale is left. {describe_omissions(omissions)}"
            raise AppraisalError(message, SelectionProblem.NO_SALES)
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

    def trend_sales(self) -> "TrendSales":
        """Return what is needed to estimate a time trend. Raises if the sales have no dates."""
        from appraisal.trends.estimation import TrendSales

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


def describe_trimming(sales: SelectedSales, sample: SampleDefinition) -> str:
    """Count the sales that outlier screens left out, for a model's figures. It is "" if none."""
    reasons = {screen.describe() for screen in sample.screens if isinstance(screen, OutlierScreen)}
    trimmed = sum(omission.count for omission in sales.omissions if omission.reason in reasons)
    if not trimmed:
        return ""
    return (
        f"Outlier rules left out {formatting.pluralize(trimmed, 'sale')}, or "
        f"{trimmed / (trimmed + len(sales)):.1%}. The model's COD is of the other {len(sales):,}, "
        "and would probably be higher with them."
    )


def describe_strays(sales: SelectedSales) -> str:
    """Name the sales left out for a stray date, and say what to do. Return "" if there are none."""
    if sales.stray_positions is None:
        return ""
    transfers, positions = sales.transfers, sales.stray_positions
    return (
        "A date far from all the others is probably mistyped, so its sale is left out: "
        f"{_list_dates(transfers, positions, with_parcels=bool(transfers.id_expressions))}. "
        "Correct the date or, if it is right, add a date window that starts or ends on it."
    )


def _list_dates(transfers: Transfers, positions: IntArray, with_parcels: bool = False) -> str:
    items = []
    for position in positions[:_MAX_STRAYS_NAMED]:
        date = formatting.long_date(day_to_date(transfers.days[position]))
        item = f"{date} in row {transfers.table.row_numbers[position]}"
        if with_parcels:
            item += f" (parcel {transfers.parcel_ids[position].as_py()})"
        items.append(item)
    return formatting.comma_list(items, total=len(positions))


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
    """Return the rows that pass the screens and `keep`, and have a price and no stray date.

    They are not adjusted for time.
    """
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
        sales, _ = sales.drop_flagged(flags)
    return _drop_strays(sales, sample)


def restore_sales(
    transfers: Transfers,
    row_numbers: IntArray,
    valuation_date: dt.date | None,
    omissions: tuple[Omission, ...],
    index: TimeIndex | None,
) -> SelectedSales:
    """Return the sales that a finished run used, by their rows in the file.

    Selecting them again could give other sales, since a later release may screen differently.
    """
    all_rows = transfers.table.row_numbers
    positions = np.minimum(np.searchsorted(all_rows, row_numbers), len(all_rows) - 1)
    if not np.array_equal(all_rows[positions], row_numbers):
        raise AppraisalError("These are not the sales that the model was calibrated on.")
    table = transfers.table.take(positions)
    day = date_to_day(valuation_date) if valuation_date else None
    factors = index.lookup(transfers.days[positions], table) if index else None
    return SelectedSales(transfers, positions, table, day, omissions, index, factors)


def adjust_for_time(
    sales: SelectedSales, time: TimeAdjustment | None, index: TimeIndex | None = None
) -> SelectedSales:
    """Bring the prices to the valuation date. The index is estimated unless it is passed in."""
    if time is None:
        return sales
    from appraisal.trends.estimation import estimate_time_index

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
        day = float(np.nanmax(sales.days[~_has_stray_date(sales, sample)]))
    return replace(sales, valuation_day=day)


def _has_stray_date(sales: SelectedSales, sample: SampleDefinition) -> BoolArray:
    days = sales.days
    first, last = usual_day_range(days)
    if np.any(days > last):
        # One class's sales can pause for years, but the rest of the file shows that time went on.
        last = max(last, latest_sale_day(sales.transfers.days))
    # A date window that starts or ends on a sale's own date confirms that date.
    for window in (screen for screen in sample.screens if isinstance(screen, DateScreen)):
        if window.first and np.any(days == date_to_day(window.first)):
            first = -np.inf
        if window.last and np.any(days == date_to_day(window.last)):
            last = np.inf
    return (days < first) | (days > last)


def _drop_strays(sales: SelectedSales, sample: SampleDefinition) -> SelectedSales:
    is_stray = _has_stray_date(sales, sample)
    if not is_stray.any():
        return sales
    positions = sales.positions[is_stray]
    reason = f"{STRAY_DATE_REASON}: {_list_dates(sales.transfers, positions)}"
    kept, _ = sales.drop_flagged([_missing(FlagCode.SCREENED_OUT, is_stray, "", reason)])
    if np.any(sales.days[is_stray] == sales.valuation_day):  # rows with no price had hidden it
        kept = _with_valuation_day(kept, sample)
    return replace(kept, stray_positions=positions)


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
