"""One change to a list of class definitions, which keeps every parcel in exactly one class."""

from collections.abc import Sequence
from dataclasses import replace

from appraisal.classes import ClassDefinition
from appraisal.errors import AppraisalError
from models_app.classes.counts import match_codes
from models_app.core.models.property_class import ALL_PARCELS

_OTHER = "Other"


def with_new_class(
    definitions: Sequence[ClassDefinition], new: ClassDefinition
) -> list[ClassDefinition]:
    """Add a class. One with a condition goes first, so that it takes parcels from any other."""
    *others, rest = [_without_codes_of(new, other) for other in definitions]
    if rest.name == ALL_PARCELS:
        rest = replace(rest, name=_OTHER)
        new = replace(new, pooled_with=_OTHER) if new.pooled_with == ALL_PARCELS else new
    return [new, *others, rest] if new.where else [*others, new, rest]


def with_changed_class(
    definitions: Sequence[ClassDefinition], name: str, changed: ClassDefinition
) -> list[ClassDefinition]:
    """Replace the named class. Those that are pooled with it follow it to its new name."""
    result = []
    for other in definitions:
        if other.name == name:
            result.append(changed)
            continue
        partner = changed.name if other.pooled_with == name else other.pooled_with
        result.append(replace(_without_codes_of(changed, other), pooled_with=partner))
    return result


def _without_codes_of(taker: ClassDefinition, other: ClassDefinition) -> ClassDefinition:
    """Take codes away from a class, unless a condition divides their parcels between the two."""
    if taker.where or other.where or not other.codes:
        return other
    matches = match_codes(other.codes, taker.codes)
    codes = tuple(code for code, match in zip(other.codes, matches, strict=True) if match is None)
    if not codes:
        raise AppraisalError(f"That would leave {other.name} with no codes. Remove it first.")
    return replace(other, codes=codes)


def without_class(definitions: Sequence[ClassDefinition], name: str) -> list[ClassDefinition]:
    """Remove the named class. The last of the others takes the parcels that no other class has."""
    others = [
        replace(other, pooled_with="") if other.pooled_with == name else other
        for other in definitions
        if other.name != name
    ]
    if not others:
        raise AppraisalError("A project needs at least one class.")
    return [*others[:-1], replace(others[-1], codes=(), where="")]


def with_class_moved_up(definitions: Sequence[ClassDefinition], name: str) -> list[ClassDefinition]:
    """Swap the named class with the one before it. The last stays, since it takes the rest."""
    result = list(definitions)
    index = [definition.name for definition in result].index(name)
    if 0 < index < len(result) - 1:
        result[index - 1], result[index] = result[index], result[index - 1]
    return result
