"""What each kind of job does. Each returns its records unsaved, to appear whole or not at all."""

from collections.abc import Callable

from appraisal.progress import Progress
from models_app.batch.services.revaluation import Chain
from models_app.jobs.models.job import Job
from models_app.modeling.sample_county import Record, make_sample
from models_app.modeling.tasks import calibrate_run, import_dataset
from models_app.rolls.models.amendment import in_force
from models_app.rolls.tasks import make_output, value_roll

WORK: dict[str, Callable[[Job, Progress], list[Record]]] = {
    Job.Kind.IMPORT: lambda job, progress: [import_dataset(job.dataset, progress)],
    Job.Kind.CALIBRATE: lambda job, progress: [calibrate_run(job.run, progress)],
    Job.Kind.VALUE: lambda job, progress: [value_roll(job.roll, in_force(job.roll), progress)],
    Job.Kind.AMEND: lambda job, progress: [job.amendment.prepare(progress)],
    **dict.fromkeys(
        (Job.Kind.EXPORT, Job.Kind.MODEL_EXPORT, Job.Kind.COMPARE, Job.Kind.VERIFY),
        lambda job, progress: [make_output(job.output, progress)],
    ),
    Job.Kind.REVALUE: lambda job, progress: [Chain(job.revaluation, progress).follow()],
    Job.Kind.SAMPLE: make_sample,
}
