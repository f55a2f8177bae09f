"""The job that calibrates a model."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from appraisal.approaches import calibrate, dump_model, make_calibrator
from appraisal.diagnostics import DiagnosticContext, diagnose_model
from appraisal.progress import Progress, stage_progress
from appraisal.serialization import to_data
from appraisal.specification import specification_from_dict
from appraisal.subtasks import Subtask
from appraisal.tables import store_run_sales
from models_app.datasets.models.dataset import Dataset
from models_app.jobs.fan_out import FanOut, Workload, no_fan_out
from models_app.jobs.models.job_result import write_field_file
from models_app.modeling.models import Run


@contextmanager
def open_run_subtasks(
    dataset_id: int, specification_data: dict[str, Any]
) -> Iterator[list[Subtask]]:
    """Yield the subtasks of a calibration, for a worker that helps with it."""
    spec = specification_from_dict(specification_data)
    with Dataset.objects.get(pk=dataset_id).table() as table:
        yield make_calibrator(table, spec).subtasks()


def calibrate_run(run: Run, progress: Progress, fan_out: FanOut = no_fan_out) -> Run:
    """Calibrate the run's specification, and set its results and files without saving it."""
    arguments = {"dataset_id": run.dataset_id, "specification_data": run.specification_data}
    executor = fan_out(Workload("run", arguments))
    with run.dataset.table() as table:
        fit_progress = stage_progress(progress, 0, 0.9)
        calibration = calibrate(table, run.specification, fit_progress, executor)
        progress(0.9, "Reading the results")
        context = DiagnosticContext.for_run(calibration, table, run.dataset.dictionary)
        findings = diagnose_model(context)
    run.findings_data = [to_data(finding) for finding in findings]
    run.results_data = to_data(calibration.results)
    model_json = dump_model(calibration.model)
    write_field_file(run.model_file, "model.json", lambda file: file.write(model_json))
    write_field_file(run.sales_file, "sales.parquet", partial(store_run_sales, calibration.sales))
    return run
