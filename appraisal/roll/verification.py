"""Recompute a roll from its parcels, models and overrides, and check it to the dollar."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.progress import Progress, no_progress
from appraisal.roll.ledger import Ledger, join_entries
from appraisal.roll.valuation import OpenRoll, compute_ledger
from appraisal.tables.text import join_text
from appraisal.valuation.amounts import to_floats
from appraisal.valuation.parcel_rows import AMOUNT_COLUMNS
from appraisal.valuation.totals import compute_totals

_MAX_EXAMPLES = 20


@dataclass(frozen=True)
class RollVerification:
    parcels: int
    total_value: int  # as recomputed
    differing: int
    examples: list[dict[str, Any]]  # of those: the row, parcel, and stored and recomputed values
    sealed: bool | None  # whether the stored values are those that were signed; None in a draft
    agrees: bool


def compute_seal(ledger: Ledger) -> str:
    """Return the SHA-256 of a line for each row: its parcel, value, land, building and assessed."""
    digest = hashlib.sha256()
    for batch in ledger.table(["parcel", *AMOUNT_COLUMNS]).to_batches(2**16):
        cells = [column.cast(pa.string()) for column in batch.columns]
        lines = join_text(join_text(*cells, separator=","), "\n")
        text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")
        digest.update(text[0].as_buffer())
    return digest.hexdigest()


def verify_roll(
    roll: OpenRoll,
    changes: pa.Table,
    overrides: Sequence[pa.Table],
    seal: str = "",
    progress: Progress = no_progress,
) -> RollVerification:
    """Compare the roll's ledger with a recomputed one, and with the seal if it is signed."""
    names = ["row", "parcel", *AMOUNT_COLUMNS]
    recomputed, _ = compute_ledger(roll.estimator, roll.file, changes, overrides, progress)
    both = join_entries(roll.ledger.table(names), recomputed.select(names), "_new")
    differs = np.zeros(len(both), bool)
    for name in AMOUNT_COLUMNS:
        differs |= np.not_equal(both[name].fill_null(-1), both[f"{name}_new"].fill_null(-1))
    mismatches = both.filter(differs).select(["row", "parcel", "value", "value_new"])
    mismatches = mismatches.rename_columns({"value": "stored", "value_new": "recomputed"})
    sealed = compute_seal(roll.ledger) == seal if seal else None
    return RollVerification(
        parcels=compute_totals(recomputed).parcels,
        total_value=int(np.nansum(to_floats(recomputed["value"]))),
        differing=len(mismatches),
        examples=mismatches.slice(0, _MAX_EXAMPLES).to_pylist(),
        sealed=sealed,
        agrees=not len(mismatches) and sealed is not False,
    )
