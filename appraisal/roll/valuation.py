"""Value a whole roll, or just the parcels that a change touches. The two always agree."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import pairwise
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from appraisal.arrays import BoolArray, IntArray
from appraisal.cache import cached
from appraisal.progress import Progress, no_progress, stage_progress
from appraisal.roll.changes import amended
from appraisal.roll.estimates import Valuer
from appraisal.roll.ledger import Ledger, Revision, positions_of
from appraisal.roll.overrides import DECIDED, overlay
from appraisal.roll.plan import Plan
from appraisal.roll.risk import Norms, ranked, surveyed
from appraisal.roll.rules import property_keys, settle, whole_sizes
from appraisal.subtasks import Executor, Subtask, run_serially
from appraisal.tables.column import Column
from appraisal.tables.storage import ROW_GROUP, open_table
from appraisal.tables.table import Table
from appraisal.valuation.cells import dollars, floats
from appraisal.valuation.values import blocks_at_once, with_columns

_FEW_BLOCKS, _MANY_BLOCKS = 2, 4
_PAST_ALL_ROWS = 2**62
_SURVEYED = ("nearby", "spread")


def value_roll(
    valuer: Valuer,
    file: IO[bytes],
    changes: pa.Table,
    overrides: Sequence[pa.Table] = (),
    progress: Progress = no_progress,
    executor: Executor = run_serially,
) -> tuple[pa.Table, Norms]:
    """`file` holds the stored parcels."""
    pending = executor(roll_subtasks(valuer, file, changes))
    entries = pa.concat_tables(pending(stage_progress(progress, 0, 0.8)))
    progress(0.8, "Applying the rules and overrides")
    entries = _as_wholes(
        entries, valuer, lambda rows: _among(open_table(file, rows), changes, rows)
    )
    entries = settle(overlay(entries, overrides), valuer.plan)
    progress(0.9, "Ranking the parcels for review")
    entries, norms = surveyed(entries)
    return ranked(entries, norms), norms


def roll_subtasks(valuer: Valuer, file: IO[bytes], changes: pa.Table) -> list[Subtask]:
    """Each reads only its own part of the file. Between them they take every row number."""

    def value(start: int, end: int) -> pa.Table:
        def within(rows: ArrayLike) -> BoolArray:
            return (start <= np.asarray(rows)) & (np.asarray(rows) < end)

        block = open_table(file, np.append(start, rows[within(rows)]) if blocks > 1 else start)
        own = changes.filter(within(changes["row"]))
        aside = tuple(row for row in block.set_aside if start <= row.row < end)
        ours = within(block.row_numbers)
        block = replace(block if ours.all() else block.take(np.flatnonzero(ours)), set_aside=aside)
        return _estimates(valuer, amended(block, own), own, no_progress)

    rows, blocks = open_table(file).row_numbers, blocks_at_once(valuer.models.values())
    firsts = list(range(0, max(len(rows), 1), ROW_GROUP * blocks))
    if len(firsts) > _MANY_BLOCKS:  # smaller ones last, so that those who share them end together
        firsts[-2:] = range(firsts[-2], len(rows), ROW_GROUP * blocks // 4)
    bounds = pairwise([0, *rows[firsts[1:]].tolist(), _PAST_ALL_ROWS])
    return [
        Subtask(f"Valued {first:,} of {len(rows):,} parcels", partial(value, *bound))
        for first, bound in zip(firsts, bounds, strict=True)
    ]


def _estimates(valuer: Valuer, parcels: Table, changes: pa.Table, progress: Progress) -> pa.Table:
    entries = valuer.estimates(parcels, progress)
    return with_columns(entries, edited=np.isin(entries["row"], changes["row"]))


def _among(block: Table, changes: pa.Table, rows: IntArray) -> Table:
    broken = np.isin([row.row for row in block.set_aside], rows)
    some = replace(
        block.take(positions_of(block.row_numbers, rows)),
        set_aside=tuple(row for row, ours in zip(block.set_aside, broken, strict=True) if ours),
    )
    return amended(some, changes.filter(np.isin(changes["row"], rows)))


def _as_wholes(entries: pa.Table, valuer: Valuer, records: Callable[[IntArray], Table]) -> pa.Table:
    """With each main building's value at the size of all its parcel's, as a join adds them up."""
    if not valuer.plan.rules.add_area:
        return entries
    mains, sizes = whole_sizes(entries, valuer.plan)
    values = np.full(len(entries), np.nan)
    if (valued := ~np.isnan(floats(entries["model_value"])[mains])).any():
        mains, size = mains[valued], Column(valuer.plan.rules.size, "number", sizes[valued])
        grown = records(np.asarray(entries["row"].take(mains))).with_columns([size])
        values[mains] = floats(valuer.estimates(grown)["model_value"])
    return with_columns(entries, model_whole=dollars(values))


@dataclass(frozen=True)
class OpenRoll:
    valuer: Valuer
    file: IO[bytes]  # the stored parcels
    changes: pa.Table
    ledger: Ledger
    name: str = ""  # of the file, by which its columns are kept in memory
    in_bulk: bool = False  # so many parcels will be asked for that whole columns are worth reading

    @property
    def plan(self) -> Plan:
        return self.valuer.plan

    @property
    def last_row(self) -> int:
        end = open_table(self.file, _PAST_ALL_ROWS)
        taken = [end.row_numbers[-1], *(row.row for row in end.set_aside), *self.ledger.rows[-1:]]
        return int(max(*taken, pc.max(self.changes["row"]).as_py() or 0))

    def parcels(self) -> Table:
        return amended(open_table(self.file), self.changes)

    def first_records(self) -> Table:
        """A few, for the names and kinds of the columns."""
        return open_table(self.file, 0)

    def records(self, rows: IntArray) -> Table:
        """Those of the rows that are parcels, in order. Only their part of the file is read."""
        scattered = self.in_bulk or len(np.unique(rows // ROW_GROUP)) > _FEW_BLOCKS
        block = self._kept if self.name and scattered else open_table(self.file, rows)
        return _among(block, self.changes, rows)

    @cached_property
    def _kept(self) -> Table:
        def size(column: Column) -> int:
            numbers = len(column) * column.values.strides[0]  # a column of text shares one NaN
            return numbers + int(getattr(column.spelling, "nbytes", 0))

        table = open_table(self.file, 0)
        key = (self.name, "rows") if self.name else None
        rows = cached(key, lambda: open_table(self.file).row_numbers, lambda n: n.nbytes)
        whole = cache(partial(open_table, self.file))

        def load(name: str) -> Column:
            return cached(key and (self.name, "column", name), lambda: whole().column(name), size)

        return replace(table, row_numbers=rows, load=load)

    def revalued(
        self,
        rows: IntArray,
        changes: pa.Table,
        overrides: Sequence[pa.Table] | None = None,
        progress: Progress = no_progress,
    ) -> Revision:
        """Those rows, under these changes in place of the roll's own.

        With no overrides given, each row keeps those that it has, which is right for a what-if.
        """
        changed = replace(self, changes=changes)
        records = changed.records(rows)
        fresh, before = (
            _estimates(self.valuer, records, changes, progress),
            self.ledger.entries(rows),
        )
        at = pc.index_in(fresh["row"], before["row"].combine_chunks())
        fresh = overlay(fresh, overrides or ())
        held = {name: before[name].take(at).fill_null(np.nan) for name in _SURVEYED}
        if overrides is None:
            held |= {name: pc.coalesce(before[name].take(at), fresh[name]) for name in DECIDED[:2]}
        fresh = with_columns(fresh, **held)
        others = self._kin([before, fresh], joining=at.null_count > 0)
        entries = pa.concat_tables([fresh, others.select(fresh.column_names)]).sort_by("row")
        entries = _as_wholes(entries, self.valuer, changed.records)
        return self._revision(pa.concat_tables([before, others]).sort_by("row"), entries)

    def overridden(self, parcels: pa.Array, overrides: Sequence[pa.Table]) -> Revision:
        """Those parcels, under all these overrides. No model is run."""
        before = self.ledger.entries(self.ledger.rows_of(parcels))
        if len(others := self._kin([before], joining=False)):
            before = pa.concat_tables([before, others]).sort_by("row")
        return self._revision(before, overlay(before, overrides))

    def _revision(self, before: pa.Table, entries: pa.Table) -> Revision:
        after = ranked(settle(entries, self.plan), self.ledger.norms)
        return Revision(before, after.select(self.ledger.names))

    def _kin(self, touched: list[pa.Table], joining: bool) -> pa.Table:
        """The other entries whose values go with these: their buildings, and identical units."""
        plan, ledger = self.plan, self.ledger
        rows = np.concatenate([np.asarray(entries["row"]) for entries in touched])
        found = np.empty(0, np.int64)
        keys = [property_keys(entries, plan) for entries in touched]
        if joining or np.any(touched[0]["shared"]):
            every = property_keys(ledger.table(plan.id_columns or ["parcel"]), plan)
            found = self._rows_with(every, keys)
        if plan.rules.identical:
            # A parcel that is left with one building joins its set of units.
            units = [entries["unit"] for entries in (*touched, ledger.entries(found, ["unit"]))]
            twins = self._rows_with(ledger.column("unit"), units)
            alone = ~np.asarray(ledger.column("shared"))[np.searchsorted(ledger.rows, twins)]
            found = np.union1d(found, twins[alone])
        others = found[~np.isin(found, rows)]
        return ledger.entries(others) if len(others) else touched[0].slice(0, 0)

    def _rows_with(self, column: pa.Array, keys: list[pa.ChunkedArray]) -> IntArray:
        wanted = pa.concat_arrays([each.combine_chunks() for each in keys]).drop_null()
        return np.asarray(self.ledger.rows[np.asarray(pc.is_in(column, wanted))])
