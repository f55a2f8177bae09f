"""A job's changes of state. Each is one conditional UPDATE, so no two processes can both win.

A worker claims a job by writing a random token, the claim, to its row. Every later update must
match that token, so a worker whose job was canceled or reassigned can change nothing.
"""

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

from models_app.core.errors import RateLimitError
from models_app.core.models.project import Project
from models_app.jobs.broker import RUN_JOB_TASK, RUN_SUBTASKS_TASK, app
from models_app.jobs.models.job import Job
from models_app.jobs.routing import JobQueue, choose_queue

MAX_ATTEMPTS = 3
CRASH_ADVICE = (
    "The usual cause is too little memory: use a smaller file or model, or a larger machine."
)
_MAX_ACTIVE_PER_PROJECT = 100
_MAX_ACTIVE_PER_OFFICE = 1_000
_MAX_WORKERS_REQUESTED = 64
logger = logging.getLogger(__name__)


def submit_job(project: Project, kind: str) -> Job:
    """Create a job and queue it on commit. Call this in the transaction that saves its result."""
    _check_job_limits(project.pk)
    job = Job.objects.create(project=project, kind=kind)
    _send_on_commit(job)
    return job


def _check_job_limits(project_id: int) -> None:
    active = Job.objects.filter(status__in=Job.ACTIVE)
    for jobs, limit, holder in (
        (active.filter(project=project_id), _MAX_ACTIVE_PER_PROJECT, "This project"),
        (active, _MAX_ACTIVE_PER_OFFICE, "The office"),
    ):
        if jobs.count() >= limit:
            problem = f"{holder} has {limit:,} jobs waiting, which is the limit."
            raise RateLimitError(f"{problem} Wait, or cancel some from the Jobs page.")


def _send_on_commit(job: Job) -> None:
    transaction.on_commit(lambda: _send_task(RUN_JOB_TASK, job.pk, choose_queue(job)))


def request_subtask_workers(job_id: int, count: int) -> None:
    """Ask up to `count` idle workers to run a job's shared subtasks."""
    _send_task(RUN_SUBTASKS_TASK, job_id, JobQueue.BULK, min(count, _MAX_WORKERS_REQUESTED))


def _send_task(task: str, job_id: int, queue: JobQueue, copies: int = 1) -> None:
    try:
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            for _ in range(copies):
                app.send_task(task, [job_id], queue=queue.value, connection=connection)
    except OperationalError as error:
        logger.warning("The queue cannot be reached, for job %s: %s", job_id, error)


def _claim_fields() -> dict[str, Any]:
    """Return the fields that start an attempt. Times are the database's, as clocks may differ."""
    times = {"heartbeat": Now(), "started": Now()}
    return {"status": Job.Status.RUNNING, "claim": uuid.uuid4(), "machine": gethostname(), **times}


def create_claimed_job(project: Project, kind: str) -> Job:
    """Create a job that this process will run itself. No message is sent."""
    return Job.objects.create(project=project, kind=kind, attempts=1, **_claim_fields())


def claim_job(job_id: int) -> uuid.UUID | None:
    """Start a queued job and return the claim. Return None if the job is not queued."""
    fields = _claim_fields()
    queued = Job.objects.filter(pk=job_id, status=Job.Status.QUEUED)
    return fields["claim"] if queued.update(attempts=F("attempts") + 1, **fields) else None


def jobs_with_claim(claim: uuid.UUID) -> QuerySet[Job]:
    """Return the job that is running under a claim, as a queryset that is empty if none is."""
    return Job.objects.filter(claim=claim, status=Job.Status.RUNNING)


def update_claimed_job(claim: uuid.UUID, **fields: Any) -> bool:
    """Save fields and a heartbeat. Return False if the job was canceled or reassigned."""
    return bool(jobs_with_claim(claim).update(heartbeat=Now(), **fields))


def cancel_job(job: Job) -> None:
    """Cancel a job that has not ended. Its worker stops when it next reports progress."""
    active = Job.objects.filter(pk=job.pk, status__in=Job.ACTIVE)
    active.update(status=Job.Status.CANCELLED, heartbeat=Now())


def retry_job(job: Job, even_if_done: bool = False) -> None:
    """Queue a failed or canceled job again."""
    _check_job_limits(job.project_id)
    statuses = [Job.Status.FAILED, Job.Status.CANCELLED]
    if even_if_done:
        statuses.append(Job.Status.DONE)
    if reset_jobs(Job.objects.filter(pk=job.pk, status__in=statuses), attempts=0):
        _send_on_commit(job)


def reset_jobs(jobs: QuerySet[Job], **fields: Any) -> int:
    """Mark jobs as queued and clear their last attempt, but send no message. Return how many."""
    fields |= dict.fromkeys(("step", "error", "workload", "machine"), "")
    fields |= dict.fromkeys(("question", "claim", "started"), None)
    return jobs.update(status=Job.Status.QUEUED, heartbeat=Now(), progress=0, **fields)


def recover_jobs(jobs: QuerySet[Job]) -> None:
    """Requeue jobs whose worker or message is gone. One that keeps being interrupted fails."""
    active = jobs.filter(status__in=Job.ACTIVE)
    for job in active.order_by("id"):
        if_unchanged = active.filter(pk=job.pk, attempts=job.attempts)
        if job.status == Job.Status.RUNNING:
            cause = job.error or f"Its worker on {job.machine} stopped. {CRASH_ADVICE}"
            logger.warning("%s was interrupted. %s", job, cause)
            if job.attempts >= MAX_ATTEMPTS:
                last_step = f', last at "{job.step}"' if job.step else ""
                error = f"The job was interrupted {MAX_ATTEMPTS} times{last_step}. {cause}"
                if_unchanged.update(status=Job.Status.FAILED, error=error)
                continue
        if reset_jobs(if_unchanged):
            _send_on_commit(job)


def recover_stale_jobs() -> None:
    """Recover the jobs that have had no heartbeat for JOB_SILENCE_SECONDS."""
    silence = dt.timedelta(seconds=settings.JOB_SILENCE_SECONDS)
    recover_jobs(Job.objects.filter(heartbeat__lt=Now() - silence))
