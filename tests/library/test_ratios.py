"""The measures and their intervals, against published answers and other implementations."""

import assesspy
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, strategies as st
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from appraisal.ratios.measures import measure
from appraisal.ratios.ranges import LEVEL, MEASURES, Standard, standings
from appraisal.ratios.statistics import ratio_statistics
from appraisal.ratios.study import ratio_study
from appraisal.tables.readers.files import read_table
from tests.support.ratios import fair
from tests.support.real_data import real

pytestmark = pytest.mark.filterwarnings("ignore:The inplace keyword")  # within assesspy
seeds = st.integers(0, 10_000)


def published(name, value="estimate", **standard):
    table = read_table(real(f"ratio/{name}.csv"))
    return ratio_study(table, value, "sale_price", Standard(**standard)).overall


def to_the_digits(found, printed):
    places = len(printed.partition(".")[2])
    return f"{found:.{places}f}" == printed


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("iaao_table_1_1", {"cod": "29.8", "prd": "0.98", "prb": "0.232"}),
        ("iaao_table_1_4", {"cod": "14.5", "prd": "0.98", "prb": "0.135"}),
        ("iaao_table_d_1", {"cod": "7.5", "prd": "1.027", "prb": "-0.120"}),
        ("iaao_table_d_2", {"cod": "7.8", "prd": "1.056", "prb": "-0.011"}),
        ("quintos_sample", {"mki": "0.794", "ki": "-0.06"}),
        ("ccao_sample", {"cod": "17.814569012", "prd": "1.048419262", "prb": "0.002476"}),
    ],
)
def test_the_published_tables(name, printed):
    found = published(name)
    assert [key for key in printed if not to_the_digits(found[key].figure, printed[key])] == []


def test_the_iaao_54_sale_example_with_its_intervals():
    found = published("iaao_54_sales", "assessed")
    for key, printed in {
        "median": "0.8678 0.7867 0.9840",
        "mean": "0.8938 0.8350 0.9526",
        "weighted_mean": "0.9003 0.8359 0.9647",
        "cod": "24.651 21.878 28.618",
        "prd": "0.99279",
        "prb": "0.1871 0.0865 0.2878",
        "vei": "48.53 29.52 67.54",
    }.items():
        assert all(map(to_the_digits, found[key], printed.split())), key


def test_cook_county_agrees_with_assesspy():
    path = real("cook/cook_sales_assessed.csv")
    study = ratio_study(read_table(path), "ASSESSED_VALUE", "SALE_PRICE")
    frame = pd.read_csv(path).query("ASSESSED_VALUE > 0").reset_index()
    values, prices = frame.ASSESSED_VALUE, frame.SALE_PRICE
    assert (study.overall.n, sum(map(len, study.pairs.listed.values()))) == (346_155, 9)
    for key in ("cod", "prd", "prb"):
        assert study.overall[key].figure == pytest.approx(
            getattr(assesspy, key)(values, prices), 1e-9
        )
    # It breaks tied prices by the order of the rows, where we average their ranks.
    assert study.overall["mki"].figure == pytest.approx(assesspy.mki(values, prices), abs=1e-4)


@given(seeds, st.integers(5, 120))
def test_the_figures_agree_with_assesspy(seed, size):
    values, prices = fair(size, seed)
    (found,), kept = measure(values, prices), ratio_statistics(values, prices)
    for key in ("cod", "prd", "prb", "mki", "ki"):
        peer = getattr(assesspy, key)(pd.Series(values), pd.Series(prices))
        assert found[key].figure == pytest.approx(peer, rel=1e-8, abs=1e-12)
        assert getattr(kept, key, peer) == pytest.approx(peer, rel=1e-8, abs=1e-12)


def plain_gini(x, prices):
    return (2 * stats.rankdata(prices) @ x / x.sum() - (len(x) + 1)) / len(x)


