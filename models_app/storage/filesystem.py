"""File storage in the data folder."""

import os
from pathlib import Path
from typing import Any

from django.core.files.storage import FileSystemStorage

SCRATCH_FOLDER = "scratch"  # for the subtask results that workers pass to one another


class DurableFileStorage(FileSystemStorage):
    """Syncs each file to disk, so that a power cut cannot leave a record without its file."""

    def _save(self, name: str, content: Any) -> str:
        try:
            name = str(super()._save(name, content))  # type: ignore[misc]
            if not name.startswith(SCRATCH_FOLDER):
                path = Path(self.path(name))
                _fsync(path, os.O_RDWR)
                if os.name == "posix":
                    _fsync(path.parent, os.O_RDONLY)
        except OSError:
            self.delete(name)  # a partial file would keep a full disk full
            raise
        return name


def _fsync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
