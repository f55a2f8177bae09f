"""What people change in a roll. The record is only ever added to."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from django.core.files.storage import default_storage
from django.db import models, transaction
from django.db.models.fields.files import FieldFile
from django.urls import reverse

from appraisal import formatting
from appraisal.errors import AppraisalError
from appraisal.progress import Progress, no_progress
from appraisal.roll.change_file import read_changes, still_overridden
from appraisal.roll.changes import CHANGES, edit
from appraisal.roll.ledger import Revision, store_entries
from appraisal.roll.overrides import OVERRIDES
from appraisal.roll.valuation import OpenRoll
from appraisal.serialization import from_data, to_data
from appraisal.tables.options import ReadOptions
from appraisal.tables.readers import files as reading
from appraisal.valuation.totals import totals_of
from models_app.core.errors import ConflictError
from models_app.core.models.audit_event import Kind as Topic, Subject
from models_app.jobs.models.job_result import Outcome, fill, opened, stored_name
from models_app.rolls.models.roll import Roll, read_table, store_table

_ROLL_FILES = ("ledger", "patch", "changes")
_SECONDS_FOR_READERS = 600


class Amendment(Outcome):
    class Kind(models.TextChoices):
        EDIT = "edit", "Edit"
        FILE = "file", "File of changes"
        VALUE = "value", "Override"
        FACTOR = "factor", "Factor"
        ACCEPT = "accept", "Accepted"
        WITHDRAWAL = "withdrawal", "Withdrawal"

    roll = models.ForeignKey(Roll, models.CASCADE, related_name="made")  # where it was made
    rolls = models.ManyToManyField(Roll, related_name="amendments")  # where it is on record
    sequence = models.PositiveIntegerField(null=True)  # None until it has been applied
    kind = models.CharField(max_length=20, choices=Kind)
    reason = models.TextField()
    parcel = models.TextField(blank=True, db_index=True)  # where it concerns just one
    withdraws = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    # What was asked, and what came of it. For one parcel, its contents are here too.
    data = models.JSONField(default=dict)
    original = models.FileField(upload_to=stored_name)
    contents_file = models.FileField(upload_to=stored_name)
    effects = models.FileField(upload_to=stored_name)

    class Meta:
        ordering = ("sequence", "id")

    def __str__(self) -> str:
        data = self.data
        match self.kind:
            case self.Kind.EDIT:
                return formatting.comma_list(list(map(cell_in_words, data["contents"])), 4)
            case self.Kind.FILE:
                return ": ".join(filter(None, [data["name"], data.get("summary")]))
            case self.Kind.WITHDRAWAL:
                return f"Withdrew: {self.withdraws}"
            case self.Kind.VALUE:
                return f"Value set to {formatting.dollars(data['amount'])}"
        what = f"Factor of {data['amount']:g} on" if self.kind == self.Kind.FACTOR else "Accepted"
        return f"{what} {data.get('selection', 'its value')}"

    def get_absolute_url(self) -> str:
        return reverse("amendment", args=[self.project_id, self.roll_id, self.pk])

    def in_the_trail(self) -> tuple[Topic, str]:
        where = f"{self.roll}, parcel {self.parcel}" if self.parcel else str(self.roll)
        return Topic.VALUES, f"{where}: {self}. Reason: {self.reason}"

    @property
    def subject(self) -> Subject:
        return ("roll", self.roll_id, *filter(None, [self.parcel]))

    def note_start(self) -> None:
        self.note("Started changing", self.subject)

    def needed(self) -> bool:
        return self.sequence is not None

    @property
    def is_of_data(self) -> bool:
        return self.kind in (self.Kind.EDIT, self.Kind.FILE)

    @property
    def contents(self) -> pa.Table:
        if self.contents_file:
            return read_table(self.contents_file)
        schema = CHANGES if self.is_of_data else OVERRIDES
        return pa.Table.from_pylist(self.data.get("contents", []), schema)

    def hold(self, contents: pa.Table) -> None:
        if self.parcel:
            self.data["contents"] = contents.to_pylist()
        else:
            store_table(self.contents_file, contents)

    def prepare(self, progress: Progress = no_progress) -> "Amendment":
        """Work out the roll as it will be. Nothing is locked meanwhile."""
        self._amended = roll = Roll.objects.get(pk=self.roll_id)
        roll.check_unsigned()
        standing = in_force(roll)
        if self.withdraws and self.withdraws not in standing:
            raise AppraisalError("That has been withdrawn already.")
        self._replaced = {getattr(roll, name).name for name in _ROLL_FILES}
        subject = self.withdraws or self
        standing = (
            [each for each in standing if each != subject] if self.withdraws else [*standing, self]
        )
        with roll.open() as book:
            self._read(book)
            touched, overrides = subject.contents, overrides_of(standing)
            if subject.is_of_data:
                rows, changes = np.unique(touched["row"]), changes_of(standing)
                revision = book.revalued(rows, changes, overrides, progress)
                store_table(roll.changes, changes)
            else:
                revision = book.overridden(touched["parcel"].combine_chunks(), overrides)
            progress(0.9, "Saving the values")
            _revise(roll, book, revision)
        self._note(revision.effects)
        if self.kind == self.Kind.FILE:
            self.data["notes"] += still_overridden(revision)
        return self

    def _read(self, book: OpenRoll) -> None:
        if self.kind == self.Kind.EDIT:
            record = book.records(np.array([self.data["row"]]))
            if not len(changes := edit(record, self.data["cells"], book.plan.roles.id)):
                raise AppraisalError("Nothing differs from the parcel's record.")
            self.hold(changes)
        elif self.kind == self.Kind.FILE:
            with opened(self.original) as file:
                options = from_data(ReadOptions, self.data.get("options", {}))
                table = reading.read_table(file.read(), options)
            files = self.roll.amendments.filter(kind=self.Kind.FILE)
            found = read_changes(table, book, max((f.data["last_row"] for f in files), default=0))
            last_row = int(np.max(found.changes["row"]))
            self.data |= {"summary": found.summary, "notes": found.notes, "last_row": last_row}
            self.hold(found.changes)

    def _note(self, effects: pa.Table) -> None:
        sums = (np.sum(effects[side].fill_null(0)) for side in ("before", "after"))
        self.data |= dict(zip(("before", "after"), map(int, sums), strict=True))
        self.data["rows"] = len(effects)
        if not self.parcel:
            store_table(self.effects, effects)

    def files(self) -> list[FieldFile]:
        """Those that go if its job is cancelled. A selection was made before the job, and stays."""
        kept = [self.contents_file] if self.kind != self.Kind.FILE and self.pk else []
        return [file for file in super().files() if file not in kept]

    def complete(self) -> None:
        """If someone else amended the roll meanwhile, this is worked out again on top of theirs."""
        while not self._commit():
            self.prepare()

    def _commit(self) -> bool:
        roll, now = self._amended, time.time()
        files = {name: getattr(roll, name).name or "" for name in _ROLL_FILES}
        waiting = roll.superseded | dict.fromkeys(
            filter(None, self._replaced - {*files.values()}), now
        )
        spent = [name for name, since in waiting.items() if now - since > _SECONDS_FOR_READERS]
        superseded = {name: since for name, since in waiting.items() if name not in spent}
        unused = list(filter(None, {*files.values()} - self._replaced))
        try:
            won = self._apply(roll, superseded=superseded, **files)
        except ConflictError:
            _delete(unused)
            raise
        _delete(spent if won else unused)
        return won

    @transaction.atomic
    def _apply(self, roll: Roll, **changes: Any) -> bool:
        unchanged = Roll.objects.filter(pk=roll.pk, revision=roll.revision, signed=None)
        if not unchanged.update(
            revision=roll.revision + 1, totals_data=roll.totals_data, **changes
        ):
            return False
        self.sequence = roll.revision + 1
        self.note("Changed", self.subject)
        self.save()
        self.rolls.add(roll)
        return True


def _delete(names: list[str]) -> None:
    for name in names:
        default_storage.delete(name)


def _revise(roll: Roll, book: OpenRoll, revision: Revision) -> None:
    ledger = book.ledger
    totals = roll.totals - totals_of(revision.before) + totals_of(revision.after)
    roll.totals_data = to_data(totals)
    if not ledger.outgrows_a_patch(revision):
        patch = ledger.patch(revision)
        fill(roll.patch, "patch.parquet", partial(store_entries, patch, norms=ledger.norms))
    else:
        whole = ledger.whole(revision)
        fill(roll.ledger, "ledger.parquet", partial(store_entries, whole, norms=ledger.norms))
        roll.patch = ""


def cell_in_words(change: dict[str, Any]) -> str:
    if not change["column"]:
        return str(change["new"]).capitalize()
    return f"{change['column']} from {change['old'] or 'blank'} to {change['new'] or 'blank'}"


def in_force(roll: Roll) -> list[Amendment]:
    """At the roll's revision, even if it has been amended since it was fetched."""
    every = list(roll.amendments.filter(sequence__lte=roll.revision))
    withdrawn = {each.withdraws_id for each in every}
    return [each for each in every if each.pk not in withdrawn and not each.withdraws_id]


