"""Suggest screens from the data. They are only offered: nothing here applies one."""

import datetime as dt
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from appraisal.arrays import BoolArray, FloatArray
from appraisal.dictionary.roles import Roles
from appraisal.errors import AppraisalError
from appraisal.formula.syntax import quote_column
from appraisal.sales.screen_rules import (
    MIN_SALES_TO_TRIM,
    BuiltAfterScreen,
    CodesScreen,
    ConditionScreen,
    DateScreen,
    DuplicateScreen,
    MultiParcelScreen,
    OutlierScreen,
    PriceScreen,
    RangeScreen,
    ResaleScreen,
    joined_file_name,
)
from appraisal.sales.screening import Screen, Screening, screen_rank
from appraisal.sales.stray_dates import usual_day_range
from appraisal.sales.transfers import Transfers
from appraisal.serialization import to_data
from appraisal.tables.dates import day_to_date
from appraisal.tables.names import best_name_match, name_suggests
from appraisal.tables.table import Table

_MIN_SALES_FOR_THREE_YEARS = 500
_MIN_SALES_FOR_OUTLIERS = 30
_MAX_CLASSES = 40
_CLEAR_MAJORITY = 0.6
_NEARLY_ALL = 0.9
_VACANT_CLASS = re.compile(r"vacant|unimproved|^land$", re.IGNORECASE)
_BUILDING_MEANINGS = ("living area", "floor area", "year built", "age", "amenity")
_MIN_LOT_SQFT = 1_000
_MIN_LOT_ACRES = 0.02
_MAX_MEDIAN_ACRES = 100  # a median lot size above this is not in acres
_NOT_A_HOME = re.compile(
    r"commercial|industrial|manufacturing|apartment|vacant|exempt|agricultur", re.IGNORECASE
)


@dataclass(frozen=True)
class ScreenSuggestion:
    """A screen, and how many more rows it excludes after those in force and suggested before it."""

    screen: Screen
    count: int

    @property
    def key(self) -> str:
        """Identifies the suggestion in a form."""
        return json.dumps(to_data(self.screen))


def suggest_screens(
    screening: Screening, in_force: Sequence[Screen], roles: Roles
) -> list[ScreenSuggestion]:
    """Return screens that would exclude some rows, on subjects that none in force deals with."""
    suggester = _ScreenSuggester(screening.transfers, screening.passed, roles)
    proposers = (
        suggester.other_classes,
        suggester.non_market_prices,
        suggester.quick_resales,
        suggester.date_window,
        suggester.unmatched_rows,
        suggester.slivers,
        suggester.no_floor_area,
        suggester.built_after_sale,
        suggester.outliers,
    )
    results = suggester.try_in_turn(proposers, in_force)
    suggestions = [ScreenSuggestion(screen, int(mask.sum())) for screen, mask in results]
    return sorted(suggestions, key=lambda suggestion: screen_rank(suggestion.screen))


def find_non_market_sales(sales: Transfers, used: BoolArray) -> Iterator[tuple[Screen, BoolArray]]:
    """Yield screens and masks for sales whose price cannot be that of the property on record."""
    suggester = _ScreenSuggester(sales, used, Roles())
    return suggester.try_in_turn((suggester.non_market_prices, suggester.built_after_sale), ())


def _subject(screen: Screen) -> tuple[str, object]:
    """Return a key that is equal for two screens about the same thing."""
    if isinstance(screen, RangeScreen | CodesScreen):
        return "column", screen.column
    return screen.rule, screen.keep if isinstance(screen, ConditionScreen) else None


