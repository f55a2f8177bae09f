"""Screening rules that the data calls for. They are only ever offered, never applied."""

import datetime as dt
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from appraisal.arrays import BoolArray
from appraisal.errors import AppraisalError
from appraisal.formula.syntax import reference
from appraisal.preparation.join import records_column
from appraisal.sales import screens
from appraisal.sales.roles import Roles
from appraisal.sales.sample import Screening
from appraisal.sales.screens import Screen, stage
from appraisal.sales.transfers import Transfers, latest_day
from appraisal.tables.dates import date_of
from appraisal.tables.names import best_named, suggests

_ENOUGH_SALES = 500
_FEWEST_FOR_OUTLIERS = 30
_NOT_A_HOME = re.compile(
    r"commercial|industrial|manufacturing|apartment|vacant|exempt|agricultur", re.IGNORECASE
)
_MOST_CLASSES, _MOSTLY = 40, 0.6


@dataclass(frozen=True)
class Suggestion:
    screen: Screen
    count: int  # of the rows that the rules in force and the suggestions before it leave


def suggest_screens(
    screening: Screening, in_force: Sequence[Screen], roles: Roles
) -> list[Suggestion]:
    sales, kept, found = screening.transfers, screening.kept.copy(), []
    taken = {_subject(screen) for screen in in_force}
    makers = (
        _other_classes,
        _non_market,
        _quick_resales,
        _window,
        _joined,
        _built_after,
        _outliers,
    )
    for screen, rows in _in_turn(makers, sales, kept, roles, taken):
        found.append(Suggestion(screen, int(rows.sum())))
    return sorted(found, key=lambda suggestion: stage(suggestion.screen))


def unsound_sales(sales: Transfers, in_use: BoolArray) -> Iterator[tuple[Screen, BoolArray]]:
    """Sales in use whose price cannot be what the property on record was worth."""
    return _in_turn((_non_market, _built_after), sales, in_use.copy(), Roles(), set())


def _in_turn(
    makers: Sequence[Callable[[Transfers, BoolArray, Roles], Iterator[Screen]]],
    sales: Transfers,
    kept: BoolArray,
    roles: Roles,
    taken: set[tuple[str, object]],
) -> Iterator[tuple[Screen, BoolArray]]:
    for screen in (screen for make in makers for screen in make(sales, kept, roles)):
        try:
            rows = kept & (_subject(screen) not in taken and screen.excludes(sales, kept))
        except AppraisalError:
            continue
        if 0 < rows.sum() < kept.sum():
            yield screen, rows
            kept &= ~rows


def _subject(screen: Screen) -> tuple[str, object]:
    """A rule in force on the same matter means that the appraiser has decided it."""
    if isinstance(screen, screens.Range | screens.Codes):
        return "column", screen.column
    return screen.rule, getattr(screen, "keep", None)


def _other_classes(sales: Transfers, kept: BoolArray, roles: Roles) -> Iterator[Screen]:
    """Where most sales are of homes, and the file says which are not."""
    for name in (name for name in sales.table.names if suggests(name, "property class")):
        levels = sales.table.column(name).levels()
        homes = [label for label in levels.labels if not _NOT_A_HOME.search(label)]
        if len(homes) < len(levels.labels) <= _MOST_CLASSES:
            valid = (*homes, *[""] * bool(np.any(levels.codes < 0)))
            screen = screens.Codes(column=name, valid=valid, reason="Not a home: model it apart")
            if np.sum(kept & ~screen.excludes(sales, kept)) > _MOSTLY * kept.sum():
                yield screen


def _non_market(sales: Transfers, kept: BoolArray, roles: Roles) -> Iterator[Screen]:
    """Transfers whose price is not one property's worth."""
    if len(real := sales.price[kept & (sales.price > 100)]):
        floor = 10 ** np.floor(np.log10(0.1 * np.median(real)))
        yield screens.Prices(least=floor, reason="Nominal price: a gift or a change of title")
    if sales.ids and sales.date_node:
        yield screens.Duplicates(reason="One sale recorded twice")
    names, several = list(sales.table.names), "One price for several parcels"
    deed = [best_named(names, "deed")]
    deed = deed if all(deed) else [best_named(names, "book"), best_named(names, "page")]
    if all(deed):
        yield screens.MultiParcel(deed=tuple(filter(None, deed)), reason=several)
    elif block := best_named(names, "block"):
        near = tuple(filter(None, [best_named(names, "borough"), block]))
        yield screens.MultiParcel(deed=near, same_price=True, reason=several)
    if count := best_named(names, "parcel count"):
        keep = f"not (isnumber({reference(count)}) and {reference(count)} > 1)"
        yield screens.Condition(keep=keep, reason=several)


def _built_after(sales: Transfers, kept: BoolArray, roles: Roles) -> Iterator[Screen]:
    if built := best_named(list(sales.table.names), "year built"):
        reason = "The house on record was not there at the sale"
        yield screens.BuiltAfter(column=built, reason=reason)


def _quick_resales(sales: Transfers, kept: BoolArray, roles: Roles) -> Iterator[Screen]:
    yield screens.Resales(reason="Probably distressed, or renovated before the next sale")


def _joined(sales: Transfers, kept: BoolArray, roles: Roles) -> Iterator[Screen]:
    for name in reversed(sales.table.names):  # the last join first: it blanks the earlier counts
        if name.startswith(records_column("")):
            yield screens.Range(column=name, least=1, reason="No characteristics to model it by")


def _window(sales: Transfers, kept: BoolArray, roles: Roles) -> Iterator[Screen]:
    """The last three whole years, or five where sales are few, if the file goes back further."""
    days = sales.days[kept & ~np.isnan(sales.days)]
    if not len(days):
        return
    last = min(latest_day(days), sales.valuation_day or np.inf)
    years = 3 if np.sum((days > last - 3 * 365) & (days <= last)) >= _ENOUGH_SALES else 5
    first = dt.date(date_of(last - 182).year - years + 1, 1, 1)
    stale = date_of(days.min()) < first.replace(year=first.year - 2)
    if stale or last < days.max():
        yield screens.Window(
            first=first if stale else None,
            last=date_of(sales.valuation_day or last) if last < days.max() else None,
            reason="Not the market of the valuation date",
        )


def _outliers(sales: Transfers, kept: BoolArray, roles: Roles) -> Iterator[Screen]:
    sizes = [name for name in sales.table.names if suggests(name, "size")]
    size = best_named([name for name in sizes if not suggests(name, "land")], "living area")
    if kept.sum() >= _FEWEST_FOR_OUTLIERS:
        yield screens.Outliers(
            measure="per-unit" if size else "price",
            column=size,
            by=roles.neighbourhood or None,
            reason="Too far from like sales to be a market price",
        )
