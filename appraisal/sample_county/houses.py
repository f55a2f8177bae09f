"""Make up the county's houses and their sales, from rates that the lesson recovers."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import FloatArray, IntArray
from appraisal.sample_county.records import (
    VALUATION_DATE,
    SampleCounty,
    draw_coordinates,
    make_sales,
    parcel_ids,
)

MONTHLY_TREND = 0.0025
PRICE_NOISE = 0.07

# The true rates, in dollars at the valuation date.
CONSTANT = 48_000
AREA_RATES = {1: 68, 2: 80, 3: 95, 4: 122, 5: 165}  # a square foot, by quality
LAND_RATE, LAND_POWER = 42, 0.75
AGE_RATE = -620
GARAGE_RATE, POOL_RATE, BATH_RATE = 9_000, 18_000, 8_500
NEIGHBORHOODS = {  # each one's amount, and its share of the parcels
    "Midtown": (0, 0.24),
    "Old Mill": (-24_000, 0.14),
    "Railside": (-36_000, 0.10),
    "Fairview": (12_000, 0.16),
    "Orchard Park": (26_000, 0.12),
    "Northgate": (-9_000, 0.10),
    "Hillcrest": (47_000, 0.08),
    "Lakeshore": (78_000, 0.06),
}
UNSOLD_NEIGHBORHOOD = "Quarry Ridge"


def make_houses(parcels: int = 12_000, sales: int = 2_400, seed: int = 4) -> SampleCounty:
    """Return a county of houses alone, with no class column, addresses or prior land values."""
    random = np.random.default_rng(seed)
    houses, values = _draw_houses(random, parcels)
    sold = np.sort(random.choice(parcels, sales))
    roll = _add_data_problems(random, houses, sold)
    sale_rows = make_sales(
        random, houses.take(sold), values[sold], MONTHLY_TREND, PRICE_NOISE, AGE_RATE
    )
    return SampleCounty(roll, sale_rows, values)


def _draw_houses(random: np.random.Generator, size: int) -> tuple[pa.Table, FloatArray]:
    """Return the houses and their true values."""
    amounts, shares = np.array(list(NEIGHBORHOODS.values())).T
    neighborhood = random.choice(len(amounts), size, p=shares)
    prestige = amounts[neighborhood] / 60_000 + random.normal(0, 0.85, size)
    quality = np.clip(np.round(2.9 + prestige * 0.8), 1, 5).astype(np.int64)
    area = np.round(1_650 * np.exp(0.1 * prestige + random.normal(0, 0.27, size)))
    lot = np.round(9_000 * (area / 1_650) ** 0.4 * np.exp(random.normal(0, 0.5, size)))
    lot *= np.where(random.random(size) < 0.04, 5, 1)  # some acreage
    age = np.clip(np.round(48 - 7 * prestige + random.normal(0, 24, size)), 3, 110)
    garage = np.clip(np.round(1.5 + 0.2 * prestige + random.normal(0, 0.8, size)), 0, 3)
    baths = np.clip(np.round(2 * (0.6 + area / 1_200 + random.normal(0, 0.5, size))) / 2, 1, 5)
    pool = random.random(size) < 0.06 + 0.05 * (quality > 3)
    values = (
        CONSTANT
        + np.array([0, *AREA_RATES.values()])[quality] * area
        + LAND_RATE * lot**LAND_POWER
        + AGE_RATE * age
        + amounts[neighborhood]
        + GARAGE_RATE * garage
        + POOL_RATE * pool
        + BATH_RATE * baths
    )
    prior = values * 0.86 * (values / 260_000) ** -0.08 * np.exp(random.normal(0, 0.11, size))
    latitude, longitude = draw_coordinates(random, neighborhood)
    houses = {
        "parcel_id": parcel_ids(0, size),
        "neighborhood": pa.array(list(NEIGHBORHOODS)).take(neighborhood),
        "living_area": area.astype(np.int64),
        "lot_area": lot.astype(np.int64),
        "year_built": (VALUATION_DATE.year - age).astype(np.int64),
        "quality": quality,
        "garage_spaces": garage.astype(np.int64),
        "pool": pa.array(["N", "Y"]).take(pool.astype(np.int8)),
        "baths": baths,
        "latitude": latitude,
        "longitude": longitude,
        "prior_value": prior.round(-2).astype(np.int64),
    }
    return pa.table(houses), values


def _add_data_problems(random: np.random.Generator, houses: pa.Table, sold: IntArray) -> pa.Table:
    """Give a few unsold parcels no area, or a neighborhood with no sales, as in a real roll."""
    chance = random.random(len(houses))
    chance[sold] = 1
    for name, rows, content in (
        ("living_area", chance < 0.001, None),
        ("neighborhood", (chance >= 0.001) & (chance < 0.003), UNSOLD_NEIGHBORHOOD),
    ):
        position = houses.column_names.index(name)
        houses = houses.set_column(position, name, pc.if_else(rows, content, houses[name]))
    return houses
