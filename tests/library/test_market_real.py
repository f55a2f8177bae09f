"""The market model on real counties. The limits are LightGBM's, from benchmarks/market.py."""

import numpy as np
import pytest

from appraisal.approaches.market.fitting import MarketFit
from appraisal.approaches.market.sales import select_market_sales
from appraisal.ratios.statistics import ratio_statistics
from appraisal.specification import specification_from_dict
from appraisal.tables.frames import as_table
from benchmarks.counties import COUNTIES
from tests.support.market import values


@pytest.mark.parametrize(
    ("county", "cod", "area"),
    [
        ("ames", 5.60, "Gr Liv Area"),
        ("king", 10.71, "sqft_living"),
        ("charlottesville", 14, "SquareFootageFinishedLiving"),
    ],
)
def test_held_out_sales_are_valued_closely_fairly_and_in_order_of_size(county, cod, area):
    sales, settings = COUNTIES[county]()
    spec = specification_from_dict(settings)
    is_test = sales.index % 5 == 4
    model = MarketFit(select_market_sales(as_table(sales[~is_test]), spec), spec).model
    test = sales[is_test]
    estimates = values(model, test, at_sale_date=True)
    ratios = ratio_statistics(estimates, test[spec.price].to_numpy(float))
    assert ratios.cod < cod and 0.98 < ratios.median < 1.02
    assert 0.98 < ratios.prd < 1.035 and abs(ratios.prb) < 0.05
    enlarged = test.assign(**{area: test[area] + 25})
    assert np.all(values(model, enlarged, at_sale_date=True) >= estimates)
