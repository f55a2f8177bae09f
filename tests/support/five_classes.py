"""A made-up county of five property classes, whose true values are known."""

import numpy as np
import pandas as pd

from appraisal.automatic import describe_file, value_jurisdiction
from appraisal.tables import read_table

SHARES = {
    "Single family": 0.7,
    "Condominium": 0.15,
    "Vacant land": 0.08,
    "Commercial": 0.05,
    "Exempt": 0.02,
}
LAST_DAY = pd.Timestamp("2024-12-31")


def make_county(size=1500, sold=0.2, seed=0, prior_level=0.92, prior_noise=0.12):
    """Return the parcels, their sales over three rising years, and each parcel's true value."""
    random = np.random.default_rng(seed)
    use = random.choice(list(SHARES), size, p=list(SHARES.values()))
    is_vacant, is_unit = use == "Vacant land", use == "Condominium"
    neighborhoods = max(size // 2000, 5)
    neighborhood = random.integers(0, neighborhoods, size)
    lot = random.lognormal(9.2, 0.3, size).round()
    area = random.lognormal(7.4, 0.3, size) * np.where(use == "Commercial", 5, 1)
    built = random.integers(1930, 2016, size).astype(float)
    land = 60_000 * (lot / 10_000) ** 0.4
    building = 150 * area * (1 - 0.003 * (2024 - built)) * ~is_vacant
    location = random.lognormal(0, 0.2, neighborhoods)[neighborhood]
    truth = (np.where(is_unit, 20_000, land) + building) * location
    prior = (truth * prior_level * random.lognormal(0, prior_noise, size)).round()
    parcels = pd.DataFrame(
        {
            "parcel_id": [f"{number:09}" for number in range(1, size + 1)],
            "property_class": use,
            "neighborhood": np.char.add("N", neighborhood.astype(str)),
            "living_area": np.where(is_vacant, np.nan, area.round()),
            "lot_sqft": np.where(is_unit, 0, lot),
            "year_built": np.where(is_vacant, np.nan, built),
            "land_value": np.where(is_vacant, prior, (0.25 * prior).round()),
            "total_value": prior,
        }
    )
    chance = np.select([use == "Exempt", use == "Commercial"], [0, sold / 4], sold)
    rows = np.flatnonzero(random.random(size) < chance)
    days_ago = random.integers(0, 3 * 365, len(rows))
    days_ago[0] = 0
    prices = truth[rows] / 1.05 ** (days_ago / 365) * random.lognormal(0, 0.07, len(rows))
    sales = pd.DataFrame(
        {
            "parcel_id": parcels["parcel_id"].to_numpy()[rows],
            "sale_date": LAST_DAY - pd.to_timedelta(days_ago, "D"),
            "sale_price": prices.round(-2),
        }
    )
    return parcels, sales, truth


def described(name, frame):
    """Return a frame as a file that was saved and read again."""
    return describe_file(name, read_table(frame.to_csv(index=False).encode()))


def draft_roll(sales, parcels=None, valuation_date=None):
    others = None if parcels is None else described("parcels", parcels)
    return value_jurisdiction(described("sales", sales), others, valuation_date)
