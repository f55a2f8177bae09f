"""Plan a roll from a project's property classes, each with its chosen or default approach."""

from dataclasses import replace

from appraisal.approaches import ValueSource, accuracy_warnings, prior_values
from appraisal.classes import class_condition
from appraisal.dictionary import Meaning, PropertyKind
from appraisal.roll import ClassPlan, RollPlan, RollRules
from appraisal.valuation import has_lags
from models_app.classes.services import choose_approach, set_class_rules
from models_app.core.models.project import Project
from models_app.core.models.property_class import PropertyClass, project_classes
from models_app.core.models.user import User
from models_app.datasets.models.dataset import Dataset
from models_app.modeling.models import Run, class_runs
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
    """Return the class's default approach, with its name and its condition for these parcels."""
    where = class_condition(property_class.definition, parcels.dictionary)
    return replace(default_approach(property_class, parcels), name=property_class.name, where=where)


def default_approach(
    property_class: PropertyClass, parcels: Dataset, run: Run | None = None
) -> ClassPlan:
    """Value a class by `run`, else its choice, else its latest usable model, else prior values."""
    plan = ClassPlan(
        land_model=property_class.land_run_id,
        land_share=property_class.land_share,
        rules=property_class.rules,
    )
    if run is None and (stated := property_class.stated):
        if stated.source is not ValueSource.COLUMNS:  # this file may name them differently
            stated = prior_values(parcels.dictionary, stated.factor, stated.basis)
        return replace(plan, stated=stated)
    modeled_in = property_class.modeled_in
    runs = class_runs(modeled_in).defer("results_data").reverse()
    run_id = run.pk if run else property_class.run_id or modeled_in.run_id
    if run_id is None:
        run_id = next((other.pk for other in runs if not _why_unusable(other)), None)
    if run_id is None:
        basis = _why_no_model(runs.first())
        return replace(plan, stated=prior_values(parcels.dictionary, basis=basis))
    if plan.land_model is not None or plan.land_share is not None:
        return replace(plan, model=run_id)
    if property_class.definition.kind is PropertyKind.VACANT_LAND:
        return replace(plan, model=run_id, land_share=1.0)
    has_prior_land = bool(parcels.dictionary.find(Meaning.PRIOR_LAND))
    return replace(plan, model=run_id, land_from_prior=has_prior_land)


def remember_choices(
    property_class: PropertyClass, shown: ClassPlan, chosen: ClassPlan, user: User
) -> None:
    """Save a class's approach and its rules, where the user changed them from those shown."""

    def approach_of(plan: ClassPlan) -> tuple[object, ...]:
        return plan.model, plan.stated, plan.land_model, plan.land_share

    if approach_of(chosen) != approach_of(shown):
        runs = Run.objects.in_bulk(chosen.models)
        approach = runs.get(chosen.model or 0) or chosen.stated
        land_run = runs.get(chosen.land_model or 0)
        choose_approach(property_class, approach, user, land_run, chosen.land_share)
    if chosen.rules != shown.rules:
        set_class_rules(property_class, chosen.rules, user)


def _why_unusable(run: Run) -> str:
    """Return the first reason that a run should not value parcels by default, or ""."""
    if has_lags(run.model):
        return "It is of a time series."
    return next(accuracy_warnings(run.results), "")


def _why_no_model(latest: Run | None) -> str:
    if latest is None:
        return "The class has no model."
    return f"{latest.title} is not fit to use. {_why_unusable(latest)}"
