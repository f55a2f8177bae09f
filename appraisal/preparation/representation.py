"""How well the sales represent the parcels that they are to value, column by column."""

from dataclasses import dataclass

import numpy as np

from appraisal import formatting
from appraisal.arrays import FloatArray
from appraisal.tables.column import Column
from appraisal.tables.levels import MAX_CATEGORY_LEVELS, UNKNOWN_CODE, Levels, natural_sort_key
from appraisal.tables.names import name_suggests
from appraisal.tables.table import Table

_MIN_NOTABLE_GAP = 0.1


@dataclass(frozen=True)
class Representation:
    """One column's distribution among the sales, compared with that among the parcels."""

    column: str
    sales_summary: str  # a summary for display, such as "median 1,500"
    parcels_summary: str
    gap: float  # the Kolmogorov-Smirnov statistic, or for levels the total variation distance
    uncovered_parcels: int  # the parcels outside the sales' range, or in a level with no sales
    uncovered_levels: tuple[str, ...]
    is_notable: bool  # the gap is large, and more than chance would give with this many sales


def compare_tables(sales: Table, parcels: Table) -> list[Representation]:
    """Compare the columns that both tables have. Those that differ most come first."""
    results = [
        compare_columns(sales.column_uncached(name), parcels.column_uncached(name))
        for name in filter(parcels.find, sales.names)
        if not (name_suggests(name, "id") or name_suggests(name, "record number"))
    ]
    return sorted(filter(None, results), key=lambda result: (not result.is_notable, -result.gap))


def compare_columns(sales: Column, parcels: Column) -> Representation | None:
    """Compare two columns. Returns None where that means nothing, as for dates or addresses."""
    if sales.kind == parcels.kind == "number" and not name_suggests(sales.name, "code"):
        return _compare_numbers(sales.name, sales.sorted_numbers(), parcels.sorted_numbers())
    return None if "date" in (sales.kind, parcels.kind) else _compare_levels(sales, parcels)


def _compare_levels(sales: Column, parcels: Column) -> Representation | None:
    parcel_levels, parcel_counts = parcels.level_counts()
    if not 0 < len(parcel_levels) <= MAX_CATEGORY_LEVELS:
        return None
    sale_levels, counts = sales.level_counts()
    sale_counts = dict(zip(sale_levels.to_pylist(), counts.tolist(), strict=True))
    levels = sorted(sale_counts, key=natural_sort_key)
    if not levels:
        return None
    labels = tuple(parcel_levels.to_pylist())
    positions = Levels(np.arange(len(labels)), labels).positions_in(levels)
    unsold = positions == UNKNOWN_CODE
    matched_counts = np.bincount(positions[~unsold], parcel_counts[~unsold], len(levels))
    parcel_shares = matched_counts / parcel_counts.sum()
    n = sum(sale_counts.values())
    sale_shares = np.array([sale_counts[level] for level in levels]) / n
    gap = float(np.maximum(sale_shares - parcel_shares, 0).sum())
    # The expected distance of a random sample, Σ√(p / 2πn), plus a margin of 1 / √n.
    critical_value = 0.4 * np.sqrt(parcel_shares / n).sum() + 1 / np.sqrt(n)
    widest = int(np.abs(sale_shares - parcel_shares).argmax())
    return Representation(
        sales.name,
        f"{sale_shares[widest]:.1%} {levels[widest]}",
        f"{parcel_shares[widest]:.1%} {levels[widest]}",
        gap,
        int(parcel_counts[unsold].sum()),
        tuple(parcel_levels.filter(unsold).to_pylist()),
        bool(gap > max(_MIN_NOTABLE_GAP, critical_value)),
    )


def _compare_numbers(name: str, sales: FloatArray, parcels: FloatArray) -> Representation | None:
    """Compare two sorted arrays by the largest difference between their empirical CDFs."""
    if not len(sales) or not len(parcels):
        return None
    steps = sales[np.append(True, sales[1:] > sales[:-1])]
    gap = 0.0
    for side in ("left", "right"):
        sales_cdf = sales.searchsorted(steps, side) / len(sales)
        parcels_cdf = parcels.searchsorted(steps, side) / len(parcels)
        gap = max(gap, float(np.abs(sales_cdf - parcels_cdf).max()))
    covered = parcels.searchsorted(sales[-1], "right") - parcels.searchsorted(sales[0])
    critical_value = 1.36 / np.sqrt(len(sales))  # Kolmogorov-Smirnov, at 5%
    notable = bool(gap > max(_MIN_NOTABLE_GAP, critical_value))
    uncovered = len(parcels) - int(covered)
    medians = _describe_median(sales), _describe_median(parcels)
    return Representation(name, *medians, gap, uncovered, (), notable)


def _describe_median(ascending: FloatArray) -> str:
    median = float(ascending[(len(ascending) - 1) // 2] + ascending[len(ascending) // 2]) / 2
    return f"median {formatting.quantity(median)}"
