"""Read the commands' input files, and write their output."""

import json
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar

from appraisal.dictionary import (
    MAX_DICTIONARY_BYTES,
    NO_DICTIONARY,
    DataDictionary,
    read_dictionary,
)
from appraisal.errors import AppraisalError
from appraisal.progress import Progress
from appraisal.serialization import to_plain
from appraisal.tables import (
    MAX_SETTINGS_BYTES,
    ReadOptions,
    Table,
    decode_text,
    parse_layout,
    read_settings,
    read_table,
)
from models_app.cli.terminal import printable

T = TypeVar("T")


def read_input_table(arguments: Namespace, progress: Progress) -> Table:
    progress(0, f"Reading {arguments.file.name}")
    return read_table(arguments.file, parse_read_options(arguments))


def read_input_dictionary(arguments: Namespace) -> DataDictionary:
    """Return the dictionary that --dictionary names, or an empty one."""
    if not arguments.dictionary:
        return NO_DICTIONARY
    return read_dictionary(read_limited(arguments.dictionary, MAX_DICTIONARY_BYTES))


def read_limited(path: Path, limit: int) -> bytes:
    """Read at most one byte over the limit, so that an endless file is refused and not read."""
    with path.open("rb") as file:
        return file.read(min(limit, path.stat().st_size or limit) + 1)


def parse_read_options(arguments: Namespace) -> ReadOptions:
    """Return the --settings file's options, overridden by any others. Also checks --out early."""
    if out := getattr(arguments, "out", None):
        inputs = [
            getattr(arguments, name, None) for name in ("file", "spec", "model", "dictionary")
        ]
        check_output_path(out, inputs)
    options = ReadOptions()
    if arguments.settings:
        options = read_settings(read_limited(arguments.settings, MAX_SETTINGS_BYTES))
    values = {field.name: getattr(arguments, field.name, None) for field in fields(options)}
    if arguments.layout:
        text = decode_text(read_limited(arguments.layout, MAX_SETTINGS_BYTES))
        values["layout"] = parse_layout(text)
    changes: dict[str, Any] = {name: value for name, value in values.items() if value is not None}
    return replace(options, **changes)


def check_output_path(out: Path, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse a path that is one of the inputs, or whose folder does not exist."""
    if out.is_file() and any(path and path.samefile(out) for path in inputs):
        raise AppraisalError(f"--out would overwrite the input {out}. Choose another name.")
    if not out.parent.is_dir():
        raise AppraisalError(f"The folder {out.parent} does not exist.")


def write_atomically(path: Path, writer: Callable[[IO[bytes]], T], private: bool = False) -> T:
    """Write a file completely or not at all, so that a failure leaves the last good one in place.

    Only its owner can read a `private` file, and it is synced to disk before it replaces another.
    """
    if path.exists() and not path.is_file():  # such as /dev/stdout
        with path.open("wb") as file:
            return writer(file)
    check_output_path(path)
    target = path.resolve()
    draft = target.with_name(f"{target.name}.{os.urandom(4).hex()}.partial")
    try:
        with open(draft, "xb", opener=partial(os.open, mode=0o600 if private else 0o666)) as file:
            result = writer(file)
            if private:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(target)
        return result
    finally:
        draft.unlink(missing_ok=True)


def print_remarks(remarks: Iterable[str]) -> None:
    for remark in remarks:
        print(printable(remark), file=sys.stderr)


def print_json(data: dict[str, Any]) -> None:
    print(json.dumps(to_plain(data), indent=2))


def print_table(rows: Sequence[Sequence[str]], left_aligned: Sequence[int] = (0,)) -> None:
    """Print the rows with the columns at the listed indices left-aligned, and the rest right."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = [
        f"<{width}" if index in left_aligned else f">{width}" for index, width in enumerate(widths)
    ]
    for row in rows:
        print("  ".join(map(format, row, formats)).rstrip())
