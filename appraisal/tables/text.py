"""Operations on Arrow arrays of text. A blank cell is null, and its code is -1."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import BoolArray, IntArray, TextArray

# These mean blank in a column of numbers or dates. In a column of text they are ordinary levels.
MISSING_MARKERS = r"(?i)^(n/?a|#n/a|nan|nat|none|-+|\.|\?)$"
_SAMPLE_SIZE = 4_096


def trim_cells(cells: TextArray) -> TextArray:
    """Return one array without padding, in which empty cells and a database's NULL are null."""
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    if pc.all(pc.ascii_is_decimal(cells)).as_py():
        return cells
    cells = pc.utf8_trim_whitespace(cells)
    if pc.any(pc.starts_with(cells, '="')).as_py():  # how exports protect zeros from Excel
        cells = pc.replace_substring_regex(cells, r'^="([^"]*)"$', r"\1")
    blank = pc.is_in(cells, pa.array(["", "NULL", "null"]))
    return pc.if_else(blank, None, cells) if blank.true_count else cells


def is_repetitive(cells: pa.Array | pa.ChunkedArray) -> bool:
    """Return whether the first few thousand cells repeat enough for dictionary encoding to pay."""
    return len(cells) >= _SAMPLE_SIZE and len(cells[:_SAMPLE_SIZE].unique()) <= _SAMPLE_SIZE * 0.6


def trim_and_encode(cells: TextArray) -> TextArray:
    """Trim the cells. If they repeat, dictionary-encode them, so each text is parsed only once."""
    if not is_repetitive(cells):
        return trim_cells(cells)
    codes, uniques = factorize_text(cells)
    new_codes, trimmed = factorize_text(trim_cells(uniques))
    if len(trimmed) < len(uniques):
        codes = np.append(new_codes, np.int32(-1))[codes]
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), trimmed, safe=False)


def match_regex(cells: TextArray, pattern: str) -> BoolArray:
    """Return which cells contain a match of the pattern. A blank cell never does."""
    if isinstance(cells, pa.DictionaryArray):
        codes, uniques = factorize_text(cells)
        return np.append(match_regex(uniques, pattern), False)[codes]
    return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False))


def is_plain_code(cells: TextArray) -> BoolArray:
    """Return which cells are digits, or letters and digits. It is far quicker than a pattern."""
    is_code = pc.and_not(pc.ascii_is_alnum(cells), pc.ascii_is_alpha(cells))
    return np.asarray(is_code.fill_null(False))


def has_digits(cells: TextArray) -> BoolArray:
    result = is_plain_code(cells).copy()
    result[~result] = match_regex(cells.filter(~result), r"\d")
    return result


def factorize_text(cells: TextArray) -> tuple[IntArray, TextArray]:
    """Return each cell's index among the unique texts (-1 if blank), and those texts."""
    encoded = cells.dictionary_encode()
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    return np.asarray(encoded.indices.fill_null(-1)), encoded.dictionary


def join_text(*parts: TextArray | str, separator: str = "") -> TextArray:
    """Concatenate the parts row by row. A blank counts as empty text."""
    return pc.binary_join_element_wise(*parts, separator, null_handling="replace")
