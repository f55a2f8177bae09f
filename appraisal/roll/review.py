"""The review queue: search, filter and sort a ledger, a page at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import BoolArray, FloatArray, IntArray
from appraisal.roll.ledger import Ledger
from appraisal.roll.schema import NEIGHBORHOOD, Concern, EntrySummary, EntryTag, is_overridden
from appraisal.tables.groups import BLANK_GROUP
from appraisal.tables.levels import Levels, natural_sort_key, normalize_label
from appraisal.tables.text import factorize_text
from appraisal.valuation.amounts import change_from_prior
from appraisal.valuation.outcomes import ValueStatus, has_status
from appraisal.valuation.parcel_rows import is_merged, main_positions

QUEUE_PAGE_SIZE = 50
QUEUE_SORT_KEYS = ("risk", "row", "parcel", "neighborhood", "value", "prior", "change")
_DOWNLOADED = ("parcel", NEIGHBORHOOD, "value", "low", "high", "prior", "risk", "status", "reason")


@dataclass(frozen=True, kw_only=True)
class QueueFilter:
    """Which parcels the queue shows. An empty field lets every parcel through."""

    search: str = ""  # text within the id
    status: str = ""
    cause: str = ""
    neighborhood: str = ""
    concern: Concern | EntryTag | None = None
    class_index: int | None = None
    min_value: float | None = None
    max_value: float | None = None
    min_change: float | None = None  # in percent
    max_change: float | None = None


@dataclass(frozen=True)
class QueuePage:
    """One page of the queue, with the number and total value of all the entries that match."""

    entries: list[EntrySummary]
    matches: int
    total_value: int
    number: int
    pages: int


def ledger_changes(ledger: Ledger) -> FloatArray:
    """Return each entry's change from its prior value."""
    return change_from_prior(ledger.floats("value"), ledger.floats("prior"))


def ledger_neighborhoods(ledger: Ledger) -> Levels:
    codes, spellings = factorize_text(ledger.column(NEIGHBORHOOD))
    return Levels.from_spellings(codes, spellings.to_pylist())


def repeats_unvalued_parcel(ledger: Ledger) -> BoolArray:
    """Return a mask of the unvalued rows whose main row is unvalued too, and stands for them."""
    unvalued = has_status(ledger.column("status"), ValueStatus.UNVALUED)
    positions = np.flatnonzero(np.asarray(ledger.column("shared")))
    repeats = np.zeros(len(unvalued), bool)
    if unvalued[positions].any():
        names = {"row", "main_row", "parcel", "shared", "value", "status"} & {*ledger.column_names}
        main = positions[main_positions(pa.table({n: ledger.take(n, positions) for n in names}))]
        repeats[positions] = unvalued[positions] & unvalued[main] & (main != positions)
    return repeats


def filter_queue(ledger: Ledger, filters: QueueFilter) -> IntArray:
    """Return the positions in the ledger of the entries that match."""
    mask = np.ones(len(ledger.rows), bool)
    if filters.search:
        parcels = pc.ascii_lower(ledger.column("parcel"))
        mask &= np.asarray(pc.match_substring(parcels, pc.ascii_lower(filters.search).as_py()))
    texts = {"status": filters.status, "cause": filters.cause, NEIGHBORHOOD: filters.neighborhood}
    for name, wanted in texts.items():
        if wanted:
            codes, spellings = factorize_text(ledger.column(name))
            labels = [*spellings.to_pylist(), BLANK_GROUP]  # a blank's code is -1
            matches = [normalize_label(label) == normalize_label(wanted) for label in labels]
            mask &= np.array(matches)[codes]
    if ledger.column("value").null_count and filters.concern is not EntryTag.SHARED:
        mask &= ~is_merged(ledger.table(["value", "status"])) & ~repeats_unvalued_parcel(ledger)
    if filters.concern:
        mask &= _has_concern(ledger, filters.concern)
    if filters.class_index is not None:
        mask &= ledger.classes == filters.class_index
    if filters.min_value is not None:
        mask &= ledger.floats("value") >= filters.min_value
    if filters.max_value is not None:
        mask &= ledger.floats("value") <= filters.max_value
    if filters.min_change is not None:
        mask &= 100 * ledger_changes(ledger) >= filters.min_change
    if filters.max_change is not None:
        mask &= 100 * ledger_changes(ledger) <= filters.max_change
    return np.flatnonzero(mask)


