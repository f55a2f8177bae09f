"""The job that makes the sample county and runs its nine models."""

from dataclasses import replace
from functools import partial

from django.utils import timezone

from appraisal.dictionary import suggest_dictionary
from appraisal.progress import Progress, no_progress
from appraisal.sample_county import (
    PARCEL_ROLES,
    SALES_ROLES,
    VALID_SALES,
    lesson_steps,
    make_county,
)
from appraisal.tables import write_csv
from models_app.datasets.models.dataset import Dataset
from models_app.datasets.models.decision import Decision
from models_app.datasets.tasks import import_dataset
from models_app.jobs.models.job import Job
from models_app.jobs.models.job_result import JobResult, write_field_file
from models_app.modeling.models import Run
from models_app.modeling.tasks import calibrate_run


def make_sample(job: Job, progress: Progress) -> list[JobResult | Decision]:
    """Return the sample county's datasets, screening rule and runs, for the job to save."""
    county = make_county()
    datasets: list[Dataset] = []
    for kind, rows, roles in (
        (Dataset.Kind.SALES, county.sales, SALES_ROLES),
        (Dataset.Kind.PARCELS, county.parcels, PARCEL_ROLES),
    ):
        progress(0.1 * len(datasets), f"Making up the {kind}")
        name = f"made-up-{kind}.csv"
        dataset = Dataset(project=job.project, kind=kind, name=name)
        dataset.confirmed = timezone.now()
        write_field_file(dataset.original, name, partial(write_csv, rows))
        datasets.append(import_dataset(dataset, no_progress))
        with dataset.table() as table:
            dictionary = suggest_dictionary(table, suggest_dictionary(table).with_roles(roles))
        dataset.set_dictionary(dictionary.without_doubts())
    runs: list[Run] = []
    for step in lesson_steps():
        progress(0.2 + 0.08 * len(runs), f"Running Model {len(runs) + 1}")
        spec = replace(step.specification, columns=datasets[0].dictionary.columns)
        run = Run(
            project=job.project,
            dataset=datasets[0],
            parent=runs[-1] if runs else None,
            specification_data=spec.as_dict(),
            teaching=step.teaching,
        )
        runs.append(calibrate_run(run, no_progress))
    validity_rule = Decision.from_step(job.project, VALID_SALES, None)
    validity_rule.from_roles = True
    return [*datasets, validity_rule, *runs]
