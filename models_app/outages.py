"""Tell temporary failures of the database, storage or disk from errors in the work itself."""

import errno
import logging
from enum import StrEnum

from django.db import InterfaceError, OperationalError

# SQLite's text and PostgreSQL's. An error while connecting has no code to check instead.
_DISK_FULL_TEXTS = ("database or disk is full", "No space left on device")


class Outage(StrEnum):
    """A kind of outage. Its value is the message for the user."""

    DATABASE = "The database cannot be reached. Try again in a moment."
    STORAGE = "The file storage cannot be reached. Try again in a moment."
    DISK_FULL = "The disk is full. Ask your IT staff to make room, then try again."


class StorageError(OSError):
    """The S3 bucket did not answer, or refused the request."""


def classify_outage(error: BaseException | None) -> Outage | None:
    """Return the outage that caused an exception, or None if it has another cause."""
    if isinstance(error, OperationalError | InterfaceError):
        is_full = any(text in str(error) for text in _DISK_FULL_TEXTS)
        return Outage.DISK_FULL if is_full else Outage.DATABASE
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Outage.DISK_FULL
    return Outage.STORAGE if isinstance(error, StorageError) else None


def shorten_outages(record: logging.LogRecord) -> bool:
    """Drop an outage's traceback. Every request fails alike, and they would bury all else."""
    if record.exc_info and classify_outage(record.exc_info[1]):
        record.msg = f"{record.getMessage()}: {record.exc_info[1]!r}"
        record.args = ()
        record.exc_info = record.exc_text = None
    return True
