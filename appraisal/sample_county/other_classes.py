"""Make up the county's condominiums, vacant land, and commercial and exempt parcels.

Each function takes the row of its first parcel and a count, and returns the parcels with their
true values. A column that does not apply to a class is left out, and is blank in the county.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import FloatArray, IntArray
from appraisal.sample_county.houses import NEIGHBORHOODS
from appraisal.sample_county.records import (
    VALUATION_DATE,
    draw_coordinates,
    parcel_ids,
    street_addresses,
)

Columns = dict[str, Any]

_AMOUNTS, _SHARES = np.array(list(NEIGHBORHOODS.values())).T
_LOCATION_FACTORS = 1 + _AMOUNTS / 200_000
_UNITS_A_FLOOR, _FLOORS = 6, 8
# Each use's typical floor area, its yearly rent a square foot, and its capitalization rate.
_COMMERCIAL_USES = {
    "Retail": (6_000, 17, 0.075),
    "Office": (9_000, 20, 0.085),
    "Restaurant": (3_200, 26, 0.08),
}
_NET_INCOME_SHARE = 0.6  # of the rent, after vacancy and expenses
_EXEMPT_USES = {"Church": 7_000, "School": 30_000, "Government": 10_000}  # typical floor areas
_COST_A_SQUARE_FOOT = 160
_UNASSESSED_SHARE = 0.3  # of the exempt parcels, which the office carries at zero


def land_values(lot: FloatArray, neighborhood: IntArray) -> FloatArray:
    """Return what lots are worth vacant. Each added square foot is worth less than the last."""
    return np.asarray(55_000 * (lot / 9_000) ** 0.55 * _LOCATION_FACTORS[neighborhood])


def make_condominiums(
    random: np.random.Generator, first: int, size: int
) -> tuple[pa.Table, FloatArray]:
    """A unit's rate a square foot is its building's, raised 1.5% for each floor."""
    building, unit = np.divmod(np.arange(size), _UNITS_A_FLOOR * _FLOORS)
    buildings = size // (_UNITS_A_FLOOR * _FLOORS) + 1
    neighborhood = _draw_neighborhoods(random, buildings)
    quality = random.integers(2, 6, buildings)
    age = random.integers(3, 50, buildings)
    rate = 175 * _LOCATION_FACTORS[neighborhood] * 1.12 ** (quality - 3) * 0.995**age
    rate *= random.lognormal(0, 0.04, buildings)
    floor = unit // _UNITS_A_FLOOR + 1
    area = np.round(950 * random.lognormal(0, 0.25, size))
    garage = random.integers(0, 2, size)
    values = rate[building] * area * 1.015 ** (floor - 1) + 12_000 * garage
    sites = pa.table(_site_columns(random, first, neighborhood)).take(building)
    unit_numbers = pa.array(100 * floor + unit % _UNITS_A_FLOOR + 1).cast(pa.string())
    columns = {
        **dict(zip(sites.column_names, sites.columns, strict=True)),
        "parcel_id": parcel_ids(first, size),
        "address": pc.binary_join_element_wise(sites["address"], unit_numbers, " Unit "),
        "property_class": pa.repeat("Condominium", size),
        "living_area": area.astype(np.int64),
        "year_built": VALUATION_DATE.year - age[building],
        "quality": quality[building],
        "garage_spaces": garage,
        "baths": np.where(area > 1_000, 2.0, 1.0),
        "floor_level": floor,
        **_prior_columns(values * 0.9 * random.lognormal(0, 0.08, size), 0.15),
    }
    return pa.table(columns), values


def make_vacant_land(
    random: np.random.Generator, first: int, size: int
) -> tuple[pa.Table, FloatArray]:
    """A lot's value follows its size and neighborhood, and a slope or soil that no column shows."""
    neighborhood = _draw_neighborhoods(random, size)
    lot = np.round(14_000 * random.lognormal(0, 0.8, size))
    values = land_values(lot, neighborhood) * random.lognormal(0, 0.06, size)
    columns = {
        **_site_columns(random, first, neighborhood),
        "property_class": pa.repeat("Vacant land", size),
        "lot_area": lot.astype(np.int64),
        **_prior_columns(values * 0.85 * random.lognormal(0, 0.15, size), 1),
    }
    return pa.table(columns), values


