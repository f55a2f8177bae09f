"""The data folder as a store of files."""

import os
from pathlib import Path
from typing import Any

from django.core.files.storage import FileSystemStorage

SCRATCH = "scratch"  # what running jobs pass between workers


class Folder(FileSystemStorage):
    def _save(self, name: str, content: Any) -> str:
        """On the disk before a record names it, or a power cut could leave the record alone."""
        try:
            name = str(super()._save(name, content))  # type: ignore[misc]
            if not name.startswith(SCRATCH):
                _flush(Path(self.path(name)))
        except OSError:
            self.delete(name)  # part of a file would keep a full disk full
            raise
        return name


def _flush(path: Path) -> None:
    for each, mode in [(path, os.O_RDWR), *[(path.parent, os.O_RDONLY)] * (os.name == "posix")]:
        descriptor = os.open(each, mode)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
