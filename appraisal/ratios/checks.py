"""Check a study's sales as a model's are checked, and say which of them cannot be one sale."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from appraisal.arrays import BoolArray, FloatArray, IntArray
from appraisal.dictionary.meanings import Meaning
from appraisal.formula.syntax import Call, columns_in
from appraisal.sales.deeds import shares_deed
from appraisal.sales.doubtful_sales import (
    DoubtfulSales,
    find_later_sales,
    find_stray_sales,
    find_unscreened_sales,
)
from appraisal.sales.sample import SampleDefinition
from appraisal.sales.screen_rules import DuplicateScreen, MultiParcelScreen
from appraisal.sales.selection import SelectedSales
from appraisal.tables.groups import group_codes, is_first_in_group

REPEATED = "Repeats an earlier row's parcel, date, price and value"  # the reason for an omission


@dataclass(frozen=True)
class SalesChecks:
    """What the checks found. Each array has positions in the sales file."""

    left_out: dict[str, IntArray] = field(default_factory=dict)  # by reason
    doubtful: dict[str, IntArray] = field(default_factory=dict)  # by warning; they stay in use
    notes: tuple[str, ...] = ()  # on how the sample selected the sales


def check_sales(
    sales: SelectedSales, amounts: FloatArray, sample: SampleDefinition, default_screens: bool
) -> SalesChecks:
    """Check the sales that have a value. `amounts` has one for each row of the file.

    With `default_screens`, those that are certainly not one sale of one parcel are to be left out.
    """
    has_value = amounts[sales.positions] > 0
    if not has_value.all():
        sales = sales.take(np.flatnonzero(has_value))
    findings = [*find_unscreened_sales(sales), *find_later_sales(sales)]
    if sample.date is None:  # a sample that has a date has already left its strays out
        findings += find_stray_sales(sales)
    checks = SalesChecks()
    is_left_out = np.zeros(len(sales), bool)
    for finding in findings if default_screens else ():
        for reason, mask in _certain_part(finding, sales, amounts):
            checks.left_out[reason] = sales.positions[mask]
            is_left_out |= mask
    for finding in findings:
        checks.doubtful[finding.warning] = sales.positions[finding.mask & ~is_left_out]
    return checks


def _certain_part(
    finding: DoubtfulSales, sales: SelectedSales, amounts: FloatArray
) -> Iterator[tuple[str, BoolArray]]:
    """Yield a reason and a mask, if some of the doubtful sales leave no room for doubt."""
    screen = finding.screen
    if isinstance(screen, DuplicateScreen) and _can_prove_repeats(sales):
        yield REPEATED, finding.mask & _repeats_value(sales, amounts)
    if isinstance(screen, MultiParcelScreen) and _names_the_deed(screen, sales):
        reason = replace(screen, same_price=True).describe()
        yield reason, finding.mask & _shares_price(screen.deed, sales, finding.mask)


def _shares_price(deed: tuple[str, ...], sales: SelectedSales, suspects: BoolArray) -> BoolArray:
    """Mask the suspects that share their price, too, with another parcel of their deed.

    Parcels that have different prices may each have been given their own part of the whole.
    """
    transfers = sales.transfers
    rows = np.flatnonzero(np.isin(transfers.price, transfers.price[sales.positions[suspects]]))
    columns = [transfers.table.column(name).take(rows) for name in deed]
    keys = [transfers.days[rows], transfers.price[rows]]
    is_shared = np.zeros(len(transfers.table), bool)
    is_shared[rows] = shares_deed(columns, keys, transfers.parcel_codes[rows], exact=False)
    return is_shared[sales.positions]


def _names_the_deed(screen: MultiParcelScreen, sales: SelectedSales) -> bool:
    """A block or a neighborhood that stands in for the deed proves nothing."""
    return all(sales.dictionary[name].meaning is Meaning.DEED for name in screen.deed)


def _can_prove_repeats(sales: SelectedSales) -> bool:
    """A parcel can sell twice in a year at one price, and condominiums can share an address."""
    date, dictionary = sales.transfers.date_node, sales.dictionary
    has_only_year = isinstance(date, Call) and len(columns_in(date)) == 1
    return not has_only_year and bool(dictionary.find(Meaning.PARCEL_ID))


def _repeats_value(sales: SelectedSales, amounts: FloatArray) -> BoolArray:
    """Mask the dated sales that repeat an earlier row's value too.

    Rows with different values may be a parcel's cards or tax years, and none is the one to keep.
    """
    transfers = sales.transfers
    rows = np.sort(sales.positions[transfers.has_repeated_parcel[sales.positions]])
    keys = transfers.parcel_codes, transfers.days, transfers.price, amounts
    is_repeat = np.zeros(len(amounts), bool)
    is_repeat[rows] = ~is_first_in_group(group_codes(*(key[rows] for key in keys)))
    return is_repeat[sales.positions] & ~np.isnan(sales.days)
