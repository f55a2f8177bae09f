"""Weighted, robust and transformed fits, and their values and line items in dollars."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings, strategies as st

from appraisal.approaches.forms import calibrate
from appraisal.approaches.model_file import dump_model, load_model
from appraisal.evidence.line_items import itemize_parcel
from appraisal.tables.frames import as_table
from appraisal.tables.readers.files import read_table
from appraisal.valuation.estimator import ParcelEstimator
from appraisal.valuation.values import value
from tests.library.regression.helpers import HYBRID_TERMS, coefficients, hybrid_sales
from tests.support.real_data import real_data_path
from tests.support.tables import fit, houses, make_specification


@settings(max_examples=10)
@given(st.integers(0, 10_000), st.booleans(), st.sampled_from(["ordinary", "robust"]))
def test_weighted_and_multiplicative_fits_agree_with_statsmodels(seed, logged, errors):
    sales = houses(200, seed)
    form = "multiplicative" if logged else "additive"
    results = fit(
        sales, "ln(area)", "category(grade, base=1)", form=form, weight="1 / lot", errors=errors
    ).results
    formula = f"{'np.log(price)' if logged else 'price'} ~ np.log(area) + one + two"
    sales = sales.assign(one=(sales.grade == 2) * 1, two=(sales.grade == 3) * 1)
    reference = smf.wls(formula, sales, weights=1 / sales.lot).fit(
        cov_type="HC1" if errors == "robust" else "nonrobust"
    )
    np.testing.assert_allclose(
        [(c.b, c.se) for c in results.coefficients],
        np.c_[reference.params, reference.bse],
        rtol=1e-8,
    )
    assert results.summary.adj_r2 == pytest.approx(reference.rsquared_adj, rel=1e-8)


def test_a_robust_fit_agrees_with_statsmodels_huber():
    sales = houses(300)
    sales.loc[:9, "price"] *= 4
    run = fit(sales, "area", "grade", robust=True)
    reference = smf.rlm("price ~ area + grade", sales).fit(tol=1e-12)
    assert np.max(np.abs(coefficients(run) - reference.params) / reference.bse) < 0.005


@pytest.mark.parametrize(("level", "statistic"), [("median", "median"), ("total", "weighted_mean")])
def test_the_multiplicative_land_model_comes_back_to_dollars_at_the_right_level(level, statistic):
    spec = make_specification(
        "ln([LAND SQUARE FEET])",
        "category(BOROUGH)",
        form="multiplicative",
        level=level,
        id=["BOROUGH", "BLOCK", "LOT"],
        price="[SALE PRICE]",
        date="[SALE DATE]",
        keep="[LAND SQUARE FEET] > 0",
        screens=[
            {"rule": "prices", "least": 10_000},
            {"rule": "multi-parcel", "deed": ["BOROUGH", "BLOCK"], "same_price": True},
        ],
    )
    run = calibrate(read_table(real_data_path("vacant/nyc_vacant_land.csv")), spec)
    assert getattr(run.results.ratios, statistic) == pytest.approx(1)
    assert getattr(run.results.cross_validated.ratios, statistic) == pytest.approx(1, abs=0.06)
    size, *boroughs = run.results.coefficients[1:]
    assert (0 < size.b < 1, size.effect) == (True, f"power {size.b:.4f}")
    assert all(borough.effect.endswith("%") for borough in boroughs)


@pytest.mark.parametrize(
    ("price", "formula", "to_dollars"),
    [
        ("price / area", "I(price / area)", lambda y, f: y * f.area),
        ("price / 1000", "I(price / 1000)", lambda y, f: y * 1000),
        ("ln(price / area)", "np.log(price / area)", lambda y, f: np.exp(y) * f.area),
        ("sqrt(price)", "np.sqrt(price)", lambda y, f: y**2),
    ],
)
def test_values_come_back_in_dollars_whatever_the_dependent_variable(price, formula, to_dollars):
    sales = houses()
    run = fit(sales, "grade", "lot", price=price)
    reference = smf.ols(f"{formula} ~ grade + lot", sales).fit()
    np.testing.assert_allclose(coefficients(run), reference.params, rtol=1e-8)
    limits = reference.get_prediction(sales).summary_frame(0.1)
    values = value(run.model, sales.drop(columns="price"))
    np.testing.assert_allclose(
        values.value.astype(float),
        to_dollars(reference.fittedvalues, sales) * run.model.pooled.retransformation_factor,
        atol=0.51,
    )
    np.testing.assert_allclose(
        values.high.astype(float), to_dollars(limits.obs_ci_upper, sales), atol=0.51
    )
    breakdown = itemize_parcel(ParcelEstimator(run.model, ()), as_table(sales), 0)
    assert breakdown.mean_low == pytest.approx(
        to_dollars(limits.mean_ci_lower, sales)[0] * run.model.pooled.retransformation_factor
    )


@pytest.fixture(
    scope="module",
    params=[
        {"form": "multiplicative"},
        {"form": "multiplicative", "constant": False},
        {"form": "hybrid"},
        {"form": "hybrid", "constant": False, "price": "price / area"},
        {"form": "hybrid", "group_by": "nbhd"},
        {"method": "stepwise", "group_by": "grade"},
        {"price": "sqrt(price / area)"},
    ],
    ids=str,
)
def run_of_any_form(request):
    return fit(hybrid_sales(500), *HYBRID_TERMS, **request.param)


def test_the_model_file_loses_nothing(run_of_any_form):
    model = run_of_any_form.model
    assert load_model(dump_model(model)) == model


def test_line_items_total_the_fitted_value(run_of_any_form):
    run, sales = run_of_any_form, hybrid_sales(500)
    values = value(run.model, sales, at_sale_date=True).value
    np.testing.assert_allclose(values.astype(float), run.sales.estimate, atol=0.51)
    for position in range(0, 500, 71):
        items = itemize_parcel(
            ParcelEstimator(run.model, (), True), as_table(sales), position
        ).items
        assert sum(item.amount for item in items) == values[position]
        assert all(abs(item.amount) <= 5 for item in items if item.term == "Rounding")


def test_line_items_per_square_foot_say_what_multiplies_them():
    sales = hybrid_sales(300)
    run = fit(sales, "pool", price="price / area")
    first, second, *_ = itemize_parcel(ParcelEstimator(run.model, ()), as_table(sales), 0).items
    assert (first.term, first.quantity) == ("Constant × area", sales.area[0])
    assert second.term == "pool × area"
