"""The rows through which workers share a job's subtasks."""

from django.db import models


class SubtaskState(models.TextChoices):
    """How far a shared subtask has come."""

    PENDING = "pending"
    STARTED = "started"
    DONE = "done"
    FAILED = "failed"


class SharedSubtask(models.Model):
    """A part of a running job that any worker may take. It lasts only as long as the attempt."""

    claim = models.UUIDField()  # the job's
    group_id = models.UUIDField(db_index=True)
    number = models.PositiveIntegerField()  # its index in the workload's list of subtasks
    state = models.CharField(max_length=10, choices=SubtaskState, default=SubtaskState.PENDING)

    def __str__(self) -> str:
        return f"{self.group_id}.{self.number}"
