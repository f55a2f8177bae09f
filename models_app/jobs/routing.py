"""Route each job to a Celery queue."""

from enum import StrEnum

from appraisal.approaches import get_functional_form
from models_app.jobs.models.job import Job

_MAX_QUICK_ROWS = 100_000


class JobQueue(StrEnum):
    """Each queue has its own worker pool, so that short work never waits behind long work."""

    FITS = "fits"
    QUICK = "quick"
    BULK = "bulk"


def choose_queue(job: Job) -> JobQueue:
    """Choose a job's queue from its kind and the size of its data."""
    result = job.result
    match job.kind:
        case Job.Kind.REVALUE | Job.Kind.AUTOMATIC:
            return JobQueue.BULK
        case Job.Kind.CALIBRATE if result:
            spec = result.specification_data
            is_slow = get_functional_form(spec["form"]).is_slow or spec.get("robust")
            is_long = is_slow and result.dataset.profile.rows > _MAX_QUICK_ROWS
            return JobQueue.BULK if is_long else JobQueue.FITS
        case Job.Kind.VALUE if result:
            rows = result.dataset.profile.rows
        case Job.Kind.MODEL_EXPORT | Job.Kind.COMPARE | Job.Kind.VERIFY if result:
            rows = result.roll.dataset.profile.rows
        case _:
            return JobQueue.QUICK
    return JobQueue.BULK if rows > _MAX_QUICK_ROWS else JobQueue.QUICK
