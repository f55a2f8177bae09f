"""The commands' input and output."""

import json
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar

from appraisal.errors import AppraisalError
from appraisal.progress import Progress
from appraisal.serialization import to_plain
from appraisal.tables.options import ReadOptions
from appraisal.tables.readers.files import read_table
from appraisal.tables.readers.fixed_width import parse_layout
from appraisal.tables.readers.settings_file import MAX_BYTES, read_settings
from appraisal.tables.table import Table
from appraisal.tables.text import decode
from models_app.cli.terminal import printable

T = TypeVar("T")


def read(arguments: Namespace, progress: Progress) -> Table:
    progress(0, f"Reading {arguments.file.name}")
    return read_table(arguments.file, read_options(arguments))


def start_of(path: Path, most: int) -> bytes:
    """One byte more than its reader takes, so that an endless file is refused and not read."""
    with path.open("rb") as file:
        return file.read(min(most, path.stat().st_size or most) + 1)


def read_options(arguments: Namespace) -> ReadOptions:
    if out := getattr(arguments, "out", None):
        check_out(out, [getattr(arguments, name, None) for name in ("file", "spec", "model")])
    options = (
        read_settings(start_of(arguments.settings, MAX_BYTES))
        if arguments.settings
        else ReadOptions()
    )
    given = {field.name: getattr(arguments, field.name, None) for field in fields(options)}
    if arguments.layout:
        given["layout"] = parse_layout(decode(start_of(arguments.layout, MAX_BYTES)))
    changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    return replace(options, **changes)


def check_out(out: Path, inputs: Iterable[Path | None] = ()) -> None:
    if out.is_file() and any(path and path.samefile(out) for path in inputs):
        raise AppraisalError(f"--out would overwrite the input {out}. Choose another name.")
    if not out.parent.is_dir():
        raise AppraisalError(f"The folder {out.parent} does not exist.")


def write(path: Path, content: Callable[[IO[bytes]], T], precious: bool = False) -> T:
    """The file appears whole or not at all, so a failure leaves the last good one in place.

    A precious one is readable by its owner alone, and is on the disk before it replaces another.
    """
    if path.exists() and not path.is_file():  # such as /dev/stdout
        with path.open("wb") as file:
            return content(file)
    check_out(path)
    target = path.resolve()
    draft = target.with_name(f"{target.name}.{os.urandom(4).hex()}.partial")
    try:
        with open(draft, "xb", opener=partial(os.open, mode=0o600 if precious else 0o666)) as file:
            result = content(file)
            if precious:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(target)
        return result
    finally:
        draft.unlink(missing_ok=True)


def tell(remarks: Iterable[str]) -> None:
    for remark in remarks:
        print(printable(remark), file=sys.stderr)


def print_json(data: dict[str, Any]) -> None:
    print(json.dumps(to_plain(data), indent=2))


def print_table(rows: Sequence[Sequence[str]], left: Sequence[int] = (0,)) -> None:
    """Columns are right-aligned, except those in `left`."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [(c.ljust if at in left else c.rjust)(widths[at]) for at, c in enumerate(row)]
        print("  ".join(cells).rstrip())
