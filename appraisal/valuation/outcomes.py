"""Turn a model's estimates and flags into each parcel's value, range, status and reason.

A row's `reason` lists all of its problems in detail. Its `cause` is the general form of the
first, such as "area is blank", under which parcels are counted and filtered.
"""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal import formatting
from appraisal.approaches.protocol import ValuationModel, ValueEstimate
from appraisal.arrays import BoolArray, FloatArray, TextArray
from appraisal.formula.flags import NO_RESULT, UNCOVERED_CODES, Flag, FlagCode, Severity, flagged
from appraisal.tables.groups import group_codes, is_first_in_group
from appraisal.tables.table import SetAsideRow, Table
from appraisal.tables.text import factorize_text, join_text
from appraisal.valuation.amounts import MAX_VALUE, round_to_dollars
from appraisal.valuation.cells import set_columns

OUTCOME_COLUMNS = ("value", "low", "high", "status", "reason")
_MAX_HIGH_TO_VALUE = 3  # a range that reaches above this multiple of the value needs review


class ValueStatus(StrEnum):
    """Whether a parcel has a value, and whether that value needs review."""

    OK = "ok"
    REVIEW = "review"
    UNVALUED = "unvalued"


def has_status(statuses: TextArray, status: ValueStatus) -> BoolArray:
    return np.asarray(pc.equal(statuses, status))


def build_outcomes(
    model: ValuationModel | None, parcels: Table, estimate: ValueEstimate, warnings: list[Flag]
) -> pa.Table:
    """Return the row, OUTCOME_COLUMNS and cause, and land and building if the estimate has them.

    `model` is None for an approach that was not fitted to sales, which may give a value of zero.
    """
    size = len(parcels)
    values = round_to_dollars(estimate.total)
    flags = [*estimate.flags, _flag_impossible_values(estimate, values, least=1 if model else 0)]
    flags += [*(_flag_implausible_values(model, estimate, values) if model else ()), *warnings]
    flags = _only_coverage_where_uncovered(flags, size)
    # Errors are listed first, and an unknown cell before whatever follows from it.
    flags.sort(key=lambda f: (f.severity is Severity.WARNING, f.code is not FlagCode.UNKNOWN_VALUE))
    unvalued = flagged(flags, size, *NO_RESULT)
    status_positions = np.where(unvalued, 2, flagged(flags, size, Severity.WARNING))

    def to_column(amounts: FloatArray | None) -> pa.Array:
        if amounts is None:
            return pa.nulls(size, pa.int64())
        is_blank = unvalued if model else unvalued | np.isnan(amounts)
        amounts = np.minimum(np.fmax(np.floor(amounts + 0.5), 0), 2**62)
        return pa.array(amounts.astype(np.int64), mask=is_blank)

    columns = {
        "row": parcels.row_numbers.astype(np.int64),
        "value": to_column(estimate.total),
        "low": to_column(estimate.columns.get("low")),
        "high": to_column(estimate.columns.get("high")),
        "status": pa.array(list(ValueStatus)).take(status_positions),
    }
    columns["reason"], columns["cause"] = describe_flags(flags, size)
    if "land" in estimate.columns:
        land = np.clip(round_to_dollars(estimate.columns["land"]), 0, np.maximum(values, 0))
        columns |= {"land": to_column(land), "building": to_column(values - land)}
    return pa.table(columns)


def find_uncovered(flags: Sequence[Flag], size: int) -> BoolArray:
    """Return a mask of the rows that get no value because the model does not cover them."""
    return flagged([flag for flag in flags if flag.code in UNCOVERED_CODES], size, *NO_RESULT)


def _only_coverage_where_uncovered(flags: list[Flag], size: int) -> list[Flag]:
    """Drop an uncovered parcel's other flags. It is no news that a shop has no bedrooms."""
    uncovered = find_uncovered(flags, size)
    if not uncovered.any():
        return flags
    return [flag if flag.code in UNCOVERED_CODES else flag.among(~uncovered) for flag in flags]


