"""Factors that run against the sales are refused, and methods that disagree draw a remark."""

import tomllib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import sparse

from appraisal.approaches.time_checks import time_notes
from appraisal.sales.selection import select_sales
from appraisal.specification import read_specification
from appraisal.tables.readers.files import read_table
from appraisal.trends.adjustment import ALL_AREAS, TimeAdjustment
from appraisal.trends.checks import ReversedTrendError, check_direction, find_disagreements
from appraisal.trends.huber import HuberFit
from tests.support.real_data import real_data_path, real_spec_path
from tests.support.tables import fit, make_specification, select_sample
from tests.support.trends import MONTHS, price_index, stated, trending_sales

HEDONIC = TimeAdjustment(method="regression", columns=("area",))
RATIO = TimeAdjustment(method="ratio", value="worth")
RESALES = TimeAdjustment(method="resales")


def check(sales, time):
    adjusted = select_sample(sales, time=time)
    time = make_specification(time=time).time
    check_direction(adjusted.trend_sales(), time, adjusted.time_index, ["area"])


def disagreements(sales, time, *others):
    adjusted = select_sample(sales, time=vars(time))
    return list(find_disagreements(adjusted.trend_sales(), time, adjusted.time_index, others))


@pytest.mark.parametrize("form", ["additive", "multiplicative", "market"])
@pytest.mark.parametrize("rate", [1, -1])
def test_a_price_index_given_as_factors_is_refused(form, rate):
    with pytest.raises(ReversedTrendError, match="The sales move the other way"):
        fit(trending_sales(rate), "area", form=form, time=stated(price_index(rate)))


@pytest.mark.parametrize("base", [1, 1.01**-23, 2.5])
def test_the_inverse_of_an_index_on_any_base_is_the_right_factors(base):
    with pytest.raises(ReversedTrendError) as refusal:
        check(trending_sales(1), stated(base * price_index(1)))
    inverse = refusal.value.inverse.factors[ALL_AREAS]
    assert list(inverse) == MONTHS
    assert list(inverse.values()) == pytest.approx(1.01 ** np.arange(23, -1, -1), abs=1e-4)


def test_each_areas_index_is_inverted_on_its_own_base():
    time = stated(price_index(1)) | {"by": "nbhd"}
    time["factors"]["East"] = stated(2 * price_index(1.2))["factors"][ALL_AREAS]
    with pytest.raises(ReversedTrendError) as refusal:
        check(trending_sales(1), time)
    assert refusal.value.inverse.factors["East"]["2023-01"] == pytest.approx(1.012**23, abs=1e-4)


def test_the_inverse_can_be_pasted_into_a_specification():
    sales = trending_sales(1)
    with pytest.raises(ReversedTrendError) as refusal:
        check(sales, stated(price_index(1)))
    run = fit(sales, "area", **tomllib.loads(refusal.value.inverse.as_toml()))
    assert np.median(run.sales["price"] / sales.worth) == pytest.approx(1.01**23, rel=0.02)


def test_a_rate_with_the_wrong_sign_is_refused():
    with pytest.raises(ReversedTrendError, match=r"Use the inverse, 0\.8\."):
        check(trending_sales(1), {"method": "rate", "rate": -0.8})


@pytest.mark.parametrize(
    ("rate", "noise", "size"), [(1, 0.5, 25), (0.2, 0.3, 60), (0.02, 0.1, 300), (-0.5, 0.2, 30)]
)
def test_right_factors_are_accepted_however_flat_or_noisy_the_market(rate, noise, size):
    for seed in range(25):
        sales = trending_sales(rate, size, noise, seed)
        assert check(sales, stated(1 / price_index(rate))) is None


def test_a_slight_drift_the_other_way_is_accepted_however_many_the_sales():
    assert check(trending_sales(-0.05, 15_000), {"method": "rate", "rate": 0.1}) is None


def test_right_factors_are_accepted_when_later_sales_are_of_smaller_houses():
    sales = trending_sales(0.3, 400, noise=0)
    sales["area"] *= 0.97**sales.month
    sales["price"] *= 0.97**sales.month
    assert fit(sales, "area", time=stated(1 / price_index(0.3))).results.summary.n == 400


