"""What each kind of job does. Each returns its records unsaved, to appear whole or not at all."""

from collections.abc import Callable
from functools import partial

from django.utils import timezone

from appraisal.progress import Progress, unwatched
from appraisal.sample_county import lesson
from appraisal.sample_county.generator import make_county
from appraisal.serial import to_data
from appraisal.tables.writing import write_csv
from models_app.jobs.chain import Chain
from models_app.jobs.modelling import calibrate_run, import_dataset
from models_app.jobs.rolls import make_output, value_roll
from models_app.models import Dataset, Decision, Job, Run
from models_app.models.amendment import in_force
from models_app.models.outcome import Outcome, fill

Record = Outcome | Decision


def make_sample(job: Job, progress: Progress) -> list[Record]:
    county = make_county()
    datasets: list[Dataset] = []
    for kind, rows, roles in (
        (Dataset.Kind.SALES, county.sales, lesson.SALES_ROLES),
        (Dataset.Kind.PARCELS, county.parcels, lesson.PARCEL_ROLES),
    ):
        progress(0.1 * len(datasets), f"Making up the {kind}")
        name = f"made-up-{kind}.csv"
        dataset = Dataset(project=job.project, kind=kind, name=name, roles_data=to_data(roles))
        dataset.confirmed = timezone.now()
        fill(dataset.original, name, partial(write_csv, rows))
        datasets.append(import_dataset(dataset, unwatched))
    runs: list[Run] = []
    for step in lesson.lesson():
        progress(0.2 + 0.08 * len(runs), f"Running Model {len(runs) + 1}")
        run = Run(
            project=job.project,
            dataset=datasets[0],
            parent=runs[-1] if runs else None,
            specification_data=step.specification.as_dict(),
            teaching=step.teaching,
        )
        runs.append(calibrate_run(run, unwatched))
    return [*datasets, Decision.of(job.project, lesson.VALID_SALES, None), *runs]


WORK: dict[str, Callable[[Job, Progress], list[Record]]] = {
    Job.Kind.IMPORT: lambda job, progress: [import_dataset(job.dataset, progress)],
    Job.Kind.CALIBRATE: lambda job, progress: [calibrate_run(job.run, progress)],
    Job.Kind.VALUE: lambda job, progress: [value_roll(job.roll, in_force(job.roll), progress)],
    Job.Kind.AMEND: lambda job, progress: [job.amendment.prepare(progress)],
    **dict.fromkeys(
        (Job.Kind.EXPORT, Job.Kind.MODEL_EXPORT, Job.Kind.COMPARE, Job.Kind.VERIFY),
        lambda job, progress: [make_output(job.output, progress)],
    ),
    Job.Kind.REVALUE: lambda job, progress: [Chain(job.revaluation, progress).follow()],
    Job.Kind.SAMPLE: make_sample,
}
