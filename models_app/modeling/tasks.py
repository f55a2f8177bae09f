"""The jobs that read files and run models."""

from contextlib import ExitStack
from functools import partial

from appraisal.approaches.forms import calibrate
from appraisal.approaches.model_file import dump_model
from appraisal.diagnostics.context import Probe
from appraisal.diagnostics.findings import findings_of
from appraisal.preparation.append import Append, append_tables
from appraisal.preparation.join import Join, join_tables
from appraisal.progress import Progress, part_of
from appraisal.serialization import from_data, to_data
from appraisal.tables.metadata import store_sales
from appraisal.tables.profile import profile_table
from appraisal.tables.readers.files import read_table
from appraisal.tables.storage import store_table
from appraisal.tables.table import Table
from models_app.datasets.models.dataset import Dataset
from models_app.jobs.fan_out import share_for
from models_app.jobs.models.job_result import fill, opened
from models_app.modeling.models import Run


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
    own = {"dataset_id": run.dataset_id, "specification_data": run.specification_data}
    share = share_for.get()({"run": own})
    with run.dataset.table() as table:
        calibration = calibrate(table, run.specification, part_of(progress, 0, 0.9), share)
        progress(0.9, "Reading the results")
        findings = findings_of(Probe.of(calibration, table, run.dataset.roles))
    run.findings_data = [to_data(finding) for finding in findings]
    run.results_data = to_data(calibration.results)
    fill(run.model_file, "model.json", lambda file: file.write(dump_model(calibration.model)))
    fill(run.sales_file, "sales.parquet", partial(store_sales, calibration.sales))
    return run
