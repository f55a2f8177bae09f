"""Starting workers: inside the web server, or on a machine of their own."""

import logging
import multiprocessing
import os
import signal
import socket
import threading
from multiprocessing.connection import wait
from typing import Any

from celery.signals import worker_ready
from django.core.management import call_command
from django.db import connection

from appraisal.errors import AppraisalError
from models_app.core.stored_files import sweep
from models_app.environment import give_way
from models_app.jobs import presence, queue, subtasks
from models_app.jobs.broker import app
from models_app.jobs.models.job import Job
from models_app.jobs.routing import BULK, FITS, QUICK
from models_app.workers import celery_tasks
from models_app.workers.child import Child, end_with_parent

_MOST_EMBEDDED = 4  # for long work; each needs memory
_SECONDS_TO_SETTLE = 60  # before those start unasked, so that they do not slow the first pages
logger = logging.getLogger(__name__)


def keep_watch() -> None:
    """The web server's chores."""
    celery_tasks.repeat(queue.recover_silent)
    celery_tasks.repeat(subtasks.tidy, 60)
    celery_tasks.repeat(sweep, 3600)
    celery_tasks.repeat(lambda: call_command("clearsessions"), 3600)


def start_embedded() -> None:
    """Celery workers as threads. Child processes do the work, so pages stay quick."""
    lanes = [FITS, QUICK, *[BULK] * min(os.cpu_count() or 1, _MOST_EMBEDDED)]
    for at, lane in enumerate(lanes):
        child = Child(lowly=lane == BULK)
        later = threading.Timer(_SECONDS_TO_SETTLE if lane == BULK else 0, child.warm_up)
        later.daemon = True
        later.start()
        _start_thread(f"{lane}-{at}@embedded", lane, child)
    queue.recover(Job.objects.all())  # messages in memory did not outlive the last server


def _start_thread(name: str, lane: str, child: Child) -> None:
    controller: Any = app.WorkController(
        hostname=name,
        queues=[lane],
        pool_cls="solo",
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
    ready = threading.Event()
    controller.consumer.init_callback = lambda _: ready.set()

    def work() -> None:
        celery_tasks.embedded.child = child
        controller.start()

    threading.Thread(target=work, daemon=True).start()
    ready.wait(30)  # the next worker selects its own queue on the same application


def run_office_worker(processes: int, lanes: list[str]) -> None:
    """A Celery worker for each lane. If one ends, all do, so that whatever started them knows."""
    connection.close()  # a forked process must not share it
    context = multiprocessing.get_context("fork")
    crew = [context.Process(target=_work_in, args=(lane, processes)) for lane in lanes]
    for each in crew:
        each.start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches them too
    signal.signal(signal.SIGTERM, lambda *_: _stop(crew))
    ended = wait([each.sentinel for each in crew])
    _stop([each for each in crew if each.sentinel not in ended])
    for each in crew:
        each.join()
    if any(each.exitcode and each.exitcode < 0 for each in crew):
        raise AppraisalError("A part of this worker was killed, so the rest has stopped.")


def _stop(crew: list[Any]) -> None:
    for each in crew:
        each.terminate()  # Celery first finishes the jobs in hand


def _work_in(lane: str, processes: int) -> None:
    end_with_parent(lambda: os.kill(os.getpid(), signal.SIGTERM))
    if lane == BULK:
        give_way()
    name = f"{lane}-{os.getpid()}@{socket.gethostname()}"

    def announce(**_: object) -> None:
        celery_tasks.repeat(lambda: presence.announce(name, lane, processes))
        presence.announce(name, lane, processes)
        logger.info("%s is ready, with %s processes", name, processes)

    worker_ready.connect(announce)
    options = [f"--concurrency={processes}", f"--queues={lane}", f"--hostname={name}"]
    alone = ["--without-mingle", "--without-gossip", "--without-heartbeat"]
    app.worker_main(["--quiet", "worker", *options, *alone])
