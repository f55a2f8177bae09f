"""Each class's main results, for a roll, a run or the project's table of classes."""

from appraisal import formatting
from appraisal.ratios import ClassResult
from appraisal.reports import ClassRecord
from models_app.core.models.project import Project
from models_app.core.models.property_class import PropertyClass
from models_app.modeling.models import Run
from models_app.studies.services.study import ProjectStudy, StudyChoices
from models_app.studies.services.study_classes import StudyClass, study_classes
from models_app.studies.services.study_files import StudyFiles
from models_app.studies.services.value_sources import (
    ValueSource,
)


def class_studies(project: Project, choices: StudyChoices, files: StudyFiles) -> list[ProjectStudy]:
    """Return a study for each class that has the values. None is computed until it is read."""
    return [ProjectStudy(c, choices, files) for c in study_classes(project, choices.values)]


def study_result(study_class: StudyClass, source: ValueSource) -> ClassResult:
    """Return one class's results with the default choices. They are cached."""
    with StudyFiles() as files:
        return ProjectStudy(study_class, StudyChoices(values=source), files).result


def class_result(property_class: PropertyClass, source: ValueSource) -> ClassResult | None:
    """Return a class's `level`, `cod` and `verdict`, or None if the source has no values for it."""
    for study_class in study_classes(property_class.project, source):
        if study_class.property_class == property_class and not study_class.is_typed:
            return study_result(study_class, source)
    return None


def class_record(study: ProjectStudy) -> ClassRecord:
    study_class, source = study.study_class, study.choices.values
    if source.is_uploaded:
        return ClassRecord(name=study_class.name, result=study.result)
    run = study_class.run
    held_out = run.results.cross_validated if run else None
    approach, reason = _describe_model(study_class, run) if run else _describe_stated(study_class)
    return ClassRecord(
        name=study_class.name,
        result=study.result,
        approach=approach,
        reason=reason,
        held_out=held_out.ratios if held_out else None,
    )


def _describe_model(study_class: StudyClass, run: Run) -> tuple[str, str]:
    sales = formatting.pluralize(run.results.summary.n, "qualified sale")
    reason = f"Its {run.specification.form} model was fitted to {sales}."
    if run.property_class_id != study_class.property_class.pk:
        return run.full_title, f"Its sales are pooled with those of {run.property_class}. {reason}"
    return run.title, reason


def _describe_stated(study_class: StudyClass) -> tuple[str, str]:
    stated = study_class.plan.stated if study_class.plan else None
    if stated is None:
        return "Not valued", "It has no model, and no prior or stated values."
    return stated.describe(), stated.basis or "No reason was recorded."