class _ScreenSuggester:
    """Proposes screens for the rows that remain. Each one that is accepted narrows those rows."""

    def __init__(self, sales: Transfers, remaining: BoolArray, roles: Roles) -> None:
        self.sales = sales
        self.remaining = remaining.copy()
        self.roles = roles
        self.names = list(sales.table.names)

    @cached_property
    def vacant_lot_size(self) -> str | None:
        return _vacant_lot_size_column(self.sales.table, self.remaining)

    def try_in_turn(
        self, proposers: Sequence[Callable[[], Iterator[Screen]]], in_force: Sequence[Screen]
    ) -> Iterator[tuple[Screen, BoolArray]]:
        """Yield each proposed screen that excludes some remaining rows but not all, with a mask."""
        decided = set(map(_subject, in_force))
        for screen in (screen for propose in proposers for screen in propose()):
            if _subject(screen) in decided:
                continue
            try:
                excluded = self.remaining & screen.excludes(self.sales, self.remaining)
            except AppraisalError:
                continue
            if 0 < excluded.sum() < self.remaining.sum():
                yield screen, excluded
                self.remaining &= ~excluded

    def other_classes(self) -> Iterator[Screen]:
        """Where most sales are of homes, or of vacant land, exclude the other classes."""
        for name in (name for name in self.names if name_suggests(name, "property class")):
            levels = self.sales.table.column(name).levels()
            if self.vacant_lot_size:
                valid = [label for label in levels.labels if _VACANT_CLASS.search(label)]
                reason = "Not vacant land: model it separately"
            else:
                valid = [label for label in levels.labels if not _NOT_A_HOME.search(label)]
                reason = "Not a home: model it separately"
            if 0 < len(valid) < len(levels.labels) <= _MAX_CLASSES:
                if np.any(levels.codes < 0):
                    valid.append("")
                screen = CodesScreen(column=name, valid=tuple(valid), reason=reason)
                passing = self.remaining & ~screen.excludes(self.sales, self.remaining)
                if passing.sum() > _CLEAR_MAJORITY * self.remaining.sum():
                    yield screen

    def non_market_prices(self) -> Iterator[Screen]:
        """Exclude nominal prices, duplicates and multi-parcel deeds."""
        prices = self.sales.price[self.remaining & (self.sales.price > 100)]
        if len(prices):  # the limit is a tenth of the median, rounded down to a power of ten
            minimum = 10 ** np.floor(np.log10(0.1 * np.median(prices)))
            yield PriceScreen(minimum=minimum, reason="Nominal price: a gift or a change of title")
        if self.sales.id_expressions and self.sales.date_node:
            yield DuplicateScreen(reason="One sale recorded twice")
        reason = "One price for several parcels"
        book, page = best_name_match(self.names, "book"), best_name_match(self.names, "page")
        if deed := best_name_match(self.names, "deed"):
            yield MultiParcelScreen(deed=(deed,), reason=reason)
        elif book and page:
            yield MultiParcelScreen(deed=(book, page), reason=reason)
        elif place := self._deed_substitute():
            yield MultiParcelScreen(deed=place, same_price=True, reason=reason)
        if count := best_name_match(self.names, "parcel count"):
            keep = f"not (isnumber({quote_column(count)}) and {quote_column(count)} > 1)"
            yield ConditionScreen(keep=keep, reason=reason)

    def _deed_substitute(self) -> tuple[str, ...]:
        """Return the columns of the place within which an equal price and day mean one deed.

        For land that is the neighborhood, since it sells seldom and a tract may span blocks. But
        lots in a subdivision have list prices, so dates that give only the month are no evidence.
        """
        if self.vacant_lot_size and self.roles.neighborhood:
            days_of_month = {day_to_date(day).day for day in np.unique(self._remaining_days())}
            if len(days_of_month) > 1:
                return (self.roles.neighborhood,)
        borough = best_name_match(self.names, "borough")
        block = best_name_match(self.names, "block")
        return tuple(filter(None, [borough, block])) if block else ()

    def _remaining_days(self) -> FloatArray:
        return self.sales.days[self.remaining & ~np.isnan(self.sales.days)]

    def quick_resales(self) -> Iterator[Screen]:
        yield ResaleScreen(reason="Probably distressed, or improved before the next sale")

    def date_window(self) -> Iterator[Screen]:
        """Exclude sales after the valuation date, and those over three years old (five if few)."""
        days = self._remaining_days()
        if not len(days):
            return
        earliest, latest = usual_day_range(days)
        days = days[(days >= earliest) & (days <= latest)]  # strays are left out without a rule
        last = min(latest, self.sales.valuation_day or np.inf)
        recent_sales = np.sum((days > last - 3 * 365) & (days <= last))
        years = 3 if recent_sales >= _MIN_SALES_FOR_THREE_YEARS else 5
        first = dt.date(day_to_date(last - 182).year - years + 1, 1, 1)  # half a year counts as one
        has_old_sales = day_to_date(days.min()) < first.replace(year=first.year - 2)
        has_later_sales = last < days.max()
        if has_old_sales or has_later_sales:
            yield DateScreen(
                first=first if has_old_sales else None,
                last=day_to_date(self.sales.valuation_day or last) if has_later_sales else None,
                reason="Too far from the valuation date to show its market",
            )

    def unmatched_rows(self) -> Iterator[Screen]:
        """Exclude rows that a join did not match. The last join is first: it blanks the others."""
        for name in filter(joined_file_name, reversed(self.names)):
            yield RangeScreen(column=name, minimum=1, reason="No characteristics to model it by")

    def slivers(self) -> Iterator[Screen]:
        if name := self.vacant_lot_size:
            sizes = self.sales.table.column(name).values
            sizes = sizes[self.remaining & (sizes > 0)]
            if len(sizes):
                reason = "A sliver, of use only to its neighbor, or no area on record"
                yield RangeScreen(column=name, minimum=_min_buildable_lot(sizes), reason=reason)

    def no_floor_area(self) -> Iterator[Screen]:
        if not self.vacant_lot_size and (name := best_name_match(self.names, "floor area")):
            has_area = self.sales.table.column(name).values[self.remaining] > 0
            if has_area.sum() > _NEARLY_ALL * len(has_area):
                reason = "No floor area on record: probably a vacant lot"
                yield RangeScreen(column=name, minimum=1, reason=reason)

    def built_after_sale(self) -> Iterator[Screen]:
        if name := best_name_match(self.names, "year built"):
            reason = "The building on record was not there at the sale"
            if self.vacant_lot_size:
                reason = "The price may include a building"
            yield BuiltAfterScreen(column=name, land=bool(self.vacant_lot_size), reason=reason)

    def outliers(self) -> Iterator[Screen]:
        """Land gets narrower fences: its prices spread so widely that 3 IQRs would exclude none."""
        sizes = [n for n in self.names if name_suggests(n, "size") and not name_suggests(n, "land")]
        size = self.vacant_lot_size or best_name_match(sizes, "living area")
        if self.remaining.sum() >= _MIN_SALES_FOR_OUTLIERS:
            yield OutlierScreen(
                measure="per-unit" if size else "price",
                column=size,
                multiple=1.5 if self.vacant_lot_size else 3,
                by=self._outlier_grouping(),
                reason="Too far from similar sales to be a market price",
            )

    def _outlier_grouping(self) -> str | None:
        """Return the neighborhood, or else a district, if most sales are in groups large enough."""
        if not self.roles.neighborhood:
            return None
        districts = [name for name in self.names if name_suggests(name, "district")]
        for name in (self.roles.neighborhood, *districts):
            counts = np.bincount(self.sales.table.column(name).levels().codes[self.remaining] + 1)
            if counts[counts >= MIN_SALES_TO_TRIM].sum() > _CLEAR_MAJORITY * counts.sum():
                return name
        return None


