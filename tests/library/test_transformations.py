import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from statsmodels.tsa.ar_model import AutoReg

from appraisal.errors import AppraisalError
from appraisal.tables.frames import as_table
from appraisal.valuation.forecasting import forecast
from appraisal.valuation.values import value
from tests.support.tables import fit, houses

LOOKUP_TERM = "area * lookup(nbhd, 'east', 1.2, 'North', 1, 'South', 0.9)"


def rates(run):
    return {c.name: c.b for c in run.results.coefficients[1:]}


def test_a_curve_has_a_rate_for_each_segment():
    sales = houses().eval(
        "price = 9000 + 100 * area - 40 * (area > 1500) * (area - 1500)"
        " - 25 * (area > 2500) * (area - 2500)"
    )
    expected = {"area up to 1,500": 100, "area from 1,500 to 2,500": 60, "area over 2,500": 35}
    assert rates(fit(sales, "curve(area, 1500, 2500)")) == pytest.approx(expected)


def test_a_curve_without_knots_chooses_its_own():
    assert len(rates(fit(houses(1000), "curve(area)"))) == 4


def test_the_best_powers_are_found_together():
    sales = houses(2000).eval("price = 300 * lot ** 0.6 + 8 * area ** 1.3 + 20000 * grade")
    sales.price += np.random.default_rng(0).normal(0, 500, 2000)
    assert list(rates(fit(sales, "power(lot)", "grade", "power(area)"))) == [
        "lot ^ 0.6",
        "grade",
        "area ^ 1.3",
    ]


def test_bands_and_products_are_what_pandas_makes():
    sales = houses()
    sales.loc[0, "area"] = 1500
    run = fit(sales, "bands(area, 1500, 2500)", "area * grade")
    reference = smf.ols(
        "price ~ band + area:grade",
        sales.assign(band=pd.cut(sales.area, [0, 1500, 2500, 9999], right=False)),
    ).fit()
    np.testing.assert_allclose(run.sales.estimate, reference.fittedvalues)
    assert run.model.pooled.terms[0].levels == (
        "1: under 1,500",
        "2: 1,500 to under 2,500",
        "3: 2,500 and over",
    )


def test_a_lookup_scale_turns_codes_into_numbers():
    sales = houses()
    run = fit(sales, LOOKUP_TERM)
    scaled = sales.area * sales.nbhd.map({"East": 1.2, "North": 1, "South": 0.9})
    assert list(rates(run).values()) == pytest.approx([np.polyfit(scaled, sales.price, 1)[0]])


def test_a_code_that_is_not_on_a_lookup_scale_is_named():
    values = value(fit(houses(), LOOKUP_TERM).model, houses().assign(nbhd="West"))
    assert values.reason[0] == "nbhd is West, which is not on the lookup scale"


def test_rare_numbers_join_their_neighbors_and_rare_words_join_one_another():
    sales = houses()
    sales.loc[:1, "grade"] = 4
    sales.loc[2:7, "nbhd"] = ["A", "A", "B", "B", "C", "C"]
    run = fit(sales, "area", "category(grade, merge=5)", "category(nbhd, merge=5)")
    merged = sales.assign(
        grade=sales.grade.clip(upper=3), nbhd=sales.nbhd.replace(["A", "B", "C"], "Z")
    )
    assert value(run.model, sales).value.equals(
        value(fit(merged, "area", "category(grade)", "category(nbhd)").model, merged).value
    )
    assert {"grade = 3 with 4", "nbhd = (other)"} <= rates(run).keys()
    assert value(run.model, sales.assign(nbhd="New")).status[0] == "unvalued"


def rents(periods=90):
    random = np.random.default_rng(3)
    series = [900.0, 905.0]
    for _ in range(periods - 2):
        series.append(120 + 0.6 * series[-1] + 0.28 * series[-2] + random.normal(0, 6))
    return pd.DataFrame(
        {"sold": pd.date_range("2015-01-01", periods=periods, freq="MS"), "price": series}
    )


def test_lags_and_their_forecast_are_statsmodels_autoregression():
    series = rents()
    shuffled = series.sample(frac=1, random_state=0)
    run = fit(shuffled, "lag(price, 1)", "lag(price, 2)", id=[])
    reference = AutoReg(series.price.to_numpy(), 2).fit()
    np.testing.assert_allclose([c.b for c in run.results.coefficients], reference.params)
    ahead = forecast(run.model, as_table(shuffled), 8)
    expected = reference.get_prediction(90, 97)
    np.testing.assert_allclose([period.value for period in ahead], expected.predicted_mean)
    assert [str(period.date) for period in ahead[:2]] == ["2022-07-01", "2022-08-01"]
    # The range is a little wider, since it also allows for the error in the coefficients.
    widths = np.array([p.high - p.low for p in ahead]) / np.ptp(
        expected.conf_int(alpha=0.1), axis=1
    )
    assert np.all((widths > 1) & (widths < 1.08))


def test_a_forecast_goes_as_far_as_its_other_terms_are_given():
    series = rents().assign(vacancy=np.resize([4, 5, 7, 6, 5], 90))
    with pytest.raises(AppraisalError, match="Add rows for the coming periods"):
        forecast(fit(series, "lag(price, 1)", "vacancy", id=[]).model, as_table(series))
    series.loc[87:, "price"] = None
    assert (
        len(forecast(fit(series, "lag(price, 1)", "vacancy", id=[]).model, as_table(series))) == 3
    )


def test_a_lag_is_refused_where_rows_share_a_date():
    with pytest.raises(AppraisalError, match="one row for each period"):
        fit(houses(), "lag(price, 1)")
