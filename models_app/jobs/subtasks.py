"""Pieces on offer, and what came of them: rows in the database, and files in the store."""

import uuid
from contextlib import suppress

import pyarrow as pa
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models import QuerySet

from models_app.jobs.models.job import Job
from models_app.jobs.models.subtask import Piece
from models_app.storage.filesystem import SCRATCH

State = Piece.State


def in_state(offer: uuid.UUID, *states: str) -> "QuerySet[Piece, int]":
    rows = Piece.objects.filter(offer=offer, state__in=states)
    return rows.order_by("number").values_list("number", flat=True)


def move(offer: uuid.UUID, number: int, old: str, new: str) -> bool:
    return bool(Piece.objects.filter(offer=offer, number=number, state=old).update(state=new))


def take(offer: uuid.UUID) -> int | None:
    while (number := in_state(offer, State.OPEN).first()) is not None:
        if move(offer, number, State.OPEN, State.TAKEN):
            return number
    return None


def _name(offer: uuid.UUID, number: int) -> str:
    return f"{SCRATCH}/{offer}.{number}"


def hand_in(offer: uuid.UUID, number: int, result: pa.Table) -> None:
    sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="lz4")
    with pa.ipc.new_stream(sink, result.schema, options=options) as writer:
        writer.write_table(result)
    name = default_storage.save(_name(offer, number), ContentFile(sink.getvalue().to_pybytes()))
    if not move(offer, number, State.TAKEN, State.DONE):
        default_storage.delete(name)


def result_of(offer: uuid.UUID, number: int) -> pa.Table:
    with default_storage.open(_name(offer, number), "rb") as file:
        return pa.ipc.open_stream(file.read()).read_all()


def tidy() -> None:
    """Remove the pieces of attempts that have ended, and every result that has no piece."""
    running = Job.objects.filter(status=Job.Status.RUNNING, claim__isnull=False)
    Piece.objects.exclude(claim__in=running.values("claim")).delete()
    with suppress(FileNotFoundError):
        names = default_storage.listdir(SCRATCH)[1]  # first, since a piece comes before its result
        wanted = set(map(str, Piece.objects.values_list("offer", flat=True).distinct()))
        for name in names:
            if name.partition(".")[0] not in wanted:
                default_storage.delete(f"{SCRATCH}/{name}")
