"""Say which kind of property each level of the class column is.

A level's words decide, with its label in the dictionary. For a bare code, its rows narrow the
choice: whether they have buildings, and their size, lot and value beside those of the most common
class of buildings. A state's numbering then chooses among what is left, if it fits the whole file.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np

from appraisal.arrays import BoolArray, FloatArray
from appraisal.dictionary.class_words import (
    HOMES,
    PropertyKind,
    kind_from_words,
    kinds_by_numbering,
    says_residential,
)
from appraisal.dictionary.definitions import DataDictionary
from appraisal.dictionary.meanings import Meaning, Unit, conversion_factor
from appraisal.tables.levels import Levels, count_codes
from appraisal.tables.table import Table

MIN_BUILDING_SHARE = 0.1  # of a parcel's value. Less is a shed or a well.
_FEW = 0.3  # of a class's rows
_MOST = 0.7
_NUMBERING_FIT = 0.8  # the share of the rows that a numbering must explain
_TIMES_A_HOUSE = 3  # a class that is this much larger or more valuable is not of houses
_MAX_HOUSE_SQUARE_FEET = 6_000
_MIN_FARM_ACRES = 20
_NOMINAL_PRICE = 1_000
_OTHER_BUILDINGS = (
    PropertyKind.COMMERCIAL,
    PropertyKind.APARTMENTS,
    PropertyKind.INDUSTRIAL,
    PropertyKind.FARM,
    PropertyKind.EXEMPT,
)
_ANY_BUILDING = (*sorted(HOMES), *_OTHER_BUILDINGS)
_LAND = (PropertyKind.VACANT_LAND, PropertyKind.FARM, PropertyKind.EXEMPT)


@dataclass(frozen=True)
class ClassGuess:
    """One level's kind, and what that rests on."""

    kind: PropertyKind
    basis: Literal["words", "contents", "numbering", "nothing"]


@dataclass(frozen=True)
class PropertyClasses:
    """The class column, with a guess for each of its levels."""

    column: str
    levels: Levels
    guesses: dict[str, ClassGuess]

    def levels_of(self, kinds: Collection[PropertyKind]) -> tuple[str, ...]:
        """Return the levels of these kinds, the most common first."""
        counts = count_codes(self.levels.codes, len(self.levels.labels))
        labels = [self.levels.labels[code] for code in np.argsort(-counts, kind="stable")]
        return tuple(label for label in labels if self.guesses[label].kind in kinds)

    def rows_of(self, kinds: Collection[PropertyKind]) -> BoolArray:
        """Return which rows are of these kinds. A row with no class is of the unknown kind."""
        wanted = [self.guesses[label].kind in kinds for label in self.levels.labels]
        return np.array([*wanted, PropertyKind.UNKNOWN in kinds])[self.levels.codes]


def classify_properties(table: Table, dictionary: DataDictionary) -> PropertyClasses | None:
    """Return the kind of each property class, or None if there is no class column.

    The dictionary must have been applied to the table.
    """
    name = table.find(dictionary.find(Meaning.PROPERTY_CLASS) or "")
    if not name:
        return None
    levels = table.column(name).levels()
    texts = {level: dictionary[name].level_label(level) for level in levels.labels}
    stated = {level: kind_from_words(texts[level]) or kind_from_words(level) for level in texts}
    guesses = {level: ClassGuess(kind, "words") for level, kind in stated.items() if kind}
    if len(guesses) == len(texts):
        return PropertyClasses(name, levels, guesses)
    possible = _possible_kinds(table, dictionary, levels)
    numbered = _best_numbering(levels, possible)
    for level in (level for level in levels.labels if level not in guesses):
        kinds = possible[level]
        if numbered.get(level) in kinds:
            guesses[level] = ClassGuess(numbered[level], "numbering")
        elif says_residential(f"{level} {texts[level]}") and kinds[0] not in (*HOMES, _LAND[0]):
            guesses[level] = ClassGuess(PropertyKind.HOUSE, "words")
        else:
            is_known = kinds[0] is not PropertyKind.UNKNOWN
            guesses[level] = ClassGuess(kinds[0], "contents" if is_known else "nothing")
    return PropertyClasses(name, levels, guesses)


def _values(table: Table, dictionary: DataDictionary, meaning: Meaning) -> FloatArray | None:
    """Return the numbers in a role's column, or None if it has none above zero."""
    name = table.find(dictionary.find(meaning) or "")
    values = table.column(name).values if name else None
    return values if values is not None and np.any(values > 0) else None


def _has_building_value(table: Table, dictionary: DataDictionary) -> BoolArray | None:
    """Return which rows have more than a token improvement value, or None if that is not known."""
    total = _values(table, dictionary, Meaning.PRIOR_VALUE)
    land = _values(table, dictionary, Meaning.PRIOR_LAND)
    improvements = _values(table, dictionary, Meaning.PRIOR_IMPROVEMENTS)
    if improvements is None:
        if total is None or land is None:
            return None
        improvements = total - np.nan_to_num(land)
    whole = improvements + (0 if land is None else np.nan_to_num(land))
    if land is None and total is not None:
        whole = np.fmax(total, improvements)
    return np.asarray(improvements > MIN_BUILDING_SHARE * whole)


def has_building(table: Table, dictionary: DataDictionary) -> BoolArray | None:
    """Return which rows show a building, or None if no column could show one."""
    names = dictionary.find_all({Meaning.LIVING_AREA, Meaning.YEAR_BUILT})
    masks = [table.column(name).values > 1 for name in filter(table.find, names)]
    has_value = _has_building_value(table, dictionary)
    if has_value is not None:
        masks.append(has_value)
    if not any(mask.mean() > _FEW for mask in masks if len(mask)):
        names = dictionary.find_all({Meaning.FLOOR_AREA, Meaning.AGE, Meaning.AMENITY})
        masks += [table.column(name).values > 0 for name in filter(table.find, names)]
    return np.logical_or.reduce(masks) if masks else None


