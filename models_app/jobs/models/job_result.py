"""What datasets, runs and rolls have in common."""

import tempfile
import uuid
from collections.abc import Callable
from pathlib import PurePath
from typing import IO, Any, TypeVar

from django.conf import settings
from django.core.files import File
from django.db import models, transaction
from django.db.models.fields.files import FieldFile

from appraisal.errors import AppraisalError
from models_app.core.models.audit_event import Kind, Subject, record
from models_app.core.models.project import Project, lock
from models_app.jobs.models.job import Job

T = TypeVar("T")


def stored_name(outcome: "Outcome", name: str) -> str:
    """A fresh name each time, so that two attempts at a job never write to one file."""
    return f"project-{outcome.project_id}/{uuid.uuid4().hex}{PurePath(name).suffix}"


def fill(field: FieldFile, name: str, write: Callable[[IO[bytes]], T]) -> T:
    """Write a file for the field. It belongs to the record once the record is saved."""
    with tempfile.TemporaryFile(dir=settings.DATA_DIR) as file:
        result = write(file)
        field.save(name, File(file), save=False)
    return result


def opened(field: FieldFile) -> IO[bytes]:
    return field.storage.open(str(field.name), "rb")


class Outcome(models.Model):
    """A record that a job completes."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="%(class)ss")
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    job = models.OneToOneField(Job, models.SET_NULL, null=True)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            return super().save(*args, **kwargs)
        with transaction.atomic():
            lock(self.project_id)  # as removal does, so that one of the two sees the other
            for each in self.rests_on():
                if not type(each)._default_manager.filter(pk=each.pk).exists():
                    raise AppraisalError(f"{each} has just been removed. Choose another file.")
            if self.job_id:
                self.note_start()
            return super().save(*args, **kwargs)

    def files(self) -> list[FieldFile]:
        fields = [f for f in self._meta.get_fields() if isinstance(f, models.FileField)]
        return [file for field in fields if (file := getattr(self, field.name))]

    def in_the_trail(self) -> tuple[Kind, str]:
        return Kind.VALUES, str(self)

    def note(self, verb: str, subject: Subject = ()) -> None:
        kind, words = self.in_the_trail()
        record(self.project, kind, f"{verb} {words}", subject=subject, by=self.author_id)

    def rests_on(self) -> list[models.Model]:
        """The records that it needs, and that someone might be removing."""
        return []

    def needed(self) -> bool:
        """Whether it must stay."""
        return False

    def leave(self) -> None:
        """Called just before it is deleted."""

    def note_start(self) -> None:
        self.note("Started")

    def complete(self) -> None:
        """Called inside the transaction that ends the job."""
        self.save()
        self.note("Finished")

    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        with transaction.atomic():
            # In a finishing worker's order. Then look again, since it may have finished.
            list(Job.objects.select_for_update().filter(pk=self.job_id or 0))
            lock(self.project_id)
            if (now := type(self)._default_manager.filter(pk=self.pk).first()) is None:
                return 0, {}
            if now.needed():
                raise AppraisalError(f"{now} stays, because other work depends on it.")
            files = [(file.storage, str(file.name)) for file in now.files()]
            kind, words = now.in_the_trail()
            record(self.project, kind, f"Removed {words}")
            now.leave()
            deleted = super().delete(*args, **kwargs)
            if self.job:
                self.job.delete()
        for storage, name in files:
            storage.delete(name)
        return deleted


class Numbered(Outcome):
    """Numbered 1, 2, 3 in its project when it succeeds, so that failures leave no gaps."""

    number = models.PositiveIntegerField(null=True)

    class Meta:
        abstract = True
        ordering = ("number", "id")
        constraints = (models.UniqueConstraint("project", "number", name="%(class)s_number_once"),)

    def needed(self) -> bool:
        """Rolls name models in their plans, where no foreign key would protect them."""
        return self.number is not None

    def complete(self) -> None:
        lock(self.project_id)
        siblings = type(self)._default_manager.filter(project=self.project_id)
        self.number = (siblings.aggregate(last=models.Max("number"))["last"] or 0) + 1
        super().complete()
