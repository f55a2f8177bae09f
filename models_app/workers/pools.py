"""Start Celery workers, either embedded in the web server or as `appraisal worker`."""

import logging
import multiprocessing
import os
import signal
import socket
import threading
from collections.abc import Iterable
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from typing import Any

from celery.signals import worker_ready
from django.core.management import call_command
from django.db import connection

from appraisal.errors import AppraisalError
from models_app.core.stored_files import delete_orphan_files
from models_app.environment import lower_priority
from models_app.jobs.broker import app
from models_app.jobs.health import LiveWorker, mark_alive
from models_app.jobs.models.job import Job
from models_app.jobs.routing import JobQueue
from models_app.jobs.services import recover_jobs, recover_stale_jobs
from models_app.jobs.subtasks import delete_stale_subtasks
from models_app.workers.celery_tasks import embedded_process, run_periodically
from models_app.workers.process import WorkerProcess, on_parent_exit

_MAX_EMBEDDED_BULK_WORKERS = 4  # each needs memory
_BULK_START_DELAY_SECONDS = 60  # unless needed sooner, so that they do not slow the first pages
logger = logging.getLogger(__name__)


def start_maintenance() -> None:
    """Start the web server's periodic recovery and cleanup."""
    run_periodically(recover_stale_jobs)
    run_periodically(delete_stale_subtasks, 60)
    run_periodically(delete_orphan_files, 3600)
    run_periodically(lambda: call_command("clearsessions"), 3600)


def start_embedded_workers() -> None:
    """Start Celery workers as threads of this process, each with a child that does the work."""
    bulk_count = min(os.cpu_count() or 1, _MAX_EMBEDDED_BULK_WORKERS)
    for index, queue in enumerate([JobQueue.FITS, JobQueue.QUICK] + [JobQueue.BULK] * bulk_count):
        is_bulk = queue is JobQueue.BULK
        process = WorkerProcess(low_priority=is_bulk)
        timer = threading.Timer(_BULK_START_DELAY_SECONDS if is_bulk else 0, process.ensure_started)
        timer.daemon = True
        timer.start()
        _start_worker_thread(f"{queue}-{index}@embedded", queue.value, process)
    recover_jobs(Job.objects.all())  # the last server's messages were lost with its memory


def _start_worker_thread(name: str, queue: str, process: WorkerProcess) -> None:
    controller: Any = app.WorkController(
        hostname=name,
        queues=[queue],
        pool_cls="solo",
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
    ready = threading.Event()
    controller.consumer.init_callback = lambda _: ready.set()

    def work() -> None:
        embedded_process.set(process)
        controller.start()

    threading.Thread(target=work, daemon=True).start()
    ready.wait(30)  # before the next worker selects its own queue on the same application


def run_worker_pools(processes: int, queues: Iterable[str]) -> None:
    """Run a Celery worker for each queue. If one ends, all do, so that a supervisor notices."""
    connection.close()  # a forked process must not share it
    context = multiprocessing.get_context("fork")
    pools = [context.Process(target=_run_pool, args=(queue, processes)) for queue in queues]
    for pool in pools:
        pool.start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the pools directly
    signal.signal(signal.SIGTERM, lambda *_: _terminate(pools))
    ended = wait([pool.sentinel for pool in pools])
    _terminate(pool for pool in pools if pool.sentinel not in ended)
    for pool in pools:
        pool.join()
    if any(pool.exitcode and pool.exitcode < 0 for pool in pools):
        raise AppraisalError("One of this worker's pools was killed, so the others have stopped.")


def _terminate(pools: Iterable[BaseProcess]) -> None:
    for pool in pools:
        pool.terminate()  # Celery first finishes the running jobs


def _run_pool(queue: str, processes: int) -> None:
    on_parent_exit(lambda: os.kill(os.getpid(), signal.SIGTERM))
    if queue == JobQueue.BULK:
        lower_priority()
    worker = LiveWorker(socket.gethostname(), queue, processes)
    name = f"{queue}-{os.getpid()}@{worker.machine}"

    def on_ready(**_: object) -> None:
        run_periodically(lambda: mark_alive(name, worker))
        mark_alive(name, worker)
        logger.info("%s is ready, with %s processes", name, processes)

    worker_ready.connect(on_ready)
    options = [f"--concurrency={processes}", f"--queues={queue}", f"--hostname={name}"]
    options += ["--without-mingle", "--without-gossip", "--without-heartbeat"]
    app.worker_main(["--quiet", "worker", *options])
