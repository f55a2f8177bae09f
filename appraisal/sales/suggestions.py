"""Screening rules that the data calls for. They are only ever offered, never applied."""

import datetime as dt
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse

import numpy as np

from appraisal.arrays import BoolArray
from appraisal.errors import AppraisalError
from appraisal.formula.syntax import reference
from appraisal.preparation.join import records_column
from appraisal.sales import screens
from appraisal.sales.land import VACANT, area_of_vacant_land, smallest_lot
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
_MOST_CLASSES, _MOSTLY, _NEARLY_ALL = 40, 0.6, 0.9


@dataclass(frozen=True)
class Suggestion:
    screen: Screen
    count: int  # of the rows that the rules in force and the suggestions before it leave


@dataclass(frozen=True)
class _Market:
    """What the makers of rules go by."""

    sales: Transfers
    kept: BoolArray  # narrowed in place as each rule is found
    roles: Roles

    @cached_property
    def names(self) -> list[str]:
        return list(self.sales.table.names)

    @cached_property
    def land_area(self) -> str | None:
        return area_of_vacant_land(self.sales.table, self.kept)


def suggest_screens(
    screening: Screening, in_force: Sequence[Screen], roles: Roles
) -> list[Suggestion]:
    market = _Market(screening.transfers, screening.kept.copy(), roles)
    makers = (
        _other_classes,
        _non_market,
        _quick_resales,
        _window,
        _joined,
        _slivers,
        _unbuilt,
        _other_buildings,
        _outliers,
    )
    found = _in_turn(makers, market, set(map(_subject, in_force)))
    suggestions = [Suggestion(screen, int(rows.sum())) for screen, rows in found]
    return sorted(suggestions, key=lambda suggestion: stage(suggestion.screen))


def unsound_sales(sales: Transfers, in_use: BoolArray) -> Iterator[tuple[Screen, BoolArray]]:
    """Sales in use whose price cannot be what the property on record was worth."""
    return _in_turn((_non_market, _other_buildings), _Market(sales, in_use.copy(), Roles()), set())


def _in_turn(
    makers: Sequence[Callable[[_Market], Iterator[Screen]]],
    market: _Market,
    taken: set[tuple[str, object]],
) -> Iterator[tuple[Screen, BoolArray]]:
    kept = market.kept
    for screen in (screen for make in makers for screen in make(market)):
        try:
            rows = kept & (_subject(screen) not in taken and screen.excludes(market.sales, kept))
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


def _other_classes(market: _Market) -> Iterator[Screen]:
    """Where most sales are of homes, or of vacant land, and the file says which are not."""
    sales, kept = market.sales, market.kept
    for name in (name for name in market.names if suggests(name, "property class")):
        levels = sales.table.column(name).levels()
        if market.land_area:
            what, alike = "vacant land", list(filter(VACANT.search, levels.labels))
        else:
            what, alike = "a home", list(filterfalse(_NOT_A_HOME.search, levels.labels))
        if 0 < len(alike) < len(levels.labels) <= _MOST_CLASSES:
            valid = (*alike, *[""] * bool(np.any(levels.codes < 0)))
            screen = screens.Codes(column=name, valid=valid, reason=f"Not {what}: model it apart")
            if np.sum(kept & ~screen.excludes(sales, kept)) > _MOSTLY * kept.sum():
                yield screen


def _non_market(market: _Market) -> Iterator[Screen]:
    """Transfers whose price is not one property's worth."""
    sales, names = market.sales, market.names
    if len(real := sales.price[market.kept & (sales.price > 100)]):
        floor = 10 ** np.floor(np.log10(0.1 * np.median(real)))
        yield screens.Prices(least=floor, reason="Nominal price: a gift or a change of title")
    if sales.ids and sales.date_node:
        yield screens.Duplicates(reason="One sale recorded twice")
    several = "One price for several parcels"
    deed = [best_named(names, "deed")]
    deed = deed if all(deed) else [best_named(names, "book"), best_named(names, "page")]
    if all(deed):
        yield screens.MultiParcel(deed=tuple(filter(None, deed)), reason=several)
    elif near := _near(market):
        yield screens.MultiParcel(deed=near, same_price=True, reason=several)
    if count := best_named(names, "parcel count"):
        keep = f"not (isnumber({reference(count)}) and {reference(count)} > 1)"
        yield screens.Condition(keep=keep, reason=several)


