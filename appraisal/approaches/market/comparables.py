"""The comparable sales, and local simple kriging of their residuals.

With V the covariance matrix of a pool of nearby sales, and k their covariances with a parcel:

    weights = V⁻¹k    effect = weights @ residuals    variance = Σ variances − weights @ k

The sales are split into small cells, and a cell's pool is the 64 sales nearest its center. Its V is
inverted once and serves every parcel in the cell, which is what makes a million parcels quick. The
similarity kernel's part of k is approximate: see `_similarity_kernel`.
"""

import io
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from appraisal.approaches.market.covariance import ResidualCovariance, inverse_cholesky
from appraisal.approaches.market.location import Surroundings
from appraisal.approaches.market.variables import SlotWeights
from appraisal.arrays import FloatArray, IntArray, TextArray
from appraisal.errors import error_context
from appraisal.geo.spatial_index import NearestNeighbors, cell_means, partition_points
from appraisal.serialization import stored_as
from appraisal.tables.readers.isolated.parquet import check_parquet, read_parquet
from appraisal.tables.text import factorize_text

MAX_BYTES = 2**29  # of the stored sales, unpacked
_MAX_VALUES = 50_000_000  # rows × columns; enough for over two million sales
RESIDUAL_COLUMN = "miss"  # model files store these two names
SURROUNDINGS_COLUMN = "setting"
SUBTOTAL_UNIT = 0.3  # about the standard deviation of a county's subtotals
# A better property has a larger subtotal. The tables pass on at least this share of any rise in it,
# and the comparables may take back less than that, so the value cannot fall.
MIN_SUBTOTAL_SLOPE = 0.6
_MAX_DECLINE = MIN_SUBTOTAL_SLOPE - 0.05
_POOL_SIZE = 64
_SALES_PER_CELL = 10
_SCORE_SEARCH_WEIGHT = 0.1  # enough to tell apart the units of one building
_NEIGHBORHOOD_SPACING = 30  # distance units
_BATCH_SIZE = 128


