"""How long work reports on itself."""

from collections.abc import Callable
from typing import TypeAlias

# Takes the share done and the current step. It may raise, which is how work is cancelled.
Progress: TypeAlias = Callable[[float, str], None]


def unwatched(share: float, step: str) -> None:
    """The progress of work that nobody is watching."""


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """The progress of a stage that takes the whole from `start` to `end`."""
    return lambda share, step: progress(start + share * (end - start), step)
