"""The sales that serve as comparables, and their weights for a parcel.

Each small cell of the map has a pool of the nearest sales. A pool's equations are solved once and
serve every parcel in the cell, which is what makes a million parcels quick.
"""

import io
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from appraisal.approaches.market.covariance import Covariance, inverse_roots
from appraisal.approaches.market.surroundings import Surroundings
from appraisal.approaches.market.variables import Position
from appraisal.arrays import FloatArray, IntArray, TextArray
from appraisal.errors import error_context
from appraisal.formula.identity import id_columns
from appraisal.geo.spatial_index import Finder, cell_means, cells_of
from appraisal.tables.readers.parquet import read_parquet
from appraisal.tables.table import Table
from appraisal.tables.text import distinct, joined

POOL = 64
MAX_BYTES, MAX_CELLS = 2**29, 50_000_000  # of a bank, unpacked: over two million sales
SUBTOTAL_UNIT = 0.3  # about the spread of a county's subtotals, which are the last trait
# A better property has a larger subtotal. The tables pass on at least this share of any rise in it,
# and the comparables may take back no more, so the value cannot fall.
LEAST_SUBTOTAL_SLOPE = 0.6
_MOST_FALL = LEAST_SUBTOTAL_SLOPE - 0.05
_TRIMMINGS = r"^[A-Za-z]{1,2}[\s._-]*(\d)|[\s./_-]+"
_SALES_A_CELL = 10
_TRAITS_IN_SEARCH = 0.1  # enough to tell apart the units of one building
_BETWEEN_NEIGHBOURHOODS = 30
_AT_ONCE = 128


def parcel_keys(table: Table, ids: tuple[str, ...]) -> TextArray:
    """The same for a parcel however two files punctuate, prefix or pad its id.

    Two parcels may share a key. That costs each a comparable, and only if they are neighbours.
    """
    parts = [
        pc.utf8_trim(pc.utf8_upper(pc.replace_substring_regex(part, _TRIMMINGS, r"\1")), "0")
        for part in id_columns(table, ids).values()
    ]
    return joined(*parts, between=" ")


