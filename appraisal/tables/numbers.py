"""The number that a person would read in a cell."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import FloatArray, TextArray
from appraisal.errors import AmbiguousError
from appraisal.tables.options import DecimalMark
from appraisal.tables.text import matches

_MARKS: dict[DecimalMark, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}
_EITHER_WAY = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}%?$"
_REWRITES = (
    ("\N{MINUS SIGN}", "-"),
    (r"^[$€£]\s*-+$", "0"),  # a spreadsheet's accounting format
    (r"\s*[$€£]\s*", ""),
    (r"^\(\s*(.*?)\s*\)$", r"-\1"),
)


def _pattern(mark: DecimalMark) -> str:
    decimal, thousands = _MARKS[mark]
    grouped = rf"[1-9]\d{{0,2}}([{thousands} '’]\d{{3}})+([{decimal}]\d*)?"
    # Only this has an exponent, or 1.225e+006 would be 1,225 million where commas mark decimals.
    plain = rf"(\d+([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d{{1,3}})?"
    return rf"^[-+]?({grouped}|{plain})%?$"


def _bare(cells: TextArray) -> TextArray:
    cells = pc.utf8_normalize(cells, "NFKC")
    for pattern, replacement in _REWRITES:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


def read_numbers(cells: TextArray, mark: DecimalMark) -> FloatArray:
    """NaN where a cell is not a number."""
    cells = _bare(cells)
    percent = matches(cells, "%$")
    cells = pc.if_else(matches(cells, _pattern(mark)), cells, None)
    cells = pc.replace_substring_regex(cells, rf"[{_MARKS[mark][1]} '’%]|^\+", "")
    numbers = np.asarray(pc.replace_substring(cells, ",", ".").cast(pa.float64()))
    return np.where(np.isfinite(numbers), numbers / np.where(percent, 100, 1), np.nan)


def evident_decimal_mark(cells: TextArray) -> DecimalMark | None:
    """The mark that the cells themselves prove, as 12.5 and 1,250,000 do and 1,250 does not."""
    cells = _bare(cells)
    point, comma = matches(cells, _pattern("point")), matches(cells, _pattern("comma"))
    lead = int(np.sum(point & ~comma)) - int(np.sum(comma & ~point))
    return None if lead == 0 else "point" if lead > 0 else "comma"


def decimal_question(column: str, cells: TextArray) -> AmbiguousError | None:
    """What to ask when nothing shows the decimal mark, if any cell depends on it."""
    doubtful = cells.filter(matches(_bare(cells), _EITHER_WAY))[:1]
    if not len(doubtful):
        return None
    example = doubtful[0].as_py()
    return AmbiguousError(
        f'The mark in "{example}" in {column} could set off decimals or thousands. '
        "Say which decimal mark the file uses.",
        "decimal",
        {
            mark: f"A decimal {mark}: {example} is {read_numbers(doubtful, mark)[0]:g}"
            for mark in _MARKS
        },
    )


def plain_number(number: float) -> str:
    """The shortest spelling that reads back as the number, never with an exponent."""
    text = repr(number := float(number) + 0.0)
    return np.format_float_positional(number, trim="-") if "e" in text else text.removesuffix(".0")