@dataclass(frozen=True)
class _Profile:
    """What one class's rows hold. A figure that the file cannot give is NaN."""

    rows: float
    built_share: float
    area_share: float  # of those that are built, the share with a living area
    lot_share: float
    square_feet: float  # this and the next two are geometric means
    acres: float
    value: float


@np.errstate(all="ignore")
def _profiles(table: Table, dictionary: DataDictionary, levels: Levels) -> list[_Profile]:
    bins = levels.codes + 1  # the blanks go first
    blank = np.full(len(bins), np.nan)

    def total(weights: BoolArray | FloatArray | None) -> FloatArray:
        return np.bincount(bins, weights, len(levels.labels) + 1)[1:].astype(np.float64)

    def geometric_mean(values: FloatArray) -> FloatArray:
        return np.exp(total(np.log(np.where(values > 0, values, 1))) / total(values > 0))

    def size(meaning: Meaning, unit: Unit) -> FloatArray:
        values = _values(table, dictionary, meaning)
        if values is None:
            return blank
        stated = dictionary[dictionary.find(meaning) or ""].unit or Unit.SQUARE_FEET
        is_none = (values == 1) & (stated is Unit.SQUARE_FEET)
        return np.where(is_none, 0, values) * (conversion_factor(stated, unit) or 1)

    area, lot = size(Meaning.LIVING_AREA, Unit.SQUARE_FEET), size(Meaning.LOT_SIZE, Unit.ACRES)
    value = _values(table, dictionary, Meaning.PRIOR_VALUE)
    if value is None:
        prices = _values(table, dictionary, Meaning.SALE_PRICE)
        value = blank if prices is None else np.where(prices > _NOMINAL_PRICE, prices, np.nan)
    built = has_building(table, dictionary)
    rows = total(None)
    built_rows = total(blank if built is None else built)
    figures = zip(
        rows,
        built_rows / rows,
        total(area > 0) / built_rows,
        total(lot > 0) / rows,
        *map(geometric_mean, (area, lot, value)),
        strict=True,
    )
    return [_Profile(*map(float, row)) for row in figures]


def _possible_kinds(
    table: Table, dictionary: DataDictionary, levels: Levels
) -> dict[str, tuple[PropertyKind, ...]]:
    """Return the kinds that each level's rows allow, the likeliest first."""
    profiles = _profiles(table, dictionary, levels)
    usual = max(profiles, key=lambda profile: (profile.built_share > _FEW, profile.rows))
    sees_all_buildings = _has_building_value(table, dictionary) is not None
    kinds = [_kinds_allowed(profile, usual, sees_all_buildings) for profile in profiles]
    return dict(zip(levels.labels, kinds, strict=True))


def _kinds_allowed(
    profile: _Profile, usual: _Profile, sees_all_buildings: bool
) -> tuple[PropertyKind, ...]:
    """Compare a class with the `usual` one, which is the most common class of buildings."""
    if np.isnan(profile.built_share):
        return (PropertyKind.UNKNOWN, *PropertyKind)
    has_no_lot = profile.lot_share < _FEW and usual.lot_share > _MOST
    is_costly = profile.value > _TIMES_A_HOUSE * usual.value
    if profile.built_share < _FEW:
        if has_no_lot:
            return (PropertyKind.UNKNOWN, *PropertyKind)
        if sees_all_buildings:
            return _LAND
        # A file of houses' areas and years shows nothing of a store or a factory.
        return (*_OTHER_BUILDINGS, *_LAND) if is_costly else (*_LAND, *_OTHER_BUILDINGS)
    limit = np.fmin(_TIMES_A_HOUSE * usual.square_feet, _MAX_HOUSE_SQUARE_FEET)
    if profile.square_feet > limit:
        return _OTHER_BUILDINGS
    if profile.area_share < _FEW and usual.area_share > _MOST:
        if has_no_lot and not is_costly:
            return (PropertyKind.CONDOMINIUM, *_ANY_BUILDING, *_LAND)
        return (*_OTHER_BUILDINGS, *_LAND)
    if has_no_lot:
        likeliest = PropertyKind.CONDOMINIUM
    elif profile.acres > max(_MIN_FARM_ACRES, _TIMES_A_HOUSE * usual.acres):
        likeliest = PropertyKind.FARM
    elif is_costly and np.isnan(profile.square_feet):
        likeliest = PropertyKind.COMMERCIAL
    else:
        likeliest = PropertyKind.HOUSE
    return (likeliest, *_ANY_BUILDING, *(_LAND if profile.built_share < _MOST else ()))


def _best_numbering(
    levels: Levels, possible: dict[str, tuple[PropertyKind, ...]]
) -> dict[str, PropertyKind]:
    """Return each level's kind in the numbering that fits the file best, or {} if none fits.

    It must agree with the contents of nearly all the rows, and make homes or vacant land the most
    common class, as they are in almost every office.
    """
    counts = levels.counts()
    if not counts:
        return {}
    most_common = max(counts, key=lambda level: counts[level])

    def fit(kinds: dict[str, PropertyKind]) -> int:
        top = kinds.get(most_common)
        is_seen_vacant = top is possible[most_common][0] is PropertyKind.VACANT_LAND
        if top not in HOMES and not is_seen_vacant:
            return 0
        return sum(counts[level] for level, kind in kinds.items() if kind in possible[level])

    best = max(kinds_by_numbering(list(counts)), key=fit, default={})
    return best if fit(best) >= _NUMBERING_FIT * sum(counts.values()) else {}
