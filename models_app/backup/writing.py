"""Back up an office while it is in use.

A stored file never changes, but it is deleted with its record. So the rows are read in one
snapshot, and then the files that they name are copied. If one is gone, the rows are read again.
"""

import tempfile
import time
import zipfile
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import IO

from django.conf import settings
from django.core.files.storage import default_storage
from django.utils import timezone

from appraisal import formatting
from appraisal.errors import AppraisalError
from appraisal.progress import Progress, no_progress
from models_app.backup import archive, schema
from models_app.backup.archive import FILES_PREFIX, BackupManifest, Checksum, TableDump
from models_app.backup.rows import dump_rows, read_snapshot
from models_app.core.stored_files import attached_files, mentioned_files, persistent_models

_MAX_ATTEMPTS = 20
_RETRY_SECONDS = 0.5  # a file may be deleted just before its record is saved without it


@dataclass(frozen=True)
class _DatabaseDump:
    migrations: list[schema.MigrationKey]
    tables: list[TableDump]
    required_files: set[str]
    all_files: list[str]  # includes those named only in JSON, which may be gone


def write_backup(
    file: IO[bytes], progress: Progress = no_progress, allow_missing: bool = False
) -> BackupManifest:
    """Write a backup. Unless `allow_missing` is set, a lost stored file is an error."""
    with (
        tempfile.TemporaryDirectory(dir=settings.DATA_DIR) as folder,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zip_file,
    ):
        dump, members = _dump_and_copy_files(zip_file, Path(folder), progress)
        lost = [name for name in sorted(dump.required_files) if FILES_PREFIX + name not in members]
        if lost and not allow_missing:
            count = formatting.pluralize(len(lost), "file")
            raise AppraisalError(
                f"The storage lacks {count} that the database names: "
                f"{formatting.comma_list(lost, 3)}. Check --data-dir and the storage settings. "
                "If they are lost for good, add --allow-missing to back up the rest."
            )
        for table in dump.tables:
            with Path(folder, table.model).open("rb") as rows:
                members[table.member_name] = archive.add_member(zip_file, table.member_name, rows)
        manifest = BackupManifest(
            release=version("appraisal-workbench"),
            created=timezone.now().isoformat(timespec="seconds"),
            migrations=tuple(dump.migrations),
            tables=tuple(dump.tables),
            members=members,
            lost=tuple(lost),
        )
        archive.add_manifest(zip_file, manifest)
    return manifest


def _dump_and_copy_files(
    zip_file: zipfile.ZipFile, folder: Path, progress: Progress
) -> tuple[_DatabaseDump, dict[str, Checksum]]:
    """Repeat until no file is newly missing. One that is missing twice in a row is lost."""
    copied: dict[str, Checksum] = {}
    previously_missing: set[str] = set()
    for _ in range(_MAX_ATTEMPTS):
        progress(0, "Reading the database")
        dump = _dump_database(folder)
        to_copy = [name for name in dump.all_files if name not in copied]
        for index, name in enumerate(to_copy):
            progress(index / len(to_copy), "Copying the files")
            if checksum := _copy_file(zip_file, name):
                copied[name] = checksum
        missing = dump.required_files - copied.keys()
        if missing <= previously_missing:
            names = [name for name in dump.all_files if name in copied]
            return dump, {FILES_PREFIX + name: copied[name] for name in names}
        previously_missing = missing
        time.sleep(_RETRY_SECONDS)
    raise AppraisalError("Files are being deleted faster than they can be copied. Try again.")


def _dump_database(folder: Path) -> _DatabaseDump:
    with read_snapshot():
        schema.check_database_not_newer()
        migrations = schema.applied_migrations()
        apps = schema.historical_apps(migrations)
        if not schema.has_users_or_projects(apps):
            advice = "Check --data-dir and DATABASE_URL."
            raise AppraisalError(f"There is no office in {settings.DATA_DIR}. {advice}")
        tables = []
        for model in persistent_models(apps):
            with (folder / model._meta.label_lower).open("wb") as file:
                tables.append(dump_rows(model, file))
        required = attached_files(apps)
        return _DatabaseDump(migrations, tables, required, sorted(required | mentioned_files(apps)))


def _copy_file(zip_file: zipfile.ZipFile, name: str) -> Checksum | None:
    """Add a stored file to the zip. Return None if the file is gone."""
    archive.check_file_name(name)  # or else it could not be restored
    try:
        file = default_storage.open(name, "rb")
    except OSError:  # a bucket raises more than FileNotFoundError for a file deleted mid-download
        if default_storage.exists(name):
            raise
        return None
    with file:
        return archive.add_member(zip_file, FILES_PREFIX + name, file)
