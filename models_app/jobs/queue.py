"""A job's changes of state. Each is one conditional UPDATE, so no two processes can both win."""

import datetime as dt
import logging
import uuid
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from kombu.exceptions import OperationalError

from models_app.jobs.broker import TASK, app, lane_of
from models_app.models import Job, Project

MAX_ATTEMPTS = 3
_Status = Job.Status
logger = logging.getLogger(__name__)


def submit(project: Project, kind: str) -> Job:
    """Call inside the transaction that saves the job's subject."""
    job = Job.objects.create(project=project, kind=kind)
    _send(job)
    return job


def take_on(project: Project, kind: str) -> Job:
    """A job that this process will do itself, so no message is sent."""
    claimed = {"status": _Status.RUNNING, "claim": uuid.uuid4(), "attempts": 1}
    return Job.objects.create(project=project, kind=kind, **claimed)


def _send(job: Job) -> None:
    def publish() -> None:
        try:
            with app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
                app.send_task(TASK, [job.pk], queue=lane_of(job), connection=connection)
        except OperationalError as error:
            logger.warning("Job %s waits, because the queue cannot be reached: %s", job.pk, error)

    transaction.on_commit(publish)


def claim(job_id: int) -> uuid.UUID | None:
    """None if the job is not waiting, as when its message comes twice."""
    token = uuid.uuid4()
    won = Job.objects.filter(pk=job_id, status=_Status.QUEUED).update(
        status=_Status.RUNNING, claim=token, attempts=F("attempts") + 1, heartbeat=timezone.now()
    )
    return token if won else None


def held(token: uuid.UUID) -> QuerySet[Job]:
    return Job.objects.filter(claim=token, status=_Status.RUNNING)


def report(token: uuid.UUID, **changes: Any) -> bool:
    """False if the job was cancelled or given to another worker."""
    return bool(held(token).update(heartbeat=timezone.now(), **changes))


def cancel(job: Job) -> None:
    active = Job.objects.filter(pk=job.pk, status__in=[_Status.QUEUED, _Status.RUNNING])
    active.update(status=_Status.CANCELLED)


def retry(job: Job, even_if_done: bool = False) -> None:
    ended = [_Status.FAILED, _Status.CANCELLED, *([_Status.DONE] if even_if_done else [])]
    _requeue(job, Job.objects.filter(pk=job.pk, status__in=ended), attempts=0)


def _requeue(job: Job, rows: QuerySet[Job], **changes: Any) -> None:
    fresh = {"progress": 0, "step": "", "error": "", "question": None, "claim": None}
    if rows.update(status=_Status.QUEUED, heartbeat=timezone.now(), **fresh, **changes):
        _send(job)


def recover(stranded: QuerySet[Job]) -> None:
    """Queue again the jobs whose worker or message is gone, unless they keep killing workers."""
    stranded.filter(status=_Status.RUNNING, attempts__gte=MAX_ATTEMPTS).update(
        status=_Status.FAILED,
        error=f"The worker stopped {MAX_ATTEMPTS} times during this job. The usual cause is too "
        "little memory: use a smaller file or model, or a larger machine.",
    )
    active = stranded.filter(status__in=[_Status.QUEUED, _Status.RUNNING])
    for job in active.order_by("id"):
        _requeue(job, active.filter(pk=job.pk))


def recover_silent() -> None:
    cutoff = timezone.now() - dt.timedelta(seconds=settings.JOB_SILENCE_SECONDS)
    recover(Job.objects.filter(heartbeat__lt=cutoff))
