"""Perform a claimed job, and record how it ended."""

import logging
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import pyarrow as pa
from django.conf import settings
from django.db import Error, close_old_connections, models, transaction

from appraisal.errors import AmbiguousError, AppraisalError
from appraisal.progress import Progress, no_progress
from models_app.jobs.fan_out import RequestWorkers, shared_fan_out
from models_app.jobs.models.job import Job
from models_app.jobs.models.job_result import JobResult
from models_app.jobs.services import jobs_with_claim, request_subtask_workers, update_claimed_job
from models_app.outages import Outage, classify_outage
from models_app.workers.registry import dispatch_job

_SECONDS_BETWEEN_UPDATES = 0.15
_EARLY_FRACTION = 0.03  # every report below this is saved, so that the first steps show at once
logger = logging.getLogger(__name__)


class _ClaimLostError(Exception):
    """The job was canceled, or given to another worker."""


def perform_job(
    claim: uuid.UUID,
    on_progress: Progress = no_progress,
    request_workers: RequestWorkers | None = None,
) -> None:
    """Run a job and save its results. A database outage leaves it claimed, to be requeued."""
    start = time.monotonic()
    job = None
    try:
        job = jobs_with_claim(claim).first()
        if job is None:
            return
        logger.info("%s began, attempt %s", job, job.attempts)
        if request_workers is None and settings.REDIS_URL:
            request_workers = partial(request_subtask_workers, job.pk)
        with shared_fan_out(claim, request_workers) as fan_out:
            _save_results(claim, dispatch_job(job, _progress_reporter(claim, on_progress), fan_out))
        logger.info("%s took %.1f s", job, time.monotonic() - start)
    except _ClaimLostError:
        logger.info("%s was canceled or reassigned", job)
    except AppraisalError as error:
        logger.info("%s was refused: %r", job, str(error))
        _save_failure(claim, error)
    except Exception as error:
        logger.exception("%s failed", job or "A job")
        _save_failure(claim, error)
    finally:
        pa.default_memory_pool().release_unused()


def _progress_reporter(claim: uuid.UUID, on_progress: Progress) -> Progress:
    """Return a callback that saves progress to the job, and raises once the claim is lost."""
    last_update = time.monotonic()

    def report(fraction: float, step: str) -> None:
        nonlocal last_update
        on_progress(fraction, step)
        if time.monotonic() - last_update >= _SECONDS_BETWEEN_UPDATES or fraction < _EARLY_FRACTION:
            fields = {"progress": fraction, "step": step} if step else {}  # or only check the claim
            if not update_claimed_job(claim, **fields):
                raise _ClaimLostError
            last_update = time.monotonic()

    return report


def _save_results(claim: uuid.UUID, records: Sequence[models.Model]) -> None:
    """Mark the job done and save its records together, or if the claim is lost, discard them."""
    with transaction.atomic():
        if update_claimed_job(claim, status=Job.Status.DONE, progress=1, step=""):
            for record in records:
                if isinstance(record, JobResult):
                    record.complete()
                else:
                    record.save()
            return
    for result in (record for record in records if isinstance(record, JobResult)):
        for file in result.files():
            is_saved_upload = result.pk is not None and file.field.name == "original"
            if not is_saved_upload:
                file.delete(save=False)


def _save_failure(claim: uuid.UUID, error: Exception) -> None:
    fields: dict[str, object] = {"error": _describe_error(error)}
    if classify_outage(error) is not Outage.DATABASE:
        fields["status"] = Job.Status.FAILED
    if isinstance(error, AmbiguousError):
        fields["question"] = {"option": error.option, "choices": list(error.choices.items())}
    # If the database stays down this long, the job goes stale and is requeued when it is back.
    for _ in range(int(settings.JOB_SILENCE_SECONDS)):
        close_old_connections()
        with suppress(Error):
            update_claimed_job(claim, **fields)
            return
        time.sleep(1)


def _describe_error(error: Exception) -> str:
    if isinstance(error, AppraisalError):
        return str(error)
    if outage := classify_outage(error):
        return outage.value
    if isinstance(error, MemoryError):
        return "The machine ran out of memory. Use a smaller file or model, or a larger machine."
    if isinstance(error, OSError):
        return f"A stored file could not be read or written: {error.strerror or error}."
    return f"The job met an unexpected {type(error).__name__}. The server's log has the details."
