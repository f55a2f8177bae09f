"""Tests of the residuals, and the sales that influence a fit."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy.spatial.distance import cdist
from statsmodels.stats.diagnostic import het_breuschpagan

from appraisal.approaches.goodness_of_fit import critical_values
from appraisal.diagnostics.model_review import review
from appraisal.diagnostics.residuals import morans_i
from appraisal.valuation.values import value
from tests.library.regression.helpers import TRUE_MODEL
from tests.support.tables import fit, houses


@pytest.fixture(scope="module")
def run_and_reference():
    return fit(houses(), "area", "category(nbhd)"), smf.ols("price ~ area + nbhd", houses()).fit()


def test_influence_agrees_with_statsmodels(run_and_reference):
    run, reference = run_and_reference
    influence = reference.get_influence()
    np.testing.assert_allclose(run.sales.standardised, reference.resid_pearson, rtol=1e-8)
    np.testing.assert_allclose(run.sales.leverage, influence.hat_matrix_diag, rtol=1e-8)
    np.testing.assert_allclose(run.sales.cooks, influence.cooks_distance[0], rtol=1e-8)


def test_breusch_pagan_agrees_with_statsmodels(run_and_reference):
    run, reference = run_and_reference
    test = run.results.breusch_pagan
    expected = het_breuschpagan(reference.resid, reference.model.exog)[:2]
    np.testing.assert_allclose([test.statistic, test.p], expected, rtol=1e-8)


def test_morans_i_matches_its_definition():
    random = np.random.default_rng(0)
    points = random.uniform(1000, 9000, (300, 2))
    w = (np.argsort(np.argsort(cdist(points, points))) <= 8) - np.eye(300)
    residuals = np.sin(points[:, 0] / 900) + random.normal(size=300)
    test = morans_i(residuals, *points.T)
    e = residuals - residuals.mean()
    assert test.i == pytest.approx(300 / w.sum() * (e @ w @ e) / (e @ e))
    assert test.p < 1e-6


def test_morans_z_is_standard_normal_for_independent_residuals():
    random = np.random.default_rng(0)
    points = random.uniform(1000, 9000, (300, 2))
    z = [morans_i(random.normal(size=300), *points.T).z for _ in range(300)]
    assert (np.mean(z), np.std(z)) == pytest.approx((0, 1), abs=0.15)


def test_critical_values_are_the_printed_tables():
    rows = critical_values(fit(houses(13), "area", "lot").results.anova)  # F(2, 10) and t(10)
    assert [(round(t, 3), round(f, 2)) for _, t, f in rows] == [
        (1.812, 2.92),
        (2.228, 4.10),
        (3.169, 7.56),
    ]


def test_one_wild_sale_is_outlying_influential_and_moves_the_rate():
    sales = houses(100)
    sales.loc[7, ["lot", "price"]] = 90_000, 1_500_000
    run = fit(sales, *TRUE_MODEL)
    diagnostics = review(run, sales)
    assert (diagnostics.outlying_rows, diagnostics.influential_rows[0]) == ([8], 8)
    latest, influential = diagnostics.stability
    rest = sales.drop(run.sales.cooks.nlargest(3).index)
    assert influential.rates["lot"] == pytest.approx(
        fit(rest, *TRUE_MODEL).results.coefficients[-1].b
    )
    assert abs(latest.changes_in_se["lot"]) < 2 < abs(influential.changes_in_se["lot"])


def test_a_robust_fit_still_lists_the_sales_that_it_downweights():
    sales = houses(600)
    sales.loc[:14, "price"] += 150_000
    run = fit(sales, *TRUE_MODEL, robust=True)
    assert set(run.sales.row[:15]) <= set(review(run, sales).outlying_rows)


def test_a_parcel_inside_every_range_but_unlike_any_sale_is_extrapolation():
    sales = houses().eval("rooms = area / 300 + grade / 4")
    parcels = sales[:2].assign(area=[1000, 3000], rooms=[4, 9.5])
    values = value(fit(sales, "area", "rooms").model, parcels)
    assert values.reason.tolist() == [
        "",
        "Its characteristics, taken together, are outside the sales' range",
    ]
