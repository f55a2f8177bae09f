"""The backup file: a zip of tables and stored files, and a manifest with their checksums."""

import hashlib
import json
import re
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Annotated

import pydantic
from django.core.exceptions import ValidationError

from appraisal import versions
from appraisal.errors import AppraisalError
from appraisal.serialization import from_data, stored_as, to_data
from appraisal.tables import ZIP_ERRORS, open_zip_member

MANIFEST_NAME = "manifest.json"
FILES_PREFIX = "files/"
_FORMAT_NAME = "appraisal-workbench backup"
_MAX_MANIFEST_BYTES = 2**28
_CHUNK_BYTES = 2**20
_COMPRESSED_SUFFIXES = (".parquet", ".xlsx", ".zip")
_SAFE_FILE_NAME = re.compile(r"\w[\w-]*(/\w[\w.-]{0,200})+", re.ASCII)
_DAMAGE = (*ZIP_ERRORS, RuntimeError, LookupError, TypeError, AttributeError, ValidationError)
_Count = Annotated[int, pydantic.Field(ge=0, lt=2**63)]


class DamagedBackupError(AppraisalError):
    """The file cannot be trusted as a backup."""

    def __init__(self, detail: str = "") -> None:
        problem = "The file is not a backup, or is damaged or cut short"
        if detail:
            problem += f" ({detail})"
        super().__init__(f"{problem}. Nothing was changed. Use another copy.")


@dataclass(frozen=True)
class Checksum:
    """The size and digest of a member of the zip."""

    size: _Count
    sha256: str


@dataclass(frozen=True)
class TableDump:
    """Describes one database table in the backup."""

    model: str  # a lowercase label, such as "models_app.job"
    columns: tuple[str, ...]
    rows: _Count
    last_id: _Count  # the highest id ever assigned

    @property
    def member_name(self) -> str:
        return f"tables/{self.model}.jsonl"


@dataclass(frozen=True)
class BackupManifest:
    """Lists everything in the backup."""

    release: str
    created: Annotated[str, stored_as("made")]
    migrations: tuple[tuple[str, str], ...]
    tables: tuple[TableDump, ...]
    members: dict[str, Checksum]
    lost: tuple[str, ...] = ()  # files that were already missing from the office's storage

    @property
    def files(self) -> list[str]:
        names = (name for name in self.members if name.startswith(FILES_PREFIX))
        return [name.removeprefix(FILES_PREFIX) for name in names]


def check_file_name(name: str) -> None:
    if not _SAFE_FILE_NAME.fullmatch(name):
        problem = f"The backup names a file outside the storage folder, {name[:80]!a}"
        raise AppraisalError(f"{problem}. Nothing was changed.")


def compute_checksum(file: IO[bytes], copy_to: IO[bytes] | None = None) -> Checksum:
    digest = hashlib.sha256()
    size = 0
    while chunk := file.read(_CHUNK_BYTES):
        digest.update(chunk)
        size += len(chunk)
        if copy_to:
            copy_to.write(chunk)
    return Checksum(size, digest.hexdigest())


def add_member(archive: zipfile.ZipFile, name: str, file: IO[bytes]) -> Checksum:
    # open() compresses a member that is given by name, but not one given as a new ZipInfo.
    is_compressed = name.endswith(_COMPRESSED_SUFFIXES)
    entry = zipfile.ZipInfo(name, time.localtime()[:6]) if is_compressed else name
    with archive.open(entry, "w", force_zip64=True) as member:
        return compute_checksum(file, copy_to=member)


def add_manifest(archive: zipfile.ZipFile, manifest: BackupManifest) -> None:
    content = {"format": _FORMAT_NAME, **versions.BACKUP.stamp, **to_data(manifest)}
    archive.writestr(MANIFEST_NAME, json.dumps(content, indent=1))


@contextmanager
def reporting_damage(detail: str = "") -> Iterator[None]:
    """Turn the errors that reading a damaged file can raise into DamagedBackupError."""
    try:
        yield
    except _DAMAGE as error:
        raise DamagedBackupError(detail) from error


def open_backup(file: IO[bytes]) -> tuple[zipfile.ZipFile, BackupManifest]:
    with reporting_damage():
        archive = zipfile.ZipFile(file)
        with open_zip_member(archive, MANIFEST_NAME) as member:
            data = json.loads(member.read(_MAX_MANIFEST_BYTES))
        if data.pop("format") != _FORMAT_NAME:
            raise DamagedBackupError
        manifest = from_data(BackupManifest, versions.BACKUP.check_and_unstamp(data))
    for name in manifest.files:
        check_file_name(name)
    return archive, manifest


def verify_member(archive: zipfile.ZipFile, name: str, expected: Checksum) -> None:
    with reporting_damage(f"at {name[:80]!a}"), open_zip_member(archive, name) as member:
        if archive.getinfo(name).file_size != expected.size or compute_checksum(member) != expected:
            raise ValueError("the checksum differs")
