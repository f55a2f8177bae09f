"""What every class of the made-up county has: ids, coordinates, addresses and sales."""

import datetime as dt
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import FloatArray, IntArray

VALUATION_DATE = dt.date(2026, 1, 1)
MONTHS_OF_SALES = 24
# Each unqualified kind of sale: its share of the sales, and its price as a share of value.
_BAD_SALES = {"Family": (0.025, 0.55), "Foreclosure": (0.025, 0.68), "Quitclaim": (0.015, 0)}
_STREETS = [
    f"{name} {suffix}"
    for suffix in ("St", "Ave", "Rd", "Ln", "Dr")
    for name in ("Alder", "Birch", "Cedar", "Elm", "Hazel", "Maple", "Oak", "Pine", "Willow")
]


@dataclass(frozen=True)
class SampleCounty:
    parcels: pa.Table
    sales: pa.Table
    true_values: FloatArray  # of the parcels, at the valuation date


def parcel_ids(first: int, size: int) -> pa.Array:
    """Return the ids of `size` parcels, from the row `first`. Gaps leave room for splits."""
    numbers = np.arange(first, first + size) * 10 + 10_010
    return pc.utf8_lpad(pa.array(numbers).cast(pa.string()), 10, "0")


def street_addresses(sites: IntArray) -> pa.Array:
    """Return a different address for each site number."""
    house_numbers = pa.array(101 + sites // len(_STREETS)).cast(pa.string())
    streets = pa.array(_STREETS).take(sites % len(_STREETS))
    return pc.binary_join_element_wise(house_numbers, streets, " ")


def draw_coordinates(
    random: np.random.Generator, neighborhood: IntArray
) -> tuple[FloatArray, FloatArray]:
    """Return latitudes and longitudes, scattered about each neighborhood's center."""
    size = len(neighborhood)
    angle = neighborhood * 2.4
    radius = np.sqrt(neighborhood) * 0.018
    # Open water in Lake Superior, so that no real home is at these coordinates.
    latitude = 47.7 + radius * np.sin(angle) + random.normal(0, 0.005, size)
    longitude = -87.5 + 1.5 * radius * np.cos(angle) + random.normal(0, 0.007, size)
    return latitude.round(5), longitude.round(5)


def make_sales(
    random: np.random.Generator,
    parcels: pa.Table,
    values: FloatArray,
    monthly_trend: float,
    noise: float,
    age_rate: float = 0,
) -> pa.Table:
    """Return a sale of each parcel: its true value on the sale date, with noise."""
    size = len(values)
    months_ago = random.integers(1, MONTHS_OF_SALES + 1, size)
    months = np.datetime64(VALUATION_DATE, "M") - months_ago
    years_younger = np.ceil(months_ago / 12)  # the valuation date is January 1
    value_at_sale = (values - age_rate * years_younger) / (1 + monthly_trend) ** months_ago
    price = value_at_sale * random.normal(1, noise, size)
    shares, factors = np.array(list(_BAD_SALES.values())).T
    kind = random.choice(len(shares) + 1, size, p=[1 - shares.sum(), *shares])
    price = np.maximum((price * np.array([1, *factors])[kind]).round(-2), 1)
    dates = months.astype("datetime64[D]") + random.integers(0, 28, size)
    return (
        parcels.add_column(1, "sale_date", pa.array(dates))
        .add_column(2, "sale_price", pa.array(price.astype(np.int64)))
        .add_column(3, "validity", pa.array(["Valid", *_BAD_SALES]).take(kind))
    )
