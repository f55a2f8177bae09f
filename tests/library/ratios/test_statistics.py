"""The ratio statistics and their intervals, against published answers and other implementations."""

import assesspy
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, strategies as st
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from appraisal.ratios.definitions import LEVEL, RATIO_STATISTICS
from appraisal.ratios.estimates import estimate_ratios, price_order
from appraisal.ratios.statistics import ratio_statistics
from appraisal.ratios.table_study import ratio_study
from appraisal.tables.readers.files import read_table
from tests.support.ratios import simulate_sales
from tests.support.real_data import real_data_path

pytestmark = pytest.mark.filterwarnings("ignore:The inplace keyword")  # within assesspy
seeds = st.integers(0, 10_000)


def estimate(values, prices, **settings):
    return estimate_ratios(np.array(values, float), np.array(prices, float), **settings)[0]


def study_published_table(name, value="estimate"):
    return ratio_study(read_table(real_data_path(f"ratio/{name}.csv")), value, "sale_price").overall


def round_like(number, printed):
    places = len(printed.partition(".")[2])
    return f"{number:.{places}f}"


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
def test_statistics_match_the_published_tables(name, printed):
    estimates = study_published_table(name)
    assert {key: round_like(estimates[key][0], printed[key]) for key in printed} == printed


def test_intervals_match_the_iaao_54_sale_example():
    estimates = study_published_table("iaao_54_sales", "assessed")
    for key, printed in {
        "median": "0.8678 0.7867 0.9840",
        "mean": "0.8938 0.8350 0.9526",
        "weighted_mean": "0.9003 0.8359 0.9647",
        "cod": "24.651 21.878 28.618",
        "prd": "0.99279",
        "prb": "0.1871 0.0865 0.2878",
        "vei": "48.53 29.52 67.54",
    }.items():
        assert " ".join(map(round_like, estimates[key], printed.split())) == printed, key


def test_cook_county_agrees_with_assesspy():
    path = real_data_path("cook/cook_sales_assessed.csv")
    study = ratio_study(read_table(path), "ASSESSED_VALUE", "SALE_PRICE")
    frame = pd.read_csv(path).query("ASSESSED_VALUE > 0").reset_index()
    values, prices = frame.ASSESSED_VALUE, frame.SALE_PRICE
    assert (study.overall.n, sum(map(len, study.pairs.excluded.values()))) == (346_155, 9)
    for key in ("cod", "prd", "prb"):
        assert study.overall[key][0] == pytest.approx(getattr(assesspy, key)(values, prices), 1e-9)
    # assesspy breaks tied prices by the order of the rows, while we average their ranks.
    assert study.overall["mki"][0] == pytest.approx(assesspy.mki(values, prices), abs=1e-4)


@given(seeds, st.integers(5, 120))
def test_simulated_sales_agree_with_assesspy(seed, size):
    values, prices = simulate_sales(size, seed)
    estimates, stored = estimate(values, prices), ratio_statistics(values, prices)
    for key in ("cod", "prd", "prb", "mki", "ki"):
        expected = getattr(assesspy, key)(pd.Series(values), pd.Series(prices))
        assert estimates[key][0] == pytest.approx(expected, rel=1e-8, abs=1e-12)
        assert getattr(stored, key, expected) == pytest.approx(expected, rel=1e-8, abs=1e-12)


@pytest.fixture(params=[7, 30, 61])
def tied_sales(request):
    """Values and prices, with many tied prices."""
    values, prices = simulate_sales(request.param, seed=request.param)
    return values, prices.round(-5) + 10_000


def test_intervals_agree_with_statsmodels_and_scipy(tied_sales):
    values, prices = tied_sales
    estimates, ratios = estimate(values, prices, confidence=0.95), values / prices
    median = np.median(ratios)
    x = sm.add_constant(np.log2(prices / 2 + values / median / 2))
    assert estimates["prb"][1:] == pytest.approx(sm.OLS(ratios / median - 1, x).fit().conf_int()[1])
    assert estimates["mean"][1:] == pytest.approx(
        stats.ttest_1samp(ratios, 1).confidence_interval()
    )
    wilson = proportion_confint(np.sum(abs(ratios - 1) <= 0.1), len(ratios), method="wilson")
    assert estimates["within_10"][1:] == pytest.approx(100 * np.array(wilson))


def gini(x, prices):
    return (2 * stats.rankdata(prices) @ x / x.sum() - (len(x) + 1)) / len(x)


