"""Restore a backup into an empty office. It is verified first, and restored in one transaction."""

import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import IO, Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management.sql import emit_post_migrate_signal
from django.db import DataError, IntegrityError, connection, models, transaction

from appraisal import formatting, versions
from appraisal.errors import AppraisalError
from appraisal.progress import Progress, no_progress, stage_progress
from models_app.backup import archive, schema
from models_app.backup.archive import FILES_PREFIX, BackupManifest, DamagedBackupError, TableDump
from models_app.backup.rows import column_names, insert_rows, read_rows
from models_app.core.stored_files import attached_files, persistent_models
from models_app.jobs.models.job import Job
from models_app.jobs.services import reset_jobs


@dataclass(frozen=True)
class VerifiedBackup:
    """An open backup whose checksums and rows have been checked."""

    zip_file: zipfile.ZipFile
    manifest: BackupManifest
    models: dict[str, type[models.Model]]  # by label, as they were when the backup was made

    def rows(self, table: TableDump) -> Iterator[list[Any]]:
        name = table.member_name
        with archive.reporting_damage(f"in {table.model}"), self.zip_file.open(name) as file:
            yield from read_rows(self.models[table.model], table, file)


def verify_backup(file: IO[bytes], progress: Progress = no_progress) -> VerifiedBackup:
    """Check a backup's schema, its checksums and every row, and change nothing."""
    zip_file, manifest = archive.open_backup(file)
    schema.check_migrations_known(manifest.migrations, versions.BACKUP.subject)
    apps = schema.historical_apps(manifest.migrations)
    by_label = {model._meta.label_lower: model for model in persistent_models(apps)}
    expected = sorted((label, column_names(model)) for label, model in by_label.items())
    if (
        "models_app.project" not in by_label
        or sorted((table.model, table.columns) for table in manifest.tables) != expected
        or not all(table.member_name in manifest.members for table in manifest.tables)
    ):
        raise DamagedBackupError("its tables do not match its migrations")
    for index, (name, checksum) in enumerate(manifest.members.items()):
        progress(index / len(manifest.members), "Checking the backup")
        archive.verify_member(zip_file, name, checksum)
    backup = VerifiedBackup(zip_file, manifest, by_label)
    for table in manifest.tables:
        for _ in backup.rows(table):  # reading a row validates it
            pass
    return backup


def restore_backup(file: IO[bytes], progress: Progress = no_progress) -> BackupManifest:
    """Restore a backup and migrate it to this release. A failure leaves the office as it was."""
    _check_office_is_empty()
    backup = verify_backup(file, stage_progress(progress, 0, 0.4))
    names = backup.manifest.files
    with ExitStack() as undo:
        # SQLite alters tables inside a transaction only if its checks were off beforehand.
        with connection.constraint_checks_disabled(), transaction.atomic():
            _check_office_is_empty()
            progress(0.4, "Restoring the database")
            _restore_database(backup)
            for index, name in enumerate(names):
                progress(0.5 + 0.5 * index / len(names), "Restoring the files")
                _restore_file(backup, name, undo)
        undo.pop_all()
    return backup.manifest


def _check_office_is_empty() -> None:
    schema.check_database_not_newer()
    apps = schema.historical_apps(schema.applied_migrations())
    if schema.has_users_or_projects(apps):
        raise AppraisalError(
            "This office has users or projects already, and a restore would replace them. "
            "Name a new folder with --data-dir, or a new database with DATABASE_URL."
        )
    known = {model._meta.db_table for model in apps.get_models(include_auto_created=True)}
    if unknown := set(connection.introspection.table_names()) - {*known, "django_migrations"}:
        problem = f"another program's tables: {formatting.comma_list(sorted(unknown), 3)}"
        raise AppraisalError(f"The database holds {problem}. Restore into an empty one.")


def _restore_database(backup: VerifiedBackup) -> None:
    schema.unapply_all_migrations()
    schema.migrate_to(backup.manifest.migrations)
    _insert_tables(backup)
    schema.migrate_to()
    emit_post_migrate_signal(0, False, connection.alias)
    attached = attached_files()
    for name in attached:
        archive.check_file_name(name)
    if attached - {*backup.manifest.files, *backup.manifest.lost}:
        raise DamagedBackupError("it lacks files that its records name")
    reset_jobs(Job.objects.filter(status=Job.Status.RUNNING), attempts=0)


def _insert_tables(backup: VerifiedBackup) -> None:
    location = ""
    try:
        for table in backup.manifest.tables:
            location = f" in {table.model}"
            insert_rows(backup.models[table.model], table, backup.rows(table))
        location = ""
        connection.check_constraints()
    except (DataError, IntegrityError, OverflowError, UnicodeError) as error:
        raise AppraisalError(
            f"This database refuses a record{location} of the backup: {str(error).strip()[:300]}. "
            "Nothing was changed. Correct the record in the old office, and back it up again."
        ) from error


def _restore_file(backup: VerifiedBackup, name: str, undo: ExitStack) -> None:
    """Store one file. A move between databases, or a killed restore, may have left it there."""
    expected = backup.manifest.members[FILES_PREFIX + name]
    if default_storage.exists(name):
        with default_storage.open(name, "rb") as file:
            existing = archive.compute_checksum(file)
        if existing == expected:
            return
        if existing.size >= expected.size:
            raise AppraisalError(f"The storage holds a different {name}. Restore to an empty one.")
        default_storage.delete(name)  # it was cut short
    undo.callback(default_storage.delete, name)
    with backup.zip_file.open(FILES_PREFIX + name) as file:
        saved_name = default_storage.save(name, File(file))
    if saved_name != name:
        undo.callback(default_storage.delete, saved_name)
        raise AppraisalError(f"Something else is writing {name}. Stop it, and try again.")
