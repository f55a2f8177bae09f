from django.db import models

from models_app.models.project import Project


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
    heartbeat = models.DateTimeField(auto_now_add=True)
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.kind} {self.pk}"

    @property
    def active(self) -> bool:
        return self.status in (self.Status.QUEUED, self.Status.RUNNING)

    @property
    def percent(self) -> int:
        return round(100 * self.progress)