def _has_concern(ledger: Ledger, concern: Concern | EntryTag) -> BoolArray:
    if isinstance(concern, Concern):
        bit = 1 << list(Concern).index(concern)
        return np.asarray(np.asarray(ledger.column("concerns")) & bit > 0)
    if concern is EntryTag.OVERRIDDEN:
        return is_overridden(ledger.floats("fixed"), ledger.floats("factor"))
    return np.asarray(ledger.column(concern.name.lower()))


def queue_page(
    ledger: Ledger,
    filters: QueueFilter,
    sort: str = "risk",
    descending: bool = True,
    number: int = 1,
) -> QueuePage:
    """Return the page with that number, or the nearest page that exists."""
    positions = filter_queue(ledger, filters)
    matches = len(positions)
    pages = max(math.ceil(matches / QUEUE_PAGE_SIZE), 1)
    number = min(max(number, 1), pages)
    start = (number - 1) * QUEUE_PAGE_SIZE
    stop = min(start + QUEUE_PAGE_SIZE, matches)
    keys = _sort_keys(ledger, sort, positions, descending)
    if sort == "parcel" and descending:  # text cannot be negated, so count from the end
        on_page = _partial_argsort(keys, matches - stop, matches - start)[::-1]
    else:
        on_page = _partial_argsort(keys, start, stop)
    rows = ledger.rows[positions[on_page]]
    entries = ledger.entries(rows, EntrySummary.arrow_schema().names)
    summaries = EntrySummary.from_table(entries.take(np.searchsorted(entries["row"], rows)))
    total = pc.sum(ledger.column("value").take(positions)).as_py() or 0
    return QueuePage(summaries, matches, total, number, pages)


def sort_queue(ledger: Ledger, filters: QueueFilter, sort: str, descending: bool) -> IntArray:
    """Return the positions of all the entries that match, in the order of the pages."""
    positions = filter_queue(ledger, filters)
    order = np.asarray(pc.sort_indices(_sort_keys(ledger, sort, positions, descending)))
    return np.asarray(positions[order[::-1] if sort == "parcel" and descending else order])


def queue_download(ledger: Ledger, positions: IntArray, block_rows: int) -> Iterator[pa.Table]:
    """Yield the queue's columns for those positions, in blocks of about `block_rows`."""
    table = ledger.table(_DOWNLOADED)
    changes = ledger_changes(ledger)
    concerns = np.asarray(ledger.column("concerns"))
    for block in np.array_split(positions, len(positions) // block_rows + 1):
        patterns, codes = np.unique(concerns[block], return_inverse=True)
        labels = pa.array([", ".join(Concern.from_bits(bits)) for bits in patterns], pa.string())
        percents = pa.array((100 * changes[block]).round(2), from_pandas=True)
        rows = table.take(block).add_column(_DOWNLOADED.index("risk"), "change, %", percents)
        yield rows.append_column("concerns", labels.take(codes))


def _sort_keys(ledger: Ledger, sort: str, positions: IntArray, descending: bool) -> pa.Array:
    """Return keys to sort in ascending order. A missing figure comes last in either direction."""
    if sort == "parcel":
        return ledger.column(sort).take(positions)
    if sort == "neighborhood":
        levels = ledger_neighborhoods(ledger)
        order = sorted(range(len(levels.labels)), key=lambda i: natural_sort_key(levels.labels[i]))
        keys = np.append(np.argsort(order), np.nan)[levels.codes[positions]]
    elif sort == "change":
        keys = ledger_changes(ledger)[positions]
    else:
        keys = ledger.floats(sort)[positions]
    return pa.array(np.where(np.isnan(keys), np.inf, -keys if descending else keys))


def _partial_argsort(keys: pa.Array, start: int, stop: int) -> IntArray:
    """Return the slice `start:stop` of a stable argsort, sorting only the keys in that range."""
    if start >= stop:
        return np.empty(0, np.intp)
    ends = [start, stop - 1]
    if pa.types.is_string(keys.type):
        low, high = keys.take([pc.partition_nth_indices(keys, pivot=i)[i].as_py() for i in ends])
    else:
        low, high = np.partition(np.asarray(keys), ends)[ends]
    below = np.asarray(pc.less(keys, low))
    between = np.flatnonzero(~below & np.asarray(pc.less_equal(keys, high)))
    order: IntArray = between[np.asarray(pc.sort_indices(keys.take(between)))]
    return order[start - below.sum() :][: stop - start]
