"""The audit trail: who changed what, and when.

It also provides optimistic locking. A form carries the id of the last edit that its page saw, and
its change is refused if another page has since edited the same subject.
"""

from collections.abc import Sequence
from urllib.parse import quote

from django.conf import settings
from django.db import models, transaction
from django.utils import dateformat, timezone

from models_app.core.audit_context import AuditContext, get_audit_context
from models_app.core.changes import FieldChange
from models_app.core.errors import EditConflictError
from models_app.core.models.project import Project, lock_project

AuditSubject = tuple[object, ...]  # what was edited: ("roll", 3) contains ("roll", 3, "0012")
_MAX_CONFLICTS_SHOWN = 5


class AuditKind(models.TextChoices):
    """The topics by which the History page is filtered."""

    PROJECT = "project", "Settings"
    MEMBERS = "members", "Members"
    DATA = "data", "Files"
    SAMPLE = "sample", "Screening and edits"
    MODELS = "models", "Models"
    VALUES = "values", "Values"
    SIGN_OFF = "sign-off", "Sign-off"
    EXPORT = "export", "Exports and checks"
    DOWNLOAD = "download", "Downloads"
    JOBS = "jobs", "Jobs"
    SIGN_IN = "sign-in", "Sign-ins"
    ACCOUNTS = "accounts", "Accounts and tokens"


class AuditEvent(models.Model):
    """One entry of the audit trail. Database triggers refuse to update or delete it."""

    created = models.DateTimeField(default=timezone.now)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    project = models.ForeignKey(Project, models.PROTECT, null=True, related_name="audit_events")
    kind = models.CharField(max_length=20, choices=AuditKind)
    description = models.TextField()
    changes = models.JSONField(default=list)  # a list of FieldChange
    via = models.TextField(blank=True)
    ip_address = models.TextField(blank=True)
    subject = models.TextField(blank=True)  # blank unless it is an edit that can conflict
    page_token = models.TextField(blank=True)

    class Meta:
        db_table = "models_app_entry"  # the triggers of migration 0005 use this name
        ordering = ("-id",)
        indexes = (
            models.Index(fields=("project", "id"), name="trail_of_project"),
            models.Index(
                fields=("project", "id"), name="trail_of_edits", condition=~models.Q(subject="")
            ),
        )

    def __str__(self) -> str:
        return ". ".join([self.description, *self.change_descriptions])

    @property
    def actor(self) -> str:
        if self.user:
            return str(self.user)
        return "Not signed in" if self.ip_address else "The server"

    @property
    def change_descriptions(self) -> list[str]:
        return [f"{name}: from {_quoted(old)} to {_quoted(new)}" for name, old, new in self.changes]


def _quoted(text: str) -> str:
    return f'"{text}"' if text else "blank"


def edit_events() -> models.QuerySet[AuditEvent]:
    """Return the events that can conflict with a later edit, newest first."""
    return AuditEvent.objects.exclude(subject="")


def subject_path(subject: AuditSubject) -> str:
    """Return a subject as it is stored, such as "roll/3/"."""
    return "".join(f"{quote(str(part), safe='')}/" for part in subject)


@transaction.atomic
def record_event(
    project: Project | None,
    kind: AuditKind,
    description: str,
    changes: Sequence[FieldChange] = (),
    subject: AuditSubject = (),
    user_id: int | None = None,
) -> None:
    """Add an event. Call it in the change's transaction, so that a conflict rolls that back."""
    context = get_audit_context()
    if project and subject:
        lock_project(project.pk)  # so that a project's edits get ids in the order of their commits
        _check_for_conflict(project, subject, context)
    AuditEvent.objects.create(
        user_id=user_id or context.user_id,
        project=project,
        kind=kind,
        description=description.replace("\0", ""),
        changes=list(changes),
        via=context.via,
        ip_address=context.ip_address,
        subject=subject_path(subject),
        page_token=context.page_token if subject else "",
    )


def _check_for_conflict(project: Project, subject: AuditSubject, context: AuditContext) -> None:
    """Raise if another page has edited the subject, a part of it, or something that contains it."""
    if context.last_seen_edit is None:
        return
    parents = [subject_path(subject[:end]) for end in range(1, len(subject))]
    overlaps = models.Q(subject__startswith=subject_path(subject)) | models.Q(subject__in=parents)
    later = edit_events().filter(overlaps, project=project, pk__gt=context.last_seen_edit)
    by_others = later.exclude(page_token=context.page_token).select_related("user")
    conflicts = list(by_others[: _MAX_CONFLICTS_SHOWN + 1])
    if not conflicts:
        return
    context.last_seen_edit = conflicts[0].pk  # the user has been told, so a second try will save
    message = "Not saved, because this changed after you opened the page."
    for event in reversed(conflicts[:_MAX_CONFLICTS_SHOWN]):
        time = dateformat.format(timezone.localtime(event.created), "F j, g:i a")
        message += f" {event.actor}, {time}: {event}."
    if len(conflicts) > _MAX_CONFLICTS_SHOWN:
        message += " The project's History has more."
    message += " What you entered is still here. Send it again to replace their change."
    raise EditConflictError(message)
