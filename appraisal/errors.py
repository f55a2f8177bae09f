"""Refusals. Their text is for the appraiser: it names the cause and the next step."""

from collections.abc import Iterator
from contextlib import contextmanager


class AppraisalError(Exception):
    """The input cannot be used as it is."""


class AmbiguousError(AppraisalError):
    """A file can be read in more than one way, and only its owner knows which is right."""

    def __init__(self, message: str, option: str, choices: dict[str, str]) -> None:
        super().__init__(message)
        self.option = option  # the field of ReadOptions that settles it
        self.choices = choices  # each value for that field, with its description


@contextmanager
def concerning(part: str) -> Iterator[None]:
    """Say which part of the user's work a refusal is about."""
    try:
        yield
    except AppraisalError as error:
        error.args = (f"{part[0].upper()}{part[1:]}: {error}",)
        raise
