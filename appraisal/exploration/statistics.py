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
_BLOCK_ROWS = 4_096
_QUARTERS = np.linspace(0, 1, 5)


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
    known = np.sort(values[~np.isnan(values)])
    if not (n := len(known)):
        return Description(0, len(values), *[np.nan] * 9)
    # As np.quantile, which is too slow to call for each of thousands of groups.
    least, q1, median, q3, most = np.interp(_QUARTERS * (n - 1), np.arange(n), known).tolist()
    near = known[(known >= q1 - 1.5 * (q3 - q1)) & (known <= q3 + 1.5 * (q3 - q1))]
    mean = float(known.sum()) / n
    sd = float(np.sqrt((known - mean) @ (known - mean) / (n - 1))) if n > 1 else np.nan
    whiskers = float(near[0]), float(near[-1])
    return Description(n, len(values) - n, mean, sd, least, q1, median, q3, most, *whiskers)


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


def _varies(values: FloatArray) -> bool:
    return bool(np.count_nonzero(np.isfinite(values)) > 2 and np.nanmin(values) < np.nanmax(values))


def correlations(sales: Selection, names: Sequence[str]) -> Correlations:
    """Pearson's r, for each pair on the sales that have both."""
    others = (name for name in names if name != "Price")
    varying = {"Price": sales.price} | {
        name: values for name in others if _varies(values := sales.table.glance(name).numbers())
    }
    centres = np.array([[values[~np.isnan(values)].mean()] for values in varying.values()])
    n, sums, squares, products = np.zeros((4, len(varying), len(varying)))
    for first in range(0, len(sales), _BLOCK_ROWS):
        block = np.array([values[first : first + _BLOCK_ROWS] for values in varying.values()])
        known = np.isfinite(block := block - centres)
        block, known = np.where(known, block, 0), known.astype(np.float64)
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
