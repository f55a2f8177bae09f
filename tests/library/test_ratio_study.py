"""Verdicts, trimming, groups, time, and the account of every row."""

import datetime as dt
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from appraisal.errors import AppraisalError
from appraisal.ratios import groupings, timing
from appraisal.ratios.listing import Listing
from appraisal.ratios.measures import Estimate, Figures, measure
from appraisal.ratios.pairs import pair, values_in
from appraisal.ratios.ranges import (
    FAILS,
    MEETS,
    TOO_FEW,
    Standard,
    likely_class,
    overall_verdict,
    verdict,
)
from appraisal.ratios.study import ratio_study
from appraisal.ratios.trimming import Trim
from appraisal.serialization import from_data, to_data
from appraisal.tables.column import Column
from tests.support.ratios import fair, matched, parcels, studied, town
from tests.support.tables import selected, table


@pytest.mark.parametrize(
    ("key", "estimate", "word", "remark"),
    [
        ("cod", (14, 12, 17), MEETS, ""),
        ("cod", (16, 14.9, 18), TOO_FEW, "Borderline"),
        ("cod", (17, 15.1, 19), FAILS, "Not uniform"),
        ("cod", (3, 2, 4), MEETS, "sales chasing"),
        ("cod", (9, 4, 22), TOO_FEW, "spans"),
        ("median", (0.85, 0.8, 0.89), FAILS, "too low"),
        ("prd", (1.1, 1.04, 1.2), FAILS, "Regressive"),
        ("prb", (-0.1, -0.14, -0.06), FAILS, "Regressive"),
        ("vei", (20, 11, 29), FAILS, "Progressive"),
        ("vei", (np.nan,) * 3, TOO_FEW, ""),
        ("cov", (90, 80, 100), "", ""),
    ],
)
def test_a_statistic_fails_only_when_its_whole_interval_is_out(key, estimate, word, remark):
    found = verdict(Figures(50, {key: Estimate(*estimate)}), key, Standard())
    assert (found.word, remark in found.remark) == (word, True)


def test_the_ranges_follow_the_class_the_edition_the_level_and_the_office():
    assert Standard(property_class=likely_class("Vacant lots")).range_for("cod") == (10, 20)
    assert Standard(property_class="vacant", edition="2013").range_for("cod") == (5, 25)
    own = Standard(level=0.4, own={"level": (0.95, 1.05), "cov": (0, 20)}, fewest=60)
    assert (own.range_for("mean"), own.range_for("cov")) == ((0.38, 0.42), (0, 20))
    assert from_data(Standard, to_data(own)) == own
    assert overall_verdict(measure(*fair(59))[0], own).word == TOO_FEW
    assert overall_verdict(measure(*fair(19, noise=0.06))[0], Standard()) == (
        MEETS,
        "On level and COD",
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"level": 0.004}, "in percent"),
        ({"own": {"cod": (15, 5)}}, "low end"),
        ({"own": {"cod": (5, np.nan)}}, "low end"),
        ({"own": {"level": (0.36, 0.44)}}, "shares of the legal level"),
        ({"own": {"cdo": (1, 2)}}, "Ranges are for"),
        ({"property_class": "agricultural", "edition": "2013"}, "Give your own"),
        ({"format_version": 2}, "newer release"),
    ],
)
def test_a_standard_that_makes_no_sense_is_refused(settings, message):
    with pytest.raises(AppraisalError, match=message):
        from_data(Standard, settings)


@pytest.mark.parametrize(
    ("tilt", "least", "most"), [(0, 0, 0.01), (-0.15, 0.97, 1), (0.15, 0.97, 1)]
)
def test_planted_regressivity_is_found_and_fair_values_pass(tilt, least, most):
    found = measure(*fair(200 * 400, tilt=tilt), np.repeat(np.arange(200), 400))
    assert least <= np.mean([overall_verdict(f, Standard()).word == FAILS for f in found]) <= most
    remarks = {verdict(f, key, Standard()) for f in found for key in ("prb", "vei")}
    leaning = {remark for word, remark in remarks if word == FAILS}
    assert leaning == {0: set(), -0.15: {"Regressive"}, 0.15: {"Progressive"}}[tilt]


