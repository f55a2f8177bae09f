"""Parse numbers as people write them, such as $1,250, (300) and 85%."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import FloatArray, TextArray
from appraisal.errors import AmbiguousError
from appraisal.tables.options import DecimalMark
from appraisal.tables.text import match_regex

# The decimal separator, and the thousands separator that goes with it.
_SEPARATORS: dict[DecimalMark, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}
_AMBIGUOUS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}%?$"
_THOUSANDS_OF_DOLLARS = r"^[-(]?[$£]\s*[-(]?[1-9]\d{0,2},\d{3}\)?$"
_REPLACEMENTS = (
    ("\N{MINUS SIGN}", "-"),
    (r"^[$€£]\s*-+$", "0"),  # a spreadsheet's accounting format
    (r"\s*[$€£]\s*", ""),
    (r"^(\d[\d,]*\.\d+)-$", r"-\1"),  # only with decimals, since 3- may be a grade
    (r"^\(\s*(.*?)\s*\)$", r"-\1"),
)


def _number_pattern(mark: DecimalMark) -> str:
    decimal, thousands = _SEPARATORS[mark]
    grouped = rf"[1-9]\d{{0,2}}([{thousands} '’]\d{{3}})+([{decimal}]\d*)?"
    # Only this has an exponent, or 1.225e+006 would be 1,225 million where commas mark decimals.
    ungrouped = rf"(\d+([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d{{1,3}})?"
    return rf"^[-+]?({grouped}|{ungrouped})%?$"


def _strip_currency_format(cells: TextArray) -> TextArray:
    cells = pc.utf8_normalize(cells, "NFKC")
    for pattern, replacement in _REPLACEMENTS:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


def parse_numbers(cells: TextArray, mark: DecimalMark) -> FloatArray:
    """Return each cell's number, or NaN where it is not one."""
    cells = _strip_currency_format(cells)
    is_percent = match_regex(cells, "%$")
    cells = pc.if_else(match_regex(cells, _number_pattern(mark)), cells, None)
    cells = pc.replace_substring_regex(cells, rf"[{_SEPARATORS[mark][1]} '’%]|^\+", "")
    numbers = np.asarray(pc.replace_substring(cells, ",", ".").cast(pa.float64()))
    return np.where(np.isfinite(numbers), numbers / np.where(is_percent, 100, 1), np.nan)


def detect_decimal_mark(cells: TextArray) -> DecimalMark | None:
    """Return the mark with which more cells parse, or None for a tie, as 1,250 alone would be."""
    plain = _strip_currency_format(cells)
    with_point = match_regex(plain, _number_pattern("point")).sum()
    with_comma = match_regex(plain, _number_pattern("comma")).sum()
    if with_point == with_comma:
        return "point" if match_regex(cells, _THOUSANDS_OF_DOLLARS).any() else None
    return "point" if with_point > with_comma else "comma"


def decimal_mark_ambiguity(column: str, cells: TextArray) -> AmbiguousError | None:
    """Return an error that asks for the decimal mark, or None if no cell depends on it."""
    ambiguous = cells.filter(match_regex(_strip_currency_format(cells), _AMBIGUOUS))[:1]
    if not len(ambiguous):
        return None
    example = ambiguous[0].as_py()
    choices: dict[str, str] = {
        mark: f"A decimal {mark}: {example} is {parse_numbers(ambiguous, mark)[0]:g}"
        for mark in _SEPARATORS
    }
    message = (
        f'The mark in "{example}" in {column} could separate decimals or thousands. '
        "Say which decimal mark the file uses."
    )
    return AmbiguousError(message, "decimal", choices)


def format_plain_number(number: float) -> str:
    """Return the shortest text that reads back as the number, never with an exponent."""
    number = float(number) + 0.0  # turns -0.0 into 0.0
    text = repr(number)
    return np.format_float_positional(number, trim="-") if "e" in text else text.removesuffix(".0")