def map_unit(points: FloatArray) -> float:
    """About the distance from a sale to its thirtieth nearest, so that settings suit any county."""
    spots = np.unique(points[~np.isnan(points[:, 0])] @ [1, 1j])
    spots = np.column_stack([spots.real, spots.imag])
    return (
        float(np.median(Finder(spots).nearest(spots[:: len(spots) // 500 + 1], 30)[0][:, -1])) or 1
    )


def points_of(
    places: FloatArray | None, neighbourhood: Position | None, traits: list[FloatArray]
) -> FloatArray:
    """Without coordinates, neighbourhoods stand far apart in a line."""
    if places is None:
        places = np.zeros((len(traits[0]), 2))
        places[:, 0] = _BETWEEN_NEIGHBOURHOODS * neighbourhood.slots[0] if neighbourhood else 0
    return np.column_stack([places, *traits])


def searched(points: FloatArray) -> FloatArray:
    """Without the subtotal: a parcel keeps its pool whatever its size or grade."""
    scaled: FloatArray = points[:, :-1] * [1, 1, *[_TRAITS_IN_SEARCH] * (points.shape[1] - 3)]
    return scaled


@dataclass(frozen=True)
class Weighing:
    sales: IntArray  # a row for each parcel: positions in the bank
    weights: Any
    effect: FloatArray  # the weighted misses of those sales
    variance: FloatArray  # of the shared part that they leave unknown


class Pools:
    def __init__(self, covariance: Covariance, sales: pa.Table, centres: FloatArray) -> None:
        self.covariance, self.sales = covariance, sales
        self.points = np.array(
            [sales[f"point {at}"] for at in range(centres.shape[1] + 1)], np.float64
        )
        self.misses, self.noise = np.asarray(sales["miss"]), np.asarray(sales["noise"])
        self.keys = sales["key"].unique()
        self.parcels = np.asarray(pc.index_in(sales["key"], self.keys))
        self.centres, self.cells, self.near = (
            centres,
            Finder(centres),
            Finder(searched(self.points.T)),
        )
        # Filled as parcels ask, so memory is taken only for the cells in use.
        count, size = len(centres), min(POOL, len(sales))
        self.solved = np.zeros(count, bool)
        self.members = np.empty((count, size), np.int32)
        self.offsets = np.empty((len(self.points), count, size), np.float32)
        self.precision = np.empty((count, size, size), np.float32)

    @cached_property
    def _surroundings(self) -> Surroundings:
        return Surroundings(self.points[:2].T, self.parcels)

    def parcels_of(self, keys: TextArray) -> IntArray:
        """The bank is looked up among the keys, since a page asks about only a few."""
        codes, own = distinct(keys)
        at, found = pc.index_in(self.keys, own), np.full(len(own) + 1, -1)
        found[np.asarray(at.drop_null())] = np.flatnonzero(at.is_valid())
        return found[codes]

    def setting(self, places: FloatArray, parcels: IntArray) -> FloatArray | None:
        """The effect of the properties around each place."""
        if "setting" not in self.sales.column_names:
            return None
        effects: FloatArray = self._surroundings.of(places, parcels).look(self.sales["setting"])
        return effects

    def _solve(self, cells: IntArray) -> None:
        for first in range(0, len(cells), _AT_ONCE):
            some = cells[first : first + _AT_ONCE]
            self.members[some] = members = self.near.nearest(self.centres[some], POOL)[1]
            points = self.points[:, members]
            self.offsets[:, some] = points - points[..., :1]
            roots = inverse_roots(
                self.covariance.within(np.moveaxis(points, 0, 2), self.noise[members])
            )
            self.precision[some] = roots.swapaxes(1, 2) @ roots
            self.solved[some] = True

    def weigh(
        self, points: FloatArray, parcels: IntArray, subtotal: Position, knots: FloatArray
    ) -> Weighing:
        """Kriging weights. They are zero for the parcel's own sales, and with no location."""
        placed = ~np.isnan(points[:, 0])
        points = np.nan_to_num(points)
        cells = self.cells.nearest(searched(points))[1][:, 0]
        self._solve(np.unique(cells[~self.solved[cells]]))
        members = self.members[cells]
        offsets = (points.T - self.points[:, members[:, 0]]).astype(np.float32)
        at_knots = (knots[:, None] / SUBTOTAL_UNIT - self.points[-1, members[:, 0]]).astype(
            np.float32
        )
        weights = np.empty(members.shape, np.float32)
        effect, known = np.empty((2, len(cells)))
        for rows in np.array_split(np.argsort(cells), len(cells) // _AT_ONCE + 1):
            sales, theirs = members[rows], self.offsets.take(cells[rows], axis=1)
            precision = _without(
                self.parcels[sales] == parcels[rows, None], self.precision.take(cells[rows], axis=0)
            )
            misses = self.misses[sales]
            pulls = (precision @ misses.astype(np.float32)[..., None])[..., 0]
            near, alike = self.covariance.between(
                theirs[:-1] - offsets[:-1, rows, None], theirs[-1] - at_knots[:, rows, None]
            )
            shared = (near + _at_subtotal(alike, pulls, subtotal.take(rows), knots)) * placed[
                rows, None
            ]
            weights[rows] = found = (precision @ shared[..., None])[..., 0]
            effect[rows], known[rows] = np.vecdot(found, misses), np.vecdot(found, shared)
        return Weighing(
            members, weights, effect, np.maximum(sum(self.covariance.variances) - known, 0)
        )


def _without(own: Any, precision: Any) -> Any:
    """Each pool as it would be if it had never held the parcel's own sales."""
    while len(rows := np.flatnonzero(own.any(axis=1))):
        sale = own[rows].argmax(axis=1)
        line = precision[rows, sale]
        precision[rows] -= line[:, :, None] * (line / precision[rows, sale, sale][:, None])[:, None]
        precision[rows, sale] = precision[rows, :, sale] = own[rows, sale] = 0
    return precision


def _at_subtotal(alike: Any, pulls: Any, subtotal: Position, knots: FloatArray) -> Any:
    """Likeness at each parcel's own subtotal, damped if anywhere it would undo a rise in it."""
    rows = np.arange(alike.shape[1])
    low, high = (alike[np.minimum(slots, len(knots) - 1), rows] for slots in subtotal.slots)
    own = low + subtotal.shares[1, :, None].astype(np.float32) * (high - low)
    falls = -np.diff(np.vecdot(alike, pulls), axis=0) / np.diff(knots)[:, None]
    steep = np.flatnonzero((steepest := falls.max(axis=0, initial=0)) > _MOST_FALL)
    level = alike[:, steep].mean(axis=0)
    own[steep] = level + (own[steep] - level) * (_MOST_FALL / steepest[steep, None])
    return own


@dataclass(frozen=True)
class Bank:
    covariance: Covariance
    unit: float  # see map_unit
    sales: bytes  # Parquet: each sale's parcel, date, price, point, miss, noise and setting
    cells: bytes  # Parquet: each cell's centre

    @classmethod
    def of(cls, covariance: Covariance, unit: float, about: pa.Table, points: FloatArray) -> "Bank":
        centres = cell_means(
            searched(points), cells_of(searched(points), len(points) // _SALES_A_CELL)
        )
        sales, cells = (
            {f"point {at}": line for at, line in enumerate(each.T)} for each in (points, centres)
        )
        return cls(
            covariance,
            unit,
            _parquet(dict(zip(about.column_names, about.columns, strict=True)) | sales),
            _parquet(cells),
        )

    def __post_init__(self) -> None:
        sales, cells = self.tables
        points = [f"point {at}" for at in range(self.dimensions)]
        needed = {"key", "parcel", "date", "price", "miss", "noise", *points}
        if not (
            needed <= set(sales.column_names)
            and cells.column_names == points[:-1]
            and len(sales)
            and len(cells)
        ):
            raise ValueError("the bank's columns do not match its covariance")

    @property
    def dimensions(self) -> int:
        return len(self.covariance.rates[1])

    @cached_property
    def tables(self) -> list[pa.Table]:
        with error_context("the model's comparable sales"):
            return [read_parquet(each, MAX_BYTES, MAX_CELLS) for each in (self.sales, self.cells)]

    @cached_property
    def pools(self) -> Pools:
        sales, cells = self.tables
        return Pools(self.covariance, sales, np.column_stack(cells.columns))


def _parquet(columns: dict[str, Any]) -> bytes:
    pq.write_table(
        pa.table(columns),
        file := io.BytesIO(),
        use_dictionary=False,
        write_statistics=False,
        compression="zstd",
    )
    return file.getvalue()
