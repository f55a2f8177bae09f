"""Faults of the machinery, which may pass, as against faults of the work."""

import errno

from django.db import InterfaceError, OperationalError

NO_DATABASE = "The database cannot be reached. Try again in a moment."
_FULL = ("database or disk is full", "No space left on device")  # SQLite's words, and PostgreSQL's


class StoreError(OSError):
    """The bucket that holds the files did not answer, or refused."""


def outage(error: BaseException | None) -> str | None:
    """In words, if it is one."""
    of_database = isinstance(error, OperationalError | InterfaceError)
    if (isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)) or (
        of_database and any(words in str(error) for words in _FULL)
    ):
        return "The disk is full. Ask your IT staff to make room, then try again."
    if isinstance(error, StoreError):
        return "The store of files cannot be reached. Try again in a moment."
    return NO_DATABASE if of_database else None