def _flag_impossible_values(estimate: ValueEstimate, values: FloatArray, least: int) -> Flag:
    has_result = ~flagged(estimate.flags, len(values), *NO_RESULT)
    impossible = np.flatnonzero(has_result & ~((values >= least) & (values < MAX_VALUE)))
    amounts = pa.array([formatting.dollars(amount) for amount in values[impossible]], pa.string())
    subject = "The model gives " if least else "The file gives "
    details = join_text(subject, amounts, ", which cannot be a value")
    return Flag(Severity.ERROR, FlagCode.IMPOSSIBLE_VALUE, impossible, details=details)


def _flag_implausible_values(
    model: ValuationModel, estimate: ValueEstimate, values: FloatArray
) -> list[Flag]:
    positive = values > 0
    flags = []

    def warn(code: FlagCode, mask: BoolArray, content: str = "") -> None:
        flags.append(Flag(Severity.WARNING, code, np.flatnonzero(mask), content=content))

    floor = model.basis.low_price / 2
    warn(FlagCode.LOW_VALUE, positive & (values < floor), formatting.dollars(floor))
    wide = estimate.columns["high"] > _MAX_HIGH_TO_VALUE * estimate.total
    warn(FlagCode.WIDE_RANGE, positive & wide, str(_MAX_HIGH_TO_VALUE))
    if not model.basis.converged:
        warn(FlagCode.NOT_CONVERGED, np.ones(len(values), bool))
    if (land := estimate.columns.get("land")) is not None:
        warn(FlagCode.NEGATIVE_COMPONENT, positive & ((land < 0) | (land > estimate.total)))
    return flags


def describe_flags(flags: Sequence[Flag], size: int) -> tuple[TextArray, TextArray]:
    """Return each row's reason and cause. Both are null for a row with no flag."""
    flags = [flag for flag in flags if len(flag.rows)]
    if not flags:
        return pa.nulls(size, pa.string()), pa.nulls(size, pa.string())
    flag_causes, causes = factorize_text(pa.array([flag.message for flag in flags]))
    # These have an item for each row of each flag.
    rows = np.concatenate([flag.rows for flag in flags])
    item_causes = np.repeat(flag_causes, [len(flag.rows) for flag in flags])
    messages = pa.chunked_array([flag.row_messages() for flag in flags]).combine_chunks()
    # Two terms may flag the same cell, so keep one item for each row and cause.
    items = np.flatnonzero(is_first_in_group(group_codes(rows, item_causes)))
    items = items[np.argsort(rows[items], kind="stable")]
    offsets = np.append(0, np.cumsum(np.bincount(rows[items], minlength=size)))
    unflagged = offsets[:-1] == offsets[1:]
    texts = messages.take(items).fill_null("")
    by_row = pa.ListArray.from_arrays(offsets, texts, mask=pa.array(unflagged))
    first_causes = item_causes[items[np.minimum(offsets[:-1], len(items) - 1)]]
    return pc.binary_join(by_row, "; "), causes.take(pa.array(first_causes, mask=unflagged))


def add_warning(outcomes: pa.Table, mask: BoolArray, cause: str) -> pa.Table:
    """Add a reason to the masked rows, which then need review unless they are unvalued."""
    if not mask.any():
        return outcomes
    was_ok = has_status(outcomes["status"], ValueStatus.OK)
    reasons = pc.coalesce(pc.binary_join_element_wise(outcomes["reason"], cause, "; "), cause)
    return set_columns(
        outcomes,
        status=pc.if_else(mask & was_ok, ValueStatus.REVIEW, outcomes["status"]),
        reason=pc.if_else(mask, reasons, outcomes["reason"]),
        cause=pc.if_else(mask, pc.coalesce(outcomes["cause"], cause), outcomes["cause"]),
    )


def broken_row_outcome(broken: SetAsideRow) -> dict[str, Any]:
    """List a row whose cells do not line up as unvalued, since it is still somebody's parcel."""
    reason = f"Row {broken.row} {broken.reason}"
    return {"status": ValueStatus.UNVALUED, "reason": reason, "cause": f"The row {broken.reason}"}
