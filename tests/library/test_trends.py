from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from appraisal.approaches.model_file import dump_model, load_model
from appraisal.dictionary.definitions import ColumnDefinition, DataDictionary
from appraisal.dictionary.meanings import Meaning
from appraisal.errors import AppraisalError
from appraisal.sales.selection import select_sales
from appraisal.sample_county.houses import MONTHLY_TREND, make_houses
from appraisal.sample_county.lesson import lesson_steps
from appraisal.tables.frames import as_table
from appraisal.trends.adjustment import (
    ALL_AREAS,
    TimeAdjustment,
    parse_time_factors,
    suggest_trend_controls,
)
from appraisal.valuation.values import value
from tests.support.tables import fit, houses, select_sample

CONTROLS = ("living_area", "lot_area", "year_built", "quality", "neighborhood")
RATIO_TO_WORTH = {"method": "ratio", "value": "worth"}
METHODS = [
    {"method": "regression", "columns": ["area", "grade"]},
    RATIO_TO_WORTH,
    {"method": "resales"},
]
HEDONIC = TimeAdjustment(method="regression", columns=CONTROLS)
RATIO = TimeAdjustment(method="ratio", value="prior_value")


def county_monthly_rate(sales, time):
    return select_sales(
        sales, replace(lesson_steps(None)[0].specification, time=time)
    ).time_index.monthly_rate()


@pytest.fixture(scope="module")
def county_sales():
    return as_table(make_houses().sales.to_pandas())


@pytest.fixture(scope="module")
def large_county_sales():
    return as_table(make_houses(parcels=60_000, sales=40_000, seed=9).sales.to_pandas())


@pytest.mark.parametrize(("time", "tolerance"), [(HEDONIC, 0.06), (RATIO, 0.1)])
def test_the_sample_countys_trend_is_recovered(county_sales, time, tolerance):
    rate = county_monthly_rate(county_sales, time)
    assert rate == pytest.approx(100 * MONTHLY_TREND, abs=tolerance)


@pytest.mark.parametrize(
    ("time", "tolerance"),
    [(HEDONIC, 0.02), (RATIO, 0.04), (TimeAdjustment(method="resales"), 0.04)],
)
def test_more_sales_recover_the_trend_more_closely(large_county_sales, time, tolerance):
    rate = county_monthly_rate(large_county_sales, time)
    assert rate == pytest.approx(100 * MONTHLY_TREND, abs=tolerance)


