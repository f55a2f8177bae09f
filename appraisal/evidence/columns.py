"""Find the columns that describe a property, and format their cells for display."""

from collections.abc import Sequence

import pyarrow.compute as pc

from appraisal.dictionary.definitions import DataDictionary
from appraisal.dictionary.meanings import PLACES, Meaning
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import Name, columns_in
from appraisal.formula.terms import parse_term
from appraisal.tables.column import Column
from appraisal.tables.names import name_key
from appraisal.tables.table import Table
from appraisal.tables.text import join_text
from appraisal.valuation.estimator import ParcelEstimator

_ALWAYS_CODES = PLACES | {Meaning.PROPERTY_CLASS}


def location_columns(estimator: ParcelEstimator) -> list[str]:
    """Return the coordinate and id columns that a model reads to find a parcel's nearby sales."""
    spec = estimator.model.specification
    expressions = filter(None, [spec.latitude, spec.longitude, spec.x, spec.y, *spec.id[-1:]])
    keys = {name_key(name) for text in expressions for name in columns_in(parse_expression(text))}
    return [name for name in estimator.model_columns() if name_key(name) in keys]


def characteristic_columns(estimator: ParcelEstimator) -> list[str]:
    """Return the columns that the model reads, other than those of location and sale date."""
    date = estimator.model.specification.date_node
    date_columns = columns_in(date) if date else ()
    excluded = {name_key(name) for name in (*location_columns(estimator), *date_columns)}
    return [name for name in estimator.model_columns() if name_key(name) not in excluded]


def is_categorical(estimator: ParcelEstimator, column: Column) -> bool:
    """Return whether the column is a code, or is a category in the model."""
    meaning = estimator.model.specification.dictionary[column.name].meaning
    if column.kind != "number" or meaning in _ALWAYS_CODES:
        return True
    terms = map(parse_term, estimator.model.specification.terms)
    categories = {name_key(term.category.name) for term in terms if isinstance(term.category, Name)}
    return name_key(column.name) in categories


def find_size_column(
    names: Sequence[str], dictionary: DataDictionary, is_vacant: bool = False
) -> str | None:
    """Return the one of `names` that is the building's size, or for vacant land the lot's."""
    meanings = [Meaning.LIVING_AREA, Meaning.FLOOR_AREA]
    for meaning in [Meaning.LOT_SIZE, *meanings] if is_vacant else meanings:
        candidates = [name for name in names if dictionary[name].meaning is meaning]
        if candidates:  # an area that cannot be 0, unlike a basement's, is of the whole building
            return max(candidates, key=lambda name: bool(dictionary[name].minimum))
    return None


def street_addresses(table: Table, address_columns: Sequence[str]) -> list[str]:
    """Return each row's address. They are all empty if there is no address column."""
    parts = [table.column(name).text for name in address_columns if table.find(name)]
    if not parts:
        return [""] * len(table)
    return list(pc.utf8_trim_whitespace(join_text(*parts, separator=" ")).to_pylist())


def display_cells(column: Column) -> list[str]:
    """Return the cells as they were written, but with fractions cut to six significant digits."""
    texts = pc.if_else(column.unknown(), "unknown", column.clean_text).fill_null("").to_pylist()
    return [
        f"{value:.6g}" if column.kind == "number" and abs(value) < 1e5 and value % 1 > 0 else text
        for text, value in zip(texts, column.values, strict=True)
    ]
