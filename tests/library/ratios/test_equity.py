"""Sales chasing, before and after, horizontal equity, and the representativeness of the sales."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from appraisal.ratios.change import EstimateChange, TaxBase, classify_change
from appraisal.ratios.estimates import IntervalEstimate
from appraisal.ratios.groupings import group_by_level
from appraisal.ratios.horizontal import (
    RelativeLevel,
    group_like_properties,
    kruskal_wallis,
    relative_level,
    within_set_dispersion,
)
from appraisal.ratios.representativeness import Proportionality, Representativeness
from appraisal.ratios.sources import ValueSet
from appraisal.ratios.trimming import OutlierTrim
from tests.support.ratios import (
    chasing_signs,
    make_population,
    make_study,
    match_parcels,
    plant_chasing,
    sales_context,
    simulate_town,
    town_context,
)


@pytest.mark.parametrize(("sold", "noise"), [(600, 0.09), (100, 0.05)])
def test_honest_values_seldom_show_a_sign_of_chasing(sold, noise):
    towns = [simulate_town(1200, seed, noise=noise) for seed in range(30)]
    assert sum(bool(chasing_signs(town, sold)) for town in towns) <= 1


@pytest.mark.parametrize(
    ("share", "noise", "expected"),
    [
        (0.1, 0, {"A spike at one ratio"}),
        (0.5, 0.01, {"Bunched ratios", "Later sales fit worse"}),
        (1, 0.04, {"Later sales fit worse"}),
    ],
)
def test_planted_chasing_is_detected(share, noise, expected):
    for seed in range(5):
        assert chasing_signs(plant_chasing(simulate_town(1500, seed), share, noise)) >= expected


def test_sold_parcels_that_were_raised_more_than_the_unsold_are_detected():
    town = simulate_town(1500)
    town.loc[:599, "assessed"] *= 1.06
    (test,) = [test for test in town_context(town, 600).chasing_tests if test.detected]
    change = town.assessed / town.prior_value - 1
    sold, unsold = change[:600].median(), change[600:].median()
    assert f"{sold:+.1%} for 600 sold parcels and {unsold:+.1%}" in test.evidence


def test_chasing_is_not_tested_on_few_sales():
    assert {test.detected for test in town_context(simulate_town(100), 20).chasing_tests} == {None}


def test_a_very_low_cod_is_a_sign_of_chasing():
    assert "A COD too good to be true" in chasing_signs(simulate_town(900, noise=0.02))


def test_before_and_after_use_the_same_sales_at_market_value():
    town = simulate_town(300)
    town["old"] = 0.4 * town.price * np.random.default_rng(5).lognormal(0, 0.3, 300)
    town.loc[0, "old"] = 0
    town.loc[1, "assessed"] = np.nan
    town.loc[2, "old"] = 1e8
    context = sales_context(town, earlier=ValueSet("old", "old", 0.4), trim=OutlierTrim(6))
    before, after = context.before_and_after
    assert (before.overall.n, after.overall.n) == (297, 297)
    assert before.pairs.median == pytest.approx((town.old / 0.4 / town.price)[3:].median())


def test_a_change_is_clear_only_if_the_intervals_do_not_overlap():
    high, low = IntervalEstimate(20, 18, 22), IntervalEstimate(10, 9, 11)
    assert classify_change(high, low, ideal=0) is EstimateChange.BETTER
    assert classify_change(low, high, ideal=0) is EstimateChange.WORSE
    assert classify_change(high, IntervalEstimate(17, 15, 19), ideal=0) is EstimateChange.UNCLEAR


def test_the_tax_shift_matches_a_hand_calculation():
    parcels = pd.DataFrame(
        {
            "pid": list("abbcd"),
            "nbhd": ["East", "East", "East", "West", "West"],
            "old": [40.0, 40, 40, 80, 0],
            "assessed": [100.0, 100, 100, 300, 900],
        }
    )
    old = make_population(parcels[::-1], "old", 0.4)
    base = TaxBase.from_parcels(old, make_population(parcels), np.zeros(5, bool))
    east, west = base.shifts(group_by_level(base.table.column("nbhd")))
    assert (east.parcels, east.total_before, east.total_after) == (2, 200, 200)
    assert base.excluded_count == 2
    assert (east.tax_change, west.tax_change) == pytest.approx((-0.2, 0.2))
    assert (east.paying_more, west.paying_more, west.median_change) == (0, 1, 0.5)


def test_noise_in_the_old_values_is_not_taken_for_a_shift_between_deciles():
    town = simulate_town(20_000)
    old, new = make_population(town, "price"), make_population(town)
    base = TaxBase.from_parcels(old, new, np.zeros(len(town), bool))
    assert max(abs(shift.tax_change) for shift in base.shifts(base.deciles())) < 0.012


def test_a_parcel_that_sold_twice_is_in_the_tax_base_once():
    town = simulate_town(40).assign(pid=[f"p{n // 2}" for n in range(40)])
    before, after = sales_context(town, earlier=ValueSet("old", "prior_value")).before_and_after
    (total,) = TaxBase.from_sales(before.pairs, after.pairs).shifts()
    latest = town.sort_values("sold").groupby("pid").last()
    assert (total.parcels, total.total_after) == (20, latest.assessed.sum())


def town_with_high_south(size, factor):
    town = simulate_town(size)
    town.loc[town.nbhd == "South", "assessed"] *= factor
    return town


def test_an_overvalued_neighborhood_is_called_higher():
    study = make_study(town_with_high_south(900, 1.15))
    groups = study.by_group(study.grouping("neighborhood"))
    levels = [relative_level(group, study.pairs.median) for group in groups]
    assert [level is RelativeLevel.HIGHER for level in levels] == [False, False, True]


def test_kruskal_wallis_agrees_with_scipy():
    town = town_with_high_south(900, 1.15)
    study = make_study(town)
    groups = [ratios for _, ratios in (town.assessed / town.price).groupby(town.nbhd)]
    expected = tuple(stats.kruskal(*groups))
    assert kruskal_wallis(study, study.grouping("neighborhood")) == pytest.approx(expected)


def test_the_mean_difference_in_like_properties_is_over_every_pair():
    town = simulate_town(90).assign(grade=np.resize([1, 2, 2, 2, np.nan], 90))
    town.loc[:3, "grade"] = 7  # too few to be a set
    study = make_study(town)
    grouping = group_like_properties(study, ["nbhd", "grade"])
    dispersion = within_set_dispersion(study, grouping)
    grouped = (town.assessed / town.price).groupby([town.nbhd, town.grade])
    sets = [ratios / ratios.median() for _, ratios in grouped if len(ratios) >= 5]
    sizes = [len(ratios) for ratios in sets]
    means = [np.mean([abs(a - b) for a, b in itertools.combinations(x, 2)]) for x in sets]
    assert (grouping.nonblank_count, dispersion.sales) == (len(sets), sum(sizes))
    assert dispersion.mean_difference == pytest.approx(100 * np.average(means, weights=sizes))


def test_a_unique_column_makes_no_sets_of_like_properties():
    assert group_like_properties(make_study(simulate_town(90)), ["pid"]).nonblank_count == 0


def compare_with_town(sales, town):
    """Return the neighborhoods' verdicts, the differing columns and the reweighted median."""
    study = make_study(sales)
    sample = Representativeness(study, match_parcels(study, make_population(town)))
    neighborhoods = sample.groupings()[0]
    verdicts = [share.proportionality for share in sample.shares(neighborhoods)]
    differing = {
        comparison.column for comparison in sample.compare_columns() if comparison.is_notable
    }
    return verdicts, differing, sample.reweighted_median(neighborhoods)


def test_a_random_sample_of_sales_is_representative():
    town = town_with_high_south(6000, 1.3)
    verdicts, differing, _ = compare_with_town(town[:900], town)
    assert (set(verdicts), differing) == ({Proportionality.IN_PROPORTION}, set())


def test_a_lopsided_sample_is_detected_and_its_median_is_reweighted():
    town = town_with_high_south(6000, 1.3)
    sales = town[(town.nbhd == "South") | (town.index < 900)]
    verdicts, differing, median = compare_with_town(sales, town)
    assert verdicts == [Proportionality.UNDER, Proportionality.UNDER, Proportionality.OVER]
    assert "nbhd" in differing
    assert median == pytest.approx((town.assessed / town.price).median(), abs=0.015)
    assert (sales.assessed / sales.price).median() > median + 0.1
