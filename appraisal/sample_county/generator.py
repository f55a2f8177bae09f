"""Make up a county of any size, with five classes. No parcel, sale or place in it is real."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import FloatArray, IntArray
from appraisal.sample_county import other_classes
from appraisal.sample_county.houses import NEIGHBORHOODS, make_houses
from appraisal.sample_county.records import SampleCounty, make_sales, street_addresses

HOUSE_CODE = "Single family"
_MAX_LAND_SHARE = 0.6  # of a house's prior value


@dataclass(frozen=True)
class _OtherClass:
    make_parcels: Callable[[np.random.Generator, int, int], tuple[pa.Table, FloatArray]]
    parcels_per_thousand: int
    sales_per_thousand: int = 0
    monthly_trend: float = 0
    price_noise: float = 0


# The houses are the rest: 800 in a thousand, of both the parcels and the sales.
_OTHER_CLASSES = (
    _OtherClass(other_classes.make_condominiums, 100, 150, 0.001, 0.05),
    _OtherClass(other_classes.make_vacant_land, 50, 45, 0.005, 0.12),
    _OtherClass(other_classes.make_commercial, 35, 5, 0, 0.12),
    _OtherClass(other_classes.make_exempt, 15),
)


def make_county(parcels: int = 15_000, sales: int = 3_000, seed: int = 4) -> SampleCounty:
    """Return a made-up county. The same arguments always give the same one.

    Its first rows are what `make_houses` gives for the same seed and number of houses.
    """
    sizes = [parcels * other.parcels_per_thousand // 1_000 for other in _OTHER_CLASSES]
    sale_counts = [
        sales * other.sales_per_thousand // 1_000 if size else 0
        for other, size in zip(_OTHER_CLASSES, sizes, strict=True)
    ]
    first = parcels - sum(sizes)
    classes = [_complete_houses(make_houses(first, sales - sum(sale_counts), seed))]
    random = np.random.default_rng([seed, 1])  # a stream apart from the houses'
    for other, size, sale_count in zip(_OTHER_CLASSES, sizes, sale_counts, strict=True):
        rows, values = other.make_parcels(random, first, size)
        sold = np.sort(random.choice(size, sale_count))
        sale_rows = make_sales(
            random, rows.take(sold), values[sold], other.monthly_trend, other.price_noise
        )
        classes.append(SampleCounty(rows, sale_rows, values))
        first += size
    return SampleCounty(
        pa.concat_tables([part.parcels for part in classes], promote_options="default"),
        pa.concat_tables([part.sales for part in classes], promote_options="default"),
        np.concatenate([part.true_values for part in classes]),
    )


def _complete_houses(houses: SampleCounty) -> SampleCounty:
    """Add the columns that the other classes have: class, address, and the prior value's parts."""
    parcels, sales = houses.parcels, houses.sales
    # A neighborhood with no sales has the land prices of the first.
    neighborhood = pc.index_in(parcels["neighborhood"], pa.array(list(NEIGHBORHOODS))).fill_null(0)
    land = other_classes.land_values(parcels["lot_area"].to_numpy(), neighborhood.to_numpy())
    prior = parcels["prior_value"].to_numpy()
    prior_land = np.minimum(0.85 * land, _MAX_LAND_SHARE * prior).round(-2).astype(np.int64)
    added = {
        "prior_land_value": pa.array(prior_land),
        "prior_improvement_value": pa.array(prior - prior_land),
        "property_class": pa.repeat(HOUSE_CODE, len(parcels)),
        "address": street_addresses(np.arange(len(parcels))),
    }
    sold = np.searchsorted(_id_numbers(parcels), _id_numbers(sales))
    for name, column in added.items():
        parcels = parcels.append_column(name, column)
        sales = sales.append_column(name, column.take(sold))
    return SampleCounty(parcels, sales, houses.true_values)


def _id_numbers(rows: pa.Table) -> IntArray:
    return np.asarray(rows["parcel_id"].cast(pa.int64()))
