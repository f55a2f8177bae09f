"""Like homes' values, for an appeal that says a value is out of line with the neighbours'."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from appraisal.arrays import FloatArray
from appraisal.tables.names import best_named, suggests
from appraisal.tables.table import Table
from appraisal.tables.text import distinct
from appraisal.valuation.adjustments import adjust, characteristics
from appraisal.valuation.cells import floats
from appraisal.valuation.comparables import shown
from appraisal.valuation.likeness import addresses, most_alike, offsets
from appraisal.valuation.roll import OpenRoll

LIKE_HOMES = 8
_NEAREST = 400
_MOST_COLUMNS = 4


@dataclass(frozen=True)
class Home:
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
    subject: Home
    homes: list[Home]

    @property
    def median_adjusted(self) -> float:
        return float(np.median([home.adjusted for home in self.homes]))

    @property
    def median_per_unit(self) -> float:
        return float(np.median([home.per_unit for home in self.homes]))

    @property
    def gap(self) -> float:
        return self.subject.value / self.median_adjusted - 1


def place_of(entry: dict[str, Any]) -> tuple[float, float]:
    known = entry["x"] is not None and entry["y"] is not None
    return (entry["x"], entry["y"]) if known else (np.nan, np.nan)


def like_homes(roll: OpenRoll, entry: dict[str, Any], subject: Table) -> Equity | None:
    """Among the nearest valued parcels of its part, or without a map, of its neighbourhood."""
    key, ledger = roll.plan.parts[entry["part"]].model, roll.ledger
    if not len(rows := _nearest(roll, entry)):
        return None
    appraisal = roll.valuer.appraisal(key)
    records = roll.records(rows)
    others = appraisal.prepare(records.with_aliases(roll.plan.aliases))[0]
    at = np.searchsorted(ledger.rows, records.row_numbers)
    x, y = (floats(ledger.column(name).take(at)) for name in "xy")
    places = offsets(x, y, place_of(entry))
    if not len(best := most_alike(appraisal, others, subject, np.hypot(*places))[:LIKE_HOMES]):
        return None
    names = characteristics(appraisal)
    numbers = [n for n in names if subject.column(n).kind == "number" and not suggests(n, "land")]
    size = best_named(numbers, "living area")
    names = sorted(names, key=lambda name: name != size)[:_MOST_COLUMNS]

    def homes(table: Table, parcels: list[str], values: FloatArray, *more: Any) -> list[Home]:
        cells = [list(each) for each in zip(*(shown(table.column(n)) for n in names), strict=True)]
        sizes = table.column(size).values if size else np.zeros(len(table))
        about = table.row_numbers.tolist(), parcels, addresses(table), cells or [[]] * len(table)
        return list(map(Home, *about, values, values / np.where(sizes > 0, sizes, np.nan), *more))

    values, chosen = floats(ledger.column("value").take(at[best])), others.take(best)
    adjusted = values + adjust(appraisal, chosen, subject).amounts.sum(axis=1)
    parcels, own = ledger.column("parcel").take(at[best]).to_pylist(), np.array([entry["value"]])
    return Equity(
        names,
        size,
        homes(subject, [entry["parcel"]], own, own, [0], [0])[0],
        homes(chosen, parcels, values, adjusted, *places[:, best]),
    )


def _nearest(roll: OpenRoll, entry: dict[str, Any]) -> Any:
    ledger = roll.ledger
    wanted = (np.asarray(ledger.column("part")) == entry["part"]) & (ledger.rows != entry["row"])
    wanted &= np.asarray(ledger.column("value").is_valid()) & ~np.asarray(ledger.column("shared"))
    if np.isnan((place := place_of(entry))[0]):
        codes, names = distinct(ledger.column("neighbourhood"))
        same = np.array([name == entry["neighbourhood"] for name in [*names.to_pylist(), None]])
        wanted &= same[codes]
        apart = np.abs(ledger.rows - entry["row"]).astype(np.float64)  # files run street by street
    else:
        east, north = offsets(floats(ledger.column("x")), floats(ledger.column("y")), place)
        apart = east * east + north * north
    found = np.flatnonzero(wanted & ~np.isnan(apart))
    if len(found) > _NEAREST:
        found = np.sort(found[np.argpartition(apart[found], _NEAREST)[:_NEAREST]])
    return ledger.rows[found]
