"""Changes to a roll's parcels: edited cells, new parcels and retired ones."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import BoolArray, IntArray, TextArray
from appraisal.errors import AppraisalError
from appraisal.tables.column import Column
from appraisal.tables.table import Table
from appraisal.valuation.cells import typed_like, with_cells

# A cell a row, in order of time. With no column, `new` says what became of the whole parcel.
CHANGES = pa.schema(
    {"row": pa.int64(), "column": pa.string(), "old": pa.string(), "new": pa.string()}
)
ADDED, RETIRED = "added", "retired"


def marks(rows: IntArray, event: str) -> pa.Table:
    blank, events = pa.repeat("", len(rows)), pa.repeat(event, len(rows))
    return pa.table([rows.astype(np.int64), blank, blank, events], schema=CHANGES)


def marked(changes: pa.Table, event: str) -> IntArray:
    wanted = pc.and_(pc.equal(changes["column"], ""), pc.equal(changes["new"], event))
    return np.asarray(changes["row"].filter(wanted))


def amended(parcels: Table, changes: pa.Table) -> Table:
    if not len(changes):
        return parcels
    added, retired = marked(changes, ADDED), marked(changes, RETIRED)
    # Not np.union1d, which takes a second for each million rows.
    filed, new = parcels.row_numbers, np.unique(added[~np.isin(added, parcels.row_numbers)])
    order = np.argsort(rows := np.r_[filed, new], kind="stable")
    order = order[~np.isin(rows[order], retired)]
    rows, sources = rows[order], np.where(order < len(filed), order, -1)
    changes = changes.filter(np.isin(changes["row"], rows))

    def load(name: str) -> Column:
        column, own = parcels.column(name), changes.filter(pc.equal(changes["column"], name))
        if not len(column):  # there is no cell to leave blank
            column = typed_like(column, pa.array([""]))
        if len(new) or len(retired) or not len(filed):
            column = column.take_or_blank(sources)
        if not len(own):
            return column
        return with_cells(column, np.searchsorted(rows, own["row"]), own["new"])

    mended = {*added.tolist(), *retired.tolist()}
    aside = tuple(row for row in parcels.set_aside if row.row not in mended)
    return replace(parcels, row_numbers=rows, load=load, set_aside=aside)


def cell_changes(column: Column, rows: IntArray, cells: TextArray, given: BoolArray) -> pa.Table:
    """The given cells that differ from the column's. One that it cannot hold is refused."""
    new = typed_like(column, cells)
    if new.question:
        raise AppraisalError(
            f"Write the date in {column.name} with its year first, like 2024-01-31."
        )
    if (wrong := new.unreadable() & given).any():
        kind = {"boolean": "yes or no"}.get(column.kind, f"a {column.kind}")
        raise Unreadable(at := int(wrong.argmax()), f'"{cells[at]}" in {column.name} is not {kind}')
    before, after = (each.clean_text.fill_null("") for each in (column, new))
    found = [rows.astype(np.int64), pa.repeat(column.name, len(rows)), before, after]
    return pa.table(found, schema=CHANGES).filter(given & np.asarray(pc.not_equal(before, after)))


class Unreadable(AppraisalError):  # noqa: N818
    def __init__(self, position: int, message: str) -> None:
        super().__init__(f"{message}.")
        self.position = position


def edit(record: Table, cells: Mapping[str, str], ids: tuple[str, ...]) -> pa.Table:
    """Of one parcel. An empty cell makes a blank."""
    if not len(record):
        raise AppraisalError(
            "Its row is broken. Upload a file of changes that has its whole record."
        )
    found = [
        cell_changes(record.column(name), record.row_numbers, pa.array([cell]), np.ones(1, bool))
        for name, cell in cells.items()
    ]
    changes = pa.concat_tables([CHANGES.empty_table(), *found])
    if set(changes["column"].to_pylist()) & set(ids):
        raise AppraisalError(
            "An id cannot be edited. Retire the parcel, and add it under the new id."
        )
    return changes
