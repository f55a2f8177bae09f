"""Base classes for the records that jobs complete, and helpers for their files."""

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
from models_app.core.models.audit_event import AuditKind, AuditSubject, record_event
from models_app.core.models.project import Project, lock_project
from models_app.jobs.models.job import Job

T = TypeVar("T")


def stored_name(result: "JobResult", name: str) -> str:
    """Return a new name for `upload_to`, so that two attempts at a job never write to one file."""
    return f"project-{result.project_id}/{uuid.uuid4().hex}{PurePath(name).suffix}"


def write_field_file(field: FieldFile, name: str, write: Callable[[IO[bytes]], T]) -> T:
    """Store what `write` writes in a file field, and return its result. The record is not saved."""
    with tempfile.TemporaryFile(dir=settings.DATA_DIR) as file:
        result = write(file)
        field.save(name, File(file), save=False)
    return result


def open_field_file(field: FieldFile) -> IO[bytes]:
    """Open a handle of the caller's own. `FieldFile.open` would share one between callers."""
    return field.storage.open(str(field.name), "rb")


class JobResult(models.Model):
    """A record that is saved empty with its job, and that the job completes."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="%(class)ss")
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    job = models.OneToOneField(Job, models.SET_NULL, null=True)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        """For a new record, also check that its dependencies still exist, and audit its start."""
        if not self._state.adding:
            return super().save(*args, **kwargs)
        with transaction.atomic():
            lock_project(self.project_id)  # as `delete` does, so that one of the two sees the other
            for record in self.dependencies():
                if not type(record)._default_manager.filter(pk=record.pk).exists():
                    raise AppraisalError(f"{record} has just been removed. Choose another file.")
            if self.job_id:
                self.audit_start()
            return super().save(*args, **kwargs)

    def files(self) -> list[FieldFile]:
        """Return the stored files that belong to this record."""
        names = [field.name for field in self._meta.fields if isinstance(field, models.FileField)]
        return [getattr(self, name) for name in names if getattr(self, name)]

    def audit_label(self) -> tuple[AuditKind, str]:
        """Return the kind of this record's audit events, and the words that name it in them."""
        return AuditKind.VALUES, str(self)

    def audit(self, verb: str, subject: AuditSubject = ()) -> None:
        """Record an audit event by the author, such as "Finished Model 2"."""
        kind, label = self.audit_label()
        record_event(self.project, kind, f"{verb} {label}", subject=subject, user_id=self.author_id)

    def audit_start(self) -> None:
        self.audit("Started")

    def dependencies(self) -> list[models.Model]:
        """Return the records that this one needs, and that someone might be deleting."""
        return []

    def is_protected(self) -> bool:
        """Return whether other work depends on this record, so that it may not be deleted."""
        return False

    def before_delete(self) -> None:
        """Update other records, just before this one is deleted."""

    def complete(self) -> None:
        """Save the finished record. This runs in the transaction that marks the job done."""
        self.save()
        self.audit("Finished")

    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        """Delete the record, its job and its files, unless other work depends on it."""
        with transaction.atomic():
            # Lock in the same order as a finishing worker. Then reload, as it may have finished.
            list(Job.objects.select_for_update().filter(pk=self.job_id or 0))
            lock_project(self.project_id)
            current = type(self)._default_manager.filter(pk=self.pk).first()
            if current is None:
                return 0, {}
            if current.is_protected():
                raise AppraisalError(f"{current} stays, because other work depends on it.")
            files = [(file.storage, str(file.name)) for file in current.files()]
            kind, label = current.audit_label()
            record_event(self.project, kind, f"Removed {label}")
            current.before_delete()
            deleted = super().delete(*args, **kwargs)
            if self.job:
                self.job.delete()
        for storage, name in files:
            storage.delete(name)
        return deleted


class NumberedJobResult(JobResult):
    """A result that gets its project's next number when it succeeds, so failures leave no gaps."""

    number = models.PositiveIntegerField(null=True)

    class Meta:
        abstract = True
        ordering = ("number", "id")
        constraints = (models.UniqueConstraint("project", "number", name="%(class)s_number_once"),)

    def is_protected(self) -> bool:
        # Rolls name models in their JSON plans, where no foreign key would protect them.
        return self.number is not None

    def numbered_with(self) -> models.QuerySet[Any]:
        """Return the records that share this one's sequence of numbers."""
        return type(self)._default_manager.filter(project=self.project_id)

    def complete(self) -> None:
        lock_project(self.project_id)
        self.number = (self.numbered_with().aggregate(last=models.Max("number"))["last"] or 0) + 1
        super().complete()