def distance_unit(points: FloatArray) -> float:
    """Return the median radius that holds 30 sale locations, so that constants suit any density."""
    as_complex = np.unique(points[~np.isnan(points[:, 0])] @ [1, 1j])  # quicker than unique rows
    places = np.column_stack([as_complex.real, as_complex.imag])
    distances, _ = NearestNeighbors(places).query(places[:: len(places) // 500 + 1], 30)
    return float(np.median(distances[:, -1])) or 1


def build_points(
    places: FloatArray | None, neighborhoods: SlotWeights | None, scores: list[FloatArray]
) -> FloatArray:
    """Return east, north and the scores. Without coordinates, neighborhoods lie far apart."""
    if places is None:
        places = np.zeros((len(scores[0]), 2))
        places[:, 0] = _NEIGHBORHOOD_SPACING * neighborhoods.slots[0] if neighborhoods else 0
    return np.column_stack([places, *scores])


def search_points(points: FloatArray) -> FloatArray:
    """Return coordinates to find pools by. They omit the subtotal, so it cannot change a pool."""
    weights = np.full(points.shape[1] - 1, _SCORE_SEARCH_WEIGHT)
    weights[:2] = 1
    return points[:, :-1] * weights


@dataclass(frozen=True)
class KrigingResult:
    """The comparables of some parcels, with a row for each parcel."""

    sales: IntArray  # indices into the stored sales
    weights: Any
    effect: FloatArray
    variance: FloatArray


class KrigingPools:
    """The pools of a model's comparable sales. Each is inverted when a parcel first needs it."""

    def __init__(self, covariance: ResidualCovariance, sales: pa.Table, centers: Any) -> None:
        self.covariance = covariance
        self.sales = sales
        columns = point_columns(centers.shape[1] + 1)
        self.points = np.array([sales[name] for name in columns], np.float64)  # a column per sale
        self.residuals = np.asarray(sales[RESIDUAL_COLUMN])
        self._noise = np.asarray(sales["noise"])
        self._keys = sales["key"].unique()
        self._parcels = np.asarray(pc.index_in(sales["key"], self._keys))
        self._centers = centers
        self._cell_index = NearestNeighbors(centers)
        self._sale_index = NearestNeighbors(search_points(self.points.T))
        # These take memory only as cells are filled in.
        n_cells, size = len(centers), min(_POOL_SIZE, len(sales))
        self._is_ready = np.zeros(n_cells, bool)
        self._members = np.empty((n_cells, size), np.int32)
        self._offsets = np.empty((len(self.points), n_cells, size), np.float32)
        self._precision = np.empty((n_cells, size, size), np.float32)

    @cached_property
    def surroundings(self) -> Surroundings:
        return Surroundings(self.points[:2].T, self._parcels)

    def parcel_codes(self, keys: TextArray) -> IntArray:
        """Return each key's code among the parcels that sold, or −1."""
        codes, distinct_keys = factorize_text(keys)
        matches = pc.index_in(self._keys, distinct_keys)  # hash the keys, since a page has few
        parcels = np.full(len(distinct_keys) + 1, -1)
        parcels[np.asarray(matches.drop_null())] = np.flatnonzero(matches.is_valid())
        return parcels[codes]

    def _invert_pools(self, cells: IntArray) -> None:
        for start in range(0, len(cells), _BATCH_SIZE):
            batch = cells[start : start + _BATCH_SIZE]
            _, members = self._sale_index.query(self._centers[batch], _POOL_SIZE)
            points = self.points[:, members]
            matrices = self.covariance.matrices(np.moveaxis(points, 0, 2), self._noise[members])
            whiteners = inverse_cholesky(matrices)
            self._members[batch] = members
            self._offsets[:, batch] = points - points[..., :1]  # small enough for float32
            self._precision[batch] = whiteners.swapaxes(1, 2) @ whiteners
            self._is_ready[batch] = True

    def krige(
        self, points: FloatArray, parcels: IntArray, subtotals: SlotWeights, knots: FloatArray
    ) -> KrigingResult:
        """Weigh each parcel's pool. Its own sales get no weight, nor do any if it has no location.

        `subtotals` places each parcel among `knots`, the subtotals where the kernel is evaluated.
        """
        located = ~np.isnan(points[:, 0])
        points = np.nan_to_num(points)
        cells = self._cell_index.query(search_points(points))[1][:, 0]
        self._invert_pools(np.unique(cells[~self._is_ready[cells]]))
        members = self._members[cells]
        origins = self.points[:, members[:, 0]]
        offsets = (points.T - origins).astype(np.float32)
        knot_offsets = (knots[:, None] / SUBTOTAL_UNIT - origins[-1]).astype(np.float32)
        weights = np.empty(members.shape, np.float32)
        effect, explained = np.empty((2, len(cells)))
        for rows in np.array_split(np.argsort(cells), len(cells) // _BATCH_SIZE + 1):
            sales = members[rows]
            residuals = self.residuals[sales]
            precision = self._precision.take(cells[rows], axis=0)
            _remove_sales(precision, self._parcels[sales] == parcels[rows, None])
            alpha = (precision @ residuals.astype(np.float32)[..., None])[..., 0]
            pool_offsets = self._offsets.take(cells[rows], axis=1)
            spatial, at_knots = self.covariance.cross_kernels(
                pool_offsets[:-1] - offsets[:-1, rows, None],
                pool_offsets[-1] - knot_offsets[:, rows, None],
            )
            similarity = _similarity_kernel(at_knots, alpha, subtotals.take(rows), knots)
            k = (spatial + similarity) * located[rows, None]
            weights[rows] = batch_weights = (precision @ k[..., None])[..., 0]
            effect[rows] = np.vecdot(batch_weights, residuals)
            explained[rows] = np.vecdot(batch_weights, k)
        variance = np.maximum(sum(self.covariance.variances) - explained, 0)
        return KrigingResult(members, weights, effect, variance)


def _remove_sales(precision: Any, to_remove: Any) -> None:
    """Update each V⁻¹ in place, by a Schur complement, as if its pool had never held the sales."""
    while to_remove.any():
        rows = np.flatnonzero(to_remove.any(axis=1))
        sale = to_remove[rows].argmax(axis=1)
        column = precision[rows, sale]
        pivot = precision[rows, sale, sale]
        precision[rows] -= column[:, :, None] * (column / pivot[:, None])[:, None]
        precision[rows, sale] = precision[rows, :, sale] = to_remove[rows, sale] = 0


def _similarity_kernel(at_knots: Any, alpha: Any, subtotals: SlotWeights, knots: Any) -> Any:
    """Interpolate the similarity kernel at each parcel's subtotal, keeping the value monotonic.

    Its effect is at_knots @ alpha, where alpha = V⁻¹ @ residuals. If that declines too steeply
    between any two knots, the kernel is shrunk toward its mean over the knots.
    """
    rows = np.arange(at_knots.shape[1])
    below, above = at_knots[np.minimum(subtotals.slots, len(knots) - 1), rows]
    kernel = below + subtotals.weights[1, :, None].astype(np.float32) * (above - below)
    declines = -np.diff(np.vecdot(at_knots, alpha), axis=0) / np.diff(knots)[:, None]
    steepest = declines.max(axis=0, initial=0)
    steep = np.flatnonzero(steepest > _MAX_DECLINE)
    mean = at_knots[:, steep].mean(axis=0)
    kernel[steep] = mean + (kernel[steep] - mean) * (_MAX_DECLINE / steepest[steep, None])
    return kernel


@dataclass(frozen=True)
class ComparableSales:
    """The sales that a model stores, so that it can adjust values by their residuals."""

    covariance: ResidualCovariance
    distance_unit: Annotated[float, stored_as("unit")]  # see distance_unit
    sales: bytes  # Parquet: key, parcel, date, price, residual, noise, surroundings and point
    cells: bytes  # Parquet: each cell's center
    key_columns: tuple[str, ...] = ()  # what stands in for the id, in a model with none

    @classmethod
    def from_sales(
        cls, covariance: ResidualCovariance, unit: float, sales: pa.Table, points: FloatArray
    ) -> Self:
        places = search_points(points)
        centers = cell_means(places, partition_points(places, len(points) // _SALES_PER_CELL))
        columns = dict(zip(sales.column_names, sales.columns, strict=True))
        return cls(covariance, unit, _to_parquet(columns, points), _to_parquet({}, centers))

    def check_untrusted(self) -> None:
        """Unpack the tables in a subprocess, within limits, before they are unpacked here."""
        with error_context("the model's comparable sales"):
            check_parquet([self.sales, self.cells], MAX_BYTES, _MAX_VALUES)

    @property
    def dimensions(self) -> int:
        return len(self.covariance.rates[1])

    @cached_property
    def tables(self) -> list[pa.Table]:
        """The sales and the cells, unpacked."""
        return [read_parquet(data, trusted=True) for data in (self.sales, self.cells)]

    @cached_property
    def pools(self) -> KrigingPools:
        sales, cells = self.tables
        return KrigingPools(self.covariance, sales, np.column_stack(cells.columns))


def point_columns(dimensions: int) -> list[str]:
    return [f"point {dimension}" for dimension in range(dimensions)]


def _to_parquet(columns: dict[str, Any], points: FloatArray) -> bytes:
    table = pa.table(columns | dict(zip(point_columns(points.shape[1]), points.T, strict=True)))
    file = io.BytesIO()
    pq.write_table(table, file, use_dictionary=False, write_statistics=False, compression="zstd")
    return file.getvalue()
