"""Add another file's columns to each row: a left join in which no row is lost or doubled."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal import formatting
from appraisal.arrays import IntArray, TextArray
from appraisal.dictionary.applying import apply_dictionary
from appraisal.dictionary.definitions import NO_DICTIONARY, DataDictionary
from appraisal.dictionary.meanings import Meaning
from appraisal.dictionary.names import MATCH_COUNT_PREFIX
from appraisal.errors import AppraisalError
from appraisal.tables.column import Column
from appraisal.tables.groups import group_codes, is_first_in_group
from appraisal.tables.limits import check_shape
from appraisal.tables.table import Table
from appraisal.tables.text import factorize_text, join_text

MAX_JOIN_KEYS = 3


@dataclass(frozen=True)
class JoinPlan:
    """How to match two files, and what to do where a row matches several records."""

    keys: tuple[tuple[str, str], ...]  # a column of the main file, and its match in the other
    repair: bool = False  # match keys whatever their leading zeros and punctuation
    largest: str | None = None  # take the record that is largest in this column; else the first
    total: tuple[str, ...] = ()  # columns to sum over the records; land must not be one


@dataclass(frozen=True)
class MatchReport:
    """How well a join's keys match."""

    rows: int
    matched: int
    unmatched_examples: tuple[str, ...]
    other_rows: int
    other_unmatched: int
    multiple_matches: int  # rows that match more than one distinct record
    repairable: int  # more rows that a repair would match
    cause: str  # why those do not match now
    ambiguous: int = 0  # unmatched rows whose key is that of several parcels, such as a condo's lot

    @property
    def unmatched(self) -> int:
        return self.rows - self.matched

    @property
    def key_is_doubtful(self) -> bool:
        return self.multiple_matches > self.matched / 2

    @property
    def rate(self) -> float:
        return self.matched / self.rows


@dataclass(frozen=True)
class _KeyCodes:
    """Each row's key in both files, numbered in order of appearance in the other file."""

    main: IntArray  # -1 if the other file lacks the key
    other: IntArray  # -1 for a blank key


def _key_text(table: Table, names: list[str], no_zeros: bool, no_punctuation: bool) -> TextArray:
    """Return each row's key in uppercase. It is blank if all of its parts are."""
    parts = []
    for name in names:
        column = table.column(name)
        cells = pc.utf8_upper(column.clean_text if column.kind == "date" else column.text)
        if no_punctuation:
            cells = pc.replace_substring_regex(cells, r"\.0+$|[^\pL\pN]", "")
        if no_zeros:  # but a key of only zeros keeps one
            bare = pc.ascii_ltrim(cells, "0")
            cells = pc.if_else(pc.equal(bare, ""), pc.utf8_slice_codeunits(cells, 0, 1), bare)
        parts.append(cells)
    keys = join_text(*parts, separator="\x1f")
    return pc.if_else(pc.equal(keys, "\x1f" * (len(parts) - 1)), None, keys)


def _encode_keys(
    main: Table, other: Table, plan: JoinPlan, no_zeros: bool = False, no_punctuation: bool = False
) -> _KeyCodes:
    other_keys = _key_text(other, [name for _, name in plan.keys], no_zeros, no_punctuation)
    main_keys = _key_text(main, [name for name, _ in plan.keys], no_zeros, no_punctuation)
    codes, _ = factorize_text(pa.concat_arrays([other_keys, main_keys]))
    other_codes, main_codes = np.split(codes, [len(other)])
    in_other = main_codes <= other_codes.max(initial=-1)
    return _KeyCodes(np.where(in_other, main_codes, -1), other_codes)


def _repair_keys(main: Table, other: Table, plan: JoinPlan, exact: _KeyCodes) -> _KeyCodes:
    """Match the unmatched rows without zeros or punctuation, if that leaves only one candidate."""
    loose = _encode_keys(main, other, plan, no_zeros=True, no_punctuation=True)
    rows = np.flatnonzero(is_first_in_group(exact.other) & (loose.other >= 0))
    unambiguous = rows[np.bincount(loose.other[rows])[loose.other[rows]] == 1]
    exact_by_loose = np.full(len(exact.other) + 1, -1)
    exact_by_loose[loose.other[unambiguous]] = exact.other[unambiguous]
    return _KeyCodes(np.where(exact.main >= 0, exact.main, exact_by_loose[loose.main]), exact.other)


