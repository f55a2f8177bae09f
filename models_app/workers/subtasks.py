"""Help with another worker's job: set up the same work, and do the pieces that are left."""

import itertools
import json
import logging
import uuid
from collections.abc import Sequence
from contextlib import suppress

import pyarrow as pa

from appraisal import subtasks
from appraisal.progress import unwatched
from appraisal.subtasks import Gather, in_turn
from models_app.jobs import subtasks
from models_app.jobs.fan_out import RELEASES, Notice, Subject, shared_by
from models_app.jobs.models.job import Job
from models_app.jobs.subtasks import State
from models_app.modeling.models import Run
from models_app.modeling.tasks import calibrate_run
from models_app.rolls.models.amendment import Amendment
from models_app.rolls.models.roll import Roll
from models_app.rolls.tasks import value_roll

logger = logging.getLogger(__name__)


class _NoneLeft(Exception):  # noqa: N818
    """The rest of the work is for the worker that holds the job."""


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
    offer, stages = uuid.UUID(notice.offer), itertools.count()

    def share(work: Sequence[subtasks.Piece]) -> Gather:
        if next(stages) < notice.stage:
            return in_turn(work)
        while (number := subtasks.take(offer)) is not None:
            try:
                subtasks.hand_in(offer, number, work[number].work())
            finally:  # if it failed, the holder does it, and reports what is wrong
                subtasks.move(offer, number, State.TAKEN, State.GIVEN_UP)
        raise _NoneLeft

    try:
        with suppress(_NoneLeft), shared_by(lambda _: share):
            _set_up(notice.subject)
    except Exception as error:
        logger.warning("Could not help with a job: %r", error)
    finally:
        pa.default_memory_pool().release_unused()


def _set_up(subject: Subject) -> None:
    if "run" in subject:
        calibrate_run(Run(**subject["run"]), unwatched)
    else:
        amendments = Amendment.objects.in_bulk(subject["amendments"])
        in_order = [amendments[pk] for pk in subject["amendments"]]
        value_roll(Roll(**subject["roll"]), in_order, unwatched)
