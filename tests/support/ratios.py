"""Made-up rolls, with faults planted in them."""

import datetime as dt

import numpy as np
import pandas as pd

from appraisal.ratios.context import Earlier, Inquiry
from appraisal.ratios.pairs import pair, values_in
from appraisal.ratios.population import Match, Population
from appraisal.ratios.ranges import Standard
from appraisal.ratios.study import Study
from appraisal.sales.roles import Roles
from appraisal.tables.frames import as_table
from tests.support.tables import selected

ROLES = Roles(
    id=("pid",), price="price", date="sold", neighborhood="nbhd", latitude="lat", longitude="lon"
)
AS_OF = dt.date(2024, 1, 1)


def fair(size, seed=0, tilt=0.0, noise=0.09):
    """Values and prices that miss true worth alike. A tilt below zero is regressive."""
    random = np.random.default_rng(seed)
    worth = random.lognormal(0, 0.5, size)
    misses = random.lognormal(0, noise, (2, size))
    return 250_000 * worth ** (1 + tilt) * misses[0], 250_000 * worth * misses[1]


def town(size=600, seed=0, **planted):
    """Every parcel has a price, so any of them can stand for the sales."""
    random = np.random.default_rng(seed + 1)
    values, prices = fair(size, seed, **planted)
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


def studied(frame, column="assessed", standard=None, **settings):
    sales, standard = selected(frame), standard or Standard()
    pairs = pair(sales, values_in(sales, column, standard.level))
    return Study(pairs, standard, **{"roles": ROLES} | settings)


def parcels(frame, column="assessed", level=1):
    return Population.of("parcels.csv", as_table(frame), ROLES).valued_by(column, level)


def matched(study, population):
    return Match.of(study.every.sales, population)


def inquiry(frame, sold, **settings):
    """The first rows are the sales."""
    study, before = studied(frame[:sold], **settings), parcels(frame, "prior_value")
    earlier = Earlier("prior", matched(study, before).values(study.every.sales), before)
    return Inquiry(study, "new", AS_OF, earlier, matched(study, parcels(frame)))


def signs(frame, sold=600):
    return {sign.test for sign in inquiry(frame, sold).signs if sign.found}


def chased(frame, share, blur=0.0, sold=600):
    """That share of the sales known when the values were set are valued at 97% of their price."""
    random = np.random.default_rng(1)
    rows = (frame.index < sold) & (frame.sold <= str(AS_OF)) & (random.random(len(frame)) < share)
    copied = 0.97 * frame.price * random.lognormal(0, blur, len(frame))
    return frame.assign(assessed=frame.assessed.mask(rows, copied.round(-2)))
