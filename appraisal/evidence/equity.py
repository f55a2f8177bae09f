"""Like parcels' values, for an appeal that says a value is out of line with the neighbours'."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from appraisal.arrays import BoolArray, FloatArray, IntArray
from appraisal.evidence.adjustments import adjust, characteristics
from appraisal.evidence.comparables import shown
from appraisal.evidence.similarity import addresses, most_alike, offsets, size_column
from appraisal.roll.ledger import Ledger
from appraisal.roll.valuation import OpenRoll
from appraisal.tables.names import best_named
from appraisal.tables.table import Table
from appraisal.tables.text import distinct
from appraisal.valuation.cells import floats

_LISTED = 8
_NEAREST = 400
_SAMPLED = 20_000
_MOST_COLUMNS = 4


@dataclass(frozen=True)
class Peer:
    row: int
    parcel: str
    address: str
    cells: list[str]
    value: float
    per_unit: float  # of size; NaN where that is not known
    adjusted: float  # its value, with the model's adjustments to the subject
    east: float
    north: float

    @property
    def distance(self) -> float:
        return float(np.hypot(self.east, self.north))


@dataclass(frozen=True)
class Equity:
    names: list[str]
    size: str | None
    subject: Peer
    peers: list[Peer]

    @property
    def median_adjusted(self) -> float:
        return float(np.median([peer.adjusted for peer in self.peers]))

    @property
    def median_per_unit(self) -> float:
        return float(np.median([peer.per_unit for peer in self.peers]))

    @property
    def gap(self) -> float:
        return self.subject.value / self.median_adjusted - 1


def place_of(entry: dict[str, Any]) -> tuple[float, float]:
    known = entry["x"] is not None and entry["y"] is not None
    return (entry["x"], entry["y"]) if known else (np.nan, np.nan)


def like_parcels(roll: OpenRoll, entry: dict[str, Any], subject: Table) -> Equity | None:
    """Among the nearest valued parcels of its part, or without a map, of its neighbourhood."""
    key, ledger = roll.plan.parts[entry["part"]].model, roll.ledger
    if not len(rows := _nearest(roll, entry)):
        return None
    appraisal = roll.valuer.appraisal(key)
    records = roll.records(rows)
    others = appraisal.prepare(records.with_aliases(roll.plan.aliases))[0]
    at = np.searchsorted(ledger.rows, records.row_numbers)
    x, y = (floats(ledger.at(name, at)) for name in "xy")
    places = offsets(x, y, place_of(entry))
    if not len(best := most_alike(appraisal, others, subject, np.hypot(*places))[:_LISTED]):
        return None
    names = characteristics(appraisal)
    size = size_column(names, subject)
    if roll.plan.parts[entry["part"]].vacant:
        numbers = [name for name in names if subject.column(name).kind == "number"]
        size = best_named(numbers, "size") or best_named(numbers, "land") or size
    names = sorted(names, key=lambda name: name != size)[:_MOST_COLUMNS]

    def peers(table: Table, parcels: list[str], values: FloatArray, *more: Any) -> list[Peer]:
        cells = [list(each) for each in zip(*(shown(table.column(n)) for n in names), strict=True)]
        sizes = table.column(size).values if size else np.zeros(len(table))
        about = table.row_numbers.tolist(), parcels, addresses(table), cells or [[]] * len(table)
        return list(map(Peer, *about, values, values / np.where(sizes > 0, sizes, np.nan), *more))

    values, chosen = floats(ledger.at("value", at[best])), others.take(best)
    adjusted = values + adjust(appraisal, chosen, subject).amounts.sum(axis=1)
    parcels, own = ledger.at("parcel", at[best]).to_pylist(), np.array([entry["value"]])
    return Equity(
        names,
        size,
        peers(subject, [entry["parcel"]], own, own, [0], [0])[0],
        peers(chosen, parcels, values, adjusted, *places[:, best]),
    )


def _nearest(roll: OpenRoll, entry: dict[str, Any]) -> IntArray:
    ledger, place = roll.ledger, place_of(entry)
    if np.isnan(place[0]):
        codes, names = distinct(ledger.column("neighbourhood"))
        same = np.array([name == entry["neighbourhood"] for name in [*names.to_pylist(), None]])
        found = _alike(ledger, entry, np.flatnonzero(same[codes]))
        apart = np.abs(ledger.rows[found] - entry["row"]) * 1.0  # files run street by street
    else:
        # A sample shows how far to look, so that most of a large roll is passed over at a glance.
        some = np.arange(0, len(ledger.rows), step := len(ledger.rows) // _SAMPLED + 1)
        near = np.sort(_distances(ledger, _alike(ledger, entry, some), place))
        near = near[~np.isnan(near)]
        reach = near[enough] if len(near) > (enough := _NEAREST // step + 10) else np.inf
        north = offsets(np.zeros(1), np.array([place[1] + 1]), place)[1, 0]
        band = np.flatnonzero(np.abs(floats(ledger.column("y")) - place[1]) <= reach / north * 1.01)
        found = _alike(ledger, entry, band[_distances(ledger, band, place) <= reach])
        apart = _distances(ledger, found, place)
    if len(found) > _NEAREST:
        found = np.sort(found[np.argpartition(apart, _NEAREST)[:_NEAREST]])
    return np.asarray(ledger.at("row", found))


def _alike(ledger: Ledger, entry: dict[str, Any], positions: IntArray) -> IntArray:
    """Other valued parcels of its part, with one building each. An override marks an odd one."""
    part, row, shared, by_hand = (
        np.asarray(ledger.at(name, positions)) for name in ("part", "row", "shared", "by_override")
    )
    valued = np.asarray(ledger.at("value", positions).is_valid())
    wanted: BoolArray = (
        (part == entry["part"]) & (row != entry["row"]) & valued & ~shared & (by_hand == 0)
    )
    return positions[wanted]


def _distances(ledger: Ledger, positions: IntArray, place: tuple[float, float]) -> FloatArray:
    x, y = (floats(ledger.at(name, positions)) for name in "xy")
    return np.asarray(np.hypot(*offsets(x, y, place)))
