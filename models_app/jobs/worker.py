"""The Celery task, and the workers that run it."""

import logging
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.db import Error, close_old_connections, connection

from models_app.jobs import queue
from models_app.jobs.broker import BULK, FITS, TASK, app, lane_of
from models_app.jobs.child import Child
from models_app.jobs.perform import perform
from models_app.models import Job

logger = logging.getLogger(__name__)
_children: dict[str, Child] = {}  # by lane, when the workers are embedded in the web server


@app.task(name=TASK)
def run_job(job_id: int) -> None:
    close_old_connections()
    if token := queue.claim(job_id):
        child = _children.get(lane_of(Job.objects.get(pk=job_id)))
        with heartbeat(token):
            (child.perform if child else perform)(token)
        queue.recover(queue.held(token))  # still held only if the child died


@contextmanager
def heartbeat(token: uuid.UUID) -> Iterator[None]:
    stop = _repeat(lambda: queue.report(token))
    try:
        yield
    finally:
        stop.set()


def _repeat(action: Callable[[], object]) -> threading.Event:
    """Act several times within each allowed silence, until the returned event is set."""
    stop = threading.Event()

    def loop() -> None:
        while not stop.wait(settings.JOB_SILENCE_SECONDS / 6):
            try:
                action()
            except Error as error:
                logger.warning("The database cannot be reached: %s", error)
            finally:
                connection.close()

    threading.Thread(target=loop, daemon=True).start()
    return stop


def watch_for_stranded_jobs() -> None:
    _repeat(queue.recover_silent)


def start_embedded() -> None:
    """A Celery worker thread for each lane. Child processes do the work, so pages stay quick."""
    for lane in (FITS, BULK):
        _children[lane] = Child()
        worker: Any = app.WorkController(
            hostname=f"{lane}@embedded",
            queues=[lane],
            pool_cls="solo",
            without_heartbeat=True,
            without_mingle=True,
            without_gossip=True,
        )
        ready = threading.Event()
        worker.consumer.init_callback = lambda _, ready=ready: ready.set()
        threading.Thread(target=worker.start, daemon=True).start()
        ready.wait(30)  # the next worker selects its own queue on the same application
    queue.recover(Job.objects.all())  # messages in memory did not outlive the last server


def run_office_worker(processes: int, lanes: list[str]) -> None:
    options = [f"--concurrency={processes}", f"--queues={','.join(lanes)}", "--loglevel=INFO"]
    app.worker_main(["--quiet", "worker", *options, "--without-mingle", "--without-gossip"])
