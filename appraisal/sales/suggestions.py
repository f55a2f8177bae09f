"""Suggest screens from the data. They are only offered: nothing here applies one."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from appraisal.arrays import BoolArray, IntArray
from appraisal.dictionary.meanings import Meaning
from appraisal.errors import AppraisalError
from appraisal.sales.class_screen import ClassScreen
from appraisal.sales.outlier_screen import OutlierScreen
from appraisal.sales.proposals import outliers, properties, transfers
from appraisal.sales.proposals.remaining import RemainingSales
from appraisal.sales.screen_rules import (
    CodesScreen,
    ConditionScreen,
    MultiParcelScreen,
    RangeScreen,
)
from appraisal.sales.screening import Screen, Screening
from appraisal.sales.transfers import Transfers
from appraisal.serialization import to_data

# In the order in which their screens apply, so that each count is the one that it will have.
_PROPOSERS = (
    properties.other_classes,
    transfers.nominal_prices,
    transfers.duplicates,
    transfers.multi_parcel_deeds,
    transfers.quick_resales,
    transfers.date_window,
    properties.unmatched_rows,
    properties.slivers,
    properties.no_floor_area,
    properties.built_after_sale,
    transfers.parcel_counts,
    outliers.outliers,
)
# These judge the transfer and its record, whatever its property class.
_SHARED_PROPOSERS = (
    transfers.nominal_prices,
    transfers.duplicates,
    transfers.multi_parcel_deeds,
    transfers.quick_resales,
    properties.unmatched_rows,
    transfers.parcel_counts,
)
_NON_MARKET_PROPOSERS = (
    transfers.nominal_prices,
    transfers.duplicates,
    transfers.multi_parcel_deeds,
    transfers.parcel_counts,
    properties.built_after_sale,
)


@dataclass(frozen=True)
class ScreenSuggestion:
    """A screen, and the rows that it excludes after those in force and suggested before it."""

    screen: Screen
    rows: IntArray = field(compare=False)

    @property
    def count(self) -> int:
        return len(self.rows)

    @property
    def key(self) -> str:
        """Identifies the suggestion in a form."""
        return json.dumps(to_data(self.screen))


def suggest_screens(
    screening: Screening, in_force: Sequence[Screen], shared_only: bool = False
) -> list[ScreenSuggestion]:
    """Return screens that would exclude some rows, on subjects that none in force deals with.

    With `shared_only`, return just those that suit every property class alike.
    """
    validity = screening.transfers.dictionary.find(Meaning.VALIDITY)
    is_verified = ("column", validity) in map(_subject, in_force)
    sales = RemainingSales(screening.transfers, screening.passed, is_verified)
    proposers = list(_PROPOSERS)
    if shared_only:
        proposers = list(_SHARED_PROPOSERS)
    elif any(isinstance(screen, ClassScreen) for screen in in_force):
        proposers.remove(properties.other_classes)
    results = _try_in_turn(sales, proposers, in_force)
    return [ScreenSuggestion(screen, np.flatnonzero(mask)) for screen, mask in results]


def find_non_market_sales(sales: Transfers, used: BoolArray) -> Iterator[tuple[Screen, BoolArray]]:
    """Yield screens and masks for sales whose price cannot be that of the property on record."""
    return _try_in_turn(RemainingSales(sales, used), _NON_MARKET_PROPOSERS, ())


def _try_in_turn(
    sales: RemainingSales,
    proposers: Sequence[Callable[[RemainingSales], Iterator[Screen]]],
    in_force: Sequence[Screen],
) -> Iterator[tuple[Screen, BoolArray]]:
    """Yield each proposed screen that excludes some remaining rows but not all, with a mask."""
    decided = set(map(_subject, in_force))
    for propose in proposers:
        try:
            for screen in (s for s in propose(sales) if _subject(s) not in decided):
                excluded = sales.excluded_by(screen)
                if 0 < np.count_nonzero(excluded) < np.count_nonzero(sales.mask):
                    yield screen, excluded
                    sales.mask &= ~excluded
        except AppraisalError:
            continue  # the file lacks something that it needs, such as dates


def _subject(screen: Screen) -> tuple[str, object]:
    """Return a key that is equal for two screens about the same thing."""
    match screen:
        case RangeScreen() | CodesScreen():
            return "column", screen.column
        case ConditionScreen():
            return screen.rule, screen.keep
        case MultiParcelScreen():
            return screen.rule, screen.deed
        case OutlierScreen():
            return screen.rule, screen.measure == "ratio"
    return screen.rule, None
