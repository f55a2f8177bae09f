"""Who changed what, and when. The database refuses to alter or remove an entry.

The trail also keeps two people's work apart. A form carries the last entry that its page had seen,
and a change is refused if another page has since changed the same subject.
"""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from django.conf import settings
from django.db import models, transaction
from django.utils import dateformat, timezone

from models_app.core.errors import ConflictError
from models_app.core.models.project import Project, lock

Change = tuple[str, str, str]  # what, before and after
Subject = tuple[object, ...]  # a path: ("roll", 3) contains ("roll", 3, "0012")
_MOST_TOLD = 5


class Kind(models.TextChoices):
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


class Entry(models.Model):
    at = models.DateTimeField(default=timezone.now)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    project = models.ForeignKey(Project, models.PROTECT, null=True, related_name="trail")
    kind = models.CharField(max_length=20, choices=Kind)
    what = models.TextField()
    changes = models.JSONField(default=list)
    via = models.TextField(blank=True)
    address = models.TextField(blank=True)
    subject = models.TextField(blank=True)
    page = models.TextField(blank=True)

    class Meta:
        ordering = ("-id",)
        indexes = (
            models.Index(fields=("project", "id"), name="trail_of_project"),
            models.Index(
                fields=("project", "id"), name="trail_of_edits", condition=~models.Q(subject="")
            ),
        )

    def __str__(self) -> str:
        return ". ".join([self.what, *self.changes_in_words])

    @property
    def who(self) -> str:
        return str(self.user or ("Not signed in" if self.address else "The server"))

    @property
    def changes_in_words(self) -> list[str]:
        return [
            f"{name}: from {_shown(before)} to {_shown(after)}"
            for name, before, after in self.changes
        ]


def _shown(text: str) -> str:
    return f'"{text}"' if text else "blank"


def differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[Change]:
    """Between two sets of stored settings."""
    return [
        (key.replace("_", " ").capitalize(), _plain(before.get(key)), _plain(after.get(key)))
        for key in {**before, **after}
        if _plain(before.get(key)) != _plain(after.get(key))
    ]


def _plain(setting: Any) -> str:
    if isinstance(setting, Mapping):
        return ", ".join(f"{key} {_plain(each)}" for key, each in setting.items() if each)
    if isinstance(setting, list | tuple):
        return "; ".join(map(_plain, setting))
    return "" if setting is None else str(setting).replace("\0", "")


@dataclass
class Origin:
    """Where the present changes come from."""

    user_id: int | None = None
    via: str = ""
    address: str = ""
    page: str = field(default_factory=lambda: secrets.token_hex(8))
    seen: int | None = None  # the last edit that the sending page knew of, if it said


_origin: ContextVar[Origin | None] = ContextVar("origin", default=None)


def origin() -> Origin:
    return _origin.get() or Origin(page="")


@contextmanager
def coming_from(source: Origin) -> Iterator[None]:
    token = _origin.set(source)
    try:
        yield
    finally:
        _origin.reset(token)


def edits() -> models.QuerySet[Entry]:
    return Entry.objects.exclude(subject="")


def path_of(subject: Subject) -> str:
    return "".join(f"{quote(str(part), safe='')}/" for part in subject)


@transaction.atomic
def record(
    project: Project | None,
    kind: Kind,
    what: str,
    changes: Sequence[Change] = (),
    subject: Subject = (),
    by: int | None = None,
) -> None:
    """Call inside the change's transaction, which a ConflictError then rolls back."""
    source = origin()
    if project and subject:
        lock(project.pk)  # so that a project's edits are numbered in the order of their commits
        _check_fresh(project, subject, source)
    Entry.objects.create(
        user_id=by or source.user_id,
        project=project,
        kind=kind,
        what=what.replace("\0", ""),
        changes=list(changes),
        via=source.via,
        address=source.address,
        subject=path_of(subject),
        page=source.page if subject else "",
    )


def _check_fresh(project: Project, subject: Subject, source: Origin) -> None:
    if source.seen is None:
        return
    wholes = [path_of(subject[:end]) for end in range(1, len(subject))]
    overlaps = models.Q(subject__startswith=path_of(subject)) | models.Q(subject__in=wholes)
    later = edits().filter(overlaps, project=project, pk__gt=source.seen).exclude(page=source.page)
    if missed := list(later.select_related("user")[: _MOST_TOLD + 1]):
        source.seen = missed[0].pk  # the person has now been told, and may insist
        told = [
            f"{each.who}, {dateformat.format(timezone.localtime(each.at), 'j M H:i')}: {each}."
            for each in reversed(missed[:_MOST_TOLD])
        ]
        told += ["The project's History has more."] * (len(missed) > _MOST_TOLD)
        raise ConflictError(
            f"Not saved, because this changed after you opened the page. {' '.join(told)} "
            "What you entered is still here. If you send it again, it replaces that."
        )
