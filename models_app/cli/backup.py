"""Back up an office, and restore one."""

import shutil
import signal
import tempfile
import zipfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from appraisal import formatting
from appraisal.errors import AppraisalError
from appraisal.progress import Progress
from models_app.backup.archive import MANIFEST, Manifest
from models_app.cli import files
from models_app.cli.office import start
from models_app.cli.terminal import progress_line


def backup(arguments: Namespace) -> None:
    if _holds_something_else(path := arguments.file):
        raise AppraisalError(f"{path} exists, and is not a backup. Choose another name.")
    with _watched(arguments) as progress:
        from models_app.backup.writing import write_backup

        manifest = files.write(
            path, lambda file: write_backup(file, progress, arguments.allow_missing), precious=True
        )
    _tell(f"Backed up to {path}", manifest)


def restore(arguments: Namespace) -> None:
    with (
        arguments.file.open("rb") as given,
        _watched(arguments) as progress,
        _seekable(given) as file,
    ):
        from models_app.backup.restoring import checked, restore_backup

        if arguments.check:
            manifest = checked(file, progress).manifest
        else:
            manifest = restore_backup(file, progress)
    state = "is whole" if arguments.check else "is restored"
    _tell(f"The backup of {manifest.made} {state}", manifest)


def _holds_something_else(path: Path) -> bool:
    if not path.is_file() or not path.stat().st_size:
        return False
    try:
        with zipfile.ZipFile(path) as existing:
            return MANIFEST not in existing.namelist()
    except zipfile.BadZipFile:
        return True


@contextmanager
def _seekable(file: IO[bytes]) -> Iterator[IO[bytes]]:
    """A zip is read from its end, so one that comes through a pipe waits on disk."""
    from django.conf import settings

    if file.seekable():
        yield file
        return
    with tempfile.TemporaryFile(dir=settings.DATA_DIR) as copy:
        shutil.copyfileobj(file, copy)
        yield copy


@contextmanager
def _watched(arguments: Namespace) -> Iterator[Progress]:
    """Starts Django, shows progress on a terminal, and turns an outage into a refusal."""
    start(arguments)
    from django.db import Error

    from models_app.outages import StoreError

    # Stopped by a scheduler, it still clears away what it had begun.
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with progress_line() as progress:
            yield progress
    except Error as error:
        raise AppraisalError(f"The database cannot be used: {error}") from error
    except StoreError as error:
        raise AppraisalError(f"The bucket cannot be used: {error}") from error
    finally:
        signal.signal(signal.SIGTERM, usual)


def _tell(what: str, manifest: Manifest) -> None:
    records = formatting.pluralize(sum(table.rows for table in manifest.tables), "record")
    size = sum(member.size for member in manifest.members.values()) / 1e6
    lines = [
        f"{what}: {records} and {formatting.pluralize(len(manifest.files), 'file')}, {size:,.1f} MB."
    ]
    files.tell(lines + [f"The office had lost {name}." for name in manifest.lost])
