"""Confidence intervals for the ratio statistics. All are closed forms: nothing is resampled.

The VEI and the Kakwani indexes need each group's sales to be in order of price.
"""

from functools import cache
from typing import TypeAlias

import numpy as np
from scipy import special

from appraisal.arrays import BoolArray, FloatArray
from appraisal.ratios.statistics import StratifiedRatios
from appraisal.ratios.strata import Strata

Intervals: TypeAlias = tuple[FloatArray, FloatArray, FloatArray]  # estimate, low, high; by group
MIN_SALES_FOR_VEI = 20
_SMALL_SAMPLE = 30


def z_critical(confidence: float) -> float:
    return float(special.ndtri((1 + confidence) / 2))


def _t_critical(confidence: float, df: FloatArray) -> FloatArray:
    return np.asarray(special.stdtrit(df, (1 + confidence) / 2), np.float64)


def _plus_or_minus(estimate: FloatArray, margin: FloatArray) -> Intervals:
    return estimate, estimate - margin, estimate + margin


def _jackknife_margin(leave_one_out: FloatArray, strata: Strata, confidence: float) -> FloatArray:
    """Return t × sd(θ) × (n − 1) / √n, where θ is the statistic with each sale left out in turn."""
    n = strata.n
    return _t_critical(confidence, n - 1) * strata.std(leave_one_out) * (n - 1) / np.sqrt(n)


@cache
def _binomial_rank(n: int, confidence: float) -> float:
    """Return the interpolated rank of the median's lower limit, or NaN if n is too small."""
    # coverage[d - 1] is the chance that the ranks d to n + 1 − d contain the median.
    coverage = 1 - 2 * special.bdtr(np.arange(n + 1), n, 0.5)
    d = int(np.sum(coverage >= confidence))
    if not d:
        return np.nan
    return float(d + (coverage[d - 1] - confidence) / (coverage[d - 1] - coverage[d]))


def median_interval(sales: StratifiedRatios, confidence: float) -> Intervals:
    """Return the ratios z√n / 2 ranks from the middle. Small samples take exact binomial ranks."""
    n = sales.strata.n
    is_even = sales.strata.sizes % 2 == 0
    rank = (n + 1 + is_even) / 2 - np.ceil(z_critical(confidence) * np.sqrt(n) / 2 + is_even / 2)
    is_small = n <= _SMALL_SAMPLE
    rank[is_small] = [_binomial_rank(int(size), confidence) for size in n[is_small]]
    return sales.median, sales.at_rank(rank), sales.at_rank(n + 1 - rank)


def mean_interval(sales: StratifiedRatios, confidence: float) -> Intervals:
    """Return mean(r) ± t × sd(r) / √n."""
    n = sales.strata.n
    return _plus_or_minus(sales.mean, _t_critical(confidence, n - 1) * sales.std / np.sqrt(n))


def weighted_mean_interval(sales: StratifiedRatios, confidence: float) -> Intervals:
    """Return W ± t × √(Σ(A − WS)² / (n(n − 1))) / mean(S), where W = ΣA / ΣS."""
    strata, n = sales.strata, sales.strata.n
    residuals = sales.values - strata.broadcast(sales.weighted_mean) * sales.prices
    standard_error = np.sqrt(strata.sum(residuals**2) / (n * (n - 1))) / strata.mean(sales.prices)
    return _plus_or_minus(sales.weighted_mean, _t_critical(confidence, n - 1) * standard_error)


