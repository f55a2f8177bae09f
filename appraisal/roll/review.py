"""The review queue: search, filter and sort a ledger, a page at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import BoolArray, FloatArray, IntArray
from appraisal.roll.ledger import Ledger, records_of
from appraisal.roll.risk import CONCERNS
from appraisal.tables.groups import BLANK_GROUP
from appraisal.tables.levels import Levels, fold, natural_order
from appraisal.tables.text import distinct
from appraisal.valuation.cells import floats
from appraisal.valuation.totals import is_merged

PAGE_SIZE = 50
SORTS = ("risk", "row", "parcel", "neighbourhood", "value", "prior", "change")
_SHOWN = ("parcel", "neighbourhood", "value", "low", "high", "prior", "status", "reason", "risk")
_MARKED = ("concerns", "fixed", "factor", "accepted", "edited", "shared")


@dataclass(frozen=True, kw_only=True)
class Query:
    """An empty field lets every parcel through."""

    search: str = ""  # within the id
    status: str = ""
    cause: str = ""
    neighbourhood: str = ""
    concern: str = ""  # one of CONCERNS or MARKS
    part: int | None = None
    least_value: float | None = None
    most_value: float | None = None
    least_change: float | None = None  # in percent
    most_change: float | None = None


@dataclass(frozen=True)
class Page:
    entries: list[dict[str, Any]]
    matches: int
    total_value: int
    number: int

    @property
    def pages(self) -> int:
        return max(-(-self.matches // PAGE_SIZE), 1)


def changes_in(ledger: Ledger) -> FloatArray:
    prior = floats(ledger.column("prior"))
    return floats(ledger.column("value")) / np.where(prior > 0, prior, np.nan) - 1


def areas_in(ledger: Ledger) -> Levels:
    codes, spellings = distinct(ledger.column("neighbourhood"))
    return Levels.from_spellings(codes, spellings.to_pylist())


def matching(ledger: Ledger, query: Query) -> IntArray:
    """Positions in the ledger."""
    wanted = np.ones(len(ledger.rows), bool)
    if query.search:
        parcels = pc.ascii_lower(ledger.column("parcel"))
        wanted &= np.asarray(pc.match_substring(parcels, pc.ascii_lower(query.search).as_py()))
    for name in ("status", "cause", "neighbourhood"):
        if content := getattr(query, name):
            codes, spellings = distinct(ledger.column(name))
            labels = [*spellings.to_pylist(), BLANK_GROUP]
            wanted &= np.array([fold(label) == fold(content) for label in labels])[codes]
    if ledger.column("value").null_count and query.concern != "shared":
        wanted &= ~is_merged(ledger.table(["value", "status"]))
    if query.concern:
        wanted &= _concerned(ledger, query.concern)
    if query.part is not None:
        wanted &= np.asarray(ledger.column("part")) == query.part
    for name in ("value", "change"):
        least, most = getattr(query, f"least_{name}"), getattr(query, f"most_{name}")
        if least is not None or most is not None:
            found = floats(ledger.column(name)) if name == "value" else 100 * changes_in(ledger)
            wanted &= found >= (-np.inf if least is None else least)
            wanted &= found <= (np.inf if most is None else most)
    return np.flatnonzero(wanted)


def _concerned(ledger: Ledger, concern: str) -> BoolArray:
    if concern in CONCERNS:
        return np.asarray(
            (np.asarray(ledger.column("concerns")) >> list(CONCERNS).index(concern) & 1) > 0
        )
    if concern == "overridden":
        fixed, factor = (np.asarray(ledger.column(name)) for name in ("fixed", "factor"))
        return np.asarray(~np.isnan(fixed) | (factor != 1))
    return np.asarray(ledger.column(concern))


def queue_page(
    ledger: Ledger, query: Query, sort: str = "risk", descending: bool = True, number: int = 1
) -> Page:
    found = matching(ledger, query)
    number = min(max(number, 1), Page([], len(found), 0, 1).pages)
    first, keys = (number - 1) * PAGE_SIZE, _keys(ledger, sort, found, descending)
    stop = min(first + PAGE_SIZE, len(found))
    if sort == "parcel" and descending:
        shown = _ranks(keys, len(found) - stop, len(found) - first)[::-1]
    else:
        shown = _ranks(keys, first, stop)
    rows = ledger.rows[found[shown]]
    entries = ledger.entries(rows, [*_SHOWN, *_MARKED])
    records = records_of(entries.take(np.searchsorted(entries["row"], rows)))
    total = pc.sum(ledger.column("value").take(found)).as_py() or 0
    return Page(records, len(found), total, number)


def in_order(ledger: Ledger, query: Query, sort: str, descending: bool) -> IntArray:
    """The positions of all that the pages have, as they have them."""
    found = matching(ledger, query)
    order = np.asarray(pc.sort_indices(_keys(ledger, sort, found, descending)))
    return np.asarray(found[order[::-1] if sort == "parcel" and descending else order])


def _keys(ledger: Ledger, sort: str, found: IntArray, descending: bool) -> pa.Array:
    """To sort upward by. A parcel with no figure comes last either way."""
    if sort == "parcel":
        return ledger.column(sort).take(found)
    if sort == "neighbourhood":
        areas = areas_in(ledger)
        order = sorted(range(len(areas.labels)), key=lambda at: natural_order(areas.labels[at]))
        keys = np.append(np.argsort(order), np.nan)[areas.codes[found]]
    else:
        keys = (changes_in(ledger) if sort == "change" else floats(ledger.column(sort)))[found]
    return pa.array(np.where(np.isnan(keys), np.inf, -keys if descending else keys))


def _ranks(keys: pa.Array, first: int, stop: int) -> IntArray:
    """The positions that a stable sort would put there. Only those about the page are sorted."""
    if first >= stop:
        return np.empty(0, np.intp)
    if pa.types.is_string(keys.type):
        ends = [pc.partition_nth_indices(keys, pivot=at)[at].as_py() for at in (first, stop - 1)]
        low, high = keys.take(ends)
    else:
        low, high = np.partition(np.asarray(keys), [first, stop - 1])[[first, stop - 1]]
    below = np.asarray(pc.less(keys, low))
    about = np.flatnonzero(~below & np.asarray(pc.less_equal(keys, high)))
    in_order: IntArray = about[np.asarray(pc.sort_indices(keys.take(about)))]
    return in_order[first - below.sum() :][: stop - first]
