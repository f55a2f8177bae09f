"""Value a whole roll, or just the parcels that an amendment touches. The two always agree."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import compress, pairwise
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import BoolArray, IntArray
from appraisal.cache import cached
from appraisal.progress import Progress, no_progress, stage_progress
from appraisal.roll.buildings import combined_sizes, parcel_keys
from appraisal.roll.changes import apply_changes
from appraisal.roll.estimates import RollEstimator
from appraisal.roll.ledger import Ledger, LedgerRevision, find_positions
from appraisal.roll.office_rules import BuildingRule
from appraisal.roll.overrides import attach_overrides
from appraisal.roll.plan import RollPlan
from appraisal.roll.risk import RiskBaseline, add_neighbor_statistics, compute_baseline, score_risk
from appraisal.roll.rules import apply_rules
from appraisal.subtasks import Executor, Subtask, run_serially
from appraisal.tables.column import Column
from appraisal.tables.storage import ROW_GROUP_SIZE, open_table
from appraisal.tables.table import Table
from appraisal.valuation.amounts import to_dollar_column, to_floats
from appraisal.valuation.cells import set_columns
from appraisal.valuation.values import chunk_size_multiple

PAST_LAST_ROW = 2**62
_FEW_ROW_GROUPS = 2
_MANY_SUBTASKS = 4


def compute_ledger(
    estimator: RollEstimator,
    file: IO[bytes],
    changes: pa.Table,
    overrides: Sequence[pa.Table] = (),
    progress: Progress = no_progress,
    executor: Executor = run_serially,
) -> tuple[pa.Table, RiskBaseline]:
    """Value every parcel in a stored parcels file. Return the entries and their risk baseline."""
    pending = executor(roll_subtasks(estimator, file, changes))
    entries = pa.concat_tables(pending(stage_progress(progress, 0, 0.8)))
    progress(0.8, "Applying the rules and overrides")
    entries = _estimate_with_added_area(
        entries, estimator, lambda rows: _select_records(open_table(file, rows), changes, rows)
    )
    entries = apply_rules(attach_overrides(entries, overrides), estimator.plan)
    progress(0.9, "Ranking the parcels for review")
    entries = add_neighbor_statistics(entries)
    baseline = compute_baseline(entries)
    return score_risk(entries, baseline), baseline


def roll_subtasks(estimator: RollEstimator, file: IO[bytes], changes: pa.Table) -> list[Subtask]:
    """Split the first stage into ranges of row numbers. Each reads only its part of the file."""
    rows = open_table(file).row_numbers
    multiple = chunk_size_multiple(estimator.models.values())

    def estimate_range(first_row: int, end_row: int) -> pa.Table:
        def in_range(numbers: IntArray) -> BoolArray:
            return (first_row <= numbers) & (numbers < end_row)

        rows_to_read = np.append(first_row, rows[in_range(rows)]) if multiple > 1 else first_row
        parcels = open_table(file, rows_to_read)
        set_aside = tuple(row for row in parcels.set_aside if first_row <= row.row < end_row)
        if not (wanted := in_range(parcels.row_numbers)).all():
            parcels = parcels.take(np.flatnonzero(wanted))
        their_changes = changes.filter(in_range(np.asarray(changes["row"])))
        parcels = apply_changes(replace(parcels, set_aside=set_aside), their_changes)
        return _mark_edited(estimator.estimate_entries(parcels), their_changes)

    starts = list(range(0, max(len(rows), 1), ROW_GROUP_SIZE * multiple))
    if len(starts) > _MANY_SUBTASKS:  # end with small ones, so that the workers finish together
        starts[-2:] = range(starts[-2], len(rows), ROW_GROUP_SIZE * multiple // 4)
    ranges = pairwise([0, *rows[starts[1:]].tolist(), PAST_LAST_ROW])
    return [
        Subtask(f"Valued {start:,} of {len(rows):,} parcels", partial(estimate_range, *row_range))
        for start, row_range in zip(starts, ranges, strict=True)
    ]


def _mark_edited(entries: pa.Table, changes: pa.Table) -> pa.Table:
    return set_columns(entries, edited=np.isin(entries["row"], changes["row"]))


def _select_records(parcels: Table, changes: pa.Table, rows: IntArray) -> Table:
    """Return just those rows of the parcels, with their changes applied."""
    wanted = np.isin([row.row for row in parcels.set_aside], rows)
    set_aside = tuple(compress(parcels.set_aside, wanted))
    records = replace(parcels.take(find_positions(parcels.row_numbers, rows)), set_aside=set_aside)
    return apply_changes(records, changes.filter(np.isin(changes["row"], rows)))


def _estimate_with_added_area(
    entries: pa.Table, estimator: RollEstimator, read_records: Callable[[IntArray], Table]
) -> pa.Table:
    """Add `model_whole`: each main row's value at the total size of its parcel's buildings."""
    rules = estimator.plan.rules
    if rules.building_rule is not BuildingRule.ADD_AREA:
        return entries
    positions, sizes = combined_sizes(entries, estimator.plan)
    valued = ~np.isnan(to_floats(entries["model_value"])[positions])
    values = np.full(len(entries), np.nan)
    if valued.any():
        records = read_records(np.asarray(entries["row"].take(positions[valued])))
        records = records.with_columns([Column(rules.size_column, "number", sizes[valued])])
        values[positions[valued]] = to_floats(estimator.estimate_entries(records)["model_value"])
    return set_columns(entries, model_whole=to_dollar_column(values))


@dataclass(frozen=True)
class OpenRoll:
    """A roll with its files open, from which to read parcels' records and revalue them."""

    estimator: RollEstimator
    file: IO[bytes]  # the stored parcels
    changes: pa.Table  # all the changes to them that are in force
    ledger: Ledger
    cache_key: str = ""  # names the parcels file, so that its columns can stay in memory
    in_bulk: bool = False  # so many parcels will be asked for that whole columns are worth reading

    @property
    def plan(self) -> RollPlan:
        return self.estimator.plan

    @property
    def last_row(self) -> int:
        """The highest row number that the file, the ledger or a change has used."""
        end = open_table(self.file, PAST_LAST_ROW)
        rows = [end.row_numbers[-1], *(row.row for row in end.set_aside), *self.ledger.rows[-1:]]
        return int(max(*rows, pc.max(self.changes["row"]).as_py() or 0))

    def parcels(self) -> Table:
        """Return every parcel's current record."""
        return apply_changes(open_table(self.file), self.changes)

    def first_records(self) -> Table:
        """Return the start of the file, for the names and types of its columns."""
        return open_table(self.file, 0)

    def records(self, rows: IntArray) -> Table:
        """Return the current records of those rows that are parcels, in order."""
        scattered = self.in_bulk or len(np.unique(rows // ROW_GROUP_SIZE)) > _FEW_ROW_GROUPS
        table = self._cached_file if self.cache_key and scattered else open_table(self.file, rows)
        return _select_records(table, self.changes, rows)

    @cached_property
    def _cached_file(self) -> Table:
        """The whole parcels file, as a table whose columns stay in the process's cache."""
        open_file = cache(partial(open_table, self.file))

        def load(name: str) -> Column:
            key = (self.cache_key, "column", name)
            return cached(key, lambda: open_file().column(name), _column_bytes)

        rows = cached((self.cache_key, "rows"), lambda: open_file().row_numbers, lambda a: a.nbytes)
        return replace(self.first_records(), row_numbers=rows, load=load)

    def revalue(
        self,
        rows: IntArray,
        changes: pa.Table,
        overrides: Sequence[pa.Table] | None = None,
        progress: Progress = no_progress,
    ) -> LedgerRevision:
        """Revalue those rows, with `changes` in place of the roll's own.

        Without `overrides`, each row keeps its factor and set value, which is right for a what-if.
        """
        changed_roll = replace(self, changes=changes)
        after = self.estimator.estimate_entries(changed_roll.records(rows), progress)
        after = attach_overrides(_mark_edited(after, changes), overrides or ())
        before = self.ledger.entries(rows)
        matches = pc.index_in(after["row"], before["row"].combine_chunks())  # null for a new row
        copied = {n: before[n].take(matches).fill_null(np.nan) for n in ("nearby", "spread")}
        if overrides is None:
            for name in ("factor", "fixed"):
                copied[name] = pc.coalesce(before[name].take(matches), after[name])
        after = set_columns(after, **copied)
        related = self._related_entries([before, after], has_new_rows=matches.null_count > 0)
        after = pa.concat_tables([after, related.select(after.column_names)]).sort_by("row")
        after = _estimate_with_added_area(after, self.estimator, changed_roll.records)
        return self._revise(pa.concat_tables([before, related]).sort_by("row"), after)

    def reapply_overrides(self, parcels: pa.Array, overrides: Sequence[pa.Table]) -> LedgerRevision:
        """Revise the parcels with these ids under all these overrides. No model is run."""
        before = self.ledger.entries(self.ledger.find_rows(parcels))
        related = self._related_entries([before], has_new_rows=False)
        if len(related):
            before = pa.concat_tables([before, related]).sort_by("row")
        return self._revise(before, attach_overrides(before, overrides))

    def _revise(self, before: pa.Table, estimates: pa.Table) -> LedgerRevision:
        after = score_risk(apply_rules(estimates, self.plan), self.ledger.baseline)
        return LedgerRevision(before, after.select(self.ledger.column_names))

    def _related_entries(self, touched: list[pa.Table], has_new_rows: bool) -> pa.Table:
        """Return the other entries that depend on these: their buildings, and identical units."""
        plan, ledger = self.plan, self.ledger

        def rows_with(column: pa.Array, keys: list[pa.ChunkedArray]) -> IntArray:
            wanted = pa.concat_arrays([chunks.combine_chunks() for chunks in keys]).drop_null()
            return np.asarray(ledger.rows[np.asarray(pc.is_in(column, wanted))])

        rows = np.empty(0, np.int64)
        if has_new_rows or np.any(touched[0]["shared"]):
            all_keys = parcel_keys(ledger.table(plan.id_columns or ["parcel"]), plan)
            rows = rows_with(all_keys, [parcel_keys(entries, plan) for entries in touched])
        if any(rules.identical_columns for rules in plan.class_rules):
            # The other buildings count too: a parcel that is left with one joins its set of units.
            units = [entries["unit"] for entries in (*touched, ledger.entries(rows, ["unit"]))]
            identical = rows_with(ledger.column("unit"), units)
            shared = np.asarray(ledger.column("shared"))[np.searchsorted(ledger.rows, identical)]
            rows = np.union1d(rows, identical[~shared])
        touched_rows = np.concatenate([np.asarray(entries["row"]) for entries in touched])
        rows = rows[~np.isin(rows, touched_rows)]
        return ledger.entries(rows) if len(rows) else touched[0].slice(0, 0)


def _column_bytes(column: Column) -> int:
    numbers = len(column) * column.values.strides[0]  # zero for text, whose rows share one NaN
    return numbers + int(getattr(column.raw_text, "nbytes", 0))