def _near(market: _Market) -> tuple[str, ...]:
    """The place within which an equal price on one day means one deed.

    Land sells seldom, and a tract may span several blocks. But lots in a subdivision have list
    prices, so dates that give only the month are no evidence.
    """
    if market.land_area and market.roles.neighborhood:
        days = np.unique(market.sales.days[market.kept & ~np.isnan(market.sales.days)])
        if len({date_of(day).day for day in days}) > 1:
            return (market.roles.neighborhood,)
    block = best_named(market.names, "block")
    return tuple(filter(None, [best_named(market.names, "borough"), block])) if block else ()


def _slivers(market: _Market) -> Iterator[Screen]:
    if area := market.land_area:
        sizes = market.sales.table.column(area).values
        if len(sizes := sizes[market.kept & (sizes > 0)]):
            reason = "A sliver, of use only to its neighbor, or no area on record"
            yield screens.Range(column=area, least=smallest_lot(sizes), reason=reason)


def _unbuilt(market: _Market) -> Iterator[Screen]:
    """Among sales of buildings, the few that have no floor area."""
    if not market.land_area and (area := best_named(market.names, "floor area")):
        built = market.sales.table.column(area).values[market.kept] > 0
        if built.sum() > _NEARLY_ALL * len(built):
            reason = "No floor area on record: probably a vacant lot"
            yield screens.Range(column=area, least=1, reason=reason)


def _other_buildings(market: _Market) -> Iterator[Screen]:
    """A building put up in a later year spoils the sale of a home, but not a sale of land."""
    if built := best_named(market.names, "year built"):
        reason = (
            "The price may include a building"
            if market.land_area
            else "The building on record was not there at the sale"
        )
        yield screens.BuiltAfter(column=built, land=bool(market.land_area), reason=reason)


def _quick_resales(market: _Market) -> Iterator[Screen]:
    yield screens.Resales(reason="Probably distressed, or improved before the next sale")


def _joined(market: _Market) -> Iterator[Screen]:
    for name in reversed(market.names):  # the last join first: it blanks the earlier counts
        if name.startswith(records_column("")):
            yield screens.Range(column=name, least=1, reason="No characteristics to model it by")


def _window(market: _Market) -> Iterator[Screen]:
    """The last three whole years, or five where sales are few, if the file goes back further."""
    sales = market.sales
    days = sales.days[market.kept & ~np.isnan(sales.days)]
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


def _outliers(market: _Market) -> Iterator[Screen]:
    """Prices of land spread so widely that the fences for homes would stop nothing."""
    sizes = [name for name in market.names if suggests(name, "size") and not suggests(name, "land")]
    size = market.land_area or best_named(sizes, "living area")
    if market.kept.sum() >= _FEWEST_FOR_OUTLIERS:
        yield screens.Outliers(
            measure="per-unit" if size else "price",
            column=size,
            multiple=1.5 if market.land_area else 3,
            by=_peers(market),
            reason="Too far from like sales to be a market price",
        )


def _peers(market: _Market) -> str | None:
    """The neighborhood, or else a wider place, if most sales have enough others in it."""
    if not market.roles.neighborhood:
        return None
    wider = [name for name in market.names if suggests(name, "district")]
    for name in (market.roles.neighborhood, *wider):
        counts = np.bincount(market.sales.table.column(name).levels().codes[market.kept] + 1)
        if counts[counts >= screens.FEWEST_TO_TRIM].sum() > _MOSTLY * counts.sum():
            return name
    return None
