"""Do a claimed job, and record how it ended."""

import logging
import time
import uuid
from contextlib import nullcontext, suppress
from functools import partial

import pyarrow as pa
from django.conf import settings
from django.db import Error, close_old_connections, transaction

from appraisal.errors import AmbiguousError, AppraisalError
from appraisal.progress import Progress, no_progress
from models_app.jobs import queue
from models_app.jobs.fan_out import Invite, no_fan_out, offering
from models_app.jobs.models.job import Job
from models_app.jobs.models.job_result import Outcome
from models_app.modeling.sample_county import Record
from models_app.outages import NO_DATABASE, outage
from models_app.workers.registry import run_work

_SECONDS_BETWEEN_REPORTS = 0.15
logger = logging.getLogger(__name__)


class _Withdrawn(Exception):  # noqa: N818
    """The job was cancelled, or given to another worker."""


def perform(
    token: uuid.UUID, watcher: Progress = no_progress, invite: Invite | None = None
) -> None:
    """If the database fails, the job is left held, for the caller to queue again."""
    start, label = time.monotonic(), "A job"
    try:
        if (job := queue.held(token).first()) is None:
            return
        logger.info("%s began, attempt %s", label := str(job), job.attempts)
        if invite is None and settings.REDIS_URL:
            invite = partial(queue.invite, job.pk)
        with offering(token, invite) if invite else nullcontext(no_fan_out) as fan_out:
            _finish(token, run_work(job, _reporter(token, watcher), fan_out))
        logger.info("%s took %.1f s", label, time.monotonic() - start)
    except _Withdrawn:
        logger.info("%s was withdrawn", label)
    except Exception as error:
        if isinstance(error, AppraisalError):
            logger.info("%s was refused: %r", label, str(error))
        else:
            logger.exception("%s failed", label)
        _report_patiently(token, _ending(error))
    finally:
        pa.default_memory_pool().release_unused()


def _ending(error: Exception) -> dict[str, object]:
    failed: dict[str, object] = {"status": Job.Status.FAILED, "error": _in_words(error)}
    if isinstance(error, AmbiguousError):
        return failed | {"question": {"option": error.option, "choices": [*error.choices.items()]}}
    return {"error": NO_DATABASE} if outage(error) == NO_DATABASE else failed


def _in_words(error: Exception) -> str:
    if isinstance(error, AppraisalError):
        return str(error)
    if cause := outage(error):
        return cause
    if isinstance(error, MemoryError):
        return "The machine ran out of memory. Use a smaller file or model, or a larger machine."
    if isinstance(error, OSError):
        return f"A stored file could not be read or written: {error.strerror or error}."
    return f"The job met an unexpected {type(error).__name__}. The server's log has the details."


def _report_patiently(token: uuid.UUID, ending: dict[str, object]) -> None:
    """If the database stays away, the job falls silent, and is queued again once it is back."""
    for _ in range(int(settings.JOB_SILENCE_SECONDS)):
        close_old_connections()
        with suppress(Error):
            queue.report(token, **ending)
            return
        time.sleep(1)


def _reporter(token: uuid.UUID, watcher: Progress) -> Progress:
    last = time.monotonic()

    def progress(share: float, step: str) -> None:
        """With no step, it only asks whether to go on."""
        nonlocal last
        watcher(share, step)
        if time.monotonic() - last >= _SECONDS_BETWEEN_REPORTS or share < 0.03:
            if not queue.report(token, **({"progress": share, "step": step} if step else {})):
                raise _Withdrawn
            last = time.monotonic()

    return progress


def _finish(token: uuid.UUID, records: list[Record]) -> None:
    with transaction.atomic():
        if queue.report(token, status=Job.Status.DONE, progress=1, step=""):
            for record in records:
                record.complete() if isinstance(record, Outcome) else record.save()
            return
    for outcome in (record for record in records if isinstance(record, Outcome)):
        for file in outcome.files():
            if outcome.pk is None or file.field.name != "original":
                file.delete(save=False)
