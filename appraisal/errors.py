"""Errors in the user's input. Each message names the cause and the next step."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum


class AppraisalError(Exception):
    """The input cannot be used as it is.

    Code that must tell one error from another reads `code` or the class, never the message.
    """

    def __init__(self, message: str = "", code: Enum | None = None) -> None:
        super().__init__(message)
        self.code = code


class AmbiguousError(AppraisalError):
    """A file can be read in more than one way, and only its owner knows which is right."""

    def __init__(self, message: str, option: str, choices: dict[str, str]) -> None:
        super().__init__(message)
        self.option = option  # the field of ReadOptions, or the argument, that decides it
        self.choices = choices  # each value for that field, with its description


@contextmanager
def error_context(subject: str) -> Iterator[None]:
    """Prefix the message of any AppraisalError with what it is about, such as "term 3"."""
    try:
        yield
    except AppraisalError as error:
        error.args = (f"{subject[0].upper()}{subject[1:]}: {error}",)
        raise
