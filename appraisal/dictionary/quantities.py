"""Suggest whether a column is a quantity or a code, and a quantity's unit and plausible range."""

import re
from dataclasses import replace

import numpy as np

from appraisal.arrays import FloatArray
from appraisal.dictionary import names
from appraisal.dictionary.applying import is_zero_or_one
from appraisal.dictionary.contents import (
    EARLIEST_YEAR_BUILT,
    LATEST_YEAR_BUILT,
    MIN_VALUES,
    WORD_FOR_UNKNOWN,
    ColumnSample,
    sample_rows,
)
from appraisal.dictionary.definitions import ColumnDefinition, DataDictionary
from appraisal.dictionary.meanings import (
    CHARACTERISTICS,
    FLOOR_AREAS,
    NEVER_ZERO,
    PLACES,
    RATINGS,
    ROLES,
    SIZES,
    VALUES,
    Meaning,
    Unit,
)
from appraisal.errors import AppraisalError
from appraisal.tables.column import Column
from appraisal.tables.levels import count_codes
from appraisal.tables.numbers import format_plain_number
from appraisal.tables.table import Table

_ALWAYS_CODES = PLACES | {Meaning.PROPERTY_CLASS, Meaning.VALIDITY}
_IN_DOLLARS = VALUES | {Meaning.SALE_PRICE}
_ALWAYS_QUANTITIES = SIZES | _IN_DOLLARS | {Meaning.YEAR_BUILT, Meaning.AGE, Meaning.AMENITY}
_LOT_UNITS = (Unit.ACRES, Unit.SQUARE_FEET)
_SMALLEST_SQUARE_FEET = 10.0
_SMALLEST_OTHER_SIZE = 0.0001  # four square feet, in acres
_NEGATIVE_MARKERS = (-1, -9, -99, -999, -9999)
_MAX_NUMBERED_LEVELS = 100
_MIN_CLASS_ROWS = 5


def complete_definition(
    definition: ColumnDefinition, sample: ColumnSample, prices: FloatArray | None
) -> ColumnDefinition:
    """Return the definition with what it leaves open filled in from the column's cells."""
    if definition.is_code is not None or sample.column.kind in ("date", "boolean"):
        is_code, doubt = definition.is_code, ""
    else:
        is_code, doubt = _is_code(definition.meaning, sample, prices)
    definition = replace(definition, is_code=is_code, doubt=definition.doubt or doubt)
    if is_code is not False:
        return definition
    if definition.unit is None:  # it has not been through here before
        unit, doubt = suggest_unit(definition.meaning, sample)
        markers = definition.unknown or _unknown_markers(definition.meaning, sample)
        definition = replace(
            definition, unit=unit, unknown=markers, doubt=definition.doubt or doubt
        )
    return _with_plausible_range(definition, _meaning_for_range(definition.meaning, sample))


def _meaning_for_range(meaning: Meaning, sample: ColumnSample) -> Meaning:
    """A second measure of the whole building or lot, such as its gross area, cannot be 0 either."""
    by_name = names.likeliest_meaning(sample.name)
    is_second_measure = by_name in NEVER_ZERO and ROLES[by_name] is meaning
    return by_name if is_second_measure and sample.filled_share > 0.6 else meaning


def _is_code(
    meaning: Meaning, sample: ColumnSample, prices: FloatArray | None
) -> tuple[bool | None, str]:
    """Return whether it is a code, or None if that does not matter, and any reason for doubt."""
    if meaning in _ALWAYS_QUANTITIES:
        return False, ""
    if meaning in _ALWAYS_CODES:
        return True, ""
    if meaning not in CHARACTERISTICS or not sample.filled.any():
        return None, ""
    if not sample.is_numeric:
        return True, ""
    is_padded = sample.column.kind == "text"
    if not sample.is_whole or meaning in RATINGS or (sample.distinct <= 2 and not is_padded):
        return meaning in RATINGS and is_padded, ""
    if names.names_a_code(sample.name) and sample.repeats:
        return True, ""
    if names.names_a_quantity(sample.name) or sample.distinct > _MAX_NUMBERED_LEVELS:
        return False, ""
    if is_padded:
        return True, ""
    if prices is not None and _prices_jump_between_levels(sample, prices):
        return True, "Prices jump about from one of its numbers to the next, as with a code."
    if sample.repeats and not names.is_recognized(sample.name):
        return False, "Its numbers could be amounts or codes. They are taken as amounts."
    return False, ""


def _prices_jump_between_levels(sample: ColumnSample, prices: FloatArray) -> bool:
    """Return whether prices differ between its values with no regard to their order.

    This is von Neumann's ratio of the levels' mean log prices: the mean square of their successive
    differences over their variance. It is near 2 if order means nothing, and near 0 for a curve.
    """
    sold = (prices > 0) & np.isfinite(sample.values)
    _, levels, counts = np.unique(sample.values[sold], return_inverse=True, return_counts=True)
    common = counts >= 8
    if common.sum() < 5 or counts[common].sum() < 0.8 * counts.sum():
        return False
    log_prices = np.log(prices[sold])
    means = np.bincount(levels, log_prices) / counts
    noise = np.var(log_prices - means[levels]) * np.mean(1 / counts[common])
    means = means[common]
    variance = np.var(means, ddof=1)
    return bool(variance > 5 * noise and np.mean(np.diff(means) ** 2) > 1.3 * variance)


