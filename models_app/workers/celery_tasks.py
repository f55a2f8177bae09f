"""The two Celery tasks: run a job, and run subtasks of another worker's job."""

import logging
import signal
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial

from django.conf import settings
from django.db import close_old_connections, connection

from models_app.jobs import services
from models_app.jobs.broker import RUN_JOB_TASK, RUN_SUBTASKS_TASK, app
from models_app.workers.perform import perform_job
from models_app.workers.process import WorkerProcess
from models_app.workers.subtasks import find_pending_workload, perform_subtasks

# An embedded worker is a thread of the web server, and passes its work on to this process.
embedded_process: ContextVar[WorkerProcess | None] = ContextVar("embedded_process", default=None)
logger = logging.getLogger(__name__)


@app.task(name=RUN_JOB_TASK)
def run_job(job_id: int) -> None:
    """Claim a job and perform it, unless another worker has it already."""
    close_old_connections()
    claim = services.claim_job(job_id)
    if claim is None:
        return
    process = embedded_process.get()
    with send_heartbeats(claim):
        if process is None:
            perform_job(claim)
        elif exit_code := process.run(claim, partial(services.request_subtask_workers, job_id)):
            cause = signal.strsignal(-exit_code) if exit_code < 0 else f"exit code {exit_code}"
            error = f"Its process ended ({cause}). {services.CRASH_ADVICE}"
            services.update_claimed_job(claim, error=error)
    services.recover_jobs(services.jobs_with_claim(claim))  # empty unless it was interrupted


@app.task(name=RUN_SUBTASKS_TASK)
def run_subtasks(job_id: int) -> None:
    """Perform the subtasks that a job's owner has shared, if any are left."""
    close_old_connections()
    if workload := find_pending_workload(job_id):
        if process := embedded_process.get():
            process.run(workload, partial(services.request_subtask_workers, job_id))
        else:
            perform_subtasks(workload)


@contextmanager
def send_heartbeats(claim: uuid.UUID) -> Iterator[None]:
    stop = run_periodically(lambda: services.update_claimed_job(claim))
    try:
        yield
    finally:
        stop.set()


def run_periodically(action: Callable[[], object], seconds: float = 0) -> threading.Event:
    """Repeat on a thread until the returned event is set; by default, at the heartbeat's rate."""
    stop = threading.Event()

    def loop() -> None:
        while not stop.wait(seconds or settings.JOB_SILENCE_SECONDS / 6):
            try:
                action()
            except Exception as error:  # an outage must not end the loop
                logger.warning("Will try again, after: %r", error)
            finally:
                connection.close()

    threading.Thread(target=loop, daemon=True).start()
    return stop
