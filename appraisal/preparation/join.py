"""Add another file's columns to each row. No row is lost, and none is doubled."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal import formatting
from appraisal.arrays import IntArray, TextArray
from appraisal.errors import AppraisalError
from appraisal.tables.column import Column
from appraisal.tables.groups import group_codes, is_first
from appraisal.tables.limits import check_shape
from appraisal.tables.names import best_named, suggests
from appraisal.tables.table import Table
from appraisal.tables.text import distinct, joined

_EXAMPLES = 5


@dataclass(frozen=True)
class Join:
    keys: tuple[tuple[str, str], ...]  # a column of the main file, and its match in the other
    repair: bool = False  # match keys whatever their leading zeros and punctuation
    # Of a parcel's several records, the one largest in this column speaks for it; else the first.
    largest: str | None = None
    total: tuple[str, ...] = ()  # columns added up over those records; land must not be one


@dataclass(frozen=True)
class MatchReport:
    rows: int
    matched: int
    unmatched_examples: tuple[str, ...]
    other_rows: int
    other_unused: int
    with_several: int  # rows that match more than one distinct record
    repairable: int  # more rows that a repair would match
    cause: str

    @property
    def unmatched(self) -> int:
        return self.rows - self.matched

    @property
    def doubtful_key(self) -> bool:
        return self.with_several > self.matched / 2

    @property
    def rate(self) -> float:
        return self.matched / self.rows


@dataclass(frozen=True)
class _Matches:
    main: IntArray  # each main row's key, numbered as the other file's; -1 if it is not there
    other: IntArray  # -1 for a blank key


def suggest_join(main: Table, other: Table) -> Join:
    """On the parcel ids, or failing that on the columns that the files share by name."""
    ours, theirs = (best_named(list(table.names), "id") for table in (main, other))
    parts = [best_named(list(main.names), part) for part in ("borough", "map", "block", "lot")]
    shared = [(name, own) for name in parts if name and (own := other.find(name))]
    area = _living_area(other)
    keys = [(ours, theirs)] if ours and theirs else shared or [(main.names[0], other.names[0])]
    return Join(tuple(keys[:3]), largest=area, total=(area,) if area else ())


def _living_area(table: Table) -> str | None:
    names = [name for name in table.names if not suggests(name, "land")]
    while (best := best_named(names, "living area")) and table.column(best).kind != "number":
        names.remove(best)
    return best


def _key_text(table: Table, names: list[str], zeros: bool, punctuation: bool) -> TextArray:
    """The flags say what to disregard. Case always is. Blank if every part is."""
    parts = []
    for name in names:
        column = table.column(name)
        cells = pc.utf8_upper(column.clean_text if column.kind == "date" else column.text)
        if punctuation:
            cells = pc.replace_substring_regex(cells, r"\.0+$|[^\pL\pN]", "")
        if zeros:
            bare = pc.ascii_ltrim(cells, "0")
            cells = pc.if_else(pc.equal(bare, ""), pc.utf8_slice_codeunits(cells, 0, 1), bare)
        parts.append(cells)
    whole = joined(*parts, between="\x1f")
    return pc.if_else(pc.equal(whole, "\x1f" * (len(parts) - 1)), None, whole)


def _match(main: Table, other: Table, plan: Join, zeros: bool, punctuation: bool) -> _Matches:
    ours, theirs = map(list, zip(*plan.keys, strict=True))
    sides = (other, theirs), (main, ours)
    codes = distinct(pa.concat_arrays([_key_text(*side, zeros, punctuation) for side in sides]))[0]
    keys, found = np.split(codes, [len(other)])
    return _Matches(np.where(found <= keys.max(initial=-1), found, -1), keys)


def _matches(main: Table, other: Table, plan: Join) -> _Matches:
    exact = _match(main, other, plan, False, False)
    return _repaired(exact, _match(main, other, plan, True, True)) if plan.repair else exact


def _repaired(exact: _Matches, loose: _Matches) -> _Matches:
    """A repair never overrides an exact match, nor picks between two keys that it makes alike."""
    rows = np.flatnonzero(is_first(exact.other) & (loose.other >= 0))
    alone = rows[np.bincount(loose.other[rows])[loose.other[rows]] == 1]
    exact_of = np.full(len(exact.other) + 1, -1)
    exact_of[loose.other[alone]] = exact.other[alone]
    return _Matches(np.where(exact.main >= 0, exact.main, exact_of[loose.main]), exact.other)


def _records(other: Table, keys: IntArray) -> IntArray:
    """The rows that have a key, less those that only repeat another under a new record number."""
    rows = np.flatnonzero(keys >= 0)
    several = rows[np.bincount(keys[rows])[keys[rows]] > 1]
    alike = keys[several]
    for name in (name for name in other.names if not suggests(name, "record number")):
        if not len(several):  # so that the other columns need not be loaded
            return rows
        alike = group_codes(alike, other.glance(name).take(several).likeness())
        tied = np.bincount(alike)[alike] > 1
        several, alike = several[tied], alike[tied]
    return rows[~np.isin(rows, several[~is_first(group_codes(alike))])] if len(several) else rows


def match_report(main: Table, other: Table, plan: Join) -> MatchReport:
    found = _matches(main, other, plan)
    return _report(main, other, plan, found, _records(other, found.other))


def _report(main: Table, other: Table, plan: Join, found: _Matches, rows: IntArray) -> MatchReport:
    matched = found.main >= 0
    records = np.bincount(found.other[rows], minlength=1)
    repaired, cause = matched, ""
    if not (plan.repair or matched.all()):
        repaired = _repaired(found, _match(main, other, plan, True, True)).main >= 0
    if repaired.sum() > matched.sum():
        by_zeros = np.sum(repaired & (_match(main, other, plan, True, False).main >= 0))
        cause = (
            "one file's ids have lost their leading zeros"
            if by_zeros == repaired.sum()
            else "the files punctuate or pad their ids differently"
        )
    unmatched = main.take(np.flatnonzero(~matched)[:1000])
    examples = joined(*(unmatched.column(name).text for name, _ in plan.keys), between="-").unique()
    return MatchReport(
        rows=len(main),
        matched=int(matched.sum()),
        unmatched_examples=tuple(key or "(blank)" for key in examples[:_EXAMPLES].to_pylist()),
        other_rows=len(other),
        other_unused=int(np.sum(~np.isin(found.other, found.main[matched]))),
        with_several=int(np.sum(records[found.main[matched]] > 1)),
        repairable=int(repaired.sum() - matched.sum()),
        cause=cause,
    )


def records_column(other_name: str) -> str:
    """The column that counts each row's matches; 0 marks a row with none."""
    return f"Records in {other_name}"


