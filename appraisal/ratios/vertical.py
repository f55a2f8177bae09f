"""The measures of vertical equity that rank the sales: VEI, MKI and KI.

Within each group the sales must be in order of price.
"""

import numpy as np

from appraisal.arrays import BoolArray, FloatArray
from appraisal.ratios.intervals import Limits, around, jackknife_margin, median_with_error, z_for
from appraisal.ratios.statistics import Ratios
from appraisal.ratios.strata import Strata

FEWEST_FOR_VEI = 20


def vei(r: Ratios, confidence: float) -> Limits:
    """The costliest part's median ratio less the cheapest's, as a percentage of the median."""
    strata, n = r.strata, r.strata.n
    parts, ranked = np.select([n <= 50, n <= 500], [2, 4], 10), strata.sorted(r.worth)

    def first(count: FloatArray) -> BoolArray:
        """Sales of equal worth at the cut go by price."""
        cut = strata.each(strata.nth(ranked, count))
        under, tied = r.worth < cut, r.worth == cut
        room = strata.running(tied) <= strata.each(count - strata.sum(under))
        return np.asarray(under | (tied & room))

    bottom = first((n - 1) // parts + 1)
    top = ~first((parts - 1) * (n - 1) // parts + 1) | (strata.each(n) < FEWEST_FOR_VEI)
    (low, low_error), (high, high_error) = (
        median_with_error(r.ratios[part], strata.among(part)) for part in (bottom, top)
    )
    scale = np.where(n >= FEWEST_FOR_VEI, 100 / r.median, np.nan)
    return around(scale * (high - low), scale * z_for(confidence) * np.hypot(low_error, high_error))


def gini_measures(r: Ratios, confidence: float) -> tuple[Limits, Limits]:
    """MKI and KI: the values' Gini coefficient over the prices', and less it."""
    strata, n = r.strata, r.strata.each(r.strata.n)
    fresh = np.diff(r.prices, prepend=np.nan) != 0
    fresh[strata.starts] = True
    ties = Strata(np.diff(np.flatnonzero(fresh), append=len(fresh)))

    def balance(x: FloatArray) -> FloatArray:
        """The total of x over the cheaper sales, less that over the costlier. Ties are neither."""
        through = strata.running(x)
        sides = through[ties.starts] - x[ties.starts] + through[ties.starts + ties.sizes - 1]
        return np.repeat(sides, ties.sizes) - strata.each(strata.sum(x))

    ranks = balance(np.ones(len(fresh)))  # 2i − (n + 1), with tied ranks averaged

    def gini(x: FloatArray) -> tuple[FloatArray, FloatArray]:
        """And as it would be without each sale."""
        spread, total = strata.sum(ranks * x), strata.sum(x)
        rest = strata.each(spread) - ranks * x + balance(x)
        return spread / (strata.n * total), rest / ((n - 1) * (strata.each(total) - x))

    (values, values_without), (prices, prices_without) = gini(r.values), gini(r.prices)
    prices = np.where(prices > 0, prices, np.nan)  # one price for all says nothing of equity
    return (
        around(
            values / prices, jackknife_margin(values_without / prices_without, strata, confidence)
        ),
        around(
            values - prices, jackknife_margin(values_without - prices_without, strata, confidence)
        ),
    )
