"""A roll's entries as Parquet. Later changes go in a small patch, and leave the ledger as it is."""

import json
import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from appraisal.arrays import IntArray
from appraisal.errors import AppraisalError
from appraisal.tables.storage import groups_holding
from appraisal.valuation.risk import Norms, concerns_in

FORMAT_VERSION = 1
MOST_PATCHED = 20_000  # past this, writing the ledger afresh is as quick
MARKS = {"overridden": "Overridden", "edited": "Edited or added", "accepted": "Accepted"}
_ROW_GROUP = 16_384
_CODED = ["status", "cause", "neighbourhood"]
_FEW_GROUPS = 3
_KEPT_BYTES = 2**29
_KEY = b"appraisal"
_kept: OrderedDict[tuple[str, str], pa.Array] = OrderedDict()  # the columns last used
_keeping = threading.Lock()


@dataclass(frozen=True)
class Revision:
    """Some entries, before and after. A row that is only before was retired."""

    before: pa.Table
    after: pa.Table

    @cached_property
    def effects(self) -> pa.Table:
        """The row, the parcel, and its value before and after."""
        before, after = (
            side.select(["row", "parcel", "value"]).rename_columns({"value": name})
            for name, side in (("before", self.before), ("after", self.after))
        )
        return before.join(after, ["row", "parcel"], join_type="full outer").sort_by("row")


def store_entries(entries: pa.Table, file: IO[bytes], norms: Norms) -> None:
    about = {"format_version": FORMAT_VERSION, "norms": asdict(norms)}
    pq.write_table(
        entries.replace_schema_metadata({_KEY: json.dumps(about)}),
        file,
        row_group_size=_ROW_GROUP,
        write_batch_size=_ROW_GROUP,
        write_statistics=["row"],
        use_dictionary=[*_CODED, "model_status", "model_cause"],
        compression="lz4",
    )


class Ledger:
    """The entries as they stand, in order of row. The file must stay open.

    Given a name that no other file has, whole columns stay in memory for the next reader.
    """

    def __init__(self, file: IO[bytes], patch: IO[bytes] | None = None, name: str = "") -> None:
        self._parquet, self._name = pq.ParquetFile(file, read_dictionary=_CODED), name
        schema = self._parquet.schema_arrow
        about = json.loads(schema.metadata[_KEY])
        if about["format_version"] > FORMAT_VERSION:
            raise AppraisalError("This roll was stored by a newer release. Upgrade to open it.")
        self.norms, self.names = Norms(**about["norms"]), schema.names
        none = _plain(schema.empty_table()).append_column("retired", pa.array([], pa.bool_()))
        self._patch = pq.read_table(patch, use_threads=False) if patch else none
        self._live = self._patch.filter(~pc.field("retired")).drop_columns("retired")
        self._columns: dict[str, pa.Array] = {}

    def _stored(self, name: str) -> pa.Array:
        with _keeping:
            column = _kept.pop((self._name, name), None)
        if column is None:
            column = self._parquet.read([name], use_threads=False)[0].combine_chunks()
        with _keeping:
            if self._name:
                _kept[self._name, name] = column
            while sum(each.nbytes for each in _kept.values()) > _KEPT_BYTES:
                _kept.popitem(last=False)
        return column

    @cached_property
    def _sources(self) -> IntArray:
        """Each entry's position among the stored ones followed by the patch's."""
        rows = np.asarray(self._stored("row"))
        kept = np.ones(len(rows), bool)
        kept[_positions(rows, np.asarray(self._patch["row"]))] = False
        places = np.searchsorted(rows[kept], np.asarray(self._live["row"]))
        return np.insert(np.flatnonzero(kept), places, len(rows) + np.arange(len(self._live)))

    def column(self, name: str) -> pa.Array:
        """Status, cause and neighbourhood are coded as dictionaries."""
        if name not in self._columns:
            column = self._stored(name)
            if len(self._patch):
                patched = self._live[name].combine_chunks().cast(column.type)
                column = pa.concat_arrays([column, patched]).take(self._sources)
            self._columns[name] = column
        return self._columns[name]

    @property
    def rows(self) -> IntArray:
        return np.asarray(self.column("row"))

    def table(self, names: Sequence[str]) -> pa.Table:
        return _plain(pa.table({name: self.column(name) for name in names}))

    def entries(self, rows: IntArray, names: Sequence[str] | None = None) -> pa.Table:
        """Of those rows that it has, in order of row."""
        columns = list(dict.fromkeys(["row", *(names or self.names)]))
        stored = np.setdiff1d(rows, self._patch["row"])
        groups = groups_holding(self._parquet, stored)
        if names is None or len(groups) <= _FEW_GROUPS:
            found = self._parquet.read_row_groups(groups, columns, use_threads=len(groups) > 1)
        else:
            found = pa.table({name: self._stored(name) for name in columns})
        found = _plain(found.take(_positions(np.asarray(found["row"]), stored)))
        patched = self._live.select(columns).take(_positions(np.asarray(self._live["row"]), rows))
        return pa.concat_tables([found, patched]).sort_by("row") if len(patched) else found

    def entry(self, row: int) -> dict[str, Any] | None:
        return next(iter(records_of(self.entries(np.array([row])))), None)

    def rows_of(self, parcels: pa.Array) -> IntArray:
        return np.asarray(self.rows[np.asarray(pc.is_in(self.column("parcel"), parcels))])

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
        kept = self.entries(np.setdiff1d(self.rows, revision.effects["row"], assume_unique=True))
        return pa.concat_tables([kept, revision.after.select(self.names)]).sort_by("row")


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


def _positions(rising: IntArray, wanted: IntArray) -> IntArray:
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
