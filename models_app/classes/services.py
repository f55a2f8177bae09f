"""Save a project's property classes, and choose how each one is valued."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from django.db import transaction

from appraisal import formatting
from appraisal.approaches import StatedValues
from appraisal.classes import ClassDefinition, assign_classes, check_classes
from appraisal.errors import AppraisalError
from appraisal.roll import ClassPlan, RollRules
from appraisal.sales import latest_sale_day
from appraisal.serialization import to_data
from appraisal.tables import day_to_date
from models_app.core.changes import FieldChange
from models_app.core.models.audit_event import AuditKind, record_event
from models_app.core.models.project import Project, lock_project
from models_app.core.models.property_class import PropertyClass, project_classes
from models_app.core.models.user import User
from models_app.datasets.models.dataset import Dataset, confirmed_datasets
from models_app.datasets.services.decisions import undo_decisions
from models_app.modeling.models import Run, class_runs
from models_app.samples.services import open_sample


@transaction.atomic
def save_classes(
    project: Project,
    definitions: Sequence[ClassDefinition],
    user: User | None,
    old_names: Mapping[str, str] | None = None,
) -> list[PropertyClass]:
    """Make these the project's classes, and return them in order.

    A class keeps its runs, rules, ranges and approach if a definition has its name, or if
    `old_names` maps a definition's name to it. A project's only class otherwise becomes the one
    that most of its sales are in. Any other class is removed, which is refused if it has runs.
    """
    check_classes(definitions)
    lock_project(project.pk)
    existing = project_classes(project)
    kept = _match_classes(existing, definitions, old_names or {})
    removed = [old for old in existing if old not in kept.values()]
    changes = _class_changes(kept, removed, definitions)
    if not changes:
        return existing
    user_id = user.pk if user else None
    description = "Changed the property classes"
    record_event(project, AuditKind.PROJECT, description, changes, ("classes",), user_id)
    for old in removed:
        if old.runs.exists():
            raise AppraisalError(
                f"{old} has models, so it cannot be removed. Rename it, change its codes, or "
                "pool it with another class."
            )
        undo_decisions(old.decisions.all(), user)  # so that the audit trail names each one
        old.delete()
    for position, definition in enumerate(definitions):
        saved = kept.get(definition.name) or _new_class(existing[0], definition)
        saved.position = position
        saved.definition_data = to_data(definition)
        saved.save()
    classes = project_classes(project)
    for saved in classes:
        if saved.run and saved.run.property_class_id != saved.modeled_in.pk:  # pooling has changed
            choose_approach(saved, None, user, saved.land_run, saved.land_share)
    return classes


def _match_classes(
    existing: list[PropertyClass],
    definitions: Sequence[ClassDefinition],
    old_names: Mapping[str, str],
) -> dict[str, PropertyClass]:
    """Return the existing classes that stay, by the names that they will have."""
    unmatched = {old.name: old for old in existing}
    kept = {new: unmatched.pop(old) for new, old in old_names.items() if old in unmatched}
    if len(existing) == 1 and not kept:
        return {_best_fit(existing[0], definitions).name: existing[0]}
    for definition in definitions:
        if definition.name in unmatched and definition.name not in kept:
            kept[definition.name] = unmatched.pop(definition.name)
    return kept


def _best_fit(only: PropertyClass, definitions: Sequence[ClassDefinition]) -> ClassDefinition:
    """Return the definition that holds the most sales of the newest run, or else of the sample."""
    run = class_runs(only).last()
    current = confirmed_datasets(only.project_id, Dataset.Kind.SALES).first()
    namesake = next((other for other in definitions if other.name == only.name), definitions[0])
    if current is None or len(definitions) == 1:
        return namesake
    with open_sample(only.project, current, only) as sample:
        try:
            positions = assign_classes(sample.transfers.evaluator(), sample.dictionary, definitions)
        except AppraisalError:  # only the parcels have the column that the classes read
            return namesake
        is_used = sample.screening.passed
        if run and run.dataset_id == current.pk:
            is_used = np.isin(sample.edited_table.row_numbers, run.sales("row")["row"])
    best = definitions[int(np.bincount(positions[is_used], minlength=1).argmax())]
    return next((other for other in definitions if other.name == best.pooled_with), best)


def _new_class(first: PropertyClass, definition: ClassDefinition) -> PropertyClass:
    """Return an unsaved class, with the ranges for its kind at the office's legal level."""
    new = PropertyClass(project=first.project, definition_data=to_data(definition))
    if first.standard_data is not None:
        office = first.standard
        standard = replace(
            new.standard,
            level=office.level,
            confidence=office.confidence,
            min_sales=office.min_sales,
        )
        if standard.property_class != "agricultural":  # which only the latest edition lists
            standard = replace(standard, edition=office.edition)
        new.standard_data = to_data(standard)
    return new


