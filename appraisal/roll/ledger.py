"""A roll's entries as Parquet. Later changes go in a small patch, and leave the ledger as it is."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from appraisal import versions
from appraisal.arrays import IntArray
from appraisal.cache import cached
from appraisal.roll.risk import Norms, concerns_in
from appraisal.tables.metadata import read_stamp, stamped
from appraisal.tables.storage import groups_holding
from appraisal.valuation.totals import is_merged

MOST_PATCHED = 20_000  # past this, writing the ledger afresh is as quick
MARKS = {
    "overridden": "Overridden",
    "edited": "Edited or added",
    "accepted": "Accepted",
    "shared": "Several rows",
}
_ROW_GROUP = 16_384
_CODED = ["status", "cause", "neighbourhood"]
_VARIED = ("x", "y", "spread", "risk")  # compressing these costs time, and saves little
_FEW_GROUPS = 3


@dataclass(frozen=True)
class Revision:
    """Some entries, before and after. A row that is only before was retired."""

    before: pa.Table
    after: pa.Table

    @cached_property
    def effects(self) -> pa.Table:
        """The row, the parcel, and its value before and after."""
        sides = (side.select(["row", "parcel", "value"]) for side in (self.before, self.after))
        return side_by_side(*sides).rename_columns(["row", "parcel", "before", "after"])


def side_by_side(one: pa.Table, other: pa.Table) -> pa.Table:
    """Joined on row and parcel, in order of row. The other's columns end in " again"."""
    keys = ["row", "parcel"]
    if not one.select(keys).equals(other.select(keys)):
        return one.join(other, keys, join_type="full outer", right_suffix=" again").sort_by("row")
    for name in other.drop_columns(keys).column_names:
        one = one.append_column(f"{name} again", other[name])
    return one


def store_entries(entries: pa.Table, file: IO[bytes], norms: Norms) -> None:
    whole = [field.name for field in entries.schema if field.type == pa.int64()]
    pq.write_table(
        stamped(entries, versions.LEDGER, norms=asdict(norms)),
        file,
        row_group_size=_ROW_GROUP,
        write_batch_size=_ROW_GROUP,
        write_statistics=["row"],
        use_dictionary=[*_CODED, "model_status", "model_cause"],
        column_encoding=dict.fromkeys(whole, "DELTA_BINARY_PACKED"),
        compression={n: "none" if n in (*whole, *_VARIED) else "lz4" for n in entries.column_names},
    )


