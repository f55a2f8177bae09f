"""Recompute a roll from its parcels, models and overrides, and check it to the dollar."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.progress import Progress, no_progress
from appraisal.roll.ledger import Ledger, side_by_side
from appraisal.roll.valuation import OpenRoll, value_roll
from appraisal.tables.text import joined
from appraisal.valuation.cells import floats
from appraisal.valuation.totals import SUMMED

_EXAMPLES = 20


@dataclass(frozen=True)
class Difference:
    row: int
    parcel: str
    stored: int | None
    recomputed: int | None


@dataclass(frozen=True)
class Verdict:
    parcels: int
    total_value: int  # as recomputed
    differing: int
    examples: tuple[Difference, ...]
    sealed: bool | None  # whether the stored values are those that were signed; None in a draft
    agrees: bool


def seal_of(ledger: Ledger) -> str:
    """SHA-256 of a line for each row: its parcel, value, land, building and assessed value."""
    digest = hashlib.sha256()
    for batch in ledger.table(["parcel", *SUMMED]).to_batches(2**16):
        lines = joined(joined(*(c.cast(pa.string()) for c in batch.columns), between=","), "\n")
        whole = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")
        digest.update(whole[0].as_buffer())
    return digest.hexdigest()


def verify(
    roll: OpenRoll,
    changes: pa.Table,
    overrides: Sequence[pa.Table],
    seal: str = "",
    progress: Progress = no_progress,
) -> Verdict:
    names = ["row", "parcel", *SUMMED]
    entries = value_roll(roll.valuer, roll.file, changes, overrides, progress)[0]
    both = side_by_side(roll.ledger.table(names), entries.select(names))
    differs = np.zeros(len(both), bool)
    for name in SUMMED:
        one, other = (np.asarray(both[n].fill_null(-1)) for n in (name, f"{name} again"))
        differs |= one != other
    found = both.filter(differs).select(["row", "parcel", "value", "value again"])
    sealed = seal_of(roll.ledger) == seal if seal else None
    return Verdict(
        len(entries),
        int(np.nansum(floats(entries["value"]))),
        len(found),
        tuple(Difference(*each.values()) for each in found.slice(0, _EXAMPLES).to_pylist()),
        sealed,
        not len(found) and sealed is not False,
    )
