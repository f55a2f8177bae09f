from functools import cached_property
from typing import Any

from django.conf import settings
from django.db import models, transaction
from django.utils import timezone

from appraisal.preparation.edits import Edit
from appraisal.sales.screens import Screen
from appraisal.serialization import from_data, to_data
from appraisal.trends.adjustment import TimeAdjustment
from models_app.core.models.audit_event import Kind, record
from models_app.core.models.project import Project, lock
from models_app.core.models.user import User

_TYPES: dict[str, Any] = {"edits": Edit, "screens": Screen, "time": TimeAdjustment}


class Decision(models.Model):
    """One step of a project's sample. It is undone, never deleted, so the record stays whole."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="decisions")
    kind = models.CharField(max_length=20, choices=[(kind, kind) for kind in _TYPES])
    data = models.JSONField()
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    created = models.DateTimeField(auto_now_add=True)
    undone = models.DateTimeField(null=True)
    undone_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return str(self.step.describe())

    @classmethod
    def of(
        cls, project: Project, step: Edit | Screen | TimeAdjustment, author: User | None
    ) -> "Decision":
        kind = (
            "time"
            if isinstance(step, TimeAdjustment)
            else "edits"
            if hasattr(step, "edit")
            else "screens"
        )
        return cls(project=project, kind=kind, data=to_data(step), author=author)

    @cached_property
    def step(self) -> Any:
        return from_data(_TYPES[self.kind], self.data)


def in_force(project: Project) -> models.QuerySet[Decision]:
    return project.decisions.filter(undone=None).select_related("author")


def undone(project: Project, kind: str) -> models.QuerySet[Decision]:
    return project.decisions.filter(kind=kind).exclude(undone=None).select_related("undone_by")


@transaction.atomic
def decide(project: Project, step: Edit | Screen | TimeAdjustment, author: User | None) -> None:
    """A step that is already in force is not doubled. There is one time adjustment at most."""
    lock(project.pk)
    decision = Decision.of(project, step, author)
    alike = in_force(project).filter(kind=decision.kind)
    # An edit may be needed again after later ones; only a double click repeats the last.
    if not any(
        other.step == step for other in (list(alike)[-1:] if decision.kind == "edits" else alike)
    ):
        if decision.kind == "time":
            undo(alike, author)
        decision.save()
        _record("Decided", decision, author)


@transaction.atomic
def undo(decisions: models.QuerySet[Decision], author: User | None) -> None:
    for decision in decisions.filter(undone=None):
        _record("Undid", decision, author)
        decisions.filter(pk=decision.pk, undone=None).update(
            undone=timezone.now(), undone_by=author
        )


def _record(verb: str, decision: Decision, author: User | None) -> None:
    """Rules and edits add up. Only a time adjustment replaces another's work."""
    reason = getattr(decision.step, "reason", "")
    what = f"{verb}: {decision}" + f". Reason: {reason}" * (reason not in str(decision))
    subject = ("time",) if decision.kind == "time" else ()
    record(decision.project, Kind.SAMPLE, what, subject=subject, by=author.pk if author else None)
