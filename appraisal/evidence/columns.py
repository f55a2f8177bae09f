"""Find the columns that describe a property, and format their cells for display."""

import re
from functools import lru_cache

import pyarrow.compute as pc

from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import Name, columns_in
from appraisal.formula.terms import parse_term
from appraisal.tables.column import Column
from appraisal.tables.names import best_name_match, name_key, name_suggests
from appraisal.tables.table import Table
from appraisal.tables.text import join_text
from appraisal.valuation.estimator import ParcelEstimator

_FULL_ADDRESS = r"(site|situs|prop(erty)?)?addr(ess)?1?|situs"
_STREET_NUMBER = r"st(reet)?(number|num|no)"
_STREET_NAME = r"st(reet)?name|street"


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
    """Return whether the column is not numeric, is named like a code, or is a model category."""
    if column.kind != "number" or name_suggests(column.name, "code"):
        return True
    terms = map(parse_term, estimator.model.specification.terms)
    categories = {name_key(term.category.name) for term in terms if isinstance(term.category, Name)}
    return name_key(column.name) in categories


def guess_floor_area_column(names: list[str], table: Table) -> str | None:
    """Return the one of `names` that seems to be the building's floor area, if any does."""
    numeric = [name for name in names if table.column(name).kind == "number"]
    candidates = [name for name in numeric if not name_suggests(name, "land")]
    name = best_name_match(candidates, "floor area")
    return name or best_name_match(candidates, "living area")


@lru_cache(maxsize=16)
def guess_address_columns(names: tuple[str, ...]) -> list[str]:
    """Return the column of the full address, or else those of the street number and name."""

    def first_match(pattern: str) -> list[str]:
        return [name for name in names if re.fullmatch(pattern, name_key(name))][:1]

    return first_match(_FULL_ADDRESS) or first_match(_STREET_NUMBER) + first_match(_STREET_NAME)


def street_addresses(table: Table) -> list[str]:
    """Return each row's address. They are all empty if the table has no address column."""
    parts = [table.column(name).text for name in guess_address_columns(table.names)]
    if not parts:
        return [""] * len(table)
    return list(pc.utf8_trim_whitespace(join_text(*parts, separator=" ")).to_pylist())


def display_cells(column: Column) -> list[str]:
    """Return the cells as they were written, but with fractions cut to six significant digits."""
    texts = column.clean_text.fill_null("").to_pylist()
    return [
        f"{value:.6g}" if column.kind == "number" and abs(value) < 1e5 and value % 1 > 0 else text
        for text, value in zip(texts, column.values, strict=True)
    ]
