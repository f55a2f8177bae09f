"""Point estimates of level, uniformity and vertical equity (IAAO Standard on Ratio Studies).

Throughout this package A is the appraised value, S the sale price, r = A / S the ratio, M the
median ratio and n the number of sales.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from appraisal.arrays import FloatArray
from appraisal.ratios.strata import Strata


@dataclass(frozen=True)
class RatioStatistics:
    """The point estimates that are stored with a model's results."""

    n: int
    median: float
    mean: float
    weighted_mean: float
    cod: float
    prd: float
    prb: float


def value_proxy(values: FloatArray, prices: FloatArray, median: FloatArray | float) -> FloatArray:
    """Return (S + A / M) / 2. Ranking sales by S or A alone makes fair values look biased."""
    return (prices + values / median) / 2


@dataclass(frozen=True)
class StratifiedRatios:
    """Sales in groups. Each statistic has an element for each group, NaN where it is undefined."""

    values: FloatArray
    prices: FloatArray
    strata: Strata

    @cached_property
    def ratios(self) -> FloatArray:
        return self.values / self.prices

    @cached_property
    def _sorted_ratios(self) -> FloatArray:
        return self.strata.sort(self.ratios)

    def at_rank(self, rank: FloatArray) -> FloatArray:
        """Return each group's ratio of that rank, where 1 is the lowest."""
        return self.strata.order_statistic(self._sorted_ratios, rank)

    @cached_property
    def median(self) -> FloatArray:
        return self.at_rank((self.strata.n + 1) / 2)

    @cached_property
    def mean(self) -> FloatArray:
        return self.strata.mean(self.ratios)

    @cached_property
    def weighted_mean(self) -> FloatArray:
        return self.strata.sum(self.values) / self.strata.sum(self.prices)

    @cached_property
    def std(self) -> FloatArray:
        return self.strata.std(self.ratios)

    @cached_property
    def deviations(self) -> FloatArray:
        """Each sale's relative deviation from the median: (r − M) / M."""
        median = self.strata.broadcast(np.where(self.median > 0, self.median, np.nan))
        return (self.ratios - median) / median

    @cached_property
    def proxy(self) -> FloatArray:
        return value_proxy(self.values, self.prices, self.strata.broadcast(self.median))

    @cached_property
    def log_proxy(self) -> FloatArray:
        """Each sale's log₂(value proxy), less the mean of that in its group."""
        usable = self.proxy > 0  # a model can give a sale a negative value
        logs = np.log2(np.where(usable, self.proxy, 1))
        means = self.strata.sum(logs) / self.strata.sum(usable)
        return usable * (logs - self.strata.broadcast(means))

    @cached_property
    def cod(self) -> FloatArray:
        """The coefficient of dispersion: 100 × mean(|r − M|) / M."""
        return 100 * self.strata.mean(np.abs(self.deviations))

    @cached_property
    def cov(self) -> FloatArray:
        """The coefficient of variation: 100 × sd(r) / mean(r)."""
        return 100 * self.std / self.mean

    @cached_property
    def prd(self) -> FloatArray:
        """The price-related differential: mean(r) / (ΣA / ΣS)."""
        return self.mean / np.where(self.weighted_mean == 0, np.nan, self.weighted_mean)

    @cached_property
    def prb(self) -> FloatArray:
        """The price-related bias: the least-squares slope of (r − M) / M on log₂(value proxy)."""
        sum_of_squares = self.strata.sum(self.log_proxy**2)
        slope = self.strata.sum(self.log_proxy * self.deviations) / sum_of_squares
        proxy_varies = sum_of_squares > 1e-20 * self.strata.n
        return np.where(proxy_varies, slope, np.nan)


def ratio_statistics(values: FloatArray, prices: FloatArray) -> RatioStatistics:
    """Return the point estimates for one group of sales."""
    sales = StratifiedRatios(values, prices, Strata.single(len(values)))
    with np.errstate(all="ignore"):
        statistics = sales.median, sales.mean, sales.weighted_mean, sales.cod, sales.prd, sales.prb
    return RatioStatistics(len(values), *(float(statistic[0]) for statistic in statistics))


def coefficient_of_dispersion(values: FloatArray, prices: FloatArray) -> float:
    """Return the COD alone, for callers that need it thousands of times."""
    with np.errstate(all="ignore"):
        return float(StratifiedRatios(values, prices, Strata.single(len(values))).cod[0])
