"""Store a roll's entries as Parquet. Amendments go in a small patch file, read over the ledger."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from appraisal import versions
from appraisal.arrays import FloatArray, IntArray, TextArray
from appraisal.cache import cached
from appraisal.roll.risk import RiskBaseline
from appraisal.roll.schema import NEIGHBORHOOD, LedgerEntry
from appraisal.tables.metadata import read_metadata, with_metadata
from appraisal.tables.storage import find_row_groups
from appraisal.valuation.amounts import to_floats
from appraisal.valuation.cells import set_columns
from appraisal.valuation.parcel_rows import is_merged

MAX_PATCH_ROWS = 20_000  # past this, writing the ledger again is as quick
_ROW_GROUP_SIZE = 16_384
_DICTIONARY_COLUMNS = ["status", "cause", NEIGHBORHOOD]
_UNCOMPRESSED = ("x", "y", "spread", "risk")  # compressing these costs time, and saves little
_FEW_ROW_GROUPS = 3


@dataclass(frozen=True)
class LedgerRevision:
    """The entries that an amendment touches. A row that is only in `before` was retired."""

    before: pa.Table
    after: pa.Table

    @cached_property
    def effects(self) -> pa.Table:
        """The row, the parcel, and its value before and after."""
        names = ["row", "parcel", "value"]
        joined = join_entries(self.before.select(names), self.after.select(names), "_after")
        return joined.rename_columns(["row", "parcel", "before", "after"])


def join_entries(first: pa.Table, second: pa.Table, suffix: str) -> pa.Table:
    """Return the outer join on row and parcel, by row. The second's columns get the suffix."""
    keys = ["row", "parcel"]
    if not first.select(keys).equals(second.select(keys)):
        return first.join(second, keys, join_type="full outer", right_suffix=suffix).sort_by("row")
    for name in second.drop_columns(keys).column_names:
        first = first.append_column(name + suffix, second[name])
    return first


def write_ledger(entries: pa.Table, file: IO[bytes], baseline: RiskBaseline) -> None:
    """Write a ledger, or a patch for one."""
    integers = [field.name for field in entries.schema if field.type == pa.int64()]
    uncompressed = (*integers, *_UNCOMPRESSED)
    pq.write_table(
        with_metadata(entries, versions.LEDGER, norms=asdict(baseline)),
        file,
        row_group_size=_ROW_GROUP_SIZE,
        write_batch_size=_ROW_GROUP_SIZE,
        write_statistics=["row"],
        use_dictionary=[*_DICTIONARY_COLUMNS, "model_status", "model_cause"],
        column_encoding=dict.fromkeys(integers, "DELTA_BINARY_PACKED"),
        compression={n: "none" if n in uncompressed else "lz4" for n in entries.column_names},
    )


