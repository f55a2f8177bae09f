"""Find the rows that summarize other rows: totals, subtotals and statistics such as the median."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import BoolArray, FloatArray, IntArray, TextArray
from appraisal.tables.inference import LocaleHints, infer_column
from appraisal.tables.text import has_digits, is_plain_code, match_regex, trim_cells

_TOTALS_REASON = "is a totals row"
_STATISTICS_REASON = "is a row of statistics"
_TOTAL = r"(sub[- ]?)?totals?"
_STATISTIC = (
    r"sum|average|avg|mean|median|count|min(imum)?|max(imum)?|(st(d|andard)?)[. ]*dev(iation)?"
    r"|cod|cov|prd|prb"
)
_SUBJECT = r"(sales?|prices?|values?|ratios?|records?|parcels?|rows?|amount|assessed|all|of)"
_BEFORE = r"((grand|overall|report|page|weighted|wtd\.?|record|sales?|parcel|row)[- ]?)?"
_LABEL = (
    rf"(?i)^[\s*]*({_BEFORE}({_TOTAL}|{_STATISTIC})\.?( {_SUBJECT})*|(number|no\.?|#)( {_SUBJECT})+"
    rf"|[\d,]+ (sales|records|parcels|rows))[\s*]*([:=(].*| (for|by) .*)?$|\s{_TOTAL}:?$"
)
# These also name a group, as in Excel's "North Average". They need a blank in the row as well.
_GROUP_LABEL = rf"(?i)^[\s*]*{_BEFORE}{_TOTAL}\b|\s({_STATISTIC}):?$"
_AMOUNT = r"^[-+($€£\s]*[\d.,\s]*\d[.)%]?$"
_DATE = r"\d[-/.]\w+[-/.]\d|^\d{4}-\d\d$"
_SAMPLE_ROWS = 1_000
# A row is judged by at most this many rows above it, so that a file read in chunks agrees.
_LOOKBACK_ROWS = 1_000
_MIN_ROWS_TO_EXCEED = 20
_MIN_TOTAL = 100  # smaller numbers, such as bedrooms, often add up by chance


class _Content(Enum):
    AMOUNTS = auto()
    CODES = auto()  # text with digits: ids, dates, addresses
    WORDS = auto()


@dataclass(frozen=True)
class _ColumnUse:
    """What the records hold in one column."""

    content: _Content
    is_usually_filled: bool
    is_distinct: bool
    identifies: bool  # an id, address or date, which a record has and a summary lacks


def summary_reason(label: str) -> str | None:
    """Return why a row with this label is set aside, or None if it is no summary's label."""
    return _reason(label) if re.search(_LABEL, label[:200]) else None


def _reason(label: str) -> str:
    return _TOTALS_REASON if re.search(r"(?i)total|\bsum\b", label) else _STATISTICS_REASON


class SummaryFinder:
    """Finds the summary rows of one file, which it may be given a chunk at a time."""

    def __init__(self, hints: LocaleHints) -> None:
        self._hints = hints
        self._uses: list[_ColumnUse] = []
        self._rows_above: list[TextArray] = []

    def find(
        self, columns: Sequence[TextArray], first_cells: TextArray, is_last: bool
    ) -> dict[int, str]:
        """Return each summary's reason by index. `first_cells` are the leftmost filled cells."""
        if not self._uses:
            sample = np.flatnonzero(first_cells[: 2 * _SAMPLE_ROWS].is_valid())[:_SAMPLE_ROWS]
            self._uses = [
                _describe(_take(column, sample), index == 0) for index, column in enumerate(columns)
            ]
        arrays = [first_cells, *columns]
        offset = len(self._rows_above[0]) if self._rows_above else 0
        if offset:
            arrays = list(map(_concatenate, self._rows_above, arrays))
        if not is_last:
            self._rows_above = [_last_rows(array) for array in arrays]
        rows = _Rows(arrays[0], list(zip(arrays[1:], self._uses, strict=True)))
        reasons = _find_summaries(rows, self._hints, is_last)
        return {index - offset: reason for index, reason in reasons.items() if index >= offset}


def _concatenate(above: TextArray, cells: TextArray) -> TextArray:
    chunks = cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells]
    return pa.chunked_array([above, *chunks])


def _last_rows(cells: TextArray) -> TextArray:
    last = cells[-_LOOKBACK_ROWS:]
    return last.combine_chunks() if isinstance(last, pa.ChunkedArray) else last


def _take(column: TextArray, rows: IntArray) -> TextArray:
    """Return the trimmed cells of ascending rows. Slicing first spares joining a long column."""
    if not len(rows):
        return pa.array([], pa.string())
    return trim_cells(column[rows[0] : rows[-1] + 1].take(rows - rows[0]))


