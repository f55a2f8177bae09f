"""Which of a sample's columns a model uses by default, and why not the others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from appraisal.dictionary.definitions import DataDictionary
from appraisal.dictionary.meanings import CHARACTERISTICS, PLACES, ROLES, SALE_FACTS, Meaning
from appraisal.formula.syntax import columns_in, quote_column
from appraisal.preparation.edits import Edit, MarketAreaColumn, source_columns
from appraisal.sales.selection import SelectedSales
from appraisal.tables.column import Column
from appraisal.tables.groups import group_codes
from appraisal.tables.names import name_key

_MAX_SALES = 20_000  # more would only slow a first look
_MAX_SALES_FOR_RANKS = 2_000
_MAX_LEVELS = 300
_MAX_NEIGHBORHOODS = 3_000
# A column is nearly constant if the sales that differ from the rest are below both of these.
_MIN_DIFFERING_SALES = 5
_MIN_DIFFERING_SHARE = 0.02
_REPEAT_CORRELATION = 0.997  # of ranks. A lot in acres to two decimals is above it.
_NEVER_LISTED = (
    Meaning.SALE_PRICE,
    Meaning.SALE_DATE,
    Meaning.SALE_YEAR,
    Meaning.SALE_MONTH,
    Meaning.LATITUDE,
    Meaning.LONGITUDE,
)


class ColumnObjection(StrEnum):
    """Each reason not to use a column by default, with its message."""

    NONE = ""
    CONSTANT = "It is the same in every sale"
    DRAWN_FROM_PRICES = "It was drawn from these prices"
    FROM_PRICE = "It is computed from the price"
    ID = "It is an id, an address or a note"
    MONEY = "It is a price, a value or a tax"
    NEARLY_CONSTANT = "It is the same in nearly every sale"
    PRIOR_VALUE = "It is a prior value"
    REPEAT = "It repeats another column"
    SALE_FACT = "It is about the sale"
    TOO_MANY_LEVELS = "Too few sales share each of its values"


_MONEY_OBJECTIONS = {
    Meaning.SALE_PRICE: ColumnObjection.FROM_PRICE,
    Meaning.FROM_PRICE: ColumnObjection.FROM_PRICE,
    Meaning.PRIOR_VALUE: ColumnObjection.PRIOR_VALUE,
    Meaning.PRIOR_LAND: ColumnObjection.PRIOR_VALUE,
    Meaning.PRIOR_IMPROVEMENTS: ColumnObjection.PRIOR_VALUE,
    Meaning.MONEY: ColumnObjection.MONEY,
}


@dataclass(frozen=True)
class CandidateColumn:
    """A column that the model builder lists, with the term that would use it."""

    column: str
    term: str
    objection: ColumnObjection  # NONE if it is used by default


def candidate_columns(
    sales: SelectedSales, dictionary: DataDictionary, edits: Sequence[Edit]
) -> list[CandidateColumn]:
    """Return every column but the price, the dates and the coordinates, with any objection."""
    sales = sales.take(np.arange(0, len(sales), len(sales) // _MAX_SALES + 1))
    price_keys = set(map(name_key, columns_in(sales.transfers.price_node)))
    unlisted = price_keys | set(map(name_key, dictionary.find_all(_NEVER_LISTED)))
    columns = [sales.table.column(n) for n in sales.table.names if name_key(n) not in unlisted]
    columns = [column for column in columns if column.kind != "date"]
    objections = {
        column.name: _objection_to_meaning(column.name, dictionary, edits, price_keys)
        or _objection_to_content(column, dictionary[column.name].meaning)
        for column in columns
    }
    usable = [column for column in columns if not objections[column.name]]
    objections |= dict.fromkeys(_repeats(usable, dictionary), ColumnObjection.REPEAT)
    year_built = dictionary.find(Meaning.YEAR_BUILT) if sales.transfers.date_node else None
    candidates = []
    for name, objection in objections.items():
        term = f"age({quote_column(name)})" if name == year_built else quote_column(name)
        candidates.append(CandidateColumn(name, term, objection))
    return candidates


def _objection_to_meaning(
    name: str, dictionary: DataDictionary, edits: Sequence[Edit], price_keys: set[str]
) -> ColumnObjection:
    if any(isinstance(edit, MarketAreaColumn) and edit.column == name for edit in edits):
        return ColumnObjection.DRAWN_FROM_PRICES
    sources = source_columns([name], edits)
    if price_keys.intersection(map(name_key, sources)):
        return ColumnObjection.FROM_PRICE
    for source in (*sources, name):
        if objection := _MONEY_OBJECTIONS.get(dictionary[source].meaning):
            return objection
    meaning = dictionary[name].meaning
    if meaning in CHARACTERISTICS:
        return ColumnObjection.NONE
    return ColumnObjection.SALE_FACT if meaning in SALE_FACTS else ColumnObjection.ID


def _objection_to_content(column: Column, meaning: Meaning) -> ColumnObjection:
    levels = column.levels()
    differing = len(column) - np.bincount(levels.codes - levels.codes.min()).max()
    if not differing:
        return ColumnObjection.CONSTANT
    is_rare = differing < min(_MIN_DIFFERING_SALES, _MIN_DIFFERING_SHARE * len(column))
    # Without the class, a store or a vacant lot among the sales would be taken for a house.
    if is_rare and meaning is not Meaning.PROPERTY_CLASS:
        return ColumnObjection.NEARLY_CONSTANT
    limit = _MAX_NEIGHBORHOODS if meaning in PLACES else min(_MAX_LEVELS, len(column) / 3)
    if column.kind == "text" and len(levels.counts()) > limit:
        return ColumnObjection.TOO_MANY_LEVELS
    return ColumnObjection.NONE


def _repeats(columns: Sequence[Column], dictionary: DataDictionary) -> Iterator[str]:
    """Yield each column that says what another does: a code's description, or acres beside feet.

    Of such a pair, the one with a role stays, or else the one with more values.
    """
    codes = {column.name: group_codes(column.levels().codes) for column in columns}
    distinct = {name: len(np.unique(values)) for name, values in codes.items()}
    numbers = {column.name: column.values for column in columns if column.kind != "text"}
    correlations = _rank_correlations(pd.DataFrame(numbers))

    def says_the_same(name: str, other: str) -> bool:
        if name in numbers and other in numbers:
            return bool(correlations[name][other] > _REPEAT_CORRELATION)
        if distinct[name] != distinct[other] or distinct[name] > len(codes[name]) / 3:
            return False
        return len(np.unique(group_codes(codes[name], codes[other]))) == distinct[name]

    kept: list[str] = []
    for name in sorted(codes, key=lambda n: (dictionary[n].meaning not in ROLES, -distinct[n])):
        if any(says_the_same(name, other) for other in kept):
            yield name
        else:
            kept.append(name)


def _rank_correlations(numbers: pd.DataFrame) -> pd.DataFrame:
    """Return the absolute Spearman correlations, or 0 for columns with blanks in other rows."""
    step = len(numbers) // _MAX_SALES_FOR_RANKS + 1
    numbers = numbers.iloc[::step]
    known = numbers.notna().to_numpy(float)
    in_both = known.T @ known
    in_either = len(known) - (1 - known).T @ (1 - known)
    return numbers.rank().corr().abs().where(in_both > 0.95 * in_either, 0)
