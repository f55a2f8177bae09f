"""Read a file of changes to a roll's parcels, such as permits, splits and new parcels."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal import formatting
from appraisal.arrays import BoolArray, IntArray, TextArray
from appraisal.dictionary.applying import retype_column
from appraisal.errors import AppraisalError
from appraisal.formula.flags import FlagCode
from appraisal.formula.identity import read_parcel_ids, strip_leading_zeros
from appraisal.roll.changes import ADDED, RETIRED, cell_changes, parcel_events
from appraisal.roll.plan import ROW_COLUMN, IdKind, RollPlan
from appraisal.roll.valuation import OpenRoll
from appraisal.tables.table import Table
from appraisal.valuation.ids import flag_bad_ids, is_repeated

_ACTION_COLUMN = "action"
_CLEAR_CELL = "(blank)"
_ACTION_WORDS = {
    "add": ("add", "added", "new"),
    "change": ("change", "changed", "update", "edit"),
    "retire": ("retire", "retired", "delete", "remove"),
}


@dataclass(frozen=True)
class ChangeFile:
    """The changes that a file makes, with a summary and notes for the person who uploaded it."""

    changes: pa.Table
    summary: str
    notes: list[str]


def read_changes(file: Table, roll: OpenRoll, last_row_used: int = 0) -> ChangeFile:
    """Compare the file with the roll's records. An empty cell leaves the record's as it is.

    New parcels are numbered after the roll's last row, and after `last_row_used`.
    """
    plan = roll.plan
    labels = _read_labels(file, plan)
    actions = _read_actions(file)
    rows = _match_rows(file, labels, roll)
    new, retired = rows < 0, actions["retire"]
    if not plan.has_parcel_id:
        _check_new_parcels(file, labels, new, actions["add"], plan.id_kind)
    _refuse(file, labels, new & (retired | actions["change"]), "is not in the roll")
    _refuse(file, labels, ~new & actions["add"], "is in the roll already")
    rows[new] = max(roll.last_row, last_row_used) + 1 + np.arange(new.sum())

    records = roll.records(rows[~new])
    has_record = np.isin(rows, records.row_numbers)  # a new parcel or a broken row has none
    sources = np.where(has_record, np.searchsorted(records.row_numbers, rows), -1)
    parcels = records if len(records) else roll.first_records()
    tables = [
        parcel_events(rows[~has_record & ~retired], ADDED),
        parcel_events(rows[retired], RETIRED),
    ]
    row_column = file.find(ROW_COLUMN) if plan.id_kind is IdKind.ROW else None
    names = [name for name in file.names if name != row_column]
    for name in filter(parcels.find, names):
        current, uploaded = parcels.column(name).take_or_blank(sources), file.column(name)
        uploaded.numbers()  # raises if it can be read two ways, so that the user is asked
        if definition := plan.dictionary.get(name):
            current = retype_column(current, definition)
        cells = uploaded.clean_text if current.kind in ("number", "date") else uploaded.text
        filled = np.asarray(cells.is_valid()) & ~retired
        cells = pc.if_else(pc.equal(pc.utf8_lower(cells), _CLEAR_CELL), "", cells)
        tables.append(cell_changes(current, rows, cells, filled, plan.dictionary, file))
    changes = pa.concat_tables(tables)
    if not len(changes):
        raise AppraisalError("The file changes nothing: all of its cells match the roll's records.")

    touched = np.isin(rows, changes["row"])
    masks = {"changed": touched & ~new & ~retired, ADDED: new, RETIRED: retired}
    masks["already the same"] = ~touched
    summary = ", ".join(f"{mask.sum():,} {label}" for label, mask in masks.items() if mask.any())
    notes = list(file.remarks())
    unused = [n for n in names if not parcels.find(n) and n != file.find(_ACTION_COLUMN)]
    if unused:
        listed = formatting.comma_list(unused)
        notes.append(f"Not used, as the parcels file has no such column: {listed}.")
    return ChangeFile(changes, summary, notes)


def _read_labels(file: Table, plan: RollPlan) -> TextArray:
    """Return each row's parcel as the ledger names it, or null for a new one with no row number."""
    ids = plan.roles.id
    if missing := [f'"{name}"' for name in ids or [ROW_COLUMN] if not file.find(name)]:
        raise AppraisalError(
            f"The file needs the {plan.id_kind}, {formatting.comma_list(missing)}."
        )
    for row in file.set_aside:
        if row.broken:
            raise AppraisalError(f"Row {row.row} {row.reason}. Correct it, and upload it again.")
    if not ids:
        return pc.binary_join_element_wise("Row", file.column(ROW_COLUMN).clean_text, " ")
    for flag in flag_bad_ids({name: file.column(name).text for name in ids}):
        if len(flag.rows) and flag.code in (FlagCode.BLANK, FlagCode.ID_SHORTENED):
            raise AppraisalError(f"Row {file.row_numbers[flag.rows[0]]}: {flag.message}.")
    return read_parcel_ids(file, plan.roles.id_expressions)


