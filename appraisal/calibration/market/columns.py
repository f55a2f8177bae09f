"""Which of a sample's columns a market model starts with, and why not the others."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from appraisal.formula.syntax import reference
from appraisal.preparation.edits import Areas, Edit, source_columns
from appraisal.sales.roles import Roles
from appraisal.sales.selection import Selection
from appraisal.tables.column import Column
from appraisal.tables.names import best_named, name_key, suggests

_MOST_SALES = 20_000  # more would only slow a first look
_MOST_LEVELS, _MOST_NEIGHBOURHOODS = 300, 3_000
_TELLING = 0.985  # the correlation of logs at which a column is the price in disguise


@dataclass(frozen=True)
class Offer:
    column: str
    term: str
    against: str  # why it starts unticked; empty if it is ticked


def offers(
    sales: Selection, roles: Roles, edits: Sequence[Edit], of_parcels: Collection[str] = ()
) -> list[Offer]:
    """`of_parcels` is the columns of the file that the model is to value, if that is known."""
    some = sales.take(np.arange(0, len(sales), len(sales) // _MOST_SALES + 1))
    taken = (roles.price, roles.date, roles.year, roles.month, roles.latitude, roles.longitude)
    columns = [some.table.column(name) for name in some.table.names if name not in taken]
    area = best_named([each.name for each in columns if each.kind == "number"], "floor area")
    disguises = [
        some.sold_for,
        *([some.sold_for / np.maximum(some.table.column(area).values, 1)] if area else []),
    ]
    found = [
        Offer(
            column.name,
            _term(column, roles),
            _by_name(column.name, roles, edits) or _by_content(column, roles, disguises),
        )
        for column in columns
        if column.kind != "date"
    ]
    there = set(map(name_key, of_parcels))
    lacking = [
        offer
        for offer in found
        if not offer.against
        and not there >= set(map(name_key, source_columns([offer.column], edits)))
    ]
    # Where most are lacking, the other file only names them differently.
    if len(lacking) > sum(not offer.against for offer in found) / 2:
        return found
    return [
        Offer(each.column, each.term, "The parcels file lacks it") if each in lacking else each
        for each in found
    ]


def _is_place(column: Column, roles: Roles) -> bool:
    return column.name == roles.neighbourhood or any(
        suggests(column.name, meaning) for meaning in ("neighbourhood", "district")
    )


def _term(column: Column, roles: Roles) -> str:
    name = reference(column.name)
    if column.kind == "text":
        return name
    # "Area" may be a district or a size. A district's few codes each come many times.
    repeats = len(np.unique(column.values)) <= len(column) / 20
    if (
        column.name == roles.neighbourhood
        or suggests(column.name, "code")
        or (_is_place(column, roles) and repeats)
    ):
        return f"category({name})"
    return f"age({name})" if suggests(column.name, "year built") and roles.date_expression else name


def _by_name(name: str, roles: Roles, edits: Sequence[Edit]) -> str:
    if any(isinstance(edit, Areas) and edit.column == name for edit in edits):
        return "It was drawn from these prices"
    for source in source_columns([name], edits):
        if name_key(source) == name_key(roles.price):
            return "It comes from the price"
        if source == roles.prior_value or suggests(source, "prior value"):
            return "It is a prior value"
        if suggests(source, "money"):
            return "It looks like a price, a value or a tax"
    if name in roles.id or any(suggests(name, meaning) for meaning in ("id", "record number")):
        return "It is an id"
    about_sale = (
        "about the sale",
        "deed",
        "book",
        "page",
        "parcel count",
        "sale year",
        "sale month",
        "any date",
        "validity",
    )
    if name == roles.validity or any(suggests(name, meaning) for meaning in about_sale):
        return "It is about the sale or the address"
    return ""


def _by_content(column: Column, roles: Roles, disguises: list[np.ndarray]) -> str:
    levels = len(column.levels().labels)
    if levels + bool(column.blank().any()) < 2:
        return "It is the same in every sale"
    if column.kind == "text":
        most = (
            _MOST_NEIGHBOURHOODS if _is_place(column, roles) else min(_MOST_LEVELS, len(column) / 3)
        )
        return "Too few sales share each of its values" if levels > most else ""
    given = column.values > 0
    if given.sum() > 30 and np.ptp(logs := np.log(column.values[given])):
        with np.errstate(all="ignore"):
            if any(np.corrcoef(logs, np.log(each[given]))[0, 1] > _TELLING for each in disguises):
                return "It follows the price almost exactly"
    return ""
