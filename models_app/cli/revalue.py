"""`appraisal revalue`: run a revaluation in this process, whether or not a server is running.

Django's models are imported inside the functions, because they cannot load before it is set up.
"""

import shutil
import signal
import time
from argparse import Namespace
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from appraisal import formatting
from appraisal.errors import AppraisalError
from appraisal.progress import Progress
from appraisal.ratios import MEETS
from appraisal.sales import describe_omissions
from models_app.cli import files, office
from models_app.cli.valuation_date import ValuationDate
from models_app.cli.value import describe_totals

if TYPE_CHECKING:
    from models_app.batch.models import Revaluation
    from models_app.core.models.project import Project

# By the value of StopReason.
_EXIT_CODES = {
    "": 0,
    "ratio study": 3,
    "unvalued parcels": 4,
    "missing parcels": 5,
    "large move": 6,
}
_SECONDS_BETWEEN_LINES = 2


def revalue(arguments: Namespace) -> int:
    """Run the command, and return its exit code."""
    if arguments.data_dir and not arguments.data_dir.is_dir():
        raise AppraisalError(f"The folder {arguments.data_dir} does not exist.")
    named = [("sales", arguments.sales), ("parcels", arguments.parcels)]
    paths = {name: path for name, path in named if path}
    paths |= {name: Path(path) for name, path in arguments.replace}
    if arguments.out:
        files.check_output_path(arguments.out, paths.values())
    office.open_office(arguments)
    office.migrate()
    from models_app.api.schemas import RevaluationOut
    from models_app.core.audit_context import AuditContext, use_audit_context
    from models_app.core.models.audit_event import AuditKind, record_event
    from models_app.jobs.models.job_result import open_field_file

    with use_audit_context(AuditContext(via="appraisal revalue")):
        revaluation = _run(_start(arguments, paths))
        export, out = revaluation.export, arguments.out
        if export and out:
            with open_field_file(export.file) as file:
                files.write_atomically(out, partial(shutil.copyfileobj, file))
            summary = f"Wrote {export.file_name} to {out.name}"
            record_event(export.project, AuditKind.DOWNLOAD, summary)
    files.print_remarks(_summary_lines(revaluation))
    if arguments.json:
        date = _valuation_date(revaluation)
        files.print_json(RevaluationOut.from_orm(revaluation).model_dump() | date.as_json())
    return _EXIT_CODES[revaluation.stopped]


def _find_project(name: str) -> "Project":
    from models_app.core.models.project import Project

    projects = list(Project.objects.filter(archived=False, deleted=None))
    matches = [p for p in projects if p.name == name] or [p for p in projects if str(p.pk) == name]
    if len(matches) == 1:
        return matches[0]
    problem = "More than one project is named" if matches else "There is no project"
    known = formatting.comma_list([f"{p.pk} ({p.name})" for p in matches or projects], 12)
    hint = f" Give its number: {known}." if known else ""
    raise AppraisalError(f'{problem} "{name}".{hint}')


def _start(arguments: Namespace, paths: dict[str, Path]) -> "Revaluation":
    from django.core.files import File

    from models_app.batch.services.start import RevaluationOptions, start_revaluation
    from models_app.jobs.services import create_claimed_job

    project = _find_project(arguments.project)
    options = RevaluationOptions(
        valuation_date=arguments.valuation_date,
        stop_on_ratio_failure=arguments.stop_on_ratio_failure,
        max_unvalued=arguments.max_unvalued,
        max_missing=arguments.max_missing,
        acknowledge=arguments.acknowledge,
    )
    with ExitStack() as stack:
        uploads = {n: File(stack.enter_context(p.open("rb")), p.name) for n, p in paths.items()}
        roll, layout = arguments.roll, arguments.layout
        return start_revaluation(project, options, uploads, roll, layout, None, create_claimed_job)


def _run(revaluation: "Revaluation") -> "Revaluation":
    """Do the revaluation's job here, and return the revaluation as the job left it."""
    from models_app.jobs.services import cancel_job
    from models_app.workers.celery_tasks import send_heartbeats
    from models_app.workers.perform import perform_job

    job = revaluation.job
    assert job and job.claim
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with send_heartbeats(job.claim):
            perform_job(job.claim, _progress_printer())
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
        cancel_job(job)  # if it was interrupted, so that no server takes it up
    job.refresh_from_db()
    if job.status != job.Status.DONE:
        raise AppraisalError(job.error or "The revaluation was canceled.")
    revaluation.refresh_from_db()
    return revaluation


def _progress_printer() -> Progress:
    """Return a callback that prints a line every 5%, and every few seconds in between."""
    last_time = furthest = 0.0
    last_band = -1

    def progress(share: float, step: str) -> None:
        nonlocal last_time, last_band, furthest
        furthest = max(furthest, share)  # the share goes back for each further file and model
        band = int(share * 20)
        if step and (band != last_band or time.monotonic() - last_time > _SECONDS_BETWEEN_LINES):
            files.print_remarks([f"{furthest:4.0%} {step}"])
            last_time, last_band = time.monotonic(), band

    return progress


def _valuation_date(revaluation: "Revaluation") -> ValuationDate:
    if run := revaluation.run:
        return ValuationDate.from_model(run.model)
    return ValuationDate((revaluation.new_roll or revaluation.source).valuation_date, True)


def _summary_lines(revaluation: "Revaluation") -> list[str]:
    from models_app.batch.models import StopReason

    result = revaluation.result or {}
    run = revaluation.run
    lines = [f"Followed {revaluation.source}.", _valuation_date(revaluation).describe()]
    if run and (omissions := describe_omissions(run.results.omissions)):
        lines.append(f"{run.full_title}: {omissions}")
    for study in result["studies"]:
        rows = [f"{s['name']} {s['figure']} ({s['verdict'].lower()})" for s in study["standings"]]
        verdict = "passes" if study["passed"] else "FAILS"
        if study["passed"] and study["verdict"] != MEETS.lower():
            verdict = "has too few sales to pass or fail"
        has_several = len({other.get("class") for other in result["studies"]}) > 1
        name = f"{study['class']} ({study['model']})" if has_several else study["model"]
        lines.append(f"{name} {verdict} the ratio study: {', '.join(rows) or study['verdict']}.")
    if roll := revaluation.new_roll:
        totals, *causes = describe_totals(roll.totals)
        lines += [f"{roll}: {totals}", *causes, *roll.notes]
    lines += result.get("notes", ())
    if (export := revaluation.export) and (control := export.result):
        figures = [formatting.pluralize(control["parcels"], "row")]
        figures += [f"{name} {formatting.dollars(sum_)}" for name, sum_ in control["sums"].items()]
        lines += [f"{export}: {', '.join(figures)}.", *control["remarks"]]
    if revaluation.stopped:
        lines.append(f"Stopped by the {revaluation.stopped}. Nothing was exported.")
    if roll and revaluation.stopped == StopReason.LARGE_MOVE:
        names = [move.name for move in roll.unacknowledged_moves]
        options = " ".join(f'--acknowledge "{name}"' for name in names)
        lines.append(f"Check {roll}. If its totals are right, run this again with {options}.")
    return lines
