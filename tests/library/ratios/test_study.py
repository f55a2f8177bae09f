"""Excluded rows, trimming, groups, time adjustment, and matching sales to parcels."""

import datetime as dt
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from appraisal.errors import AppraisalError
from appraisal.ratios.groupings import group_by_bands, group_by_level
from appraisal.ratios.listing import SalesListing
from appraisal.ratios.pairs import pair_values
from appraisal.ratios.table_study import ratio_study
from appraisal.ratios.time_adjustment import ratio_drift, rebase_prices
from appraisal.ratios.trimming import TRIMMED, OutlierTrim
from appraisal.tables.column import Column
from tests.support.ratios import AS_OF, make_population, make_study, match_parcels, simulate_town
from tests.support.tables import select_sample, table

GAPPY_SALES = "v,p,g\n90,100,a\n0,100,a\n,100,a\n110,100,A\n100,0,b\n80,100,\n70,,b\n"


def test_rows_without_a_ratio_are_counted_and_listed():
    pairs = ratio_study(table(GAPPY_SALES), "v", "p").pairs
    reasons = {8: "p is blank", 6: "p is zero or less", 4: "v is blank", 3: "v is zero or less"}
    assert {
        omission.first_rows[0]: omission.reason for omission in pairs.sales.omissions
    } == reasons
    file = io.BytesIO()
    SalesListing.from_pairs(pairs).write_csv(file)
    listing = pd.read_csv(io.BytesIO(file.getvalue()), index_col="Row")
    assert listing["Reason left out"].dropna().to_dict() == reasons
    assert listing["Ratio"].dropna().to_dict() == {2: 0.9, 5: 1.1, 7: 0.8}


def test_sales_with_a_blank_are_the_last_group():
    study = ratio_study(table(GAPPY_SALES), "v", "p")
    grouping = study.grouping("levels:g")
    assert ([name.lower() for name in grouping.names], grouping.nonblank_count) == (
        ["a", "(blank)"],
        1,
    )
    assert [group["median"][0] for group in study.by_group(grouping)] == [1, 0.8]


def test_a_value_that_is_not_a_number_is_refused_with_its_row():
    rows = "".join(["v,p\n", *("90,100\n" for _ in range(10)), '"12,5OO",100\n'])
    with pytest.raises(AppraisalError, match=r'Row 12: "12,5OO" in v is not a number'):
        ratio_study(table(rows), "v", "p")


def test_trimming_is_disclosed_and_the_untrimmed_statistics_are_available():
    town = simulate_town(200)
    town.loc[:2, "assessed"] *= 4
    town.loc[3, "assessed"] /= 4
    study = make_study(town, trim=OutlierTrim(3, use_logs=True))
    assert sorted(study.pairs.excluded[TRIMMED]) == [0, 1, 2, 3]
    assert study.untrimmed == make_study(town).overall
    assert study.overall == make_study(town[4:]).overall
    assert "4 of 200 sales (2.0%). The rule trims log ratios over 3" in study.disclosure()
    assert "Nothing is trimmed" in make_study(town).disclosure()


@given(st.integers(0, 10_000), st.integers(1, 300), st.booleans(), st.sampled_from([0.05, 0.1]))
def test_trimming_respects_its_cap_and_treats_equal_ratios_alike(seed, size, use_logs, cap):
    ratios = np.exp(np.random.default_rng(seed).standard_t(2, size).clip(-9, 9).round(0) / 3)
    trimmed = OutlierTrim(1.5, use_logs, cap).outliers(ratios)
    x = np.log(ratios) if use_logs else ratios
    q1, q3 = np.percentile(x, [25, 75])
    beyond_fence = (x < q1 - 1.5 * (q3 - q1) - 1e-9) | (x > q3 + 1.5 * (q3 - q1) + 1e-9)
    assert trimmed.sum() <= cap * size + 1e-9
    assert not set(ratios[trimmed]) & set(ratios[~trimmed])
    assert not np.any(trimmed & (x >= q1) & (x <= q3))
    assert beyond_fence.sum() > cap * size / 2 or trimmed[beyond_fence].all()


@given(st.lists(st.one_of(st.integers(1, 12), st.none()), min_size=1, max_size=80))
def test_bands_hold_every_row_and_never_separate_equal_numbers(numbers):
    bands = group_by_bands(Column("x", "number", np.array(numbers, float)))
    assert np.all(np.bincount(bands.codes, minlength=len(bands.names)) > 0)
    for number, code in zip(numbers, bands.codes, strict=True):
        ends = bands.names[code].split(" to ")
        assert ends == ["(blank)"] if number is None else int(ends[0]) <= number <= int(ends[-1])
    assert len(set(zip(numbers, bands.codes, strict=True))) == len(set(numbers))


