"""Read text whose columns are at fixed positions, such as a CAMA system's printed report."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.errors import AppraisalError
from appraisal.tables.encoding import may_be_damaged, to_utf8
from appraisal.tables.inference import detect_file_decimal_mark
from appraisal.tables.limits import check_file_size, check_shape
from appraisal.tables.names import name_key
from appraisal.tables.options import FixedWidthField, ReadOptions
from appraisal.tables.readers.dialect import (
    ReadErrorCode,
    count_lines,
    detect_dialect,
    filter_lines,
)
from appraisal.tables.readers.grid import TextGrid
from appraisal.tables.readers.header import Header

# A report that went through a spreadsheet has quotes around each line with a comma, and end tabs.
_QUOTED_LINE = r'^"(.*)"\t*$'
_MAX_LAYOUT_LENGTH = 200_000
_MAX_LAYOUT_LINE_LENGTH = 300
_LAYOUT_LINE = re.compile(r"(.+?)[\s,:;]+(\d{1,7})\s*(?:[-–,;\s]|to)\s*(\d{1,7})")


def read_fixed_width(content: bytes, options: ReadOptions) -> TextGrid:
    layout = options.layout
    content = to_utf8(content)
    check_shape(count_lines(content), len(layout))
    content, skipped_lines = filter_lines(content, options)
    lines = pa.array(content.splitlines(), pa.string())
    unquoted = pc.replace_substring_regex(lines, _QUOTED_LINE, r"\1")
    unquoted = pc.replace_substring(unquoted, '""', '"')
    lines = pc.if_else(pc.match_substring_regex(lines, _QUOTED_LINE), unquoted, lines)
    # Overlapping fields can multiply the file's size.
    longest = pc.max(pc.binary_length(lines)).as_py() or 0
    width = sum(max(min(field.end, longest) - field.start + 1, 0) for field in layout)
    check_file_size(min(width * len(lines), len(content) * len(layout)), " as laid out")
    if options.header_row is not None:
        header_rows = max(options.header_row, 0)
    else:  # the first line is a header if it starts with the first column's name
        first_line = lines[0].as_py() if len(lines) else ""
        header_rows = int(name_key(first_line).startswith(name_key(layout[0].name)))
    body = lines[header_rows:]
    columns = [pc.utf8_slice_codeunits(body, field.start - 1, field.end) for field in layout]
    names = [field.name for field in layout]
    row_numbers = np.arange(header_rows, len(lines)) + 1
    decimal = detect_file_decimal_mark(columns)
    return TextGrid(
        Header(0, names, [names]),
        columns,
        row_numbers,
        decimal,
        skipped_lines=skipped_lines,
        may_be_damaged=may_be_damaged(content),
        is_report=True,
    )


def parse_layout(text: str) -> tuple[FixedWidthField, ...]:
    """Parse a layout from lines such as `Sale price 21-30`."""
    if len(text) > _MAX_LAYOUT_LENGTH:
        raise AppraisalError(f"A layout can be at most {_MAX_LAYOUT_LENGTH:,} characters long.")
    fields = []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        match = _LAYOUT_LINE.fullmatch(line) if len(line) <= _MAX_LAYOUT_LINE_LENGTH else None
        if match:
            fields.append(FixedWidthField(match[1], int(match[2]), int(match[3])))
        elif line:
            raise AppraisalError(
                f'Line {number} of the layout, "{line[:40]}", should read like: Sale price 21-30'
            )
    return tuple(fields)


def format_layout(layout: Sequence[FixedWidthField]) -> str:
    return "\n".join(f"{field.name} {field.start}-{field.end}" for field in layout)


def first_lines(content: bytes) -> list[str]:
    """Return up to 400 lines of text, without the quotes that a spreadsheet put around them."""
    lines = to_utf8(content).decode().splitlines()[:400]
    return [re.sub(_QUOTED_LINE, r"\1", line).rstrip() for line in lines]


def needs_layout(start: bytes, options: ReadOptions) -> bool:
    """Return whether a file that starts with these bytes is refused for lack of a layout."""
    try:
        content, _ = filter_lines(to_utf8(start), options)
        detect_dialect(content, options)
    except AppraisalError as error:
        return error.code is ReadErrorCode.NEEDS_LAYOUT
    return False


def guess_layout(lines: Sequence[str]) -> tuple[FixedWidthField, ...]:
    """Guess a layout from the gaps that run down nearly all of the long lines."""
    width = max(map(len, lines), default=0)
    long_lines = [line.ljust(width) for line in lines if len(line) > 0.7 * width]
    if len(long_lines) < 3 or width > 5_000:
        return ()
    is_filled = [[not character.isspace() for character in line] for line in long_lines]
    outline = "".join(np.where(np.mean(is_filled, axis=0) > 0.02, "x", " "))
    starts = [0]
    for previous, column in pairwise(re.finditer(r"x+( x+)*", outline)):
        # A gap belongs to the column before it, unless the column after it is right-aligned.
        right_aligned = np.mean([line[column.start()] == " " for line in long_lines]) > 0.5
        starts.append(previous.end() if right_aligned else column.start())
    return tuple(
        FixedWidthField(f"Column {number}", start + 1, end)
        for number, (start, end) in enumerate(pairwise([*starts, width]), 1)
    )
