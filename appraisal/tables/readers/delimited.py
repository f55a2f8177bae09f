"""CSV and its relatives."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.csv

from appraisal import formatting
from appraisal.arrays import IntArray
from appraisal.errors import AppraisalError
from appraisal.tables.inference import file_decimal_mark
from appraisal.tables.limits import check_shape
from appraisal.tables.options import ReadOptions
from appraisal.tables.readers.grid import TOTALS, TOTALS_LABEL, Grid
from appraisal.tables.readers.header import HEAD_ROWS, find_header
from appraisal.tables.readers.lines import keep_lines, line_count
from appraisal.tables.table import SetAside
from appraisal.tables.text import as_utf8, matches

_SEPARATORS = ",;\t|"
_HEAD_BYTES = 2**20
_MOST_BROKEN_ROWS = 10_000
NEEDS_LAYOUT = (
    "The file's columns are lined up with spaces, as in a printed report. Give its layout: "
    "each column's name, and its first and last position."
)
_NOT_A_TABLE = (
    "The file is not a table: it has no columns separated by commas, semicolons, tabs or bars. "
    "Save it as CSV or Excel, with the column names above the rows."
)


@dataclass(frozen=True)
class Dialect:
    """What the top of a file says about the rest."""

    separator: str
    header_row: int
    header: list[str]
    width: int
    top: int  # the bytes above the first record
    spaced: bool  # a space follows each separator


def read_delimited(content: bytes, options: ReadOptions) -> Grid:
    check_shape(lines := line_count(content), 1)
    content, passed_over = keep_lines(as_utf8(content), options)
    dialect = dialect_of(content, options)
    check_shape(lines, dialect.width)
    grid = read_rows(content, dialect, dialect.top, dialect.header_row)[0]
    return replace(grid, passed_over=passed_over)


def dialect_of(content: bytes, options: ReadOptions) -> Dialect:
    if not content or content.isspace():
        raise AppraisalError("The file is empty. Export it again.")
    start = content[:_HEAD_BYTES].decode(errors="ignore")
    separator = options.separator or max(_SEPARATORS, key=lambda m: _regularity(_head(start, m)))
    head = _head(start, separator)
    share, usual_width = _regularity(head)
    _check_is_delimited(start, head, share, options)
    chosen = options.header_row or 0 if options.starts_with else options.header_row
    header_row = find_header(head, chosen)
    header = head[header_row - 1] if header_row else []
    width = _width(header, head[header_row:], usual_width)
    above = io.StringIO(start, newline="")
    list(itertools.islice(_rows(above, separator), header_row))
    top = len(start[: above.tell()].encode())
    spaced = content.count(f"{separator} ".encode(), 0, top) >= width - 1
    return Dialect(separator, header_row, header, width, top, spaced)


def read_rows(content: bytes, dialect: Dialect, top: int, rows_above: int) -> tuple[Grid, int]:
    """The rows that start at byte `top`, and the number of the last."""
    separator, width = dialect.separator, dialect.width
    if dialect.spaced:
        mark = f"{separator} ".encode()
        content = content[:top] + content[top:].replace(mark + b'"', mark[:1] + b'"')
    cells, ragged = _parse(pa.py_buffer(content)[top:], separator, width, rows_above)
    numbers = np.arange(len(cells) + len(ragged)) + rows_above + 1
    numbers = np.delete(numbers, [row - rows_above - 1 for row in ragged])
    if b'"' in content:
        _check_quotes(cells, numbers, ragged, separator)
    aside = [_set_aside(row, line, separator, width) for row, line in ragged.items()]
    broken = [row for row in aside if row and row.broken]
    if len(broken) > max(len(cells), 2):
        raise AppraisalError(_uneven(broken[0].row, broken[0].reason))
    grid = Grid(
        dialect.header_row,
        dialect.header,
        cells.columns,
        numbers,
        # Where the comma is the decimal mark, it cannot separate the columns.
        decimal="point" if separator == "," else file_decimal_mark(cells.columns),
        set_aside=[row for row in aside if row],
    )
    return grid, rows_above + len(cells) + len(ragged)


def _check_is_delimited(
    start: str, head: list[list[str]], share: float, options: ReadOptions
) -> None:
    if re.match(r'\s*(<[!?a-zA-Z]|\{|\[\s*[\[{"]|%PDF)', start) or _is_binary(start):
        raise AppraisalError(_NOT_A_TABLE)
    rows = [row for row in head if "".join(row).strip()]
    gapped = ([cell[:500] for cell in row if "  " in cell] for row in rows)
    spaced = sum(any(re.search(r"\S {2,}\S.*? {2,}\S", cell) for cell in row) for row in gapped)
    if spaced > len(rows) / 2 and not options.separator and (share < 0.9 or _one_column(rows)):
        raise AppraisalError(NEEDS_LAYOUT)
    widths: dict[str, set[int]] = {}
    for row in rows:
        widths.setdefault(row[0], set()).add(len(row))
    if (
        share < 0.9
        and 1 < len(widths) < len(rows) / 5
        and all(len(w) == 1 for w in widths.values())
    ):
        kinds = formatting.comma_list([f'"{kind[:12]}"' for kind in widths])
        raise AppraisalError(
            f"The file mixes kinds of record, whose lines start with {kinds}. "
            "Say what the lines to read start with."
        )
    if share < 1 / 3:
        raise AppraisalError(_NOT_A_TABLE)


def _one_column(rows: list[list[str]]) -> bool:
    return sum(not "".join(row[1:]).strip() for row in rows) > len(rows) / 2


def _rows(text: io.StringIO, separator: str) -> Iterator[list[str]]:
    return csv.reader(text, delimiter=separator, skipinitialspace=separator != " ")


def _is_binary(start: str) -> bool:
    return len(re.findall("[\x01-\x08\x0e-\x19]", start[:4096])) > len(start[:4096]) / 100


def _head(start: str, separator: str) -> list[list[str]]:
    reader = _rows(io.StringIO(start, newline=""), separator)
    rows = []
    try:
        for row in itertools.islice(reader, HEAD_ROWS):
            rows.append(row)  # noqa: PERF402 (the rows before an error are wanted)
    except csv.Error:
        pass  # an overlong cell; the full parse names its row
    return rows


def _regularity(head: list[list[str]]) -> tuple[float, int]:
    """The share of rows that have the commonest number of cells, and that number."""
    widths = [len(row) for row in head if "".join(row).strip()]
    several = Counter(width for width in widths if width > 1)
    return max(((rows / len(widths), width) for width, rows in several.items()), default=(0, 1))


def _width(header: list[str], below: list[list[str]], usual: int) -> int:
    """The header sets the width, unless it differs from the rows only by empty end cells."""
    spare = header[usual:] + [
        cell for row in below if len(row) == usual for cell in row[len(header) :]
    ]
    return len(header) if header and "".join(spare).strip() else usual


def _parse(
    body: pa.Buffer, separator: str, width: int, rows_above: int
) -> tuple[pa.Table, dict[int, str]]:
    """The rows of the right width as text, and the other lines by row number."""
    ragged: dict[int, str] = {}

    def note(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number + rows_above] = row.text
        return "skip" if len(ragged) <= _MOST_BROKEN_ROWS else "error"

    def parse(threads: bool) -> pa.Table:
        names = [str(at) for at in range(width)]
        return pyarrow.csv.read_csv(
            pa.BufferReader(body or b"\n"),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=threads, block_size=2**22),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=None if threads else note,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )

    with suppress(pa.ArrowInvalid):  # only a single thread knows the numbers of ragged rows
        return parse(threads=True), ragged
    try:
        cells = parse(threads=False)
    except pa.ArrowInvalid as error:
        if len(ragged) > _MOST_BROKEN_ROWS:
            raise AppraisalError(_uneven(min(ragged), f"does not have {width} cells")) from error
        raise AppraisalError(
            "A row runs on for more than 4 MB. Look for a quotation mark that is never closed."
        ) from error
    return cells, ragged


def _uneven(row: int, reason: str) -> str:
    return (
        f"Too many rows do not line up with the column names: row {row} {reason}. "
        "Export the file again, with text in quotes."
    )


def _check_quotes(cells: pa.Table, rows: IntArray, ragged: dict[int, str], separator: str) -> None:
    """A stray opening quote swallows the rows after it, up to the next quote."""
    mark = re.escape(separator)
    swallowed = rf"[\r\n]([^\r\n{mark}]*{mark}){{{min(cells.num_columns - 1, 500)}}}"
    found = [row for row, line in ragged.items() if re.search(swallowed, line)]
    for column in cells.columns:
        if any(b"\n" in (raw := _bytes(chunk)) or b"\r" in raw for chunk in column.chunks):
            found += rows[matches(column, swallowed)][:1].tolist()
    if found:
        raise AppraisalError(
            f"Row {min(found)} opens a quotation mark that it does not close, which hides the "
            "rows after it. Remove or close the mark."
        )


def _bytes(chunk: pa.Array) -> bytes:
    return bytes(chunk.buffers()[2] or b"")


def _set_aside(row: int, line: str, separator: str, width: int) -> SetAside | None:
    cells = tuple(cell.strip().strip('"') for cell in line.split(separator)[: 2 * width])
    filled = [cell for cell in cells if cell]
    if not filled:
        return None
    if re.search(TOTALS_LABEL, filled[0]):
        return SetAside(row, TOTALS, cells)
    if len(cells) == 1 and not re.fullmatch(r"\S*\d\S*", cells[0]):
        return SetAside(row, "is a line of text, not a record", cells)
    return SetAside(row, f"does not have the header's {width} cells", cells, broken=True)
