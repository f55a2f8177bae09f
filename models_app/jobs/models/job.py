from typing import Any

from django.db import models
from django.urls import reverse

from models_app.core.models.project import Project

SUBJECTS = ("dataset", "run", "roll", "amendment", "output", "revaluation")


class Job(models.Model):
    """The truth about a piece of work. Celery's messages only say which row to look at."""

    class Kind(models.TextChoices):
        IMPORT = "import", "Reading the file"
        CALIBRATE = "calibrate", "Running the model"
        VALUE = "value", "Valuing the parcels"
        AMEND = "amend", "Re-valuing the changed parcels"
        EXPORT = "export", "Writing the file"
        MODEL_EXPORT = "model export", "Writing and checking the model"
        COMPARE = "compare", "Comparing the rolls"
        VERIFY = "verify", "Recomputing the roll"
        REVALUE = "revalue", "Running the revaluation"
        SAMPLE = "sample", "Making up the sample county"

    class Status(models.TextChoices):
        QUEUED = "queued", "Waiting"
        RUNNING = "running", "Running"
        DONE = "done", "Done"
        FAILED = "failed", "Failed"
        CANCELLED = "cancelled", "Cancelled"

    ACTIVE = (Status.QUEUED, Status.RUNNING)

    project = models.ForeignKey(Project, models.CASCADE, related_name="jobs")
    kind = models.CharField(max_length=20, choices=Kind)
    status = models.CharField(max_length=20, choices=Status, default=Status.QUEUED, db_index=True)
    progress = models.FloatField(default=0)
    step = models.TextField(blank=True)
    error = models.TextField(blank=True)
    # For a file that can be read in more than one way: the option, and its choices.
    question = models.JSONField(null=True)
    attempts = models.PositiveIntegerField(default=0)
    # Only the worker that holds the current claim may report or finish.
    claim = models.UUIDField(null=True)
    machine = models.TextField(blank=True, default="")
    notice = models.TextField(blank=True, default="")  # JSON, for workers that come to help
    started = models.DateTimeField(null=True)
    heartbeat = models.DateTimeField(auto_now_add=True)  # once it has ended, when it did
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Job {self.pk} ({self.kind}, project {self.project_id})"

    def get_absolute_url(self) -> str:
        subject = self.subject
        return (
            str(subject.get_absolute_url())
            if subject
            else reverse("lesson", args=[self.project_id])
        )

    @property
    def subject(self) -> Any:
        """The record that it completes. The sample county's job has none."""
        return next(filter(None, (getattr(self, name, None) for name in SUBJECTS)), None)

    @property
    def seconds(self) -> float | None:
        return (self.heartbeat - self.started).total_seconds() if self.started else None

    @property
    def active(self) -> bool:
        return self.status in self.ACTIVE

    @property
    def percent(self) -> int:
        return round(100 * self.progress)
