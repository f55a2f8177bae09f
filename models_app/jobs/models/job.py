"""The Job model."""

from typing import Any

from django.db import models
from django.urls import reverse

from models_app.core.models.project import Project

# The reverse one-to-one accessors from Job to each subclass of JobResult.
RESULT_RELATIONS = (
    "dataset",
    "run",
    "roll",
    "amendment",
    "output",
    "revaluation",
    "automaticvaluation",
)


class Job(models.Model):
    """The state of some background work. Change it only through jobs.services."""

    class Kind(models.TextChoices):
        IMPORT = "import", "Reading the file"
        CALIBRATE = "calibrate", "Running the model"
        VALUE = "value", "Valuing the parcels"
        AMEND = "amend", "Revaluing the changed parcels"
        EXPORT = "export", "Writing the file"
        MODEL_EXPORT = "model export", "Writing and checking the model"
        COMPARE = "compare", "Comparing the rolls"
        VERIFY = "verify", "Recomputing the roll"
        REVALUE = "revalue", "Running the revaluation"
        AUTOMATIC = "automatic", "Valuing everything"
        SAMPLE = "sample", "Generating the sample county"

    class Status(models.TextChoices):
        QUEUED = "queued", "Waiting"
        RUNNING = "running", "Running"
        DONE = "done", "Done"
        FAILED = "failed", "Failed"
        CANCELLED = "cancelled", "Canceled"  # the API documents the value's spelling

    ACTIVE = (Status.QUEUED, Status.RUNNING)

    project = models.ForeignKey(Project, models.CASCADE, related_name="jobs")
    kind = models.CharField(max_length=20, choices=Kind)
    status = models.CharField(max_length=20, choices=Status, default=Status.QUEUED, db_index=True)
    progress = models.FloatField(default=0)  # from 0 to 1
    step = models.TextField(blank=True)
    error = models.TextField(blank=True)
    # For a file that can be read in more than one way: the option to ask about, and its choices.
    question = models.JSONField(null=True)
    attempts = models.PositiveIntegerField(default=0)
    # A new token for each attempt. Only the worker that has it may update or finish the job.
    claim = models.UUIDField(null=True)
    machine = models.TextField(blank=True, default="")
    workload = models.TextField(blank=True, default="")  # a PublishedWorkload, as JSON
    started = models.DateTimeField(null=True)
    heartbeat = models.DateTimeField(auto_now_add=True)  # once the job has ended, the time it did
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Job {self.pk} ({self.kind}, project {self.project_id})"

    def get_absolute_url(self) -> str:
        if result := self.result:
            return str(result.get_absolute_url())
        return reverse("lesson", args=[self.project_id])  # the sample county's page

    @property
    def result(self) -> Any:
        """The JobResult that this job completes. The sample county's job has none."""
        return next(filter(None, (getattr(self, name, None) for name in RESULT_RELATIONS)), None)

    @property
    def seconds(self) -> float | None:
        return (self.heartbeat - self.started).total_seconds() if self.started else None

    @property
    def active(self) -> bool:
        return self.status in self.ACTIVE

    @property
    def percent(self) -> int:
        return round(100 * self.progress)
