"""A line on the terminal that says how far a long command has come."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from appraisal.progress import Progress, no_progress

_WIDTH = 50


@contextmanager
def progress_line() -> Iterator[Progress]:
    """Show progress on one line of a terminal, and erase it at the end. A pipe gets nothing."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    try:
        yield lambda share, step: _show(f"{share:4.0%} {step}")
    finally:
        _show("")


def _show(line: str) -> None:
    print(f"\r{printable(line):{_WIDTH}.{_WIDTH}}\r", end="", file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """Replace control characters with spaces, so that users' text cannot steer the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
