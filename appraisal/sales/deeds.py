"""Find the rows that share a deed, however each spells it, and the columns that identify one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import BoolArray, FloatArray, IntArray, TextArray
from appraisal.tables.column import Column
from appraisal.tables.groups import group_codes, is_first_in_group
from appraisal.tables.table import Table
from appraisal.tables.text import factorize_text, match_regex

_NO_DEED = r"(?i)^([0\W]*|n/?a|none|unk|unknown)$"
_MAX_ROWS_COMPARED = 20_000
_SAME_ROWS = 0.9  # two columns that are filled in nearly the same rows are parts of one deed


@dataclass(frozen=True)
class _Spellings:
    """One way to compare a column's cells. Each array has an entry for each row."""

    codes: IntArray
    # Cells with one code are the same deed if any of them is plain. Otherwise they may differ in
    # what the code ignores, as D-12 and M-12 do, or 1-23 and 12-3.
    is_plain: BoolArray | None = None


def shares_deed(
    columns: Sequence[Column], keys: Sequence[FloatArray], parcels: IntArray, exact: bool
) -> BoolArray:
    """Return which rows agree with another parcel's in `keys` and in the deed's `columns`.

    Unless `exact`, a deed is the same whatever its case, punctuation and leading zeros, and with
    or without a prefix.
    """
    cells = [column.text for column in columns]
    if exact:
        return _shares_spelling(cells, keys, parcels, exact)
    # Every spelling of a deed has the same digits from 1 to 9, which rules out most rows quickly.
    digits = [factorize_text(_nonzero_digits(texts))[0] for texts in cells]
    rows = np.flatnonzero(_has_several_parcels(group_codes(*keys, *digits), parcels))
    shared = np.zeros(len(parcels), bool)
    if len(rows):
        cells = [texts.take(rows) for texts in cells]
        shared[rows] = _shares_spelling(cells, [key[rows] for key in keys], parcels[rows], exact)
    return shared


def _nonzero_digits(cells: TextArray) -> TextArray:
    """Return each cell with all but its digits from 1 to 9 removed. A regex is ten times slower."""
    cells = pa.concat_arrays([cells.fill_null("").cast(pa.large_string())])
    _, offsets, data = cells.buffers()
    characters = np.frombuffer(data, np.uint8)
    positions = np.flatnonzero((characters > ord("0")) & (characters <= ord("9")))
    starts = positions.searchsorted(np.frombuffer(offsets, np.int64, len(cells) + 1))
    buffers = [None, pa.py_buffer(starts.astype(np.int64)), pa.py_buffer(characters[positions])]
    return pa.Array.from_buffers(pa.large_string(), len(cells), buffers)


def _shares_spelling(
    columns: Sequence[TextArray], keys: Sequence[FloatArray], parcels: IntArray, exact: bool
) -> BoolArray:
    has_deed = np.ones(len(parcels), bool)
    comparisons = []
    for cells in columns:
        codes, texts = factorize_text(cells)  # a blank's code is -1
        has_deed &= ~np.append(match_regex(texts, _NO_DEED), True)[codes]
        comparisons.append([_Spellings(codes)] * 3 if exact else _comparisons(codes, texts))
    shared = np.zeros(len(parcels), bool)
    for index, parts in enumerate(zip(*comparisons, strict=True)):
        plain = [part.is_plain for part in parts if part.is_plain is not None]
        if index == 0 or plain:
            deeds = group_codes(*keys, *(part.codes for part in parts))
            is_shared = _has_several_parcels(deeds, parcels)
            for is_plain in plain:
                is_shared &= np.bincount(deeds, is_plain)[deeds] > 0
            shared |= is_shared
    return has_deed & shared


def _has_several_parcels(deeds: IntArray, parcels: IntArray) -> BoolArray:
    first_parcels = parcels[is_first_in_group(deeds)]
    return np.asarray(np.bincount(deeds, parcels != first_parcels[deeds])[deeds] > 0)


def _comparisons(codes: IntArray, texts: TextArray) -> list[_Spellings]:
    """Return three comparisons: in full, without any prefix, and without prefix or punctuation."""
    is_number = np.asarray(pc.ascii_is_decimal(texts))
    others = pc.utf8_upper(texts.filter(~is_number))
    numbers = pc.utf8_ltrim(texts, "0")

    def compare(keys: TextArray, is_plain: BoolArray | None = None) -> _Spellings:
        key_codes = factorize_text(pc.replace_with_mask(numbers, ~is_number, keys))[0]
        by_row = np.append(key_codes, -1)[codes]
        return _Spellings(by_row, None if is_plain is None else np.append(is_plain, False)[codes])

    # "Bk 0012, p. 7a" becomes "BK12-P7-A".
    dashed = pc.replace_substring_regex(others, r"0*(\d+)[^\pL\d]*|[^\pL\d]+", r"\1-")
    dashed = pc.utf8_trim(pc.replace_substring_regex(dashed, r"(\pL)-", r"\1"), "-")
    in_full = unprefixed = run_together = compare(dashed)
    has_prefix = match_regex(texts, r"\pL.*\d")
    if has_prefix.any() and not has_prefix.all():
        bare = pc.replace_substring_regex(dashed, r"\pL+(\d)", r"\1")
        unprefixed = compare(bare, is_plain=~has_prefix)
    if is_number.any() and match_regex(others, r"\d\D+\d").any():
        digits = pc.utf8_ltrim(pc.replace_substring_regex(others, r"^\D+|[^\pL\d]+", ""), "0")
        run_together = compare(digits, is_plain=is_number)
    return [in_full, unprefixed, run_together]


def deed_column_sets(table: Table, names: Sequence[str]) -> list[tuple[str, ...]]:
    """Return each set of these columns that identifies a deed, such as a book and a page.

    There are several if an office changed from books to instrument numbers. Columns that are
    filled in the same rows go together.
    """
    rows = np.arange(0, len(table), len(table) // _MAX_ROWS_COMPARED + 1)
    codes = {name: _deed_codes(table.column(name).take(rows).text) for name in names}
    sets: list[list[str]] = []
    for name in (name for name in names if np.any(codes[name] >= 0)):
        for columns in sets:
            filled = np.array([codes[name], codes[columns[0]]]) >= 0
            if filled.all(axis=0).sum() >= _SAME_ROWS * filled.any(axis=0).sum():
                columns.append(name)
                break
        else:
            sets.append([name])

    def distinct_share(columns: Sequence[str], among: Sequence[str]) -> float:
        filled = np.all([codes[name] >= 0 for name in among], axis=0)
        deeds = group_codes(*(codes[name][filled] for name in columns))
        return float(deeds.max(initial=0) + 1) / max(len(deeds), 1)

    # A book alone, or a page alone, is shared by many deeds.
    whole = [columns for columns in sets if distinct_share(columns, columns) > 0.5]
    if sets and not whole:
        whole = [[name for columns in sets for name in columns]]
    results = []
    for columns in whole:  # a combined "Book and page" makes the two others needless
        best = max(columns, key=lambda name: distinct_share([name], columns))
        is_enough = distinct_share([best], columns) == distinct_share(columns, columns)
        results.append((best,) if is_enough and len(columns) > 2 else tuple(columns))
    return results


def _deed_codes(cells: TextArray) -> IntArray:
    """Return a code for each cell's text, or -1 if it names no deed."""
    codes, texts = factorize_text(cells)
    return np.where(np.append(match_regex(texts, _NO_DEED), True)[codes], -1, codes)
