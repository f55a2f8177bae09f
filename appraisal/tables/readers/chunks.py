"""Read a large delimited file as a series of tables, so that it is never all in memory."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import IO

from appraisal.progress import Progress, no_progress
from appraisal.tables.encoding import to_utf8
from appraisal.tables.options import ReadOptions
from appraisal.tables.readers.delimited import read_rows
from appraisal.tables.readers.dialect import detect_dialect
from appraisal.tables.readers.files import is_text, read_table
from appraisal.tables.readers.grid import detect_locale, table_from_grid
from appraisal.tables.readers.summaries import SummaryFinder
from appraisal.tables.table import Table

CHUNK_BYTES = 2**23
_MAX_LINES_IN_CELL = 200


def read_in_chunks(
    path: Path, options: ReadOptions, size: int = CHUNK_BYTES, progress: Progress = no_progress
) -> Iterator[Table]:
    """Yield a table for about every `size` bytes. A file that cannot be split is one table."""
    if not _can_split(path, options, size):
        progress(0, "Reading")
        yield read_table(path, options)
        return
    file_size = path.stat().st_size
    with path.open("rb") as file, ThreadPoolExecutor(1) as read_ahead:
        tables = _parse_chunks(_split_file(file, file_size, size), options)
        next_table = read_ahead.submit(next, tables, None)
        while (table := next_table.result()) is not None:
            progress(file.tell() / file_size, "Reading")
            next_table = read_ahead.submit(next, tables, None)
            yield table


def _can_split(path: Path, options: ReadOptions, size: int) -> bool:
    if options.layout or options.starts_with or path.stat().st_size < 2 * size:
        return False
    with path.open("rb") as file:
        start = file.read(min(size, 2**16))
    return is_text(start) and b"\0" not in start and b"\n" in start  # UTF-16 is full of NULs


def _parse_chunks(chunks: Iterator[tuple[bytes, bool]], options: ReadOptions) -> Iterator[Table]:
    """Parse every chunk with the dialect and locale of the first."""
    content = to_utf8(next(chunks)[0])
    dialect = detect_dialect(content, options)
    grid, last_row = read_rows(content, dialect, dialect.body_offset, dialect.header.row)
    hints = detect_locale(grid, options)
    summaries = SummaryFinder(hints)
    grid = replace(grid, is_last=False)
    yield table_from_grid(grid, options, hints, summaries).with_names(options.names)
    for chunk, is_last in chunks:
        grid, last_row = read_rows(to_utf8(chunk), dialect, 0, last_row)
        grid = replace(grid, is_first=False, is_last=is_last)
        yield table_from_grid(grid, options, hints, summaries).with_names(options.names)


def _split_file(file: IO[bytes], file_size: int, size: int) -> Iterator[tuple[bytes, bool]]:
    """Yield chunks of whole rows, each with whether it is the last. The last is never tiny."""
    start = 0
    while file_size - start >= 2 * size:
        chunk = file.read(size) + file.readline(size)
        chunk = chunk[: _find_last_row_end(chunk)]
        start += len(chunk)
        file.seek(start)
        yield chunk, False
    yield file.read(), True


def _find_last_row_end(chunk: bytes) -> int:
    """Return the last line end outside quotes. If none is near, the odd quote is an inch mark."""
    end = len(chunk)
    quotes = chunk.count(b'"')
    for _ in range(_MAX_LINES_IN_CELL):
        if quotes % 2 == 0 and end:
            return end
        line_start = chunk.rfind(b"\n", 0, max(end - 1, 0)) + 1
        quotes -= chunk.count(b'"', line_start, end)
        end = line_start
    return len(chunk)
