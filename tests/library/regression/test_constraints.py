"""Rates that the appraiser fixes, bounds or puts in order."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings, strategies as st
from scipy import optimize

from appraisal.errors import AppraisalError
from appraisal.valuation.values import value
from tests.library.regression.helpers import HYBRID_TERMS, coefficients, hybrid_sales
from tests.support.tables import fit, houses


def test_the_other_rates_are_fitted_around_a_fixed_one():
    sales = hybrid_sales(300)
    run = fit(sales, "area", {"term": "pool", "fixed": 8000})
    reference = smf.ols("I(price - 8000 * pool) ~ area", sales).fit()
    np.testing.assert_allclose(coefficients(run), [*reference.params, 8000])
    assert run.results.coefficients[2].remark == "fixed"
    assert run.results.summary.see == pytest.approx(reference.scale**0.5)


def test_a_fixed_rate_is_used_even_where_no_sale_has_the_feature():
    sales = hybrid_sales(300).assign(pool=0)
    pool = {"term": "pool", "fixed": 8000}
    neighborhood = {"term": "category(nbhd)", "fixed": {"New": -500}}
    parcels = sales.iloc[[1, 1, 1]]
    parcels = parcels.assign(pid=list("abc"), pool=[0, 1, 0], nbhd=["North", "North", "New"])
    values = value(fit(sales, "area", pool, neighborhood).model, parcels)
    assert (values.value - values.value[0]).tolist() == [0, 8000, -500]
    assert set(values.status) == {"ok"}


def test_a_fixed_level_that_no_sale_has_is_pointed_out():
    run = fit(hybrid_sales(300), "area", {"term": "category(nbhd)", "fixed": {"Nort": 5000}})
    assert any("no sale has that level" in note and "North" in note for note in run.results.notes)


@pytest.mark.parametrize("form", ["multiplicative", "hybrid"])
def test_a_factors_limits_are_multipliers(form):
    terms = [
        *HYBRID_TERMS[:4],
        HYBRID_TERMS[4] | {"most": 1.1},
        HYBRID_TERMS[6] | {"fixed": {"East": 1.3}},
    ]
    rows = {c.name: c for c in fit(hybrid_sales(500), *terms, form=form).results.coefficients}
    assert (rows["view"].effect, rows["view"].remark) == ("+10.00%", "at its limit")
    assert (rows["nbhd = East"].effect, rows["nbhd = East"].remark) == ("+30.00%", "fixed")


@settings(max_examples=15)
@given(st.integers(0, 10_000))
def test_bounded_and_ordered_rates_agree_with_scipys_bounded_least_squares(seed):
    sales = houses(150, seed).assign(cond=np.resize([1, 2, 3, 4, 5, 5, 4], 150))
    run = fit(
        sales,
        {"term": "area", "least": 60, "most": 88},
        {"term": "built", "most": 0},
        {"term": "category(cond, base=3)", "order": "rising"},
    )
    steps = [sales.cond >= level for level in (2, 3, 4, 5)]
    x = np.column_stack([np.ones(150), sales.area, sales.built, *steps])
    reference = optimize.lsq_linear(
        x,
        sales.price,
        ([-np.inf, 60, -np.inf, 0, 0, 0, 0], [np.inf, 88, 0, *[np.inf] * 4]),
        method="bvls",
        tol=1e-14,
    )
    np.testing.assert_allclose(run.sales.estimate, x @ reference.x, rtol=1e-8)
    assert run.results.anova.residual_df == 150 - np.sum(reference.active_mask == 0)


RISING = {"term": "category(nbhd)", "order": "rising", "levels": ["East", "North", "South"]}


def test_named_levels_rise_in_the_order_listed():
    east, south = coefficients(fit(hybrid_sales(300), "area", RISING))[2:]
    assert east <= 0 <= south


def test_contradictory_limits_are_refused():
    with pytest.raises(AppraisalError, match="contradict"):
        fit(hybrid_sales(300), "area", RISING | {"least": 5})


@pytest.mark.parametrize(
    ("options", "model", "message"),
    [
        ({"fixed": 8000}, {"price": "price / area"}, "in the unit of price / area"),
        ({"least": 8000}, {"price": "price / 1000"}, "in the unit of price / 1000"),
        ({"fixed": 8000}, {"form": "multiplicative"}, "a multiplier such as 1.05"),
        ({"fixed": 8000, "part": "general factor"}, {"form": "hybrid"}, "a multiplier"),
        ({}, {"price": "round(price / area, 2)"}, "cannot be turned back into dollars"),
        ({}, {"price": "1 / price"}, "cannot be turned back into dollars"),
    ],
)
def test_a_figure_in_the_wrong_unit_is_refused(options, model, message):
    with pytest.raises(AppraisalError, match=message):
        fit(hybrid_sales(300), "area", {"term": "pool", **options}, **model)