def join_tables(main: Table, other: Table, other_name: str, plan: Join) -> Table:
    found = _matches(main, other, plan)
    rows = _records(other, found.other)
    report = _report(main, other, plan, found, rows)
    if not report.matched:
        raise AppraisalError("No row matches. Check that the keys hold the same ids in both files.")
    keys, slots = found.other[rows], len(other) + 1  # the spare slot is where -1 lands
    size = other.column(plan.largest).numbers()[rows] if plan.largest else np.zeros(len(rows))
    order = np.lexsort((-rows, np.nan_to_num(size, nan=-np.inf)))
    speaker = np.full(slots, -1)
    speaker[keys[order]] = rows[order]  # the last written, which is the largest, stays
    source, counts = speaker[found.main], np.bincount(keys, minlength=slots)[found.main]
    matching = [own for _, own in plan.keys]
    added = {
        f"{name} ({other_name})" if main.find(name) else name: name
        for name in other.names
        if name not in matching and not _says_the_same(main, other, name, source)
    }
    check_shape(len(main), len(main.names) + len(added))

    def make(name: str) -> Column:
        if name not in added:
            return Column(name, "number", counts.astype(np.float64))
        column = other.glance(added[name])
        taken = replace(column.take_or_blank(source), name=name)
        if column.name not in plan.total:
            return taken
        sums = np.bincount(keys, np.nan_to_num(column.numbers()[rows]), slots)[found.main]
        summed = (counts > 1) & ~np.isnan(taken.values)
        total = Column(name, "number", np.where(summed, sums, taken.values))
        return replace(total, spelling=pc.if_else(summed, total.text, taken.text))

    joined_table = main.deriving([*added, records_column(other_name)], make)
    if plan.repair:
        joined_table = joined_table.with_columns(_fuller_keys(main, other, plan, source))
    return joined_table.noting(_notes(report, other_name, plan))


def _says_the_same(main: Table, other: Table, name: str, source: IntArray) -> bool:
    if not main.find(name):
        return False
    rows = np.flatnonzero(source >= 0)
    ours, theirs = main.column(name).take(rows), other.glance(name).take(source[rows])
    if ours.spelling is None and theirs.spelling is None and ours.kind == theirs.kind:
        return np.array_equal(ours.values, theirs.values, equal_nan=True)
    return bool(ours.text.equals(theirs.text))


def _fuller_keys(main: Table, other: Table, plan: Join, source: IntArray) -> list[Column]:
    """Of two spellings of an id, the longer has kept its zeros."""
    columns = []
    for name, own in plan.keys:
        ours, theirs = main.column(name), other.column(own).take_or_blank(source)
        longer = pc.greater(pc.binary_length(theirs.text), pc.binary_length(ours.text))
        if longer.true_count:
            text = pc.if_else(longer.fill_null(False), theirs.text, ours.text)
            columns.append(replace(ours, kind="text", spelling=text))
    return columns


def _notes(report: MatchReport, other_name: str, plan: Join) -> list[str]:
    on = formatting.comma_list([name for name, _ in plan.keys])
    repaired = ", whatever the leading zeros and punctuation" if plan.repair else ""
    notes = [
        f"Joined to {other_name} on {on}{repaired}: {report.matched:,} of {report.rows:,} rows "
        f"matched ({report.rate:.1%}). The rest are kept, with blanks."
    ]
    if report.with_several:
        which = f"with the largest {plan.largest}" if plan.largest else "that comes first"
        totals = f", with {formatting.comma_list(plan.total)} added up over them all" * bool(
            plan.total
        )
        notes.append(
            f"Rows that match several records: {report.with_several:,}. "
            f"Each takes the record {which}{totals}."
        )
    return notes
