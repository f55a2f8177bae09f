from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from appraisal.approaches.model_file import dump_model, load_model
from appraisal.errors import AppraisalError
from appraisal.sales.selection import select_sales
from appraisal.sample_county.generator import MONTHLY_TREND, make_county
from appraisal.sample_county.lesson import lesson
from appraisal.tables.frames import as_table
from appraisal.trends.adjustment import TimeAdjustment, parse_factors
from appraisal.valuation.values import value
from tests.support.tables import fit, houses, selected

CONTROLS = ("living_area", "lot_area", "year_built", "quality", "neighborhood")
METHODS = [
    {"method": "regression", "columns": ["area", "grade"]},
    {"method": "ratio", "value": "worth"},
    {"method": "resales"},
]


@pytest.mark.parametrize(
    ("size", "time", "within"),
    [
        ({}, TimeAdjustment(method="regression", columns=CONTROLS), 0.06),
        ({}, TimeAdjustment(method="ratio", value="prior_value"), 0.1),
        (
            {"parcels": 60_000, "sales": 40_000, "seed": 9},
            TimeAdjustment(method="regression", columns=CONTROLS),
            0.02,
        ),
        (
            {"parcels": 60_000, "sales": 40_000, "seed": 9},
            TimeAdjustment(method="ratio", value="prior_value"),
            0.04,
        ),
        ({"parcels": 60_000, "sales": 40_000, "seed": 9}, TimeAdjustment(method="resales"), 0.04),
    ],
)
def test_the_sample_countys_trend_is_recovered(size, time, within):
    sales = as_table(make_county(**size).sales.to_pandas())
    index = select_sales(sales, replace(lesson()[0].specification, time=time)).index
    assert index.monthly_rate() == pytest.approx(100 * MONTHLY_TREND, abs=within)


def market(level, size=6000, noise=0.03):
    """Each house sells three times in 48 months, and later sales are of larger houses."""
    random, homes = np.random.default_rng(2), houses(size // 3)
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
    index = selected(sales, time=time | {"shape": "quarterly"}).index
    np.testing.assert_allclose(index.factors[""], level(47) / level(np.arange(48)), rtol=0.015)


@pytest.mark.parametrize("time", METHODS)
def test_each_market_area_gets_its_own_trend_unless_it_is_thin(time):
    sales = market(lambda month, sales: np.where(sales.nbhd == "East", 1.01, 1.002) ** month)
    sales.loc[sales.pid < "000010", "nbhd"] = "Tiny"
    found = selected(sales, time=time | {"by": "nbhd"})
    rates = {area: found.index.monthly_rate(area) for area in found.index.factors if area}
    assert rates == pytest.approx({"East": 1, "North": 0.2, "South": 0.2}, abs=0.03)
    assert found.index.notes[0].endswith("take the overall trend: Tiny.")
    assert np.std(np.log(found.price / sales.worth)[sales.nbhd == "East"]) < 0.035


def test_the_sales_choose_a_bending_trend_only_where_the_market_turned():
    steady = market(lambda month, _: 1.004**month, 2100, noise=0.1)
    turned = market(lambda month, _: 1.01 ** abs(month - month.mean()), 2100, noise=0.1)
    assert selected(steady, time=METHODS[1]).index.shape == "straight"
    index = selected(turned, time=METHODS[1]).index
    assert index.shape != "straight" and max(index.factors[""]) > 1.08


def test_the_straight_ratio_trend_is_statsmodels_huber_line():
    sales = market(lambda month, _: 1.004**month, 900, noise=0.2)
    sales["month"] = sales.sold.dt.year * 12 + sales.sold.dt.month
    slope = smf.rlm("np.log(price / worth) ~ month", sales).fit().params["month"]
    index = selected(sales, time=METHODS[1]).index
    assert np.log1p(index.monthly_rate() / 100) == pytest.approx(slope, rel=1e-3)
    assert selected(sales[::-1], time=METHODS[1]).index.factors[""] == pytest.approx(
        index.factors[""]
    )


@pytest.mark.parametrize("time", [{"method": "rate", "rate": 1}, METHODS[1]])
def test_at_one_percent_a_month_a_sale_a_year_back_is_multiplied_by_1_1268(time):
    sales = market(lambda month, _: 1.01**month, 300, noise=0)
    found = selected(sales, time=time, valuation_date="2024-03-01")
    a_year_back = (sales.sold == "2023-03-01").to_numpy()
    np.testing.assert_allclose((found.price / sales.price)[a_year_back].iloc[0], 1.1268, atol=5e-5)


def test_the_offices_own_factors_are_used_as_given_and_a_missing_month_is_refused():
    factors = parse_factors("Month\tFactor\n2020-01\t1,10\n2/2020; 1.05\nJan 2020, 1.2, East\n")
    sales = houses(3).assign(sold=["2020-01-31", "2020-01-02", "2020-02-10"], price=100)
    time = {"method": "factors", "factors": factors, "by": "nbhd"}
    assert selected(sales, time=time).price == pytest.approx([120, 110, 105])
    with pytest.raises(AppraisalError, match=r"no factor for 3 sales, such as row 1, in 2020-03"):
        selected(sales.assign(sold="2020-03-01"), time=time)
    with pytest.raises(AppraisalError, match="Line 2"):
        parse_factors("2020-01, 1.1\n2020-13, 1")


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
    np.testing.assert_allclose(run.sales.sold_for, sales.price)


def test_too_little_evidence_is_refused():
    with pytest.raises(AppraisalError, match=r"at least 10 pairs of sales.*has 0"):
        selected(houses(), time={"method": "resales"})


def test_the_three_methods_broadly_agree_on_seattle():
    from benchmarks.trends import seattle_indexes

    rises = {name: index.factors[""][0] for name, index in seattle_indexes().items()}
    assert len(rises) == 3
    assert 1.4 < min(rises.values()) <= max(rises.values()) < 1.2 * min(rises.values())
