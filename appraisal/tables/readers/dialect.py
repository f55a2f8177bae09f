"""Detect a text file's separator, header and width from its first rows, and filter its lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice

from appraisal import formatting
from appraisal.errors import AppraisalError
from appraisal.tables.options import ReadOptions
from appraisal.tables.readers.header import HEAD_ROWS, Header, find_header

_SEPARATORS = ",;\t|"
_HEAD_BYTES = 2**20
_STRAY_BYTES = 8  # this many control characters are damage, even in a small file
_MARKUP = re.compile(r'\s*(<[!?a-zA-Z]|\{|\[\s*[\[{"]|%PDF)')  # HTML, XML, JSON or PDF
_TWO_WIDE_GAPS = re.compile(r"\S {2,}\S.*? {2,}\S")
_NOT_A_TABLE = (
    "The file is not a table: it has no columns separated by commas, semicolons, tabs or bars. "
    "Save it as CSV or Excel, with the column names above the rows."
)


class ReadErrorCode(Enum):
    """The refusals of a file that other code responds to."""

    NEEDS_LAYOUT = auto()


@dataclass(frozen=True)
class CsvDialect:
    """How a delimited file is laid out."""

    separator: str
    header: Header
    width: int
    body_offset: int  # the number of bytes before the first record
    space_after_separator: bool


def detect_dialect(content: bytes, options: ReadOptions) -> CsvDialect:
    """Return the dialect of UTF-8 content, or refuse it if it is not a delimited table."""
    if not content or content.isspace():
        raise AppraisalError("The file is empty. Export it again.")
    text = content[:_HEAD_BYTES].decode(errors="ignore")
    separator = options.separator or max(
        _SEPARATORS, key=lambda candidate: _usual_width(_read_head(text, candidate))
    )
    head = _read_head(text, separator)
    regular_share, width = _usual_width(head)
    _check_is_delimited(text, head, regular_share, options)
    no_header = options.starts_with and options.header_row is None
    header = find_header(head, 0 if no_header else options.header_row)
    names = header.names
    # The header sets the width, unless it differs from the rows only by empty cells at the end.
    overhangs = [row[len(names) :] for row in head[header.row :] if len(row) == width]
    if names and any(map(_has_content, [names[width:], *overhangs])):
        width = len(names)
    stream = io.StringIO(text, newline="")
    list(islice(_csv_rows(stream, separator), header.row))  # moves the stream past the header
    body_offset = len(text[: stream.tell()].encode())
    spaced = content.count(f"{separator} ".encode(), 0, body_offset) >= width - 1
    return CsvDialect(separator, header, width, body_offset, spaced)


def _check_is_delimited(
    text: str, head: list[list[str]], regular_share: float, options: ReadOptions
) -> None:
    """Refuse markup, binary data, fixed-width text, mixed kinds of record, and prose."""
    control_characters = re.findall("[\x01-\x08\x0e-\x19]", text[:4096])
    if _MARKUP.match(text) or len(control_characters) > _STRAY_BYTES + len(text[:4096]) / 100:
        raise AppraisalError(_NOT_A_TABLE)
    rows = list(filter(_has_content, head))
    irregular = regular_share < 0.9
    one_column = sum(not _has_content(row[1:]) for row in rows) > len(rows) / 2
    aligned = sum(map(_has_wide_gaps, rows)) > len(rows) / 2
    if aligned and not options.separator and (irregular or one_column):
        raise AppraisalError(
            "The file's columns are lined up with spaces, as in a printed report. Give its layout: "
            "each column's name, and its first and last position.",
            ReadErrorCode.NEEDS_LAYOUT,
        )
    first_cells = dict.fromkeys(row[0] for row in rows)
    first_cell_sets_width = len({(row[0], len(row)) for row in rows}) == len(first_cells)
    if irregular and 1 < len(first_cells) < len(rows) / 5 and first_cell_sets_width:
        kinds = formatting.comma_list([f'"{cell[:12]}"' for cell in first_cells])
        raise AppraisalError(
            f"The file mixes kinds of record, whose lines start with {kinds}. "
            "Say what the lines to read start with."
        )
    if regular_share < 1 / 3:
        raise AppraisalError(_NOT_A_TABLE)


def _has_content(cells: list[str]) -> bool:
    return bool("".join(cells).strip())


def _has_wide_gaps(cells: list[str]) -> bool:
    return any(_TWO_WIDE_GAPS.search(cell[:500]) for cell in cells if "  " in cell)


def _csv_rows(stream: io.StringIO, separator: str) -> Iterator[list[str]]:
    return csv.reader(stream, delimiter=separator, skipinitialspace=separator != " ")


def _read_head(text: str, separator: str) -> list[list[str]]:
    rows = []
    with suppress(csv.Error):  # a cell is too long; the full parse names its row
        for row in islice(_csv_rows(io.StringIO(text, newline=""), separator), HEAD_ROWS):
            rows.append(row)  # noqa: PERF402 (the rows before an error are wanted)
    return rows


def _usual_width(head: list[list[str]]) -> tuple[float, int]:
    """Return the share of rows that have the most common width above 1, and that width."""
    widths = [len(row) for row in head if _has_content(row)]
    counts = Counter(width for width in widths if width > 1)
    return max(((count / len(widths), width) for width, count in counts.items()), default=(0, 1))


def count_lines(content: bytes) -> int:
    return content.count(b"\n") or content.count(b"\r")


def filter_lines(content: bytes, options: ReadOptions) -> tuple[bytes, int]:
    """Empty the lines that `options` leave out, so the rest keep their numbers, and count them."""
    if not options.starts_with:
        return content, 0
    prefix = options.starts_with.encode()
    lines = content.splitlines()
    filtered = [
        line if line.startswith(prefix) or number == options.header_row else b""
        for number, line in enumerate(lines, 1)
    ]
    if not any(filtered):
        raise AppraisalError(f'No line starts with "{options.starts_with}".')
    return b"\n".join(filtered), filtered.count(b"") - lines.count(b"")
