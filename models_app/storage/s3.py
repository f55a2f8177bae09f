"""A bucket as a store of files. A stored file never changes, so a local copy is always good."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files import File
from django.utils._os import safe_join
from storages.backends.s3 import S3Storage

from models_app.outages import StoreError

_CLIENT = Config(
    s3={"addressing_style": "path"},
    connect_timeout=3,
    retries={"mode": "standard", "total_max_attempts": 3},
    # Many S3-compatible servers lack the newer checksums.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, Boto3Error, ClientError) as error:
        raise StoreError(str(error)) from error


class Bucket(S3Storage):  # type: ignore[misc]
    """Pages read a few columns of large files, so each machine keeps copies of those last used."""

    def __init__(self, copies: Path, most_bytes: int, **options: Any) -> None:
        super().__init__(client_config=_CLIENT, **options)
        self._copies, self._most_bytes = copies, most_bytes

    def _copy(self, name: str) -> Path:
        return Path(safe_join(self._copies, name))

    def _open(self, name: str, mode: str = "rb") -> "File[bytes]":
        copy = self._copy(name)
        with suppress(FileNotFoundError):
            os.utime(copy)
            return File(copy.open("rb"), name)
        copy.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._copies) as folder, _as_os_errors():
            remote, arriving = super()._open(name).obj, Path(folder, "file")
            self._make_room(remote.content_length)
            remote.download_file(str(arriving), Config=self.transfer_config)
            arriving.replace(copy)
        return File(copy.open("rb"), name)

    def _make_room(self, needed: int) -> None:
        found = []
        for path in self._copies.glob("*/*"):
            with suppress(FileNotFoundError):  # another process is at the same task
                found.append((path.stat().st_mtime, path.stat().st_size, path))
        for _, size, path in sorted(found, reverse=True):
            needed += size
            if needed > self._most_bytes and not path.parent.name.startswith("tmp"):
                with suppress(OSError):
                    path.unlink()

    @_as_os_errors()
    def _save(self, name: str, content: Any) -> Any:
        return super()._save(name, content)

    @_as_os_errors()
    def delete(self, name: str) -> None:
        super().delete(name)
        self._copy(name).unlink(missing_ok=True)

    @_as_os_errors()
    def listdir(self, name: str) -> Any:
        return super().listdir(name)

    @_as_os_errors()
    def exists(self, name: str) -> Any:
        return super().exists(name)
