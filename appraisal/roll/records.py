"""What a roll reads from its parcels without a model: their classes, ids and other roles."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.approaches.stated_values import prior_values, to_market_level
from appraisal.arrays import FloatArray, IntArray, TextArray
from appraisal.dictionary.applying import apply_dictionary
from appraisal.errors import error_context
from appraisal.formula.conditions import evaluate_condition
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.flags import (
    Flag,
    FlagCode,
    Severity,
)
from appraisal.formula.functions import parse_expression
from appraisal.formula.identity import id_columns, read_parcel_ids
from appraisal.preparation.edits import CellCorrection, EditContext, apply_edits
from appraisal.roll.plan import RollPlan
from appraisal.roll.schema import NEIGHBORHOOD, NO_CLASS
from appraisal.tables.dates import date_to_day
from appraisal.tables.table import SetAsideRow, Table
from appraisal.valuation.amounts import ratio_to_prior
from appraisal.valuation.ids import KEY_SEPARATOR
from appraisal.valuation.outcomes import (
    broken_row_outcome,
)


def plan_evaluator(plan: RollPlan, table: Table) -> Evaluator:
    """Return an evaluator that counts ages to the plan's valuation date."""
    return Evaluator(table, None, date_to_day(plan.valuation_date) if plan.valuation_date else None)


def apply_plan_edits(plan: RollPlan, parcels: Table) -> Table:
    """Return the parcels as the plan's dictionary reads them, and with its edits made."""
    # With no id, a correction names a row of the sales file.
    edits = [edit for edit in plan.edits if plan.roles.id or not isinstance(edit, CellCorrection)]
    context = EditContext(plan.roles.id_expressions, partial(plan_evaluator, plan))
    return apply_edits(apply_dictionary(parcels, plan.dictionary), edits, context)


def classify_parcels(plan: RollPlan, parcels: Table) -> tuple[IntArray, list[Flag]]:
    """Return the position of each row's class, and flags for the rows that have none."""
    classes = np.full(len(parcels), NO_CLASS)
    remaining = np.ones(len(parcels), bool)
    flags: list[Flag] = []
    described = apply_plan_edits(plan, parcels)
    for index, property_class in enumerate(plan.classes):
        with error_context("the condition on the parcels"):
            condition = parse_expression(property_class.where or "1")
            truth, blanks = evaluate_condition(plan_evaluator(plan, described), condition)
        flags += [flag.among(remaining) for flag in blanks]
        classes[remaining & (truth == 1)] = index
        remaining &= truth == 0  # where it is unknown, the next model must not take the row
    return classes, [*flags, Flag(Severity.ERROR, FlagCode.NO_MODEL, np.flatnonzero(remaining))]


def read_priors(plan: RollPlan, described: Table) -> tuple[FloatArray, FloatArray | None]:
    """Return the prior values as the file states them, and their land if it splits them."""
    stated = prior_values(plan.dictionary)
    if plan.roles.prior_value:
        totals = described.column(plan.roles.prior_value).values
    elif stated and not stated.value:
        totals = stated.read_total(described)
    else:
        return np.full(len(described), np.nan), None
    if not (stated and stated.has_land_value):
        return totals, None
    return totals, stated.read_land(described, totals).clip(0, np.maximum(totals, 0))


def prior_land_shares(plan: RollPlan, parcels: Table) -> FloatArray:
    """Return the land's share of each prior value, or NaN where it is not known."""
    priors, land = read_priors(plan, apply_dictionary(parcels, plan.dictionary))
    return ratio_to_prior(np.nan if land is None else land, priors)


def file_columns(plan: RollPlan, parcels: Table, classes: IntArray) -> dict[str, Any]:
    """Return the ledger's columns that are copied from the parcels file."""
    roles = plan.roles
    ids = id_columns(parcels, roles.id_expressions).values()
    labels = read_parcel_ids(parcels, roles.id_expressions)
    parcels = apply_dictionary(parcels, plan.dictionary)

    def to_column(values: FloatArray) -> pa.Array:
        return pa.array(np.ascontiguousarray(values), from_pandas=True)

    def numbers(name: str) -> pa.Array:
        return to_column(parcels.column(name).values if name else np.full(len(parcels), np.nan))

    blank = pa.nulls(len(parcels), pa.string())
    levels = np.array([rules.prior_level or 1 for rules in plan.class_rules])[classes]
    priors, prior_land = read_priors(plan, parcels)
    columns = {
        "parcel": labels,
        **dict(zip(plan.id_columns, ids, strict=True)),
        NEIGHBORHOOD: parcels.column(roles.neighborhood).text if roles.neighborhood else blank,
        "prior": to_column(to_market_level(priors, levels)),
        "x": numbers(roles.longitude),
        "y": numbers(roles.latitude),
        "unit": _unit_keys(plan, parcels, classes),
    }
    if plan.rules.size_column:
        columns["size"] = numbers(plan.rules.size_column)
    if prior_land is not None:
        columns["prior_land"] = to_column(to_market_level(prior_land, levels))
    if plan.district:
        columns["district"] = parcels.column(plan.district).text
    return columns


def _unit_keys(plan: RollPlan, parcels: Table, classes: IntArray) -> TextArray:
    """Return a key that identical units share, by the rules of each row's class."""
    keys = pa.nulls(len(parcels), pa.string())
    by_class = [rules.identical_columns for rules in plan.class_rules]
    for names in filter(None, dict.fromkeys(by_class)):
        cells = [pc.utf8_lower(parcels.column(name).clean_text) for name in names]
        applies = np.array([own == names for own in by_class])[classes]
        keys = pc.if_else(applies, pc.binary_join_element_wise(*cells, KEY_SEPARATOR), keys)
    return keys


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