def test_rows_without_a_ratio_are_counted_and_listed_and_a_blank_group_is_kept():
    rows = "v,p,g\n90,100,a\n0,100,a\n,100,a\n110,100,A\n100,0,b\n80,100,\n70,,b\n"
    study = ratio_study(table(rows), "v", "p")
    reasons = {"p is blank": 8, "p is zero or less": 6, "v is blank": 4, "v is zero or less": 3}
    assert {o.reason: o.first_rows[0] for o in study.pairs.sales.omissions} == reasons
    Listing.of(study.pairs).write_csv(file := io.BytesIO())
    listed = pd.read_csv(io.BytesIO(file.getvalue()), index_col="Row")
    assert listed["Reason left out"].dropna().to_dict() == {n: why for why, n in reasons.items()}
    assert listed["Ratio"].dropna().to_dict() == {2: 0.9, 5: 1.1, 7: 0.8}
    groups = study.by(study.grouping("levels:g"))
    assert [(n.lower(), each["median"].figure) for n, each in groups] == [
        ("a", 1),
        ("(blank)", 0.8),
    ]


def test_a_value_that_is_not_a_number_is_refused_with_its_row():
    with pytest.raises(AppraisalError, match=r'Row 12: "12,5OO" in v is not a number'):
        ratio_study(table("v,p\n" + "90,100\n" * 10 + '"12,5OO",100\n'), "v", "p")


def test_trimming_is_disclosed_beside_the_untrimmed_figures():
    frame = town(200)
    frame.loc[:2, "assessed"] *= 4
    frame.loc[3, "assessed"] /= 4
    study = studied(frame, trim=Trim(3, logs=True))
    assert sorted(study.pairs.listed["trimmed as an outlier"]) == [0, 1, 2, 3]
    assert (study.untrimmed, study.overall) == (studied(frame).overall, studied(frame[4:]).overall)
    assert "Trimmed: 4 of 200 sales (2.0%), as log ratios over 3" in study.disclosure()
    assert "Nothing is trimmed" in studied(frame).disclosure()


@given(st.integers(0, 10_000), st.integers(1, 300), st.booleans(), st.sampled_from([0.05, 0.1]))
def test_trimming_keeps_to_its_cap_and_treats_equal_ratios_alike(seed, size, logs, cap):
    ratios = np.exp(np.random.default_rng(seed).standard_t(2, size).clip(-9, 9).round(0) / 3)
    out, x = Trim(1.5, logs, cap).outliers(ratios), np.log(ratios) if logs else ratios
    low, high = np.percentile(x, [25, 75])
    beyond = (x < low - 1.5 * (high - low) - 1e-9) | (x > high + 1.5 * (high - low) + 1e-9)
    assert out.sum() <= cap * size + 1e-9
    assert not set(ratios[out]) & set(ratios[~out])
    assert not np.any(out & (x >= low) & (x <= high))
    assert beyond.sum() > cap * size / 2 or out[beyond].all()


@given(st.lists(st.one_of(st.integers(1, 12), st.none()), min_size=1, max_size=80))
def test_bands_hold_every_row_and_never_part_equal_numbers(numbers):
    x = np.array(numbers, float)
    bands = groupings.by_number(Column("x", "number", x))
    assert np.all(np.bincount(bands.codes, minlength=len(bands.names)) > 0)
    for number, code in zip(numbers, bands.codes, strict=True):
        ends = bands.names[code].split(" to ")
        assert ends == ["(blank)"] if number is None else int(ends[0]) <= number <= int(ends[-1])
    assert len(set(zip(numbers, bands.codes, strict=True))) == len(set(numbers))