def _check_new_parcels(
    file: Table, labels: TextArray, new: BoolArray, added: BoolArray, id_kind: IdKind
) -> None:
    """A stand-in for an id is easily written another way, so a new parcel must be marked as one."""
    if id_kind is IdKind.ROW:
        problem = "is not in the roll. For a new parcel, leave the row number empty"
        _refuse(file, labels, new & np.asarray(labels.is_valid()), problem)
    problem = 'is not in the roll. If it is new, put "add" in a column named "action"'
    _refuse(file, labels.fill_null("(blank)"), new & ~added, problem)


def _read_actions(file: Table) -> dict[str, BoolArray]:
    """Return a mask of the file's rows for each action."""
    has_actions = file.find(_ACTION_COLUMN)
    cells = file.column(_ACTION_COLUMN).text if has_actions else pa.nulls(len(file), pa.string())
    masks = {
        action: np.asarray(pc.is_in(pc.utf8_lower(cells), pa.array(words)))
        for action, words in _ACTION_WORDS.items()
    }
    unknown = np.asarray(cells.is_valid()) & ~np.any(list(masks.values()), axis=0)
    if unknown.any():
        first = int(unknown.argmax())
        row = file.row_numbers[first]
        raise AppraisalError(f'Row {row}: "{cells[first]}" must be add, change or retire.')
    return masks


def _match_rows(file: Table, labels: TextArray, roll: OpenRoll) -> IntArray:
    """Return each parcel's row in the roll, or -1 for a new parcel."""
    _refuse(file, labels, is_repeated(labels), "is in the file twice. Put its changes in one row")
    roll_labels = roll.ledger.column("parcel")
    in_file = np.asarray(pc.is_in(roll_labels, labels))
    candidates = roll_labels.filter(in_file)
    ambiguous = np.asarray(pc.is_in(labels, candidates.filter(is_repeated(candidates))))
    problem = "has several rows. Edit each on its own page; retiring it takes a new parcels file"
    _refuse(file, labels, ambiguous, problem)
    matches = np.asarray(pc.index_in(labels, candidates).fill_null(-1))
    if (new := matches < 0).any():
        unpadded = pc.is_in(strip_leading_zeros(labels), strip_leading_zeros(roll_labels))
        similar = np.asarray(unpadded) & new
        _refuse(file, labels, similar, "differs from one in the roll only by its leading zeros")
    return np.asarray(np.append(roll.ledger.rows[in_file], -1)[matches])


def _refuse(file: Table, labels: TextArray, mask: BoolArray, problem: str) -> None:
    """Raise AppraisalError for the first masked row, if there is one."""
    if mask.any():
        first = int(mask.argmax())
        message = f"Row {file.row_numbers[first]}: parcel {labels[first]} {problem}."
        if others := int(mask.sum()) - 1:
            message += f" The same goes for {formatting.pluralize(others, 'other row')}."
        raise AppraisalError(message)
