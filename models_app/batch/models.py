"""The record of an unattended revaluation."""

from enum import StrEnum

from django.db import models
from django.urls import reverse

from models_app.core.models.audit_event import AuditKind
from models_app.jobs.models.job_result import JobResult
from models_app.modeling.models import Run
from models_app.rolls.models.output import Output
from models_app.rolls.models.roll import Roll


class StopReason(StrEnum):
    """The check that stopped a revaluation before its export. The API returns these values."""

    NONE = ""
    RATIO_STUDY = "ratio study"
    UNVALUED_PARCELS = "unvalued parcels"
    MISSING_PARCELS = "missing parcels"
    LARGE_MOVE = "large move"


class Revaluation(JobResult):
    """A repeat of everything behind the `source` roll: its imports, models, values and export."""

    source = models.ForeignKey(Roll, models.PROTECT, related_name="+")
    request = models.JSONField()  # a RevaluationOptions
    made = models.JSONField(default=dict)  # the id of each finished step's record; a retry skips it
    result = models.JSONField(null=True)  # "stopped", "studies" and perhaps "notes"

    class Meta:
        ordering = ("-id",)

    def __str__(self) -> str:
        return f"Revaluation from {self.source}"

    def get_absolute_url(self) -> str:
        return reverse("batch", args=[self.project_id])

    def audit_label(self) -> tuple[AuditKind, str]:
        stopped = f", stopped by the {self.stopped}" if self.stopped else ""
        return AuditKind.VALUES, f"a revaluation from {self.source}{stopped}"

    @property
    def stopped(self) -> StopReason:
        return StopReason(self.result["stopped"]) if self.result else StopReason.NONE

    @property
    def run(self) -> Run | None:
        """The source roll's main model, or its refit if there was one. A roll may have none."""
        old_id = self.source.run_id
        return Run.objects.filter(pk=self.made.get(f"run {old_id}", old_id)).first()

    @property
    def new_roll(self) -> Roll | None:
        return Roll.objects.filter(pk=self.made.get("roll")).first()

    @property
    def export(self) -> Output | None:
        return Output.objects.filter(pk=self.made.get("export")).first()