def _vacant_lot_size_column(table: Table, in_use: BoolArray) -> str | None:
    """Return the column of lot sizes if most sales in use are of vacant land, or else None."""

    def is_majority(mask: BoolArray) -> bool:
        return bool(2 * np.sum(mask & in_use) > in_use.sum())

    def mostly_positive(name: str) -> bool:
        return is_majority(table.column(name).values > 0)

    def mostly_vacant(name: str) -> bool:
        levels = table.column(name).levels()
        vacant = [bool(_VACANT_CLASS.search(label)) for label in levels.labels]
        return is_majority(np.array([*vacant, False])[levels.codes])  # a blank's code is -1

    land = [name for name in table.names if name_suggests(name, "land")]
    sizes = [name for name in land if name_suggests(name, "size")]
    size = next(filter(mostly_positive, sizes), None)
    if size is None:
        return None
    has_buildings = any(
        mostly_positive(name)
        for name in table.names
        if name not in land and any(name_suggests(name, meaning) for meaning in _BUILDING_MEANINGS)
    )
    classes = [name for name in table.names if name_suggests(name, "property class")]
    return size if not has_buildings or any(map(mostly_vacant, classes)) else None


def _min_buildable_lot(sizes: FloatArray) -> float:
    """Return the size below which a lot is taken for a sliver, to one significant digit."""
    usual = _MIN_LOT_SQFT if np.median(sizes) > _MAX_MEDIAN_ACRES else _MIN_LOT_ACRES
    # Where small lots are common, or the unit is the square meter, the limit is lower.
    return float(f"{min(usual, np.quantile(sizes, 0.25) / 2):.1g}")
