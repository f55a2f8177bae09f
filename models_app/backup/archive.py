"""The backup file: a zip of tables and stored files, and a manifest with their checksums."""

import hashlib
import json
import re
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Annotated

import pydantic

from appraisal import versions
from appraisal.errors import AppraisalError
from appraisal.serialization import from_data, to_data
from appraisal.tables.readers.archive import ZIP_DAMAGE, open_member

FORMAT = "appraisal-workbench backup"
MANIFEST, FILES, TABLES = "manifest.json", "files/", "tables/"
MAX_MANIFEST_BYTES = 2**28
_CHUNK = 2**20
_PACKED_ALREADY = (".parquet", ".xlsx", ".zip")
_PLAIN_NAME = re.compile(r"\w[\w-]*(/\w[\w.-]{0,200})+", re.ASCII)
_DAMAGE = (*ZIP_DAMAGE, RuntimeError, LookupError, TypeError, AttributeError)
_Count = Annotated[int, pydantic.Field(ge=0, lt=2**63)]


class DamagedError(AppraisalError):
    def __init__(self, detail: str = "") -> None:
        super().__init__(
            f"The file is not a backup, or is damaged or cut short{f' ({detail})' * bool(detail)}. "
            "Nothing was changed. Use another copy."
        )


@dataclass(frozen=True)
class Member:
    size: _Count
    sha256: str


@dataclass(frozen=True)
class Table:
    model: str
    columns: tuple[str, ...]
    rows: _Count
    last_id: _Count

    @property
    def member(self) -> str:
        return f"{TABLES}{self.model}.jsonl"


@dataclass(frozen=True)
class Manifest:
    release: str
    made: str
    migrations: tuple[tuple[str, str], ...]
    tables: tuple[Table, ...]
    members: dict[str, Member]
    lost: tuple[str, ...] = ()  # files that the office had lost already

    @property
    def files(self) -> list[str]:
        return [name.removeprefix(FILES) for name in self.members if name.startswith(FILES)]


def check_name(name: str) -> None:
    if not _PLAIN_NAME.fullmatch(name):
        raise AppraisalError(
            f"The backup names a file outside the store, {name[:80]!a}. Nothing was changed."
        )


def measure(file: IO[bytes], each: Callable[[bytes], object] = len) -> Member:
    digest, size = hashlib.sha256(), 0
    while chunk := file.read(_CHUNK):
        digest.update(chunk)
        size += len(chunk)
        each(chunk)
    return Member(size, digest.hexdigest())


def add(archive: zipfile.ZipFile, name: str, file: IO[bytes]) -> Member:
    # Given a name, open() takes the archive's compression. Packing Parquet again gains little.
    packed = name.endswith(_PACKED_ALREADY)
    entry = zipfile.ZipInfo(name, time.localtime()[:6]) if packed else name
    with archive.open(entry, "w", force_zip64=True) as member:
        return measure(file, member.write)


def add_manifest(archive: zipfile.ZipFile, manifest: Manifest) -> None:
    content = {"format": FORMAT, **versions.BACKUP.stamp, **to_data(manifest)}
    archive.writestr(MANIFEST, json.dumps(content, indent=1))


@contextmanager
def refusing_damage(detail: str = "") -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise DamagedError(detail) from error


def open_backup(file: IO[bytes]) -> tuple[zipfile.ZipFile, Manifest]:
    with refusing_damage():
        archive = zipfile.ZipFile(file)
        with open_member(archive, MANIFEST) as member:
            data = json.loads(member.read(MAX_MANIFEST_BYTES))
        if data.pop("format") != FORMAT:
            raise DamagedError
        manifest = from_data(Manifest, versions.BACKUP.opened(data))
    for name in manifest.files:
        check_name(name)
    return archive, manifest


def verify(archive: zipfile.ZipFile, name: str, expected: Member) -> None:
    with refusing_damage(f"at {name[:80]!a}"), open_member(archive, name) as member:
        if archive.getinfo(name).file_size != expected.size or measure(member) != expected:
            raise ValueError("the checksum differs")
