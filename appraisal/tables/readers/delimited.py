"""Read CSV and other delimited text."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.csv

from appraisal.arrays import IntArray
from appraisal.errors import AppraisalError
from appraisal.tables.encoding import may_be_damaged, to_utf8
from appraisal.tables.inference import detect_file_decimal_mark
from appraisal.tables.limits import check_shape
from appraisal.tables.options import ReadOptions
from appraisal.tables.readers.dialect import CsvDialect, count_lines, detect_dialect, filter_lines
from appraisal.tables.readers.grid import TextGrid
from appraisal.tables.readers.summaries import summary_reason
from appraisal.tables.table import SetAsideRow
from appraisal.tables.text import match_regex

_MAX_RAGGED_ROWS = 10_000


def read_delimited(content: bytes, options: ReadOptions) -> TextGrid:
    line_count = count_lines(content)
    check_shape(line_count, 1)
    content, skipped_lines = filter_lines(to_utf8(content), options)
    dialect = detect_dialect(content, options)
    check_shape(line_count, dialect.width)
    grid, _ = read_rows(content, dialect, dialect.body_offset, dialect.header.row)
    return replace(grid, skipped_lines=skipped_lines)


def read_rows(
    content: bytes, dialect: CsvDialect, offset: int, rows_above: int
) -> tuple[TextGrid, int]:
    """Return the rows that start at byte `offset`, and the row number of the last."""
    separator = dialect.separator
    if dialect.space_after_separator:  # Arrow sees a quote only at the very start of a cell
        body = content[offset:].replace(f'{separator} "'.encode(), f'{separator}"'.encode())
        content = content[:offset] + body
    cells, ragged = _parse_body(pa.py_buffer(content)[offset:], dialect, rows_above)
    row_numbers = np.arange(len(cells) + len(ragged)) + rows_above + 1
    row_numbers = np.delete(row_numbers, [row - rows_above - 1 for row in ragged])
    if b'"' in content:
        _check_quotes(cells, row_numbers, ragged, separator)
    classified = (_classify_ragged_row(row, line, dialect) for row, line in ragged.items())
    set_aside = list(filter(None, classified))
    broken = [row for row in set_aside if row.broken]
    if len(broken) > max(len(cells), 2):
        raise _misalignment_error(broken[0].row, broken[0].reason)
    # A comma that separates the columns cannot also be the decimal mark.
    decimal = "point" if separator == "," else detect_file_decimal_mark(cells.columns)
    grid = TextGrid(
        dialect.header,
        cells.columns,
        row_numbers,
        decimal,
        set_aside,
        may_be_damaged=may_be_damaged(content),
    )
    return grid, rows_above + len(cells) + len(ragged)


def _parse_body(
    body: pa.Buffer, dialect: CsvDialect, rows_above: int
) -> tuple[pa.Table, dict[int, str]]:
    """Return the rows of the right width as text, and the other (ragged) lines by row number."""
    ragged: dict[int, str] = {}

    def record_ragged(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number + rows_above] = row.text
        return "skip" if len(ragged) <= _MAX_RAGGED_ROWS else "error"

    def parse(threads: bool) -> pa.Table:
        names = [str(index) for index in range(dialect.width)]
        return pyarrow.csv.read_csv(
            pa.BufferReader(body or b"\n"),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=threads, block_size=2**22),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=None if threads else record_ragged,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )

    with suppress(pa.ArrowInvalid):  # only a single thread knows the numbers of ragged rows
        return parse(threads=True), ragged
    try:
        return parse(threads=False), ragged
    except pa.ArrowInvalid as error:
        if len(ragged) > _MAX_RAGGED_ROWS:
            reason = f"does not have {dialect.width} cells"
            raise _misalignment_error(min(ragged), reason) from error
        raise AppraisalError(
            "A row runs on for more than 4 MB. Look for a quotation mark that is never closed."
        ) from error


def _misalignment_error(row: int, reason: str) -> AppraisalError:
    return AppraisalError(
        f"Too many rows do not line up with the column names: row {row} {reason}. "
        "Export the file again, with text in quotes."
    )


def _check_quotes(cells: pa.Table, rows: IntArray, ragged: dict[int, str], separator: str) -> None:
    """Refuse a stray opening quote, which makes one cell swallow the rows after it."""
    escaped = re.escape(separator)
    swallowed_row = rf"[\r\n]([^\r\n{escaped}]*{escaped}){{{min(cells.num_columns - 1, 500)}}}"
    bad_rows = [row for row, line in ragged.items() if re.search(swallowed_row, line)]
    for column in cells.columns:
        buffers = (bytes(chunk.buffers()[2] or b"") for chunk in column.chunks)
        if any(b"\n" in data or b"\r" in data for data in buffers):  # far quicker than the pattern
            bad_rows += rows[match_regex(column, swallowed_row)][:1].tolist()
    if bad_rows:
        raise AppraisalError(
            f"Row {min(bad_rows)} opens a quotation mark that it does not close, which hides the "
            "rows after it. Remove or close the mark."
        )


def _classify_ragged_row(row: int, line: str, dialect: CsvDialect) -> SetAsideRow | None:
    """Return why a line of the wrong width is set aside, or None if it is empty."""
    raw_cells = line.split(dialect.separator)[: 2 * dialect.width]
    cells = tuple(cell.strip().strip('"') for cell in raw_cells)
    filled = [cell for cell in cells if cell]
    if not filled:
        return None
    reason = summary_reason(filled[0])
    if reason and (len(cells) < dialect.width or len(filled) < dialect.width):
        return SetAsideRow(row, reason, cells)
    if len(cells) == 1 and not re.fullmatch(r"\S*\d\S*", cells[0]):
        return SetAsideRow(row, "is a line of text, not a record", cells)
    return SetAsideRow(row, f"does not have the header's {dialect.width} cells", cells, broken=True)
