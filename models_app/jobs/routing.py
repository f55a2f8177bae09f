"""Each lane has processes of its own, so that short work never waits behind long."""

from models_app.jobs.models.job import Job
from models_app.modeling.models import Run
from models_app.rolls.models.output import Output
from models_app.rolls.models.roll import Roll

FITS, QUICK, BULK = LANES = "fits", "quick", "bulk"
_MANY_ROWS = 100_000


def lane_of(job: Job) -> str:
    match job.subject:
        case Run() as run:
            spec = run.specification_data
            slow = spec.get("form") in ("market", "hybrid") or spec.get("robust")
            return BULK if slow and run.dataset.profile.rows > _MANY_ROWS else FITS
        case (Roll() as roll) | Output(roll=roll) if job.kind != Job.Kind.EXPORT:
            return BULK if roll.dataset.profile.rows > _MANY_ROWS else QUICK
    return BULK if job.kind == Job.Kind.REVALUE else QUICK