def changes_of(amendments: list[Amendment]) -> pa.Table:
    return pa.concat_tables(
        [CHANGES.empty_table(), *(a.contents for a in amendments if a.is_of_data)]
    )


def overrides_of(amendments: list[Amendment]) -> list[pa.Table]:
    return [each.contents for each in amendments if not each.is_of_data]


def carried_over(source: Roll, roll: Roll) -> list[Amendment]:
    """Overrides go by id, so they outlast a new parcels file. Edits are taken to be in it."""
    standing, same_ids = in_force(source), len(source.plan.roles.id) == len(roll.plan.roles.id)
    if source.dataset_id == roll.dataset_id and source.plan.roles.id == roll.plan.roles.id:
        return standing
    kept = [each for each in standing if not each.is_of_data and same_ids and roll.plan.roles.id]
    if left := [each.parcel or str(each) for each in standing if each not in kept]:
        roll.notes.append(
            f"Not carried over from {source}, whose parcels file or ids differ: "
            f"the changes to {formatting.comma_list(list(dict.fromkeys(left)))}. "
            "Check that this file has them."
        )
    return kept


@dataclass(frozen=True)
class Event:
    """An amendment, as it bore on one parcel."""

    amendment: Amendment
    what: str
    before: int | None
    after: int | None
    withdrawn: bool


