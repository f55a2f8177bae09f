"""Combine a ledger's rows into parcels, so that a parcel with several buildings counts once."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import BoolArray, FloatArray, IntArray
from appraisal.tables.groups import group_codes, is_first_in_group
from appraisal.tables.text import factorize_text
from appraisal.valuation.amounts import nan_to_zero, to_dollar_column, to_floats
from appraisal.valuation.outcomes import ValueStatus, has_status

AMOUNT_COLUMNS = ("value", "land", "building", "assessed")
_OF_MAIN_ROW = ("district", "neighbourhood")
WHOLE_PARCEL_COLUMNS = ("shared", "by_buildings", "model_whole", "whole")
# What `combine_rows` reads. An earlier ledger lacks some of them.
PARCEL_COLUMNS = (
    *("row", "main_row", "parcel", "part", "parcel_class", "prior", "status", "cause"),
    *AMOUNT_COLUMNS,
    *WHOLE_PARCEL_COLUMNS,
    *_OF_MAIN_ROW,
)


def values_whole_parcel(entries: pa.Table) -> BoolArray:
    """Return a mask of the rows whose value is all of the parcel's, as its prior value is."""
    mask = pc.or_(pc.invert(entries["shared"]), pc.greater(entries["by_buildings"], 0))
    if "model_whole" in entries.column_names:
        mask = pc.or_(mask, entries["model_whole"].is_valid())
    if "whole" in entries.column_names:
        mask = pc.or_(mask, entries["whole"])
    return np.asarray(mask)


def is_merged(entries: pa.Table) -> BoolArray:
    """Return a mask of the rows whose parcel has its value in another row. They are not counted."""
    is_ok = pc.equal(entries["status"], ValueStatus.OK)
    return np.asarray(pc.and_(entries["value"].is_null(), is_ok))


def main_positions(entries: pa.Table) -> IntArray:
    """Return the position of each entry's main row. The entries are in order of row."""
    main = np.arange(len(entries))
    rows = np.flatnonzero(entries["shared"])
    if "main_row" in entries.column_names:
        main[rows] = np.searchsorted(entries["row"], np.asarray(entries["main_row"])[rows])
    elif len(rows):  # a version 1 ledger: the id's first row that is not merged into another
        rows = rows[np.argsort(is_merged(entries)[rows], kind="stable")]
        codes, ids = factorize_text(entries["parcel"].take(rows))
        is_first = is_first_in_group(group_codes(codes))
        first_rows = np.zeros(len(ids), np.intp)
        first_rows[codes[is_first]] = rows[is_first]
        main[rows] = first_rows[codes]
    return main


def sum_by_parcel(amounts: FloatArray, main: IntArray) -> FloatArray:
    """Return each parcel's total at its main row's position, or NaN if no row has an amount."""
    others = np.flatnonzero((main != np.arange(len(main))) & ~np.isnan(amounts))
    totals = amounts.copy()
    totals[main[others]] = nan_to_zero(totals[main[others]])
    np.add.at(totals, main[others], amounts[others])
    return totals


def parcel_priors(entries: pa.Table, main: IntArray) -> FloatArray:
    """Return each parcel's prior value at its main row's position.

    A file repeats it on each row, except that cards with ids of their own may each have a part.
    """
    priors = to_floats(entries["prior"]).copy()
    others = np.flatnonzero(main != np.arange(len(main)))
    if not len(others):
        return priors
    ids = entries["parcel"]
    is_card = np.asarray(pc.not_equal(ids.take(others), ids.take(main[others])))
    is_part = is_card & (priors[others] != priors[main[others]])
    priors[others[~is_part]] = np.nan
    return sum_by_parcel(priors, main)


def combine_rows(entries: pa.Table) -> pa.Table:
    """Return a row for each parcel, with the sums of its amounts and the worst of its statuses."""
    names = entries.column_names
    shared = np.asarray(entries["shared"])
    values = to_floats(entries["value"])
    columns = {name: entries[name] for name in _OF_MAIN_ROW if name in names}
    columns |= {name: entries[name] for name in ("status", "cause", "prior", *AMOUNT_COLUMNS)}
    columns["parcel_class"] = entries["parcel_class" if "parcel_class" in names else "part"]
    columns["whole"] = values_whole_parcel(entries)
    if not shared.any():
        zeros = np.zeros(len(entries), np.int64)
        return pa.table(columns | {"shared_value": zeros, "shared_rows": zeros})

    main = main_positions(entries)
    for name in AMOUNT_COLUMNS:
        columns[name] = to_dollar_column(sum_by_parcel(to_floats(entries[name]), main))
    columns["prior"] = parcel_priors(entries, main)
    columns["shared_value"] = pc.if_else(shared, columns["value"], 0)
    valued_rows = np.bincount(main, shared & ~np.isnan(values), len(main))
    columns["shared_rows"] = valued_rows.astype(np.int64)
    worst = _worst_rows(entries, main, np.flatnonzero(shared))
    columns |= {name: entries[name].take(worst) for name in ("status", "cause")}
    return pa.table(columns).filter(main == np.arange(len(main)))


def _worst_rows(entries: pa.Table, main: IntArray, shared_rows: IntArray) -> IntArray:
    """Return, at each main row's position, that of the parcel's row with the worst status."""
    statuses = entries["status"].take(shared_rows)
    rank = has_status(statuses, ValueStatus.OK) * 2 + has_status(statuses, ValueStatus.REVIEW)
    rows = shared_rows[np.lexsort((main[shared_rows] != shared_rows, rank))]
    rows = rows[is_first_in_group(group_codes(main[rows]))]
    worst = np.arange(len(main))
    worst[main[rows]] = rows
    return worst
