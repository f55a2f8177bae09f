"""The data audit: duplicate rows, suspect cells, and a summary of each column."""

import datetime as dt
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

import numpy as np

from appraisal import formatting
from appraisal.arrays import BoolArray, FloatArray, IntArray, TextArray
from appraisal.dictionary.contents import EARLIEST_YEAR_BUILT
from appraisal.dictionary.definitions import ColumnDefinition, DataDictionary
from appraisal.dictionary.labels import label_level
from appraisal.dictionary.meanings import NEVER_ZERO, PLACES, SIZES, Meaning
from appraisal.dictionary.quantities import is_placeholder_of_nines
from appraisal.tables.column import Column
from appraisal.tables.dates import date_to_day, day_to_date
from appraisal.tables.groups import group_codes, is_first_in_group
from appraisal.tables.levels import MAX_CATEGORY_LEVELS, count_codes, normalize_label
from appraisal.tables.table import Table
from appraisal.tables.text import factorize_text, join_text

_MAX_PLACEHOLDERS = 6  # more different values than this, such as many early dates, are real ones
_SPARKLINE_BARS = 24
_QUANTILES = np.array([0.005, 0.5, 0.995])  # the sparkline's ends, and the median
_MAX_VALUES_NAMED = 4
# Numbers that only name something, so none of them is too large or too small.
_LABELS = PLACES | {
    Meaning.PARCEL_ID,
    Meaning.HOUSE_NUMBER,
    Meaning.APARTMENT,
    Meaning.RECORD_NUMBER,
    Meaning.IDENTIFIER,
    Meaning.VALIDITY,
    Meaning.DEED,
    Meaning.SALE_FACT,
    Meaning.PROPERTY_CLASS,
}
_MAX_DEGREES = {Meaning.LATITUDE: 90, Meaning.LONGITUDE: 180}
_WORD_FOR_BLANK = re.compile(r"no dat(a)?|unknown|unk|missing|not available|n/a|\?")


class AuditCode(Enum):
    """Each problem that the audit looks for, with its description."""

    DUPLICATE_ROW = "rows that repeat an earlier row"
    DUPLICATE_ID = "rows that repeat a parcel id"
    UNKNOWN = "taken as unknown"
    NOT_A_NUMBER = "not a number"
    NOT_A_DATE = "not a date"
    NOT_YES_OR_NO = "not a yes or no"
    FUTURE_DATE = "in the future"
    NO_DATE = "a placeholder for no date"
    WORD_FOR_BLANK = "a word for blank"
    SPACING = "the same as a more common level, except for spaces"
    OFF_THE_MAP = "not on the map"
    ZERO = "zero, which often stands for unknown"
    IMPOSSIBLE_YEAR = "not a possible year"
    NEGATIVE = "negative"
    NINES = "a placeholder such as 9999"
    EXTREME = "far beyond all the others"


_UNREADABLE = {"date": AuditCode.NOT_A_DATE, "boolean": AuditCode.NOT_YES_OR_NO}
_MEANS_UNKNOWN = (AuditCode.NO_DATE, AuditCode.WORD_FOR_BLANK, AuditCode.ZERO, AuditCode.NINES)


@dataclass(frozen=True)
class SuspectCells:
    """The cells of one column that have one problem."""

    code: AuditCode
    rows: IntArray  # positions in the table
    placeholders: tuple[str, ...]  # the levels to recode to blank, if they only mean "unknown"


def find_suspect_cells(column: Column, definition: ColumnDefinition) -> list[SuspectCells]:
    """Return a column's problems. Each cell is reported once, for the first that it has."""
    suspects = []
    reported = np.zeros(len(column), bool)
    for code, mask in _checks(column, definition):
        rows = np.flatnonzero(mask & ~reported)
        if len(rows):
            levels = column.take(rows).levels().labels if code in _MEANS_UNKNOWN else ()
            placeholders = levels if len(levels) <= _MAX_PLACEHOLDERS else ()
            suspects.append(SuspectCells(code, rows, placeholders))
            reported[rows] = True
    return suspects


