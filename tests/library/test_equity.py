"""Before and after, like properties, sales chasing, and whether the sales stand for the parcels."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from appraisal.ratios import horizontal
from appraisal.ratios.change import TaxBase, on_the_same_sales, progress
from appraisal.ratios.coverage import Coverage
from appraisal.ratios.groupings import by_level
from appraisal.ratios.pairs import values_in
from appraisal.ratios.trimming import Trim
from tests.support.ratios import chased, inquiry, matched, parcels, signs, studied, town


@pytest.mark.parametrize(("sold", "noise"), [(600, 0.09), (100, 0.05)])
def test_clean_rolls_seldom_show_a_sign_of_chasing(sold, noise):
    assert sum(bool(signs(town(1200, seed, noise=noise), sold)) for seed in range(30)) <= 1


@pytest.mark.parametrize(
    ("share", "blur", "expected"),
    [
        (0.1, 0, {"A spike at one ratio"}),
        (0.5, 0.01, {"Bunched ratios", "Later sales fit worse"}),
        (1, 0.04, {"Later sales fit worse"}),
    ],
)
def test_planted_chasing_is_found(share, blur, expected):
    for seed in range(5):
        assert signs(chased(town(1500, seed), share, blur)) >= expected


def test_sold_parcels_that_were_raised_more_than_the_unsold_are_found():
    frame = town(1500)
    frame.loc[:599, "assessed"] *= 1.06
    (sign,) = [each for each in inquiry(frame, 600).signs if each.found]
    growth = frame.assessed / frame.prior_value - 1
    assert (
        f"{growth[:600].median():+.1%} for 600 sold parcels and {growth[600:].median():+.1%}"
        in sign.evidence
    )


def test_chasing_is_not_tested_on_a_handful_and_a_tiny_cod_is_a_sign():
    assert {sign.found for sign in inquiry(town(100), 20).signs} == {None}
    assert "A COD too good to be true" in signs(town(900, noise=0.02))


def test_before_and_after_are_on_the_same_sales_at_market_value():
    frame = town(300)
    frame["old"] = 0.4 * frame.price * np.random.default_rng(5).lognormal(0, 0.3, 300)
    frame.loc[0, "old"], frame.loc[1, "assessed"], frame.loc[2, "old"] = 0, np.nan, 1e8
    study = studied(frame, trim=Trim(6))
    before, after = on_the_same_sales(study, values_in(study.every.sales, "old", 0.4))
    rest = frame[3:]
    assert (before.overall.n, after.overall.n) == (297, 297)
    assert before.overall["median"].figure == pytest.approx((rest.old / 0.4 / rest.price).median())
    old, new = before.overall["cod"], after.overall["cod"]
    assert [progress(*two, 0) for two in ((old, new), (new, old), (old, old))] == [
        "Better",
        "Worse",
        "No clear change",
    ]


def test_the_shift_in_the_tax_base_worked_by_hand():
    frame = pd.DataFrame(
        {
            "pid": list("abbcd"),
            "nbhd": ["East", "East", "East", "West", "West"],
            "old": [40.0, 40, 40, 80, 0],
            "assessed": [100.0, 100, 100, 300, 900],
        }
    )
    base = TaxBase.of_parcels(parcels(frame[::-1], "old", 0.4), parcels(frame), np.zeros(5, bool))
    east, west = base.shifts(by_level(base.table.column("nbhd")))
    assert (east.parcels, east.before, east.after, base.left_out) == (2, 200, 200, 2)
    assert (east.tax_change, west.tax_change) == pytest.approx((-0.2, 0.2))
    assert (east.paying_more, west.paying_more, west.median_change) == (0, 1, 0.5)


def test_noise_in_the_old_values_is_not_taken_for_a_shift_between_deciles():
    frame = town(20_000)
    base = TaxBase.of_parcels(parcels(frame, "price"), parcels(frame), np.zeros(20_000, bool))
    assert max(abs(shift.tax_change) for shift in base.shifts(base.deciles())) < 0.012


def test_a_parcel_that_sold_twice_is_in_the_base_once():
    frame = town(40).assign(pid=[f"p{n // 2}" for n in range(40)])
    study = studied(frame)
    before, after = on_the_same_sales(study, values_in(study.every.sales, "prior_value"))
    (whole,) = TaxBase.of_sales(before.pairs, after.pairs).shifts()
    latest = frame.sort_values("sold").groupby("pid").last()
    assert (whole.parcels, whole.after) == (20, latest.assessed.sum())


def test_a_neighborhood_valued_apart_from_the_rest_is_found():
    frame = town(900)
    frame.loc[frame.nbhd == "South", "assessed"] *= 1.15
    study = studied(frame)
    areas = study.grouping("neighborhood")
    found = [horizontal.apart(group, study.pairs.median) for _, group in study.by(areas)]
    assert ("Higher" in found[:2], found[2]) == (False, "Higher")
    peer = stats.kruskal(*(x for _, x in (frame.assessed / frame.price).groupby(frame.nbhd)))
    assert horizontal.kruskal_wallis(study, areas) == pytest.approx(tuple(peer))


def test_like_properties_are_compared_pair_by_pair():
    frame = town(90).assign(grade=np.resize([1, 2, 2, 2, np.nan], 90))
    frame.loc[:3, "grade"] = 7  # too few to be a set
    study = studied(frame)
    found = horizontal.likeness(study, horizontal.like_properties(study, ["nbhd", "grade"]))
    grouped = (frame.assessed / frame.price).groupby([frame.nbhd, frame.grade])
    sets = [x / x.median() for _, x in grouped if len(x) >= 5]
    gaps = [np.mean([abs(a - b) for a, b in itertools.combinations(x, 2)]) for x in sets]
    assert (found.sets, found.sales) == (len(sets), sum(map(len, sets)))
    assert found.gap == pytest.approx(100 * np.average(gaps, weights=list(map(len, sets))))
    assert horizontal.likeness(study, horizontal.like_properties(study, ["pid"])) is None


def test_a_fair_draw_of_sales_represents_the_parcels_and_a_lopsided_one_does_not():
    frame = town(6000)
    frame.loc[frame.nbhd == "South", "assessed"] *= 1.3

    def coverage(sales):
        study = studied(sales)
        found = Coverage(study, matched(study, parcels(frame)))
        areas = found.groupings()[0]
        differing = {each.column for each in found.characteristics() if each.notable}
        return [s.standing for s in found.shares(areas)], differing, found.reweighted_median(areas)

    assert coverage(frame[:900])[:2] == (["", "", ""], set())
    lopsided = frame[(frame.nbhd == "South") | (frame.index < 900)]
    standings, differing, median = coverage(lopsided)
    assert standings == ["Under-represented", "Under-represented", "Over-represented"]
    assert "nbhd" in differing
    assert median == pytest.approx((frame.assessed / frame.price).median(), abs=0.015)
    assert (lopsided.assessed / lopsided.price).median() > median + 0.1