def test_the_usual_groups_match_pandas():
    frame = town()
    study, ratios = studied(frame), frame.assessed / frame.price
    worth = frame.price + frame.assessed / ratios.median()
    for key, groups in {
        "neighborhood": frame.nbhd,
        "decile": pd.qcut(worth, 10),
        "quarter": frame.sold.dt.to_period("Q"),
        "age": pd.cut(2024 - frame.year_built, [0, 5, 10, 20, 30, 50, 75, 100, 999], right=False),
    }.items():
        found = [each["median"].figure for _, each in study.by(study.grouping(key))]
        assert found == pytest.approx(ratios.groupby(groups).median().tolist()), key
    assert study.grouping("quarter").names[:2] == ("2023 Q1", "2023 Q2")
    assert {"size", "age", "month"} <= study.usual_groupings().keys()


def test_too_many_groups_are_refused():
    with pytest.raises(AppraisalError, match="pin makes 20,001 groups, and the limit is 20,000"):
        groupings.by_level(Column("pin", "number", np.arange(20_001.0)))


def rising_market():
    """Prices rise 1% a month, and the values are right for January 2024."""
    frame = town(1500, noise=0.03)
    months = (frame.sold.dt.year - 2024) * 12 + frame.sold.dt.month - 1
    return frame.assign(price=frame.price * 1.01**months)


def test_a_drift_is_noticed_and_the_ratio_trend_takes_it_out():
    frame, as_of = rising_market(), dt.date(2024, 1, 1)
    sales = selected(frame)
    values = values_in(sales, "assessed")
    assert timing.drift(pair(sales, values)).monthly == pytest.approx(-0.99, abs=0.1)
    adjusted = pair(timing.by_ratio_trend(sales, values, as_of), values)
    assert (timing.drift(adjusted), adjusted.median) == (None, pytest.approx(1, abs=0.01))


def test_prices_are_brought_to_the_date_of_the_values():
    sales = selected(frame := rising_market(), time={"method": "rate", "rate": 1})
    moved = timing.rebased(sales, dt.date(2024, 1, 15))
    year_before = (frame.sold.dt.strftime("%Y-%m") == "2023-01").to_numpy()
    assert moved.factors[year_before] == pytest.approx(1.1268, abs=1e-4)
    with pytest.raises(AppraisalError, match="no factor for March 2030"):
        timing.rebased(sales, dt.date(2030, 3, 1))


def test_a_study_period_counts_what_it_leaves_out():
    frame = town()
    sales = timing.sold_between(selected(frame), dt.date(2024, 1, 1), None)
    assert [(o.reason, o.count) for o in sales.omissions] == [
        ("sold before January 1, 2024", (frame.sold < "2024").sum())
    ]


def test_sales_find_their_parcels_despite_lost_zeros_but_never_by_a_guess():
    sales = town(7).assign(pid=["007", "12", "013", "14", "0015", "99", None])
    ids = ["007", "7", "0012", "013", "013", "14", "14", "15", None]
    roll = pd.DataFrame({"pid": ids, "assessed": [1.0, 2, 3, 4, 4, 5, 6, 7, 8]})
    study = studied(sales)
    values = matched(study, population := parcels(roll)).values(study.every.sales)
    np.testing.assert_array_equal(values.amounts, [1, 3, 4, np.nan, 7, np.nan, np.nan])
    assert {why: sorted(at) for why, at in pair(study.every.sales, values).listed.items()} == {
        "the parcel is not in parcels.csv": [5, 6],
        "the parcel has several values in parcels.csv": [3],
    }
    assert population.values[population.parcels].tolist() == [1, 2, 3, 4, 7, 8]
    with pytest.raises(AppraisalError, match=r"No sale's parcel is in parcels\.csv"):
        matched(study, parcels(roll.assign(pid="x"))).values(study.every.sales)
