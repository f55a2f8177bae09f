"""An unattended revaluation. It does the work itself, whether or not a server is running."""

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
from models_app.cli import files, office
from models_app.cli.value import in_words

if TYPE_CHECKING:
    from models_app.batch.models import Revaluation
    from models_app.core.models.project import Project

EXIT_CODES = {"": 0, "ratio study": 3, "unvalued parcels": 4, "missing parcels": 5}
_SECONDS_BETWEEN_LINES = 2


def revalue(arguments: Namespace) -> int:
    if arguments.data_dir and not arguments.data_dir.is_dir():
        raise AppraisalError(f"The folder {arguments.data_dir} does not exist.")
    given = {"sales": arguments.sales, "parcels": arguments.parcels}
    paths = {name: path for name, path in given.items() if path}
    paths |= {name: Path(path) for name, path in arguments.replace}
    if arguments.out:
        files.check_out(arguments.out, paths.values())
    office.start(arguments)
    office.migrate()
    from models_app.core.models.audit_event import Origin, coming_from

    with coming_from(Origin(via="appraisal revalue")):
        revaluation = _run(arguments, paths)
        _report(arguments, revaluation)
    return EXIT_CODES[(revaluation.result or {})["stopped"]]


def _project(name: str) -> "Project":
    from models_app.core.models.project import Project

    projects = list(Project.objects.filter(archived=False, deleted=None))
    found = [p for p in projects if p.name == name] or [p for p in projects if str(p.pk) == name]
    if len(found) != 1:
        known = formatting.comma_list(
            [f"{each.pk} ({each.name})" for each in found or projects], 12
        )
        what = "More than one project is named" if found else "There is no project"
        raise AppraisalError(f'{what} "{name}".' + f" Give its number: {known}." * bool(known))
    return found[0]


def _run(arguments: Namespace, paths: dict[str, Path]) -> "Revaluation":
    from django.core.files import File
    from django.db import transaction

    from models_app.batch.models import Revaluation
    from models_app.batch.services import revaluation as chain
    from models_app.jobs import queue
    from models_app.jobs.models.job import Job
    from models_app.workers import celery_tasks
    from models_app.workers.perform import perform

    project = _project(arguments.project)
    request = chain.Request(
        valuation_date=arguments.valuation_date,
        stop_on_ratio_failure=arguments.stop_on_ratio_failure,
        max_unvalued=arguments.max_unvalued,
        max_missing=arguments.max_missing,
    )
    with ExitStack() as stack:
        uploads = {n: File(stack.enter_context(p.open("rb")), p.name) for n, p in paths.items()}
        revaluation = chain.plan_revaluation(
            project, request, uploads, arguments.roll, arguments.layout
        )
    with transaction.atomic():
        revaluation.job = job = queue.take_on(project, Job.Kind.REVALUE)
        revaluation.save()
    assert job.claim
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with celery_tasks.heartbeat(job.claim):
            perform(job.claim, _printer())
    finally:
        signal.signal(signal.SIGTERM, before)
        queue.cancel(job)  # if it was interrupted, so that no server takes it up
    job.refresh_from_db()
    if job.status != Job.Status.DONE:
        raise AppraisalError(job.error or "The revaluation was cancelled.")
    return Revaluation.objects.get(pk=revaluation.pk)


def _printer() -> Progress:
    """A line for each stage, and then one every few seconds."""
    last, stage, furthest = 0.0, "", 0.0

    def progress(share: float, step: str) -> None:
        nonlocal last, stage, furthest
        word, furthest = step.partition(" ")[0], max(furthest, share)
        if step and (word != stage or time.monotonic() - last > _SECONDS_BETWEEN_LINES):
            files.tell([f"{furthest:4.0%} {step}"])
            last, stage = time.monotonic(), word

    return progress


def _report(arguments: Namespace, revaluation: "Revaluation") -> None:
    from models_app.api.schemas import RevaluationOut
    from models_app.core.models.audit_event import Kind, record
    from models_app.jobs.models.job_result import opened

    roll, export, result = revaluation.new_roll, revaluation.export, revaluation.result or {}
    if export and arguments.out:
        with opened(export.file) as file:
            files.write(arguments.out, partial(shutil.copyfileobj, file))
        record(export.project, Kind.DOWNLOAD, f"Wrote {export.file_name} to {arguments.out.name}")
    lines = [f"Followed {revaluation.source}."]
    for study in result["studies"]:
        figures = [
            f"{s['name']} {s['figure']} ({s['verdict'].lower()})" for s in study["standings"]
        ]
        verdict = "passes" if study["passed"] else "FAILS"
        lines.append(f"{study['model']} {verdict} the ratio study: {', '.join(figures)}.")
    if roll:
        first, *causes = in_words(roll.totals)
        lines += [f"{roll}: {first}", *causes, *roll.notes, *result.get("notes", ())]
    if export and export.result:
        sums = [
            f"{name} {formatting.dollars(total)}" for name, total in export.result["sums"].items()
        ]
        lines.append(
            f"{export}: {', '.join([formatting.pluralize(export.result['parcels'], 'row'), *sums])}."
        )
        lines += export.result["remarks"]
    lines += [f"Stopped by the {result['stopped']}. Nothing was exported."] * bool(
        result["stopped"]
    )
    files.tell(lines)
    if arguments.json:
        files.print_json(RevaluationOut.from_orm(revaluation).model_dump())
