"""Template filters that show columns by their labels. Their output is escaped as usual.

Each takes the dataset's current dictionary, and returns the text unchanged if that is None.

    {{ term.title|label:dictionary }}         ln(Living area)
    {{ flag.message|labeled:dictionary }}     Living area is blank
    {{ name|label_choice:dictionary }}        Living area (RES_AREA)
    {{ name|label_with_unit:dictionary }}     Living area (sq ft)
    {% level_label name code dictionary %}    1010 Single family
    {% with_unit number name dictionary %}    1,850 sq ft
"""

from collections.abc import Callable

from django import template

from appraisal.dictionary import (
    CHARACTERISTICS,
    NO_DICTIONARY,
    DataDictionary,
    format_with_unit,
    label_choice,
    label_level,
    label_sentence,
    label_term,
    label_with_unit,
)
from appraisal.tables import ColumnProfile

register = template.Library()


def _label_filter(name: str, add_labels: Callable[[str, DataDictionary], str]) -> None:
    def render(text: object, dictionary: DataDictionary | None) -> str:
        plain = "" if text is None else str(text)
        return add_labels(plain, dictionary) if dictionary and plain else plain

    register.filter(name, render)


_label_filter("label", label_term)
_label_filter("labeled", label_sentence)
_label_filter("label_choice", label_choice)
_label_filter("label_with_unit", label_with_unit)


@register.filter
def characteristics_first(
    columns: list[ColumnProfile], dictionary: DataDictionary
) -> list[ColumnProfile]:
    """Order a list of columns so that ids, values and facts about the sale come last."""
    return sorted(columns, key=lambda c: dictionary[c.name].meaning not in CHARACTERISTICS)


@register.filter
def column_type(column: ColumnProfile, dictionary: DataDictionary) -> str:
    """Return what a list of columns calls its type. The dictionary overrules the file."""
    definition = dictionary.get(column.name)
    if definition and definition.is_code and column.type == "number":
        return "code"
    if definition and definition.is_code is False and column.type == "text":
        return "number"
    return "yes/no" if column.type == "boolean" else column.type


@register.simple_tag
def level_label(column: str | None, level: object, dictionary: DataDictionary | None) -> str:
    return label_level(column or "", str(level), dictionary or NO_DICTIONARY)


@register.simple_tag
def with_unit(number: float, column: str, dictionary: DataDictionary | None) -> str:
    return format_with_unit(number, (dictionary or NO_DICTIONARY)[column].unit)
