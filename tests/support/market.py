"""A made-up town whose true values are known."""

from functools import cache

import numpy as np
import pandas as pd

from appraisal.approaches.market.display_tables import display_table
from appraisal.tables.frames import as_table
from appraisal.valuation.estimator import ParcelEstimator
from appraisal.valuation.values import value
from tests.support.tables import fit

CONDITIONS = {"Poor": 0.8, "Fair": 0.92, "Average": 1.0, "Good": 1.08, "Excellent": 1.2}
TERMS = ("living_area", "lot", "age(built)", "grade", "condition", "style", "nbhd")
PLACE = {"latitude": "lat", "longitude": "lon"}


def location_factor(lat, lon):
    return np.exp(0.25 * np.sin(70 * (lat - 40)) + 0.15 * np.cos(90 * (lon + 80)))


def town(size=1200, seed=0, noise=0.06):
    """Return sales whose prices rise 0.5% a month, and with living area to the power 0.6."""
    random = np.random.default_rng(seed)
    lat, lon = 40 + 0.1 * random.random(size), -80 + 0.1 * random.random(size)
    frame = pd.DataFrame(
        {
            "pid": [f"{n:07}" for n in range(size)],
            "sold": pd.Timestamp("2023-01-01")
            + pd.to_timedelta(random.integers(0, 730, size), "D"),
            "living_area": random.lognormal(7.4, 0.35, size).round(),
            "lot": random.lognormal(9, 0.5, size).round(),
            "built": random.integers(1920, 2020, size),
            "grade": random.integers(3, 9, size),
            "condition": random.choice(list(CONDITIONS), size, p=[0.08, 0.17, 0.45, 0.2, 0.1]),
            "style": random.choice(["Ranch", "Colonial", "Split"], size, p=[0.5, 0.3, 0.2]),
            "nbhd": [
                f"N{int(30 * (a - 40))}{int(30 * (b + 80))}" for a, b in zip(lat, lon, strict=True)
            ],
            "lat": lat.round(6),
            "lon": lon.round(6),
        }
    )
    months = (frame.sold.dt.year - 2024) * 12 + frame.sold.dt.month - 12
    true = (
        250_000
        * (frame.living_area / 1600) ** 0.6
        * (frame.lot / 8000) ** 0.1
        * 0.997 ** (frame.sold.dt.year - frame.built)
        * 1.07 ** (frame.grade - 5)
        * frame.condition.map(CONDITIONS)
        * location_factor(lat, lon)
        * 1.005**months
    )
    return frame.assign(true=true, price=(true * random.lognormal(0, noise, size)).round())


def fit_market(sales, *terms, **settings):
    return fit(sales, *(terms or TERMS), **PLACE | {"form": "market"} | settings)


SALES = town()
UNSOLD = town(600, seed=1).assign(pid=lambda frame: "U" + frame.pid)


def values(model, parcels, **options):
    return value(model, parcels, **options)["value"].to_numpy(float)


def estimate(model, parcels):
    estimator = ParcelEstimator(model, ("pid",))
    return estimator.estimate(estimator.prepare(as_table(parcels))[0])


def find_table(model, title):
    table = next(table for table in model.tables if table.variable.title == title)
    return display_table(model, table)


def factors(model, title):
    """Return a table's factors by the names of its rows."""
    return {entry.name: entry.factor for entry in find_table(model, title).entries}


def log_errors(model):
    """Return ln(value / true value) for the unsold parcels."""
    return np.log(values(model, UNSOLD, at_sale_date=True) / UNSOLD.true)


def raised_flags(model, parcels):
    return [flag for flag in estimate(model, parcels).flags if len(flag.rows)]


@cache
def market_run():
    """Return the default model of SALES, fitted once for all the tests."""
    return fit_market(SALES)
