"""The IAAO's measures of the level, uniformity and equity of values against prices."""

from dataclasses import dataclass

import numpy as np

from appraisal.arrays import FloatArray


@dataclass(frozen=True)
class RatioStatistics:
    n: int
    median: float
    mean: float
    weighted_mean: float
    cod: float
    prd: float
    prb: float


def coefficient_of_dispersion(ratios: FloatArray, median: float) -> float:
    """Mean absolute distance from the median ratio, as a percentage of it."""
    return float(100 * np.mean(np.abs(ratios - median)) / median)


def price_related_bias(values: FloatArray, prices: FloatArray, median: float) -> float:
    """The relative change in the ratio each time worth doubles. NaN if worth does not vary."""
    worth = (prices + values / median) / 2
    usable = worth > 0  # a model can give a sale a value below zero
    doublings = np.log2(worth[usable])
    if len(doublings) < 2 or np.ptp(doublings) == 0:
        return np.nan
    doublings -= doublings.mean()
    departures = (values / prices - median)[usable] / median
    return float(doublings @ departures / (doublings @ doublings))


def ratio_statistics(values: FloatArray, prices: FloatArray) -> RatioStatistics:
    ratios = values / prices
    median, mean = float(np.median(ratios)), float(np.mean(ratios))
    weighted_mean = float(values.sum() / prices.sum())
    return RatioStatistics(
        n=len(ratios),
        median=median,
        mean=mean,
        weighted_mean=weighted_mean,
        cod=coefficient_of_dispersion(ratios, median) if median > 0 else np.nan,
        prd=mean / weighted_mean if weighted_mean else np.nan,
        prb=price_related_bias(values, prices, median) if median > 0 else np.nan,
    )
