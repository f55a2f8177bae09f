"""The property classes into which a set of values is divided for study."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass, replace

from appraisal.classes import class_condition
from appraisal.dictionary import label_term
from appraisal.errors import AppraisalError
from appraisal.ratios import RatioStandard, guess_property_class
from appraisal.roll import ClassPlan
from models_app.core.models.project import Project
from models_app.core.models.property_class import PropertyClass, project_classes
from models_app.modeling.models import Run
from models_app.rolls.models.roll import Roll
from models_app.studies.services.value_sources import ValueSource, roll_source


@dataclass(frozen=True, kw_only=True)
class StudyClass:
    """One class of a study: a class of the project, or a roll's class with a typed condition."""

    name: str
    property_class: PropertyClass  # whose sample and ranges apply
    run: Run | None = None  # the model that values it
    plan: ClassPlan | None = None  # in a roll
    position: int | None = None  # in a roll that has several classes
    is_typed: bool = False  # it is not one of the project's classes
    shares_sample: bool = False  # only some of the pooled sales are its own
    as_of: dt.date | None = None  # the date of a roll's values

    @property
    def standard(self) -> RatioStandard:
        """Its project class's ranges, unless a roll set it apart as property of another kind."""
        standard = self.property_class.standard
        if not (self.is_typed and self.plan) or self.plan.name == self.property_class.name:
            return standard
        kind = "vacant" if self.plan.vacant else guess_property_class(self.plan.name)
        if kind in ("residential", standard.property_class):  # the first is also the guess for none
            return standard
        edition = "2026" if kind == "agricultural" else standard.edition  # 2013 has no such range
        return replace(standard, property_class=kind, edition=edition, custom_ranges={})

    @property
    def parameters(self) -> dict[str, str]:
        """What must be added to the query of its project class's address, to name it."""
        return {"part": str(self.position)} if self.is_typed else {}


def study_classes(project: Project, source: ValueSource) -> list[StudyClass]:
    """Return the classes that have these values, in order."""
    classes = project_classes(project)
    if source.roll:
        positions = range(len(source.roll.plan.classes))
        return [_roll_class(source.roll, position, classes) for position in positions]
    if source.run:
        classes = [c for c in classes if source.run.property_class_id in (c.pk, c.modeled_in.pk)]
    return [
        StudyClass(name=c.name, property_class=c, run=source.run, shares_sample=_is_in_a_pool(c))
        for c in classes
    ]


def whole_run(run: Run) -> StudyClass:
    """Return all of a run's sales as one class, as the run's own page has them."""
    return StudyClass(name=run.property_class.name, property_class=run.property_class, run=run)


def refitted_classes(roll: Roll, runs: Mapping[int, Run]) -> list[StudyClass]:
    """Return a roll's classes that have models, and then its land models, for a test of new runs.

    `runs` are by the ids of those that they replace.
    """
    classes: list[StudyClass] = []
    for old in study_classes(roll.project, roll_source(roll)):
        run = runs[old.run.pk] if old.run else None
        if run is None or (old.is_typed and any(other.run == run for other in classes)):
            continue
        is_pooled = not old.is_typed and _is_in_a_pool(old.property_class)
        classes.append(replace(old, run=run, position=None, shares_sample=is_pooled))
    land_runs = [run for run in runs.values() if all(other.run != run for other in classes)]
    return classes + [whole_run(run) for run in land_runs]


def _is_in_a_pool(member: PropertyClass) -> bool:
    return sum(other.modeled_in == member.modeled_in for other in member.project_classes) > 1


def _roll_class(roll: Roll, position: int, classes: list[PropertyClass]) -> StudyClass:
    plan, has_several = roll.plan.classes[position], len(roll.plan.classes) > 1
    run = None if plan.model is None else roll.runs[plan.model]
    own = _project_class(roll, plan, classes) if len(classes) > 1 or not has_several else None
    of_run = next((c for c in classes if run and c.pk == run.property_class_id), classes[0])
    condition = label_term(plan.where, roll.dictionary) or "All other parcels"
    return StudyClass(
        name=plan.name or (condition if has_several else of_run.name),
        property_class=own or of_run,
        run=run,
        plan=plan,
        position=position if has_several else None,
        is_typed=has_several and own is None,
        as_of=run.model.valuation_date if run else roll.estimator.valuation_date,
    )


def _project_class(
    roll: Roll, plan: ClassPlan, classes: list[PropertyClass]
) -> PropertyClass | None:
    """Find a roll's class by its name or, since it may have been renamed, by its condition."""
    if not plan.name:
        return None
    for candidate in classes:
        if candidate.name == plan.name:
            return candidate
    names_in_roll = {other.name for other in roll.plan.classes}
    for candidate in (c for c in classes if c.name not in names_in_roll):
        try:
            if class_condition(candidate.definition, roll.dictionary) == plan.where:
                return candidate
        except AppraisalError:  # it reads a column that the roll's parcels lack
            continue
    return None
