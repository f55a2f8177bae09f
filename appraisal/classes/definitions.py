"""Say which class each parcel or sale is in.

A row is in the first class whose codes and condition it meets. The last class takes the rest, so
every row is in exactly one.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from appraisal.arrays import IntArray
from appraisal.dictionary.class_words import PropertyKind
from appraisal.dictionary.definitions import DataDictionary
from appraisal.dictionary.meanings import Meaning
from appraisal.errors import AppraisalError, error_context
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import String, quote_column, unparse
from appraisal.sales.class_screen import ClassScreen, meets_condition
from appraisal.tables.levels import normalize_label

MAX_CLASSES = 20


@dataclass(frozen=True, kw_only=True)
class ClassDefinition:
    """One property class, such as the houses or the vacant land."""

    name: str
    kind: PropertyKind = PropertyKind.UNKNOWN
    codes: tuple[str, ...] = ()  # of the property class column; "" stands for a blank
    where: str = ""  # a condition, which may read computed columns. A blank result is false.
    pooled_with: str = ""  # the class whose models are fitted to this one's sales too, and value it

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise AppraisalError("Give the class a name.")
        if self.where:
            with error_context(f"the condition for {self.name}"):
                parse_expression(self.where)

    @property
    def takes_the_rest(self) -> bool:
        return not self.codes and not self.where


def check_classes(classes: Sequence[ClassDefinition]) -> None:
    """Refuse classes that would not put every row in exactly one."""
    if not 1 <= len(classes) <= MAX_CLASSES:
        raise AppraisalError(f"A project has from 1 to {MAX_CLASSES} property classes.")
    by_name = {definition.name: definition for definition in classes}
    if len(by_name) < len(classes):
        raise AppraisalError("Two classes have the same name. Change one.")
    if not classes[-1].takes_the_rest:
        raise AppraisalError(f"The last class, {classes[-1].name}, must take all other parcels.")
    for definition in classes:
        if definition.takes_the_rest and definition is not classes[-1]:
            raise AppraisalError(f"Choose some codes for {definition.name}, or type a condition.")
        partner = by_name.get(definition.pooled_with)
        if definition.pooled_with and (partner is None or partner.pooled_with):
            raise AppraisalError(f"Pool {definition.name} with a class that has its own models.")


def class_condition(definition: ClassDefinition, dictionary: DataDictionary) -> str:
    """Return the class's own condition for a file with this dictionary, or "" for all the rest."""
    conditions = []
    if definition.codes:
        conditions.append(_codes_condition(definition, dictionary))
    if definition.where:
        conditions.append(f"coalesce({definition.where}, 0)")
    return " and ".join(conditions)


def _codes_condition(definition: ClassDefinition, dictionary: DataDictionary) -> str:
    name = dictionary.find(Meaning.PROPERTY_CLASS)
    if not name:
        raise AppraisalError(
            f"{definition.name} is chosen by its codes, but the file has no property class. "
            "Say which column holds it, or join the file to one that does."
        )
    column = quote_column(name)
    codes = ", ".join(unparse(String(code)) for code in definition.codes if code)
    if not codes:
        return f"isblank({column})"
    if "" in definition.codes:
        return f"(isblank({column}) or {column} in ({codes}))"
    return f"(not isblank({column}) and {column} in ({codes}))"


def assign_classes(
    evaluator: Evaluator, dictionary: DataDictionary, classes: Sequence[ClassDefinition]
) -> IntArray:
    """Return each row's class, as a position in `classes`. The table must have had its edits."""
    positions = np.full(len(evaluator.table), len(classes) - 1)
    for position in reversed(range(len(classes) - 1)):
        with error_context(f"the class {classes[position].name}"):
            condition = class_condition(classes[position], dictionary)
            positions[meets_condition(evaluator, condition)] = position
    return positions


def class_screen(
    classes: Sequence[ClassDefinition], name: str, dictionary: DataDictionary
) -> ClassScreen | None:
    """Return the screen for the sales of a class and of those pooled with it, or None for all."""
    members = [i for i, other in enumerate(classes) if name in (other.name, other.pooled_with)]
    if len(members) == len(classes):
        return None
    conditions = [_membership_condition(classes, index, dictionary) for index in members]
    if len(conditions) > 1:
        conditions = [f"({condition})" for condition in conditions]
    return ClassScreen(name=name, keep=" or ".join(conditions))


def _membership_condition(
    classes: Sequence[ClassDefinition], index: int, dictionary: DataDictionary
) -> str:
    """Return the class's own condition, less the rows that an earlier class takes."""
    earlier = [other for other in classes[:index] if _can_overlap(classes[index], other)]
    conditions = [class_condition(classes[index], dictionary)]
    conditions += [f"not ({class_condition(other, dictionary)})" for other in earlier]
    return " and ".join(filter(None, conditions))


def _can_overlap(first: ClassDefinition, second: ClassDefinition) -> bool:
    if not (first.codes and second.codes):
        return True
    return not set(map(normalize_label, first.codes)).isdisjoint(map(normalize_label, second.codes))
