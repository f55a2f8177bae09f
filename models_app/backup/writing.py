"""Back up an office that is in use.

A stored file never changes, but it may be deleted once its record is. So the rows are read at one
moment, and then the files that they name. If one has gone, the rows are read again.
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
from models_app.backup import schema
from models_app.backup.archive import FILES, Manifest, Member, Table, add, add_manifest, check_name
from models_app.backup.rows import dump_rows, snapshot
from models_app.core.stored_files import attached_files, lasting_models, mentioned_files

_MOST_ROUNDS = 20
_SECONDS_TO_SETTLE = 0.5  # a file may be deleted just before its record is saved without it


@dataclass(frozen=True)
class _Moment:
    migrations: list[schema.Migration]
    tables: list[Table]
    attached: set[str]
    mentioned: set[str]

    @property
    def files(self) -> list[str]:
        return sorted(self.attached | self.mentioned)


def write_backup(
    file: IO[bytes], progress: Progress = no_progress, allow_missing: bool = False
) -> Manifest:
    with (
        tempfile.TemporaryDirectory(dir=settings.DATA_DIR) as folder,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        moment, members = _with_its_files(archive, Path(folder), progress)
        lost = [name for name in sorted(moment.attached) if FILES + name not in members]
        if lost and not allow_missing:
            raise AppraisalError(
                f"The store lacks {formatting.pluralize(len(lost), 'file')} that the database names: "
                f"{formatting.comma_list(lost, 3)}. Check --data-dir and the storage settings. "
                "If they are lost for good, add --allow-missing to back up the rest."
            )
        for table in moment.tables:
            with Path(folder, table.model).open("rb") as rows:
                members[table.member] = add(archive, table.member, rows)
        manifest = Manifest(
            version("appraisal-workbench"),
            timezone.now().isoformat(timespec="seconds"),
            tuple(moment.migrations),
            tuple(moment.tables),
            members,
            tuple(lost),
        )
        add_manifest(archive, manifest)
    return manifest


def _with_its_files(
    archive: zipfile.ZipFile, folder: Path, progress: Progress
) -> tuple[_Moment, dict[str, Member]]:
    """A file that is missing twice running was not deleted with its record: it is lost."""
    copied: dict[str, Member] = {}
    missing: set[str] = set()
    for _ in range(_MOST_ROUNDS):
        progress(0, "Reading the database")
        moment = _read_database(folder)
        wanted = [name for name in moment.files if name not in copied]
        for at, name in enumerate(wanted):
            progress(at / len(wanted), "Copying the files")
            if member := _copy(archive, name):
                copied[name] = member
        before, missing = missing, moment.attached - copied.keys()
        if missing <= before:
            return moment, {FILES + name: copied[name] for name in moment.files if name in copied}
        time.sleep(_SECONDS_TO_SETTLE)
    raise AppraisalError("Files are being discarded faster than they can be copied. Try again.")


def _read_database(folder: Path) -> _Moment:
    with snapshot():
        schema.check_not_newer()
        apps, tables = schema.models_after(migrations := schema.applied()), []
        if not schema.has_people_or_projects(apps):
            raise AppraisalError(
                f"There is no office in {settings.DATA_DIR}. Check --data-dir and DATABASE_URL."
            )
        for model in lasting_models(apps):
            with (folder / model._meta.label_lower).open("wb") as file:
                tables.append(dump_rows(model, file))
        return _Moment(migrations, tables, attached_files(apps), mentioned_files(apps))


def _copy(archive: zipfile.ZipFile, name: str) -> Member | None:
    """None if it has gone."""
    check_name(name)  # or else it could not be restored
    try:
        file = default_storage.open(name, "rb")
    except OSError:  # a bucket has other errors for a file that goes while it is being fetched
        if default_storage.exists(name):
            raise
        return None
    with file:
        return add(archive, FILES + name, file)