def _distinct_records(other: Table, dictionary: DataDictionary, keys: IntArray) -> IntArray:
    """Return the rows that have a key, less those that repeat another under a new record number."""
    rows = np.flatnonzero(keys >= 0)
    # The suspects are rows that agree with another row in the key and in every column so far.
    suspects = rows[np.bincount(keys[rows])[keys[rows]] > 1]
    groups = keys[suspects]
    for name in other.names:
        if len(suspects) and dictionary[name].meaning is not Meaning.RECORD_NUMBER:
            groups = group_codes(groups, other.column_uncached(name).take(suspects).equality_keys())
            still_tied = np.bincount(groups)[groups] > 1
            suspects = suspects[still_tied]
            groups = groups[still_tied]
    if not len(suspects):
        return rows
    return rows[~np.isin(rows, suspects[~is_first_in_group(group_codes(groups))])]


def _keys_of_several_parcels(
    other: Table, dictionary: DataDictionary, plan: JoinPlan, keys: IntArray
) -> IntArray:
    """Return the keys whose records are told apart only by an address that the join does not use.

    Those are different parcels, and not one parcel's buildings, so none of them can be chosen.
    """
    key_names = [name for _, name in plan.keys]
    unused = [
        n for n in dictionary.roles.id if n in dictionary.address_columns and n not in key_names
    ]
    if not unused:
        return np.empty(0, np.intp)
    parcels = group_codes(keys, *(other.column(name).equality_keys() for name in unused))
    parcel_keys = keys[is_first_in_group(parcels) & (keys >= 0)]
    return np.flatnonzero(np.bincount(parcel_keys) > 1)


def match_report(
    main: Table, other: Table, plan: JoinPlan, dictionary: DataDictionary = NO_DICTIONARY
) -> MatchReport:
    """Return how well the plan's keys match, without joining. `dictionary` is the other file's."""
    return _match(main, other, plan, dictionary)[2]


def _match(
    main: Table, other: Table, plan: JoinPlan, dictionary: DataDictionary
) -> tuple[_KeyCodes, IntArray, MatchReport]:
    """Return the key codes, the other file's distinct records, and the report."""
    codes = _encode_keys(main, other, plan)
    if plan.repair:
        codes = _repair_keys(main, other, plan, codes)
    records = _distinct_records(other, dictionary, codes.other)
    matched_if_repaired = codes.main >= 0
    if not (plan.repair or matched_if_repaired.all()):
        matched_if_repaired = _repair_keys(main, other, plan, codes).main >= 0
    ambiguous = np.isin(codes.main, _keys_of_several_parcels(other, dictionary, plan, codes.other))
    codes = _KeyCodes(np.where(ambiguous, -1, codes.main), codes.other)
    matched = codes.main >= 0
    matched_if_repaired &= ~ambiguous
    repairable = int(matched_if_repaired.sum() - matched.sum())
    cause = ""
    if repairable:
        cause = "the files punctuate or pad their ids differently"
        if (_encode_keys(main, other, plan, no_zeros=True).main[matched_if_repaired] >= 0).all():
            cause = "one file's ids have lost their leading zeros"
    unmatched = main.take(np.flatnonzero(~matched)[:1000])
    examples = join_text(*(unmatched.column(name).text for name, _ in plan.keys), separator="-")
    records_per_key = np.bincount(codes.other[records], minlength=1)
    report = MatchReport(
        rows=len(main),
        matched=int(matched.sum()),
        unmatched_examples=tuple(key or "(blank)" for key in examples.unique()[:5].to_pylist()),
        other_rows=len(other),
        other_unmatched=int(np.sum(~np.isin(codes.other, codes.main[matched]))),
        multiple_matches=int(np.sum(records_per_key[codes.main[matched]] > 1)),
        repairable=repairable,
        cause=cause,
        ambiguous=int(ambiguous.sum()),
    )
    return codes, records, report


def match_count_column(other_name: str) -> str:
    """Return the name of the column that counts each row's matches in the other file."""
    return MATCH_COUNT_PREFIX + other_name


def qualified_name(name: str, other_name: str) -> str:
    """Return the name that the other file's column gets, if the main file has one so named."""
    return f"{name} ({other_name})"