class Ledger:
    """A roll's current entries, in order of row. The file must stay open.

    A "row" is an entry's row number in the parcels file, and a "position" is its index here.
    Given a `cache_key` that no other file has, whole columns stay in memory for the next reader.
    """

    def __init__(self, file: IO[bytes], patch: IO[bytes] | None = None, cache_key: str = ""):
        self._cache_key = cache_key
        key = (cache_key, "metadata") if cache_key else None
        footer = cached(key, lambda: pq.read_metadata(file), lambda read: read.serialized_size)
        self.baseline = RiskBaseline(**read_metadata(footer, versions.LEDGER)["norms"])
        self._parquet = pq.ParquetFile(file, metadata=footer, read_dictionary=_DICTIONARY_COLUMNS)
        schema = self._parquet.schema_arrow
        self.column_names: list[str] = schema.names
        if patch:
            self._patch = pq.ParquetFile(patch).read(use_threads=False)
            read_metadata(self._patch.schema, versions.LEDGER)
        else:
            self._patch = _as_patch(_decode_dictionaries(schema.empty_table()), retired=False)
        is_update = pc.invert(self._patch["retired"])  # a new or changed entry
        self._updates = self._patch.filter(is_update).drop_columns("retired")
        self._columns: dict[str, pa.Array] = {}

    def _stored_column(self, name: str) -> pa.Array:
        def load() -> pa.Array:
            return self._parquet.read([name], use_threads=False)[0].combine_chunks()

        key = (self._cache_key, "column", name) if self._cache_key else None
        return cached(key, load, lambda column: column.nbytes)

    @cached_property
    def _sources(self) -> IntArray:
        """Each current entry's index among the stored entries followed by the updates."""
        stored_rows = np.asarray(self._stored_column("row"))
        updated_rows = np.asarray(self._updates["row"])
        sources = np.arange(len(stored_rows), dtype=np.int32)
        update_sources = len(stored_rows) + np.arange(len(updated_rows))
        replaced = find_positions(stored_rows, np.asarray(self._patch["row"]))
        if np.array_equal(stored_rows[replaced], updated_rows):  # none was added or retired
            sources[replaced] = update_sources
            return sources
        insert_before = np.searchsorted(np.delete(stored_rows, replaced), updated_rows)
        return np.insert(np.delete(sources, replaced), insert_before, update_sources)

    def column(self, name: str) -> pa.Array:
        """Return a whole column. Status, cause and neighborhood are dictionary-encoded."""
        if name not in self._columns:
            column = self._stored_column(name)
            if len(self._patch):
                updates = self._updates[name].combine_chunks().cast(column.type)
                column = pa.concat_arrays([column, updates]).take(self._sources)
            self._columns[name] = column
        return self._columns[name]

    def floats(self, name: str) -> FloatArray:
        """Return a whole column as floats, with NaN for null."""
        return to_floats(self.column(name))

    def take(self, name: str, positions: IntArray) -> pa.Array:
        """Return `column(name).take(positions)`, without patching the whole column."""
        column = self._stored_column(name)
        if not len(self._patch) or len(positions) > len(column) / 2:
            return self.column(name).take(positions)
        updates = self._updates[name].combine_chunks().cast(column.type)
        sources = self._sources[positions]
        is_stored = sources < len(column)
        cells = pa.concat_arrays([column.take(np.where(is_stored, sources, 0)), updates])
        update_indices = sources - len(column) + len(sources)
        return cells.take(np.where(is_stored, np.arange(len(sources)), update_indices))

    @property
    def rows(self) -> IntArray:
        return np.asarray(self.column("row"))

    @property
    def classes(self) -> IntArray:
        """The position in the plan of the class of each entry's parcel."""
        is_stored = "parcel_class" in self.column_names  # a version 1 ledger has only each row's
        return np.asarray(self.column("parcel_class" if is_stored else "part"))

    def table(self, names: Sequence[str]) -> pa.Table:
        return _decode_dictionaries(pa.table({name: self.column(name) for name in names}))

    def entries(self, rows: IntArray, names: Sequence[str] | None = None) -> pa.Table:
        """Return the entries of those rows that exist, in order. No row may be given twice."""
        columns = list(dict.fromkeys(["row", *(names or self.column_names)]))
        unpatched = rows[~np.isin(rows, self._patch["row"])]
        groups = find_row_groups(self._parquet, unpatched)
        # Read row groups where that is cheap, since a long roll's columns would overflow the cache.
        if names is None or len(groups) <= max(_FEW_ROW_GROUPS, self._parquet.num_row_groups // 8):
            stored = self._parquet.read_row_groups(groups, columns, use_threads=len(groups) > 1)
        else:
            stored = pa.table({name: self._stored_column(name) for name in columns})
        wanted = find_positions(np.asarray(stored["row"]), unpatched)
        stored = _decode_dictionaries(stored if len(wanted) == len(stored) else stored.take(wanted))
        updated = find_positions(np.asarray(self._updates["row"]), rows)
        updates = self._updates.select(columns).take(updated)
        return pa.concat_tables([stored, updates]).sort_by("row") if len(updates) else stored

    def entry(self, row: int) -> LedgerEntry | None:
        entries = LedgerEntry.from_table(self.entries(np.array([row])))
        return entries[0] if entries else None

    def find_rows(self, parcels: pa.Array) -> IntArray:
        """Return all the rows that have these parcel ids."""
        # The patch is searched apart, since patching a million ids takes longer than the search.
        stored_rows = np.asarray(self._stored_column("row"))
        rows = stored_rows[_find_ids(self._stored_column("parcel"), parcels)]
        updates = self._updates
        updated_rows = np.asarray(updates["row"])[_find_ids(updates["parcel"], parcels)]
        return np.sort(np.append(rows[~np.isin(rows, self._patch["row"])], updated_rows))

    def find_main_rows(self, parcels: pa.Array) -> IntArray:
        """Return the parcels' rows, without those that were merged into a main row."""
        entries = self.entries(self.find_rows(parcels), ["value", "status"])
        return np.asarray(entries["row"].filter(~is_merged(entries)))

    def find_main_row(self, parcel: str) -> int | None:
        """Return the row that stands for the parcel with this id, or None if there is none."""
        rows = self.find_main_rows(pa.array([parcel], pa.string()))
        return int(rows[0]) if len(rows) else None

    def fits_in_patch(self, revision: LedgerRevision) -> bool:
        return len(self._patch) + len(revision.effects) <= MAX_PATCH_ROWS

    def write_patch(self, revision: LedgerRevision, file: IO[bytes]) -> None:
        """Write this ledger's patch, with the revision applied."""
        retired = _drop_rows(revision.before, revision.after["row"])
        pieces = [
            _drop_rows(self._patch, revision.effects["row"]),
            _as_patch(revision.after.select(self.column_names), retired=False),
            _as_patch(retired.select(self.column_names), retired=True),
        ]
        write_ledger(pa.concat_tables(pieces).sort_by("row"), file, self.baseline)

    def rewrite(self, revision: LedgerRevision, file: IO[bytes]) -> None:
        """Write all the entries with the revision applied, as a ledger that needs no patch."""
        entries = revision.after
        untouched = self.rows[~np.isin(self.rows, revision.effects["row"])]
        if len(untouched):
            entries = pa.concat_tables([self.entries(untouched), entries]).sort_by("row")
        write_ledger(entries, file, self.baseline)


def find_positions(sorted_rows: IntArray, wanted: IntArray) -> IntArray:
    """Return the ascending positions in `sorted_rows` of the wanted rows that it contains."""
    wanted = np.sort(wanted)
    positions = np.searchsorted(sorted_rows, wanted)
    inside = positions < len(sorted_rows)
    return np.asarray(positions[inside][sorted_rows[positions[inside]] == wanted[inside]])


def _find_ids(ids: TextArray, wanted: pa.Array) -> IntArray:
    """Return the positions of the wanted ids. For one, comparing is quicker than hashing."""
    matches = pc.equal(ids, wanted[0]) if len(wanted) == 1 else pc.is_in(ids, wanted)
    return np.flatnonzero(matches.fill_null(False))


def _as_patch(entries: pa.Table, retired: bool) -> pa.Table:
    return entries.append_column("retired", pa.repeat(retired, len(entries)))


def _drop_rows(entries: pa.Table, rows: pa.ChunkedArray) -> pa.Table:
    return entries.filter(~np.isin(entries["row"], rows))


def _decode_dictionaries(table: pa.Table) -> pa.Table:
    names = [name for name in _DICTIONARY_COLUMNS if name in table.column_names]
    return set_columns(table, **{name: table[name].cast(pa.string()) for name in names})
