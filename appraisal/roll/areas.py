"""A roll's totals and changes from place to place."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from appraisal.arrays import BoolArray, FloatArray, IntArray
from appraisal.geo.degrees import stretch_at
from appraisal.roll.ledger import Ledger
from appraisal.roll.review import areas_in, changes_in
from appraisal.tables.groups import BLANK_GROUP
from appraisal.tables.levels import natural_order
from appraisal.valuation.cells import floats
from appraisal.valuation.totals import OF_BUILDINGS, is_merged, is_whole

_MOST_CELLS_ACROSS = 90
_SURVEYED = 20_000  # enough parcels to find the edges of the map


@dataclass(frozen=True)
class Area:
    name: str
    parcels: int
    review: int
    unvalued: int
    total_value: float
    median_value: float
    # Of the parcels that have both a value and a prior value. NaN if none has.
    prior_total: float
    total_change: float
    median_change: float


def _whole(ledger: Ledger) -> BoolArray:
    return is_whole(ledger.table([name for name in OF_BUILDINGS if name in ledger.names]))


def by_neighbourhood(ledger: Ledger) -> list[Area]:
    areas, change = areas_in(ledger), changes_in(ledger)
    change[~_whole(ledger)] = np.nan
    codes, size = areas.codes + 1, len(areas.labels) + 1
    value, both = floats(ledger.column("value")), ~np.isnan(change)
    counts = (np.asarray(pc.equal(ledger.column("status"), s)) for s in ("review", "unvalued"))
    amounts = (np.where(both, each, 0) for each in (floats(ledger.column("prior")), value))
    own = ~is_merged(ledger.table(["value", "status"]))
    parcels, review, unvalued, total, prior, now = (
        np.bincount(codes, each, size) for each in (own, *counts, np.nan_to_num(value), *amounts)
    )
    groups = pd.Series(pd.Categorical.from_codes(codes, pd.RangeIndex(size)))
    middles = pd.DataFrame({"value": value, "change": change}).groupby(groups, observed=False)
    median_value, median_change = middles.median().to_numpy().T
    prior = np.where(prior > 0, prior, np.nan)
    figures = np.c_[total, median_value, prior, now / prior - 1, median_change].tolist()
    found = [
        Area(name, int(parcels[at]), int(review[at]), int(unvalued[at]), *figures[at])
        for at, name in enumerate([BLANK_GROUP, *areas.labels])
        if parcels[at]
    ]
    return sorted(found, key=lambda area: natural_order(area.name))


@dataclass(frozen=True)
class Surface:
    """The map as a grid of squares, by row from the south. NaN where a square has no parcel."""

    x: FloatArray
    y: FloatArray
    stretch: float  # how much longer a unit of y is than a unit of x
    parcels: IntArray
    value: FloatArray  # the mean
    change: FloatArray  # in the total
    off_map: int


def surface_of(ledger: Ledger) -> Surface | None:
    """None without coordinates. A stray parcel, as at 0, 0, does not shrink the county to a dot."""
    x, y, value, prior = (floats(ledger.column(name)) for name in ("x", "y", "value", "prior"))
    rows = np.flatnonzero(~np.isnan(x + y + value))
    if not len(rows):
        return None
    some = rows[:: len(rows) // _SURVEYED + 1]
    low, high = np.quantile(np.c_[x[some], y[some]], [0.02, 0.98], axis=0)
    spare = (high - low) / 2
    x, y = x[rows], y[rows]
    near = (x >= low[0] - spare[0]) & (x <= high[0] + spare[0])
    near &= (y >= low[1] - spare[1]) & (y <= high[1] + spare[1])
    if not near.any():
        near[:] = True
    rows, x, y, stretch = rows[near], x[near], y[near], stretch_at(*low)
    across = int(np.clip(np.sqrt(len(rows) / 2), 8, _MOST_CELLS_ACROSS))
    side = max(np.ptp(x), np.ptp(y) * stretch, 1e-6) / across
    column = ((x - x.min()) / side).astype(np.intp)
    row = ((y - y.min()) * stretch / side).astype(np.intp)
    shape = (row.max() + 1, column.max() + 1)

    def summed(amounts: FloatArray | None) -> FloatArray:
        return (
            np.bincount(row * shape[1] + column, amounts, shape[0] * shape[1])
            .reshape(shape)
            .astype(np.float64)
        )

    both, parcels = ((prior > 0) & _whole(ledger))[rows], summed(None)
    with np.errstate(invalid="ignore"):
        mean = summed(value[rows]) / parcels
        change = summed(value[rows] * both) / summed(np.where(both, prior[rows], 0)) - 1
    return Surface(
        x.min() + side * (np.arange(shape[1]) + 0.5),
        y.min() + side / stretch * (np.arange(shape[0]) + 0.5),
        stretch,
        parcels.astype(np.int64),
        mean,
        change,
        int(np.sum(~np.isnan(value))) - len(rows),
    )