def join_tables(
    main: Table,
    other: Table,
    other_name: str,
    plan: JoinPlan,
    dictionary: DataDictionary = NO_DICTIONARY,
) -> Table:
    """Return the main table with the other's columns, which are blank where nothing matches.

    `dictionary` is the other file's. A cell that it calls unknown is not the largest, nor summed.
    """
    codes, records, report = _match(main, other, plan, dictionary)
    known = apply_dictionary(other, dictionary)
    if not report.matched:
        raise AppraisalError("No row matches. Check that the keys hold the same ids in both files.")
    record_keys = codes.other[records]
    slots = len(other) + 1  # one for each key, and a last one for the code -1
    size = known.column(plan.largest).numbers()[records] if plan.largest else np.zeros(len(records))
    # Each key keeps the record assigned last: the largest, and among equals the first in the file.
    order = np.lexsort((-records, np.nan_to_num(size, nan=-np.inf)))
    record_by_key = np.full(slots, -1)
    record_by_key[record_keys[order]] = records[order]
    source_rows = record_by_key[codes.main]
    match_counts = np.bincount(record_keys, minlength=slots)[codes.main]
    key_names = [name for _, name in plan.keys]
    source_names = {
        qualified_name(name, other_name) if main.find(name) else name: name
        for name in other.names
        if name not in key_names and not _duplicates_main_column(main, other, name, source_rows)
    }
    check_shape(len(main), len(main.names) + len(source_names))

    def load(name: str) -> Column:
        if name not in source_names:
            return Column(name, "number", match_counts.astype(np.float64))
        source = other.column_uncached(source_names[name])
        column = replace(source.take_or_blank(source_rows), name=name)
        if source.name not in plan.total:
            return column
        amounts = known.column(source.name).numbers()
        sums = np.bincount(record_keys, np.nan_to_num(amounts[records]), slots)[codes.main]
        is_sum = (match_counts > 1) & ~np.isnan(amounts[source_rows])
        total = Column(name, "number", np.where(is_sum, sums, column.values))
        return Column(name, "number", total.values, pc.if_else(is_sum, total.text, column.text))

    table = main.with_lazy_columns([*source_names, match_count_column(other_name)], load)
    if plan.repair:
        table = table.with_columns(_restore_keys(main, other, plan, source_rows))
    return table.with_notes(_describe_join(report, other_name, plan))


def _duplicates_main_column(main: Table, other: Table, name: str, source_rows: IntArray) -> bool:
    """Return whether both files have the column, with the same cells in every matched row."""
    if not main.find(name):
        return False
    rows = np.flatnonzero(source_rows >= 0)
    first = main.column(name).take(rows)
    second = other.column_uncached(name).take(source_rows[rows])
    if first.raw_text is None and second.raw_text is None and first.kind == second.kind:
        return np.array_equal(first.values, second.values, equal_nan=True)
    return bool(first.text.equals(second.text))


def _restore_keys(main: Table, other: Table, plan: JoinPlan, source_rows: IntArray) -> list[Column]:
    """Return the key columns with the longer spelling of each id, which has kept its zeros."""
    columns = []
    for main_name, other_name in plan.keys:
        column = main.column(main_name)
        other_text = other.column(other_name).take_or_blank(source_rows).text
        is_longer = pc.greater(pc.binary_length(other_text), pc.binary_length(column.text))
        if is_longer.true_count:
            text = pc.if_else(is_longer.fill_null(False), other_text, column.text)
            columns.append(replace(column, kind="text", raw_text=text))
    return columns


def _describe_join(report: MatchReport, other_name: str, plan: JoinPlan) -> list[str]:
    keys = formatting.comma_list([name for name, _ in plan.keys])
    if plan.repair:
        keys += ", ignoring leading zeros and punctuation"
    notes = [
        f"Joined to {other_name} on {keys}: {report.matched:,} of {report.rows:,} rows "
        f"matched ({report.rate:.1%}). The rest are kept, with blanks."
    ]
    if report.ambiguous:
        notes.append(
            f"Rows left blank because their key is that of several parcels: {report.ambiguous:,}. "
            "To match a condominium's units, add the address or the unit as a second key."
        )
    if report.multiple_matches:
        choice = f"with the largest {plan.largest}" if plan.largest else "that comes first"
        if plan.total:
            choice += f", with {formatting.comma_list(plan.total)} added up over them all"
        notes.append(
            f"Rows that match several records: {report.multiple_matches:,}. "
            f"Each takes the record {choice}."
        )
    if report.key_is_doubtful:
        notes.append(
            "Most rows match several records, so the key may not identify a parcel. If those "
            "are different parcels, such as a condominium's units, join again on other keys."
        )
    return notes
