"""Appraisers' decisions about values. They go by parcel id, so they carry over to a new roll."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import FloatArray, TextArray
from appraisal.errors import AppraisalError
from appraisal.tables.text import factorize_text
from appraisal.valuation.amounts import MAX_VALUE, to_floats
from appraisal.valuation.cells import set_columns

OverrideKind: TypeAlias = Literal["value", "factor", "accept"]
MIN_FACTOR = 0.1
MAX_FACTOR = 10
# Rows are in order of time. An acceptance's amount is the model's value that was accepted.
OVERRIDE_SCHEMA = pa.schema({"parcel": pa.string(), "kind": pa.string(), "amount": pa.float64()})


def make_overrides(kind: OverrideKind, entries: pa.Table, amount: float = 0) -> pa.Table:
    """Return a table of overrides for the parcels of these ledger entries."""
    if kind == "value" and not (1 <= amount < MAX_VALUE and amount % 1 == 0):
        raise AppraisalError("A value is a whole number of dollars, above zero.")
    if kind == "factor" and not MIN_FACTOR <= amount <= MAX_FACTOR:
        raise AppraisalError(f"A factor is from {MIN_FACTOR} to {MAX_FACTOR}; 0.95 is 5% less.")
    entries = entries.filter(has_id(entries["parcel"]))
    if not len(entries):
        raise AppraisalError("No parcel would change. Select at least one that has an id.")
    if kind == "accept":
        parcels, amounts = entries["parcel"], _model_values(entries)
    else:
        parcels = entries["parcel"].unique()
        amounts = np.full(len(parcels), float(amount))
    return pa.table([parcels, pa.repeat(kind, len(parcels)), amounts], schema=OVERRIDE_SCHEMA)


def attach_overrides(entries: pa.Table, overrides: Sequence[pa.Table] = ()) -> pa.Table:
    """Set the entries' `factor`, `fixed` and `accepted` columns, which the rules then apply.

    Factors multiply, the latest value wins, and an acceptance lapses if the model's value changes.
    """
    factor = np.ones(len(entries))
    fixed = np.full(len(entries), np.nan)
    accepted = np.zeros(len(entries), bool)
    table = pa.concat_tables([OVERRIDE_SCHEMA.empty_table(), *overrides])
    if len(table):
        amounts = to_floats(table["amount"])
        # Number the parcels that have an override. An entry with none gets -1, which indexes an
        # extra last item in each array below.
        override_codes, parcels = factorize_text(table["parcel"])
        entry_codes = np.asarray(pc.index_in(entries["parcel"], parcels).fill_null(-1))

        factors = np.flatnonzero(pc.equal(table["kind"], "factor"))
        products = np.ones(len(parcels) + 1)
        np.multiply.at(products, override_codes[factors], amounts[factors])
        factor = products[entry_codes]

        values = np.flatnonzero(pc.equal(table["kind"], "value"))
        latest = np.full(len(parcels) + 1, -1)
        np.maximum.at(latest, override_codes[values], values)
        fixed = np.append(amounts, np.nan)[latest[entry_codes]]

        acceptances = np.flatnonzero(pc.equal(table["kind"], "accept"))
        if len(acceptances):
            rows = np.flatnonzero(entry_codes >= 0)
            current = pd.MultiIndex.from_arrays([entry_codes[rows], _model_values(entries)[rows]])
            pairs = pd.MultiIndex.from_arrays([override_codes[acceptances], amounts[acceptances]])
            accepted[rows] = current.isin(pairs)
    return set_columns(entries, factor=factor, fixed=fixed, accepted=accepted)


def has_id(parcels: TextArray) -> TextArray:
    """Return a mask of the parcel labels in which some part of the id is not blank."""
    return pc.not_equal(pc.utf8_trim(parcels, "-"), "")


def _model_values(entries: pa.Table) -> FloatArray:
    return to_floats(entries["model_value"].fill_null(0))
