"""Parcels as a model must see them: at its valuation date, or at their own sale dates."""

import numpy as np

from appraisal import wording
from appraisal.calibration.interface import Model
from appraisal.errors import AppraisalError
from appraisal.formula.scope import Scope
from appraisal.formula.syntax import Call, Name, columns_in, walk
from appraisal.formula.terms import parse_term
from appraisal.tables.column import Column
from appraisal.tables.dates import day_of
from appraisal.tables.names import name_key
from appraisal.tables.table import Table


def parcel_scope(model: Model, parcels: Table, at_sale_date: bool = False) -> Scope:
    day = day_of(model.valuation_date) if model.valuation_date else None
    if at_sale_date:
        return Scope(parcels, model.specification.date_node, day)
    return Scope(parcels.with_columns(_valuation_date_columns(model, len(parcels))), None, day)


def _valuation_date_columns(model: Model, rows: int) -> list[Column]:
    """A term that reads the sale date reads the valuation date when it values a parcel."""
    if (date := model.valuation_date) is None:
        return []
    match model.specification.date_node:
        case Name(name):
            return [Column(name, "date", np.full(rows, day_of(date)))]
        case Call("date", parts):
            return [
                Column(part.name, "number", np.full(rows, float(number)))
                for part, number in zip(parts, (date.year, date.month, date.day), strict=False)
                if isinstance(part, Name)
            ]
    return []


def needed_columns(model: Model, at_sale_date: bool = False) -> list[str]:
    """The columns that a file must have to be valued, apart from its ids."""
    spec = model.specification
    nodes = [node for text in spec.terms for node in parse_term(text).nodes]
    called = {part.function for node in nodes for part in walk(node) if isinstance(part, Call)}
    if at_sale_date and spec.date_node and called & {"age", "months_ago"}:
        nodes.append(spec.date_node)
    given = set() if at_sale_date else {name_key(c.name) for c in _valuation_date_columns(model, 0)}
    names = dict.fromkeys(name for node in nodes for name in columns_in(node))
    return [name for name in names if name_key(name) not in given]


def check_columns(model: Model, parcels: Table, at_sale_date: bool = False) -> None:
    missing = [name for name in needed_columns(model, at_sale_date) if not parcels.find(name)]
    if missing:
        names = wording.listing([f'"{name}"' for name in missing], 12)
        hint = wording.did_you_mean(missing[0], parcels.names)
        raise AppraisalError(f"The model needs {names}, which the parcels file lacks.{hint}")
