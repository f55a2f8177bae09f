"""Plan a roll from a project's property classes, each with its chosen or default approach."""

from collections.abc import Sequence
from dataclasses import replace

from appraisal.approaches import accuracy_warnings, prior_values
from appraisal.classes import class_condition
from appraisal.dictionary import PropertyKind
from appraisal.roll import ClassPlan, RollPlan, RollRules
from appraisal.valuation import has_lags
from models_app.core.models.project import Project
from models_app.core.models.property_class import PropertyClass, project_classes
from models_app.datasets.models.dataset import Dataset
from models_app.modeling.models import Run
from models_app.rolls.services.other_kinds import set_aside_other_kinds
from models_app.rolls.services.plans import (
    complete_plan,
    default_rules,
    draft_plan,
    runs_of,
    with_size_column,
)


def plan_from_classes(
    project: Project, parcels: Dataset, rules: RollRules | None = None
) -> RollPlan:
    """Return a plan that values each class by `default_class_plan`. `new_roll` makes its roll.

    Raises AppraisalError if the plan cannot value these parcels.
    """
    classes = [default_class_plan(each, parcels) for each in project_classes(project)]
    if len(classes) == 1:
        classes = set_aside_other_kinds(classes[0], parcels)
    plan = draft_plan(project, parcels, classes, rules or default_rules(project, parcels))
    runs = runs_of(classes)
    return complete_plan(with_size_column(plan, parcels, runs), parcels, runs)


def default_class_plan(property_class: PropertyClass, parcels: Dataset) -> ClassPlan:
    """Value a class by its chosen approach, else its latest usable model, else its prior values."""
    land_share = property_class.land_share
    is_vacant = property_class.definition.kind is PropertyKind.VACANT_LAND
    plan = ClassPlan(
        name=property_class.name,
        where=class_condition(property_class.definition, parcels.dictionary),
        land_model=property_class.land_run_id,
        land_share=land_share,
        rules=property_class.rules,
    )
    if stated := property_class.stated:
        return replace(plan, stated=stated)
    modeled_in = property_class.modeled_in
    runs = modeled_in.runs.exclude(number=None).select_related("property_class").reverse()
    run_id = property_class.run_id or modeled_in.run_id
    if run_id is None:
        run_id = next((run.pk for run in runs.iterator(1) if not _why_unusable(run)), None)
    if run_id is None:
        return replace(plan, stated=prior_values(parcels.dictionary, basis=_why_no_model(runs[:1])))
    if is_vacant and land_share is None and plan.land_model is None:
        land_share = 1.0
    return replace(plan, model=run_id, land_share=land_share, land_from_prior=True)


def _why_unusable(run: Run) -> str:
    """Return the first reason that a run should not value parcels by default, or ""."""
    if has_lags(run.model):
        return "It is of a time series."
    return next(accuracy_warnings(run.results), "")


def _why_no_model(latest: Sequence[Run]) -> str:
    if not latest:
        return "The class has no model."
    return f"{latest[0].title} is not fit to use. {_why_unusable(latest[0])}"
