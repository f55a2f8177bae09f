"""A valuation kept as Parquet, to page through and search."""

from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from appraisal.sales.roles import Roles
from appraisal.tables.storage import ROW_GROUP
from appraisal.tables.table import Table
from appraisal.tables.text import joined
from appraisal.valuation.values import Valuation

FORMAT_VERSION = 1
PAGE_SIZE = 50


@dataclass(frozen=True)
class Page:
    entries: list[dict[str, Any]]
    matches: int
    number: int

    @property
    def pages(self) -> int:
        return max(-(-self.matches // PAGE_SIZE), 1)


def store_ledger(valuation: Valuation, parcels: Table, roles: Roles, file: IO[bytes]) -> None:
    outcomes = valuation.outcomes
    position = pc.index_in(outcomes["row"], pa.array(parcels.row_numbers, pa.int64()))
    blank = pa.nulls(len(parcels), pa.string())
    area = parcels.column(roles.neighbourhood).text if roles.neighbourhood else blank
    prior = parcels.column(roles.prior_value).values if roles.prior_value else np.nan
    ledger = (
        outcomes.append_column("parcel", joined(*valuation.ids.columns, between="-"))
        .append_column("neighbourhood", area.take(position))
        .append_column(
            "prior", pa.array(np.broadcast_to(prior, len(parcels)), from_pandas=True).take(position)
        )
        .replace_schema_metadata({"format_version": str(FORMAT_VERSION)})
    )
    pq.write_table(ledger, file, row_group_size=ROW_GROUP)


def ledger_page(
    file: IO[bytes], number: int = 1, search: str = "", status: str = "", cause: str = ""
) -> Page:
    """Only the columns that are searched are read whole; the rest, only where the page lies."""
    parquet = pq.ParquetFile(file, read_dictionary=["status", "cause"])
    wanted = np.ones(parquet.metadata.num_rows, bool)
    if search:
        parcel = pc.ascii_lower(parquet.read(["parcel"])[0])
        wanted &= np.asarray(pc.match_substring(parcel, search.lower()))
    for name, content in (("status", status), ("cause", cause)):
        if content:
            wanted &= np.asarray(pc.is_in(parquet.read([name])[0], pa.array([content])))
    found = np.flatnonzero(wanted)
    number = min(max(number, 1), Page([], len(found), 1).pages)
    groups, offsets = np.divmod(found[(number - 1) * PAGE_SIZE :][:PAGE_SIZE], ROW_GROUP)
    entries = [
        entry
        for group in np.unique(groups).tolist()
        for entry in parquet.read_row_group(group).take(offsets[groups == group]).to_pylist()
    ]
    return Page([_with_change(entry) for entry in entries], len(found), number)


def ledger_entry(file: IO[bytes], row: int) -> dict[str, Any] | None:
    entries = pq.read_table(file, filters=[("row", "=", row)]).to_pylist()
    return _with_change(entries[0]) if entries else None


def _with_change(entry: dict[str, Any]) -> dict[str, Any]:
    both = entry["value"] and entry["prior"]
    return entry | {"change": entry["value"] / entry["prior"] - 1 if both else None}