def _checks(column: Column, definition: ColumnDefinition) -> Iterator[tuple[AuditCode, BoolArray]]:
    values = column.values
    yield AuditCode.UNKNOWN, column.unknown()
    yield _UNREADABLE.get(column.kind, AuditCode.NOT_A_NUMBER), column.unreadable()
    if column.kind == "date":
        yield AuditCode.FUTURE_DATE, values > date_to_day(dt.date.today())
        yield AuditCode.NO_DATE, values <= date_to_day(dt.date(1900, 1, 1))
    elif column.kind == "text":
        codes, spellings = column.factorize()  # a blank's code is -1, which picks the last False
        if len(spellings) <= MAX_CATEGORY_LEVELS:
            levels = [normalize_label(spelling) for spelling in spellings.to_pylist()]
            words = [bool(_WORD_FOR_BLANK.fullmatch(level)) for level in levels]
            if any(words):
                yield AuditCode.WORD_FOR_BLANK, np.array([*words, False])[codes]
            variants = _spacing_variants(levels, codes)
            if any(variants):
                yield AuditCode.SPACING, np.array([*variants, False])[codes]
    elif column.kind == "number" and not definition.is_code and definition.meaning not in _LABELS:
        yield from _number_checks(column, definition)


def _number_checks(
    column: Column, definition: ColumnDefinition
) -> Iterator[tuple[AuditCode, BoolArray]]:
    values, meaning = column.values, definition.meaning
    if meaning in _MAX_DEGREES:
        beyond = np.abs(values) > _MAX_DEGREES[meaning]
        is_in_degrees = 2 * np.count_nonzero(beyond) < np.count_nonzero(~np.isnan(values))
        yield AuditCode.OFF_THE_MAP, (beyond & is_in_degrees) | (values == 0)
        return
    # Under a lower limit, a zero that is left is real: in a class with no lots, or typed in.
    if meaning in NEVER_ZERO and definition.minimum is None:
        yield AuditCode.ZERO, values == 0
    if meaning is Meaning.YEAR_BUILT:
        is_late = values > dt.date.today().year + 2
        yield AuditCode.IMPOSSIBLE_YEAR, (values < EARLIEST_YEAR_BUILT) | is_late
        return
    if meaning in SIZES or np.count_nonzero(values < 0) < 0.02 * len(values):
        yield AuditCode.NEGATIVE, values < 0
    ascending = column.sorted_numbers()
    yield AuditCode.NINES, values >= _nines_placeholder(ascending)
    yield AuditCode.EXTREME, values > _largest_plausible(ascending)


def _spacing_variants(levels: list[str], codes: IntArray) -> list[bool]:
    """Mark levels such as "Brick / Frame" beside a more common "Brick/Frame"."""
    unspaced = [level.replace(" ", "") for level in levels]
    if len(set(unspaced)) == len(set(levels)):
        return []
    usual: dict[str, str] = {}
    for index in np.argsort(-count_codes(codes, len(levels)), kind="stable").tolist():
        usual.setdefault(unspaced[index], levels[index])
    return [usual[key] != level for key, level in zip(unspaced, levels, strict=True)]


def _nines_placeholder(ascending: FloatArray) -> float:
    """Return the largest value if it is a placeholder such as 9999, or else infinity."""
    largest = ascending[-1:].max(initial=0)
    second = ascending[: ascending.searchsorted(largest)][-1:].max(initial=0)
    return largest if is_placeholder_of_nines(largest, second) else np.inf