def suggest_unit(meaning: Meaning, sample: ColumnSample) -> tuple[Unit, str]:
    """Return the unit that the name states or the numbers imply, and any reason to doubt it."""
    if meaning in _IN_DOLLARS:
        is_ratio = meaning is Meaning.MONEY and sample.typical < 10
        return Unit.NONE if is_ratio else Unit.DOLLARS, ""
    stated = names.unit_in_name(sample.name)
    is_lot_size = meaning is Meaning.LOT_SIZE or (
        meaning is Meaning.LAND_FACT and names.likeliest_meaning(sample.name) is Meaning.LOT_SIZE
    )
    if is_lot_size:
        implied = _lot_size_unit(sample)
        if implied and stated in _LOT_UNITS and implied is not stated:
            return implied, f"Its name says {stated}, but its numbers look like {implied}."
        if not stated and not implied and len(sample.positives):
            return Unit.NONE, "Its numbers do not show whether it is in acres or square feet."
        return stated or implied, ""
    if not stated and meaning in FLOOR_AREAS and sample.typical > 400:
        return Unit.SQUARE_FEET, ""
    return stated, ""


def _lot_size_unit(sample: ColumnSample) -> Unit:
    sizes = sample.positives[sample.positives != 1]  # which may only stand for "none"
    if len(sizes) < 3:
        return Unit.NONE
    if np.median(sizes) < 100 and np.any(sizes % 1):
        return Unit.ACRES
    return Unit.SQUARE_FEET if np.median(sizes) > 1_000 else Unit.NONE


def check_units(table: Table, stated: DataDictionary, expected: DataDictionary) -> None:
    """Refuse a lot size with no stated unit that is plainly not in the expected one."""
    for definition in expected.columns:
        is_lot_size = definition.meaning is Meaning.LOT_SIZE and definition.unit in _LOT_UNITS
        if is_lot_size and table.find(definition.name) and not stated_unit(stated, definition.name):
            column = table.column(definition.name)
            apparent = _lot_size_unit(ColumnSample(column.take(sample_rows(len(table)))))
            if apparent and apparent is not definition.unit:
                raise AppraisalError(
                    f"{column.name} was in {definition.unit} in the sales, but here it looks like "
                    f"{apparent}. Give its unit in this file's dictionary, and it is converted."
                )


def stated_unit(dictionary: DataDictionary, name: str) -> Unit | None:
    definition = dictionary.get(name)
    return definition.unit if definition else None


def _with_plausible_range(definition: ColumnDefinition, meaning: Meaning) -> ColumnDefinition:
    minimum: float | None = None
    maximum: float | None = None
    if meaning in (Meaning.LIVING_AREA, Meaning.LOT_SIZE):
        in_square_feet = definition.unit is Unit.SQUARE_FEET
        minimum = _SMALLEST_SQUARE_FEET if in_square_feet else _SMALLEST_OTHER_SIZE
    elif meaning in (Meaning.FLOOR_AREA, Meaning.AMENITY):
        minimum = 0  # a house may well have no second floor, or no garage
    elif meaning is Meaning.YEAR_BUILT:
        minimum, maximum = EARLIEST_YEAR_BUILT, LATEST_YEAR_BUILT
    elif meaning is Meaning.AGE:
        maximum = 500  # more is a year less an unknown year built of 0
    return replace(
        definition,
        minimum=minimum if definition.minimum is None else definition.minimum,
        maximum=maximum if definition.maximum is None else definition.maximum,
    )


def _unknown_markers(meaning: Meaning, sample: ColumnSample) -> tuple[str, ...]:
    """Return the words, and the numbers such as −1 and 9999, that stand for unknown."""
    if meaning not in CHARACTERISTICS:
        return ()
    cells = sample.column if sample.rare_cells is None else sample.rare_cells
    words = cells.take(np.flatnonzero(np.isnan(cells.values))).levels().labels
    markers = [word for word in words if re.fullmatch(WORD_FOR_UNKNOWN, word)]
    distinct = np.union1d(sample.numbers, cells.values[np.isfinite(cells.values)])
    if len(sample.numbers) >= MIN_VALUES and len(distinct) > 3:
        lowest, second_lowest, *_, second_highest, highest = distinct
        is_age = meaning is Meaning.AGE  # a house may be sold the year before it is finished
        if lowest in _NEGATIVE_MARKERS and second_lowest >= 0 and not is_age:
            is_scale = lowest == -1 and second_lowest == 0 and len(distinct) < 6
            markers += [] if is_scale else [format_plain_number(lowest)]
        if is_placeholder_of_nines(highest, second_highest):
            markers.append(format_plain_number(highest))
    return tuple(markers[:6])


def is_placeholder_of_nines(highest: float, second_highest: float) -> bool:
    """Return whether a column's highest number is all nines, and far above the next."""
    all_nines = re.fullmatch(r"9{2,}", format_plain_number(highest))
    return bool(all_nines) and highest > 1.5 * second_highest > 0


def classes_without(size: Column, classes: Column) -> tuple[str, ...]:
    """Return the property classes in which nearly every size is 0, such as vacant land."""
    is_none = is_zero_or_one(size)
    if not is_none.any():
        return ()
    levels = classes.levels()
    rows = count_codes(levels.codes[np.isfinite(size.values)], len(levels.labels))
    zeros = count_codes(levels.codes[is_none], len(levels.labels))
    lack_it = (rows >= _MIN_CLASS_ROWS) & (zeros >= 0.8 * rows)
    return tuple(sorted(np.array(levels.labels, object)[lack_it]))
