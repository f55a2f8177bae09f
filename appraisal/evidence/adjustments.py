"""The dollar adjustment that a model of any form makes for each difference between properties."""

from dataclasses import dataclass

import numpy as np

from appraisal.arrays import FloatArray
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import columns_in
from appraisal.tables.column import concat_columns
from appraisal.tables.names import name_key
from appraisal.tables.table import Table
from appraisal.valuation.amounts import round_to_dollars
from appraisal.valuation.cells import table_from_columns
from appraisal.valuation.estimator import ParcelEstimator


@dataclass(frozen=True)
class ModelAdjustments:
    """Each comparable's model value, and the adjustments that take it to the subject's."""

    model_values: FloatArray
    amounts: FloatArray  # a row per comparable; a column per characteristic, then any for location


def location_columns(appraisal: ParcelEstimator) -> list[str]:
    """Return the coordinate and id columns that a model reads to find a parcel's nearby sales."""
    spec = appraisal.model.specification
    expressions = filter(None, [spec.latitude, spec.longitude, spec.x, spec.y, *spec.id[-1:]])
    keys = {name_key(name) for text in expressions for name in columns_in(parse_expression(text))}
    return [name for name in appraisal.model_columns() if name_key(name) in keys]


def characteristic_columns(appraisal: ParcelEstimator) -> list[str]:
    """Return the columns that the model reads, other than those of location and sale date."""
    date = appraisal.model.specification.date_node
    date_columns = columns_in(date) if date else ()
    excluded = {name_key(name) for name in (*location_columns(appraisal), *date_columns)}
    return [name for name in appraisal.model_columns() if name_key(name) not in excluded]


def adjust_to_subject(
    appraisal: ParcelEstimator, comparables: Table, subject: Table
) -> ModelAdjustments:
    """Adjust the comparables sequentially. Both tables must already have the model's edits.

    At each step, one more characteristic is replaced with the subject's, and location comes last.
    The adjustment is the change in the model's value, in whole dollars. If the model cannot value
    a step, its adjustment is included in the next.
    """
    names = characteristic_columns(appraisal)
    step_by_column = {name: step for step, name in enumerate(names, 1)}
    step_by_column |= dict.fromkeys(location_columns(appraisal), len(names) + 1)
    last_step = max(step_by_column.values(), default=0)
    # All the steps are valued at once, in a table with a row for each step of each comparable.
    size = len(comparables)
    steps, positions = np.divmod(np.arange(size * (last_step + 1)), max(size, 1))
    columns = []
    for name in appraisal.model_columns():
        cells = concat_columns(
            [comparables.column(name), subject.column(name)]
        )  # the subject's is last
        columns.append(cells.take(np.where(steps >= step_by_column.get(name, 0), size, positions)))
    scope = appraisal.scope(table_from_columns(columns, np.arange(len(steps)) + 1))
    values = round_to_dollars(appraisal.model.estimate(scope, ranges=False).total)
    values = values.reshape(last_step + 1, size)
    for step in range(1, last_step):
        values[step] = np.where(np.isnan(values[step]), values[step - 1], values[step])
    return ModelAdjustments(values[0], np.diff(values, axis=0).T)
