"""How well the sales represent the parcels that they are to value, column by column."""

from dataclasses import dataclass

import numpy as np

from appraisal import formatting
from appraisal.arrays import FloatArray
from appraisal.dictionary.applying import convert_unit, match_columns
from appraisal.dictionary.definitions import NO_DICTIONARY, DataDictionary
from appraisal.dictionary.labels import label_level
from appraisal.dictionary.meanings import CHARACTERISTICS, VALUES, Meaning, Unit, conversion_factor
from appraisal.tables.column import Column
from appraisal.tables.levels import MAX_CATEGORY_LEVELS, UNKNOWN_CODE, Levels, natural_sort_key
from appraisal.tables.table import Table

_MIN_NOTABLE_GAP = 0.1
_COMPARED = CHARACTERISTICS | VALUES | {Meaning.LATITUDE, Meaning.LONGITUDE}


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


def compare_tables(
    sales: Table, parcels: Table, dictionary: DataDictionary, parcels_dictionary: DataDictionary
) -> list[Representation]:
    """Compare the characteristics and values that both have. Those that differ most come first.

    `dictionary` is that of the sales. Each table's dictionary must have been applied to it.
    """

    def compare(name: str) -> Representation | None:
        match = matching_column(name, dictionary, parcels, parcels_dictionary)
        if match is None:
            return None
        return compare_columns(sales.column_uncached(name), match, dictionary)

    results = [compare(name) for name in sales.names if dictionary[name].meaning in _COMPARED]
    return sorted(filter(None, results), key=lambda result: (not result.is_notable, -result.gap))


def matching_column(
    name: str, dictionary: DataDictionary, other: Table, other_dictionary: DataDictionary
) -> Column | None:
    """Return another table's column of the same name or role, in the same unit, or None."""
    match = other.find(name) or match_columns(other, other_dictionary, dictionary).get(name)
    if not match:
        return None
    source, target = other_dictionary[match].unit, dictionary[name].unit
    if conversion_factor(source or Unit.NONE, target or Unit.NONE) is None:
        return None
    return convert_unit(other.column_uncached(match), source, target)


def compare_columns(
    sales: Column, parcels: Column, dictionary: DataDictionary = NO_DICTIONARY
) -> Representation | None:
    """Compare two columns. Returns None where that means nothing, as for dates or addresses."""
    if sales.kind == parcels.kind == "number":
        return _compare_numbers(sales.name, sales.sorted_numbers(), parcels.sorted_numbers())
    if "date" in (sales.kind, parcels.kind):
        return None
    return _compare_levels(sales, parcels, dictionary)


def _compare_levels(
    sales: Column, parcels: Column, dictionary: DataDictionary
) -> Representation | None:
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
    widest_label = label_level(sales.name, levels[widest], dictionary)
    return Representation(
        sales.name,
        f"{sale_shares[widest]:.1%} {widest_label}",
        f"{parcel_shares[widest]:.1%} {widest_label}",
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
