"""Which values most need a second look."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import FloatArray, IntArray
from appraisal.tables.text import distinct
from appraisal.valuation.cells import floats
from appraisal.valuation.values import with_columns

CONCERNS = {
    "change": "Large change",
    "extrapolation": "Extrapolated",
    "range": "Wide range",
    "neighbours": "Unlike its neighbours",
}
NEIGHBOURS = 25
_LARGE_CHANGE = np.log(1.25)  # beyond the roll's usual change
_WIDE_RANGE = 2  # times the usual width
_UNLIKE = 3  # robust standard deviations
_LEAST_SPREAD = 0.08  # in a tract of twins, a few percent is not unlike


@dataclass(frozen=True)
class Norms:
    """What is usual in a roll. They stay as they were when it was valued."""

    change: float = 0
    width: float = 0


def surveyed(entries: pa.Table) -> tuple[pa.Table, Norms]:
    """With the median of each parcel's neighbours' values, and their spread."""
    logs = np.log(_values(entries))
    rows = np.flatnonzero(~np.isnan(logs))
    blocks = _blocks(entries.select(["x", "y", "neighbourhood"]).take(rows))
    nearby, spread = np.full((2, len(logs)), np.nan, np.float32)
    groups = pd.Series(pd.Categorical.from_codes(blocks, pd.RangeIndex(blocks.max(initial=0) + 1)))

    def medians(figures: FloatArray) -> FloatArray:
        found = pd.Series(figures).groupby(groups, observed=False).median()
        return np.asarray(found.to_numpy()[blocks])

    middle = medians(logs[rows])
    apart = medians(np.abs(logs[rows] - middle))
    nearby[rows], spread[rows] = np.exp(middle), 1.4826 * apart
    usual = (each[~np.isnan(each)] for each in (_changes(entries), _widths(entries)))
    norms = Norms(*(float(np.median(each)) if len(each) else 0 for each in usual))
    return with_columns(entries, nearby=nearby, spread=spread), norms


def _blocks(places: pa.Table) -> IntArray:
    """Strips of the map cut into tiles of about 25 parcels; with no place, the neighbourhood."""
    x, y = floats(places["x"]), floats(places["y"])
    located = np.flatnonzero(~np.isnan(x + y))
    across = int(np.sqrt(len(located) / NEIGHBOURS))
    rest = np.isnan(x + y) | (across == 0)
    blocks = np.empty(len(x), np.int64)
    blocks[rest] = across**2 + 1 + distinct(places["neighbourhood"].filter(rest))[0]
    if across:
        for at, strip in enumerate(np.array_split(located[np.argsort(x[located])], across)):
            tiles = np.arange(len(strip)) * across // len(strip)
            blocks[strip[np.argsort(y[strip])]] = at * across + tiles
    return blocks


def _values(entries: pa.Table) -> FloatArray:
    values = floats(entries["value"])
    return np.where(values > 0, values, np.nan)


def _changes(entries: pa.Table) -> FloatArray:
    prior = floats(entries["prior"])
    return np.log(_values(entries) / np.where(prior > 0, prior, np.nan))


def _widths(entries: pa.Table) -> FloatArray:
    return (floats(entries["model_high"]) - floats(entries["model_low"])) / floats(
        entries["model_value"]
    )


def ranked(entries: pa.Table, norms: Norms) -> pa.Table:
    """Risk runs from 0, once a person has settled the value, to 100 for no value at all.

    Each measure is 1 where it becomes a concern, and `concerns` has a bit for each that is.
    """
    apart = np.abs(np.log(_values(entries) / floats(entries["nearby"])))
    usual = norms.width or np.nan
    measures = [
        np.abs(_changes(entries) - norms.change) / _LARGE_CHANGE,
        1.5 * floats(entries["extrapolated"]),
        (_widths(entries) / usual - 1) / (_WIDE_RANGE - 1),
        apart / np.maximum(floats(entries["spread"]), _LEAST_SPREAD) / _UNLIKE,
    ]
    review, unvalued = (np.asarray(pc.equal(entries["status"], s)) for s in ("review", "unvalued"))
    points = sum(np.minimum(np.fmax(measure, 0), 4) ** 2 for measure in measures) + 2 * review
    settled = np.asarray(entries["accepted"]) | ~np.isnan(floats(entries["fixed"]))
    settled |= np.asarray(entries["value"].is_null()) & ~unvalued  # its value is in another row
    risk = np.where(unvalued, 100, np.where(settled, 0, 99 * points / (points + 4)))
    bits = sum((measure >= 1).astype(np.int8) << at for at, measure in enumerate(measures))
    return with_columns(entries, risk=risk.astype(np.float32), concerns=bits * ~settled)


def concerns_in(bits: int) -> list[str]:
    return [words for at, words in enumerate(CONCERNS.values()) if bits >> at & 1]
