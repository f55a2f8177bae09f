"""What is odd in a table, column by column."""

import datetime as dt
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from appraisal import wording
from appraisal.arrays import BoolArray, FloatArray, IntArray, TextArray
from appraisal.tables.column import Column
from appraisal.tables.dates import date_of, day_of
from appraisal.tables.groups import group_codes, is_first
from appraisal.tables.levels import fold
from appraisal.tables.names import suggests
from appraisal.tables.table import Table
from appraisal.tables.text import distinct, joined

MAX_LEVELS = 3_000
_BARS = 24
_STANDS_FOR_BLANK = re.compile(r"no dat(a)?|unknown|unk|missing|not available|n/a|\?")


@dataclass(frozen=True)
class Oddity:
    column: str
    what: str
    rows: IntArray  # positions in the table


def oddities(column: Column) -> list[Oddity]:
    """Each cell is reported once, for the first thing that is wrong with it."""
    found, seen = [], np.zeros(len(column), bool)
    for what, rows in _checks(column):
        if (fresh := rows & ~seen).any():
            found.append(Oddity(column.name, what, np.flatnonzero(fresh)))
            seen |= fresh
    return found


def _checks(column: Column) -> Iterator[tuple[str, BoolArray]]:
    name, values, today = column.name, column.values, dt.date.today()
    yield f"not a {'yes or no' if column.kind == 'boolean' else column.kind}", column.unreadable()
    if column.kind == "date":
        yield "in the future", values > day_of(today)
        yield "a placeholder for no date", values <= day_of(dt.date(1900, 1, 1))
    elif column.kind == "text":
        codes, spellings = column.spellings()
        if len(spellings) <= MAX_LEVELS:
            words = [bool(_STANDS_FOR_BLANK.fullmatch(fold(s))) for s in spellings.to_pylist()]
            yield "a word for blank", np.array([*words, False])[codes]
    elif column.kind != "number" or suggests(name, "code") or suggests(name, "record number"):
        return
    elif suggests(name, "latitude") or suggests(name, "longitude"):
        limit = 90 if suggests(name, "latitude") else 180
        yield "not on the map", (np.abs(values) > limit) | (values == 0)
    elif suggests(name, "year built"):
        yield "not a possible year", (values < 1600) | (values > today.year + 2)
    else:
        if suggests(name, "size"):
            yield "zero or less", values <= 0
        if np.sum(values < 0) < 0.02 * len(values):
            yield "negative", values < 0
        yield "a placeholder such as 9999", _placeholder(values)
        yield "far beyond all the others", _beyond_a_gap(values)


def _placeholder(values: FloatArray) -> BoolArray:
    top = np.max(values, initial=0, where=~np.isnan(values))
    rest = np.max(values, initial=0, where=values < top)
    nines = re.fullmatch(r"9{2,}", f"{top:.0f}") and top > 1.5 * rest > 0
    return values >= (top if nines else np.inf)


def _beyond_a_gap(values: FloatArray) -> BoolArray:
    """The few largest, if the step up to them more than doubles: 11 bedrooms, then 33."""
    positive = values[values > 0]
    few = min(len(positive) // 100 + 1, 10)
    if len(positive) < 30:
        return np.zeros(len(values), bool)
    top = np.sort(np.partition(positive, -few - 1)[-few - 1 :])
    gaps = np.flatnonzero(top[1:] > 2.5 * top[:-1])
    return values > (top[gaps[0]] if len(gaps) else np.inf)


def duplicate_rows(table: Table, parcels: TextArray) -> tuple[IntArray, IntArray]:
    """Rows that repeat an earlier one in all but its record number; and those that repeat an id."""
    ids = distinct(parcels)[0].astype(np.int64)
    repeats = np.flatnonzero(~is_first(group_codes(ids)))
    rows = np.flatnonzero(np.isin(ids, ids[repeats]))
    for name in table.names:  # each column narrows the suspects
        if len(rows) and not suggests(name, "record number"):
            column = table.glance(name).take(rows)
            cells = column.values if column.spelling is None else column.spellings()[0]
            ids[rows] = codes = group_codes(ids[rows], cells)
            rows = rows[np.bincount(codes)[codes] > 1]
    return rows[~is_first(group_codes(ids[rows]))], repeats


@dataclass(frozen=True)
class Distribution:
    bars: tuple[float, ...]  # heights from 0 to 1: a histogram, or the commonest levels
    summary: str


def distribution(column: Column) -> Distribution:
    values = column.values[~np.isnan(column.values)]
    if column.kind in ("number", "date") and len(values):
        low, middle, high = np.quantile(values, [0.005, 0.5, 0.995], method="nearest")
        counts = np.histogram(np.clip(values, low, high), _BARS)[0]
        show = date_of if column.kind == "date" else wording.figure
        summary = f"{show(values.min())} to {show(values.max())}; median {show(middle)}"
    else:
        codes, spellings = column.spellings()
        counts = np.bincount(codes[codes >= 0], minlength=1)
        commonest = spellings[int(counts.argmax())].as_py()[:30] if len(spellings) else ""
        summary = wording.count(len(spellings), "level")
        summary += f"; commonest {commonest}" if counts.max() > 1 else ""
        counts = -np.sort(-counts)[:_BARS]
    return Distribution(tuple((counts / max(counts.max(), 1)).tolist()), summary)


@dataclass(frozen=True)
class Finding:
    column: str  # empty for whole rows
    what: str
    count: int
    examples: tuple[str, ...]


@dataclass(frozen=True)
class ColumnAudit:
    name: str
    kind: str
    blank: int
    odd: int
    distribution: Distribution


@dataclass(frozen=True)
class Audit:
    rows: int
    findings: tuple[Finding, ...]
    columns: tuple[ColumnAudit, ...]


def audit_table(table: Table, parcels: TextArray) -> Audit:
    findings, columns = [], []
    kinds = ("Rows that repeat an earlier row", "Rows that repeat a parcel id")
    for what, rows in zip(kinds, duplicate_rows(table, parcels), strict=True):
        if len(rows):
            findings.append(Finding("", what, len(rows), tuple(parcels.take(rows[:3]).to_pylist())))
    for column in map(table.glance, table.names):
        found = oddities(column)
        for oddity in found:
            first = oddity.rows[:3]
            cells = joined(
                '"', column.take(first).clean_text, '" at ', parcels.take(first)
            ).to_pylist()
            findings.append(Finding(column.name, oddity.what, len(oddity.rows), tuple(cells)))
        blank, odd = int(column.blank().sum()), sum(len(oddity.rows) for oddity in found)
        columns.append(ColumnAudit(column.name, column.kind, blank, odd, distribution(column)))
    return Audit(len(table), tuple(findings), tuple(columns))
