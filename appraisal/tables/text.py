"""Bytes to text, and the operations on columns of text that the readers share."""

import codecs

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import BoolArray, IntArray, TextArray
from appraisal.errors import AppraisalError

# Blank in a column of numbers or dates. In a column of text they are levels like any other.
NO_VALUE = r"(?i)^(n/?a|#n/a|nan|nat|none|-+|\.|\?)$"
_PROBE = 4_096


def encoding_of(content: bytes) -> str:
    match = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0
    ).best()
    if match is None:
        raise AppraisalError("The file is not text or a table. Save it as CSV or Excel.")
    return match.encoding


def decode(content: bytes) -> str:
    return as_utf8(content).decode()


def as_utf8(content: bytes) -> bytes:
    """Without a byte-order mark, or the NULs that pad fixed-width exports."""
    plain = content.isascii() and b"\0" not in content
    if not plain and (encoding := encoding_of(content)) != "utf_8":
        content = content.decode(encoding).encode()
    return content.removeprefix(codecs.BOM_UTF8).replace(b"\0", b"")


def tidy(cells: TextArray) -> TextArray:
    """One array without padding, in which empty cells and a database's NULL are blank."""
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    if pc.all(pc.ascii_is_decimal(cells)).as_py():
        return cells
    cells = pc.utf8_trim_whitespace(cells)
    if pc.any(pc.starts_with(cells, '="')).as_py():  # how exports protect zeros from Excel
        cells = pc.replace_substring_regex(cells, r'^="([^"]*)"$', r"\1")
    blank = pc.is_in(cells, pa.array(["", "NULL", "null"]))
    return pc.if_else(blank, None, cells) if blank.true_count else cells


def repetitive(cells: pa.Array | pa.ChunkedArray) -> bool:
    """Whether it pays to hold each different cell once, going by the first few thousand."""
    return len(cells) >= _PROBE and len(cells[:_PROBE].unique()) <= _PROBE * 0.6


def compact(cells: TextArray) -> TextArray:
    """Tidied, and if its spellings repeat, coded, so that each is looked at once."""
    if not repetitive(cells):
        return tidy(cells)
    codes, spellings = distinct(cells)
    recode, tidied = distinct(tidy(spellings))
    if len(tidied) < len(spellings):
        codes = np.append(recode, np.int32(-1))[codes]
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), tidied, safe=False)


def is_coded(cells: TextArray) -> bool:
    return isinstance(cells, pa.DictionaryArray)


def matches(cells: TextArray, pattern: str) -> BoolArray:
    if is_coded(cells):
        codes, spellings = distinct(cells)
        return np.append(matches(spellings, pattern), False)[codes]
    return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False))


def distinct(cells: TextArray) -> tuple[IntArray, TextArray]:
    """Each cell's position among the distinct spellings (-1 if blank), and those spellings."""
    encoded = cells.dictionary_encode()
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    return np.asarray(encoded.indices.fill_null(-1)), encoded.dictionary


def joined(*parts: TextArray | str, between: str = "") -> TextArray:
    """The parts side by side, row by row. A blank counts as no text."""
    return pc.binary_join_element_wise(*parts, between, null_handling="replace")
