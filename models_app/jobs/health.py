"""The state of all that the office depends on."""

import shutil
from dataclasses import dataclass

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import Error
from redis import RedisError

from models_app.jobs import presence
from models_app.jobs.models.job import Job
from models_app.jobs.routing import LANES
from models_app.storage.filesystem import SCRATCH

OK = "ok"
_LEAST_FREE_BYTES = 2**30


@dataclass(frozen=True)
class Condition:
    parts: dict[str, str]  # each is "ok", or what is wrong with it
    workers: list[presence.Worker]  # none if they are embedded

    @property
    def status(self) -> str:
        """While it is degraded, pages work, but jobs may wait or fail."""
        if {self.parts["database"], self.parts["files"]} != {OK}:
            return "down"
        return OK if set(self.parts.values()) == {OK} else "degraded"


def condition() -> Condition:
    parts, workers = dict.fromkeys(("database", "files", "disk", "queue", "workers"), OK), []
    try:
        Job.objects.exists()
    except Error:
        parts["database"] = "cannot be reached"
    try:
        default_storage.exists(SCRATCH)
        if shutil.disk_usage(settings.DATA_DIR).free < _LEAST_FREE_BYTES:
            parts["disk"] = "under 1 GB free"
    except OSError:
        parts["files"] = "cannot be reached"
    if settings.REDIS_URL:
        try:
            workers = presence.workers()
        except RedisError:
            parts["queue"] = "cannot be reached"
        if idle := [lane for lane in LANES if all(each.lane != lane for each in workers)]:
            parts["workers"] = f"none for {', '.join(idle)}"
    return Condition(parts, workers)
