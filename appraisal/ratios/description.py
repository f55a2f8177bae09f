"""Find what a study needs to know about its sales' columns, in a data dictionary."""

from dataclasses import replace

import numpy as np

from appraisal.dictionary.applying import apply_dictionary
from appraisal.dictionary.definitions import ColumnDefinition, DataDictionary
from appraisal.dictionary.meanings import CHARACTERISTICS, Meaning
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import Name, Node
from appraisal.sales.description import CHECKED_MEANINGS, describe_sample
from appraisal.sales.sample import SampleDefinition
from appraisal.sales.selection import SelectedSales
from appraisal.tables.table import Table

_DATES = {Meaning.SALE_DATE, Meaning.SALE_YEAR, Meaning.SALE_MONTH}
_COORDINATES = {Meaning.LATITUDE, Meaning.LONGITUDE}
_ID_PARTS = {Meaning.PARCEL_ID, Meaning.ADDRESS, Meaning.HOUSE_NUMBER, Meaning.APARTMENT}


def describe_study_sample(
    table: Table,
    sample: SampleDefinition,
    values: list[str],
    grouped_by: str | None = None,
    with_map: bool = False,
) -> SampleDefinition:
    """Return the sample with a dictionary of the columns that a study reads, and with its id.

    `values` are the columns under study. The sample's own id and definitions stand.
    """
    names = dict.fromkeys(filter(None, map(table.find, values)))
    stated = [ColumnDefinition(name=name, meaning=Meaning.MONEY) for name in names]
    stated = [column for column in stated if column.name not in sample.dictionary]
    sample = replace(sample, columns=(*sample.columns, *stated))
    nodes: list[Node] = [Name(grouped_by)] if grouped_by else []
    if sample.keep:  # a condition such as "area = 0" asks for the zeros themselves
        nodes.append(parse_expression(sample.keep))
    meanings = CHECKED_MEANINGS | _DATES | {Meaning.AGE, Meaning.GRADE}
    if not with_map:
        meanings -= _COORDINATES
    if sample.id:
        return describe_sample(table, sample, nodes, meanings)
    described = describe_sample(table, sample, nodes, meanings | _ID_PARTS)
    if not described.dictionary.find(Meaning.PARCEL_ID):
        # An id may be made of a block and a lot, or have an odd name. There are many such columns.
        meanings |= _ID_PARTS | _COORDINATES | {Meaning.IDENTIFIER}
        described = describe_sample(table, sample, nodes, meanings)
    return replace(described, id=described.dictionary.roles.id_expressions)


def read_through(sales: SelectedSales, dictionary: DataDictionary) -> SelectedSales:
    """Return the sales with their file's current dictionary. An old run's sales have none."""
    if dictionary == sales.dictionary:
        return sales
    unread = [n for n in dictionary.find_all(CHARACTERISTICS) if n not in sales.dictionary]
    definitions = DataDictionary(tuple(dictionary[name] for name in unread))
    table = apply_dictionary(sales.transfers.table, definitions)
    transfers = replace(sales.transfers, table=table, dictionary=dictionary)
    return replace(sales, transfers=transfers, table=table.take(sales.positions))


def main_characteristics(sales: SelectedSales) -> dict[str, str]:
    """Return the column for each of neighborhood, class, size, age and grade that has one."""

    def names(*meanings: Meaning) -> list[str]:
        defined = [name for meaning in meanings for name in sales.dictionary.find_all(meaning)]
        return list(filter(None, map(sales.table.find, defined)))

    def is_usable(name: str) -> bool:
        """Most sales must have it: vacant land has no living area and no age."""
        column = sales.table.column(name)
        return column.kind == "number" and bool(np.mean(column.values > 0) >= 0.5)

    candidates = {
        "neighborhood": iter(names(Meaning.NEIGHBORHOOD)),
        "class": iter(names(Meaning.PROPERTY_CLASS)),
        "size": filter(is_usable, names(Meaning.LIVING_AREA, Meaning.LOT_SIZE)),
        "age": filter(is_usable, names(Meaning.YEAR_BUILT, Meaning.AGE)),
        "grade": iter(names(Meaning.GRADE)),
    }
    return {key: name for key, columns in candidates.items() if (name := next(columns, None))}
