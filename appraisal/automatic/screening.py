"""Choose the valuation date, the rules that all the classes share, and each class's own."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from appraisal import formatting
from appraisal.automatic.decisions import AutomaticDecision, DecisionTopic
from appraisal.dictionary.definitions import DataDictionary
from appraisal.formula.syntax import quote_column
from appraisal.sales.class_screen import ClassScreen
from appraisal.sales.sample import SampleDefinition, screen_sales
from appraisal.sales.screen_rules import CodesScreen, DateScreen, ResaleScreen
from appraisal.sales.screening import Screen, Screening, screen_transfers
from appraisal.sales.stray_dates import latest_sale_day
from appraisal.sales.suggestions import suggest_screens
from appraisal.sales.transfers import Transfers
from appraisal.sales.valid_codes import UNQUALIFIED_REASON, suggest_valid_codes
from appraisal.tables.dates import day_to_date
from appraisal.tables.table import Table

_MAX_YEARS = 7  # of sales, counting back from the jurisdiction's latest
_LATER_REASON = "Not known on the valuation date"
_OLD_REASON = "Too far from the valuation date to show its market"
_UNDATED = DateScreen(first=dt.date(1800, 1, 1), reason="Its date is blank or cannot be read")


def unscreened_sample(
    dictionary: DataDictionary, valuation_date: dt.date | None = None
) -> SampleDefinition:
    """Return the sample of every row of a sales file, by its dictionary's roles."""
    roles = dictionary.roles
    return SampleDefinition(
        id=roles.id_expressions,
        price=quote_column(roles.price),
        date=roles.date_expression,
        valuation_date=valuation_date,
        columns=dictionary.without_doubts().columns,
    )


def with_shared_screens(
    table: Table, sample: SampleDefinition, declined: Sequence[Screen] = ()
) -> SampleDefinition:
    """Add the rules that suit every class: valid codes, prices, duplicates, deeds and resales.

    Sales after a stated valuation date are left out. The sample's own rules stand, and none is
    added on the subject of one that was `declined`.
    """
    transfers = sample.read_transfers(table)
    screens = list(sample.screens)
    validity = sample.dictionary.roles.validity
    is_decided = any(
        isinstance(s, CodesScreen) and s.column == validity for s in (*screens, *declined)
    )
    if validity and not is_decided:
        valid = suggest_valid_codes(table, sample.dictionary, validity)
        if valid:
            screens.append(CodesScreen(column=validity, valid=valid, reason=UNQUALIFIED_REASON))
    has_end = any(
        isinstance(screen, DateScreen) and screen.last for screen in (*screens, *declined)
    )
    if sample.valuation_day and not has_end and np.any(transfers.days > sample.valuation_day):
        screens.append(DateScreen(last=sample.valuation_date, reason=_LATER_REASON))
    screens += _suggested(
        screen_transfers(transfers, screens), [*screens, *declined], shared_only=True
    )
    is_undated = np.isnan(transfers.days)
    undated_sales = is_undated & (transfers.price > 0)
    may_need_rule = _UNDATED not in declined and undated_sales.any() and not is_undated.all()
    if may_need_rule and np.any(undated_sales & screen_transfers(transfers, screens).passed):
        screens.append(_UNDATED)
    return replace(sample, screens=tuple(screens))


def with_class_screens(
    transfers: Transfers, sample: SampleDefinition, declined: Sequence[Screen] = ()
) -> SampleDefinition:
    """Add the rules for one class's sales, such as its date window and its outliers.

    The sample has the shared rules, and the class's screen unless there is only one class.
    """
    screens = list(sample.screens)
    screening = screen_transfers(transfers, screens)
    # The rules against later and undated sales leave open how far back to go.
    decided = [
        s
        for s in (*screens, *declined)
        if not isinstance(s, DateScreen) or (s.first and s != _UNDATED)
    ]
    suggested = _suggested(screening, decided)
    if not any(isinstance(screen, DateScreen) for screen in decided):
        suggested = _without_stale_sales(screening, suggested)
    return replace(sample, screens=(*screens, *suggested))


def default_sample(
    table: Table, dictionary: DataDictionary, valuation_date: dt.date | None = None
) -> SampleDefinition:
    """Return the sample that every suggested rule gives, for a file that is taken as one class."""
    sample = with_shared_screens(table, unscreened_sample(dictionary, valuation_date))
    return with_class_screens(sample.read_transfers(table), sample)


def _suggested(
    screening: Screening, in_force: Sequence[Screen], shared_only: bool = False
) -> list[Screen]:
    screens = [item.screen for item in suggest_screens(screening, in_force, shared_only)]
    return [replace(s, ignore_later=True) if isinstance(s, ResaleScreen) else s for s in screens]


def _without_stale_sales(screening: Screening, suggested: list[Screen]) -> list[Screen]:
    """A window counts back from the class's own latest sale, which in a thin class may be old."""
    transfers = screening.transfers
    latest = latest_sale_day(transfers.days)
    if np.isnan(latest) or not screening.passed.any():
        return suggested
    last_year = day_to_date(min(latest, transfers.valuation_day or latest)).year
    limit = DateScreen(first=dt.date(last_year - _MAX_YEARS, 1, 1), reason=_OLD_REASON)
    is_stale = screening.passed & limit.excludes(transfers, screening.passed)
    for window in (screen for screen in suggested if isinstance(screen, DateScreen)):
        is_stale &= ~window.excludes(transfers, screening.passed)
    if not np.any(is_stale & ~np.isnan(transfers.days)):
        return suggested
    return [limit, *(screen for screen in suggested if not isinstance(screen, DateScreen))]


def latest_sale_date(table: Table, sample: SampleDefinition) -> dt.date | None:
    """Return the date of the latest sale that passes the sample's rules, or None."""
    screening = screen_sales(table, sample)
    transfers = screening.transfers
    day = latest_sale_day(transfers.days[screening.passed & (transfers.price > 0)])
    return None if np.isnan(day) else day_to_date(day)


def valuation_date_decision(date: dt.date | None, is_stated: bool) -> AutomaticDecision:
    if date is None:
        summary, reason = "The roll has no valuation date", "No usable sale has a date."
    else:
        summary = f"The valuation date is {formatting.long_date(date)}"
        reason = "As stated. Later sales are not used." if is_stated else "That of the latest sale."
    return AutomaticDecision(DecisionTopic.VALUATION_DATE, summary, reason)


def screen_decisions(
    transfers: Transfers,
    sample: SampleDefinition,
    screens: Sequence[Screen],
    property_class: str = "",
) -> list[AutomaticDecision]:
    """Return a decision for each of these rules of the sample, with the rows that it leaves out."""
    excluded_by = screen_transfers(transfers, sample.screens).excluded_by
    # A class's price rule comes before the rule that picks the class, and so sees every class.
    for screen in sample.screens:
        if isinstance(screen, ClassScreen) and screen not in screens:
            in_class = ~screen.excludes(transfers, np.ones(len(excluded_by), bool))
            excluded_by = excluded_by[in_class]
            break
    return [
        AutomaticDecision(
            DecisionTopic.SCREENING,
            f"Left out {np.count_nonzero(excluded_by == index):,}: {screen.describe()}",
            f"{screen.reason or 'No reason was given'}.",
            property_class,
        )
        for index, screen in enumerate(sample.screens)
        if screen in screens
    ]
