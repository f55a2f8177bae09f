"""Simulated values and sales for ratio studies, with faults planted in them."""

import datetime as dt
from dataclasses import replace

import numpy as np
import pandas as pd

from appraisal.dictionary.suggestion import suggest_dictionary
from appraisal.ratios.context import StudyContext, StudyOptions
from appraisal.ratios.population import ParcelMatch, ParcelPopulation
from appraisal.ratios.sources import StudySales, ValueSet
from appraisal.ratios.standard import RatioStandard
from appraisal.tables.frames import as_table
from tests.support.tables import make_specification

AS_OF = dt.date(2024, 1, 1)


def simulate_sales(size, seed=0, tilt=0.0, noise=0.09):
    """Return values and prices that are equally noisy. A negative tilt is regressive."""
    random = np.random.default_rng(seed)
    true_values = random.lognormal(0, 0.5, size)
    errors = random.lognormal(0, noise, (2, size))
    return 250_000 * true_values ** (1 + tilt) * errors[0], 250_000 * true_values * errors[1]


def simulate_town(size=600, seed=0, **faults):
    """Return parcels that all have a price, so that any of them can serve as the sales."""
    random = np.random.default_rng(seed + 1)
    values, prices = simulate_sales(size, seed, **faults)
    return pd.DataFrame(
        {
            "pid": [f"{n:06}" for n in range(size)],
            "sold": pd.Timestamp("2023-01-01")
            + pd.to_timedelta(random.integers(0, 730, size), "D"),
            "price": prices.round(-2),
            "assessed": values.round(-2),
            "prior_value": (values * random.lognormal(-0.2, 0.05, size)).round(-2),
            "nbhd": np.resize(["East", "North", "South"], size),
            "living_area": (values / 150 * random.lognormal(0, 0.1, size)).round(),
            "year_built": random.integers(1920, 2020, size),
            "lat": 47.7 + random.random(size) / 50,
            "lon": -87.5 + random.random(size) / 50,
        }
    )


def plant_multi_parcel_deeds(town, count):
    """Give each sale a deed. The first `count` are sold in pairs, each row at the pair's price."""
    deeds = np.where(town.index < count, town.index // 2, town.index) + 70_001
    by_deed = town.groupby(deeds)
    return town.assign(
        deed=deeds, price=by_deed.price.transform("sum"), sold=by_deed.sold.transform("first")
    )


def sales_context(sales, values=None, earlier=None, settings=None, **options):
    """Return the context for a study of the sales, by default of their column "assessed"."""
    table = as_table(sales)
    dictionary = suggest_dictionary(table)
    sample = replace(make_specification(**settings or {}), columns=dictionary.columns)
    return StudyContext(
        load_sales=lambda: StudySales.from_table(table, sample),
        values=values or ValueSet("assessed", "assessed"),
        earlier=earlier,
        dictionary=dictionary,
        standard=RatioStandard(),
        options=StudyOptions(**options),
    )


def make_study(sales, **options):
    return sales_context(sales, **options).study


def make_population(frame, column="assessed", level=1):
    table = as_table(frame)
    population = ParcelPopulation.from_table("parcels.csv", table, suggest_dictionary(table))
    return population.with_values(column, level)


def match_parcels(study, population):
    return ParcelMatch(population, population.match_sales(study.untrimmed_pairs.sales))


def town_context(town, sold, **options):
    """Return a context with new and prior values for a town whose first `sold` parcels sold."""
    values = ValueSet("new", "assessed", load_parcels=lambda: make_population(town), as_of=AS_OF)
    earlier = ValueSet("prior", "prior_value", load_parcels=lambda: make_population(town))
    return sales_context(town[:sold], values, earlier, **options)


def chasing_signs(town, sold=600):
    return {test.name for test in town_context(town, sold).chasing_tests if test.detected}


def plant_chasing(town, share, noise=0.0, sold=600):
    """Value that share of the sales that were known on AS_OF at 97% of their price."""
    random = np.random.default_rng(1)
    is_known = (town.index < sold) & (town.sold <= str(AS_OF))
    is_chased = is_known & (random.random(len(town)) < share)
    chased_values = 0.97 * town.price * random.lognormal(0, noise, len(town))
    return town.assign(assessed=town.assessed.mask(is_chased, chased_values.round(-2)))
