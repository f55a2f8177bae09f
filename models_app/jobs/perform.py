"""Do a claimed job, and record how it ended."""

import logging
import time
import uuid

import pyarrow as pa
from django.db import close_old_connections, transaction

from appraisal.errors import AmbiguousError, AppraisalError
from appraisal.progress import Progress, unwatched
from models_app.jobs import queue
from models_app.jobs.work import WORK, Record
from models_app.models import Job
from models_app.models.outcome import Outcome

_SECONDS_BETWEEN_REPORTS = 0.15
logger = logging.getLogger(__name__)


class _Withdrawn(Exception):  # noqa: N818
    """The job was cancelled, or given to another worker."""


def perform(token: uuid.UUID, watcher: Progress = unwatched) -> None:
    job = queue.held(token).first()
    if job is None:
        return
    try:
        _finish(token, WORK[job.kind](job, _reporter(token, watcher)))
    except _Withdrawn:
        pass
    except AmbiguousError as error:
        _fail(token, str(error), {"option": error.option, "choices": list(error.choices.items())})
    except AppraisalError as error:
        _fail(token, str(error))
    except Exception as error:
        logger.exception("Job %s failed", job.pk)
        close_old_connections()
        _fail(token, _unexpected(error))
    finally:
        pa.default_memory_pool().release_unused()


def _unexpected(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "The machine ran out of memory. Use a smaller file or model, or a larger machine."
    if isinstance(error, OSError):
        return f"A stored file could not be read or written: {error.strerror or error}."
    return f"The job met an unexpected {type(error).__name__}. The server's log has the details."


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


def _fail(token: uuid.UUID, error: str, question: object = None) -> None:
    queue.report(token, status=Job.Status.FAILED, error=error, question=question)
