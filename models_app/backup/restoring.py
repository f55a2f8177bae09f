"""Fill an empty office from a backup. All of it is checked first, and it commits at one moment."""

import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import IO, Any

from django.core.exceptions import ValidationError
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management.sql import emit_post_migrate_signal
from django.db import DataError, IntegrityError, connection, models, transaction

from appraisal import formatting, versions
from appraisal.errors import AppraisalError
from appraisal.progress import Progress, no_progress, stage_progress
from models_app.backup import archive, schema
from models_app.backup.archive import FILES, DamagedError, Manifest, Table, refusing_damage
from models_app.backup.rows import columns_of, insert_rows, read_rows
from models_app.core.stored_files import attached_files, lasting_models
from models_app.jobs import queue
from models_app.jobs.models.job import Job


@dataclass(frozen=True)
class Backup:
    """One that has been checked."""

    zipped: zipfile.ZipFile
    manifest: Manifest
    kinds: dict[str, type[models.Model]]  # as they were when it was made

    def rows(self, table: Table) -> Iterator[list[Any]]:
        with refusing_damage(f"in {table.model}"), self.zipped.open(table.member) as file:
            try:
                yield from read_rows(self.kinds[table.model], table, file)
            except ValidationError as error:
                raise ValueError(error) from error


def checked(file: IO[bytes], progress: Progress = no_progress) -> Backup:
    zipped, manifest = archive.open_backup(file)
    schema.check_known(manifest.migrations, versions.BACKUP.what)
    apps = schema.models_after(manifest.migrations)
    kinds = {model._meta.label_lower: model for model in lasting_models(apps)}
    expected = sorted((name, columns_of(model)) for name, model in kinds.items())
    if (
        "models_app.project" not in kinds
        or sorted((table.model, table.columns) for table in manifest.tables) != expected
        or not all(table.member in manifest.members for table in manifest.tables)
    ):
        raise DamagedError("its tables do not match its migrations")
    for at, (name, member) in enumerate(manifest.members.items()):
        progress(at / len(manifest.members), "Checking the backup")
        archive.verify(zipped, name, member)
    backup = Backup(zipped, manifest, kinds)
    for table in manifest.tables:
        for _ in backup.rows(table):
            pass
    return backup


def restore_backup(file: IO[bytes], progress: Progress = no_progress) -> Manifest:
    _check_empty()
    backup = checked(file, stage_progress(progress, 0, 0.4))
    with ExitStack() as undo:
        # SQLite alters tables inside a transaction only if its checks were off beforehand.
        with connection.constraint_checks_disabled(), transaction.atomic():
            _check_empty()
            progress(0.4, "Restoring the database")
            _restore_database(backup)
            for at, name in enumerate(names := backup.manifest.files):
                progress(0.5 + 0.5 * at / len(names), "Restoring the files")
                _restore_file(backup, name, undo)
        undo.pop_all()
    return backup.manifest


def _check_empty() -> None:
    schema.check_not_newer()
    apps = schema.models_after(schema.applied())
    if schema.has_people_or_projects(apps):
        raise AppraisalError(
            "This office has users or projects already, and a restore would replace them. "
            "Name a new folder with --data-dir, or a new database with DATABASE_URL."
        )
    known = {model._meta.db_table for model in apps.get_models(include_auto_created=True)}
    if others := set(connection.introspection.table_names()) - {*known, "django_migrations"}:
        raise AppraisalError(
            f"The database holds another program's tables: {formatting.comma_list(sorted(others), 3)}. "
            "Restore into an empty one."
        )


def _restore_database(backup: Backup) -> None:
    schema.drop_everything()
    schema.migrate_to(backup.manifest.migrations)
    _load(backup)
    schema.migrate_to()
    emit_post_migrate_signal(0, False, connection.alias)
    named = attached_files()
    for name in named:
        archive.check_name(name)
    if named - {*backup.manifest.files, *backup.manifest.lost}:
        raise DamagedError("it lacks files that its records name")
    queue.reset(Job.objects.filter(status=Job.Status.RUNNING), attempts=0)


def _load(backup: Backup) -> None:
    place = ""
    try:
        for table in backup.manifest.tables:
            place = f" in {table.model}"
            insert_rows(backup.kinds[table.model], table, backup.rows(table))
        place = ""
        connection.check_constraints()
    except (DataError, IntegrityError, OverflowError, UnicodeError) as error:
        raise AppraisalError(
            f"This database refuses a record{place} of the backup: {str(error).strip()[:300]}. "
            "Nothing was changed. Correct the record in the old office, and back it up again."
        ) from error


def _restore_file(backup: Backup, name: str, undo: ExitStack) -> None:
    """It may be there already: after a move between databases, or a restore that was killed."""
    member = backup.manifest.members[FILES + name]
    if default_storage.exists(name):
        with default_storage.open(name, "rb") as file:
            if (found := archive.measure(file)) == member:
                return
        if found.size >= member.size:
            raise AppraisalError(f"The store holds a different {name}. Restore to an empty one.")
        default_storage.delete(name)
    undo.callback(default_storage.delete, name)
    with backup.zipped.open(FILES + name) as file:
        if (given := default_storage.save(name, File(file))) != name:
            undo.callback(default_storage.delete, given)
            raise AppraisalError(f"Something else is writing {name}. Stop it, and try again.")
