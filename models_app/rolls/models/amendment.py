"""The record of what people change in a roll. Nothing is removed: a withdrawal is a new record."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from django.db import models
from django.db.models.fields.files import FieldFile
from django.urls import reverse

from appraisal import formatting
from appraisal.roll import CHANGE_SCHEMA, OVERRIDE_SCHEMA
from models_app.core.models.audit_event import AuditKind, AuditSubject
from models_app.jobs.models.job_result import JobResult, stored_name
from models_app.rolls.models.roll import Roll
from models_app.rolls.models.table_files import read_table_file, write_table_file


class Amendment(JobResult):
    """A change to parcels' data, an override, or the withdrawal of one of those."""

    class Kind(models.TextChoices):
        EDIT = "edit", "Edit"
        FILE = "file", "File of changes"
        VALUE = "value", "Override"
        FACTOR = "factor", "Factor"
        ACCEPT = "accept", "Accepted"
        WITHDRAWAL = "withdrawal", "Withdrawal"

    roll = models.ForeignKey(Roll, models.CASCADE, related_name="own_amendments")  # made in this
    rolls = models.ManyToManyField(Roll, related_name="amendments")  # on record in these
    sequence = models.PositiveIntegerField(null=True)  # None until it has been applied
    kind = models.CharField(max_length=20, choices=Kind)
    reason = models.TextField()
    parcel = models.TextField(blank=True, db_index=True)  # blank unless it is for one parcel
    withdraws = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    # The request, and the totals before and after. For one parcel, its contents are here too.
    data = models.JSONField(default=dict)
    original = models.FileField(upload_to=stored_name)  # an uploaded file of changes or overrides
    contents_file = models.FileField(upload_to=stored_name)
    effects = models.FileField(upload_to=stored_name)  # each parcel's value before and after
    commit: Callable[[], None]  # set by `prepare_amendment`

    class Meta:
        ordering = ("sequence", "id")

    def __str__(self) -> str:
        data = self.data
        match self.kind:
            case self.Kind.EDIT:
                return describe_changes(data["contents"])
            case self.Kind.FILE:
                summary = f": {data['summary']}" if "summary" in data else ""
                return f"{data['name']}{summary}"
            case self.Kind.WITHDRAWAL:
                return f"Withdrew: {self.withdraws}"
            case self.Kind.VALUE if self.is_override_file:
                if self.sequence is None:
                    return f"Overrides from {data['name']}"
                count = formatting.pluralize(data["preview"]["parcels"], "override")
                return f"{count} from {data['name']}"
            case self.Kind.VALUE:
                return f"Value set to {formatting.dollars(data['amount'])}"
            case self.Kind.FACTOR:
                return f"Factor of {data['amount']:g} on {data.get('selection', 'its value')}"
        return f"Accepted {data.get('selection', 'its value')}"

    def get_absolute_url(self) -> str:
        return reverse("amendment", args=[self.project_id, self.roll_id, self.pk])

    def audit_label(self) -> tuple[AuditKind, str]:
        where = f"{self.roll}, parcel {self.parcel}" if self.parcel else str(self.roll)
        return AuditKind.VALUES, f"{where}: {self}. Reason: {self.reason}"

    @property
    def audit_subject(self) -> AuditSubject:
        return ("roll", self.roll_id, self.parcel) if self.parcel else ("roll", self.roll_id)

    def audit_start(self) -> None:
        if self.is_override_file:  # a preview changes nothing, so it conflicts with no edit
            self.audit("Uploaded a file to preview on")
        else:
            self.audit("Started changing", self.audit_subject)

    def is_protected(self) -> bool:
        return self.sequence is not None

    def complete(self) -> None:
        self.commit()

    def files(self) -> list[FieldFile]:
        """Return the files to delete if its job is canceled. A selection predates the job."""
        if self.pk and not self.original:
            return [file for file in super().files() if file != self.contents_file]
        return super().files()

    def save_copy(self) -> None:
        """Save a copy of an earlier roll's amendment, with the date of the original."""
        created = self.created
        self.save()
        self.created = created
        self.save(update_fields=["created"])

    @property
    def made_in(self) -> str:
        """The name of the roll that it was made in. A copy belongs to a later one."""
        return str(self.data.get("made_in") or self.roll)

    @property
    def changes_data(self) -> bool:
        """Whether it changes parcels' records, rather than overriding their values."""
        return self.kind in (self.Kind.EDIT, self.Kind.FILE)

    @property
    def is_override_file(self) -> bool:
        return self.kind == self.Kind.VALUE and bool(self.original)

    @property
    def contents(self) -> pa.Table:
        """Its table of changes or of overrides."""
        if self.contents_file:
            return read_table_file(self.contents_file)
        schema = CHANGE_SCHEMA if self.changes_data else OVERRIDE_SCHEMA
        return pa.Table.from_pylist(self.data.get("contents", []), schema)

    def store_totals(self, effects: pa.Table) -> None:
        for side in ("before", "after"):
            self.data[side] = int(np.sum(effects[side].fill_null(0)))
        self.data["rows"] = len(effects)

    def store_contents(self, contents: pa.Table) -> None:
        if self.parcel:
            self.data["contents"] = contents.to_pylist()
        else:
            write_table_file(self.contents_file, contents)


def collect_changes(amendments: list[Amendment]) -> pa.Table:
    tables = [amendment.contents for amendment in amendments if amendment.changes_data]
    return pa.concat_tables([CHANGE_SCHEMA.empty_table(), *tables])


def collect_overrides(amendments: list[Amendment]) -> list[pa.Table]:
    tables = [amendment.contents for amendment in amendments if not amendment.changes_data]
    return [table.select(OVERRIDE_SCHEMA.names) for table in tables]  # a file's also has reasons


def describe_changes(changes: list[dict[str, Any]]) -> str:
    """Describe rows of a table of changes, as in "area from 900 to 1200"."""
    phrases = [
        f"{change['column']} from {change['old'] or 'blank'} to {change['new'] or 'blank'}"
        if change["column"]
        else change["new"].capitalize()
        for change in changes
    ]
    return formatting.comma_list(phrases, 4)