def _describe(sample: TextArray, is_first: bool) -> _ColumnUse:
    filled = sample.drop_null()
    half = len(filled) / 2
    content = _Content.CODES if has_digits(filled).sum() > half else _Content.WORDS
    if match_regex(filled, _AMOUNT).sum() > half >= match_regex(filled, _DATE).sum():
        content = _Content.AMOUNTS
    is_usually_filled = len(filled) > len(sample) / 2
    is_distinct = len(filled.unique()) > half
    if content is _Content.CODES:
        identifies = is_distinct or match_regex(filled, _DATE).sum() > half
    else:
        identifies = content is _Content.AMOUNTS and is_first and is_distinct
    return _ColumnUse(content, is_usually_filled, is_distinct, identifies and is_usually_filled)


@dataclass(frozen=True)
class _Rows:
    """The rows to search, by column."""

    first_cells: TextArray
    columns: list[tuple[TextArray, _ColumnUse]]

    def filled(self) -> BoolArray:
        return np.asarray(self.first_cells.is_valid())

    def has_blank(self, rows: IntArray) -> BoolArray:
        """Return which of the rows leave blank a column that records fill."""
        blank = np.zeros(len(rows), bool)
        for column, use in self.columns:
            if use.is_usually_filled and not blank.all():
                blank |= np.asarray(_take(column, rows).is_null())
        return blank

    def unidentified(self) -> IntArray:
        """Return the rows with no id, address or date. In a file with none, those with a blank."""
        identifying = [column for column, use in self.columns if use.identifies]
        if not identifying:
            blank = np.zeros(len(self.first_cells), bool)
            for column in [column for column, use in self.columns if use.is_usually_filled][:3]:
                blank |= np.asarray(trim_cells(column).is_null())
            return np.flatnonzero(blank & self.filled())
        rows = np.flatnonzero(~has_digits(identifying[0]) & self.filled())
        for column in identifying[1:]:
            rows = rows[~has_digits(_take(column, rows))]
        return rows


def _find_summaries(rows: _Rows, hints: LocaleHints, is_last: bool) -> dict[int, str]:
    unidentified = rows.unidentified()
    reasons = _labeled_first(rows) | _labeled_anywhere(rows, unidentified)
    if is_last and not any(use.identifies for _, use in rows.columns):
        reasons |= _labeled_at_end(rows)
    labeled = np.array(list(reasons), np.intp)
    suspects = _without_own_text(rows, np.setdiff1d(unidentified, labeled))
    filled = np.flatnonzero(rows.filled())
    # A last row may total or count the ids as well, so it is a suspect even if it has one.
    if is_last and len(filled) > 5 and filled[-1] not in reasons and rows.has_blank(filled[-1:])[0]:
        suspects = np.union1d(suspects, _without_own_text(rows, filled[-1:]))
    if len(suspects):
        totals = _adding_up(rows, suspects, labeled, hints)
        reasons |= dict.fromkeys(totals.tolist(), _TOTALS_REASON)
    return reasons


def _labeled_first(rows: _Rows) -> dict[int, str]:
    """Return the rows that start with a label where an id belongs, or with a total's label."""
    indices = np.flatnonzero(~is_plain_code(rows.first_cells))
    indices = indices[match_regex(rows.first_cells.take(indices), f"{_LABEL}|{_GROUP_LABEL}")]
    if not len(indices):
        return {}
    labels = _take(rows.first_cells, indices)
    is_label = match_regex(labels, _LABEL)
    # Among words, "Average" may be a grade and "Max" an owner, so only "total" counts.
    is_total = is_label & match_regex(labels, "(?i)total")
    is_summary = is_total & (is_total.sum() < rows.filled().sum() / 2)
    first_column, use = rows.columns[0]
    if use.content is not _Content.WORDS:
        in_first_column = np.asarray(_take(first_column, indices).is_valid())
        is_summary |= in_first_column & is_label
        if use.identifies:
            is_summary |= in_first_column & rows.has_blank(indices)
    return _reasons(indices[is_summary], labels.filter(is_summary))


def _labeled_anywhere(rows: _Rows, unidentified: IntArray) -> dict[int, str]:
    """Return the rows without an id or date that have a label which no record has as a level."""
    reasons: dict[int, str] = {}
    for column, use in rows.columns if len(unidentified) else ():
        cells = _take(column, unidentified)
        is_summary = match_regex(cells, f"{_LABEL}|{_GROUP_LABEL}")
        if not is_summary.any():
            continue
        others = np.delete(np.arange(len(column)), unidentified)
        is_summary &= ~np.asarray(pc.is_in(cells, _take(column, others).unique()))
        if use.content is _Content.WORDS:
            is_summary &= rows.has_blank(unidentified)
        reasons |= _reasons(unidentified[is_summary], cells.filter(is_summary))
    return reasons


