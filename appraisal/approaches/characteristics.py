"""Which of a sample's columns are characteristics that a model may use, and why not the others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from appraisal.arrays import FloatArray
from appraisal.dictionary.roles import Roles
from appraisal.formula.syntax import quote_column
from appraisal.preparation.edits import Edit, MarketAreaColumn, source_columns
from appraisal.sales.selection import SelectedSales
from appraisal.tables.column import Column
from appraisal.tables.names import name_key, name_suggests

_MAX_SALES = 20_000  # more would only slow a first look
_MAX_SALES_FOR_QUOTIENTS = 400
_MIN_VALUES = 20  # with fewer, a column's contents prove nothing
_MAX_LEVELS = 300
_MAX_NEIGHBORHOODS = 3_000
_SALE_FACTS = ("about the sale", "deed", "book", "page", "parcel count", "validity")
_SALE_DATES = ("sale year", "sale month", "any date")


class ColumnObjection(StrEnum):
    """Each reason not to use a column by default, with its message."""

    NONE = ""
    CONSTANT = "It is the same in every sale"
    DRAWN_FROM_PRICES = "It was drawn from these prices"
    FROM_PRICE = "It is computed from the price"
    ID = "It is an id"
    MONEY = "It looks like a price, a value or a tax"
    PRIOR_VALUE = "It is a prior value"
    SALE_FACT = "It is about the sale or the address"
    TOO_MANY_LEVELS = "Too few sales share each of its values"


@dataclass(frozen=True)
class CandidateColumn:
    """A column that the model builder lists, with the term that would use it."""

    column: str
    term: str
    objection: ColumnObjection  # NONE if it is used by default


def candidate_columns(
    sales: SelectedSales, roles: Roles, edits: Sequence[Edit]
) -> list[CandidateColumn]:
    """Return every column but the price, the dates and the coordinates, with any objection."""
    sales = sales.take(np.arange(0, len(sales), len(sales) // _MAX_SALES + 1))
    reserved = (roles.price, roles.date, roles.year, roles.month, roles.latitude, roles.longitude)
    columns = [sales.table.column(name) for name in sales.table.names if name not in reserved]
    prices = sales.sale_price
    quotients = set(_price_quotients([c for c in columns if c.kind == "number"], prices))
    candidates = []
    for column in columns:
        if column.kind != "date":
            objection = _objection_to_name(column.name, roles, edits)
            if not objection and column.name in quotients:
                objection = ColumnObjection.FROM_PRICE
            objection = objection or _objection_to_content(column, roles, prices)
            candidates.append(CandidateColumn(column.name, _default_term(column, roles), objection))
    return candidates


def _is_location(column: Column, roles: Roles) -> bool:
    name = column.name
    return name == roles.neighborhood or name_suggests(name, "neighborhood", "district")


def _is_size(column: Column) -> bool:
    return name_suggests(column.name, "floor area", "size")


def _default_term(column: Column, roles: Roles) -> str:
    name = quote_column(column.name)
    if column.kind == "text":
        return name
    # "Area" may be a district or a size. A district's few codes each occur many times.
    repeats = len(np.unique(column.values)) <= len(column) / 20
    is_code = column.name == roles.neighborhood or name_suggests(column.name, "code")
    if is_code or (_is_location(column, roles) and repeats):
        return f"category({name})"
    is_year_built = name_suggests(column.name, "year built")
    return f"age({name})" if is_year_built and roles.date_expression else name


def _objection_to_name(name: str, roles: Roles, edits: Sequence[Edit]) -> ColumnObjection:
    if any(isinstance(edit, MarketAreaColumn) and edit.column == name for edit in edits):
        return ColumnObjection.DRAWN_FROM_PRICES
    for source in source_columns([name], edits):
        if name_key(source) == name_key(roles.price):
            return ColumnObjection.FROM_PRICE
        if source == roles.prior_value or name_suggests(source, "prior value"):
            return ColumnObjection.PRIOR_VALUE
        if name_suggests(source, "money"):
            return ColumnObjection.MONEY
    # A district can be part of an id, as in borough, block and lot.
    is_district = name in roles.id[:-1] and name_suggests(name, "district")
    if name == roles.neighborhood or is_district:
        return ColumnObjection.NONE
    if name in roles.id or name_suggests(name, "id", "record number"):
        return ColumnObjection.ID
    if name == roles.validity or name_suggests(name, *_SALE_FACTS, *_SALE_DATES):
        return ColumnObjection.SALE_FACT
    return ColumnObjection.NONE


def _objection_to_content(column: Column, roles: Roles, prices: FloatArray) -> ColumnObjection:
    levels = len(column.levels().labels)
    if levels + int(column.blank().any()) < 2:
        return ColumnObjection.CONSTANT
    is_location = _is_location(column, roles)
    if column.kind == "text":
        limit = _MAX_NEIGHBORHOODS if is_location else min(_MAX_LEVELS, len(column) / 3)
        return ColumnObjection.TOO_MANY_LEVELS if levels > limit else ColumnObjection.NONE
    positive = column.values > 0
    if positive.sum() < _MIN_VALUES or _is_size(column) or is_location:
        return ColumnObjection.NONE
    if np.all(np.diff(column.values) >= 1) and np.all(column.values % 1 == 0):
        return ColumnObjection.ID
    # Spearman's correlation: nominal prices would hide Pearson's. Living area seldom passes 0.85.
    ranks = [np.argsort(np.argsort(x[positive], kind="stable")) for x in (column.values, prices)]
    correlation = np.corrcoef(ranks).min() if levels > min(len(column) / 4, 100) else 0
    in_dollars = np.median(column.values[positive]) > max(np.median(prices) / 20, 5_000)
    threshold = 0.5 if in_dollars else 0.93
    return ColumnObjection.MONEY if correlation > threshold else ColumnObjection.NONE


def _price_quotients(columns: list[Column], prices: FloatArray) -> Iterator[str]:
    """Yield the names of the columns x that equal price / z or z / price, for some column z.

    Then ln x + ln z − ln price, or ln x − ln z + ln price, is nearly constant.
    """
    rows = slice(None, None, len(prices) // _MAX_SALES_FOR_QUOTIENTS + 1)
    log_price = np.log(prices[rows])

    def spread(values: FloatArray) -> float:
        known = values[~np.isnan(values)]
        enough = len(known) >= _MIN_VALUES
        return float(np.subtract(*np.quantile(known, [0.8, 0.2]))) if enough else np.nan

    def is_constant(values: FloatArray, tolerance: float) -> bool:
        # Quantiles are slow, so a cheap test of successive values comes first.
        repeats = np.sum(np.abs(np.diff(values)) < 2 * tolerance)
        return bool(repeats > len(values) / 8 and spread(values) < tolerance)

    def quotient_rank(column: Column) -> tuple[bool, float]:
        # Of x and z, the quotient is the one that is not a size, or else has more decimals.
        return not _is_size(column), float(np.mean(column.values[rows] % 1 > 0))

    logs = [(c, np.log(np.where(c.values[rows] > 0, c.values[rows], np.nan))) for c in columns]
    varying = [(column, log) for column, log in logs if spread(log) > 0.01]
    for x, log_x in varying:
        tolerance = min(spread(log_x) / 10, 0.03)
        for z, log_z in varying:
            sums = (log_x + log_z - log_price, log_x - log_z + log_price)
            related = any(is_constant(values, tolerance) for values in sums)
            if related and quotient_rank(x) >= quotient_rank(z):
                yield x.name
