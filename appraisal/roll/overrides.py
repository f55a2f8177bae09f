"""What appraisers decide about values. They go by parcel id, so they outlast a re-run."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from appraisal import formatting
from appraisal.arrays import TextArray
from appraisal.errors import AppraisalError
from appraisal.tables.text import distinct
from appraisal.valuation.cells import floats
from appraisal.valuation.values import LARGEST_VALUE, with_columns

Kind: TypeAlias = Literal["value", "factor", "accept"]
LEAST_FACTOR, MOST_FACTOR = 0.1, 10
# In order of time. An acceptance's amount is the model's value that was accepted.
OVERRIDES = pa.schema({"parcel": pa.string(), "kind": pa.string(), "amount": pa.float64()})
DECIDED = ("factor", "fixed", "accepted")


def override(kind: Kind, entries: pa.Table, amount: float = 0) -> pa.Table:
    """For the parcels of those ledger entries."""
    if kind == "value" and not (1 <= amount < LARGEST_VALUE and amount % 1 == 0):
        raise AppraisalError("A value is a whole number of dollars, above zero.")
    if kind == "factor" and not LEAST_FACTOR <= amount <= MOST_FACTOR:
        limits = " to ".join(map(formatting.quantity, (LEAST_FACTOR, MOST_FACTOR)))
        raise AppraisalError(f"A factor is from {limits}. For 5% less, type 0.95.")
    entries = entries.filter(has_id(entries["parcel"]))
    if not len(entries):
        raise AppraisalError("That would change no parcel. It needs a parcel that has an id.")
    parcels = entries["parcel"] if kind == "accept" else entries["parcel"].unique()
    amounts = _accepted(entries) if kind == "accept" else np.full(len(parcels), float(amount))
    return pa.table([parcels, pa.repeat(kind, len(parcels)), amounts], schema=OVERRIDES)


def overlay(entries: pa.Table, overrides: Sequence[pa.Table] = ()) -> pa.Table:
    """Factors multiply, and the latest value stands. An acceptance lapses if the value moves."""
    size, every = len(entries), pa.concat_tables([OVERRIDES.empty_table(), *overrides])
    factor, fixed, accepted = np.ones(size), np.full(size, np.nan), np.zeros(size, bool)
    if len(every):
        own, parcels = distinct(every["parcel"])
        codes = np.asarray(pc.index_in(entries["parcel"], parcels).fill_null(-1))
        amounts = floats(every["amount"])
        factors, values, acceptances = (
            np.flatnonzero(pc.equal(every["kind"], kind)) for kind in ("factor", "value", "accept")
        )
        # The last place in each is for the parcels that have none.
        product, latest = np.ones(len(parcels) + 1), np.full(len(parcels) + 1, -1)
        np.multiply.at(product, own[factors], amounts[factors])
        np.maximum.at(latest, own[values], values)
        factor, fixed = product[codes], np.append(amounts, np.nan)[latest[codes]]
        if len(acceptances):
            rows = np.flatnonzero(codes >= 0)
            pairs = pd.MultiIndex.from_arrays([codes[rows], floats(_accepted(entries))[rows]])
            wanted = pd.MultiIndex.from_arrays([own[acceptances], amounts[acceptances]])
            accepted[rows] = pairs.isin(wanted)
    return with_columns(entries, factor=factor, fixed=fixed, accepted=accepted)


def has_id(parcels: TextArray) -> TextArray:
    return pc.not_equal(pc.utf8_trim(parcels, "-"), "")


def _accepted(entries: pa.Table) -> pa.ChunkedArray:
    return entries["model_value"].fill_null(0).cast(pa.float64())
