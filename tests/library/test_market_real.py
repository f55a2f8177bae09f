"""The market model on real counties. The limits are LightGBM's, from benchmarks/market.py."""

import numpy as np
import pytest

from appraisal.approaches.market.fitting import Fit
from appraisal.approaches.market.sales import market_sales
from appraisal.ratios.statistics import ratio_statistics
from appraisal.specification import specification_from
from appraisal.tables.frames import as_table
from appraisal.valuation.values import value
from benchmarks.counties import COUNTIES


@pytest.mark.parametrize(
    ("county", "cod", "area"),
    [
        ("ames", 5.60, "Gr Liv Area"),
        ("king", 10.71, "sqft_living"),
        ("charlottesville", 14, "SquareFootageFinishedLiving"),
    ],
)
def test_held_out_sales_are_valued_closely_fairly_and_in_order_of_size(county, cod, area):
    sales, spec = COUNTIES[county]()
    spec, held = specification_from(spec), sales.index % 5 == 4
    model = Fit(market_sales(as_table(sales[~held]), spec), spec).model
    values, larger = (
        value(model, sales[held].assign(**{area: sales[area] + more}), at_sale_date=True)[
            "value"
        ].to_numpy(float)
        for more in (0, 25)
    )
    found = ratio_statistics(values, sales[spec.price][held].to_numpy(float))
    assert found.cod < cod and 0.98 < found.median < 1.02
    assert 0.98 < found.prd < 1.035 and abs(found.prb) < 0.05
    assert np.all(larger >= values)
