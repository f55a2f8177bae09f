"""The IAAO's measures of the level, uniformity and equity of values against prices."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from appraisal.arrays import FloatArray
from appraisal.ratios.strata import Strata


@dataclass(frozen=True)
class RatioStatistics:
    """The figures that a run keeps."""

    n: int
    median: float
    mean: float
    weighted_mean: float
    cod: float
    prd: float
    prb: float


def worth_of(values: FloatArray, prices: FloatArray, median: FloatArray | float) -> FloatArray:
    """Half price and half value. Ranking by either alone would make fair values look tilted."""
    return (prices + values / median) / 2


@dataclass(frozen=True)
class Ratios:
    """Each measure is an array with a figure for every group, NaN where there is none."""

    values: FloatArray
    prices: FloatArray
    strata: Strata

    @cached_property
    def ratios(self) -> FloatArray:
        return self.values / self.prices

    @cached_property
    def ordered(self) -> FloatArray:
        return self.strata.sorted(self.ratios)

    def nth(self, place: FloatArray) -> FloatArray:
        return self.strata.nth(self.ordered, place)

    @cached_property
    def median(self) -> FloatArray:
        return self.nth((self.strata.n + 1) / 2)

    @cached_property
    def mean(self) -> FloatArray:
        return self.strata.mean(self.ratios)

    @cached_property
    def weighted_mean(self) -> FloatArray:
        return self.strata.sum(self.values) / self.strata.sum(self.prices)

    @cached_property
    def sd(self) -> FloatArray:
        return self.strata.sd(self.ratios)

    @cached_property
    def departures(self) -> FloatArray:
        """Each ratio's distance from the median, as a share of it."""
        median = self.strata.each(np.where(self.median > 0, self.median, np.nan))
        return (self.ratios - median) / median

    @cached_property
    def worth(self) -> FloatArray:
        return worth_of(self.values, self.prices, self.strata.each(self.median))

    @cached_property
    def cod(self) -> FloatArray:
        """Mean absolute distance from the median ratio, as a percentage of it."""
        return 100 * self.strata.mean(np.abs(self.departures))

    @cached_property
    def cov(self) -> FloatArray:
        return 100 * self.sd / self.mean

    @cached_property
    def prd(self) -> FloatArray:
        return self.mean / np.where(self.weighted_mean == 0, np.nan, self.weighted_mean)

    @cached_property
    def doublings(self) -> FloatArray:
        """log₂ of worth, from its group's mean."""
        usable = self.worth > 0  # a model can give a sale a value below zero
        logs, strata = np.log2(np.where(usable, self.worth, 1)), self.strata
        return usable * (logs - strata.each(strata.sum(logs) / strata.sum(usable)))

    @cached_property
    def prb(self) -> FloatArray:
        """The slope of the departures on the doublings. NaN if worth does not vary."""
        squares = self.strata.sum(self.doublings**2)
        slope = self.strata.sum(self.doublings * self.departures) / squares
        return np.where(squares > 1e-20 * self.strata.n, slope, np.nan)


def ratio_statistics(values: FloatArray, prices: FloatArray) -> RatioStatistics:
    found = Ratios(values, prices, Strata(np.array([len(values)])))
    with np.errstate(all="ignore"):
        figures = found.median, found.mean, found.weighted_mean, found.cod, found.prd, found.prb
    return RatioStatistics(len(values), *(float(figure[0]) for figure in figures))


def cod_of(values: FloatArray, prices: FloatArray) -> float:
    """Alone, for callers that ask thousands of times."""
    with np.errstate(all="ignore"):
        return float(Ratios(values, prices, Strata(np.array([len(values)]))).cod[0])