@pytest.mark.parametrize("size", [7, 30, 61])
def test_the_intervals_agree_with_statsmodels_and_a_jackknife_done_the_long_way(size):
    values, prices = fair(size, size)
    prices = prices.round(-5) + 10_000  # many ties
    (found,), ratios = measure(values, prices, confidence=0.95), values / prices
    median = np.median(ratios)
    x = sm.add_constant(np.log2(prices / 2 + values / median / 2))
    assert found["prb"][1:] == pytest.approx(sm.OLS(ratios / median - 1, x).fit().conf_int()[1])
    assert found["mean"][1:] == pytest.approx(stats.ttest_1samp(ratios, 1).confidence_interval())
    near = proportion_confint(np.sum(abs(ratios - 1) <= 0.1), size, method="wilson")
    assert found["within_10"][1:] == pytest.approx(100 * np.array(near))
    for key, formula in {
        "prd": lambda a, s: np.mean(a / s) / (a.sum() / s.sum()),
        "mki": lambda a, s: plain_gini(a, s) / plain_gini(s, s),
        "ki": lambda a, s: plain_gini(a, s) - plain_gini(s, s),
        "cov": lambda a, s: 100 * stats.variation(a / s, ddof=1),
    }.items():
        each = [formula(np.delete(values, at), np.delete(prices, at)) for at in range(size)]
        margin = stats.t.ppf(0.975, size - 1) * np.sqrt((size - 1) * np.var(each))
        figure = formula(values, prices)
        high = figure * np.exp(margin / figure) if key == "cov" else figure + margin
        assert (found[key].figure, found[key].high) == pytest.approx((figure, high)), key


def test_a_small_samples_median_interval_moves_in_from_the_binomial_ranks():
    # Of 10, the 2nd to the 9th cover 1 − 22/1024, and the 3rd to the 8th 1 − 112/1024.
    inward = (1 - 22 / 1024 - 0.9) / (90 / 1024)
    (found,) = measure(np.arange(1.0, 11), np.ones(10))
    assert found["median"] == pytest.approx((5.5, 2 + inward, 9 - inward))


@pytest.mark.parametrize("size", [25, 200, 600])
def test_the_intervals_have_their_stated_coverage(size):
    trials, (truth,) = 1_000, measure(*fair(1_000_000))
    found = measure(*fair(size * trials, seed=size), np.repeat(np.arange(trials), size))
    for key in MEASURES:
        # The VEI's groups change with the number of sales, and so does what it estimates.
        true = 0 if key == "vei" else truth[key].figure
        coverage = np.mean([each[key].low <= true <= each[key].high for each in found])
        assert 0.86 <= coverage <= 0.95, key


@given(seeds, st.integers(1, 200))
def test_not_even_a_last_digit_depends_on_the_order_of_the_rows(seed, size):
    random = np.random.default_rng(seed)
    values, prices = (x.round(-5) + 50_000 for x in fair(size, seed))
    groups, order = random.integers(0, 3, size), random.permutation(size)
    assert repr(measure(values, prices, groups)) == repr(
        measure(values[order], prices[order], groups[order])
    )


@given(seeds)
def test_a_group_gets_the_figures_that_it_would_get_alone(seed):
    groups = np.random.default_rng(seed).choice(5, 150, p=[0.01, 0.04, 0.15, 0.3, 0.5])
    values, prices = (x.round(-4) + 5_000 for x in fair(150, seed))
    for code, found in zip(np.unique(groups), measure(values, prices, groups), strict=True):
        (alone,) = measure(values[groups == code], prices[groups == code])
        np.testing.assert_allclose(
            *([f[key] for key in MEASURES] for f in (found, alone)), atol=1e-7
        )


@given(seeds, st.sampled_from([0.1, 0.4]))
def test_the_assessment_level_changes_only_the_level(seed, level):
    values, prices = fair(60, seed)
    (full,), (part,) = measure(values, prices), measure(values * level, prices, level=level)
    for key, about in MEASURES.items():
        scale = level if about.family is LEVEL else 1
        assert part[key] == pytest.approx(np.array(full[key]) * scale, abs=1e-9), key


def test_sales_that_cannot_show_a_figure_give_none():
    (one,), (same_price,), (perfect,) = (
        measure(np.array(values, float), np.array(prices, float))
        for values, prices in (([9], [10]), (range(90, 96), [100] * 6), (range(1, 9), range(1, 9)))
    )
    assert (one["median"].figure, one["cod"].figure) == (0.9, 0)
    assert np.isnan([*one["median"][1:], *one["prb"], *one["vei"], *same_price["mki"]]).all()
    assert (perfect["cod"], perfect["prd"], perfect["prb"]) == ((0, 0, 0), (1, 1, 1), (0, 0, 0))


def test_a_ratio_exactly_on_the_line_is_within_it():
    (found,) = measure(np.array([110.0, 90, 111, 120]), np.full(4, 100.0))
    assert (found["within_10"].figure, found["within_20"].figure) == (50, 100)


def test_a_runs_figures_bear_a_value_below_zero_and_stand_against_the_ranges():
    found = ratio_statistics(np.array([-500.0, 80, 170, 260, 450]), np.arange(1.0, 6) * 100 - 50)
    assert np.isfinite([found.cod, found.prb]).all()
    assert [s.verdict for s in standings(found)][:2] == ["Below range", "Above range"]
    assert standings(found, Standard(own={"cod": (5, 900)}))[1].inside
