"""Give a sample a dictionary of the columns that it reads, where nobody has confirmed one."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TypeVar

from appraisal.dictionary.definitions import ColumnDefinition, DataDictionary
from appraisal.dictionary.meanings import Meaning
from appraisal.dictionary.names import guess_meanings
from appraisal.dictionary.suggestion import suggest_dictionary
from appraisal.formula.conditions import compared_with_zero
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import Name, Node, columns_in
from appraisal.preparation.edits import ComputedColumn, source_columns
from appraisal.sales.sample import SampleDefinition
from appraisal.sales.screening import screen_columns
from appraisal.tables.table import Table

S = TypeVar("S", bound=SampleDefinition)
# Checks on the sales read these, whether or not a model does.
CHECKED_MEANINGS = {
    Meaning.DEED,
    Meaning.PARCEL_COUNT,
    Meaning.VALIDITY,
    Meaning.PRIOR_VALUE,
    Meaning.NEIGHBORHOOD,
    Meaning.DISTRICT,
    Meaning.LATITUDE,
    Meaning.LONGITUDE,
    Meaning.PROPERTY_CLASS,
    Meaning.LIVING_AREA,
    Meaning.LOT_SIZE,
    Meaning.YEAR_BUILT,
    Meaning.MATCH_COUNT,
}


def describe_sample(
    table: Table,
    sample: S,
    nodes: Sequence[Node] = (),
    meanings: Collection[Meaning] = CHECKED_MEANINGS,
) -> S:
    """Return the sample with a definition of each column that it, or one of `nodes`, reads.

    So does each column whose name suggests one of the `meanings`. The definitions that it has
    already stand. Other columns are not parsed, since that is slow.
    """
    read = [name for node in nodes for name in columns_in(node)]
    read += [name for screen in sample.screens for name in screen_columns(screen)]
    for text in filter(None, [*sample.id, sample.price, sample.date, sample.keep]):
        read += columns_in(parse_expression(text))
    if sample.time:
        read += filter(None, [*sample.time.columns, sample.time.value, sample.time.by])
    wanted = {table.find(name) or "" for name in source_columns(read, sample.edits)}
    for name in table.names:
        if any(guess.meaning in meanings for guess in guess_meanings(name)):
            wanted.add(name)
    dictionary = suggest_dictionary(table, _with_stated_roles(sample), only=list(wanted))
    computed = [edit.expression for edit in sample.edits if isinstance(edit, ComputedColumn)]
    handled = [  # the modeler has dealt with their zeros already
        replace(dictionary[name], minimum=0)
        for name in compared_with_zero([*nodes, *map(parse_expression, computed)])
        if dictionary[name].minimum and name not in sample.dictionary
    ]
    return replace(sample, columns=dictionary.updated(handled).without_doubts().columns)


def _with_stated_roles(sample: SampleDefinition) -> DataDictionary:
    """Return the sample's dictionary, with the id, price and date that the sample itself names."""
    dictionary = sample.dictionary
    roles = {Meaning.SALE_PRICE: sample.response.price, Meaning.SALE_DATE: sample.date_node}
    for role, node in roles.items():
        if isinstance(node, Name) and node.name not in dictionary and not dictionary.find(role):
            dictionary = dictionary.updated([ColumnDefinition(name=node.name, meaning=role)])
    parts = [node.name for node in map(parse_expression, sample.id) if isinstance(node, Name)]
    if parts and not dictionary.roles.id:
        # A part of an id may also be a district, which only its name can say.
        dictionary = dictionary.updated(dictionary[name] for name in parts[:-1]).with_id(parts)
    return dictionary
