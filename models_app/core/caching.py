"""Slow results, kept for the next page."""

import hashlib
from collections.abc import Callable
from typing import TypeVar, cast

from django.core.cache import cache

T = TypeVar("T")
_SECONDS = 3600


def remembered(state: object, work: Callable[[], T]) -> T:
    """The repr of `state` must hold all that the result depends on."""
    key = hashlib.sha256(repr(state).encode()).hexdigest()
    return cast(T, cache.get_or_set(key, work, _SECONDS))
