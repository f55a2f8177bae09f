from dataclasses import replace

import numpy as np
import pytest

from appraisal.approaches.forms import calibrate
from appraisal.sample_county.generator import MONTHLY_TREND, make_county
from appraisal.sample_county.lesson import lesson_steps, true_rates
from appraisal.trends.adjustment import TimeAdjustment
from appraisal.valuation.values import value


def test_the_county_is_the_same_each_time():
    assert make_county().sales.equals(make_county().sales)
    assert not make_county().sales.equals(make_county(seed=5).sales)


def test_the_lesson_shows_what_its_text_says():
    sales = make_county().sales.to_pandas()
    runs = [calibrate(sales, step.specification).results for step in lesson_steps()]
    b = [{c.name: c.b for c in run.coefficients} for run in runs]
    assert np.all(np.diff([run.summary.adj_r2 for run in runs]) > 0)
    assert b[1]["living_area"] < b[0]["living_area"]
    assert b[2]["age(year_built)"] < 0
    assert b[3]["(Constant)"] < 0
    assert b[4]["quality = 5"] > 2 * b[4]["quality = 4"]
    assert b[5]["quality = 5"] < b[4]["quality = 5"]
    assert runs[6].summary.predictors == runs[5].summary.predictors
    assert b[8].keys() == true_rates().keys()


@pytest.mark.parametrize("seed", [11, 12])
def test_the_true_rates_and_values_are_recovered_from_time_adjusted_prices(seed):
    county = make_county(80_000, 60_000, seed)
    spec = replace(
        lesson_steps()[-1].specification,
        time=TimeAdjustment(method="rate", rate=100 * MONTHLY_TREND),
    )
    run = calibrate(county.sales.to_pandas(), spec)
    assert max(abs(c.b - true_rates()[c.name]) / c.se for c in run.results.coefficients) < 4
    values = value(run.model, county.parcels.to_pandas()).value.to_numpy(float, na_value=np.nan)
    assert 0 < np.isnan(values).sum() < 400
    assert np.nanmean(np.abs(values / county.true_values - 1)) < 0.003