def test_the_standard_error_is_statsmodels():
    random = np.random.default_rng(0)
    x, z = random.normal(size=(2, 500))
    x += z
    y = x + z + random.standard_t(3, 500)
    controls = [sparse.csr_array(np.ones((500, 1))), sparse.csr_array(np.c_[z, z**2])]
    ours = HuberFit(y, sparse.csr_array(x[:, None]), controls)
    theirs = sm.RLM(y, np.c_[x, np.ones(500), z, z**2]).fit()
    assert ours.first_standard_error() == pytest.approx(theirs.bse[0], rel=0.01)


def test_prior_values_that_follow_the_sales_make_the_methods_disagree():
    sales = trending_sales(1, 400)
    sales["worth"] *= 1.01**sales.month
    (remark,) = disagreements(sales, RATIO, HEDONIC, RESALES)
    assert "By a regression, the adjusted prices still rose" in remark


def test_a_fit_notes_a_stated_rate_far_below_the_sales():
    notes = fit(trending_sales(1, 200), "area", time={"method": "rate", "rate": 0.2}).results.notes
    assert any(note.startswith("The time methods disagree") for note in notes)


def test_a_fit_checks_its_trend_against_the_prior_values():
    sales = trending_sales(1, 400)
    sales["prior_value"] = (sales.pop("worth") * 1.01**sales.month).round()
    notes = fit(sales, "area", time=vars(HEDONIC)).results.notes
    assert any("By a ratio trend" in note for note in notes)


@pytest.mark.parametrize("size", [40, 400])
def test_methods_that_differ_by_chance_draw_no_remark(size):
    for seed in range(15):
        sales = trending_sales(0.5, size, 0.25, seed)
        sales["pid"] = sales.area.rank(method="first") // 2  # pairs of like houses
        assert not disagreements(sales, RATIO, HEDONIC, RESALES)


def flipped_sales():
    """Return sales in a flat market, some of which resell a third higher within the year."""
    sales = trending_sales(0, 3000)
    flips = sales[sales.month < 12].head(80)
    held = pd.to_timedelta(np.linspace(200, 350, 80).round(), "D")
    return pd.concat([sales, flips.assign(sold=flips.sold + held, price=flips.price * 1.33)])


def test_resales_discredit_a_regression_that_misses_a_change_in_the_mix():
    first = trending_sales(0, 1200)
    first["price"] *= 1.02**first.month  # later sales are of better houses
    resold = first[first.month < 12].head(60)
    held = pd.to_timedelta(np.linspace(200, 360, 60).round(), "D")
    sales = pd.concat([first, resold.assign(sold=resold.sold + held)])
    (remark,) = disagreements(sales, HEDONIC, RESALES)
    assert "By resales, the adjusted prices still fell" in remark


def test_renovated_resales_do_not_discredit_a_regression():
    assert not disagreements(flipped_sales(), HEDONIC, RESALES)


def test_a_regression_discredits_an_index_of_renovated_resales():
    (remark,) = disagreements(flipped_sales(), RESALES, HEDONIC)
    assert "renovated" in remark


@pytest.mark.parametrize(
    ("file", "spec_name", "columns"),
    [
        ("ames/ames.csv", "ames-9", ("Gr Liv Area", "Year Built", "Overall Qual")),
        (
            "king/kc_house_data.csv",
            "king-additive",
            ("sqft_living", "grade", "zipcode"),
        ),
    ],
)
def test_the_methods_agree_on_real_sales(file, spec_name, columns):
    spec = read_specification(real_spec_path(spec_name).read_bytes())
    spec = replace(spec, time=TimeAdjustment(method="regression", columns=columns))
    assert not list(time_notes(select_sales(read_table(real_data_path(file)), spec), spec))


@pytest.mark.parametrize("method", ["regression", "resales"])
def test_the_methods_agree_on_seattle(method):
    columns = ("tot_sf", "lot_sf", "age", "bldg_grade", "use_type", "area")
    roles = {"id": "pinx", "price": "sale_price", "date": "sale_date"}
    spec = make_specification(*columns, **roles, time={"method": method, "columns": columns})
    sales = select_sales(read_table(real_data_path("seattle/seattle_sales.csv")), spec)
    assert not list(time_notes(sales, spec))
