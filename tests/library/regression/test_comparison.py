"""Comparing one model with another."""

import pytest

from appraisal.diagnostics.comparison import (
    compare_held_out_cod,
    diff_specifications,
    fits_are_comparable,
    nested_f_test,
)
from appraisal.specification import Specification
from tests.library.regression.helpers import TRUE_MODEL
from tests.support.tables import fit, houses


def test_a_useless_term_is_seldom_better_beyond_noise():
    verdicts = []
    for seed in range(20):
        sales = houses(300, seed)
        before, after = fit(sales, *TRUE_MODEL), fit(sales, *TRUE_MODEL, "built")
        verdicts.append(compare_held_out_cod(before.sales, after.sales).verdict)
    assert verdicts.count("Better, beyond noise") <= 1


def test_a_real_gain_is_beyond_noise():
    poor, good = fit(houses(300), "area"), fit(houses(300), *TRUE_MODEL)
    difference = compare_held_out_cod(poor.sales, good.sales)
    expected = good.results.cross_validated.ratios.cod - poor.results.cross_validated.ratios.cod
    assert difference.cod == pytest.approx(expected)
    assert difference.verdict == "Better, beyond noise"


def test_only_a_nested_model_gets_an_f_test():
    reduced, full = fit(houses(), "area").results, fit(houses(), "area", "lot").results
    assert nested_f_test(reduced, full).statistic == pytest.approx(full.coefficients[2].t ** 2)
    assert nested_f_test(full, reduced) is None


@pytest.mark.parametrize(
    "settings",
    [{"form": "multiplicative"}, {"weight": "area"}, {"constant": False}, {"keep": "grade > 1"}],
)
def test_r2_compares_only_on_the_same_sales_and_scale(settings):
    other = fit(houses(), "area", **settings)
    assert not fits_are_comparable(fit(houses(), "area").results, other.results)


def test_a_diff_ignores_how_an_expression_is_written():
    before = Specification(price="p", terms=("[a]", "b^2", "c"))
    after = Specification(price="p", keep="p > 1", terms=("b ^ 2", "a", "d"))
    diff = diff_specifications(before, after)
    assert (diff.added, diff.removed, diff.settings) == (["d"], ["c"], ["Sales to use: p > 1"])
