from django.db import models
from django.urls import reverse
from django.utils.text import slugify

from models_app.core.models.audit_event import Kind
from models_app.jobs.models.job import Job
from models_app.jobs.models.job_result import Outcome, stored_name
from models_app.rolls.models.roll import Roll


class Output(Outcome):
    """What a job made of a roll as it then stood: a file, a comparison or a check."""

    kind = models.CharField(max_length=20, choices=Job.Kind)
    roll = models.ForeignKey(Roll, models.CASCADE, related_name="outputs")
    earlier = models.ForeignKey(Roll, models.PROTECT, null=True, related_name="+")
    title = models.CharField(max_length=255)
    request = models.JSONField(default=dict)
    revisions = models.JSONField(default=list)
    result = models.JSONField(null=True)
    file = models.FileField(upload_to=stored_name)

    class Meta:
        ordering = ("-id",)

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("output", args=[self.project_id, self.pk])

    def in_the_trail(self) -> tuple[Kind, str]:
        return Kind.EXPORT, f'"{self}" for {self.roll}'

    @property
    def present_revisions(self) -> list[int]:
        return [roll.revision for roll in (self.roll, self.earlier) if roll]

    @property
    def stale(self) -> bool:
        return self.result is not None and self.revisions != self.present_revisions

    @property
    def file_name(self) -> str:
        return file_name(self.roll, self.title, str(self.file.name).rpartition(".")[2])


def file_name(roll: Roll, title: str, suffix: str) -> str:
    return f"{slugify(f'{roll.project.name} {roll} {title}')}.{suffix}"
