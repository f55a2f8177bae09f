"""Suggest a jurisdiction's property classes from its class or use codes."""

from collections.abc import Collection

import numpy as np

from appraisal.classes.definitions import ClassDefinition
from appraisal.dictionary.class_words import PropertyKind, kind_from_words
from appraisal.dictionary.definitions import DataDictionary
from appraisal.dictionary.meanings import Meaning
from appraisal.dictionary.names import guess_meanings
from appraisal.dictionary.property_classes import classify_properties
from appraisal.formula.syntax import String, quote_column, unparse
from appraisal.tables.levels import Levels
from appraisal.tables.table import Table

ALL_PARCELS = "All parcels"
OTHER = "Other"
_OFTEN_AMONG_HOUSES = (PropertyKind.CONDOMINIUM, PropertyKind.VACANT_LAND)
_NAMES = {
    PropertyKind.HOUSE: "Houses",
    PropertyKind.TWO_TO_FOUR_FAMILY: "Two- to four-family",
    PropertyKind.CONDOMINIUM: "Condominiums",
    PropertyKind.APARTMENTS: "Apartments",
    PropertyKind.VACANT_LAND: "Vacant land",
    PropertyKind.COMMERCIAL: "Commercial",
    PropertyKind.INDUSTRIAL: "Industrial",
    PropertyKind.FARM: "Farms",
    PropertyKind.EXEMPT: "Exempt",
}


def suggest_classes(parcels: Table, dictionary: DataDictionary) -> tuple[ClassDefinition, ...]:
    """Return a class for each kind of property, and one for any other code.

    The dictionary must have been applied to the parcels.
    """
    guesses = classify_properties(parcels, dictionary)
    if guesses is None:
        return (ClassDefinition(name=ALL_PARCELS),)
    classes = [
        ClassDefinition(name=name, kind=kind, codes=codes)
        for kind, name in _NAMES.items()
        if (codes := guesses.levels_of({kind}))
    ]
    if not classes:
        return (ClassDefinition(name=ALL_PARCELS),)
    if len(classes) == 1 and not np.any(guesses.rows_of({PropertyKind.UNKNOWN})):
        return (ClassDefinition(name=classes[0].name, kind=classes[0].kind),)
    return (*classes, ClassDefinition(name=OTHER))


def split_houses(
    classes: tuple[ClassDefinition, ...],
    parcels: Table,
    dictionary: DataDictionary,
    usable_columns: Collection[str],
) -> tuple[ClassDefinition, ...]:
    """Return the classes, with condominiums and vacant lots taken out of the houses.

    A state's class code often says only "residential", while a use code beside it names them.
    """
    class_column = dictionary.find(Meaning.PROPERTY_CLASS)
    houses = next((c for c in classes if c.kind is PropertyKind.HOUSE and c.codes), None)
    if houses is None or class_column is None or class_column not in usable_columns:
        return classes
    use_columns = [name for name in usable_columns if name != class_column and _names_a_use(name)]
    missing = [kind for kind in _OFTEN_AMONG_HOUSES if all(c.kind is not kind for c in classes)]
    if not (use_columns and missing):
        return classes
    is_house = parcels.column(class_column).levels().positions_in(houses.codes) >= 0
    added: dict[PropertyKind, ClassDefinition] = {}
    for name in use_columns:
        levels = parcels.column(name).levels()
        uses = Levels(levels.codes[is_house], levels.labels).counts()
        kinds = {use: kind_from_words(dictionary[name].level_label(use)) for use in uses}
        for kind in missing:
            if codes := [use for use in uses if kinds[use] is kind]:
                where = f"{_is_one_of(name, codes)} and {_is_one_of(class_column, houses.codes)}"
                added.setdefault(kind, ClassDefinition(name=_NAMES[kind], kind=kind, where=where))
    return (*added.values(), *classes)


def _names_a_use(column: str) -> bool:
    return any(guess.meaning is Meaning.PROPERTY_CLASS for guess in guess_meanings(column))


def _is_one_of(column: str, codes: Collection[str]) -> str:
    return f"{quote_column(column)} in ({', '.join(unparse(String(code)) for code in codes)})"
