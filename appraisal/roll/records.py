"""What a roll reads from its parcels without a model: their classes, ids and other roles."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import IntArray
from appraisal.dictionary.applying import apply_dictionary
from appraisal.errors import error_context
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.flags import (
    Flag,
    FlagCode,
    Severity,
)
from appraisal.formula.functions import parse_expression
from appraisal.formula.identity import id_columns, read_parcel_ids
from appraisal.roll.plan import RollPlan
from appraisal.roll.schema import NEIGHBORHOOD, NO_CLASS
from appraisal.sales.description import compared_with_zero
from appraisal.tables.table import SetAsideRow, Table
from appraisal.valuation.ids import KEY_SEPARATOR
from appraisal.valuation.outcomes import (
    broken_row_outcome,
)


def classify_parcels(plan: RollPlan, parcels: Table) -> tuple[IntArray, list[Flag]]:
    """Return the position of each row's class, and flags for the rows that have none."""
    classes = np.full(len(parcels), NO_CLASS)
    remaining = np.ones(len(parcels), bool)
    flags: list[Flag] = []
    described = apply_dictionary(parcels, plan.dictionary)
    for index, property_class in enumerate(plan.classes):
        with error_context("the condition on the parcels"):
            condition = parse_expression(property_class.where or "1")
            # "area = 0" asks for the zeros, as of vacant land, so there they are not unknown.
            tested = [described.column(n).as_written for n in compared_with_zero([condition])]
            evaluator = Evaluator(described.with_columns(tested))
            truth = evaluator.booleans(condition)
        flags += [flag.among(remaining) for flag in evaluator.pop_flags(np.isnan(truth))]
        classes[remaining & (truth == 1)] = index
        remaining &= truth == 0  # where it is unknown, the next model must not take the row
    return classes, [*flags, Flag(Severity.ERROR, FlagCode.NO_MODEL, np.flatnonzero(remaining))]


def file_columns(plan: RollPlan, parcels: Table) -> dict[str, Any]:
    """Return the ledger's columns that are copied from the parcels file."""
    roles, rules = plan.roles, plan.rules
    ids = id_columns(parcels, roles.id_expressions).values()
    labels = read_parcel_ids(parcels, roles.id_expressions)
    parcels = apply_dictionary(parcels, plan.dictionary)

    def numbers(name: str) -> pa.Array:
        values = parcels.column(name).values if name else np.full(len(parcels), np.nan)
        return pa.array(np.ascontiguousarray(values), from_pandas=True)

    blank = pa.nulls(len(parcels), pa.string())
    units = [pc.utf8_lower(parcels.column(name).clean_text) for name in rules.identical_columns]
    columns = {
        "parcel": labels,
        **dict(zip(plan.id_columns, ids, strict=True)),
        NEIGHBORHOOD: parcels.column(roles.neighborhood).text if roles.neighborhood else blank,
        "prior": numbers(roles.prior_value),
        "x": numbers(roles.longitude),
        "y": numbers(roles.latitude),
        "unit": pc.binary_join_element_wise(*units, KEY_SEPARATOR) if units else blank,
    }
    if rules.size_column:
        columns["size"] = numbers(rules.size_column)
    return columns


def broken_entry(plan: RollPlan, parcels: Table, broken: SetAsideRow) -> dict[str, Any]:
    """Return the ledger entry of a row whose cells do not line up with the header."""
    cells = dict(zip(parcels.names, broken.cells, strict=False))
    ids = [cells.get(name, "") for name in plan.roles.id]
    return (
        {"row": broken.row, "parcel": "-".join(ids) if ids else f"Row {broken.row}"}
        | {name: cell or None for name, cell in zip(plan.id_columns, ids, strict=True)}
        | {f"model_{name}": text for name, text in broken_row_outcome(broken).items()}
        | {"part": NO_CLASS, "extrapolated": False, "carried": False}
    )
