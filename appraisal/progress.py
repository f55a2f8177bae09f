"""The callback through which long work reports its progress."""

from collections.abc import Callable
from typing import TypeAlias

# Takes the fraction done and the current step. It may raise, which is how work is canceled.
Progress: TypeAlias = Callable[[float, str], None]


def no_progress(fraction: float, step: str) -> None:
    """Do nothing. This is the default callback."""


def stage_progress(progress: Progress, start: float, end: float) -> Progress:
    """Return the callback for a stage that moves `progress` from `start` to `end`."""
    return lambda fraction, step: progress(start + fraction * (end - start), step)
