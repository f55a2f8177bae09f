"""Horizontal equity: whether groups are at one level, and like properties are valued alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
from scipy import special

from appraisal.ratios.estimates import RatioEstimates
from appraisal.ratios.groupings import RowGrouping, group_by_all, group_by_bands, group_by_level
from appraisal.ratios.strata import Strata
from appraisal.ratios.study import RatioStudy

LEVEL_TOLERANCE = 0.05  # how far a group's median may be from the overall median
LIKE_PROPERTIES = "like"  # the key of that grouping
_MAX_DISTINCT_NUMBERS = 15  # a column with more is cut into thirds


class RelativeLevel(StrEnum):
    """How a group's median ratio compares with the overall median."""

    HIGHER = "Higher"
    LOWER = "Lower"
    IN_LINE = "In line"
    UNCLEAR = "Unclear"


def relative_level(group: RatioEstimates, overall_median: float) -> RelativeLevel:
    """Call a group higher or lower only if its median's whole interval is beyond the tolerance."""
    median, low, high = group["median"]
    if low > overall_median * (1 + LEVEL_TOLERANCE):
        return RelativeLevel.HIGHER
    if high < overall_median * (1 - LEVEL_TOLERANCE):
        return RelativeLevel.LOWER
    is_close = abs(median / overall_median - 1) <= LEVEL_TOLERANCE
    return RelativeLevel.IN_LINE if is_close else RelativeLevel.UNCLEAR


def kruskal_wallis(study: RatioStudy, grouping: RowGrouping) -> tuple[float, float]:
    """Return H and its p-value. H = (n − 1) × the ranks' between-group / total sum of squares."""
    ranks = study.pairs.centered_ranks
    if len(grouping.names) < 2 or not ranks.any():
        return np.nan, np.nan
    between = np.sum(np.bincount(grouping.codes, ranks) ** 2 / np.bincount(grouping.codes))
    h = float((len(ranks) - 1) * between / (ranks @ ranks))
    return h, float(special.chdtrc(len(grouping.names) - 1, h))


def group_like_properties(study: RatioStudy, columns: Sequence[str]) -> RowGrouping:
    """Group sales that are alike in all the columns, or with no columns, in value decile."""

    sales = study.pairs.sales

    def group_by_column(name: str) -> RowGrouping:
        column = sales.table.column(name)
        is_quantity = column.kind in ("number", "date")
        if is_quantity and len(np.unique(column.values)) > _MAX_DISTINCT_NUMBERS:
            return group_by_bands(column, 3, sales.dictionary)
        return group_by_level(column, sales.dictionary)

    groupings = [group_by_column(name) for name in columns] or [study.grouping("decile")]
    sets = group_by_all("Like properties", groupings, study.standard.min_sales)
    return replace(sets, key=LIKE_PROPERTIES)


@dataclass(frozen=True)
class WithinSetDispersion:
    """How much ratios differ within sets of like properties, in percent of each set's median."""

    sales: int  # that are in a set
    cod: float
    mean_difference: float  # between two ratios in one set


def within_set_dispersion(study: RatioStudy, sets: RowGrouping) -> WithinSetDispersion:
    """Pool the COD and Gini's mean difference over the sets. There must be at least one."""
    in_a_set = sets.codes < sets.nonblank_count
    strata, order = Strata.from_codes(sets.codes[in_a_set])
    ratios = strata.sort(study.pairs.ratios[in_a_set][order])
    ratios /= strata.broadcast(strata.median(ratios))
    n, rank = strata.broadcast(strata.n), strata.cumsum(np.ones(len(ratios)))
    # Each set's median costs one degree of freedom, as in Bonett and Seier's estimate.
    cod = np.sum(np.abs(ratios - 1)) / (len(ratios) - sets.nonblank_count)
    mean_difference = np.mean(2 * (2 * rank - n - 1) * ratios / (n - 1))
    return WithinSetDispersion(len(ratios), 100 * float(cod), 100 * float(mean_difference))
