"""Score each value's risk, so that the review queue shows the most doubtful ones first."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import BoolArray, FloatArray, IntArray
from appraisal.roll.schema import NEIGHBORHOOD, Concern
from appraisal.tables.text import factorize_text
from appraisal.valuation.amounts import ratio_to_prior, to_floats
from appraisal.valuation.cells import set_columns
from appraisal.valuation.outcomes import ValueStatus, has_status

_PARCELS_PER_TILE = 25
_LARGE_CHANGE = np.log(1.25)  # beyond the roll's median change
_WIDE_RANGE = 2  # times the median width
_OUTLIER_SDS = 3  # robust standard deviations from the neighbors' median
_MIN_SPREAD = 0.08  # in a tract of identical homes, a few percent is no outlier


@dataclass(frozen=True)
class RiskBaseline:
    """The medians of a roll as it was first valued. Amendments do not change them."""

    change: float = 0  # of ln(value / prior value)
    width: float = 0  # of (high - low) / value


def compute_baseline(entries: pa.Table) -> RiskBaseline:
    def median(figures: FloatArray) -> float:
        known = figures[~np.isnan(figures)]
        return float(np.median(known)) if len(known) else 0

    changes = np.where(_is_stated(entries), np.nan, _log_changes(entries))
    return RiskBaseline(median(changes), median(_range_widths(entries)))


def _is_stated(entries: pa.Table) -> BoolArray:
    """Return the rows valued with no range. They follow no market, and have no peers to match."""
    return np.asarray(pc.and_(entries["model_value"].is_valid(), entries["model_high"].is_null()))


def add_neighbor_statistics(entries: pa.Table) -> pa.Table:
    """Add `nearby`, the median value in each parcel's tile, and `spread`, 1.4826 * MAD of logs."""
    log_values = np.log(_positive_values(entries))
    rows = np.flatnonzero(~np.isnan(log_values) & ~_is_stated(entries))
    classes = np.asarray(entries["part"])[rows]
    tiles = np.zeros(len(rows), np.int64)
    for index in pd.unique(classes):  # a vacant lot is not unlike its neighbors for being vacant
        members = np.flatnonzero(classes == index)
        locations = entries.select(["x", "y", NEIGHBORHOOD]).take(rows[members])
        tiles[members] = tiles.max() + 1 + _assign_tiles(locations)
    groups = pd.Series(pd.Categorical.from_codes(tiles, pd.RangeIndex(tiles.max(initial=0) + 1)))

    def tile_medians(figures: FloatArray) -> FloatArray:
        medians = pd.Series(figures).groupby(groups, observed=False).median()
        return np.asarray(medians.to_numpy()[tiles])

    log_medians = tile_medians(log_values[rows])
    nearby, spread = np.full((2, len(entries)), np.nan, np.float32)
    nearby[rows] = np.exp(log_medians)
    spread[rows] = 1.4826 * tile_medians(np.abs(log_values[rows] - log_medians))
    return set_columns(entries, nearby=nearby, spread=spread)


def _assign_tiles(locations: pa.Table) -> IntArray:
    """Cut the map into strips, and those into tiles. Without coordinates, use neighborhoods."""
    x, y = to_floats(locations["x"]), to_floats(locations["y"])
    located = np.flatnonzero(~np.isnan(x + y))
    strips = int(np.sqrt(len(located) / _PARCELS_PER_TILE))  # and as many tiles in each
    off_map = np.isnan(x + y) | (strips == 0)
    tiles = np.empty(len(x), np.int64)
    tiles[off_map] = strips**2 + 1 + factorize_text(locations[NEIGHBORHOOD].filter(off_map))[0]
    if strips:
        for index, strip in enumerate(np.array_split(located[np.argsort(x[located])], strips)):
            within_strip = np.arange(len(strip)) * strips // len(strip)
            tiles[strip[np.argsort(y[strip])]] = index * strips + within_strip
    return tiles


def _positive_values(entries: pa.Table) -> FloatArray:
    values = to_floats(entries["value"])
    return np.where(values > 0, values, np.nan)


def _log_changes(entries: pa.Table) -> FloatArray:
    return np.log(ratio_to_prior(_positive_values(entries), to_floats(entries["prior"])))


def _range_widths(entries: pa.Table) -> FloatArray:
    widths = to_floats(entries["model_high"]) - to_floats(entries["model_low"])
    return widths / to_floats(entries["model_value"])


def score_risk(entries: pa.Table, baseline: RiskBaseline) -> pa.Table:
    """Add `risk` and `concerns`. Each concern has a measure, and applies where that reaches 1.

    Risk is 99 * p / (p + 4), where p is the sum of the squared measures (each clipped to 0-4),
    plus 2 if the status is review. It is 100 with no value, and 0 once an appraiser has decided.
    """
    deviations = np.abs(np.log(_positive_values(entries) / to_floats(entries["nearby"])))
    spreads = np.maximum(to_floats(entries["spread"]), _MIN_SPREAD)
    relative_widths = _range_widths(entries) / (baseline.width or np.nan)
    expected_changes = np.where(_is_stated(entries), 0, baseline.change)
    measures = {
        Concern.CHANGE: np.abs(_log_changes(entries) - expected_changes) / _LARGE_CHANGE,
        Concern.EXTRAPOLATION: 1.5 * to_floats(entries["extrapolated"]),
        Concern.RANGE: (relative_widths - 1) / (_WIDE_RANGE - 1),
        Concern.NEIGHBORS: deviations / spreads / _OUTLIER_SDS,
    }
    points = sum(np.minimum(np.fmax(measure, 0), 4) ** 2 for measure in measures.values())
    points = points + 2 * has_status(entries["status"], ValueStatus.REVIEW)
    unvalued = has_status(entries["status"], ValueStatus.UNVALUED)
    decided = np.asarray(entries["accepted"]) | ~np.isnan(to_floats(entries["fixed"]))
    decided |= np.asarray(entries["value"].is_null()) & ~unvalued  # its value is in another row
    risk = np.select([unvalued, decided], [100, 0], 99 * points / (points + 4))
    bits = sum((measures[concern] >= 1).astype(np.int8) << i for i, concern in enumerate(Concern))
    return set_columns(entries, risk=risk.astype(np.float32), concerns=bits * ~decided)
