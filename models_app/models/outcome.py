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

from models_app.models.job import Job
from models_app.models.project import Project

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

    def files(self) -> list[FieldFile]:
        fields = [f for f in self._meta.get_fields() if isinstance(f, models.FileField)]
        return [file for field in fields if (file := getattr(self, field.name))]

    def complete(self) -> None:
        """Called inside the transaction that ends the job."""
        self.save()

    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        files = [(file.storage, str(file.name)) for file in self.files()]
        with transaction.atomic():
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

    def complete(self) -> None:
        Project.objects.select_for_update(no_key=True).get(pk=self.project_id)
        siblings = type(self)._default_manager.filter(project=self.project_id)
        self.number = (siblings.aggregate(last=models.Max("number"))["last"] or 0) + 1
        self.save()
