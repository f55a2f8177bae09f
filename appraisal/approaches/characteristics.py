"""Which of a sample's columns are characteristics that a model may use, and why not the others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from appraisal.arrays import FloatArray
from appraisal.formula.syntax import reference
from appraisal.preparation.edits import Areas, Edit, source_columns
from appraisal.sales.roles import Roles
from appraisal.sales.selection import Selection
from appraisal.tables.column import Column
from appraisal.tables.names import name_key, suggests

_MOST_SALES, _SALES_FOR_QUOTIENTS = 20_000, 400  # more would only slow a first look
_MOST_LEVELS, _MOST_NEIGHBORHOODS = 300, 3_000
_FEWEST_TO_TELL = 20
_ABOUT_THE_SALE = (
    *("about the sale", "deed", "book", "page", "parcel count", "validity"),
    *("sale year", "sale month", "any date"),
)


@dataclass(frozen=True)
class Offer:
    column: str
    term: str
    against: str  # why it starts unticked; empty if it is ticked


def offers(sales: Selection, roles: Roles, edits: Sequence[Edit]) -> list[Offer]:
    some = sales.take(np.arange(0, len(sales), len(sales) // _MOST_SALES + 1))
    taken = (roles.price, roles.date, roles.year, roles.month, roles.latitude, roles.longitude)
    columns = [some.table.column(name) for name in some.table.names if name not in taken]
    quotients = set(_quotients([each for each in columns if each.kind == "number"], some.sold_for))
    return [
        Offer(
            column.name,
            _term(column, roles),
            _by_name(column.name, roles, edits)
            or "It is worked out from the price" * (column.name in quotients)
            or _by_content(column, roles, some.sold_for),
        )
        for column in columns
        if column.kind != "date"
    ]


def _is_place(column: Column, roles: Roles) -> bool:
    named = any(suggests(column.name, meaning) for meaning in ("neighborhood", "district"))
    return named or column.name == roles.neighborhood


def _is_size(column: Column) -> bool:
    return any(suggests(column.name, meaning) for meaning in ("floor area", "size"))


def _term(column: Column, roles: Roles) -> str:
    name = reference(column.name)
    if column.kind == "text":
        return name
    # "Area" may be a district or a size. A district's few codes each come many times.
    repeats = len(np.unique(column.values)) <= len(column) / 20
    coded = column.name == roles.neighborhood or suggests(column.name, "code")
    if coded or (_is_place(column, roles) and repeats):
        return f"category({name})"
    return f"age({name})" if suggests(column.name, "year built") and roles.date_expression else name


def _by_name(name: str, roles: Roles, edits: Sequence[Edit]) -> str:
    if any(isinstance(edit, Areas) and edit.column == name for edit in edits):
        return "It was drawn from these prices"
    for source in source_columns([name], edits):
        if name_key(source) == name_key(roles.price):
            return "It is worked out from the price"
        if source == roles.prior_value or suggests(source, "prior value"):
            return "It is a prior value"
        if suggests(source, "money"):
            return "It looks like a price, a value or a tax"
    is_a_place = name in roles.id[:-1] and suggests(name, "district")  # as in borough, block, lot
    if name == roles.neighborhood or is_a_place:
        return ""
    if name in roles.id or any(suggests(name, meaning) for meaning in ("id", "record number")):
        return "It is an id"
    if name == roles.validity or any(suggests(name, meaning) for meaning in _ABOUT_THE_SALE):
        return "It is about the sale or the address"
    return ""


def _by_content(column: Column, roles: Roles, prices: FloatArray) -> str:
    levels = len(column.levels().labels)
    if levels + bool(column.blank().any()) < 2:
        return "It is the same in every sale"
    if column.kind == "text":
        most = (
            _MOST_NEIGHBORHOODS if _is_place(column, roles) else min(_MOST_LEVELS, len(column) / 3)
        )
        return "Too few sales share each of its values" if levels > most else ""
    values, given = column.values, column.values > 0
    if given.sum() < _FEWEST_TO_TELL or _is_size(column) or _is_place(column, roles):
        return ""
    if np.all(np.diff(values) >= 1) and np.all(values % 1 == 0):
        return "It is an id"
    # By rank, since nominal prices would hide the likeness. Living area seldom passes 0.85.
    ranks = [np.argsort(np.argsort(each[given], kind="stable")) for each in (values, prices)]
    likeness = np.corrcoef(ranks).min() if levels > min(len(column) / 4, 100) else 0
    in_dollars = np.median(values[given]) > max(np.median(prices) / 20, 5_000)
    return "It looks like a price, a value or a tax" * bool(
        likeness > (0.5 if in_dollars else 0.93)
    )


def _quotients(columns: list[Column], prices: FloatArray) -> Iterator[str]:
    """Those that are the price over another column, or another over the price."""
    rows = slice(None, None, len(prices) // _SALES_FOR_QUOTIENTS + 1)
    logs = [np.log(np.where(each.values[rows] > 0, each.values[rows], np.nan)) for each in columns]
    paid = np.log(prices[rows])

    def spread(values: FloatArray) -> float:
        known = values[~np.isnan(values)]
        enough = len(known) >= _FEWEST_TO_TELL
        return float(np.subtract(*np.quantile(known, [0.8, 0.2]))) if enough else np.nan

    def derived(column: Column) -> tuple[bool, float]:
        """Of two such columns, the quotient is the one that is no size and has decimals."""
        return not _is_size(column), float(np.mean(column.values[rows] % 1 > 0))

    varied = [(c, x, own) for c, x in zip(columns, logs, strict=True) if (own := spread(x)) > 0.01]
    for column, x, own in varied:
        for other, z, _ in varied:
            least, gaps = min(own / 10, 0.03), (x + z - paid, x - z + paid)
            # The spread's test is slow, so a cheap one comes first.
            close = (gap for gap in gaps if np.sum(np.abs(np.diff(gap)) < 2 * least) > len(gap) / 8)
            if any(spread(gap) < least for gap in close) and derived(column) >= derived(other):
                yield column.name
