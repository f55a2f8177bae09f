"""Share a job's subtasks with idle workers.

The worker that claimed the job, its owner, runs every subtask that no other worker takes. So a job
never waits for a free worker, and losing another worker costs only the time of one subtask.
"""

import json
import logging
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from importlib.metadata import version
from threading import Lock, Timer
from typing import Any, TypeAlias

import pyarrow as pa
from django.db import Error, connection, transaction

from appraisal.progress import Progress
from appraisal.subtasks import Executor, PendingResults, Subtask, run_serially
from models_app.jobs import subtasks
from models_app.jobs.models.subtask import SharedSubtask, SubtaskState
from models_app.jobs.services import update_claimed_job

_PUBLISH_DELAY_SECONDS = 0.15  # shorter work would be over before another worker could start
_POLL_SECONDS = 0.02
# Other versions could give other figures, so a worker helps only if its versions are the same.
PACKAGE_VERSIONS = " ".join(
    map(version, ("appraisal-workbench", "numpy", "scipy", "pandas", "pyarrow"))
)
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Workload:
    """Names a list of subtasks, so that another worker can build the same list."""

    kind: str  # a key of SUBTASK_BUILDERS, in workers/subtasks.py
    arguments: dict[str, Any]  # for that builder; they travel as JSON


@dataclass(frozen=True)
class PublishedWorkload(Workload):
    """A workload as other workers read it from `Job.workload`."""

    group_id: str  # of its SharedSubtask rows
    package_versions: str


FanOut: TypeAlias = Callable[[Workload], Executor]  # returns the executor for a workload
RequestWorkers: TypeAlias = Callable[[int], None]  # asks that many workers to run subtasks


def no_fan_out(workload: Workload) -> Executor:
    """Run every subtask in this process."""
    return run_serially


@contextmanager
def shared_fan_out(claim: uuid.UUID, request_workers: RequestWorkers | None) -> Iterator[FanOut]:
    """Yield a fan-out that shares subtasks with other workers, if any, and clean up after it."""
    if request_workers is None:
        yield no_fan_out
        return

    def submit(workload: Workload, tasks: Sequence[Subtask]) -> PendingResults:
        group = SubtaskGroup(claim, workload, tasks, request_workers)
        cleanup.callback(group.close)
        return group.collect_results

    with ExitStack() as cleanup:
        yield lambda workload: partial(submit, workload)


class SubtaskGroup:
    """The owner's side of one workload. After a short delay, a timer publishes what is left."""

    def __init__(
        self,
        claim: uuid.UUID,
        workload: Workload,
        tasks: Sequence[Subtask],
        request_workers: RequestWorkers,
    ) -> None:
        self._claim = claim
        self._workload = workload
        self._tasks = tasks
        self._request_workers = request_workers
        self._id = str(uuid.uuid4())
        self._created = time.monotonic()
        self._unpublished = deque(range(len(tasks)))
        self._is_published = False
        self._lock = Lock()
        self._timer = Timer(_PUBLISH_DELAY_SECONDS, self._publish)
        self._timer.start()

    def _publish(self) -> None:
        """Add a row for each subtask that has not started, and ask for workers to take them."""
        try:
            with self._lock:
                count = len(self._unpublished)
                if count == 0:
                    return
                self._save_rows()
                self._unpublished.clear()
                self._is_published = True
            self._request_workers(count)
        except Error as error:
            logger.warning("The job continues without other workers: %s", error)
        finally:
            connection.close()  # the timer thread's own

    @transaction.atomic
    def _save_rows(self) -> None:
        kind, arguments = self._workload.kind, self._workload.arguments
        published = PublishedWorkload(kind, arguments, self._id, PACKAGE_VERSIONS)
        update_claimed_job(self._claim, workload=json.dumps(asdict(published)))
        SharedSubtask.objects.bulk_create(
            SharedSubtask(claim=self._claim, group_id=self._id, number=number)
            for number in self._unpublished
        )

    def _take_next(self) -> int | None:
        """Take a subtask for the owner to run. Return None if all have been taken."""
        with self._lock:
            if self._unpublished:
                return self._unpublished.popleft()
            return subtasks.take_subtask(self._id)

    def collect_results(self, progress: Progress) -> list[pa.Table]:
        """Run subtasks until all have results, from here or elsewhere. Return those in order.

        Once every subtask is taken, wait twice as long as the slowest took here, plus a second.
        Then run the missing ones here too. One that failed elsewhere is run here at once.
        """
        results: dict[int, pa.Table] = {}
        total = len(self._tasks)
        done_elsewhere = 0
        slowest = time.monotonic() - self._created
        deadline = None
        while missing := set(range(total)) - results.keys():
            number = self._take_next()
            if number is None:
                deadline = deadline or time.monotonic() + 2 * slowest + 1
                if time.monotonic() <= deadline:
                    missing &= set(subtasks.subtask_numbers(self._id, SubtaskState.FAILED))
                number = min(missing, default=None)
            progress(len(results) / total, self._tasks[len(results)].step)
            if number is None:
                time.sleep(_POLL_SECONDS)
            else:
                start = time.monotonic()
                results[number] = self._tasks[number].run()
                slowest = max(slowest, time.monotonic() - start)
            if self._is_published:
                done = set(subtasks.subtask_numbers(self._id, SubtaskState.DONE)) - results.keys()
                results |= {number: subtasks.load_result(self._id, number) for number in done}
                done_elsewhere += len(done)
        if done_elsewhere:
            logger.info("Other workers did %s of %s subtasks", done_elsewhere, total)
        self.close()
        return [results[number] for number in range(total)]

    def close(self) -> None:
        """Stop the timer, and delete the published subtasks and their results."""
        self._timer.cancel()
        self._timer.join()
        if self._is_published:
            self._is_published = False
            SharedSubtask.objects.filter(group_id=self._id).delete()
            subtasks.delete_stale_subtasks()
