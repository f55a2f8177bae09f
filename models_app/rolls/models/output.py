"""The record of an export, a comparison or a check of a roll."""

from django.db import models
from django.urls import reverse
from django.utils.text import slugify

from models_app.core.models.audit_event import AuditKind
from models_app.jobs.models.job import Job
from models_app.jobs.models.job_result import JobResult, stored_name
from models_app.rolls.models.roll import Roll


class Output(JobResult):
    """A job's result for a roll, and for the earlier roll that it compares with, if any."""

    kind = models.CharField(max_length=20, choices=Job.Kind)
    roll = models.ForeignKey(Roll, models.CASCADE, related_name="outputs")
    earlier = models.ForeignKey(Roll, models.PROTECT, null=True, related_name="+")
    title = models.CharField(max_length=255)
    request = models.JSONField(default=dict)
    revisions = models.JSONField(default=list)  # of those rolls, when it was made
    result = models.JSONField(null=True)
    file = models.FileField(upload_to=stored_name)

    class Meta:
        ordering = ("-id",)

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("output", args=[self.project_id, self.pk])

    def audit_label(self) -> tuple[AuditKind, str]:
        return AuditKind.EXPORT, f'"{self}" for {self.roll}'

    @property
    def current_revisions(self) -> list[int]:
        return [roll.revision for roll in (self.roll, self.earlier) if roll]

    @property
    def stale(self) -> bool:
        """Whether either roll has been amended since this was made."""
        return self.result is not None and self.revisions != self.current_revisions

    @property
    def file_name(self) -> str:
        return download_name(self.roll, self.title, str(self.file.name).rpartition(".")[2])


def latest_comparison(roll: Roll) -> Output | None:
    return roll.outputs.filter(kind=Job.Kind.COMPARE).exclude(file="").first()


def download_name(roll: Roll, title: str, suffix: str) -> str:
    return f"{slugify(f'{roll.project.name} {roll} {title}')}.{suffix}"
