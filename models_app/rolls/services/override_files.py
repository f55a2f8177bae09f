"""Overrides from a file. One job previews the file, and once that is confirmed, another applies it.

Until then the amendment has no `sequence`, and its `effects` file holds the preview: the file's
problems if it has any, or else each parcel's value before and after.
"""

from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from django.core.files.storage import default_storage
from django.db import transaction

from appraisal.progress import Progress, no_progress
from appraisal.roll import (
    OVERRIDE_SCHEMA,
    OpenRoll,
    OverrideFile,
    count_earlier_overrides,
    override_effects,
    read_overrides,
)
from appraisal.serialization import from_data
from appraisal.tables import ReadOptions, read_table
from models_app.core.models.project import lock_project
from models_app.core.models.user import User
from models_app.jobs.models.job import Job
from models_app.jobs.models.job_result import open_field_file
from models_app.jobs.services import submit_job
from models_app.rolls.models.amendment import Amendment, collect_overrides
from models_app.rolls.models.roll import Roll
from models_app.rolls.models.table_files import write_table_file
from models_app.rolls.services.amendments import amendments_in_force, prepare_amendment


def prepare_override_file(amendment: Amendment, progress: Progress = no_progress) -> Amendment:
    """Apply the file if its confirmed preview still holds. Otherwise make a new preview."""
    roll = Roll.objects.get(pk=amendment.roll_id)
    roll.check_unsigned()
    old_preview = amendment.effects.name
    progress(0, "Reading the file")
    with roll.open() as open_roll:
        override_file = _read_file(amendment, open_roll)
        progress(0.3, "Finding the changes")
        figures, table = _preview(override_file, roll, open_roll)
    data = amendment.data
    was_confirmed = data.pop("confirmed", False)
    is_outdated = was_confirmed and figures != data["preview"]
    data |= {"preview": figures, "outdated": is_outdated}
    data |= {"notes": override_file.notes, "columns": override_file.columns}
    if was_confirmed and not is_outdated:
        amendment.store_contents(override_file.overrides)
        commit = prepare_amendment(amendment, progress).commit
    else:
        write_table_file(amendment.effects, table)
        commit = amendment.save

    def commit_and_tidy() -> None:
        commit()
        if old_preview:
            transaction.on_commit(partial(default_storage.delete, old_preview))

    amendment.commit = commit_and_tidy
    return amendment


def _read_file(amendment: Amendment, roll: OpenRoll) -> OverrideFile:
    answers = dict(amendment.data.get("options", {}))
    columns = {name: answers.pop(name, "") for name in ("id_column", "value_column")}
    with open_field_file(amendment.original) as file:
        table = read_table(file.read(), from_data(ReadOptions, answers))
    return read_overrides(table, roll, **columns)


def _preview(
    override_file: OverrideFile, roll: Roll, open_roll: OpenRoll
) -> tuple[dict[str, Any], pa.Table]:
    """Return the preview's figures, and its table: the problems, or the largest changes first."""
    if len(problems := override_file.problems):
        return {"problem_rows": len(problems["row"].unique())}, problems
    overrides = override_file.overrides
    parcels = overrides["parcel"].combine_chunks()
    in_force = collect_overrides(amendments_in_force(roll))
    revision = open_roll.reapply_overrides(
        parcels, [*in_force, overrides.select(OVERRIDE_SCHEMA.names)]
    )
    effects = override_effects(revision, parcels)
    changes = pc.subtract(effects["after"].fill_null(0), effects["before"].fill_null(0))
    reasons = overrides["reason"].take(pc.index_in(effects["parcel"], parcels))
    table = effects.drop_columns("row").append_column("change", changes)
    table = table.append_column("reason", reasons)
    same, replaced = count_earlier_overrides(open_roll.ledger, overrides)
    figures = {
        "parcels": len(parcels),
        "change": pc.sum(changes).as_py(),
        "same": same,
        "replaced": replaced,
    }
    return figures, table.take(pc.array_sort_indices(pc.abs(changes), "descending"))


def can_apply(amendment: Amendment) -> bool:
    """Return whether the file has a preview with no problems, and sets some value anew."""
    preview = amendment.data.get("preview", {})
    return bool(preview.get("parcels", 0) > preview.get("same", 0))


@transaction.atomic
def confirm_override_file(amendment: Amendment, preview_job_id: int | None, user: User) -> None:
    """Queue the job that applies the file, unless the preview that the user saw has been replaced.

    So a second request does nothing. Raises AppraisalError if the roll is signed.
    """
    lock_project(amendment.project_id)
    previewed = Amendment.objects.filter(sequence=None, job__status=Job.Status.DONE)
    current = previewed.filter(pk=amendment.pk, job=preview_job_id).first()
    if current is None or current.job is None or not can_apply(current):
        return
    current.roll.check_unsigned()
    preview_job = current.job
    current.author = user
    current.data["confirmed"] = True
    current.job = submit_job(current.project, Job.Kind.AMEND)
    current.save()
    current.audit("Started changing", current.audit_subject)
    preview_job.delete()


def discard_earlier_previews(amendment: Amendment) -> None:
    """Remove the author's unconfirmed uploads of the same name, which this one corrects."""
    pending = amendment.roll.own_amendments.filter(sequence=None, author=amendment.author)
    for earlier in pending.filter(pk__lt=amendment.pk, data__name=amendment.data["name"]):
        if earlier.is_override_file and not earlier.data.get("confirmed"):
            earlier.delete()