def histories_of(roll: Roll, entries: list[dict[str, Any]]) -> list[list[Event]]:
    labels = [label_of(entry) for entry in entries]
    every = roll.amendments.select_related("author", "roll", "withdraws")
    found = list(every.filter(parcel__in=[*labels, ""]))
    return [
        _history(roll, entry, [each for each in found if each.parcel in (label, "")])
        for entry, label in zip(entries, labels, strict=True)
    ]


def label_of(entry: dict[str, Any]) -> str:
    return entry["parcel"] or f"Row {entry['row']}"


def _history(roll: Roll, entry: dict[str, Any], found: list[Amendment]) -> list[Event]:
    withdrawn, events = {each.withdraws_id for each in found}, []
    for each in reversed(found):
        what, effects = str(each), [each.data]
        if not each.parcel:
            key = "row" if each.roll.dataset_id == roll.dataset_id else "parcel"
            effects = read_table(each.effects, **{key: entry[key]}).to_pylist()
        if effects and each.kind == each.Kind.FILE:
            cells = read_table(each.contents_file, row=entry["row"]).to_pylist()
            said = cells[:1] if cells and not cells[0]["column"] else cells
            what = (
                f"{each.data['name']}: {formatting.comma_list(list(map(cell_in_words, said)), 4)}"
            )
        if effects:
            before, after = (effects[0][side] or None for side in ("before", "after"))
            events.append(Event(each, what, before, after, each.pk in withdrawn))
    return events
