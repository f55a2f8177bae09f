"""Changes to a roll's parcels: edited cells, new parcels and retired ones."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import BoolArray, IntArray, TextArray
from appraisal.dictionary.applying import retype_column, unknown_cells
from appraisal.dictionary.definitions import ColumnDefinition, DataDictionary
from appraisal.errors import AppraisalError
from appraisal.roll.plan import RollPlan
from appraisal.tables.column import Column
from appraisal.tables.table import Table
from appraisal.valuation.cells import parse_cells, replace_cells

# A row for each changed cell, in order of time. With no column, `new` is ADDED or RETIRED.
CHANGE_SCHEMA = pa.schema(
    {"row": pa.int64(), "column": pa.string(), "old": pa.string(), "new": pa.string()}
)
ADDED = "added"
RETIRED = "retired"


def parcel_events(rows: IntArray, event: str) -> pa.Table:
    """Return the changes that record these rows as ADDED or RETIRED."""
    blank, events = pa.repeat("", len(rows)), pa.repeat(event, len(rows))
    return pa.table([rows.astype(np.int64), blank, blank, events], schema=CHANGE_SCHEMA)


def rows_with_event(changes: pa.Table, event: str) -> IntArray:
    wanted = pc.and_(pc.equal(changes["column"], ""), pc.equal(changes["new"], event))
    return np.asarray(changes["row"].filter(wanted))


def apply_changes(parcels: Table, changes: pa.Table) -> Table:
    """Return the parcels with the changes made. Each column is changed when it is first read."""
    if not len(changes):
        return parcels
    added, retired = rows_with_event(changes, ADDED), rows_with_event(changes, RETIRED)
    # Not np.union1d, which takes a second for each million rows.
    new_rows = np.unique(added[~np.isin(added, parcels.row_numbers)])
    rows = np.append(parcels.row_numbers, new_rows)
    order = np.argsort(rows, kind="stable")
    order = order[~np.isin(rows[order], retired)]
    rows = rows[order]
    sources = np.where(order < len(parcels), order, -1)
    changes = changes.filter(np.isin(changes["row"], rows))

    def load(name: str) -> Column:
        column = parcels.column(name)
        if not len(column):  # take_or_blank needs at least one cell
            column = parse_cells(column, pa.array([""]))
        if len(new_rows) or len(retired) or not len(parcels):
            column = column.take_or_blank(sources)
        edits = changes.filter(pc.equal(changes["column"], name))
        if not len(edits):
            return column
        return replace_cells(column, np.searchsorted(rows, edits["row"]), edits["new"])

    resolved = {*added.tolist(), *retired.tolist()}  # a broken row can be replaced or retired
    set_aside = tuple(row for row in parcels.set_aside if row.row not in resolved)
    return replace(parcels, row_numbers=rows, load=load, set_aside=set_aside)


def cell_changes(
    column: Column,
    rows: IntArray,
    cells: TextArray,
    mask: BoolArray,
    dictionary: DataDictionary,
    file: Table | None = None,
) -> pa.Table:
    """Return a change for each masked cell that differs. An error names its row in any `file`."""
    definition = dictionary.get(column.name) or ColumnDefinition(name=column.name)
    column = retype_column(column, definition)
    new = parse_cells(column, cells)
    if new.ambiguity:
        raise AppraisalError(f"Write the date in {column.name} year first, like 2024-01-31.")
    unreadable = new.unreadable() & mask & ~unknown_cells(new, definition)
    if unreadable.any():
        first = int(unreadable.argmax())
        place = "" if file is None else f"Row {file.row_numbers[first]}: "
        expected = "yes or no" if column.kind == "boolean" else f"a {column.kind}"
        raise AppraisalError(f'{place}"{cells[first]}" in {column.name} is not {expected}.')
    before, after = column.clean_text.fill_null(""), new.clean_text.fill_null("")
    columns = [rows.astype(np.int64), pa.repeat(column.name, len(rows)), before, after]
    differs = np.asarray(pc.not_equal(before, after))
    return pa.table(columns, schema=CHANGE_SCHEMA).filter(mask & differs)


def changes_to_record(record: Table, cells: Mapping[str, str], plan: RollPlan) -> pa.Table:
    """Return the changes that give one parcel these cells, in the file's units. Empty is blank."""
    if not len(record):
        raise AppraisalError("Its row is broken. Upload its whole record in a file of changes.")
    by_column = [
        cell_changes(
            record.column(name),
            record.row_numbers,
            pa.array([cell]),
            np.ones(1, bool),
            plan.dictionary,
        )
        for name, cell in cells.items()
    ]
    changes = pa.concat_tables([CHANGE_SCHEMA.empty_table(), *by_column])
    if set(changes["column"].to_pylist()) & set(plan.roles.id):
        raise AppraisalError("An id cannot be edited. Retire the parcel, and add the new id.")
    return changes
