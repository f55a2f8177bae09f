import re

import numpy as np
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings, strategies as st
from statsmodels.stats.outliers_influence import variance_inflation_factor
from statsmodels.stats.stattools import durbin_watson

from appraisal.approaches.forms import calibrate
from appraisal.diagnostics.comparison import comparable
from appraisal.errors import AppraisalError
from appraisal.specification import Specification, read_specification
from appraisal.tables.readers.files import read_table
from tests.support.real_data import AMES_MODELS, real, real_spec
from tests.support.tables import fit, houses, table


@pytest.mark.parametrize("number", AMES_MODELS)
def test_ames_models_give_the_check_values(number):
    spec = read_specification(real_spec(f"ames-{number}").read_bytes())
    results = calibrate(read_table(real("ames/ames.csv")), spec).results
    summary = results.summary
    assert (summary.n, results.rows) == (2413, 2930)
    assert AMES_MODELS[number] == (
        summary.predictors,
        round(summary.adj_r2, 6),
        round(summary.see, 2),
        round(summary.cov, 3),
        round(results.anova.f, 3),
        round(results.coefficients[0].b, 2),
        round(results.ratios.cod, 3),
    )


def textbook(name, price, *terms, **settings):
    spec = Specification(price=price, terms=terms, **settings)
    return calibrate(read_table(real(name)), spec).results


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


POLYNOMIALS = {"Norris": 1, "Pontius": 2, "NoInt1": 1, "NoInt2": 1, "Filip": 10}


@pytest.mark.parametrize("name", [*POLYNOMIALS, "Longley", *(f"Wampler{n}" for n in range(1, 6))])
def test_nist_certified_coefficients(name):
    terms = [f"x ^ {n + 1}" for n in range(POLYNOMIALS.get(name, 5))]
    terms = [f"x{n}" for n in range(1, 7)] if name == "Longley" else terms
    results = textbook(f"nist/linear/{name}.csv", "y", *terms, constant="NoInt" not in name)
    header = real(f"nist/linear/{name}.dat").read_text()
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
    peer = smf.ols(f"price ~ {int(constant)} + {rates} + I(lot ** 0.75) + age + east", sales).fit()

    def same(ours, theirs):
        np.testing.assert_allclose(ours, theirs, rtol=1e-8, atol=1e-200)

    rows, summary, anova = results.coefficients, results.summary, results.anova
    same([(c.b, c.se, c.t) for c in rows], np.c_[peer.params, peer.bse, peer.tvalues])
    same([(c.low, c.high) for c in rows], peer.conf_int())
    np.testing.assert_allclose([c.p for c in rows], peer.pvalues, rtol=1e-6, atol=1e-200)
    same(
        [summary.r2, summary.adj_r2, summary.see**2], [peer.rsquared, peer.rsquared_adj, peer.scale]
    )
    same(
        [anova.f, anova.regression_squares, anova.residual_squares],
        [peer.fvalue, peer.ess, peer.ssr],
    )
    same(summary.durbin_watson, durbin_watson(peer.resid))
    if constant:
        x, t = peer.model.exog, peer.tvalues.to_numpy()[1:]
        same([c.vif for c in rows[1:]], [variance_inflation_factor(x, n) for n in range(1, 7)])
        same([c.part_r for c in rows[1:]], t * np.sqrt((1 - peer.rsquared) / peer.df_resid))


def test_the_base_is_the_commonest_level_unless_one_is_chosen():
    def names(term):
        return [c.name for c in fit(houses(), term).results.coefficients[1:]]

    assert names("category(nbhd)") == ["nbhd = East", "nbhd = South"]
    assert names("category(nbhd, base='east')") == ["nbhd = North", "nbhd = South"]


@pytest.mark.parametrize(
    ("terms", "note"),
    [
        (["area", "built > 0"], "built > 0 was left out: it is the same in every sale."),
        (["area", "built < 0"], "built < 0 was left out: it is the same in every sale."),
        (
            ["area", "area * 2"],
            "area * 2 was left out: in these sales it follows exactly from area.",
        ),
        (["grade = 1", "grade = 2", "grade = 3"], "grade = 3 was left out: in these sales it"),
    ],
)
def test_a_redundant_term_is_left_out_and_the_fit_says_why(terms, note):
    with_it, without = (fit(houses(), *each, "lot").results for each in (terms, terms[:-1]))
    assert with_it.notes[0].startswith(note)
    assert [c.b for c in with_it.coefficients] == pytest.approx([c.b for c in without.coefficients])


