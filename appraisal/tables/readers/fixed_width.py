"""Text whose columns are at fixed positions, such as a CAMA system's printed report."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.errors import AppraisalError
from appraisal.tables.inference import file_decimal_mark
from appraisal.tables.limits import check_bytes, check_shape
from appraisal.tables.names import name_key
from appraisal.tables.options import Field, ReadOptions
from appraisal.tables.readers.grid import Grid
from appraisal.tables.readers.lines import keep_lines, line_count
from appraisal.tables.text import as_utf8

# A report that went through a spreadsheet has quotes around each line with a comma, and end tabs.
_WRAPPED = r'^"(.*)"\t*$'
_LONGEST_LAYOUT, _LONGEST_LINE = 200_000, 300
_FIELD = re.compile(r"(.+?)[\s,:;]+(\d{1,7})\s*(?:[-–,;\s]|to)\s*(\d{1,7})")


def read_fixed_width(content: bytes, options: ReadOptions) -> Grid:
    content = as_utf8(content)
    check_shape(line_count(content), len(options.layout))
    content, passed_over = keep_lines(content, options)
    lines = pa.array(content.splitlines(), pa.string())
    wrapped = pc.match_substring_regex(lines, _WRAPPED)
    bare = pc.replace_substring(pc.replace_substring_regex(lines, _WRAPPED, r"\1"), '""', '"')
    lines = pc.if_else(wrapped, bare, lines)
    longest = pc.max(pc.binary_length(lines)).as_py() or 0
    widths = sum(max(min(field.end, longest) - field.start + 1, 0) for field in options.layout)
    check_bytes(min(widths * len(lines), len(content) * len(options.layout)), " as laid out")
    above = _rows_above(lines[:1].to_pylist(), options)
    columns = [pc.utf8_slice_codeunits(lines[above:], f.start - 1, f.end) for f in options.layout]
    return Grid(
        0,
        [field.name for field in options.layout],
        columns,
        np.arange(above, len(lines)) + 1,
        file_decimal_mark(columns),
        passed_over=passed_over,
    )


def _rows_above(first: list[str], options: ReadOptions) -> int:
    if options.header_row is not None:
        return max(options.header_row, 0)
    return int(any(name_key(line).startswith(name_key(options.layout[0].name)) for line in first))


def parse_layout(text: str) -> tuple[Field, ...]:
    """From lines such as `Sale price 21-30`."""
    if len(text) > _LONGEST_LAYOUT:
        raise AppraisalError(f"A layout can be at most {_LONGEST_LAYOUT:,} characters long.")
    fields = []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if found := len(line) <= _LONGEST_LINE and _FIELD.fullmatch(line):
            fields.append(Field(found[1], int(found[2]), int(found[3])))
        elif line:
            raise AppraisalError(
                f'Line {number} of the layout, "{line[:40]}", should read like: Sale price 21-30'
            )
    return tuple(fields)


def layout_text(layout: Sequence[Field]) -> str:
    return "\n".join(f"{field.name} {field.start}-{field.end}" for field in layout)


def first_lines(content: bytes, most: int = 400) -> list[str]:
    lines = as_utf8(content).decode().splitlines()[:most]
    return [re.sub(_WRAPPED, r"\1", line).rstrip() for line in lines]


def guess_layout(lines: Sequence[str]) -> tuple[Field, ...]:
    """A start for the user to correct: the gaps that run down nearly all of the long lines."""
    width = max(map(len, lines), default=0)
    long = [line.ljust(width) for line in lines if len(line) > 0.7 * width]
    if len(long) < 3 or width > 5_000:
        return ()
    inked = np.mean([[not letter.isspace() for letter in line] for line in long], axis=0) > 0.02
    spans = [m.span() for m in re.finditer(r"x+( x+)*", "".join(np.where(inked, "x", " ")))]
    # Each gap goes to the column before it, unless the column after it is aligned to the right.
    starts = [0] + [
        before[1] if np.mean([line[span[0]] == " " for line in long]) > 0.5 else span[0]
        for before, span in pairwise(spans)
    ]
    return tuple(
        Field(f"Column {at}", start + 1, end)
        for at, (start, end) in enumerate(zip(starts, [*starts[1:], width], strict=True), 1)
    )
