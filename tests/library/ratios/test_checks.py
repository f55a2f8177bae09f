"""What a study leaves out by default, what it only remarks on, and its unknown sizes and years."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from appraisal.ratios.checks import REPEATED
from appraisal.ratios.listing import REASON_COLUMN, SalesListing
from appraisal.ratios.sources import ValueSet
from appraisal.ratios.table_study import ratio_study
from appraisal.ratios.trimming import OutlierTrim
from tests.support.ratios import (
    make_population,
    make_study,
    plant_multi_parcel_deeds,
    simulate_town,
)

TOWN = simulate_town(200)


def study(sales, **options):
    return ratio_study(sales, "assessed", "price", **options)


def changed(town, rows, **cells):
    town = town.copy()
    for name, value in cells.items():
        town.loc[rows, name] = value
    return town


def doubtful_rows(sales):
    return [positions.tolist() for positions in study(sales).doubtful.values()]


def test_sound_sales_draw_no_remark():
    assert study(plant_multi_parcel_deeds(TOWN, 0)).remarks() == []


@given(st.integers(0, 1_000), st.integers(0, 20), st.integers(0, 20))
def test_repeats_and_multi_parcel_deeds_change_no_figure_in_any_order(seed, pairs, repeats):
    town = plant_multi_parcel_deeds(TOWN, 2 * pairs)
    sales = pd.concat([town, town.sample(repeats, replace=True, random_state=seed)])
    result = study(sales.sample(frac=1, random_state=seed))
    assert result.overall == study(TOWN[2 * pairs :]).overall
    assert sum(item.count for item in result.omissions) == 2 * pairs + repeats


def test_a_repeated_row_is_listed_with_its_reason_and_named():
    result = study(pd.concat([TOWN, TOWN[5:6]]))
    assert SalesListing.from_pairs(result.pairs).excluded().column(REASON_COLUMN).tolist() == [
        REPEATED
    ]
    assert result.remarks()[0].endswith(": 000005.")


def test_the_default_screens_can_be_turned_off():
    sales = pd.concat([plant_multi_parcel_deeds(TOWN, 10), TOWN[50:53]])
    assert study(sales, default_screens=False).overall.n == 203


def test_the_copy_of_a_sale_that_has_a_value_stays():
    result = study(pd.concat([TOWN[:1].assign(assessed=np.nan), TOWN]))
    assert (result.overall, result.doubtful) == (study(TOWN).overall, {})


def test_a_deed_counts_even_if_its_other_parcel_has_no_value():
    sales = changed(plant_multi_parcel_deeds(TOWN, 2), [1], assessed=np.nan)
    assert study(sales).overall == study(TOWN[2:]).overall


def test_multi_parcel_deeds_are_found_with_no_id_and_no_date():
    sales = plant_multi_parcel_deeds(TOWN, 10)[["deed", "price", "assessed"]]
    assert study(sales).overall == study(TOWN[10:]).overall


def test_a_deed_that_is_spelled_in_two_ways_is_one_deed():
    sales = changed(plant_multi_parcel_deeds(TOWN, 2).astype({"deed": str}), [0], deed="D70001")
    assert study(sales).overall == study(TOWN[2:]).overall


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Unimproved", "vacant"),
        ("WAREHOUSE", "commercial"),
        ("Commercial condo", "commercial"),
        ("Rural homes", "rural"),
        ("Condo", "residential"),
    ],
)
def test_the_class_column_says_which_ranges_suit_the_sales(name, expected):
    assert study(TOWN.assign(property_class=name)).predominant_class() == expected


def test_a_repeat_with_another_value_stays_and_is_doubted():
    assert doubtful_rows(pd.concat([TOWN, TOWN[:1].assign(assessed=9_000)])) == [[200]]


def test_a_repeat_within_a_year_stays_and_is_doubted():
    town = TOWN.assign(sale_year=TOWN.sold.dt.year).drop(columns="sold")
    assert doubtful_rows(pd.concat([town, town[:1]])) == [[200]]


def test_a_repeat_at_an_address_stays_and_is_doubted():
    town = TOWN.assign(address=[f"{n + 1} Elm St" for n in range(200)]).drop(columns="pid")
    assert doubtful_rows(pd.concat([town, town[:1]])) == [[200]]


def test_equal_values_and_prices_with_no_id_are_different_sales():
    sales = pd.concat([TOWN, TOWN])[["sold", "price", "assessed"]]
    assert (study(sales).overall.n, study(sales).remarks()) == (400, [])


def test_parcels_with_their_own_prices_on_one_deed_stay_and_are_doubted():
    assert doubtful_rows(plant_multi_parcel_deeds(TOWN, 2).assign(price=TOWN.price)) == [[0, 1]]


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ({"price": 10}, "Nominal price"),
        ({"year_built": 2025}, "was not there at the sale"),
        ({"sold": pd.Timestamp("2034-05-06")}, "probably mistyped"),
    ],
)
def test_a_doubtful_sale_stays_and_the_figures_without_it_are_given(cells, words):
    result, without = study(changed(TOWN, [3], **cells)), study(TOWN.drop(3)).overall
    warning, figures = result.remarks()
    assert result.overall.n == 200
    assert words in warning
    assert warning.endswith(": 000003.")
    assert result.without_doubtful.prb == pytest.approx(without["prb"].point)
    assert f"the COD {without['cod'].point:.2f}" in figures


def test_a_doubtful_sale_that_is_trimmed_draws_no_remark():
    assert study(changed(TOWN, [3], price=10), trim=OutlierTrim(3)).remarks() == []


def test_an_unreadable_date_does_not_stop_a_study_that_needs_none():
    sales = changed(TOWN.astype({"sold": str}), [3], sold="spring")
    assert study(sales).overall == study(TOWN).overall


@pytest.mark.parametrize(
    ("key", "cells"),
    [("size", {"living_area": 0}), ("size", {"living_area": -1}), ("age", {"year_built": 1196})],
)
def test_unknown_sizes_and_years_are_a_group_of_their_own(key, cells):
    grouping = study(changed(TOWN, [0, 1, 2], **cells)).grouping(key)
    assert grouping.labels == (*study(TOWN[3:]).grouping(key).labels, "(unknown)")
    assert np.bincount(grouping.codes)[-1] == 3


def test_columns_that_a_study_does_not_need_are_not_described():
    dictionary = study(TOWN.assign(owner="Ames", bedrooms=3)).dictionary
    assert not any(name in dictionary for name in ("owner", "bedrooms", "lat"))


def test_a_block_and_a_lot_serve_as_the_id():
    town = TOWN.drop(columns="pid").assign(block=TOWN.index // 10 + 1, lot=TOWN.index % 10 + 1)
    assert study(pd.concat([town, town[:2]])).overall == study(TOWN).overall


def test_unknown_sizes_in_the_parcels_file_form_no_band():
    parcels = changed(TOWN, [0, 1, 2], living_area=0)
    values = ValueSet("new", "assessed", load_parcels=lambda: make_population(parcels))
    grouping = make_study(TOWN[["pid", "sold", "price"]], values=values).grouping("size")
    assert (grouping.title, grouping.labels[-1]) == ("Living area (sq ft)", "(unknown)")


@pytest.mark.parametrize("ids", [("0017", "17"), ("1.10", "01.1"), ("9" * 19, "9" * 18 + "8")])
def test_ids_that_are_equal_only_as_numbers_are_different_parcels(ids):
    sales = pd.concat([TOWN[:1], TOWN[:1]]).assign(pid=ids)
    assert study(sales).overall.n == 2