def make_commercial(
    random: np.random.Generator, first: int, size: int
) -> tuple[pa.Table, FloatArray]:
    """The value is net income over a capitalization rate. The rents are not in the file."""
    neighborhood = _draw_neighborhoods(random, size)
    use = random.integers(len(_COMMERCIAL_USES), size=size)
    typical_area, rent, capitalization_rate = np.array(list(_COMMERCIAL_USES.values()))[use].T
    area = np.round(typical_area * random.lognormal(0, 0.7, size))
    lot = np.round(area * 4 * random.lognormal(0, 0.3, size))
    age = random.integers(3, 80, size)
    rent *= _LOCATION_FACTORS[neighborhood] * 0.996**age * random.lognormal(0, 0.2, size)
    land = land_values(lot, neighborhood)
    values = np.maximum(area * rent * _NET_INCOME_SHARE / capitalization_rate, land)
    columns = {
        **_site_columns(random, first, neighborhood),
        "property_class": pa.array(list(_COMMERCIAL_USES)).take(use),
        **_building_columns(area, lot, age),
        **_prior_columns(values * 0.93 * random.lognormal(0, 0.12, size), land / values),
    }
    return pa.table(columns), values


def make_exempt(random: np.random.Generator, first: int, size: int) -> tuple[pa.Table, FloatArray]:
    """The value is the land's, plus the building's cost less depreciation."""
    neighborhood = _draw_neighborhoods(random, size)
    use = random.choice(len(_EXEMPT_USES), size, p=[0.55, 0.15, 0.3])
    area = np.round(np.array(list(_EXEMPT_USES.values()))[use] * random.lognormal(0, 0.5, size))
    lot = np.round(area * 6 * random.lognormal(0, 0.4, size))
    age = random.integers(3, 110, size)
    land = land_values(lot, neighborhood)
    values = land + _COST_A_SQUARE_FOOT * area * np.maximum(1 - 0.012 * age, 0.3)
    prior = values * 0.8 * random.lognormal(0, 0.2, size)
    prior[random.random(size) < _UNASSESSED_SHARE] = 0
    columns = {
        **_site_columns(random, first, neighborhood),
        "property_class": pa.array(list(_EXEMPT_USES)).take(use),
        **_building_columns(area, lot, age),
        **_prior_columns(prior, land / values),
    }
    return pa.table(columns), values


def _draw_neighborhoods(random: np.random.Generator, size: int) -> IntArray:
    return random.choice(len(_SHARES), size, p=_SHARES)


def _site_columns(random: np.random.Generator, first: int, neighborhood: IntArray) -> Columns:
    size = len(neighborhood)
    latitude, longitude = draw_coordinates(random, neighborhood)
    return {
        "parcel_id": parcel_ids(first, size),
        "address": street_addresses(first + np.arange(size)),
        "neighborhood": pa.array(list(NEIGHBORHOODS)).take(neighborhood),
        "latitude": latitude,
        "longitude": longitude,
    }


def _building_columns(area: FloatArray, lot: FloatArray, age: IntArray) -> Columns:
    return {
        "building_area": area.astype(np.int64),
        "lot_area": lot.astype(np.int64),
        "year_built": VALUATION_DATE.year - age,
    }


def _prior_columns(prior: FloatArray, land_share: FloatArray | float) -> Columns:
    total = prior.round(-2).astype(np.int64)
    land = (prior * land_share).round(-2).astype(np.int64)
    return {"prior_value": total, "prior_land_value": land, "prior_improvement_value": total - land}