def _largest_plausible(ascending: FloatArray) -> float:
    """Return the last of the top values before a jump of over 2.5 times: 11 bedrooms, before 33."""
    positive = ascending[ascending.searchsorted(0, "right") :]
    if len(positive) < 30:
        return np.inf
    top = positive[-min(len(positive) // 100 + 1, 10) - 1 :]
    jumps = np.flatnonzero(top[1:] > 2.5 * top[:-1])
    return top[jumps[0]] if len(jumps) else np.inf


def _find_duplicates(
    table: Table, parcel_ids: TextArray, dictionary: DataDictionary
) -> dict[AuditCode, IntArray]:
    """Return the rows that repeat an earlier id, and those that repeat all but a record number."""
    groups = factorize_text(parcel_ids)[0].astype(np.int64)
    repeated_ids = np.flatnonzero(~is_first_in_group(group_codes(groups)))
    rows = np.flatnonzero(np.isin(groups, groups[repeated_ids]))
    for name in table.names:  # each column splits the groups, and a row left alone drops out
        if len(rows) and dictionary[name].meaning is not Meaning.RECORD_NUMBER:
            cells = table.column_uncached(name).as_written.take(rows).equality_keys()
            codes = group_codes(groups[rows], cells)
            groups[rows] = codes
            rows = rows[np.bincount(codes)[codes] > 1]
    repeated_rows = rows[~is_first_in_group(group_codes(groups[rows]))]
    return {AuditCode.DUPLICATE_ROW: repeated_rows, AuditCode.DUPLICATE_ID: repeated_ids}


@dataclass(frozen=True)
class AuditFinding:
    """One problem in one column, with examples."""

    column: str  # empty for whole rows
    code: AuditCode
    count: int
    examples: tuple[str, ...]
    placeholders: tuple[str, ...] = ()
    unknown_values: str = ""  # a list of what the cells that are taken as unknown hold


@dataclass(frozen=True)
class ColumnAudit:
    """A summary of one column."""

    name: str
    kind: str
    blank_count: int  # as written
    unknown_count: int
    suspect_count: int
    bars: tuple[float, ...]  # heights from 0 to 1: a histogram, or the most common levels
    summary: str


def audit_table(
    table: Table, ids: TextArray, dictionary: DataDictionary
) -> tuple[list[AuditFinding], list[ColumnAudit]]:
    """Return the problems in a table, and a summary of each column. `ids` names the parcels."""
    findings = [
        AuditFinding("", code, len(rows), tuple(ids.take(rows[:3]).to_pylist()))
        for code, rows in _find_duplicates(table, ids, dictionary).items()
        if len(rows)
    ]
    summaries = []
    for column in map(table.column_uncached, table.names):
        suspects = find_suspect_cells(column, dictionary[column.name])
        findings += [_finding(column, cells, ids) for cells in suspects]
        summaries.append(_summarize(column, suspects, dictionary))
    return findings, summaries


def _finding(column: Column, cells: SuspectCells, ids: TextArray) -> AuditFinding:
    written, first = column.as_written, cells.rows[:3]
    quoted = join_text('"', written.take(first).clean_text, '" at ', ids.take(first))
    values = ""
    if cells.code is AuditCode.UNKNOWN:
        distinct = written.take(cells.rows).clean_text.unique()
        named = distinct[:_MAX_VALUES_NAMED].to_pylist()
        values = formatting.comma_list(named, total=len(distinct))
    examples = tuple(quoted.to_pylist())
    return AuditFinding(
        column.name, cells.code, len(cells.rows), examples, cells.placeholders, values
    )


def _summarize(
    column: Column, suspects: list[SuspectCells], dictionary: DataDictionary
) -> ColumnAudit:
    values = column.sorted_numbers() if column.kind in ("number", "date") else np.empty(0)
    if len(values):
        low, median, high = values[np.rint(_QUANTILES * (len(values) - 1)).astype(np.intp)]
        edges = np.histogram_bin_edges([low, high], _SPARKLINE_BARS)[1:-1]
        counts = np.diff([0, *np.clip(values, low, high).searchsorted(edges), len(values)])
        as_text = _format_day if column.kind == "date" else formatting.quantity
        summary = f"{as_text(values[0])} to {as_text(values[-1])}; median {as_text(median)}"
    else:
        levels, counts = column.level_counts()
        summary = formatting.pluralize(len(levels), "level")
        if counts.max(initial=0) > 1:
            level = label_level(column.name, levels[int(counts.argmax())].as_py(), dictionary)
            summary += f"; most common {level[:30]}"
        counts = -np.sort(-counts)[:_SPARKLINE_BARS]
    bars = tuple((counts / counts.max(initial=1)).round(2).tolist())
    unknown = sum(len(cells.rows) for cells in suspects if cells.code is AuditCode.UNKNOWN)
    blank = int(np.count_nonzero(column.blank())) - unknown
    suspect = sum(len(cells.rows) for cells in suspects) - unknown
    return ColumnAudit(column.name, column.kind, blank, unknown, suspect, bars, summary)


def _format_day(day: float) -> str:
    return formatting.long_date(day_to_date(day))
