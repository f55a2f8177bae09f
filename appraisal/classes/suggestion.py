"""Suggest a jurisdiction's property classes from its class or use codes."""

import numpy as np

from appraisal.classes.definitions import ClassDefinition
from appraisal.dictionary.class_words import PropertyKind
from appraisal.dictionary.definitions import DataDictionary
from appraisal.dictionary.property_classes import classify_properties
from appraisal.tables.table import Table

ALL_PARCELS = "All parcels"
OTHER = "Other"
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
