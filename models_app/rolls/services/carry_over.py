"""Carry a roll's amendments over to the next roll, which may be of another parcels file."""

import numpy as np
import pyarrow as pa

from appraisal import formatting
from appraisal.roll import ParcelsFile, carry_changes
from models_app.rolls.models.amendment import Amendment
from models_app.rolls.models.roll import Roll
from models_app.rolls.models.table_files import read_table_file, write_table_file
from models_app.rolls.services.amendments import amendments_in_force


def carry_over_amendments(source: Roll, roll: Roll) -> list[Amendment]:
    """Return the source's amendments if the new roll can find their parcels, or else note them."""
    amendments = amendments_in_force(source)
    ids_match = len(source.plan.roles.id) == len(roll.plan.roles.id) > 0 and roll.can_match(source)
    if ids_match or _has_same_rows(source, roll) or not amendments:
        return amendments
    count = formatting.pluralize(len(amendments), "change")
    names = list(dict.fromkeys(amendment.parcel or str(amendment) for amendment in amendments))
    roll.notes.append(
        f"{count} not carried over from {source}, because its parcels cannot be matched with "
        f"these by id: {formatting.comma_list(names, 50)}. Check that this file has them."
    )
    return []


def restate_amendments(roll: Roll, amendments: list[Amendment]) -> list[Amendment]:
    """Return the source's amendments as they apply to the roll's file, and note what does not.

    Overrides name parcels by id, so they are shared. Changes to data name rows, so on another file
    each is replaced by an unsaved copy. The source's own are never altered.
    """
    source = roll.source
    edits = [amendment for amendment in amendments if amendment.changes_data]
    if not edits or source is None or _has_same_rows(source, roll):
        return amendments
    with source.dataset.table() as old, roll.dataset.table() as new:
        carried = carry_changes(
            [edit.contents for edit in edits],
            ParcelsFile(old, source.plan),
            ParcelsFile(new, roll.plan),
        )
    roll.notes += carried.describe(str(source))
    copies = [
        _copy_amendment(edit, roll, changes, carried.rows)
        for edit, changes in zip(edits, carried.tables, strict=True)
        if len(changes)
    ]
    return [*(amendment for amendment in amendments if not amendment.changes_data), *copies]


def _has_same_rows(source: Roll, roll: Roll) -> bool:
    return source.dataset_id == roll.dataset_id and source.plan.roles.id == roll.plan.roles.id


def _copy_amendment(
    original: Amendment, roll: Roll, changes: pa.Table, new_rows: dict[int, int]
) -> Amendment:
    """Return a copy that makes these changes, with the original's author, date and reason."""
    copy = Amendment(project_id=original.project_id, roll=roll, original=original.original.name)
    for name in ("author_id", "created", "sequence", "kind", "reason", "parcel"):
        setattr(copy, name, getattr(original, name))
    copy.data = original.data | {"made_in": original.made_in}
    copy.store_contents(changes)
    if original.kind == Amendment.Kind.EDIT:
        copy.data["row"] = changes["row"][0].as_py()
        return copy
    effects = read_table_file(original.effects)
    rows = np.array([new_rows.get(row, -1) for row in effects["row"].to_pylist()], np.int64)
    effects = effects.set_column(effects.column_names.index("row"), "row", pa.array(rows))
    effects = effects.filter(np.isin(rows, changes["row"]))
    write_table_file(copy.effects, effects)
    copy.store_totals(effects)
    copy.data["last_row"] = int(np.max(changes["row"]))
    if len(changes) < len(original.contents):
        copy.data["summary"] = f"{formatting.pluralize(len(effects), 'row')} carried over"
    return copy
