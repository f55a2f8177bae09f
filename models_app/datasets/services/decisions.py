"""Add and undo the decisions that define a project's sample of sales."""

from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from appraisal.dictionary import DataDictionary, Roles
from appraisal.formula import quote_column
from appraisal.sales import SampleDefinition
from models_app.core.models.audit_event import AuditKind, record_event
from models_app.core.models.project import Project, lock_project
from models_app.core.models.property_class import PropertyClass, first_class
from models_app.core.models.user import User
from models_app.datasets.models.decision import Decision, SampleStep

# A duplicate, a deed for several parcels or a quick resale is a fact of the transfer, in any class.
_SHARED_RULES = ("duplicates", "multi-parcel", "resales")


def active_decisions(project: Project) -> QuerySet[Decision]:
    """Return the decisions in force in any of the project's classes."""
    return project.decisions.filter(undone=None).select_related("author")


def class_decisions(property_class: PropertyClass) -> QuerySet[Decision]:
    """Return the decisions in force in a class: the shared ones, and its own."""
    return active_decisions(property_class.project).filter(_in_class(property_class))


def undone_decisions(property_class: PropertyClass, kind: str) -> QuerySet[Decision]:
    decisions = property_class.project.decisions.filter(_in_class(property_class), kind=kind)
    return decisions.exclude(undone=None).select_related("undone_by")


def _in_class(property_class: PropertyClass) -> Q:
    return Q(property_class=None) | Q(property_class=property_class.modeled_in)


def is_shared_by_default(step: SampleStep) -> bool:
    """Return whether a step is an edit or a rule on the transfer, which no class would vary."""
    return hasattr(step, "edit") or getattr(step, "rule", "") in _SHARED_RULES


def define_sample(
    property_class: PropertyClass,
    roles: Roles,
    dictionary: DataDictionary,
    decisions: list[Decision],
) -> SampleDefinition:
    """Return a class's sample of a sales file. The class's screen follows those of `decisions`."""
    class_screen = property_class.screen(dictionary)

    def steps(kind: str) -> tuple[Any, ...]:
        return tuple(decision.step for decision in decisions if decision.kind == kind)

    return SampleDefinition(
        id=roles.id_expressions,
        price=quote_column(roles.price),
        date=roles.date_expression,
        valuation_date=property_class.project.valuation_date,
        columns=dictionary.columns,
        edits=steps("edits"),
        screens=steps("screens") + ((class_screen,) if class_screen else ()),
        time=steps("time")[-1] if steps("time") else None,
    )


@transaction.atomic
def add_decision(
    project: Project,
    step: SampleStep,
    author: User | None,
    from_roles: bool = False,
    property_class: PropertyClass | None = None,
    shared: bool | None = None,
) -> None:
    """Save the step, unless it is already active. A time adjustment replaces the class's last one.

    `property_class` is the class being worked on, by default the first. `shared` says whether a
    screening rule is for every class instead, and by default depends on the kind of rule.
    """
    lock_project(project.pk)
    property_class = (property_class or first_class(project)).modeled_in
    decision = Decision.from_step(project, step, author)
    decision.from_roles = from_roles
    if shared is None or decision.kind != "screens":
        shared = from_roles or is_shared_by_default(step)
    if shared:
        same_kind = active_decisions(project).filter(kind=decision.kind, property_class=None)
    else:
        decision.property_class = property_class
        same_kind = class_decisions(property_class).filter(kind=decision.kind)
    # An edit may be needed again after later ones, so only a repeat of the last is a duplicate.
    earlier = list(same_kind)[-1:] if decision.kind == "edits" else same_kind
    if any(other.step == step for other in earlier):
        return
    if decision.kind == "time":
        undo_decisions(same_kind, author)
    elif shared and decision.kind == "screens":  # it takes the place of each class's own copy
        own = active_decisions(project).filter(kind="screens")
        copies = [other.pk for other in own if other.step == step]
        undo_decisions(project.decisions.filter(pk__in=copies), author)
    decision.save()
    _log("Decided", decision, author)


def add_decision_like(earlier: Decision, step: SampleStep, author: User | None) -> None:
    """Save a step for the same class as an earlier decision, or for all if that was shared."""
    owner = earlier.property_class
    add_decision(earlier.project, step, author, earlier.from_roles, owner, shared=owner is None)


@transaction.atomic
def undo_decisions(decisions: QuerySet[Decision], author: User | None) -> None:
    active = decisions.filter(undone=None)
    for decision in active:
        _log("Undid", decision, author)
        active.filter(pk=decision.pk).update(undone=timezone.now(), undone_by=author)


def _log(verb: str, decision: Decision, author: User | None) -> None:
    owner = decision.property_class
    scope = f" for {owner}" if owner and not owner.is_only_class else ""
    text = f"{verb}{scope}: {decision}"
    reason = getattr(decision.step, "reason", "")
    if reason not in str(decision):  # some steps quote their reason themselves
        text += f". Reason: {reason}"
    # Rules and edits add up. Only a time adjustment can conflict with a colleague's work.
    subject = ("time", decision.property_class_id) if decision.kind == "time" else ()
    user_id = author.pk if author else None
    record_event(decision.project, AuditKind.SAMPLE, text, subject=subject, user_id=user_id)
