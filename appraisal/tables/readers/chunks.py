"""A large text file as a series of tables, so that it is never whole in memory."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import IO

from appraisal.progress import Progress, no_progress
from appraisal.tables.options import ReadOptions
from appraisal.tables.readers.delimited import dialect_of, read_rows
from appraisal.tables.readers.files import is_text, read_table
from appraisal.tables.readers.grid import habits_of, to_table
from appraisal.tables.table import Table
from appraisal.tables.text import as_utf8

PART_BYTES = 2**23
_LINES_IN_A_CELL = 200


def read_in_parts(
    path: Path, options: ReadOptions, size: int = PART_BYTES, progress: Progress = no_progress
) -> Iterator[Table]:
    """A small file is one part, and so is one that is not delimited text, such as a workbook."""
    if not _can_be_split(path, options, size):
        progress(0, "Reading")
        yield read_table(path, options)
        return
    with path.open("rb") as file, ThreadPoolExecutor(1) as ahead:
        tables = _tables(_pieces(file, length := path.stat().st_size, size), options)
        coming = ahead.submit(next, tables, None)
        while (table := coming.result()) is not None:
            progress(file.tell() / length, "Reading")
            coming = ahead.submit(next, tables, None)
            yield table


def _can_be_split(path: Path, options: ReadOptions, size: int) -> bool:
    if options.layout or options.starts_with or path.stat().st_size < 2 * size:
        return False
    with path.open("rb") as file:
        start = file.read(min(size, 2**16))
    return is_text(start) and b"\0" not in start and b"\n" in start  # UTF-16 is full of NULs


def _tables(pieces: Iterator[tuple[bytes, bool]], options: ReadOptions) -> Iterator[Table]:
    content = as_utf8(next(pieces)[0])
    dialect = dialect_of(content, options)
    grid, last_row = read_rows(content, dialect, dialect.top, dialect.header_row)
    habits = habits_of(grid, options)
    yield to_table(replace(grid, closes=False), options, habits).renamed(options.names)
    for piece, closes in pieces:
        grid, last_row = read_rows(as_utf8(piece), dialect, 0, last_row)
        grid = replace(grid, opens=False, closes=closes)
        yield to_table(grid, options, habits).renamed(options.names)


def _pieces(file: IO[bytes], length: int, size: int) -> Iterator[tuple[bytes, bool]]:
    """Whole rows, and whether they are the last. The last piece is never a scrap."""
    while length - (start := file.tell()) >= 2 * size:
        piece = file.read(size) + file.readline(size)
        piece = piece[: _end_of_a_row(piece)]
        file.seek(start + len(piece))
        yield piece, False
    yield file.read(), True


def _end_of_a_row(piece: bytes) -> int:
    """The last line end outside quotes. If none is near, the odd quote is an inch mark."""
    end, quotes = len(piece), piece.count(b'"')
    for _ in range(_LINES_IN_A_CELL):
        if quotes % 2 == 0 and end:
            return end
        earlier = piece.rfind(b"\n", 0, max(end - 1, 0)) + 1
        end, quotes = earlier, quotes - piece.count(b'"', earlier, end)
    return len(piece)
