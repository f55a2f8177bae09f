"""Each queue has processes of its own, so that short work never waits behind long work."""

from models_app.jobs.models.job import Job

FITS, QUICK, BULK = LANES = "fits", "quick", "bulk"
_MANY_ROWS = 100_000


def lane_of(job: Job) -> str:
    """Choose a job's queue from its kind and the size of its data."""
    if job.kind == Job.Kind.REVALUE:
        return BULK
    if (subject := job.subject) is None:
        return QUICK
    match job.kind:
        case Job.Kind.CALIBRATE:
            spec = subject.specification_data
            slow = spec.get("form") in ("market", "hybrid") or spec.get("robust")
            return BULK if slow and subject.dataset.profile.rows > _MANY_ROWS else FITS
        case Job.Kind.VALUE:
            return BULK if subject.dataset.profile.rows > _MANY_ROWS else QUICK
        case Job.Kind.MODEL_EXPORT | Job.Kind.COMPARE | Job.Kind.VERIFY:
            return BULK if subject.roll.dataset.profile.rows > _MANY_ROWS else QUICK
    return QUICK
