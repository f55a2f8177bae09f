"""A roll's totals and changes by neighborhood, and on a grid for the map."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from appraisal.arrays import BoolArray, FloatArray, IntArray
from appraisal.geo.degrees import aspect_ratio_at
from appraisal.roll.ledger import Ledger
from appraisal.roll.schema import NEIGHBORHOOD
from appraisal.roll.totals import parcel_columns
from appraisal.tables.groups import BLANK_GROUP
from appraisal.tables.levels import Levels, natural_sort_key
from appraisal.tables.text import factorize_text
from appraisal.valuation.amounts import change_from_prior, nan_to_zero, to_floats
from appraisal.valuation.outcomes import ValueStatus, has_status
from appraisal.valuation.parcel_rows import WHOLE_PARCEL_COLUMNS, combine_rows, values_whole_parcel

_MAX_CELLS_ACROSS = 90
_SAMPLE_SIZE = 20_000  # enough parcels to find the edges of the map


@dataclass(frozen=True)
class NeighborhoodTotals:
    """One neighborhood's counts and values. The fields are the columns of its download."""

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


def _values_whole_parcel(ledger: Ledger) -> BoolArray:
    names = [name for name in WHOLE_PARCEL_COLUMNS if name in ledger.column_names]
    return values_whole_parcel(ledger.table(names))


def total_by_neighborhood(ledger: Ledger) -> list[NeighborhoodTotals]:
    parcels = combine_rows(parcel_columns(ledger))
    spelling_codes, spellings = factorize_text(parcels[NEIGHBORHOOD])
    levels = Levels.from_spellings(spelling_codes, spellings.to_pylist())
    names = [BLANK_GROUP, *levels.labels]
    codes = levels.codes + 1

    def total(amounts: FloatArray | BoolArray) -> FloatArray:
        return np.bincount(codes, amounts, len(names)).astype(np.float64)

    values, prior_values = to_floats(parcels["value"]), to_floats(parcels["prior"])
    changes = np.where(parcels["whole"], change_from_prior(values, prior_values), np.nan)
    groups = pd.Series(pd.Categorical.from_codes(codes, pd.RangeIndex(len(names))))
    frame = pd.DataFrame({"value": values, "change": changes})
    median_values, median_changes = frame.groupby(groups, observed=False).median().to_numpy().T
    priors = total(np.where(np.isnan(changes), 0, prior_values))
    columns = [  # in the order of the fields
        np.bincount(codes, minlength=len(names)),
        total(has_status(parcels["status"], ValueStatus.REVIEW)).astype(int),
        total(has_status(parcels["status"], ValueStatus.UNVALUED)).astype(int),
        total(nan_to_zero(values)),
        median_values,
        np.where(priors > 0, priors, np.nan),
        change_from_prior(total(np.where(np.isnan(changes), 0, values)), priors),
        median_changes,
    ]
    totals = map(NeighborhoodTotals, names, *(column.tolist() for column in columns))
    return sorted((t for t in totals if t.parcels), key=lambda t: natural_sort_key(t.name))


@dataclass(frozen=True)
class ValueGrid:
    """The map as a grid of squares, by row from the south. NaN where a square has no parcel."""

    x: FloatArray  # the center of each column
    y: FloatArray  # the center of each row
    aspect_ratio: float  # the length of a unit of y over that of a unit of x
    parcels: IntArray
    mean_value: FloatArray
    change: FloatArray  # in the total, from the prior values
    off_map: int  # the number of valued parcels that are in no square


def build_value_grid(ledger: Ledger) -> ValueGrid | None:
    """Return the grid, or None if no valued parcel has coordinates."""
    x, y, values, priors = map(ledger.floats, ("x", "y", "value", "prior"))
    rows = np.flatnonzero(~np.isnan(x + y + values))
    if not len(rows):
        return None
    # Leave out stray parcels, as at (0, 0), which would shrink the county to a dot.
    sample = rows[:: len(rows) // _SAMPLE_SIZE + 1]
    low, high = np.quantile(np.column_stack([x[sample], y[sample]]), [0.02, 0.98], axis=0)
    margin = (high - low) / 2
    (west, south), (east, north) = low - margin, high + margin
    on_map = ((x >= west) & (x <= east) & (y >= south) & (y <= north))[rows]
    if on_map.any():
        rows = rows[on_map]
    x, y = x[rows], y[rows]

    aspect_ratio = aspect_ratio_at(*low)
    cells_across = int(np.clip(np.sqrt(len(rows) / 2), 8, _MAX_CELLS_ACROSS))
    side = max(np.ptp(x), np.ptp(y) * aspect_ratio, 1e-6) / cells_across
    grid_columns = ((x - x.min()) / side).astype(np.intp)
    grid_rows = ((y - y.min()) * aspect_ratio / side).astype(np.intp)
    height, width = grid_rows.max() + 1, grid_columns.max() + 1

    def total(amounts: FloatArray | None) -> FloatArray:
        sums = np.bincount(grid_rows * width + grid_columns, amounts, height * width)
        return sums.reshape(height, width).astype(np.float64)

    counts = total(None)
    comparable = ((priors > 0) & _values_whole_parcel(ledger))[rows]
    prior_totals = total(np.where(comparable, priors[rows], 0))
    return ValueGrid(
        x=x.min() + side * (np.arange(width) + 0.5),
        y=y.min() + side / aspect_ratio * (np.arange(height) + 0.5),
        aspect_ratio=aspect_ratio,
        parcels=counts.astype(np.int64),
        mean_value=total(values[rows]) / np.where(counts > 0, counts, np.nan),
        change=change_from_prior(total(values[rows] * comparable), prior_totals),
        off_map=int(np.sum(~np.isnan(values))) - len(rows),
    )
