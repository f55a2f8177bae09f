from django.db import models
from django.urls import reverse

from models_app.core.models.audit_event import Kind
from models_app.jobs.models.job_result import Outcome
from models_app.rolls.models.output import Output
from models_app.rolls.models.roll import Roll


class Revaluation(Outcome):
    """An unattended run of the whole chain behind a roll: files, models, values and export."""

    source = models.ForeignKey(Roll, models.PROTECT, related_name="+")
    request = models.JSONField()
    made = models.JSONField(default=dict)  # the ids of the steps done, which a retry skips
    result = models.JSONField(null=True)

    class Meta:
        ordering = ("-id",)

    def __str__(self) -> str:
        return f"Revaluation from {self.source}"

    def get_absolute_url(self) -> str:
        return reverse("batch", args=[self.project_id])

    def in_the_trail(self) -> tuple[Kind, str]:
        stopped = (self.result or {}).get("stopped")
        return Kind.VALUES, f"a revaluation from {self.source}" + (
            f", stopped by the {stopped}" if stopped else ""
        )

    @property
    def new_roll(self) -> Roll | None:
        return Roll.objects.filter(pk=self.made.get("roll")).first()

    @property
    def export(self) -> Output | None:
        return Output.objects.filter(pk=self.made.get("export")).first()
