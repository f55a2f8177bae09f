"""The job that makes the sample county with its classes, and runs their models."""

from dataclasses import replace
from functools import partial

from django.db.models import Model
from django.utils import timezone

from appraisal.approaches import prior_values
from appraisal.classes import suggest_classes
from appraisal.dictionary import PropertyKind, apply_dictionary, suggest_dictionary
from appraisal.progress import Progress, no_progress
from appraisal.sample_county import (
    PARCEL_ROLES,
    SALES_ROLES,
    VALID_SALES,
    lesson_steps,
    make_county,
    other_specification,
)
from appraisal.serialization import to_data
from appraisal.specification import Specification
from appraisal.tables import write_csv
from models_app.classes.services import save_classes
from models_app.core.models.project import Project
from models_app.core.models.property_class import PropertyClass
from models_app.datasets.models.dataset import Dataset
from models_app.datasets.models.decision import Decision
from models_app.datasets.tasks import import_dataset
from models_app.jobs.models.job import Job
from models_app.jobs.models.job_result import write_field_file
from models_app.modeling.models import Run
from models_app.modeling.tasks import calibrate_run

_WHY_NO_MODEL = {
    PropertyKind.COMMERCIAL: "It has too few sales for a model.",
    PropertyKind.EXEMPT: "It has no sales.",
}


def make_sample(job: Job, progress: Progress) -> list[Model]:
    """Set up the sample county's classes, and return its other records for the job to save."""
    sales, parcels = _make_datasets(job.project, progress)
    with parcels.table() as table:
        described = apply_dictionary(table, parcels.dictionary)
        definitions = suggest_classes(described, parcels.dictionary)
    houses, *others = save_classes(job.project, definitions, None)
    validity_rule = Decision.from_step(job.project, VALID_SALES, None)
    validity_rule.from_roles = True
    records: list[Model] = [sales, parcels, validity_rule]

    # The houses are given no approach, so that a roll follows the learner's latest model.
    run = None
    for number, step in enumerate(lesson_steps(houses.screen(sales.dictionary)), 1):
        progress(0.15 + 0.07 * number, f"Running Model {number}")
        run = _make_run(houses, sales, step.specification, run, step.teaching)
        records.append(run)

    progress(0.85, "Valuing the other classes")
    for other in others:
        kind = other.definition.kind
        if spec := other_specification(kind, other.screen(sales.dictionary)):
            assert spec.time
            trend = Decision.from_step(job.project, spec.time, None)
            trend.property_class = other
            other.run = _make_run(other, sales, spec)
            records += [trend, other.run, other]
        elif kind in _WHY_NO_MODEL:
            other.stated_data = to_data(prior_values(parcels.dictionary, basis=_WHY_NO_MODEL[kind]))
            records.append(other)
    return records


def _make_datasets(project: Project, progress: Progress) -> list[Dataset]:
    """Return the sales and the parcels, imported and confirmed, but unsaved."""
    county = make_county()
    datasets: list[Dataset] = []
    for kind, rows, roles in (
        (Dataset.Kind.SALES, county.sales, SALES_ROLES),
        (Dataset.Kind.PARCELS, county.parcels, PARCEL_ROLES),
    ):
        progress(0.1 * len(datasets), f"Making up the {kind}")
        name = f"made-up-{kind}.csv"
        dataset = Dataset(project=project, kind=kind, name=name)
        dataset.confirmed = timezone.now()
        write_field_file(dataset.original, name, partial(write_csv, rows))
        datasets.append(import_dataset(dataset, no_progress))
        with dataset.table() as table:
            dictionary = suggest_dictionary(table, suggest_dictionary(table).with_roles(roles))
        dataset.set_dictionary(dictionary.without_doubts())
    return datasets


def _make_run(
    property_class: PropertyClass,
    sales: Dataset,
    spec: Specification,
    parent: Run | None = None,
    teaching: str = "",
) -> Run:
    run = Run(
        project=property_class.project,
        property_class=property_class,
        dataset=sales,
        parent=parent,
        specification_data=replace(spec, columns=sales.dictionary.columns).as_dict(),
        teaching=teaching,
    )
    return calibrate_run(run, no_progress)
