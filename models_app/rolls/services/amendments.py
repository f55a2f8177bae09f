"""Apply amendments to a roll, with optimistic locking.

`prepare_amendment` writes the revised files and locks nothing. The commit then switches the roll
to them if its revision is unchanged. If someone else amended it first, it is prepared again.
"""

import time
from functools import partial

import numpy as np
from django.core.files.storage import default_storage
from django.db import transaction

from appraisal import formatting
from appraisal.errors import AppraisalError
from appraisal.progress import Progress, no_progress
from appraisal.roll import (
    LedgerRevision,
    OpenRoll,
    changes_to_record,
    override_effects,
    read_changes,
    revise_totals,
)
from appraisal.serialization import from_data, to_data
from appraisal.tables import ReadOptions, read_table
from models_app.core.errors import EditConflictError
from models_app.jobs.models.job_result import open_field_file, write_field_file
from models_app.rolls.models.amendment import Amendment, collect_changes, collect_overrides
from models_app.rolls.models.roll import Roll
from models_app.rolls.models.table_files import write_table_file

_SECONDS_TO_KEEP_FILES = 600  # after they are replaced, for requests that are still reading them


def amendments_in_force(roll: Roll) -> list[Amendment]:
    """Return the amendments not withdrawn at `roll.revision`, even if the roll has moved on."""
    amendments = list(roll.amendments.filter(sequence__lte=roll.revision))
    withdrawn = {amendment.withdraws_id for amendment in amendments}
    return [a for a in amendments if a.pk not in withdrawn and not a.withdraws_id]


def prepare_amendment(amendment: Amendment, progress: Progress = no_progress) -> Amendment:
    """Write the roll's revised files. Calling the amendment's `complete` then commits them."""
    amendment.commit = partial(_commit, amendment, *_revise_roll(amendment, progress))
    return amendment


def _commit(amendment: Amendment, roll: Roll, old_files: set[str]) -> None:
    while not _try_commit(amendment, roll, old_files):
        roll, old_files = _revise_roll(amendment, no_progress)


def _revise_roll(amendment: Amendment, progress: Progress) -> tuple[Roll, set[str]]:
    """Return the revised roll, unsaved, and the names of the files that it had before."""
    roll = Roll.objects.get(pk=amendment.roll_id)
    roll.check_unsigned()
    in_force = amendments_in_force(roll)
    if not amendment.withdraws:
        in_force.append(amendment)
    elif amendment.withdraws in in_force:
        in_force.remove(amendment.withdraws)
    else:
        raise AppraisalError("That has been withdrawn already.")
    old_files = set(_file_names(roll).values())

    with roll.open() as open_roll:
        _read_request(amendment, open_roll)
        subject = amendment.withdraws or amendment
        overrides = collect_overrides(in_force)
        if subject.changes_data:
            changes = collect_changes(in_force)
            rows = np.unique(subject.contents["row"])
            revision = open_roll.revalue(rows, changes, overrides, progress)
            write_table_file(roll.changes, changes)
        else:
            parcels = subject.contents["parcel"].combine_chunks()
            revision = open_roll.reapply_overrides(parcels, overrides)
        progress(0.9, "Saving the values")
        ledger = open_roll.ledger
        if ledger.fits_in_patch(revision):
            write_field_file(roll.patch, "patch.parquet", partial(ledger.write_patch, revision))
        else:
            write_field_file(roll.ledger, "ledger.parquet", partial(ledger.rewrite, revision))
            roll.patch = ""
        roll.totals_data = to_data(revise_totals(roll.totals, ledger, revision))
    _store_effects(amendment, revision)
    return roll, old_files


def _read_request(amendment: Amendment, roll: OpenRoll) -> None:
    """Turn an edit's cells, or an uploaded file, into the amendment's table of changes."""
    data = amendment.data
    if amendment.kind == Amendment.Kind.EDIT:
        record = roll.records(np.array([data["row"]]))
        changes = changes_to_record(record, data["cells"], roll.plan)
        if not len(changes):
            raise AppraisalError("Nothing differs from the parcel's record.")
        amendment.store_contents(changes)
    elif amendment.kind == Amendment.Kind.FILE:
        with open_field_file(amendment.original) as file:
            table = read_table(file.read(), from_data(ReadOptions, data.get("options", {})))
        # Withdrawn files count too, so that a row number is never given to two parcels.
        earlier_files = amendment.roll.amendments.filter(kind=Amendment.Kind.FILE)
        last_row = max((earlier.data["last_row"] for earlier in earlier_files), default=0)
        change_file = read_changes(table, roll, last_row)
        data["summary"] = change_file.summary
        data["notes"] = change_file.notes
        data["last_row"] = int(np.max(change_file.changes["row"]))
        amendment.store_contents(change_file.changes)


def _store_effects(amendment: Amendment, revision: LedgerRevision) -> None:
    effects, subject = revision.effects, amendment.withdraws or amendment
    if subject.is_override_file:
        effects = override_effects(revision, subject.contents["parcel"].combine_chunks())
    amendment.store_totals(effects)
    if not amendment.parcel:
        write_table_file(amendment.effects, effects)
    if amendment.kind == Amendment.Kind.FILE:
        # A new wing does not change a value that an appraiser has set, and someone should know.
        after = revision.after
        overridden = after["parcel"].filter(np.asarray(after["edited"]) & ~np.isnan(after["fixed"]))
        if len(overridden):
            parcels = formatting.comma_list(overridden.unique().to_pylist(), 20)
            amendment.data["notes"].append(f"Their overrides still stand: {parcels}.")


def _file_names(roll: Roll) -> dict[str, str]:
    return {field: getattr(roll, field).name or "" for field in ("ledger", "patch", "changes")}


def _try_commit(amendment: Amendment, roll: Roll, old_files: set[str]) -> bool:
    """Switch the roll to its revised files. Return False if someone else amended it first."""
    now = time.time()
    files = _file_names(roll)
    new_files = set(files.values()) - old_files - {""}
    superseded = roll.superseded | dict.fromkeys(old_files - set(files.values()) - {""}, now)
    expired = {name for name, since in superseded.items() if now - since > _SECONDS_TO_KEEP_FILES}
    unchanged = Roll.objects.filter(pk=roll.pk, revision=roll.revision, signed=None)
    try:
        with transaction.atomic():
            updated = unchanged.update(
                revision=roll.revision + 1,
                totals_data=roll.totals_data,
                superseded={name: superseded[name] for name in superseded.keys() - expired},
                **files,
            )
            if updated:
                amendment.sequence = roll.revision + 1
                amendment.audit("Changed", amendment.audit_subject)
                amendment.save()
                amendment.rolls.add(roll)
    except EditConflictError:
        _delete_files(new_files)
        raise
    _delete_files(expired if updated else new_files)
    return bool(updated)


def _delete_files(names: set[str]) -> None:
    for name in names:
        default_storage.delete(name)