def _class_changes(
    kept: dict[str, PropertyClass],
    removed: list[PropertyClass],
    definitions: Sequence[ClassDefinition],
) -> list[FieldChange]:
    changes = [(old.name, _describe(old.definition), "") for old in removed]
    for definition in definitions:
        old = kept.get(definition.name)
        before = _describe(old.definition) if old else ""
        if before != _describe(definition):
            changes.append((definition.name, before, _describe(definition)))
    new_order = [definition.name for definition in definitions if definition.name in kept]
    old_order = sorted(new_order, key=lambda name: kept[name].position)
    if new_order != old_order:
        changes.append(("Order", ", ".join(old_order), ", ".join(new_order)))
    return changes


def _describe(definition: ClassDefinition) -> str:
    parts = [f"{definition.name} ({definition.kind})"]
    if definition.codes:
        parts.append("codes " + ", ".join(code or "blank" for code in sorted(definition.codes)))
    if definition.where:
        parts.append(f"where {definition.where}")
    if definition.takes_the_rest:
        parts.append("all other parcels")
    if definition.pooled_with:
        parts.append(f"pooled with {definition.pooled_with}")
    return "; ".join(parts)


@transaction.atomic
def set_common_valuation_date(property_class: PropertyClass, user: User | None) -> dt.date | None:
    """Give a project that has no valuation date one, and return it. Otherwise return None.

    Without it, each class's models would value as of their own latest sale, and no roll could
    combine them. It is the date of the class's newest run, or else of the latest transfer.
    """
    project = lock_project(property_class.project_id)
    sales = confirmed_datasets(project.pk, Dataset.Kind.SALES).first()
    if project.valuation_date or sales is None:
        return None
    run = class_runs(property_class).filter(dataset=sales).last()
    date = run.model.valuation_date if run else None
    if date is None:
        with open_sample(project, sales, property_class) as sample:
            days = sample.transfers.days
        if not np.isfinite(days).any():
            return None
        date = day_to_date(latest_sale_day(days))
    change = ("Valuation date", "", str(date))
    user_id = user.pk if user else None
    description = "Gave every class one valuation date"
    record_event(project, AuditKind.PROJECT, description, [change], ("settings",), user_id)
    project.valuation_date = date
    project.save(update_fields=["valuation_date"])
    return date


@transaction.atomic
def choose_approach(
    property_class: PropertyClass,
    approach: Run | StatedValues | None,
    user: User | None,
    land_run: Run | None = None,
    land_share: float | None = None,
) -> None:
    """Set how new rolls value a class: by a finished run, by stated values or, with None, unset.

    The land value comes from `land_run`, from `land_share` (0 to 1), or else from the approach.
    """
    run = approach if isinstance(approach, Run) else None
    stated = approach if isinstance(approach, StatedValues) else None
    for chosen in filter(None, [run, land_run]):
        if chosen.project_id != property_class.project_id or chosen.number is None:
            raise AppraisalError("Choose one of this project's finished models.")
    if run and run.property_class_id != property_class.modeled_in.pk:
        raise AppraisalError(f"{run.full_title} cannot value {property_class}. Choose its own.")
    ClassPlan(land_model=land_run.pk if land_run else None, land_share=land_share)  # checks them
    _lock_class(property_class)
    before = describe_approach(property_class)
    property_class.run = run
    property_class.stated_data = to_data(stated) if stated else None
    property_class.land_run = land_run
    property_class.land_share = land_share
    property_class.save(update_fields=["run", "stated_data", "land_run", "land_share"])
    _log_change(property_class, "Approach", before, describe_approach(property_class), user)


@transaction.atomic
def set_class_rules(
    property_class: PropertyClass, rules: RollRules | None, user: User | None
) -> None:
    """Give a class its own roll rules or, with None, have it follow the roll's."""
    _lock_class(property_class)
    before = "; ".join(property_class.rules.describe()) if property_class.rules else ""
    property_class.rules_data = to_data(rules) if rules else None
    property_class.save(update_fields=["rules_data"])
    _log_change(property_class, "Rules", before, "; ".join(rules.describe()) if rules else "", user)


def _lock_class(property_class: PropertyClass) -> None:
    """Lock the project, and reload the class's choices."""
    lock_project(property_class.project_id)
    if not PropertyClass.objects.filter(pk=property_class.pk).exists():
        raise AppraisalError(f"The class {property_class} has just been removed.")
    property_class.refresh_from_db(
        fields=["run", "stated_data", "land_run", "land_share", "rules_data"]
    )


def _log_change(
    property_class: PropertyClass, label: str, before: str, after: str, user: User | None
) -> None:
    if before != after:
        record_event(
            property_class.project,
            AuditKind.VALUES,
            f"Changed how {property_class} is valued",
            [(label, before, after)],
            ("class", property_class.pk, label),
            user.pk if user else None,
        )


def describe_approach(property_class: PropertyClass) -> str:
    """Return a class's chosen approach and its source of land values, or "" if it has none."""
    parts = []
    if property_class.run:
        parts.append(str(property_class.run))
    elif stated := property_class.stated:
        parts.append(f"{stated.describe()} ({stated.basis})" if stated.basis else stated.describe())
    if property_class.land_run:
        parts.append(f"land from {property_class.land_run.full_title}")
    if property_class.land_share is not None:
        parts.append(f"land at {formatting.quantity(100 * property_class.land_share)}% of value")
    return ", ".join(parts)
