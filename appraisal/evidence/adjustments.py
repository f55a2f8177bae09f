"""What the model makes of each difference between two properties, whatever its form."""

from dataclasses import dataclass

import numpy as np

from appraisal.arrays import FloatArray
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import columns_in
from appraisal.tables.column import stacked
from appraisal.tables.names import name_key
from appraisal.tables.table import Table
from appraisal.valuation.appraiser import Appraisal
from appraisal.valuation.cells import table_of
from appraisal.valuation.values import whole_dollars

LOCATION = "Location"


@dataclass(frozen=True)
class Adjustments:
    names: list[str]
    start: FloatArray  # each property's own value, in whole dollars
    amounts: FloatArray  # by property and name. With its start, they total the subject's value.


def place_columns(appraisal: Appraisal) -> list[str]:
    """Where a parcel is, and which it is, for a model that reads its neighbours' sales."""
    spec = appraisal.model.specification
    texts = filter(None, [spec.latitude, spec.longitude, spec.x, spec.y, *spec.id[-1:]])
    keys = {name_key(name) for text in texts for name in columns_in(parse_expression(text))}
    return [name for name in appraisal.read_columns() if name_key(name) in keys]


def characteristics(appraisal: Appraisal) -> list[str]:
    """The columns that describe a property to the model, after its edits."""
    date = appraisal.model.specification.date_node
    others = {*map(name_key, [*place_columns(appraisal), *(columns_in(date) if date else ())])}
    return [name for name in appraisal.read_columns() if name_key(name) not in others]


def adjust(appraisal: Appraisal, others: Table, subject: Table) -> Adjustments:
    """Each property becomes the subject one characteristic at a time, and is valued at each step.

    Both tables are as the model sees them. A step that it cannot value joins the next.
    """
    names, places, size = characteristics(appraisal), place_columns(appraisal), len(others)
    steps = {name: at for at, name in enumerate(names)} | dict.fromkeys(places, len(names))
    names = [*names, LOCATION] if places else names
    stage, own = np.divmod(np.arange(size * (len(names) + 1)), max(size, 1))
    columns = [
        stacked([others.column(name), subject.column(name)]).take(
            np.where(stage > steps.get(name, -1), size, own)
        )
        for name in appraisal.read_columns()
    ]
    scope = appraisal.scope(table_of(columns, np.arange(len(stage)) + 1))
    values = whole_dollars(appraisal.model.estimate(scope, ranges=False).total)
    values = values.reshape(len(names) + 1, size)
    for at in range(1, len(names)):
        values[at] = np.where(np.isnan(values[at]), values[at - 1], values[at])
    return Adjustments(names, values[0], np.diff(values, axis=0).T)
