"""The process's cache of slow results. When it is full, the least recently used are dropped."""

import hashlib
import pickle
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

T = TypeVar("T")
MAX_BYTES = 2**29
_MAX_ENTRIES = 4_000

_entries: OrderedDict[bytes, tuple[Any, int]] = OrderedDict()  # value and size, the newest last
_entries_lock = threading.Lock()
_key_locks: WeakValueDictionary[bytes, threading.Lock] = WeakValueDictionary()


def _pickled_size(value: object) -> int:
    return len(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))


def cached(key: object, compute: Callable[[], T], size: Callable[[T], int] = _pickled_size) -> T:
    """Return the value cached under `key`, calling `compute` if there is none.

    Nothing expires, so the repr of `key` must hold everything that the value depends on. A key of
    None bypasses the cache. Threads share the value, so callers must not modify it.
    """
    if key is None:
        return compute()
    digest = hashlib.sha256(repr(key).encode()).digest()
    with _entries_lock:
        key_lock = _key_locks.setdefault(digest, threading.Lock())
    with key_lock:  # when many threads ask at once, one computes and the others wait
        with _entries_lock:
            if digest in _entries:
                _entries.move_to_end(digest)
                return cast(T, _entries[digest][0])
        value = compute()
        _store(digest, value, size(value))
    return value


def _store(digest: bytes, value: object, size: int) -> None:
    if size > MAX_BYTES:
        return
    with _entries_lock:
        _entries[digest] = value, size
        total = sum(entry_size for _, entry_size in _entries.values())
        while total > MAX_BYTES or len(_entries) > _MAX_ENTRIES:
            _, (_, dropped_size) = _entries.popitem(last=False)
            total -= dropped_size


def clear_cache() -> None:
    """Drop every cached value."""
    with _entries_lock:
        _entries.clear()
