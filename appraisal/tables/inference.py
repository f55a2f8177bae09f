"""Decide a column's kind from all of its cells."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import FloatArray, IntArray, TextArray
from appraisal.tables import dates, numbers
from appraisal.tables.column import Column, no_values
from appraisal.tables.levels import TRUTHS, count_codes
from appraisal.tables.names import suggests
from appraisal.tables.options import DateOrder, DecimalMark, Kind, ReadOptions
from appraisal.tables.text import NO_VALUE, distinct, is_coded, matches, tidy

# A few mistyped cells leave a column its kind. They are reported wherever they would be used.
_SHARE_OF_KIND = 0.8
_SHARE_OF_BINARY = 0.995
_SAMPLE_ROWS = 500
_CODE = r"^(0\d+|\d{16,})$"
_DATE_LIKE = r"^[^$]*\d[-/.]\d+[-/.]\d|^\d{1,4}[-/]\d{2,4}$|\dT\d|(?i)^[\d\W]*[a-z]{3,9}[\W]*\d"


@dataclass(frozen=True)
class Habits:
    """How the file as a whole is written, for the columns that do not show it themselves."""

    options: ReadOptions
    decimal: DecimalMark | None = "point"
    date_order: DateOrder | None = None


# For cells that were rewritten as plain numbers and ISO dates, however each file spelt them.
PLAIN = Habits(ReadOptions(decimal="point"))


def infer_column(name: str, cells: TextArray, habits: Habits, kind: Kind | None = None) -> Column:
    """Type a column of tidied text, as the given kind if the user has chosen one."""
    kind = kind or habits.options.types.get(name)
    if cells.null_count == len(cells):
        return Column(name, kind or "text", no_values(len(cells)), cells)
    column = _plain_numbers(name, cells, habits) if kind != "boolean" else None
    if column is None:
        column = _written_out(name, cells, habits, kind)
    if column.kind in ("date", "boolean"):
        return column
    digits = np.isfinite(column.values).sum() if kind == "date" or suggests(name, "any date") else 0
    if kind == "date" or (not kind and digits > len(cells) / 2):
        dated = Column(name, "date", dates.days_from_numbers(column.values), cells)
        if np.isfinite(dated.values).sum() < _SHARE_OF_KIND * digits:  # perhaps 05152010
            dated = _dates(name, cells, habits)
        if kind or np.isfinite(dated.values).sum() >= _SHARE_OF_KIND * digits:
            return dated
    codes = suggests(name, "id") or (suggests(name, "code") and column.unreadable().any())
    kind = kind or ("text" if codes else column.kind)
    return column if kind == column.kind else replace(column, kind=kind, spelling=cells)


def _plain_numbers(name: str, cells: TextArray, habits: Habits) -> Column | None:
    """Most columns are digits and perhaps a point, and one cast reads them."""
    if is_coded(cells):
        codes, spellings = distinct(cells)
        if (each := _plain_numbers(name, spellings, habits)) is None:
            return None
        values = np.append(each.values, np.nan)[codes]
        return Column(name, each.kind, values, None if each.spelling is None else cells)
    whole = pc.all(pc.ascii_is_decimal(cells)).as_py()
    if not whole and (habits.options.decimal or habits.decimal) != "point":
        return None
    try:
        cells[:100].cast(pa.float64())  # failing on all the cells is slow
        values = np.asarray(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    if np.isfinite(values).sum() + cells.null_count < len(cells):
        return None
    digits = cells if whole else cells.filter(pc.ascii_is_decimal(cells))
    longest = pc.max(pc.binary_length(digits)).as_py() or 0
    if longest > 15 or (longest > 1 and _has_leading_zero(digits)):
        return Column(name, "text", values, cells)
    return Column(name, "number", values, None if whole else cells)


def _has_leading_zero(digits: TextArray) -> bool:
    padded = pc.and_(pc.starts_with(digits, "0"), pc.greater(pc.binary_length(digits), 1))
    return bool(padded.true_count)


def _dates(name: str, cells: TextArray, habits: Habits) -> Column:
    codes, spellings = distinct(cells)
    order = habits.options.date_order or dates.evident_date_order(spellings) or habits.date_order
    days = np.append(dates.read_dates(spellings, order or "month-first"), np.nan)[codes]
    return Column(
        name, "date", days, cells, None if order else dates.order_question(name, spellings)
    )


def _written_out(name: str, cells: TextArray, habits: Habits, chosen: Kind | None) -> Column:
    codes, spellings = distinct(cells)
    counts = count_codes(codes, len(spellings))
    filled = max(counts[~matches(spellings, NO_VALUE)].sum(), 1)
    enough = _SHARE_OF_KIND * filled

    def spread(found: IntArray, values: FloatArray) -> FloatArray:
        if np.isnan(values).all():
            return no_values(len(cells))
        by_spelling = np.full(len(spellings) + 1, np.nan)
        by_spelling[found] = values
        return by_spelling[codes]

    words = matches(spellings, rf"(?i)^({'|'.join(TRUTHS)})$")
    if chosen == "boolean" or (not chosen and counts[words].sum() > filled / 2):
        found = np.flatnonzero(words | matches(spellings, "^[01]$"))
        truths = [TRUTHS.get(w.casefold(), w) for w in spellings.take(found).to_pylist()]
        # With a real third level, such as P for partly, it is text. Its Y and N still count.
        binary = chosen or counts[found].sum() >= _SHARE_OF_BINARY * filled
        values = spread(found, np.array(truths, np.float64))
        return Column(name, "boolean" if binary else "text", values, cells)

    date_like = counts[matches(spellings, _DATE_LIKE)].sum()
    if (chosen == "date" and date_like) or (not chosen and date_like >= enough):
        dated = _dates(name, cells, habits)
        if chosen or (np.isfinite(dated.values).sum() >= enough and not suggests(name, "id")):
            return dated

    found = np.flatnonzero(~matches(spellings, r"[A-DF-Za-df-z]"))
    some = spellings.take(found)
    mark = habits.options.decimal or numbers.evident_decimal_mark(some) or habits.decimal
    values = numbers.read_numbers(some, mark or "point")
    numeric = counts[found][np.isfinite(values)].sum() >= enough
    kind: Kind = "number" if numeric and not matches(some, _CODE).any() else "text"
    question = None if mark else numbers.decimal_question(name, some)
    return Column(name, kind, spread(found, values), cells, question)


def file_decimal_mark(columns: Sequence[TextArray]) -> DecimalMark | None:
    return numbers.evident_decimal_mark(_sample(columns, r"^[^A-Za-z]+$"))


def file_date_order(columns: Sequence[TextArray]) -> DateOrder | None:
    return dates.evident_date_order(_sample(columns, r"^\d\d?[-/.]\d\d?[-/.](19|20)\d\d"))


def _sample(columns: Sequence[TextArray], pattern: str) -> TextArray:
    """The first cells of the columns that mostly match. A code such as 1,2 in text is no proof."""
    heads = [tidy(column[:_SAMPLE_ROWS]).drop_null() for column in columns]
    alike = [head for head in heads if matches(head, pattern).sum() >= _SHARE_OF_KIND * len(head)]
    return pa.concat_arrays([pa.array([], pa.string()), *alike]).unique()
