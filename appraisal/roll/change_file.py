"""Read a file of permits, splits and new parcels."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal import formatting
from appraisal.arrays import BoolArray, IntArray, TextArray
from appraisal.errors import AppraisalError
from appraisal.formula.identity import parcel_labels, without_zeros
from appraisal.roll.changes import ADDED, RETIRED, Unreadable, cell_changes, marks
from appraisal.roll.ledger import Revision
from appraisal.roll.valuation import OpenRoll
from appraisal.tables.table import Table
from appraisal.valuation.values import doubtful_ids, repeated

ACTION = "action"
CLEAR = "(blank)"
_ACTIONS = {
    "add": ("add", "added", "new"),
    "change": ("change", "changed", "update", "edit"),
    "retire": ("retire", "retired", "delete", "remove"),
}


@dataclass(frozen=True)
class ChangeFile:
    changes: pa.Table
    summary: str
    notes: list[str]


def read_changes(file: Table, roll: OpenRoll, rows_taken: int = 0) -> ChangeFile:
    """An empty cell leaves the roll's as it is. New parcels get rows past any that were taken."""
    ids = roll.plan.roles.id
    _check_shape(file, ids)
    labels, actions = parcel_labels(file, roll.plan.roles.id_expressions), _actions(file)
    rows = _rows(file, labels, roll)
    new, retired = rows < 0, actions["retire"]
    _refuse(file, labels, new & (retired | actions["change"]), "is not in the roll")
    _refuse(file, labels, ~new & actions["add"], "is in the roll already")
    rows[new] = max(roll.last_row, rows_taken) + 1 + np.arange(new.sum())
    records = roll.records(rows[~new])
    held = np.isin(rows, records.row_numbers)  # not so for a new parcel or a broken row
    sources = np.where(held, np.searchsorted(records.row_numbers, rows), -1)
    parcels = records if len(records) else roll.first_records()
    used = {name: own for name in file.names if (own := parcels.find(name))}
    cells = []
    for name, own in used.items():
        column, theirs = parcels.column(own).take_or_blank(sources), file.column(name)
        theirs.numbers()  # an open question about the file is not settled by a guess
        texts = theirs.clean_text if column.kind in ("number", "date") else theirs.text
        given = np.asarray(texts.is_valid()) & ~retired
        texts = pc.if_else(pc.equal(pc.utf8_lower(texts), CLEAR), "", texts)
        try:
            cells.append(cell_changes(column, rows, texts, given))
        except Unreadable as error:
            raise AppraisalError(f"Row {file.row_numbers[error.position]}: {error}") from error
    events = [marks(rows[~held & ~retired], ADDED), marks(rows[retired], RETIRED)]
    changes = pa.concat_tables([*events, *cells])
    if not len(changes):
        raise AppraisalError("The file changes nothing: each of its cells is as the roll has it.")
    touched = np.isin(rows, changes["row"])
    counts = {"changed": touched & ~new & ~retired, ADDED: new, RETIRED: retired}
    counts["already the same"] = ~touched
    unused = [name for name in file.names if name not in used and name != file.find(ACTION)]
    note = f"Not used, as the parcels file has no such column: {formatting.comma_list(unused)}."
    return ChangeFile(
        changes,
        ", ".join(f"{found.sum():,} {what}" for what, found in counts.items() if found.any()),
        [*file.remarks(), *[note] * bool(unused)],
    )


def still_overridden(revision: Revision) -> list[str]:
    """A new wing does not reach a value that an appraiser has set, and someone should know."""
    after = revision.after
    held = after["parcel"].filter(np.asarray(after["edited"]) & ~np.isnan(after["fixed"])).unique()
    return [f"Their overrides still stand: {formatting.comma_list(held.to_pylist(), 20)}."] * bool(
        len(held)
    )


def _check_shape(file: Table, ids: tuple[str, ...]) -> None:
    if not ids:
        raise AppraisalError("This roll's parcels have no id by which to match the changes.")
    if missing := [f'"{name}"' for name in ids if not file.find(name)]:
        raise AppraisalError(f"The file needs the parcel id, {formatting.comma_list(missing)}.")
    for row in file.set_aside:
        if row.broken:
            raise AppraisalError(f"Row {row.row} {row.reason}. Correct it, and upload it again.")
    for flag in doubtful_ids({name: file.column(name).text for name in ids})[:2]:
        if len(flag.rows):
            raise AppraisalError(f"Row {file.row_numbers[flag.rows[0]]}: {flag.message}.")


def _actions(file: Table) -> dict[str, BoolArray]:
    cells = file.column(ACTION).text if file.find(ACTION) else pa.nulls(len(file), pa.string())
    words = pc.utf8_lower(cells)
    found = {a: np.asarray(pc.is_in(words, pa.array(known))) for a, known in _ACTIONS.items()}
    if (wrong := np.asarray(cells.is_valid()) & ~np.any(list(found.values()), axis=0)).any():
        at = int(wrong.argmax())
        raise AppraisalError(
            f'Row {file.row_numbers[at]}: "{cells[at]}" must be add, change or retire.'
        )
    return found


def _rows(file: Table, labels: TextArray, roll: OpenRoll) -> IntArray:
    """Each parcel's row in the roll, or -1."""
    _refuse(file, labels, repeated(labels), "is in the file twice. Put its changes in one row")
    known = roll.ledger.column("parcel")
    found = np.asarray(pc.is_in(known, labels))
    ours, rows = known.filter(found), roll.ledger.rows[found]
    several = np.asarray(pc.is_in(labels, ours.filter(repeated(ours))))
    _refuse(
        file,
        labels,
        several,
        "has several rows. Edit each on its own page; retiring it takes a new parcels file",
    )
    at = np.asarray(pc.index_in(labels, ours).fill_null(-1))
    if (at < 0).any():
        alike = np.asarray(pc.is_in(without_zeros(labels), without_zeros(known))) & (at < 0)
        _refuse(file, labels, alike, "differs from one in the roll only by its leading zeros")
    return np.asarray(np.append(rows, -1)[at])


def _refuse(file: Table, labels: TextArray, wrong: BoolArray, what: str) -> None:
    if wrong.any():
        at, more = int(wrong.argmax()), int(wrong.sum()) - 1
        also = f" The same goes for {formatting.pluralize(more, 'other row')}." * bool(more)
        raise AppraisalError(f"Row {file.row_numbers[at]}: parcel {labels[at]} {what}.{also}")
