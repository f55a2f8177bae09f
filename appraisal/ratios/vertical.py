"""The rank-based measures of vertical equity. Each group's sales must be in order of price."""

import numpy as np

from appraisal.arrays import BoolArray, FloatArray
from appraisal.ratios.intervals import Intervals, jackknife_margin, plus_or_minus, z_critical
from appraisal.ratios.statistics import StratifiedRatios
from appraisal.ratios.strata import Strata

MIN_SALES_FOR_VEI = 20


def vei_interval(sales: StratifiedRatios, confidence: float) -> Intervals:
    """Return the vertical equity indicator: 100 × (top quantile's median r − bottom's) / M.

    The quantiles are of the value proxy: halves up to 50 sales, quarters up to 500, then tenths.
    """
    strata, n = sales.strata, sales.strata.n
    quantiles = np.select([n <= 50, n <= 500], [2, 4], 10)
    sorted_proxy = strata.sort(sales.proxy)

    def lowest(count: FloatArray) -> BoolArray:
        """Mask each group's `count` lowest sales. Ties at the cutoff are taken in price order."""
        cutoff = strata.broadcast(strata.order_statistic(sorted_proxy, count))
        below, tied = sales.proxy < cutoff, sales.proxy == cutoff
        has_room = strata.cumsum(tied) <= strata.broadcast(count - strata.sum(below))
        return np.asarray(below | (tied & has_room))

    def median_and_error(mask: BoolArray) -> tuple[FloatArray, FloatArray]:
        """The standard error assumes lognormal ratios: median × √(π / 2) × sd(ln r) / √n."""
        ratios, subset = sales.ratios[mask], Strata(strata.sum(mask).astype(np.intp))
        median = subset.median(ratios)
        return median, median * np.sqrt(np.pi / 2) * subset.std(np.log(ratios)) / np.sqrt(subset.n)

    bottom, bottom_error = median_and_error(lowest((n - 1) // quantiles + 1))
    too_few = strata.broadcast(n) < MIN_SALES_FOR_VEI  # included so that no subset is empty
    top, top_error = median_and_error(~lowest((quantiles - 1) * (n - 1) // quantiles + 1) | too_few)
    scale = np.where(n >= MIN_SALES_FOR_VEI, 100 / sales.median, np.nan)
    margin = scale * z_critical(confidence) * np.hypot(bottom_error, top_error)
    return plus_or_minus(scale * (top - bottom), margin)


def kakwani_intervals(sales: StratifiedRatios, confidence: float) -> tuple[Intervals, Intervals]:
    """Return the modified Kakwani index G(A) / G(S), and the Kakwani index G(A) − G(S).

    G(x) = Σ(2i − n − 1)xᵢ / (nΣx) is the Gini coefficient, where i is the rank by price, with ties
    averaged. The intervals are by the jackknife.
    """
    strata, n = sales.strata, sales.strata.broadcast(sales.strata.n)
    is_new_price = np.diff(sales.prices, prepend=np.nan) != 0
    is_new_price[strata.starts] = True
    ties = Strata(np.diff(np.flatnonzero(is_new_price), append=len(is_new_price)))

    def below_minus_above(x: FloatArray) -> FloatArray:
        """For each sale, Σx over the sales at lower prices less Σx over those at higher prices."""
        totals = strata.cumsum(x)
        below = totals[ties.starts] - x[ties.starts]
        not_above = totals[ties.starts + ties.sizes - 1]
        return np.repeat(below + not_above, ties.sizes) - strata.broadcast(strata.sum(x))

    weights = below_minus_above(np.ones(len(is_new_price)))  # 2i − n − 1

    def gini(x: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return G(x), and G(x) with each sale left out in turn ("loo")."""
        numerator, total = strata.sum(weights * x), strata.sum(x)
        loo_numerator = strata.broadcast(numerator) - weights * x + below_minus_above(x)
        loo_total = strata.broadcast(total) - x
        return numerator / (strata.n * total), loo_numerator / ((n - 1) * loo_total)

    value_gini, value_loo = gini(sales.values)
    price_gini, price_loo = gini(sales.prices)
    price_gini = np.where(price_gini > 0, price_gini, np.nan)  # equal prices say nothing of equity
    mki_margin = jackknife_margin(value_loo / price_loo, strata, confidence)
    ki_margin = jackknife_margin(value_loo - price_loo, strata, confidence)
    mki = plus_or_minus(value_gini / price_gini, mki_margin)
    return mki, plus_or_minus(value_gini - price_gini, ki_margin)
