"""Made-up sales in a market that moves steadily through 2023 and 2024."""

import numpy as np

from appraisal.trends.adjustment import ALL_AREAS
from tests.support.tables import houses

MONTHS = [f"{year}-{month:02}" for year in (2023, 2024) for month in range(1, 13)]


def price_index(rate):
    """Return each month's price level, at `rate` percent a month from 1."""
    return (1 + rate / 100) ** np.arange(len(MONTHS))


def trending_sales(rate, size=72, noise=0.07, seed=0):
    """Return sales whose `worth` is as of the first month."""
    month = np.arange(size) % len(MONTHS)
    sales = houses(size, seed).eval("worth = 120 * area")
    errors = np.random.default_rng(seed + 1).lognormal(0, noise, size)
    return sales.assign(
        month=month,
        sold=np.array(MONTHS, "datetime64[s]")[month],
        price=(sales.worth * price_index(rate)[month] * errors).round(),
    )


def stated(factors):
    """Return the time adjustment that gives these factors, as a specification would."""
    by_month = dict(zip(MONTHS, factors.tolist(), strict=True))
    return {"method": "factors", "factors": {ALL_AREAS: by_month}}
