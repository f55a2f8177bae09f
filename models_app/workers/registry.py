"""The task function for each kind of job."""

from collections.abc import Sequence

from django.db.models import Model

from appraisal.progress import Progress
from models_app.automatic.services.valuation import ValuationRunner
from models_app.batch.services.revaluation import RevaluationRunner
from models_app.classes.sample_county import make_sample
from models_app.datasets.tasks import import_dataset
from models_app.jobs.fan_out import FanOut
from models_app.jobs.models.job import Job
from models_app.modeling.tasks import calibrate_run
from models_app.rolls.services.amendments import amendments_in_force, prepare_amendment
from models_app.rolls.services.override_files import prepare_override_file
from models_app.rolls.tasks import make_output, value_roll


def dispatch_job(job: Job, progress: Progress, fan_out: FanOut) -> Sequence[Model]:
    """Do a job's work, and return its records unsaved, for one transaction to save them all."""
    match job.kind:
        case Job.Kind.IMPORT:
            return [import_dataset(job.dataset, progress)]
        case Job.Kind.CALIBRATE:
            return [calibrate_run(job.run, progress, fan_out)]
        case Job.Kind.VALUE:
            return [value_roll(job.roll, amendments_in_force(job.roll), progress, fan_out)]
        case Job.Kind.AMEND if job.amendment.is_override_file:
            return [prepare_override_file(job.amendment, progress)]
        case Job.Kind.AMEND:
            return [prepare_amendment(job.amendment, progress)]
        case Job.Kind.REVALUE:
            return [RevaluationRunner(job.revaluation, progress, fan_out).run()]
        case Job.Kind.AUTOMATIC:
            return [ValuationRunner(job.automaticvaluation, progress, fan_out).run()]
        case Job.Kind.SAMPLE:
            return make_sample(job, progress)
        case _:  # an export, a comparison or a check of a roll
            return [make_output(job.output, progress)]
