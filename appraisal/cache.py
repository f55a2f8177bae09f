"""What is read or worked out from files that never change, kept for the next page."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

T = TypeVar("T")
MOST_BYTES = 2**29
_kept: OrderedDict[tuple[str, str], tuple[Any, int]] = OrderedDict()  # the last used comes last
_loading: WeakValueDictionary[tuple[str, str], threading.Lock] = WeakValueDictionary()
_lock = threading.Lock()


def kept(file: str, column: str, load: Callable[[], T], size: Callable[[T], int]) -> T:
    """`file` is a name that no other has. With none, nothing is kept."""
    if not file:
        return load()
    key = file, column
    with _lock:
        loading = _loading.setdefault(key, threading.Lock())
    with loading:  # when many ask at once, one loads it
        with _lock:
            if key in _kept:
                _kept.move_to_end(key)
                return cast(T, _kept[key][0])
        found = load()
        with _lock:
            _kept[key] = found, size(found)
            over = sum(taken for _, taken in _kept.values()) - MOST_BYTES
            while over > 0:
                over -= _kept.popitem(last=False)[1][1]
    return found
