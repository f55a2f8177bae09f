"""What is odd in a table, column by column."""

import datetime as dt
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from appraisal import formatting
from appraisal.arrays import BoolArray, FloatArray, IntArray, TextArray
from appraisal.tables.column import Column
from appraisal.tables.dates import date_of, day_of
from appraisal.tables.groups import group_codes, is_first
from appraisal.tables.levels import MOST_LEVELS, count_codes, fold
from appraisal.tables.names import suggests
from appraisal.tables.table import Table
from appraisal.tables.text import distinct, joined

_MOST_STAND_INS = 6  # many different early dates are real ones
_BARS = 24
_SPAN = np.array([0.005, 0.5, 0.995])  # the histogram's ends, and the median
_STANDS_FOR_BLANK = re.compile(r"no dat(a)?|unknown|unk|missing|not available|n/a|\?")
_STAND_INS = _NO_DATE, _WORD, _ZERO, _NINES = (
    "a placeholder for no date",
    "a word for blank",
    "zero, which often stands for unknown",
    "a placeholder such as 9999",
)


@dataclass(frozen=True)
class Oddity:
    what: str
    rows: IntArray  # positions in the table

    def stand_ins(self, column: Column) -> tuple[str, ...]:
        """The levels to recode to blank, if these cells only stand for an unknown."""
        levels = column.take(self.rows).levels().labels if self.what in _STAND_INS else ()
        return levels if len(levels) <= _MOST_STAND_INS else ()


def oddities(column: Column) -> list[Oddity]:
    """Each cell is reported once, for the first thing that is wrong with it."""
    found, seen = [], np.zeros(len(column), bool)
    for what, rows in _checks(column):
        if (fresh := rows & ~seen).any():
            found.append(Oddity(what, np.flatnonzero(fresh)))
            seen |= fresh
    return found


def _checks(column: Column) -> Iterator[tuple[str, BoolArray]]:
    name, values, today = column.name, column.values, dt.date.today()
    yield f"not a {'yes or no' if column.kind == 'boolean' else column.kind}", column.unreadable()
    if column.kind == "date":
        yield "in the future", values > day_of(today)
        yield _NO_DATE, values <= day_of(dt.date(1900, 1, 1))
    elif column.kind == "text":
        codes, spellings = column.spellings()
        if len(spellings) <= MOST_LEVELS:
            words = [bool(_STANDS_FOR_BLANK.fullmatch(fold(s))) for s in spellings.to_pylist()]
            if any(words):
                yield _WORD, np.array([*words, False])[codes]
            if any(twins := _spaced_otherwise(spellings.to_pylist(), codes)):
                yield "like a commoner level but for spaces", np.array([*twins, False])[codes]
    elif column.kind != "number" or suggests(name, "code") or suggests(name, "record number"):
        return
    elif suggests(name, "latitude") or suggests(name, "longitude"):
        limit = 90 if suggests(name, "latitude") else 180
        yield "not on the map", (np.abs(values) > limit) | (values == 0)
    elif suggests(name, "year built"):
        yield _ZERO, values == 0
        yield "not a possible year", (values < 1600) | (values > today.year + 2)
    else:
        if size := suggests(name, "size") or suggests(name, "whole area"):
            yield _ZERO, values == 0
        if size or np.count_nonzero(values < 0) < 0.02 * len(values):
            yield "negative", values < 0
        ordered = column.sorted_numbers()
        yield _NINES, values >= _placeholder(ordered)
        yield "far beyond all the others", values > _before_a_gap(ordered)


def _spaced_otherwise(spellings: list[str], codes: IntArray) -> list[bool]:
    """Such as "Brick / Frame" beside "Brick/Frame", which a model takes for two levels."""
    levels, usual = list(map(fold, spellings)), dict[str, str]()
    if len({level.replace(" ", "") for level in levels}) == len(set(levels)):
        return []
    for at in np.argsort(-count_codes(codes, len(levels)), kind="stable").tolist():
        usual.setdefault(levels[at].replace(" ", ""), levels[at])
    return [usual[level.replace(" ", "")] != level for level in levels]


def _placeholder(ordered: FloatArray) -> float:
    """The largest, if it is all nines and well clear of the rest."""
    top = ordered[-1:].max(initial=0)
    rest = ordered[: ordered.searchsorted(top)][-1:].max(initial=0)
    return top if re.fullmatch(r"9{2,}", f"{top:.0f}") and top > 1.5 * rest > 0 else np.inf


def _before_a_gap(ordered: FloatArray) -> float:
    """Where the step up to the few largest more than doubles: 11 bedrooms, then 33."""
    positive = ordered[ordered.searchsorted(0, "right") :]
    if len(positive) < 30:
        return np.inf
    top = positive[-min(len(positive) // 100 + 1, 10) - 1 :]
    gaps = np.flatnonzero(top[1:] > 2.5 * top[:-1])
    return top[gaps[0]] if len(gaps) else np.inf


def duplicate_rows(table: Table, parcels: TextArray) -> tuple[IntArray, IntArray]:
    """Rows that repeat an earlier one in all but its record number; and those that repeat an id."""
    ids = distinct(parcels)[0].astype(np.int64)
    repeats = np.flatnonzero(~is_first(group_codes(ids)))
    rows = np.flatnonzero(np.isin(ids, ids[repeats]))
    for name in table.names:  # each column narrows the suspects
        if len(rows) and not suggests(name, "record number"):
            cells = table.glance(name).take(rows).likeness()
            ids[rows] = codes = group_codes(ids[rows], cells)
            rows = rows[np.bincount(codes)[codes] > 1]
    return rows[~is_first(group_codes(ids[rows]))], repeats


@dataclass(frozen=True)
class Distribution:
    bars: tuple[float, ...]  # heights from 0 to 1: a histogram, or the commonest levels
    summary: str


def distribution(column: Column) -> Distribution:
    if column.kind in ("number", "date") and len(values := column.sorted_numbers()):
        low, middle, high = values[np.rint(_SPAN * (len(values) - 1)).astype(np.intp)]
        edges = np.histogram_bin_edges([low, high], _BARS)[1:-1]
        counts = np.diff([0, *np.clip(values, low, high).searchsorted(edges), len(values)])
        show = date_of if column.kind == "date" else formatting.quantity
        summary = f"{show(values[0])} to {show(values[-1])}; median {show(middle)}"
    else:
        levels, counts = column.tally()
        summary = formatting.pluralize(len(levels), "level")
        if counts.max(initial=0) > 1:
            summary += f"; commonest {levels[int(counts.argmax())].as_py()[:30]}"
        counts = -np.sort(-counts)[:_BARS]
    return Distribution(tuple((counts / counts.max(initial=1)).round(2).tolist()), summary)


@dataclass(frozen=True)
class Finding:
    column: str  # empty for whole rows
    what: str
    count: int
    examples: tuple[str, ...]
    stand_ins: tuple[str, ...] = ()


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
            first, stand_ins = oddity.rows[:3], oddity.stand_ins(column)
            cells = joined('"', column.take(first).clean_text, '" at ', parcels.take(first))
            examples = tuple(cells.to_pylist())
            findings.append(
                Finding(column.name, oddity.what, len(oddity.rows), examples, stand_ins)
            )
        blank, odd = (
            int(np.count_nonzero(column.blank())),
            sum(len(oddity.rows) for oddity in found),
        )
        columns.append(ColumnAudit(column.name, column.kind, blank, odd, distribution(column)))
    return Audit(len(table), tuple(findings), tuple(columns))