def _labeled_at_end(rows: _Rows) -> dict[int, str]:
    """Return the labeled rows that end a file which has no ids or dates to tell them by."""
    labels = rows.first_cells.drop_null()
    start = int(np.max(np.flatnonzero(~match_regex(labels, _LABEL)), initial=-1)) + 1
    last = labels[start:]
    is_level = pc.any(pc.is_in(last, labels[:start].unique())).as_py()
    if not start or is_level or match_regex(last, "(?i)^(average|avg)$").all():
        return {}
    return _reasons(np.flatnonzero(rows.filled())[start:], last)


def _reasons(indices: IntArray, labels: TextArray) -> dict[int, str]:
    return dict(zip(indices.tolist(), map(_reason, labels.to_pylist()), strict=True))


def _without_own_text(rows: _Rows, suspects: IntArray) -> IntArray:
    """Return the suspects whose only text is their group's name, which the row above has too."""
    filled = np.flatnonzero(rows.filled())
    for column, use in rows.columns:
        if use.content is _Content.AMOUNTS or not len(suspects):
            continue
        cells = _take(column, suspects)
        if use.identifies:
            has_own_text = has_digits(cells)
        else:
            above = _take(column, filled[np.maximum(filled.searchsorted(suspects) - 1, 0)])
            is_repeat = np.asarray(pc.equal(cells, above).fill_null(False))
            has_own_text = np.asarray(cells.is_valid()) & ~is_repeat
        suspects = suspects[~has_own_text]
    return suspects


def _adding_up(rows: _Rows, suspects: IntArray, labeled: IntArray, hints: LocaleHints) -> IntArray:
    """Return the suspects that hold a sum of the records above, and no figure of their own."""
    start = max(int(suspects[0]) - _LOOKBACK_ROWS, 0)
    window = np.arange(start, suspects[-1] + 1)
    positions = suspects - start
    is_break = np.isin(window, np.union1d(suspects, labeled))
    is_record = rows.filled()[window] & ~is_break
    # A group starts at the top, after a summary, or after an empty row.
    group_starts = np.append(0, np.flatnonzero(~is_record) + 1)
    sums, copies, own_figures = np.zeros((3, len(suspects)), int)
    for column, use in rows.columns:
        if use.content is _Content.AMOUNTS and _take(column, suspects).null_count < len(suspects):
            values = infer_column("", _take(column, window), hints, "number").values
            evidence = _weigh_amounts(values, is_record, group_starts, positions, use.is_distinct)
            sums += evidence[0]
            copies += evidence[1]
            own_figures += evidence[2]
    is_total = (sums > 0) & ((own_figures == 0) | (sums > own_figures + 1))
    if is_total.any():  # only then is a copy of the record above taken for a group of one
        is_total |= (copies > 0) & (own_figures == 0)
    return np.compress(is_total, suspects)


def _weigh_amounts(
    values: FloatArray,
    is_record: BoolArray,
    group_starts: IntArray,
    positions: IntArray,
    is_distinct: bool,
) -> tuple[BoolArray, BoolArray, BoolArray]:
    """Return whether each position holds a sum of several records, of one, or its own figure.

    A mean, a count, a group's code and a fraction such as a ratio are none of these.
    """
    amounts = np.where(is_record, np.nan_to_num(values), 0)
    running_sum = np.append(0, amounts.cumsum())
    running_count = np.append(0, is_record.cumsum())
    running_nonzero = np.append(0, (amounts != 0).cumsum())
    value, sum_above = values[positions], running_sum[positions]
    rounding = np.where(np.abs(value) > 10_000, 1.01, 0.01)
    sums_at_starts = np.sort(running_sum[group_starts])
    lowest = sums_at_starts.searchsorted(sum_above - value - rounding)
    is_sum = sums_at_starts.searchsorted(sum_above - value + rounding) > lowest
    # A total of more rows than are in view, or of some that are missing, exceeds the sum in view.
    top = np.maximum(positions - _LOOKBACK_ROWS, 0)
    in_view = running_nonzero[positions] - running_nonzero[top]
    is_sum |= (in_view >= _MIN_ROWS_TO_EXCEED) & (value >= sum_above - running_sum[top])

    last_record = np.maximum.accumulate(np.where(is_record, np.arange(len(values)), 0))[positions]
    is_copy = value == values[last_record]
    is_explained = is_sum | (np.floor(value) != value) | (is_copy & (not is_distinct))
    for first in (group_starts[group_starts.searchsorted(last_record, "right") - 1], top):
        count = running_count[positions] - running_count[first]
        mean = (sum_above - running_sum[first]) / np.maximum(count, 1)
        is_explained |= (value == count) | (np.abs(value - mean) <= 0.5)
    is_large_sum = is_sum & (value > _MIN_TOTAL)
    return is_large_sum & ~is_copy, is_large_sum & is_copy, ~is_explained
