"""Which workers are alive. Each keeps renewing a key in Redis."""

import json
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.conf import settings
from redis import Redis

_KEY = "appraisal:worker:"


@dataclass(frozen=True, order=True)
class Worker:
    machine: str
    lane: str
    processes: int


@cache
def _redis() -> Any:
    return Redis.from_url(
        settings.REDIS_URL, socket_connect_timeout=1, socket_timeout=1, retry=None
    )


def announce(name: str, lane: str, processes: int) -> None:
    about = json.dumps([name.partition("@")[2], lane, processes])
    _redis().set(_KEY + name, about, px=int(500 * settings.JOB_SILENCE_SECONDS))


def workers() -> list[Worker]:
    """Raises RedisError if it cannot be reached."""
    found = map(_redis().get, set(_redis().scan_iter(f"{_KEY}*", 1000)))
    return sorted(Worker(*json.loads(about)) for about in found if about)
