"""Help with another worker's job: set up the same work, and do the pieces that are left."""

import json
import logging
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager

import pyarrow as pa

from appraisal.subtasks import Subtask
from models_app.jobs import subtasks
from models_app.jobs.fan_out import RELEASES, Notice
from models_app.jobs.models.job import Job
from models_app.jobs.subtasks import State
from models_app.modeling.tasks import open_run_subtasks
from models_app.rolls.tasks import open_roll_subtasks

logger = logging.getLogger(__name__)


# For each kind of Workload, a context manager that opens its inputs and yields its subtasks.
SUBTASK_BUILDERS: dict[str, Callable[..., AbstractContextManager[list[Subtask]]]] = {
    "run": open_run_subtasks,
    "roll": open_roll_subtasks,
}


def wanted(job_id: int) -> Notice | None:
    running = Job.objects.filter(pk=job_id, status=Job.Status.RUNNING)
    if text := running.values_list("notice", flat=True).first():
        notice = Notice(**json.loads(text))
        if notice.releases != RELEASES:
            logger.warning("Job %s runs on %s, but this is %s", job_id, notice.releases, RELEASES)
        elif subtasks.in_state(uuid.UUID(notice.offer), State.OPEN).exists():
            return notice
    return None


def help_with(notice: Notice) -> None:
    """Build the subtasks that the notice names, and run those that nobody has taken."""
    offer = uuid.UUID(notice.offer)
    try:
        with SUBTASK_BUILDERS[notice.kind](**notice.arguments) as work:
            while (number := subtasks.take(offer)) is not None:
                try:
                    subtasks.hand_in(offer, number, work[number].run())
                finally:  # if it failed, the holder does it, and reports what is wrong
                    subtasks.move(offer, number, State.TAKEN, State.GIVEN_UP)
    except Exception as error:
        logger.warning("Could not help with a job: %r", error)
    finally:
        pa.default_memory_pool().release_unused()
