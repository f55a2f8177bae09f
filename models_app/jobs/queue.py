"""A job's changes of state. Each is one conditional UPDATE, so no two processes can both win."""

import datetime as dt
import logging
import uuid
from socket import gethostname
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Now
from kombu.exceptions import OperationalError

from models_app.core.errors import TooManyError
from models_app.core.models.project import Project
from models_app.jobs.broker import HELP, JOB, app
from models_app.jobs.models.job import Job
from models_app.jobs.routing import BULK, lane_of

MAX_ATTEMPTS = 3
MOST_IN_A_PROJECT, MOST_IN_THE_OFFICE = 100, 1_000  # jobs that have not ended
USUAL_CAUSE = (
    "The usual cause is too little memory: use a smaller file or model, or a larger machine."
)
_MOST_HELPERS = 64
_Status = Job.Status
logger = logging.getLogger(__name__)


def submit(project: Project, kind: str) -> Job:
    """Call inside the transaction that saves the job's subject."""
    _check_room(project.pk)
    job = Job.objects.create(project=project, kind=kind)
    _send(job)
    return job


def _check_room(project_id: int) -> None:
    active = Job.objects.filter(status__in=Job.ACTIVE)
    for jobs, most, where in (
        (active.filter(project=project_id), MOST_IN_A_PROJECT, "This project"),
        (active, MOST_IN_THE_OFFICE, "The office"),
    ):
        if jobs.count() >= most:
            raise TooManyError(
                f"{where} has {most:,} jobs waiting, which is the limit. Wait, or cancel some "
                "from the Jobs page."
            )


def take_on(project: Project, kind: str) -> Job:
    """A job that this process will do itself, so no message is sent."""
    return Job.objects.create(project=project, kind=kind, attempts=1, **_claimed())


def _claimed() -> dict[str, Any]:
    # Times are the database's, since the machines' clocks may differ.
    when = {"heartbeat": Now(), "started": Now()}
    return {"status": _Status.RUNNING, "claim": uuid.uuid4(), "machine": gethostname(), **when}


def _send(job: Job) -> None:
    transaction.on_commit(lambda: _publish(JOB, job.pk, lane_of(job)))


def invite(job_id: int, workers: int) -> None:
    _publish(HELP, job_id, BULK, min(workers, _MOST_HELPERS))


def _publish(task: str, job_id: int, lane: str, copies: int = 1) -> None:
    try:
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            for _ in range(copies):
                app.send_task(task, [job_id], queue=lane, connection=connection)
    except OperationalError as error:
        logger.warning("The queue cannot be reached, for job %s: %s", job_id, error)


def claim(job_id: int) -> uuid.UUID | None:
    """None if the job is not waiting, as when its message comes twice."""
    waiting, claimed = Job.objects.filter(pk=job_id, status=_Status.QUEUED), _claimed()
    return claimed["claim"] if waiting.update(attempts=F("attempts") + 1, **claimed) else None


def held(token: uuid.UUID) -> QuerySet[Job]:
    return Job.objects.filter(claim=token, status=_Status.RUNNING)


def report(token: uuid.UUID, **changes: Any) -> bool:
    """False if the job was cancelled or given to another worker."""
    return bool(held(token).update(heartbeat=Now(), **changes))


def cancel(job: Job) -> None:
    Job.objects.filter(pk=job.pk, status__in=Job.ACTIVE).update(
        status=_Status.CANCELLED, heartbeat=Now()
    )


def retry(job: Job, even_if_done: bool = False) -> None:
    _check_room(job.project_id)
    ended = [_Status.FAILED, _Status.CANCELLED, *([_Status.DONE] if even_if_done else [])]
    _requeue(job, Job.objects.filter(pk=job.pk, status__in=ended), attempts=0)


def reset(rows: QuerySet[Job], **changes: Any) -> int:
    """Back to waiting, with nothing left of the last attempt. No message is sent."""
    blank = dict.fromkeys(("step", "error", "notice", "machine"), "")
    none = dict.fromkeys(("question", "claim", "started"))
    return rows.update(
        status=_Status.QUEUED, heartbeat=Now(), progress=0, **blank, **none, **changes
    )


def _requeue(job: Job, rows: QuerySet[Job], **changes: Any) -> None:
    if reset(rows, **changes):
        _send(job)


def recover(stranded: QuerySet[Job]) -> None:
    """Queue again the jobs whose worker or message is gone, unless that keeps happening."""
    active = stranded.filter(status__in=Job.ACTIVE)
    for job in active.order_by("id"):
        row = active.filter(pk=job.pk, attempts=job.attempts)
        if job.status == _Status.RUNNING:
            cause = job.error or f"Its worker on {job.machine} stopped. {USUAL_CAUSE}"
            logger.warning("%s was interrupted. %s", job, cause)
            if job.attempts >= MAX_ATTEMPTS:
                at = f', last at "{job.step}"' if job.step else ""
                error = f"The job was interrupted {MAX_ATTEMPTS} times{at}. {cause}"
                row.update(status=_Status.FAILED, error=error)
        _requeue(job, row)


def recover_silent() -> None:
    silence = dt.timedelta(seconds=settings.JOB_SILENCE_SECONDS)
    recover(Job.objects.filter(heartbeat__lt=Now() - silence))
