"""Descriptive statistics, and correlations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from appraisal.arrays import FloatArray
from appraisal.sales.selection import Selection
from appraisal.tables.groups import members
from appraisal.tables.levels import Levels

STRONG = 0.8  # with price
COLLINEAR = 0.7  # between two predictors
_BLOCK_ROWS = 32_768


@dataclass(frozen=True)
class Description:
    n: int
    blank: int
    mean: float
    sd: float
    least: float
    q1: float
    median: float
    q3: float
    most: float
    low_whisker: float  # the furthest values within 1.5 interquartile ranges of the quartiles
    high_whisker: float


def describe(values: FloatArray) -> Description:
    known = values[~np.isnan(values)]
    if not len(known):
        return Description(0, len(values), *[np.nan] * 9)
    least, q1, median, q3, most = np.quantile(known, [0, 0.25, 0.5, 0.75, 1]).tolist()
    near = known[(known >= q1 - 1.5 * (q3 - q1)) & (known <= q3 + 1.5 * (q3 - q1))]
    sd = float(known.std(ddof=1)) if len(known) > 1 else np.nan
    return Description(
        len(known),
        len(values) - len(known),
        float(known.mean()),
        sd,
        least,
        q1,
        median,
        q3,
        most,
        float(near.min()),
        float(near.max()),
    )


def describe_groups(values: FloatArray, levels: Levels) -> dict[str, Description]:
    return {name: describe(values[rows]) for name, rows in members(levels)}


@dataclass(frozen=True)
class Correlations:
    """The price comes first, then the columns from the most correlated with it to the least."""

    names: tuple[str, ...]
    r: FloatArray
    n: FloatArray  # the sales that have both of each pair

    def with_price(self) -> list[tuple[str, float, int]]:
        return [(name, self.r[0, at], int(self.n[0, at])) for at, name in enumerate(self.names)][1:]

    def collinear_pairs(self) -> list[tuple[str, str, float]]:
        rows, columns = np.nonzero(np.triu(np.abs(self.r) >= COLLINEAR, 1))
        pairs = [
            (self.names[a], self.names[b], self.r[a, b])
            for a, b in zip(rows, columns, strict=True)
            if a
        ]
        return sorted(pairs, key=lambda pair: -abs(pair[2]))


def correlations(sales: Selection, names: Sequence[str]) -> Correlations:
    """Pearson's r, for each pair on the sales that have both."""
    columns = {"Price": sales.price} | {
        name: sales.table.column(name).numbers() for name in names if name != "Price"
    }
    varying = {
        name: values - np.nanmean(values)
        for name, values in columns.items()
        if name == "Price"
        or (np.isfinite(values).sum() > 2 and np.nanmin(values) < np.nanmax(values))
    }
    n, sums, squares, products = np.zeros((4, len(varying), len(varying)))
    for first in range(0, len(sales), _BLOCK_ROWS):
        block = np.array([values[first : first + _BLOCK_ROWS] for values in varying.values()])
        known = np.isfinite(block).astype(np.float64)
        block = np.nan_to_num(block)
        n += known @ known.T
        sums += block @ known.T
        squares += block**2 @ known.T
        products += block @ block.T
    with np.errstate(all="ignore"):  # a pair may have too few sales, or not vary, where they meet
        spread = squares - sums**2 / n
        spread[spread <= 1e-12 * squares] = np.nan
        r = np.clip((products - sums * sums.T / n) / np.sqrt(spread * spread.T), -1, 1)
    order = np.r_[0, 1 + np.argsort(-np.nan_to_num(np.abs(r[0, 1:])), kind="stable")]
    ranked = tuple(list(varying)[at] for at in order)
    return Correlations(ranked, r[np.ix_(order, order)], n[np.ix_(order, order)])
