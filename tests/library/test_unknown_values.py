"""An area of 0, a year built of 1196 and a numbered code are never fitted as if they were real."""

import numpy as np
import pytest

from appraisal.approaches.model_file import dump_model, load_model
from appraisal.valuation.values import value
from tests.library.regression.helpers import coefficients
from tests.support.market import UNSOLD, fit_market, log_errors, town
from tests.support.tables import fit, houses, houses_and_vacant_lots

TERMS = ("living_area", "lot_area", "age(year_built)", "category(grade)")
NAMES = {"area": "living_area", "lot": "lot_area", "built": "year_built"}
SALES = houses(300).rename(columns=NAMES)
IS_UNKNOWN = SALES.index % 10 == 3
REGRESSIONS = {
    "additive": {},
    "multiplicative": {"form": "multiplicative"},
    "hybrid": {"form": "hybrid"},
    "groups": {"group_by": "nbhd"},
}
UNKNOWNS = [
    ("living_area", 0),
    ("living_area", -1),
    ("lot_area", 0),
    ("year_built", 0),
    ("year_built", 1196),
]


def with_unknown(column, marker):
    return SALES.assign(**{column: SALES[column].mask(IS_UNKNOWN, marker)})


@pytest.mark.parametrize(("column", "marker"), UNKNOWNS)
@pytest.mark.parametrize("form", REGRESSIONS)
def test_a_regression_has_the_rates_of_the_sales_that_are_known(form, column, marker):
    run = fit(with_unknown(column, marker), *TERMS, **REGRESSIONS[form])
    control = fit(SALES[~IS_UNKNOWN], *TERMS, **REGRESSIONS[form])
    assert coefficients(run) == pytest.approx(coefficients(control))


@pytest.mark.parametrize(("column", "marker"), UNKNOWNS)
@pytest.mark.parametrize("settings", [*REGRESSIONS.values(), {"form": "market"}], ids=str)
def test_a_parcel_with_an_unknown_value_is_never_ok(settings, column, marker):
    model = fit(SALES, *TERMS, **settings).model
    parcel = value(model, SALES[:1].assign(**{column: marker})).iloc[0]
    assert parcel.status != "ok" and "taken as unknown" in parcel.reason


@pytest.mark.parametrize("column", NAMES.values())
def test_an_unknown_value_is_for_review_even_if_a_third_of_the_sales_have_one(column):
    sales = SALES.assign(**{column: SALES[column].mask(SALES.index % 3 == 0, 0)})
    assert value(fit(sales, *TERMS, form="market").model, sales[:1]).status[0] == "review"


@pytest.mark.parametrize("form", ["additive", "market"])
def test_a_note_counts_and_names_them_and_says_how_to_keep_a_real_zero(form):
    note, *_ = fit(with_unknown("lot_area", 0), *TERMS, form=form).results.notes
    assert note.startswith("lot_area is taken as unknown where it is 0: rows 4, 14, 24 and 27 more")
    assert "zero_for" in note and "least" in note


def test_a_lower_limit_of_zero_keeps_the_zeros():
    columns = [{"name": "lot_area", "meaning": "lot size", "least": 0}]
    results = fit(with_unknown("lot_area", 0), *TERMS, columns=columns).results
    assert (results.summary.n, results.notes) == (300, ())


@pytest.fixture(scope="module")
def market_models():
    """Return models of sales of which 15% have an area of 0, and of the others alone."""
    sales = town(1200, seed=2)
    is_unknown = np.random.default_rng(7).random(1200) < 0.15
    with_zeros = sales.assign(living_area=sales.living_area.mask(is_unknown, 0))
    return fit_market(with_zeros).model, fit_market(sales[~is_unknown]).model


def test_sales_with_no_area_do_not_distort_a_market_model(market_models):
    error, control_error = (np.abs(log_errors(model)).mean() for model in market_models)
    assert error < control_error + 0.005


def test_a_house_with_no_area_gets_an_average_value_and_a_range_that_holds(market_models):
    values = value(market_models[0], UNSOLD.assign(living_area=0), at_sale_date=True)
    assert np.median(values.value / UNSOLD.true) == pytest.approx(1, abs=0.03)
    assert 0.87 < np.mean(UNSOLD.price.between(values.low, values.high)) < 0.96


@pytest.mark.parametrize("age", ["age(year_built)", "year_built", "curve(age(year_built))"])
def test_a_hybrid_keeps_and_values_the_sales_of_a_vacant_class(age):
    sales = houses_and_vacant_lots()
    run = fit(sales, "living_area", "lot_area", age, "category(grade)", form="hybrid")
    rates = {c.name: c.b for c in run.results.coefficients}
    assert (run.results.summary.n, run.results.notes) == (len(sales), ())
    assert run.results.cross_validated.unvalued == 0
    assert rates["lot_area"] == pytest.approx(4, rel=0.03)
    lots = sales.query("property_class == 'Vacant land' and 5000 < lot_area < 25000")
    values = value(load_model(dump_model(run.model)), lots)
    assert values.value.notna().all() and "unknown" not in "".join(values.reason)
    np.testing.assert_allclose(values.value.astype(float), 20_000 + 4 * lots.lot_area, rtol=0.05)


def test_a_hybrid_with_vacant_sales_still_leaves_out_a_house_with_no_area_or_grade():
    sales = houses_and_vacant_lots()
    sales.loc[1, "living_area"] = 0
    sales.loc[2, "grade"] = np.nan
    run = fit(sales, *TERMS, form="hybrid")
    assert run.results.summary.n == len(sales) - 2
    assert value(run.model, sales[1:3]).status.tolist() == ["unvalued", "unvalued"]


@pytest.fixture
def coded_sales():
    """Return sales whose prices depend on a style that is numbered in no order."""
    sales = town(400)
    codes = np.random.default_rng(4).integers(1, 13, 400)
    factors = np.random.default_rng(5).lognormal(0, 0.2, 13)
    return sales.assign(StyleID=codes, price=sales.price * factors[codes])


def test_a_market_model_takes_a_numbered_code_as_a_category(coded_sales):
    bare, stated = (
        fit_market(coded_sales, "living_area", "grade", term).results.ratios.cod
        for term in ("StyleID", "category(StyleID)")
    )
    assert bare == pytest.approx(stated)


def test_a_regression_says_that_it_gives_a_numbered_code_one_rate(coded_sales):
    assert "category(StyleID)" in fit(coded_sales, "living_area", "StyleID").results.notes[0]


def test_a_rare_code_is_not_merged_with_the_next_number(coded_sales):
    coded_sales.loc[:1, "StyleID"] = [40, 41]
    term = fit(coded_sales, "category(StyleID, merge=5)").model.pooled.terms[0]
    assert {term.levels[index] for index in term.merged.values()} == {"(other)"}