def cod_interval(sales: StratifiedRatios, confidence: float) -> Intervals:
    """Return Bonett and Seier's interval for the COD = 100τ / M, where τ = mean(|r − M|).

    It divides an interval for τ by one for M. Both are narrowed by k, which makes their margins
    add up to that of ln τ − ln M.
    """
    n = sales.strata.n
    tau = sales.cod / 100 * sales.median
    delta = (sales.mean - sales.median) / tau
    gamma = (sales.std / tau) ** 2
    a = np.round((n + 1) / 2 - np.sqrt(n))
    se_median = np.log(sales.at_rank(n + 1 - a) / sales.at_rank(a)) / 4  # of ln M
    se_tau = np.sqrt((gamma + delta**2 - 1) / n)  # of ln τ
    se_difference = np.sqrt(se_median**2 + se_tau**2 - 2 * delta * se_median / np.sqrt(n))
    k = se_difference / (se_median + se_tau)
    critical = np.where(n < _SMALL_SAMPLE, _t_critical(confidence, n - 1), z_critical(confidence))
    rank = np.maximum(np.round((n + 1) / 2 - k * critical * np.sqrt(n / 4)), 1)
    numerator = 100 * tau * n / (n - 1)
    factor = np.exp(k * critical * se_tau)
    low = numerator / factor / sales.at_rank(n + 1 - rank)
    high = numerator * factor / sales.at_rank(rank)
    all_equal = (tau == 0) & (a >= 1)
    return sales.cod, np.where(all_equal, 0, low), np.where(all_equal, 0, high)


def cov_interval(sales: StratifiedRatios, confidence: float) -> Intervals:
    """Return the jackknife interval, on the log scale so that its limits stay positive."""
    strata, n = sales.strata, sales.strata.broadcast(sales.strata.n)
    centered = strata.demean(sales.ratios)
    squares = np.maximum(strata.broadcast(strata.sum(centered**2)) - centered**2 * n / (n - 1), 0)
    means = strata.broadcast(sales.mean) - centered / (n - 1)
    margin = _jackknife_margin(100 * np.sqrt(squares / (n - 2)) / means, strata, confidence)
    factor = np.exp(margin / np.where(sales.cov, sales.cov, 1))
    return sales.cov, sales.cov / factor, sales.cov * factor


def prd_interval(sales: StratifiedRatios, confidence: float) -> Intervals:
    """Return the jackknife interval."""
    strata = sales.strata

    def sum_of_others(x: FloatArray) -> FloatArray:
        return strata.broadcast(strata.sum(x)) - x

    means = sum_of_others(sales.ratios) / strata.broadcast(strata.n - 1)
    weighted_means = sum_of_others(sales.values) / sum_of_others(sales.prices)
    return _plus_or_minus(sales.prd, _jackknife_margin(means / weighted_means, strata, confidence))


def prb_interval(sales: StratifiedRatios, confidence: float) -> Intervals:
    """Return the t interval of a least-squares slope, with n − 2 degrees of freedom."""
    strata, df = sales.strata, sales.strata.n - 2
    residuals = strata.demean(sales.deviations) - strata.broadcast(sales.prb) * sales.log_proxy
    standard_error = np.sqrt(strata.sum(residuals**2) / df / strata.sum(sales.log_proxy**2))
    return _plus_or_minus(sales.prb, _t_critical(confidence, df) * standard_error)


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
    return _plus_or_minus(scale * (top - bottom), margin)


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
    mki_margin = _jackknife_margin(value_loo / price_loo, strata, confidence)
    ki_margin = _jackknife_margin(value_loo - price_loo, strata, confidence)
    mki = _plus_or_minus(value_gini / price_gini, mki_margin)
    return mki, _plus_or_minus(value_gini - price_gini, ki_margin)


def wilson_interval(successes: BoolArray, strata: Strata, confidence: float) -> Intervals:
    """Return the percentage of rows that are true, with Wilson's score interval."""
    p, n, z = strata.mean(successes), strata.n, z_critical(confidence)
    center = p + z**2 / (2 * n)
    margin = z * np.sqrt(p * (1 - p) / n + (z / (2 * n)) ** 2)
    low = np.clip((center - margin) / (1 + z**2 / n), 0, 1)
    high = np.clip((center + margin) / (1 + z**2 / n), 0, 1)
    return 100 * p, 100 * low, 100 * high


INTERVAL_FORMULAS = {
    "median": median_interval,
    "mean": mean_interval,
    "weighted_mean": weighted_mean_interval,
    "cod": cod_interval,
    "cov": cov_interval,
    "prd": prd_interval,
    "prb": prb_interval,
    "vei": vei_interval,
}