def test_every_row_is_accounted_for():
    sales = houses()
    sales.loc[0:2, "area"] = np.nan
    sales.loc[2:3, "nbhd"] = None
    sales.loc[5:6, "price"] = [0, np.nan]
    results = fit(sales, "area", "category(nbhd)", keep="pid <> '000009'").results
    assert {each.reason: each.first_rows for each in results.omissions} == {
        "does not meet pid <> '000009'": (10,),
        "price is blank": (7,),
        "price is zero or less": (6,),
        "area is blank": (1, 2, 3),
        "nbhd is blank": (4,),
    }
    assert (results.summary.n, results.rows) == (113, 120)
    assert not comparable(results, fit(houses(), "area").results)


def test_fills_nominal_prices_and_repeated_sales_are_pointed_out():
    sales = houses()
    sales.loc[0, "area"], sales.loc[1, "price"], sales.loc[120] = np.nan, 100, sales.loc[2]
    filled, nominal, repeated = fit(sales, "coalesce(area, 1500)").results.notes
    assert filled == "In 1 sale, area is blank and was filled with 1500."
    assert ("Nominal" in nominal, nominal[-7:], repeated[-7:]) == (True, "000001.", "000002.")


def test_prices_rising_one_percent_a_month_are_multiplied_up_to_the_valuation_date():
    sales = houses().assign(sold="2024-01-15")
    adjusted = fit(sales, "area", price="price * 1.01 ^ months_ago()", valuation_date="2025-01-15")
    np.testing.assert_allclose(adjusted.sales.price / sales.price, 1.1268, atol=5e-5)


@pytest.mark.parametrize(
    ("terms", "settings", "message"),
    [
        (["ln(grade - 1)"], {}, r"Row 1: ln\(grade - 1\) cannot .* grade is 1 \(also in rows 5, 9"),
        (["area / (grade - 2)"], {}, "Row 2: area / .* cannot be calculated"),
        (["category(pid)"], {}, "Too few sales: 120 for 120 coefficients.* pid alone"),
        (["area"], {"keep": "pid = '000001'"}, "Too few sales: 1 for 2 .* 119 rows"),
        (["area"], {"keep": "nbhd = 'Nort'"}, "No row meets .* holds East, North and South"),
        (["nbhd"], {}, r"use it as binaries, category\(nbhd\)"),
        (["category(nbhd, base='West')"], {}, 'No sale in use has nbhd "West"'),
        (["area"], {"price": "prise"}, 'Price: There is no column "prise". Did you mean "price"'),
        (["area"], {"id": "pin"}, 'Parcel id: There is no column "pin"'),
        (["area"], {"price": "1000"}, "Every sale has the price 1,000"),
        (["age(built)"], {"date": None}, "needs a date to count to"),
        (["area"], {"form": "cubist"}, 'The form "cubist" is not available'),
        (["area"], {"method": "guess"}, "method: input should be"),
    ],
)
def test_a_fit_that_cannot_be_made_is_refused_with_its_cause(terms, settings, message):
    with pytest.raises(AppraisalError, match=message):
        fit(houses(), *terms, **settings)


def test_a_mistyped_price_is_refused_and_the_remedy_offered_works():
    sales = table(
        houses().to_csv(index=False) + '000999,2024-01-01,900,5000,1990,2,East,"12,5OO"\n'
    )
    with pytest.raises(
        AppraisalError, match=r'Row 122: "12,5OO" in price is not a number.*isnumber'
    ):
        fit(sales, "area")
    assert fit(sales, "area", keep="isnumber(price)").results.summary.n == 120


def test_the_order_of_the_rows_changes_nothing():
    terms = ("curve(area)", "category(grade > 2)", "category(built, merge=4)")
    first, second = (fit(sales, *terms) for sales in (houses(), houses()[::-1]))
    assert first.model.pooled.terms == second.model.pooled.terms
    assert first.model.pooled.rates == pytest.approx(second.model.pooled.rates)
    np.testing.assert_allclose(first.sales.held_out, second.sales.held_out[::-1])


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
