"""Confidence limits for the measures of level, uniformity and bias. None uses chance."""

from functools import cache
from typing import TypeAlias

import numpy as np
from scipy import special

from appraisal.arrays import BoolArray, FloatArray
from appraisal.ratios.statistics import Ratios
from appraisal.ratios.strata import Strata

Limits: TypeAlias = tuple[FloatArray, FloatArray, FloatArray]  # the figure, low and high
_SMALL = 30


def z_for(confidence: float) -> float:
    return float(special.ndtri((1 + confidence) / 2))


def t_for(confidence: float, df: FloatArray) -> FloatArray:
    return np.asarray(special.stdtrit(df, (1 + confidence) / 2), np.float64)


def around(figure: FloatArray, margin: FloatArray) -> Limits:
    return figure, figure - margin, figure + margin


def jackknife_margin(without_each: FloatArray, strata: Strata, confidence: float) -> FloatArray:
    """From the figure as it would be without each sale in turn."""
    n = strata.n
    return t_for(confidence, n - 1) * strata.sd(without_each) * (n - 1) / np.sqrt(n)


@cache
def _exact_place(n: int, confidence: float) -> float:
    """Of the median's lower limit, by the binomial. NaN if even the whole range falls short."""
    coverage = 1 - 2 * special.bdtr(np.arange(n + 1), n, 0.5)  # of the places 1, 2, 3…
    d = int(np.sum(coverage >= confidence))
    if not d:
        return np.nan
    return float(d + (coverage[d - 1] - confidence) / (coverage[d - 1] - coverage[d]))


def median(r: Ratios, confidence: float) -> Limits:
    n, even = r.strata.n, r.strata.sizes % 2 == 0
    place = (n + 1 + even) / 2 - np.ceil(z_for(confidence) * np.sqrt(n) / 2 + even / 2)
    place[n <= _SMALL] = [_exact_place(int(size), confidence) for size in n[n <= _SMALL]]
    return r.median, r.nth(place), r.nth(n + 1 - place)


def mean(r: Ratios, confidence: float) -> Limits:
    n = r.strata.n
    return around(r.mean, t_for(confidence, n - 1) * r.sd / np.sqrt(n))


def weighted_mean(r: Ratios, confidence: float) -> Limits:
    strata, n = r.strata, r.strata.n
    misses = r.values - strata.each(r.weighted_mean) * r.prices
    error = np.sqrt(strata.sum(misses**2) / (n * (n - 1))) / strata.mean(r.prices)
    return around(r.weighted_mean, t_for(confidence, n - 1) * error)


def cod(r: Ratios, confidence: float) -> Limits:
    """Bonett and Seier's."""
    n, tau = r.strata.n, r.cod / 100 * r.median
    delta, gamma = (r.mean - r.median) / tau, (r.sd / tau) ** 2
    a = np.round((n + 1) / 2 - np.sqrt(n))
    e1 = np.log(r.nth(n + 1 - a) / r.nth(a)) / 4
    e2 = np.sqrt((gamma + delta**2 - 1) / n)
    k = np.sqrt(e1**2 + e2**2 - 2 * delta * e1 / np.sqrt(n)) / (e1 + e2)
    c = np.where(n < _SMALL, t_for(confidence, n - 1), z_for(confidence))
    q = np.maximum(np.round((n + 1) / 2 - k * c * np.sqrt(n / 4)), 1)
    total, width = 100 * tau * n / (n - 1), np.exp(k * c * e2)
    low, high = total / width / r.nth(n + 1 - q), total * width / r.nth(q)
    alike = (tau == 0) & (a >= 1)
    return r.cod, np.where(alike, 0, low), np.where(alike, 0, high)


def cov(r: Ratios, confidence: float) -> Limits:
    """The jackknife, on the scale of logarithms so that the limits stay above zero."""
    strata, n = r.strata, r.strata.each(r.strata.n)
    off = strata.centred(r.ratios)
    squares = np.maximum(strata.each(strata.sum(off**2)) - off**2 * n / (n - 1), 0)
    without = 100 * np.sqrt(squares / (n - 2)) / (strata.each(r.mean) - off / (n - 1))
    width = np.exp(jackknife_margin(without, strata, confidence) / np.where(r.cov, r.cov, 1))
    return r.cov, r.cov / width, r.cov * width


def prd(r: Ratios, confidence: float) -> Limits:
    strata = r.strata
    ratios, values, prices = (
        strata.each(strata.sum(x)) - x for x in (r.ratios, r.values, r.prices)
    )
    without = ratios / strata.each(strata.n - 1) / (values / prices)
    return around(r.prd, jackknife_margin(without, strata, confidence))


def prb(r: Ratios, confidence: float) -> Limits:
    strata, df = r.strata, r.strata.n - 2
    misses = strata.centred(r.departures) - strata.each(r.prb) * r.doublings
    error = np.sqrt(strata.sum(misses**2) / df / strata.sum(r.doublings**2))
    return around(r.prb, t_for(confidence, df) * error)


def share(chosen: BoolArray, strata: Strata, confidence: float) -> Limits:
    """In percent, with Wilson's limits."""
    p, n, z = strata.mean(chosen), strata.n, z_for(confidence)
    centre, margin = p + z**2 / (2 * n), z * np.sqrt(p * (1 - p) / n + (z / (2 * n)) ** 2)
    low, high = (np.clip((centre + side * margin) / (1 + z**2 / n), 0, 1) for side in (-1, 1))
    return 100 * p, 100 * low, 100 * high


def median_with_error(x: FloatArray, strata: Strata) -> tuple[FloatArray, FloatArray]:
    """And its standard error, were the logarithms normal."""
    middle = strata.median(x)
    return middle, middle * np.sqrt(np.pi / 2) * strata.sd(np.log(x)) / np.sqrt(strata.n)
