"""Inputs for the benchmarks of a whole office."""

import pandas as pd

from benchmarks.market_speed import parcels_like
from tests.support.real_data import real_data_path


def king_and_parcels(folder, count=1_000_000):
    """King's real sales, and made-up parcels like its houses."""
    sales, parcels = real_data_path("king/kc_house_data.csv"), folder / f"like-king-{count}.csv"
    if not parcels.exists():
        houses = pd.read_csv(sales, dtype={"id": str}).drop(columns=["price", "date"])
        parcels_like(houses, count).to_csv(parcels, index=False)
    return sales, parcels
