"""Shared subtasks. Their state is in the database, and their results are in the file storage."""

from contextlib import suppress

import pyarrow as pa
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models import QuerySet

from models_app.jobs.models.job import Job
from models_app.jobs.models.subtask import SharedSubtask, SubtaskState
from models_app.storage.filesystem import SCRATCH_FOLDER


def subtask_numbers(group_id: str, state: SubtaskState) -> "QuerySet[SharedSubtask, int]":
    rows = SharedSubtask.objects.filter(group_id=group_id, state=state)
    return rows.order_by("number").values_list("number", flat=True)


def change_state(group_id: str, number: int, old: SubtaskState, new: SubtaskState) -> bool:
    """Change a subtask's state if it is still `old`, and return whether it was."""
    row = SharedSubtask.objects.filter(group_id=group_id, number=number, state=old)
    return bool(row.update(state=new))


def take_subtask(group_id: str) -> int | None:
    """Mark the first pending subtask as started and return its number, or None if none is left."""
    while (number := subtask_numbers(group_id, SubtaskState.PENDING).first()) is not None:
        if change_state(group_id, number, SubtaskState.PENDING, SubtaskState.STARTED):
            return number
    return None


def _result_name(group_id: str, number: int) -> str:
    return f"{SCRATCH_FOLDER}/{group_id}.{number}"


def save_result(group_id: str, number: int, result: pa.Table) -> None:
    """Store a subtask's result and mark it done, unless the job's owner no longer wants it."""
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="lz4")
    with pa.ipc.new_stream(sink, result.schema, options=options) as writer:
        writer.write_table(result)
    content = ContentFile(sink.getvalue().to_pybytes())
    name = default_storage.save(_result_name(group_id, number), content)
    if not change_state(group_id, number, SubtaskState.STARTED, SubtaskState.DONE):
        default_storage.delete(name)


def load_result(group_id: str, number: int) -> pa.Table:
    with default_storage.open(_result_name(group_id, number), "rb") as file:
        return pa.ipc.open_stream(file.read()).read_all()


def delete_stale_subtasks() -> None:
    """Delete the subtasks of attempts that have ended, and every result that has no subtask."""
    running = Job.objects.filter(status=Job.Status.RUNNING, claim__isnull=False)
    SharedSubtask.objects.exclude(claim__in=running.values("claim")).delete()
    with suppress(FileNotFoundError):
        # List the files first, so that each result in use already has its row in the query.
        _, names = default_storage.listdir(SCRATCH_FOLDER)
        groups = set(map(str, SharedSubtask.objects.values_list("group_id", flat=True).distinct()))
        for name in names:
            if name.partition(".")[0] not in groups:
                default_storage.delete(f"{SCRATCH_FOLDER}/{name}")