def test_the_standard_groupings_match_pandas():
    town = simulate_town()
    study, ratios = make_study(town), town.assessed / town.price
    for key, groups in {
        "neighborhood": town.nbhd,
        "decile": pd.qcut(town.price + town.assessed / ratios.median(), 10),
        "quarter": town.sold.dt.to_period("Q"),
        "age": pd.cut(2024 - town.year_built, [0, 5, 10, 20, 30, 50, 75, 100, 999], right=False),
    }.items():
        medians = [group["median"][0] for group in study.by_group(study.grouping(key))]
        assert medians == pytest.approx(ratios.groupby(groups).median().tolist()), key
    assert study.grouping("quarter").names[:2] == ("2023 Q1", "2023 Q2")
    assert {"size", "age", "month"} <= study.standard_groupings().keys()


def test_too_many_groups_are_refused():
    with pytest.raises(AppraisalError, match="pin makes 20,001 groups, and the limit is 20,000"):
        group_by_level(Column("pin", "number", np.arange(20_001.0)))


@pytest.fixture(scope="module")
def rising_market():
    """Prices rise 1% a month, and the values are right for January 2024."""
    town = simulate_town(1500, noise=0.03)
    months = (town.sold.dt.year - 2024) * 12 + town.sold.dt.month - 1
    return town.assign(price=town.price * 1.01**months)


def test_a_drift_in_the_ratios_is_measured(rising_market):
    assert ratio_drift(make_study(rising_market).pairs) == (pytest.approx(-0.99, abs=0.1), 23)


def test_the_ratio_trend_removes_the_drift(rising_market):
    pairs = make_study(rising_market, time="trend", as_of=AS_OF).pairs
    assert ratio_drift(pairs) is None
    assert pairs.median == pytest.approx(1, abs=0.01)


def test_prices_are_rebased_to_any_date_within_the_index(rising_market):
    sales = select_sample(rising_market, time={"method": "rate", "rate": 1})
    factors = rebase_prices(sales, dt.date(2024, 1, 15)).time_factors
    sold_a_year_before = (rising_market.sold.dt.strftime("%Y-%m") == "2023-01").to_numpy()
    assert factors[sold_a_year_before] == pytest.approx(1.1268, abs=1e-4)
    with pytest.raises(AppraisalError, match="no factor for March 2030"):
        rebase_prices(sales, dt.date(2030, 3, 1))


def test_sales_outside_the_study_period_are_counted():
    town = simulate_town()
    (omission,) = make_study(town, first_sale=AS_OF).pairs.sales.omissions
    assert omission.reason == "sold before January 1, 2024"
    assert omission.count == (town.sold < "2024").sum()


PARCEL_IDS = ["007", "7", "0012", "013", "013", "14", "14", "15", None]
PARCELS = pd.DataFrame({"pid": PARCEL_IDS, "assessed": [1.0, 2, 3, 4, 4, 5, 6, 7, 8]})


def test_sales_match_parcels_despite_lost_zeros_but_never_by_a_guess():
    study = make_study(simulate_town(7).assign(pid=["007", "12", "013", "14", "0015", "99", None]))
    values = match_parcels(study, make_population(PARCELS)).sale_values(study.pairs.sales)
    np.testing.assert_array_equal(values.amounts, [1, 3, 4, np.nan, 7, np.nan, np.nan])
    excluded = pair_values(study.pairs.sales, values).excluded
    assert {reason: sorted(rows) for reason, rows in excluded.items()} == {
        "the parcel is not in parcels.csv": [5, 6],
        "the parcel has several values in parcels.csv": [3],
    }


def test_a_repeated_parcel_counts_once_unless_its_values_disagree():
    population = make_population(PARCELS)
    assert population.values[population.parcel_rows].tolist() == [1, 2, 3, 4, 7, 8]


def test_parcels_that_match_no_sale_are_refused():
    study = make_study(simulate_town(7))
    with pytest.raises(AppraisalError, match=r"No sale's parcel is in parcels\.csv"):
        match_parcels(study, make_population(PARCELS.assign(pid="x"))).sale_values(
            study.pairs.sales
        )
