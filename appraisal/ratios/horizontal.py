"""Horizontal equity: whether like properties, and different groups of them, are valued alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from appraisal.ratios import groupings
from appraisal.ratios.groupings import Grouping
from appraisal.ratios.measures import Figures
from appraisal.ratios.strata import Strata
from appraisal.ratios.study import Study
from appraisal.tables.groups import BLANK_GROUP
from appraisal.tables.names import suggests

TOLERANCE = 0.05  # how far a group's level may be from the whole's
_MOST_LEVELS_OF_A_NUMBER = 15


def apart(group: Figures, median: float) -> str:
    """A group is higher or lower only if its whole interval lies beyond the tolerance."""
    middle, low, high = group["median"]
    if low > median * (1 + TOLERANCE):
        return "Higher"
    if high < median * (1 - TOLERANCE):
        return "Lower"
    return "In line" if abs(middle / median - 1) <= TOLERANCE else "Unclear"


def kruskal_wallis(study: Study, grouping: Grouping) -> tuple[float, float]:
    """H and its p: how likely such different levels would be, were all groups valued alike."""
    ranks = study.pairs.ranks
    if len(grouping.names) < 2 or not ranks.any():
        return np.nan, np.nan
    between = np.sum(np.bincount(grouping.codes, ranks) ** 2 / np.bincount(grouping.codes))
    h = float((len(ranks) - 1) * between / (ranks @ ranks))
    return h, float(special.chdtrc(len(grouping.names) - 1, h))


def usual_likeness(study: Study) -> list[str]:
    traits = study.traits
    return [traits[key] for key in ("neighborhood", "size", "age", "grade") if key in traits]


def like_properties(study: Study, columns: Sequence[str]) -> Grouping:
    """Sets that share each column's level, or its third. With no column, their value decile."""

    def divided(name: str) -> Grouping:
        column = study.pairs.table.column(name)
        coded = suggests(name, "code") or column.name == study.traits.get("neighborhood")
        numeric = column.kind in ("number", "date") and not coded
        if numeric and len(np.unique(column.values)) > _MOST_LEVELS_OF_A_NUMBER:
            return groupings.by_number(column, 3)
        return groupings.by_level(column)

    ways = list(map(divided, columns)) or [study.grouping("decile")]
    return groupings.crossed(groupings.LIKE, ways, study.office.fewest)


@dataclass(frozen=True)
class Likeness:
    sets: int
    sales: int  # that are in a set
    cod: float  # about each set's own median
    gap: float  # the mean difference between two ratios in a set, in percent of that median


def likeness(study: Study, sets: Grouping) -> Likeness | None:
    count = len(sets.names) - (sets.names[-1] == BLANK_GROUP)
    if not count:
        return None
    strata, order = Strata.gather(sets.codes[inside := sets.codes < count])
    ratios = strata.sorted(study.pairs.ratios[inside][order])
    ratios /= strata.each(strata.median(ratios))
    n, place = strata.each(strata.n), strata.running(np.ones(len(ratios)))
    # One sale in each set goes to fix its median, as in Bonett and Seier's estimate.
    cod = np.sum(np.abs(ratios - 1)) / (len(ratios) - count)
    gap = np.mean(2 * (2 * place - n - 1) * ratios / (n - 1))  # Gini's mean difference
    return Likeness(count, len(ratios), 100 * float(cod), 100 * float(gap))