def test_jackknife_intervals_agree_with_leaving_each_sale_out(tied_sales):
    values, prices = tied_sales
    estimates, n = estimate(values, prices, confidence=0.95), len(values)
    for key, formula in {
        "prd": lambda a, s: np.mean(a / s) / (a.sum() / s.sum()),
        "mki": lambda a, s: gini(a, s) / gini(s, s),
        "ki": lambda a, s: gini(a, s) - gini(s, s),
        "cov": lambda a, s: 100 * stats.variation(a / s, ddof=1),
    }.items():
        replicates = [formula(np.delete(values, i), np.delete(prices, i)) for i in range(n)]
        margin = stats.t.ppf(0.975, n - 1) * np.sqrt((n - 1) * np.var(replicates))
        point = formula(values, prices)
        high = point * np.exp(margin / point) if key == "cov" else point + margin
        assert (estimates[key][0], estimates[key].high) == pytest.approx((point, high)), key


def test_a_small_samples_median_interval_interpolates_between_binomial_ranks():
    # Of 10, the 2nd to the 9th cover 1 − 22/1024, and the 3rd to the 8th 1 − 112/1024.
    inward = (1 - 22 / 1024 - 0.9) / (90 / 1024)
    median = estimate(range(1, 11), np.ones(10))["median"]
    assert median == pytest.approx((5.5, 2 + inward, 9 - inward))


@pytest.fixture(scope="module")
def true_statistics():
    return estimate(*simulate_sales(1_000_000))


@pytest.mark.parametrize("size", [25, 200, 600])
def test_intervals_have_their_stated_coverage(size, true_statistics):
    trials = np.repeat(np.arange(1_000), size)
    samples = estimate_ratios(*simulate_sales(len(trials), seed=size), trials)
    for key in RATIO_STATISTICS:
        # The VEI's quantiles change with the number of sales, and so does what it estimates.
        truth = 0 if key == "vei" else true_statistics[key][0]
        coverage = np.mean([sample[key].low <= truth <= sample[key].high for sample in samples])
        assert 0.86 <= coverage <= 0.95, key


@given(seeds, st.integers(1, 200))
def test_no_digit_depends_on_the_order_of_the_rows(seed, size):
    random = np.random.default_rng(seed)
    values, prices = np.round(simulate_sales(size, seed), -5) + 50_000
    groups, order = random.integers(0, 3, size), random.permutation(size)
    shuffled = estimate_ratios(values[order], prices[order], groups[order])
    assert repr(estimate_ratios(values, prices, groups)) == repr(shuffled)


@given(seeds)
def test_a_group_gets_the_statistics_that_it_would_get_alone(seed):
    codes = np.random.default_rng(seed).choice(5, 150, p=[0.01, 0.04, 0.15, 0.3, 0.5])
    values, prices = np.round(simulate_sales(150, seed), -4) + 5_000
    for code, group in zip(np.unique(codes), estimate_ratios(values, prices, codes), strict=True):
        alone = estimate(values[codes == code], prices[codes == code])
        np.testing.assert_allclose([*group.by_key.values()], [*alone.by_key.values()], atol=1e-7)


@given(seeds, st.sampled_from([0.1, 0.4]))
def test_the_assessment_level_changes_only_the_measures_of_level(seed, level):
    values, prices = simulate_sales(60, seed)
    full, fractional = estimate(values, prices), estimate(values * level, prices, level=level)
    for key, statistic in RATIO_STATISTICS.items():
        scale = level if statistic.kind is LEVEL else 1
        assert fractional[key] == pytest.approx(np.array(full[key]) * scale, abs=1e-9), key


def test_one_sale_has_a_median_but_no_interval_or_vertical_equity():
    estimates = estimate([9], [10])
    assert (estimates["median"][0], estimates["cod"][0]) == (0.9, 0)
    assert np.isnan([*estimates["median"][1:], *estimates["prb"], *estimates["vei"]]).all()


def test_sales_at_one_price_have_no_mki():
    assert np.isnan(estimate(range(90, 96), np.full(6, 100))["mki"]).all()


def test_perfect_values_have_intervals_of_no_width():
    perfect = estimate(range(1, 9), range(1, 9))
    assert (perfect["cod"], perfect["prd"], perfect["prb"]) == ((0, 0, 0), (1, 1, 1), (0, 0, 0))


def test_a_ratio_exactly_on_the_limit_is_within_it():
    estimates = estimate([110, 90, 111, 120], np.full(4, 100))
    assert (estimates["within_10"][0], estimates["within_20"][0]) == (50, 100)


def test_a_negative_value_leaves_a_models_statistics_finite():
    statistics = ratio_statistics(np.array([-500.0, 80, 170, 260, 450]), np.arange(50.0, 500, 100))
    assert np.isfinite([statistics.cod, statistics.prb]).all()


@given(seeds, st.sampled_from([0.37, 1, 10_000, 2**30]))
def test_sales_are_ordered_by_price_and_then_value_at_any_scale(seed, scale):
    values, prices = np.random.default_rng(seed).integers(1, 9, (2, 60)) * float(scale)
    order = price_order(values, prices)
    assert list(zip(prices[order], values[order], strict=True)) == sorted(
        zip(prices, values, strict=True)
    )
