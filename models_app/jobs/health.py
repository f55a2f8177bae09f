"""Check the database, the file storage, the disk, Redis and the workers."""

import json
import shutil
from dataclasses import astuple, dataclass
from functools import cache
from typing import Any

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import Error
from redis import Redis, RedisError

from models_app.jobs.models.job import Job
from models_app.jobs.routing import JobQueue
from models_app.storage.filesystem import SCRATCH_FOLDER

HEALTH_COMPONENTS = ("database", "files", "disk", "queue", "workers")
_MIN_FREE_BYTES = 2**30
_KEY_PREFIX = "appraisal:worker:"


@dataclass(frozen=True, order=True)
class LiveWorker:
    """A Celery worker that serves one queue with a pool of processes."""

    machine: str
    queue: str
    processes: int


@cache
def _redis() -> Any:
    return Redis.from_url(
        settings.REDIS_URL, socket_connect_timeout=1, socket_timeout=1, retry=None
    )


def mark_alive(name: str, worker: LiveWorker) -> None:
    """Renew a worker's key in Redis. The key expires if the worker stops."""
    milliseconds = int(1000 * settings.JOB_SILENCE_SECONDS / 2)
    _redis().set(_KEY_PREFIX + name, json.dumps(astuple(worker)), px=milliseconds)


def list_live_workers() -> list[LiveWorker]:
    """Return the workers that are alive. Raises RedisError if Redis cannot be reached."""
    values = map(_redis().get, set(_redis().scan_iter(f"{_KEY_PREFIX}*", 1000)))
    return sorted(LiveWorker(*json.loads(value)) for value in values if value)


@dataclass(frozen=True)
class HealthReport:
    """The result of a health check."""

    problems: dict[str, str]  # what is wrong, for each component that is not healthy
    workers: list[LiveWorker]  # empty if the workers are embedded

    @property
    def status(self) -> str:
        """One of "ok", "degraded" (pages work, but jobs may wait or fail) and "down"."""
        if "database" in self.problems or "files" in self.problems:
            return "down"
        return "degraded" if self.problems else "ok"


def check_health() -> HealthReport:
    problems = {}
    workers = []
    try:
        Job.objects.exists()
    except Error:
        problems["database"] = "cannot be reached"
    try:
        default_storage.exists(SCRATCH_FOLDER)
        if shutil.disk_usage(settings.DATA_DIR).free < _MIN_FREE_BYTES:
            problems["disk"] = "under 1 GB free"
    except OSError:
        problems["files"] = "cannot be reached"
    if settings.REDIS_URL:
        try:
            workers = list_live_workers()
        except RedisError:
            problems["queue"] = "cannot be reached"
        served = {worker.queue for worker in workers}
        if unserved := [queue for queue in JobQueue if queue not in served]:
            problems["workers"] = f"none for {', '.join(unserved)}"
    return HealthReport(problems, workers)
