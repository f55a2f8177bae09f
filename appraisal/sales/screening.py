"""Apply screens in their fixed order, and record which one excluded each row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, TypeAlias, get_args

import numpy as np
import pydantic

from appraisal.arrays import BoolArray, IntArray
from appraisal.errors import AppraisalError
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import columns_in
from appraisal.preparation.edits import LevelRecode
from appraisal.sales.class_screen import ClassScreen
from appraisal.sales.exclusions import ManualScreen
from appraisal.sales.outlier_screen import OutlierScreen
from appraisal.sales.screen_rules import (
    BuiltAfterScreen,
    CodesScreen,
    ConditionScreen,
    DateScreen,
    DuplicateScreen,
    MultiParcelScreen,
    PriceScreen,
    RangeScreen,
    ResaleScreen,
)
from appraisal.sales.transfers import Transfers
from appraisal.tables.levels import normalize_label
from appraisal.tables.names import name_key

_PASSED = -1

# Screens apply in this order, whatever the order in which they were added. Resales come before the
# date window, so that a sale just outside it still counts. The appraiser's own picks come after
# the outliers, so that they do not move the fences.
_OrderedScreens: TypeAlias = (
    CodesScreen
    | PriceScreen
    | DuplicateScreen
    | MultiParcelScreen
    | ResaleScreen
    | ClassScreen
    | DateScreen
    | RangeScreen
    | BuiltAfterScreen
    | ConditionScreen
    | OutlierScreen
    | ManualScreen
)
Screen: TypeAlias = Annotated[_OrderedScreens, pydantic.Discriminator("rule")]


@dataclass(frozen=True)
class Screening:
    """The result of screening a file."""

    transfers: Transfers
    excluded_by: IntArray  # for each row, the index of the screen that excluded it, or -1
    errors: dict[int, str]  # the screens that cannot be applied to this file, by index

    @cached_property
    def passed(self) -> BoolArray:
        return np.asarray(self.excluded_by == _PASSED)


def screen_rank(screen: Screen) -> int:
    """Return the place of this kind of screen in the order of application."""
    return get_args(_OrderedScreens).index(type(screen))


def screen_order(screens: tuple[Screen, ...]) -> list[int]:
    """Return the screens' indexes in the order in which they apply."""
    return sorted(range(len(screens)), key=lambda index: screen_rank(screens[index]))


def screen_transfers(transfers: Transfers, screens: Sequence[Screen]) -> Screening:
    return Screening(transfers, *apply_screens(transfers, tuple(screens)))


def apply_screens(sales: Transfers, screens: tuple[Screen, ...]) -> tuple[IntArray, dict[int, str]]:
    """Return a Screening's `excluded_by` and `errors`, which are small enough to cache."""
    excluded_by = np.full(len(sales.table), _PASSED, np.int16)
    errors = {}
    for index in screen_order(screens):
        remaining = excluded_by == _PASSED
        try:
            excluded_by[remaining & screens[index].excludes(sales, remaining)] = index
        except AppraisalError as error:
            errors[index] = str(error)
    excluded_by.flags.writeable = False  # threads share it through the cache
    return excluded_by, errors


def screen_columns(screen: Screen) -> list[str]:
    """Return the columns that a screen reads, other than the id, price and date."""
    if isinstance(screen, ConditionScreen | ClassScreen):
        return columns_in(parse_expression(screen.keep))
    if isinstance(screen, MultiParcelScreen):
        return list(screen.deed)
    if isinstance(screen, DuplicateScreen | ResaleScreen):
        return list(screen.unit)
    keys = ("column", "by", "neighborhood", "year_built", "improvements")
    return list(dict.fromkeys(filter(None, (getattr(screen, key, None) for key in keys))))


def recode_screen(screen: Screen, recode: LevelRecode) -> Screen:
    """Return the screen, extended to know its codes under the names that the edit gives."""

    def extended(codes: tuple[str, ...]) -> tuple[str, ...]:
        keys = set(map(normalize_label, codes))
        renamed = [new for old, new in recode.levels.items() if normalize_label(old) in keys]
        return tuple(dict.fromkeys([*codes, *renamed]))

    if isinstance(screen, CodesScreen) and name_key(screen.column) == name_key(recode.column):
        return replace(screen, valid=extended(screen.valid))
    if isinstance(screen, RangeScreen) and name_key(screen.by or "") == name_key(recode.column):
        return replace(screen, except_in=extended(screen.except_in))
    return screen
