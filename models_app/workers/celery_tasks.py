"""The Celery tasks: do a job, or help with one."""

import logging
import signal
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from django.conf import settings
from django.db import close_old_connections, connection

from models_app.jobs import queue
from models_app.jobs.broker import HELP, JOB, app
from models_app.workers import subtasks
from models_app.workers.child import Child
from models_app.workers.perform import perform

logger = logging.getLogger(__name__)


class _Embedded(threading.local):
    child: Child | None = None  # of a worker that is a thread of the web server


embedded = _Embedded()


@app.task(name=JOB)
def run_job(job_id: int) -> None:
    close_old_connections()
    if token := queue.claim(job_id):
        with heartbeat(token):
            if embedded.child is None:
                perform(token)
            elif code := embedded.child.do(token, partial(queue.invite, job_id)):
                how = signal.strsignal(-code) if code < 0 else f"exit code {code}"
                queue.report(token, error=f"Its process ended ({how}). {queue.USUAL_CAUSE}")
        queue.recover(queue.held(token))  # still held only if it was interrupted


@app.task(name=HELP)
def help_with_job(job_id: int) -> None:
    close_old_connections()
    if notice := subtasks.wanted(job_id):
        if embedded.child is None:
            subtasks.help_with(notice)
        else:
            embedded.child.do(notice, partial(queue.invite, job_id))


@contextmanager
def heartbeat(token: uuid.UUID) -> Iterator[None]:
    stop = repeat(lambda: queue.report(token))
    try:
        yield
    finally:
        stop.set()


def repeat(action: Callable[[], object], seconds: float = 0) -> threading.Event:
    """By default, several times within each allowed silence. Set the returned event to stop."""
    stop = threading.Event()

    def loop() -> None:
        while not stop.wait(seconds or settings.JOB_SILENCE_SECONDS / 6):
            try:
                action()
            except Exception as error:  # an outage must not end the watch
                logger.warning("Will try again, after: %r", error)
            finally:
                connection.close()

    threading.Thread(target=loop, daemon=True).start()
    return stop
