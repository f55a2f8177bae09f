"""The worker that holds a job offers its pieces to the others, and does all that they leave.

So a job never waits for a free worker, and the loss of one that is helping costs a piece's time.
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
from models_app.jobs import queue, subtasks
from models_app.jobs.models.subtask import Piece
from models_app.jobs.subtasks import State

Invite: TypeAlias = Callable[[int], None]  # asks that many workers to help

SECONDS_ALONE = 0.15  # shorter work would be over before help came
_PATIENCE = 2  # times as long as a piece has taken here
_SECONDS_BETWEEN_LOOKS = 0.02
# Figures from other releases could differ, so their workers do not help.
RELEASES = " ".join(map(version, ("appraisal-workbench", "numpy", "scipy", "pandas", "pyarrow")))
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Workload:
    """Names a list of subtasks, so that another worker can build the same list."""

    kind: str  # a key of SUBTASK_BUILDERS, in workers/subtasks.py
    arguments: dict[str, Any]  # for that builder; they travel as JSON


# Returns the executor for a workload's subtasks.
FanOut: TypeAlias = Callable[[Workload], Executor]


def no_fan_out(workload: Workload) -> Executor:
    """Run every subtask in this process."""
    return run_serially


@dataclass(frozen=True)
class Notice:
    """What the job's row tells those who come to help."""

    offer: str
    kind: str
    arguments: dict[str, Any]
    releases: str


@contextmanager
def offering(claim: uuid.UUID, invite: Invite) -> Iterator[FanOut]:
    """Yield a fan-out that offers subtasks to other workers, and withdraw them at the end."""

    def submit(workload: Workload, work: Sequence[Subtask]) -> PendingResults:
        notice = Notice(str(uuid.uuid4()), workload.kind, workload.arguments, RELEASES)
        offer = Offer(claim, notice, work, invite)
        offers.callback(offer.withdraw)
        return offer.gather

    with ExitStack() as offers:
        yield lambda workload: partial(submit, workload)


class Offer:
    def __init__(
        self, claim: uuid.UUID, notice: Notice, work: Sequence[Subtask], invite: Invite
    ) -> None:
        self._claim, self._notice, self._work, self._invite = claim, notice, work, invite
        self._id, self._made = uuid.UUID(notice.offer), time.monotonic()
        self._unoffered, self._posted = deque(range(len(work))), False
        self._lock = Lock()
        self._timer = Timer(SECONDS_ALONE, self._post_from_a_thread)
        self._timer.start()

    def _post_from_a_thread(self) -> None:
        try:
            self.post()
        except Error as error:
            logger.warning("The job goes on without help: %s", error)
        finally:
            connection.close()

    def post(self) -> None:
        with self._lock:
            if not (numbers := list(self._unoffered)):
                return
            with transaction.atomic():
                queue.report(self._claim, notice=json.dumps(asdict(self._notice)))
                Piece.objects.bulk_create(
                    Piece(claim=self._claim, offer=self._id, number=n) for n in numbers
                )
            self._unoffered.clear()
            self._posted = True
        self._invite(len(numbers))

    def _next(self) -> int | None:
        with self._lock:
            return self._unoffered.popleft() if self._unoffered else subtasks.take(self._id)

    def gather(self, progress: Progress) -> list[pa.Table]:
        found: dict[int, pa.Table] = {}
        every, helped = set(range(len(self._work))), 0
        longest, deadline = time.monotonic() - self._made, None
        while left := every - found.keys():
            if (number := self._next()) is None:
                deadline = deadline or time.monotonic() + _PATIENCE * longest + 1
                overdue = time.monotonic() > deadline
                lost = left if overdue else left & {*subtasks.in_state(self._id, State.GIVEN_UP)}
                number = min(lost, default=None)
            progress(len(found) / len(every), self._work[len(found)].step)
            if number is None:
                time.sleep(_SECONDS_BETWEEN_LOOKS)
            else:
                start = time.monotonic()
                found[number] = self._work[number].run()
                longest = max(longest, time.monotonic() - start)
            for done in subtasks.in_state(self._id, State.DONE) if self._posted else ():
                if done not in found:
                    found[done], helped = subtasks.result_of(self._id, done), helped + 1
        if helped:
            logger.info("Other workers did %s of %s pieces", helped, len(every))
        self.withdraw()
        return [found[number] for number in sorted(found)]

    def withdraw(self) -> None:
        self._timer.cancel()
        self._timer.join()
        if self._posted:
            self._posted = False
            Piece.objects.filter(offer=self._id).delete()
            subtasks.tidy()
