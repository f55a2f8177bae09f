"""Compare an exported model's values with the roll's, and give a reason for each difference."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import BoolArray, FloatArray
from appraisal.formula.flags import FlagCode
from appraisal.preparation.edits import CellCorrection
from appraisal.roll.valuation import OpenRoll
from appraisal.tables.table import Table
from appraisal.valuation.amounts import to_dollar_column, to_floats
from appraisal.valuation.outcomes import ValueStatus, has_status

# The ledger's steps that no formula can reproduce, each with its wording in the file.
_ROLL_ONLY_STEPS = {
    "by_override": "An appraiser's override",
    "by_factor": "An appraiser's factor",
    "by_buildings": "Several buildings on one parcel",
    "by_identical": "Equal values for identical units",
    "by_prior": "It keeps its prior value",
}
_MAX_DOLLARS = 2**62  # a wild value must still fit in an integer


@dataclass(frozen=True)
class ExportSummary:
    """How closely an exported model reproduces the roll."""

    parcels: int
    matching: int  # to the dollar, or unvalued in both
    roll_total: int
    export_total: int
    reasons: dict[str, tuple[int, int]]  # the number of parcels, and their largest difference
    in_workbook: int | None = None  # the number of parcels that a workbook had room for


def reconcile_export(
    roll: OpenRoll,
    class_index: int,
    model_key: int,
    parcels: Table,
    exported: FloatArray,
    rates_are_rounded: bool,
) -> pa.Table:
    """Return each parcel's two values, their difference, and the first reason that applies."""
    exported_model_values, exported_values = exported.T
    names = ["parcel", "value", "model_value", "model_status", *_ROLL_ONLY_STEPS]
    entries = roll.ledger.entries(parcels.row_numbers, names)
    model_values, values = to_floats(entries["model_value"]), to_floats(entries["value"])
    differences = np.nan_to_num(exported_values) - np.nan_to_num(values)
    edits = roll.estimator.estimator_for(model_key).edits
    corrected_ids = [edit.parcel for edit in edits if isinstance(edit, CellCorrection)]
    corrected = np.asarray(pc.is_in(entries["parcel"], pa.array(corrected_ids, pa.string())))
    # A substitution is a warning, so a parcel whose status is ok cannot have had one.
    suspect = (differences != 0) & ~has_status(entries["model_status"], ValueStatus.OK)
    substituted = _find_substitutions(roll, class_index, model_key, parcels, suspect)
    reasons = {text: np.asarray(entries[step]) != 0 for step, text in _ROLL_ONLY_STEPS.items()}
    reasons |= {
        "A correction to its data, which the export does not make": corrected,
        "The roll used a typical sale's cell": substituted,
        "The model does not value it": np.isnan(model_values) & (values == 0),
        "The roll leaves it unvalued": np.isnan(model_values) & np.isnan(values),
        "The rates are rounded": rates_are_rounded & (exported_model_values != model_values),
        "Unexplained": np.ones(len(values), bool),
    }
    first_reason = pa.array(np.argmax(list(reasons.values()), axis=0), mask=differences == 0)
    columns = {
        "parcel": entries["parcel"],
        "roll value": entries["value"],
        "exported value": to_dollar_column(np.minimum(exported_values, _MAX_DOLLARS)),
        "difference": to_dollar_column(np.minimum(differences, _MAX_DOLLARS)),
        "reason": pa.array(list(reasons)).take(first_reason),
    }
    return pa.table(columns)


def _find_substitutions(
    roll: OpenRoll, class_index: int, key: int, parcels: Table, suspect: BoolArray
) -> BoolArray:
    """Mask the parcels given a typical cell. The ledger has no flags, so value suspects again."""
    substituted = np.zeros(len(parcels), bool)
    positions = np.flatnonzero(suspect)
    if len(positions) and roll.plan.typical_sales.get(key):
        for flag in roll.estimator.apply_model(key, parcels.take(positions), class_index).warnings:
            if flag.code is FlagCode.TYPICAL_SUBSTITUTED:
                substituted[positions[flag.rows]] = True
    return substituted


def summarize_export(table: pa.Table) -> ExportSummary:
    sizes = pa.table({"reason": table["reason"], "size": pc.abs(table["difference"])}).drop_null()
    groups = sizes.group_by("reason").aggregate([("size", "count"), ("size", "max")])
    rows = groups.sort_by("reason").to_pylist()
    return ExportSummary(
        parcels=len(table),
        matching=len(table) - len(sizes),
        roll_total=pc.sum(table["roll value"]).as_py() or 0,
        export_total=pc.sum(table["exported value"]).as_py() or 0,
        reasons={row["reason"]: (row["size_count"], row["size_max"]) for row in rows},
    )
