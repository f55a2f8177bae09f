"""File storage in an S3 bucket. A stored file never changes, so a cached copy is never stale."""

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

from models_app.outages import StorageError

_CLIENT_CONFIG = Config(
    s3={"addressing_style": "path"},
    connect_timeout=3,
    retries={"mode": "standard", "total_max_attempts": 3},
    # Many S3-compatible servers lack the newer checksums.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)


@contextmanager
def _raise_storage_errors() -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, Boto3Error, ClientError) as error:
        raise StorageError(str(error)) from error


class CachedS3Storage(S3Storage):  # type: ignore[misc]
    """Caches recently used files on local disk, because pages read a few columns of large files."""

    def __init__(self, cache_dir: Path, max_cache_bytes: int, **options: Any) -> None:
        super().__init__(client_config=_CLIENT_CONFIG, **options)
        self._cache_dir = cache_dir
        self._max_cache_bytes = max_cache_bytes

    def _open(self, name: str, mode: str = "rb") -> "File[bytes]":
        cached = Path(safe_join(self._cache_dir, name))
        with suppress(FileNotFoundError):
            os.utime(cached)  # marks it as recently used
            return File(cached.open("rb"), name)
        cached.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._cache_dir) as folder, _raise_storage_errors():
            remote = super()._open(name).obj
            self._evict(remote.content_length)
            download = Path(folder, "file")
            remote.download_file(str(download), Config=self.transfer_config)
            download.replace(cached)
        return File(cached.open("rb"), name)

    def _evict(self, incoming_bytes: int) -> None:
        """Delete the least recently used files until the incoming one fits."""
        files = []
        for path in self._cache_dir.glob("*/*"):
            with suppress(FileNotFoundError):  # another process is evicting too
                files.append((path.stat().st_mtime, path.stat().st_size, path))
        total = incoming_bytes
        for _, size, path in sorted(files, reverse=True):
            total += size
            is_downloading = path.parent.name.startswith("tmp")
            if total > self._max_cache_bytes and not is_downloading:
                with suppress(OSError):
                    path.unlink()

    @_raise_storage_errors()
    def _save(self, name: str, content: Any) -> Any:
        return super()._save(name, content)

    @_raise_storage_errors()
    def delete(self, name: str) -> None:
        super().delete(name)
        Path(safe_join(self._cache_dir, name)).unlink(missing_ok=True)

    @_raise_storage_errors()
    def listdir(self, name: str) -> Any:
        return super().listdir(name)

    @_raise_storage_errors()
    def exists(self, name: str) -> Any:
        return super().exists(name)
