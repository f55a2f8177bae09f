"""Least squares agrees with published runs, NIST's certified values and statsmodels."""

import re

import numpy as np
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings, strategies as st
from statsmodels.stats.outliers_influence import variance_inflation_factor
from statsmodels.stats.stattools import durbin_watson

from appraisal.approaches.forms import calibrate
from appraisal.specification import Specification
from appraisal.tables.readers.files import read_table
from tests.library.regression.helpers import ames_spec
from tests.support.real_data import AMES_MODELS, real_data_path
from tests.support.tables import fit, houses


def textbook(name, price, *terms, **settings):
    spec = Specification(price=price, terms=terms, **settings)
    return calibrate(read_table(real_data_path(name)), spec).results


POLYNOMIALS = {"Norris": 1, "Pontius": 2, "NoInt1": 1, "NoInt2": 1, "Filip": 10}


@pytest.mark.parametrize("number", AMES_MODELS)
def test_ames_models_give_the_check_values(number):
    spec = ames_spec(number)
    results = calibrate(read_table(real_data_path("ames/ames.csv")), spec).results
    summary = results.summary
    assert (summary.n, results.row_count) == (2413, 2930)
    assert AMES_MODELS[number] == (
        summary.predictors,
        round(summary.adj_r2, 6),
        round(summary.see, 2),
        round(summary.cov, 3),
        round(results.anova.f, 3),
        round(results.coefficients[0].b, 2),
        round(results.ratios.cod, 3),
    )


def test_a_published_spss_run_is_matched():
    results = textbook("textbook/SAT.csv", "sat", "expend", "ln(frac)")
    rows = [(round(c.b, 3), round(c.se, 3)) for c in results.coefficients]
    assert rows == [(1147.113, 16.700), (11.130, 3.264), (-78.205, 4.471)]
    assert [round(c.beta, 3) for c in results.coefficients[1:]] == [0.203, -1.040]
    assert (round(results.summary.see, 3), round(results.anova.f, 3)) == (25.781, 182.856)


def test_greenes_published_figures_are_matched():
    results = textbook("textbook/buzz.csv", "BOX / 1e6", "CNTWAIT3")
    assert [round(c.b, 2) for c in results.coefficients] == [-14.36, 72.72]
    assert (round(results.summary.r2, 3), round(results.anova.f, 2)) == (0.424, 44.16)


def test_greenes_monet_regression_is_matched():
    results = textbook(
        "textbook/monet.csv", "PRICE", "ln(HEIGHT * WIDTH)", "HEIGHT / WIDTH", form="multiplicative"
    )
    assert [round(c.b, 5) for c in results.coefficients] == [-8.42653, 1.33372, -0.16537]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"method": "stepwise"}, {"(Constant)": 103.0974, "x1": 1.44, "x4": -0.614}),
        ({"method": "backward"}, {"(Constant)": 52.5773, "x1": 1.4683, "x2": 0.6623}),
        (
            {"method": "stepwise", "enter_p": 0.1, "remove_p": 0.15},
            {"(Constant)": 52.5773, "x1": 1.4683, "x2": 0.6623},
        ),
    ],
)
def test_selection_on_halds_cement_ends_where_the_textbooks_do(settings, expected):
    results = textbook("textbook/cement.csv", "y", "x1", "x2", "x3", "x4", **settings)
    assert {c.name: round(c.b, 4) for c in results.coefficients} == expected


@pytest.mark.parametrize("name", [*POLYNOMIALS, "Longley", *(f"Wampler{n}" for n in range(1, 6))])
def test_nist_certified_coefficients(name):
    terms = [f"x ^ {n + 1}" for n in range(POLYNOMIALS.get(name, 5))]
    terms = [f"x{n}" for n in range(1, 7)] if name == "Longley" else terms
    results = textbook(f"nist/linear/{name}.csv", "y", *terms, constant="NoInt" not in name)
    header = real_data_path(f"nist/linear/{name}.dat").read_text()
    certified = [float(b) for b in re.findall(r"^ +B\d+ +(\S+) +\S+ *$", header, re.MULTILINE)]
    digits = 5 if name == "Wampler5" else 7
    np.testing.assert_allclose([c.b for c in results.coefficients], certified, rtol=10**-digits)


@settings(max_examples=15)
@given(st.integers(0, 10_000), st.integers(30, 2500), st.booleans())
def test_every_table_agrees_with_statsmodels(seed, size, constant):
    sales = houses(size, seed).sort_values(["sold", "pid"])
    terms = ["rate(area, by=grade)", "lot ^ 0.75", "age(built)", "nbhd = 'East'"]
    results = fit(sales.sample(frac=1, random_state=0), *terms, constant=constant).results
    sales = sales.assign(age=sales.sold.dt.year - sales.built, east=(sales.nbhd == "East") * 1)
    rates = " + ".join(f"I(area * (grade == {grade}))" for grade in (1, 2, 3))
    reference = smf.ols(
        f"price ~ {int(constant)} + {rates} + I(lot ** 0.75) + age + east", sales
    ).fit()

    def same(actual, expected):
        np.testing.assert_allclose(actual, expected, rtol=1e-8, atol=1e-200)

    rows, summary, anova = results.coefficients, results.summary, results.anova
    same(
        [(c.b, c.se, c.t) for c in rows], np.c_[reference.params, reference.bse, reference.tvalues]
    )
    same([(c.low, c.high) for c in rows], reference.conf_int())
    np.testing.assert_allclose([c.p for c in rows], reference.pvalues, rtol=1e-6, atol=1e-200)
    same(
        [summary.r2, summary.adj_r2, summary.see**2],
        [reference.rsquared, reference.rsquared_adj, reference.scale],
    )
    same(
        [anova.f, anova.regression_squares, anova.residual_squares],
        [reference.fvalue, reference.ess, reference.ssr],
    )
    same(summary.durbin_watson, durbin_watson(reference.resid))
    if constant:
        x, t = reference.model.exog, reference.tvalues.to_numpy()[1:]
        same([c.vif for c in rows[1:]], [variance_inflation_factor(x, n) for n in range(1, 7)])
        same(
            [c.part_r for c in rows[1:]], t * np.sqrt((1 - reference.rsquared) / reference.df_resid)
        )
