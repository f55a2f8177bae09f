"""What the two files' dictionaries suggest for a join: its keys, its name and its dictionary."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from appraisal.dictionary.contents import sample_rows
from appraisal.dictionary.definitions import ColumnDefinition, DataDictionary
from appraisal.dictionary.meanings import CHARACTERISTICS, FLOOR_AREAS, ROLES, Meaning, Unit
from appraisal.dictionary.quantities import classes_without
from appraisal.preparation.join import MAX_JOIN_KEYS, JoinPlan, match_report, qualified_name
from appraisal.tables.table import Table

MAX_SHORT_NAME = 24
_MAX_KEYS_TRIED = 6
_MAX_DAYS_TO_RECORD = 90  # one file may date a sale by its deed, and the other by its recording
_SUMMED = FLOOR_AREAS | {
    Meaning.AMENITY,
    Meaning.CHARACTERISTIC,
    Meaning.PRIOR_IMPROVEMENTS,
    Meaning.MONEY,
}
_SCREENING_FACTS = (Meaning.DEED, Meaning.VALIDITY, Meaning.PARCEL_COUNT)
_MODELED_ROLES = CHARACTERISTICS.intersection(ROLES)
_SIZE_ROLES = (Meaning.LIVING_AREA, Meaning.LOT_SIZE)
_FILLER_WORDS = {"all", "data", "export", "extract", "file", "final", "of", "table", "the"}

JoinKeys = tuple[tuple[str, str], ...]


def suggest_join(
    main: Table, other: Table, main_dictionary: DataDictionary, other_dictionary: DataDictionary
) -> JoinPlan:
    """Suggest joining on the parcel ids or, if few of those match, on the best other identifier."""
    candidates = list(dict.fromkeys(_candidate_keys(main_dictionary, other_dictionary)))
    candidates = candidates[:_MAX_KEYS_TRIED] or [((main.names[0], other.names[0]),)]
    best, most_matches = candidates[0], 0
    sample = main.take(sample_rows(len(main)))
    for keys in candidates if len(candidates) > 1 else ():
        report = match_report(sample, other, JoinPlan(keys), other_dictionary)
        matches = report.matched + report.repairable
        if matches > 1.5 * most_matches:  # a later candidate must be clearly better
            best, most_matches = keys, matches
        if most_matches > 0.7 * len(sample):
            break
    area = other_dictionary.find(Meaning.LIVING_AREA)
    return JoinPlan(best, largest=area, total=(area,) if area else ())


def _candidate_keys(main: DataDictionary, other: DataDictionary) -> Iterator[JoinKeys]:
    """Yield the keys that might match, the likeliest first."""
    main_id, other_id = main.roles.id, other.roles.id
    if len(main_id) == len(other_id) and 0 < len(main_id) <= MAX_JOIN_KEYS:
        yield tuple(zip(main_id, other_id, strict=True))
    for parts in (other_id, main_id):
        if shared := [name for name in parts if name in main and name in other]:
            yield tuple((main[name].name, other[name].name) for name in shared[:MAX_JOIN_KEYS])
    if len(other_id) == 1:
        yield from (((name, other_id[0]),) for name in main.find_all(Meaning.IDENTIFIER))
    if len(main_id) == 1:
        yield from (((main_id[0], name),) for name in other.find_all(Meaning.IDENTIFIER))


def can_sum(definition: ColumnDefinition) -> bool:
    """Return whether it makes sense to sum a numeric column over a parcel's records."""
    is_amount = not definition.is_code and definition.unit not in (Unit.YEARS, Unit.PERCENT)
    return is_amount and definition.meaning in _SUMMED


def short_name(name: str) -> str:
    """Return a few words for a file, such as "Residential Details" for a long, dated name."""
    in_parentheses = re.search(r"\(([A-Za-z][^()]*)\)", name)  # a portal's "Real_Estate_(Sales)"
    words = re.split(r"[\W_]+", in_parentheses[1] if in_parentheses else name.split(" + ")[0])
    words = [word for word in words if word and not word.isdigit()]
    words = [word for word in words if word.casefold() not in _FILLER_WORDS]
    while len(words) > 1 and len(" ".join(words)) > MAX_SHORT_NAME:
        words.pop(0)  # a name usually starts with its place, and ends with what it holds
    return " ".join(words)[:MAX_SHORT_NAME] or name[:MAX_SHORT_NAME]


def joined_dictionary(
    joined: Table, main: DataDictionary, other: DataDictionary, other_name: str
) -> DataDictionary:
    """Return the two files' definitions for their joined table. The main file keeps its roles."""
    new_names = {}
    for definition in other.columns:
        name = joined.find(qualified_name(definition.name, other_name))
        name = name or joined.find(definition.name)
        if name and name not in main:
            new_names[definition.name] = name
    is_another_sale = _describes_other_sales(joined, main, other, new_names)
    added = []
    for old_name, name in new_names.items():
        definition = other[old_name]
        if is_another_sale and definition.meaning in _SCREENING_FACTS:
            doubt = f"It belongs to the sale that {other_name} records, which may be another one."
            definition = replace(definition.with_meaning(Meaning.SALE_FACT), doubt=doubt)
        added.append(replace(_beside(main, definition), name=name))
    dictionary = DataDictionary((*main.columns, *added))
    class_name = dictionary.find(Meaning.PROPERTY_CLASS)
    if not class_name:
        return dictionary
    # A size from the file that lacks the class could not yet say in which classes 0 is real.
    return dictionary.updated(
        replace(size, zero_for=classes_without(joined.column(size.name), joined.column(class_name)))
        for size in map(dictionary.__getitem__, dictionary.find_all(_SIZE_ROLES))
        if size.minimum and (size.name in main) != (class_name in main)
    )


def _describes_other_sales(
    joined: Table, main: DataDictionary, other: DataDictionary, new_names: Mapping[str, str]
) -> bool:
    """Return whether the other file dates its sales, and often differs from the main one.

    A parcels file has only each parcel's last sale, whose deed and code must not screen the rest.
    """
    sale_date = main.find(Meaning.SALE_DATE)
    if not sale_date:
        return False
    days = joined.column(sale_date).days()
    often_differs = []
    # In a parcels file, the date of the last sale is only a fact about it.
    for name in other.find_all((Meaning.SALE_DATE, Meaning.SALE_FACT)):
        joined_name = new_names.get(name) or joined.find(name)
        if joined_name and joined.column(joined_name).kind == "date":
            gaps = np.abs(joined.column(joined_name).days() - days)
            differing = np.sum(gaps > _MAX_DAYS_TO_RECORD)
            often_differs.append(differing > 0.05 * np.isfinite(gaps).sum())
    return bool(often_differs) and all(often_differs)


def _beside(main: DataDictionary, definition: ColumnDefinition) -> ColumnDefinition:
    """Return another file's definition, without any role that the main file fills."""
    meaning, namesake = definition.meaning, main.get(definition.name)
    if meaning is Meaning.PARCEL_ID:
        meaning = Meaning.IDENTIFIER
    elif meaning in CHARACTERISTICS and namesake and namesake.meaning in _MODELED_ROLES:
        doubt = f"The first file has it too, and that one is the {namesake.meaning}."
        return replace(definition.with_meaning(Meaning.IDENTIFIER), id_part=0, doubt=doubt)
    elif meaning in ROLES and main.find(meaning):
        meaning = ROLES[meaning]
    return replace(definition, meaning=meaning, id_part=0)
