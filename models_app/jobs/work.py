"""What each kind of job does. Each returns its records unsaved, to appear whole or not at all."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from django.utils import timezone

from appraisal.calibration.forms import calibrate
from appraisal.calibration.model_file import dump_model
from appraisal.diagnostics.findings import findings_of
from appraisal.diagnostics.probe import Probe
from appraisal.exports.cama import values_only, write_all_parcels
from appraisal.preparation.append import Append, append_tables
from appraisal.preparation.join import Join, join_tables
from appraisal.progress import Progress, part_of, unwatched
from appraisal.sample_county import lesson
from appraisal.sample_county.generator import make_county
from appraisal.serial import from_data, to_data
from appraisal.tables.profile import profile_table
from appraisal.tables.reading import read_table
from appraisal.tables.storage import store_table
from appraisal.tables.table import Table
from appraisal.tables.writing import write_csv
from appraisal.valuation.ledger import store_ledger
from appraisal.valuation.totals import totals_of
from appraisal.valuation.values import value_parcels
from models_app.models import Dataset, Decision, Job, Roll, Run
from models_app.models.outcome import Outcome, fill, opened

Record = Outcome | Decision


def import_dataset(dataset: Dataset, progress: Progress) -> Dataset:
    progress(0.02, "Finding the rows and columns")
    if not dataset.recipe:
        with opened(dataset.original) as file:
            return _stored(dataset, read_table(file.read(), dataset.options), progress)
    with ExitStack() as stack:
        files = [(source.name, stack.enter_context(source.table())) for source in dataset.sources]
        if "append" in dataset.recipe:
            table = append_tables(files, from_data(Append, dataset.recipe["append"]))
        else:
            (_, main), (_, other) = files
            plan = from_data(Join, dataset.recipe["join"])
            table = join_tables(main, other, dataset.recipe["other"], plan)
        return _stored(dataset, table, progress)


def _stored(dataset: Dataset, table: Table, progress: Progress) -> Dataset:
    dataset.profile_data = to_data(profile_table(table, part_of(progress, 0.25, 0.8)))
    progress(0.8, "Storing the table")
    fill(dataset.parquet, "table.parquet", partial(store_table, table))
    return dataset


def calibrate_run(run: Run, progress: Progress) -> Run:
    with run.dataset.table() as table:
        calibration = calibrate(table, run.specification, part_of(progress, 0, 0.9))
        progress(0.9, "Reading the results")
        findings = findings_of(Probe.of(calibration, table, run.dataset.roles))
    run.findings_data = [to_data(finding) for finding in findings]
    run.results_data = to_data(calibration.results)
    fill(run.model_file, "model.json", lambda file: file.write(dump_model(calibration.model)))
    fill(run.sales_file, "sales.parquet", calibration.sales.to_parquet)
    return run


def value_roll(roll: Roll, progress: Progress) -> Roll:
    roles = roll.dataset.roles
    with roll.dataset.table() as table:
        valuation = value_parcels(
            roll.run.model,
            table.with_aliases(roll.aliases),
            ids=roll.ids,
            progress=part_of(progress, 0, 0.7),
        )
        progress(0.7, "Writing the files")
        fill(roll.ledger, "ledger.parquet", partial(store_ledger, valuation, table, roles))
    fill(roll.all_parcels_csv, "all.csv", partial(write_all_parcels, valuation))
    loadable, control = values_only(valuation)
    fill(roll.values_only_csv, "values.csv", partial(write_csv, loadable))
    roll.control_data = to_data(control)
    roll.totals_data = to_data(totals_of(valuation))
    return roll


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
    Job.Kind.VALUE: lambda job, progress: [value_roll(job.roll, progress)],
    Job.Kind.SAMPLE: make_sample,
}
