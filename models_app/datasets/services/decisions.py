"""Add and undo the decisions that define a project's sample of sales."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from appraisal.dictionary import DataDictionary, Roles
from appraisal.formula import quote_column
from appraisal.sales import SampleDefinition
from models_app.core.models.audit_event import AuditKind, record_event
from models_app.core.models.project import Project, lock_project
from models_app.core.models.user import User
from models_app.datasets.models.decision import Decision, SampleStep


def active_decisions(project: Project) -> QuerySet[Decision]:
    return project.decisions.filter(undone=None).select_related("author")


def undone_decisions(project: Project, kind: str) -> QuerySet[Decision]:
    return project.decisions.filter(kind=kind).exclude(undone=None).select_related("undone_by")


def define_sample(
    project: Project, roles: Roles, dictionary: DataDictionary, decisions: list[Decision]
) -> SampleDefinition:
    """Return the sample that these decisions make of a sales file."""

    def steps(kind: str) -> tuple[Any, ...]:
        return tuple(decision.step for decision in decisions if decision.kind == kind)

    return SampleDefinition(
        id=roles.id_expressions,
        price=quote_column(roles.price),
        date=roles.date_expression,
        valuation_date=project.valuation_date,
        columns=dictionary.columns,
        edits=steps("edits"),
        screens=steps("screens"),
        time=steps("time")[-1] if steps("time") else None,
    )


@transaction.atomic
def add_decision(
    project: Project, step: SampleStep, author: User | None, from_roles: bool = False
) -> None:
    """Save the step, unless it is already active. A time adjustment replaces the last one."""
    lock_project(project.pk)
    decision = Decision.from_step(project, step, author)
    decision.from_roles = from_roles
    same_kind = active_decisions(project).filter(kind=decision.kind)
    # An edit may be needed again after later ones, so only a repeat of the last is a duplicate.
    earlier = list(same_kind)[-1:] if decision.kind == "edits" else same_kind
    if any(other.step == step for other in earlier):
        return
    if decision.kind == "time":
        undo_decisions(same_kind, author)
    decision.save()
    _log("Decided", decision, author)


@transaction.atomic
def undo_decisions(decisions: QuerySet[Decision], author: User | None) -> None:
    active = decisions.filter(undone=None)
    for decision in active:
        _log("Undid", decision, author)
        active.filter(pk=decision.pk).update(undone=timezone.now(), undone_by=author)


def _log(verb: str, decision: Decision, author: User | None) -> None:
    text = f"{verb}: {decision}"
    reason = getattr(decision.step, "reason", "")
    if reason not in str(decision):  # some steps quote their reason themselves
        text += f". Reason: {reason}"
    # Rules and edits add up. Only a time adjustment can conflict with a colleague's work.
    subject = ("time",) if decision.kind == "time" else ()
    user_id = author.pk if author else None
    record_event(decision.project, AuditKind.SAMPLE, text, subject=subject, user_id=user_id)
