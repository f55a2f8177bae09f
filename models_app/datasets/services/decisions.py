"""Add and undo the decisions that define a project's sample of sales."""

from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from appraisal.dictionary import DataDictionary, Meaning, Roles
from appraisal.formula import quote_column
from appraisal.sales import SampleDefinition
from models_app.core.models.audit_event import AuditKind, record_event
from models_app.core.models.project import Project, lock_project
from models_app.core.models.property_class import PropertyClass, first_class, project_classes
from models_app.core.models.user import User
from models_app.datasets.models.dataset import Dataset, confirmed_datasets
from models_app.datasets.models.decision import Decision, SampleStep

# A duplicate, a deed for several parcels or a quick resale is a fact of the transfer, in any class.
_SHARED_RULES = ("duplicates", "multi-parcel", "resales")
_TRANSFER_MEANINGS = (Meaning.VALIDITY, Meaning.DEED, Meaning.PARCEL_COUNT, Meaning.SALE_FACT)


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


def is_shared_by_default(project: Project, rule: str, column: str = "") -> bool:
    """Return whether a kind of screening rule, on a column if it has one, is about the transfer."""
    if rule not in ("codes", "range"):
        return rule in _SHARED_RULES
    sales = confirmed_datasets(project.pk, Dataset.Kind.SALES).first()
    definition = sales.dictionary.get(column) if sales else None
    return definition is not None and definition.meaning in _TRANSFER_MEANINGS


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
    if decision.kind != "screens":
        shared = decision.kind == "edits"
    elif shared is None:
        rule, column = decision.data["rule"], decision.data.get("column") or ""
        shared = from_roles or is_shared_by_default(project, rule, column)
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
def set_shared(decision: Decision, shared: bool, author: User | None) -> None:
    """Extend a class's rule to every class, or give each class its own copy of a shared rule."""
    project = lock_project(decision.project_id)
    active = active_decisions(project).filter(pk=decision.pk, kind="screens", from_roles=False)
    if not active.exists() or shared == (decision.property_class_id is None):
        return
    undo_decisions(active, author)
    for property_class in project_classes(project):
        add_decision(project, decision.step, author, property_class=property_class, shared=shared)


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
