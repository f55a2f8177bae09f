from django.db import models


class Piece(models.Model):
    """A part of a running job that any worker may take. It lasts only as long as the attempt."""

    class State(models.TextChoices):
        OPEN = "open"
        TAKEN = "taken"
        DONE = "done"
        GIVEN_UP = "given up"

    claim = models.UUIDField()  # the job's
    offer = models.UUIDField(db_index=True)
    number = models.PositiveIntegerField()
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)

    def __str__(self) -> str:
        return f"{self.offer}.{self.number}"
