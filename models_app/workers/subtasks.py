"""Run subtasks of another worker's job."""

import json
import logging
from collections.abc import Callable
from contextlib import AbstractContextManager

import pyarrow as pa

from appraisal.subtasks import Subtask
from models_app.jobs.fan_out import PACKAGE_VERSIONS, PublishedWorkload
from models_app.jobs.models.job import Job
from models_app.jobs.models.subtask import SubtaskState
from models_app.jobs.subtasks import change_state, save_result, subtask_numbers, take_subtask
from models_app.modeling.tasks import open_run_subtasks
from models_app.rolls.tasks import open_roll_subtasks

# For each kind of Workload, a context manager that opens its inputs and yields its subtasks.
SUBTASK_BUILDERS: dict[str, Callable[..., AbstractContextManager[list[Subtask]]]] = {
    "run": open_run_subtasks,
    "roll": open_roll_subtasks,
}
logger = logging.getLogger(__name__)


def find_pending_workload(job_id: int) -> PublishedWorkload | None:
    """Return a running job's workload, if it has pending subtasks that this worker may take."""
    running = Job.objects.filter(pk=job_id, status=Job.Status.RUNNING)
    if text := running.values_list("workload", flat=True).first():
        workload = PublishedWorkload(**json.loads(text))
        versions = workload.package_versions
        if versions != PACKAGE_VERSIONS:
            logger.warning("Job %s runs on %s, but this is %s", job_id, versions, PACKAGE_VERSIONS)
        elif subtask_numbers(workload.group_id, SubtaskState.PENDING).exists():
            return workload
    return None


def perform_subtasks(workload: PublishedWorkload) -> None:
    """Build the workload's subtasks, and run those that no other worker has taken."""
    group_id = workload.group_id
    try:
        with SUBTASK_BUILDERS[workload.kind](**workload.arguments) as tasks:
            while (number := take_subtask(group_id)) is not None:
                try:
                    save_result(group_id, number, tasks[number].run())
                finally:  # if it is not done, the job's owner runs it and reports any error
                    change_state(group_id, number, SubtaskState.STARTED, SubtaskState.FAILED)
    except Exception as error:
        logger.warning("Could not run another worker's subtasks: %r", error)
    finally:
        pa.default_memory_pool().release_unused()
