"""The `backup` and `restore` commands."""

import shutil
import signal
import tempfile
import zipfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from appraisal import formatting
from appraisal.errors import AppraisalError
from appraisal.progress import Progress
from models_app.backup.archive import MANIFEST_NAME, BackupManifest
from models_app.cli.files import print_remarks, write_atomically
from models_app.cli.office import open_office
from models_app.cli.terminal import progress_line


def backup(arguments: Namespace) -> None:
    path = arguments.file
    if not _may_overwrite(path):
        raise AppraisalError(f"{path} exists, and is not a backup. Choose another name.")
    with _command_context(arguments) as progress:
        from models_app.backup.writing import write_backup

        writer = partial(write_backup, progress=progress, allow_missing=arguments.allow_missing)
        manifest = write_atomically(path, writer, private=True)
    _print_summary(f"Backed up to {path}", manifest)


def restore(arguments: Namespace) -> None:
    with (
        arguments.file.open("rb") as stream,
        _command_context(arguments) as progress,
        _seekable(stream) as file,
    ):
        from models_app.backup.restoring import restore_backup, verify_backup

        if arguments.check:
            manifest = verify_backup(file, progress).manifest
        else:
            manifest = restore_backup(file, progress)
    state = "is intact" if arguments.check else "is restored"
    _print_summary(f"The backup of {manifest.created} {state}", manifest)


def _may_overwrite(path: Path) -> bool:
    """Return whether the path holds nothing, or an earlier backup."""
    if not path.is_file() or not path.stat().st_size:
        return True
    try:
        with zipfile.ZipFile(path) as existing:
            return MANIFEST_NAME in existing.namelist()
    except zipfile.BadZipFile:
        return False


@contextmanager
def _seekable(file: IO[bytes]) -> Iterator[IO[bytes]]:
    """Yield the file, or a copy on disk if it is a pipe, because a zip is read from its end."""
    from django.conf import settings

    if file.seekable():
        yield file
        return
    with tempfile.TemporaryFile(dir=settings.DATA_DIR) as copy:
        shutil.copyfileobj(file, copy)
        yield copy


@contextmanager
def _command_context(arguments: Namespace) -> Iterator[Progress]:
    """Start Django, show progress on a terminal, and turn an outage into an AppraisalError."""
    open_office(arguments)
    from django.db import Error

    from models_app.outages import StorageError

    # Treat SIGTERM as Ctrl-C, so that the command cleans up when a scheduler stops it.
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with progress_line() as progress:
            yield progress
    except Error as error:
        raise AppraisalError(f"The database cannot be used: {error}") from error
    except StorageError as error:
        raise AppraisalError(f"The bucket cannot be used: {error}") from error
    finally:
        signal.signal(signal.SIGTERM, previous_handler)


def _print_summary(headline: str, manifest: BackupManifest) -> None:
    records = formatting.pluralize(sum(table.rows for table in manifest.tables), "record")
    files = formatting.pluralize(len(manifest.files), "file")
    megabytes = sum(checksum.size for checksum in manifest.members.values()) / 1e6
    warnings = [f"The office had lost {name}." for name in manifest.lost]
    print_remarks([f"{headline}: {records} and {files}, {megabytes:,.1f} MB.", *warnings])
