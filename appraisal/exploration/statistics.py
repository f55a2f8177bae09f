"""Descriptive statistics and correlations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from appraisal.arrays import FloatArray
from appraisal.sales.selection import SelectedSales
from appraisal.tables.groups import rows_by_level
from appraisal.tables.levels import Levels

STRONG_R = 0.8  # with price
COLLINEAR_R = 0.7  # between two predictors
_BLOCK_ROWS = 4_096
_QUARTILES = np.linspace(0, 1, 5)


@dataclass(frozen=True)
class DescriptiveStatistics:
    """The mean, standard deviation and box plot figures of some values."""

    n: int
    blank_count: int
    mean: float = np.nan
    sd: float = np.nan
    minimum: float = np.nan
    q1: float = np.nan
    median: float = np.nan
    q3: float = np.nan
    maximum: float = np.nan
    low_whisker: float = np.nan  # the furthest values within 1.5 IQRs of the quartiles
    high_whisker: float = np.nan


def describe_values(values: FloatArray) -> DescriptiveStatistics:
    """Return descriptive statistics of the values that are not NaN."""
    known = np.sort(values[~np.isnan(values)])
    n = len(known)
    if n == 0:
        return DescriptiveStatistics(0, len(values))
    # The same as np.quantile, which is too slow to call for each of thousands of groups.
    low, q1, median, q3, high = np.interp(_QUARTILES * (n - 1), np.arange(n), known).tolist()
    inliers = known[(known >= q1 - 1.5 * (q3 - q1)) & (known <= q3 + 1.5 * (q3 - q1))]
    mean = float(known.sum()) / n
    sd = float(np.sqrt((known - mean) @ (known - mean) / (n - 1))) if n > 1 else np.nan
    whiskers = float(inliers[0]), float(inliers[-1])
    return DescriptiveStatistics(n, len(values) - n, mean, sd, low, q1, median, q3, high, *whiskers)


def describe_groups(values: FloatArray, levels: Levels) -> dict[str, DescriptiveStatistics]:
    """Return descriptive statistics for each level."""
    return {name: describe_values(values[rows]) for name, rows in rows_by_level(levels)}


@dataclass(frozen=True)
class CorrelationMatrix:
    """Pearson's r. Price comes first, and then the columns that are most correlated with it."""

    names: tuple[str, ...]
    r: FloatArray
    n: FloatArray  # the sales that have both columns of each pair

    def with_price(self) -> list[tuple[str, float, int]]:
        """Return each column's name, its correlation with price, and the sales behind that."""
        return [(self.names[i], self.r[0, i], int(self.n[0, i])) for i in range(1, len(self.names))]

    def collinear_pairs(self) -> list[tuple[str, str, float]]:
        """Return the highly correlated pairs of columns other than price, the strongest first."""
        indexes = np.argwhere(np.triu(np.abs(self.r) >= COLLINEAR_R, 1))
        pairs = [(self.names[i], self.names[j], self.r[i, j]) for i, j in indexes if i > 0]
        return sorted(pairs, key=lambda pair: -abs(pair[2]))


def correlation_matrix(sales: SelectedSales, names: Sequence[str]) -> CorrelationMatrix:
    """Correlate the price and those columns that vary, each pair on the sales that have both."""
    columns = {"Price": sales.adjusted_price}
    for name in (name for name in names if name != "Price"):
        values = sales.table.column_uncached(name).numbers()
        if np.count_nonzero(np.isfinite(values)) > 2 and np.nanmin(values) < np.nanmax(values):
            columns[name] = values
    means = np.array([[values[~np.isnan(values)].mean()] for values in columns.values()])
    # Entry i, j of each is a sum for column i, over the rows where both i and j are known.
    n, sums, squares, products = np.zeros((4, len(columns), len(columns)))
    for start in range(0, len(sales), _BLOCK_ROWS):
        block = np.array([values[start : start + _BLOCK_ROWS] for values in columns.values()])
        block = block - means
        known = np.isfinite(block).astype(np.float64)
        block = np.where(known, block, 0)
        n += known @ known.T
        sums += block @ known.T
        squares += block**2 @ known.T
        products += block @ block.T
    with np.errstate(all="ignore"):  # a pair may share too few sales, or be constant on them
        sxx = squares - sums**2 / n
        sxx[sxx <= 1e-12 * squares] = np.nan
        r = np.clip((products - sums * sums.T / n) / np.sqrt(sxx * sxx.T), -1, 1)
    order = np.r_[0, 1 + np.argsort(-np.nan_to_num(np.abs(r[0, 1:])), kind="stable")]
    ranked_names = tuple(list(columns)[index] for index in order)
    return CorrelationMatrix(ranked_names, r[np.ix_(order, order)], n[np.ix_(order, order)])
