"""Propose screens on the property that sold: its class, its record and its building."""

from collections.abc import Iterator

import numpy as np

from appraisal.arrays import BoolArray, FloatArray
from appraisal.dictionary.class_words import HOMES, PropertyKind
from appraisal.dictionary.meanings import Meaning, Unit, conversion_factor
from appraisal.sales.proposals.remaining import CLEAR_MAJORITY, RemainingSales
from appraisal.sales.screen_rules import BuiltAfterScreen, CodesScreen, RangeScreen
from appraisal.sales.screening import Screen
from appraisal.tables.levels import count_codes

_MIN_LOT_SQUARE_FEET = 1_000
_MAX_MEDIAN_ACRES = 100  # a median lot size above this is not in acres


def other_classes(sales: RemainingSales) -> Iterator[Screen]:
    """Where homes, or vacant lots, sell more often than any other kind, exclude the other kinds.

    A class of unknown kind stays, and so does a row with no class.
    """
    classes = sales.classes
    if classes is None:
        return
    wanted, reason = HOMES, "Not a home: model it separately"
    if sales.vacant_lot_size:
        wanted = frozenset({PropertyKind.VACANT_LAND})
        reason = "Not vacant land: model it separately"
    others = set(PropertyKind) - wanted - {PropertyKind.UNKNOWN}
    if sales.share(classes.rows_of(wanted)) > max(
        sales.share(classes.rows_of({kind})) for kind in others
    ):
        valid = classes.levels_of({*wanted, PropertyKind.UNKNOWN})
        blank = ("",) if np.any(classes.levels.codes < 0) else ()
        yield CodesScreen(column=classes.column, valid=(*valid, *blank), reason=reason)


def unmatched_rows(sales: RemainingSales) -> Iterator[Screen]:
    """Exclude rows that a join did not match. The last join is first: it blanks the others."""
    for name in reversed(sales.find_all(Meaning.MATCH_COUNT)):
        yield RangeScreen(column=name, minimum=1, reason="No characteristics to model it by")


def slivers(sales: RemainingSales) -> Iterator[Screen]:
    if name := sales.vacant_lot_size:
        sizes = sales.table.column(name).values
        sizes = sizes[sales.mask & (sizes > 0)]
        if len(sizes):
            minimum = _min_buildable_lot(sizes, sales.dictionary[name].unit)
            reason = "A sliver, of use only to its neighbor, or no area on record"
            yield RangeScreen(column=name, minimum=minimum, reason=reason)


def _min_buildable_lot(sizes: FloatArray, unit: Unit | None) -> float:
    """Return the size below which a lot is taken for a sliver, to one significant digit."""
    unit = unit or (Unit.SQUARE_FEET if np.median(sizes) > _MAX_MEDIAN_ACRES else Unit.ACRES)
    usual = _MIN_LOT_SQUARE_FEET * (conversion_factor(Unit.SQUARE_FEET, unit) or 1)
    # Where small lots are common, the limit is lower.
    return float(f"{min(usual, np.quantile(sizes, 0.25) / 2):.1g}")


def no_floor_area(sales: RemainingSales) -> Iterator[Screen]:
    """Exclude sales with no living area, except in classes of condominiums that record none."""
    name = sales.find(Meaning.LIVING_AREA)
    if not name or sales.vacant_lot_size:
        return
    has_area = sales.table.column(name).values >= 1
    spared = _condominiums_without_area(sales, has_area)
    screen = RangeScreen(
        column=name,
        minimum=1,
        by=sales.find(Meaning.PROPERTY_CLASS) if spared else None,
        except_in=spared,
        reason="No floor area on record: a vacant lot, or an incomplete record",
    )
    if 1 - sales.share(sales.excluded_by(screen)) > CLEAR_MAJORITY:
        yield screen


def _condominiums_without_area(sales: RemainingSales, has_area: BoolArray) -> tuple[str, ...]:
    if sales.classes is None:
        return ()
    levels = sales.classes.levels
    with_area = count_codes(levels.codes[has_area], len(levels.labels))
    without_area = count_codes(levels.codes[~has_area], len(levels.labels))
    lack_it = {levels.labels[code] for code in np.flatnonzero(without_area > with_area)}
    condominiums = sales.classes.levels_of({PropertyKind.CONDOMINIUM})
    return tuple(level for level in condominiums if level in lack_it)


def built_after_sale(sales: RemainingSales) -> Iterator[Screen]:
    if name := sales.find(Meaning.YEAR_BUILT):
        reason = "The building on record was not there at the sale"
        if sales.vacant_lot_size:
            reason = "The price may include a building"
        yield BuiltAfterScreen(column=name, land=bool(sales.vacant_lot_size), reason=reason)