def market(level, size=6000, noise=0.03):
    """Each house sells three times in 48 months, and later sales are of larger houses."""
    random = np.random.default_rng(2)
    homes = houses(size // 3)
    sales = pd.concat([homes] * 3, ignore_index=True).eval("worth = area * 100 * 1.1 ** grade")
    month = np.clip(random.integers(-6, 42, size) + sales.area // 300, 0, 47).astype(int)
    sold = (np.datetime64("2020-01") + month.to_numpy()).astype("datetime64[s]")
    return sales.assign(
        sold=sold, price=sales.worth * level(month, sales) * random.lognormal(0, noise, size)
    )


@pytest.mark.parametrize("time", METHODS)
def test_a_boom_and_bust_is_followed_despite_the_mix_of_sales_and_some_bad_ones(time):
    def level(month, _=None):
        return np.exp(0.2 * np.sin(month / 12))

    sales = market(level)
    sales.loc[sales.index[sales.sold > "2023"][::25], "price"] *= 0.2
    index = select_sample(sales, time=time | {"shape": "quarterly"}).time_index
    np.testing.assert_allclose(
        index.factors[ALL_AREAS], level(47) / level(np.arange(48)), rtol=0.015
    )


@pytest.mark.parametrize("time", METHODS)
def test_each_market_area_gets_its_own_trend_unless_it_has_few_sales(time):
    sales = market(lambda month, sales: np.where(sales.nbhd == "East", 1.01, 1.002) ** month)
    sales.loc[sales.pid < "000010", "nbhd"] = "Tiny"
    adjusted = select_sample(sales, time=time | {"by": "nbhd"})
    rates = {
        area: adjusted.time_index.monthly_rate(area) for area in adjusted.time_index.factors if area
    }
    assert rates == pytest.approx({"East": 1, "North": 0.2, "South": 0.2}, abs=0.03)
    assert adjusted.time_index.notes[0].endswith("take the overall trend: Tiny.")
    assert np.std(np.log(adjusted.adjusted_price / sales.worth)[sales.nbhd == "East"]) < 0.035


def test_the_sales_choose_a_bending_trend_only_where_the_market_turned():
    steady = market(lambda month, _: 1.004**month, 2100, noise=0.1)
    turned = market(lambda month, _: 1.01 ** abs(month - month.mean()), 2100, noise=0.1)
    assert select_sample(steady, time=RATIO_TO_WORTH).time_index.shape == "straight"
    index = select_sample(turned, time=RATIO_TO_WORTH).time_index
    assert index.shape != "straight" and max(index.factors[ALL_AREAS]) > 1.08


def test_the_straight_ratio_trend_is_statsmodels_huber_line():
    sales = market(lambda month, _: 1.004**month, 900, noise=0.2)
    sales["month"] = sales.sold.dt.year * 12 + sales.sold.dt.month
    slope = smf.rlm("np.log(price / worth) ~ month", sales).fit().params["month"]
    index = select_sample(sales, time=RATIO_TO_WORTH).time_index
    assert np.log1p(index.monthly_rate() / 100) == pytest.approx(slope, rel=1e-3)


def test_the_order_of_the_rows_does_not_change_the_index():
    sales = market(lambda month, _: 1.004**month, 900, noise=0.2)
    forward = select_sample(sales, time=RATIO_TO_WORTH).time_index.factors[ALL_AREAS]
    assert select_sample(sales[::-1], time=RATIO_TO_WORTH).time_index.factors[
        ALL_AREAS
    ] == pytest.approx(forward)


@pytest.mark.parametrize("time", [{"method": "rate", "rate": 1}, RATIO_TO_WORTH])
def test_at_one_percent_a_month_a_sale_a_year_back_is_multiplied_by_1_1268(time):
    sales = market(lambda month, _: 1.01**month, 300, noise=0)
    adjusted = select_sample(sales, time=time, valuation_date="2024-03-01")
    a_year_back = (sales.sold == "2023-03-01").to_numpy()
    np.testing.assert_allclose(
        (adjusted.adjusted_price / sales.price)[a_year_back].iloc[0], 1.1268, atol=5e-5
    )


def stated_factors():
    text = "Month\tFactor\n2020-01\t1,10\n2/2020; 1.05\nJan 2020, 1.2, East\n"
    return {"method": "factors", "factors": parse_time_factors(text), "by": "nbhd"}


def test_the_offices_own_factors_are_used_as_given():
    sales = houses(3).assign(sold=["2020-01-31", "2020-01-02", "2020-02-10"], price=100)
    assert select_sample(sales, time=stated_factors()).adjusted_price == pytest.approx(
        [120, 110, 105]
    )


def test_a_month_with_sales_and_no_factor_is_refused():
    with pytest.raises(AppraisalError, match=r"no factor for 3 sales, such as row 1, in 2020-03"):
        select_sample(houses(3).assign(sold="2020-03-01"), time=stated_factors())


def test_an_unreadable_line_of_factors_is_named():
    with pytest.raises(AppraisalError, match="Line 2"):
        parse_time_factors("2020-01, 1.1\n2020-13, 1")


def test_a_time_adjusted_model_values_today_and_goes_back_to_a_sales_own_date():
    sales = market(lambda month, _: 1.01**month, 300, noise=0)
    run = fit(sales, "rate(area, by=grade)", time={"method": "resales"})
    model = load_model(dump_model(run.model))
    np.testing.assert_allclose(
        value(model, sales).value.astype(float), sales.worth * 1.01**47, atol=1
    )
    np.testing.assert_allclose(
        value(model, sales, at_sale_date=True).value.astype(float), sales.price, atol=1
    )
    np.testing.assert_allclose(run.sales["sold_for"], sales.price)


def test_too_few_resales_are_refused():
    with pytest.raises(AppraisalError, match=r"at least 10 pairs of sales.*has 0"):
        select_sample(houses(), time={"method": "resales"})


def test_the_three_methods_broadly_agree_on_seattle():
    from benchmarks.trends import seattle_indexes

    rises = {name: index.factors[ALL_AREAS][0] for name, index in seattle_indexes().items()}
    assert len(rises) == 3
    assert 1.4 < min(rises.values()) <= max(rises.values()) < 1.2 * min(rises.values())


def test_the_default_controls_follow_the_dictionary_and_not_the_names():
    meanings = {"a": Meaning.LIVING_AREA, "b": Meaning.AGE, "living_area": Meaning.MONEY}
    dictionary = DataDictionary(
        tuple(ColumnDefinition(name=name, meaning=meaning) for name, meaning in meanings.items())
    )
    assert suggest_trend_controls(dictionary, list(meanings)) == ("a", "b")


def test_a_numbered_code_is_held_constant_as_a_category():
    sales = market(lambda month, _: 1.004**month, 3000)
    sales["zone"] = sales.sold.dt.year * 100 + np.arange(3000) % 30
    sales["price"] *= np.where((sales.zone % 2 == 0) & (sales.sold > "2022"), 1.5, 1)
    time = {"method": "regression", "shape": "straight", "columns": ["area", "grade", "zone"]}
    zone = {"name": "zone", "meaning": "district", "code": True}
    index = select_sample(sales, time=time, columns=[zone]).time_index
    assert index.monthly_rate() == pytest.approx(0.4, abs=0.05)