class Ledger:
    """The entries as they stand, in order of row. The file must stay open.

    Given a name that no other file has, whole columns stay in memory for the next reader.
    """

    def __init__(self, file: IO[bytes], patch: IO[bytes] | None = None, name: str = "") -> None:
        key = (name, "metadata") if name else None
        index = cached(key, lambda: pq.read_metadata(file), lambda read: read.serialized_size)
        about = read_stamp(index, versions.LEDGER)
        self._parquet = pq.ParquetFile(file, metadata=index, read_dictionary=_CODED)
        self._name = name
        schema = self._parquet.schema_arrow
        self.norms, self.names = Norms(**about["norms"]), schema.names
        if patch:
            self._patch = pq.ParquetFile(patch).read(use_threads=False)
            read_stamp(self._patch.schema, versions.LEDGER)
        else:
            self._patch = _plain(schema.empty_table()).append_column(
                "retired", pa.array([], pa.bool_())
            )
        self._live = self._patch.filter(pc.invert(self._patch["retired"])).drop_columns("retired")
        self._columns: dict[str, pa.Array] = {}

    def _stored(self, name: str) -> pa.Array:
        def load() -> pa.Array:
            return self._parquet.read([name], use_threads=False)[0].combine_chunks()

        key = (self._name, "column", name) if self._name else None
        return cached(key, load, lambda column: column.nbytes)

    @cached_property
    def _sources(self) -> IntArray:
        """Each entry's position among the stored ones followed by the patch's."""
        rows = np.asarray(self._stored("row"))
        live, patched = np.asarray(self._live["row"]), np.asarray(self._patch["row"])
        sources, replaced = np.arange(len(rows), dtype=np.int32), positions_of(rows, patched)
        later = len(rows) + np.arange(len(live))
        if np.array_equal(rows[replaced], live):  # no parcel was added or retired
            sources[replaced] = later
            return sources
        places = np.searchsorted(np.delete(rows, replaced), live)
        return np.insert(np.delete(sources, replaced), places, later)

    def column(self, name: str) -> pa.Array:
        """Status, cause and neighbourhood are coded as dictionaries."""
        if name not in self._columns:
            column = self._stored(name)
            if len(self._patch):
                patched = self._live[name].combine_chunks().cast(column.type)
                column = pa.concat_arrays([column, patched]).take(self._sources)
            self._columns[name] = column
        return self._columns[name]

    def at(self, name: str, positions: IntArray) -> pa.Array:
        """As column(name).take(positions), without patching the whole column."""
        column = self._stored(name)
        if not len(self._patch) or len(positions) > len(column) / 2:
            return self.column(name).take(positions)
        patched = self._live[name].combine_chunks().cast(column.type)
        sources = self._sources[positions]
        stored = sources < len(column)
        order = np.where(stored, np.arange(len(sources)), sources - len(column) + len(sources))
        return pa.concat_arrays([column.take(np.where(stored, sources, 0)), patched]).take(order)

    @property
    def rows(self) -> IntArray:
        return np.asarray(self.column("row"))

    def table(self, names: Sequence[str]) -> pa.Table:
        return _plain(pa.table({name: self.column(name) for name in names}))

    def entries(self, rows: IntArray, names: Sequence[str] | None = None) -> pa.Table:
        """Of those rows that it has, in order of row. No row may be given twice."""
        columns = list(dict.fromkeys(["row", *(names or self.names)]))
        stored = rows[~np.isin(rows, self._patch["row"])]
        groups = groups_holding(self._parquet, stored)
        # Of a very long roll, the whole columns would not stay in memory.
        if names is None or len(groups) <= max(_FEW_GROUPS, self._parquet.num_row_groups // 8):
            found = self._parquet.read_row_groups(groups, columns, use_threads=len(groups) > 1)
        else:
            found = pa.table({name: self._stored(name) for name in columns})
        at = positions_of(np.asarray(found["row"]), stored)
        found = _plain(found if len(at) == len(found) else found.take(at))
        patched = self._live.select(columns).take(positions_of(np.asarray(self._live["row"]), rows))
        return pa.concat_tables([found, patched]).sort_by("row") if len(patched) else found

    def entry(self, row: int) -> dict[str, Any] | None:
        return next(iter(records_of(self.entries(np.array([row])))), None)

    def rows_of(self, parcels: pa.Array) -> IntArray:
        return np.asarray(self.rows[np.asarray(pc.is_in(self.column("parcel"), parcels))])

    def rows_to_show(self, parcels: pa.Array) -> IntArray:
        """Without those whose parcel has its value in another row."""
        found = self.entries(self.rows_of(parcels), ["value", "status"])
        return np.asarray(found["row"].filter(~is_merged(found)))

    def outgrows_a_patch(self, revision: Revision) -> bool:
        return len(self._patch) + len(revision.effects) > MOST_PATCHED

    def patch(self, revision: Revision) -> pa.Table:
        """The patch that makes it this ledger, revised."""
        gone = _without(revision.before, revision.after["row"])
        fresh = [
            entries.select(self.names).append_column("retired", pa.repeat(retired, len(entries)))
            for entries, retired in ((revision.after, False), (gone, True))
        ]
        earlier = _without(self._patch, revision.effects["row"])
        return pa.concat_tables([earlier, *fresh]).sort_by("row")

    def whole(self, revision: Revision) -> pa.Table:
        if not len(rows := self.rows[~np.isin(self.rows, revision.effects["row"])]):
            return revision.after
        return pa.concat_tables([self.entries(rows), revision.after]).sort_by("row")


def records_of(entries: pa.Table) -> list[dict[str, Any]]:
    """To show, each with its change from the prior value and its concerns in words."""
    records: list[dict[str, Any]] = entries.to_pylist()
    for entry in records:
        both = entry["value"] and (entry["prior"] or 0) > 0
        entry["change"] = entry["value"] / entry["prior"] - 1 if both else None
        entry["concerns"] = concerns_in(entry["concerns"])
        entry["overridden"] = entry["fixed"] > 0 or entry["factor"] != 1
        entry["marks"] = [words for mark, words in MARKS.items() if entry.get(mark)]
    return records


def positions_of(rising: IntArray, wanted: IntArray) -> IntArray:
    """Of those that are there, in order."""
    wanted = np.sort(wanted)
    at = np.searchsorted(rising, wanted)
    inside = at < len(rising)
    return np.asarray(at[inside][rising[at[inside]] == wanted[inside]])


def _without(entries: pa.Table, rows: pa.ChunkedArray) -> pa.Table:
    return entries.filter(~np.isin(entries["row"], rows))


def _plain(table: pa.Table) -> pa.Table:
    columns = [
        column.cast(pa.string()) if name in _CODED else column
        for name, column in zip(table.column_names, table.columns, strict=True)
    ]
    return pa.table(columns, table.column_names)
