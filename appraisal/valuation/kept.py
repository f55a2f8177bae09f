"""Columns of files that never change, kept in memory for the next page."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")
MOST_BYTES = 2**29
_kept: OrderedDict[tuple[str, str], tuple[Any, int]] = OrderedDict()  # the last used comes last
_lock = threading.Lock()


def kept(file: str, column: str, load: Callable[[], T], size: Callable[[T], int]) -> T:
    """`file` is a name that no other has. With none, nothing is kept."""
    if not file:
        return load()
    with _lock:
        if (file, column) in _kept:
            _kept.move_to_end((file, column))
            found: T = _kept[file, column][0]
            return found
    found = load()
    with _lock:
        _kept[file, column] = found, size(found)
        while sum(taken for _, taken in _kept.values()) > MOST_BYTES:
            _kept.popitem(last=False)
    return found
