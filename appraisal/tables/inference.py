"""Infer a column's kind from all of its cells, and parse them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import FloatArray, IntArray, TextArray
from appraisal.dictionary.names import names_a_date, names_a_parcel_id, names_a_place_or_class
from appraisal.tables.column import Column, nan_values
from appraisal.tables.dates import WEEKDAY, detect_date_order, read_numeric_dates, read_text_dates
from appraisal.tables.levels import BOOLEAN_WORDS, count_codes
from appraisal.tables.numbers import decimal_mark_ambiguity, detect_decimal_mark, parse_numbers
from appraisal.tables.options import ColumnKind, DateOrder, DecimalMark, ReadOptions
from appraisal.tables.text import MISSING_MARKERS, factorize_text, match_regex, trim_cells

# A few mistyped cells do not change a column's kind. They are reported wherever they are used.
_MIN_SHARE = 0.8
_MIN_BOOLEAN_SHARE = 0.995
_SAMPLE_ROWS = 500
_CODE = r"^(0\d+|\d{16,})$"  # a leading zero, or more digits than a float can hold
_DATE_LIKE = (
    r"^[^$]*\d[-/.]\d+[-/.]\d|^\d{1,4}[-/]\d{2,4}$|\dT\d"
    rf"|(?i)^({WEEKDAY})?[\d\W]*((st|nd|rd|th) )?[a-z]{{3,9}}[\W]*\d"
)


@dataclass(frozen=True)
class LocaleHints:
    """How to parse a file. The user's options come first, then a column's cells, then the rest."""

    options: ReadOptions
    decimal: DecimalMark | None = "point"  # as detected in the whole file; None if in doubt
    date_order: DateOrder | None = None


PLAIN_LOCALE = LocaleHints(ReadOptions(decimal="point"))  # for plain numbers and ISO dates


def infer_column(
    name: str, cells: TextArray, hints: LocaleHints, kind: ColumnKind | None = None
) -> Column:
    """Parse trimmed text as `kind`, or else as the kind in the options, or else as it appears."""
    kind = kind or hints.options.types.get(name)
    if cells.null_count == len(cells):
        return Column(name, kind or "text", nan_values(len(cells)), cells)
    column = None if kind == "boolean" else _parse_plain_numbers(name, cells, hints)
    if column is None:
        column = _parse_formatted(name, cells, hints, kind)
    if column.kind in ("date", "boolean"):
        return column
    if kind == "date" or (not kind and names_a_date(name)):
        numeric_cells = np.isfinite(column.values).sum()
        if kind or numeric_cells > (len(cells) - cells.null_count) / 2:
            stated = hints.options.date_order
            days, ambiguity = read_numeric_dates(name, column.values, stated, hints.date_order)
            if kind or np.isfinite(days).sum() >= _MIN_SHARE * numeric_cells:
                return Column(name, "date", days, cells, ambiguity)
    is_code = names_a_place_or_class(name) and column.unreadable().any()
    kind = kind or ("text" if is_code or names_a_parcel_id(name) else column.kind)
    return column if kind == column.kind else replace(column, kind=kind, raw_text=cells)


def _parse_plain_numbers(name: str, cells: TextArray, hints: LocaleHints) -> Column | None:
    """Parse the usual column of digits and points with one cast. Return None for any other."""
    if isinstance(cells, pa.DictionaryArray):
        codes, uniques = factorize_text(cells)
        parsed = _parse_plain_numbers(name, uniques, hints)
        if parsed is None:
            return None
        values = np.append(parsed.values, np.nan)[codes]
        return Column(name, parsed.kind, values, None if parsed.raw_text is None else cells)
    all_integers = pc.all(pc.ascii_is_decimal(cells)).as_py()
    if not all_integers and (hints.options.decimal or hints.decimal) != "point":
        return None
    try:
        cells[:100].cast(pa.float64())  # fail early, since failing on all the cells is slow
        values = np.asarray(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    if np.isfinite(values).sum() + cells.null_count < len(cells):
        return None
    integers = cells if all_integers else cells.filter(pc.ascii_is_decimal(cells))
    lengths = pc.binary_length(integers)
    zero_padded = pc.and_(pc.starts_with(integers, "0"), pc.greater(lengths, 1))
    if zero_padded.true_count or (pc.max(lengths).as_py() or 0) > 15:  # see _CODE
        return Column(name, "text", values, cells)
    return Column(name, "number", values, None if all_integers else cells)


def _parse_as_dates(name: str, cells: TextArray, hints: LocaleHints) -> Column:
    codes, uniques = factorize_text(cells)
    days, ambiguity = read_text_dates(name, uniques, hints.options.date_order, hints.date_order)
    return Column(name, "date", np.append(days, np.nan)[codes], cells, ambiguity)


def _parse_formatted(
    name: str, cells: TextArray, hints: LocaleHints, kind: ColumnKind | None
) -> Column:
    """Try booleans, then dates, then formatted numbers, parsing each unique text once."""
    codes, uniques = factorize_text(cells)
    counts = count_codes(codes, len(uniques))
    filled = max(counts[~match_regex(uniques, MISSING_MARKERS)].sum(), 1)
    enough = _MIN_SHARE * filled

    def expand_to_rows(indices: IntArray, values: FloatArray) -> FloatArray:
        if np.isnan(values).all():
            return nan_values(len(cells))
        by_code = np.full(len(uniques) + 1, np.nan)
        by_code[indices] = values
        return by_code[codes]

    is_word = match_regex(uniques, rf"(?i)^({'|'.join(BOOLEAN_WORDS)})$")
    if kind == "boolean" or (not kind and counts[is_word].sum() > filled / 2):
        indices = np.flatnonzero(is_word | match_regex(uniques, "^[01]$"))
        words = uniques.take(indices).to_pylist()
        values = np.array([BOOLEAN_WORDS.get(word.casefold(), word) for word in words], np.float64)
        # With a real third level, such as P for partly, it is text. Its Y and N still have values.
        is_boolean = kind or counts[indices].sum() >= _MIN_BOOLEAN_SHARE * filled
        kind = "boolean" if is_boolean else "text"
        return Column(name, kind, expand_to_rows(indices, values), cells)

    date_like = counts[match_regex(uniques, _DATE_LIKE)].sum()
    if (kind == "date" and date_like) or (not kind and date_like >= enough):
        dates = _parse_as_dates(name, cells, hints)
        if kind or (np.isfinite(dates.values).sum() >= enough and not names_a_parcel_id(name)):
            return dates

    indices = np.flatnonzero(~match_regex(uniques, r"[A-DF-Za-df-z]"))  # E may start an exponent
    candidates = uniques.take(indices)
    mark = hints.options.decimal or detect_decimal_mark(candidates) or hints.decimal
    values = parse_numbers(candidates, mark or "point")
    mostly_numbers = counts[indices][np.isfinite(values)].sum() >= enough
    kind = "number" if mostly_numbers and not match_regex(candidates, _CODE).any() else "text"
    ambiguity = None if mark else decimal_mark_ambiguity(name, candidates)
    return Column(name, kind, expand_to_rows(indices, values), cells, ambiguity)


def detect_file_decimal_mark(columns: Sequence[TextArray]) -> DecimalMark | None:
    return detect_decimal_mark(_sample_cells(columns, r"^[^A-Za-z]+$"))


def detect_file_date_order(columns: Sequence[TextArray]) -> DateOrder | None:
    return detect_date_order(_sample_cells(columns, r"^\d\d?[-/.]\d\d?[-/.](19|20)\d\d"))


def _sample_cells(columns: Sequence[TextArray], pattern: str) -> TextArray:
    """Return the first cells of columns that mostly match, since "1,2" in text proves nothing."""
    samples = [pa.array([], pa.string())]
    for column in columns:
        head = trim_cells(column[:_SAMPLE_ROWS]).drop_null()
        if match_regex(head, pattern).sum() >= _MIN_SHARE * len(head):
            samples.append(head)
    return pa.concat_arrays(samples).unique()
