import numpy as np
import pandas as pd
import pytest

from appraisal.sales.sample import screen_sales
from appraisal.sales.screen_rules import ResaleScreen
from appraisal.sales.suggestions import suggest_screens
from appraisal.tables.frames import as_table
from appraisal.tables.readers.files import read_table
from tests.support.real_data import real_data_path
from tests.support.screening import default_sample, left_out_by_suggestions
from tests.support.tables import houses


def suggested(name, *screens):
    sample = default_sample(sales := read_table(real_data_path(name)), *screens)
    return {
        item.screen.rule: item for item in suggest_screens(screen_sales(sales, sample), screens)
    }


def test_equal_price_and_date_alone_draw_no_suggestion_on_king():
    king = pd.read_csv(real_data_path("king/kc_house_data.csv"))
    assert king.duplicated(["date", "price"], keep=False).mean() > 0.14
    suggestions = suggested("king/kc_house_data.csv")
    assert suggestions.keys() == {"resales", "built-after", "outliers"}
    assert suggestions["built-after"].count == (king.yr_built > king.date.str[:4].astype(int)).sum()


def test_a_screen_in_force_is_not_suggested_again():
    assert "resales" not in suggested("king/kc_house_data.csv", ResaleScreen())


@pytest.mark.parametrize(
    ("name", "deed"),
    [
        ("vacant/nyc_vacant_land.csv", ("NEIGHBORHOOD",)),
        ("messy/nyc_statenisland_2024.xlsx", ("BOROUGH", "BLOCK")),
        ("messy/florida_broward_SDF16P202501.csv", ("CLERK_NO",)),
        ("messy/loudoun_2023_sales.XLSX", ("INSTRUMENT#",)),
    ],
)
def test_nominal_and_multi_parcel_sales_are_found_in_real_files(name, deed):
    suggestions = suggested(name)
    assert (suggestions["multi-parcel"].screen.deed, suggestions["prices"].screen.minimum) == (
        deed,
        10_000,
    )


def homes(rows=120, **columns):
    return houses(rows).rename(columns={"area": "living_area"}).assign(**columns)


def test_sales_that_are_not_of_homes_draw_a_suggestion():
    classes = ["Residential", "13 CONDOS - ELEVATOR APARTMENTS", "Residential", "22 STORES"]
    left_out = left_out_by_suggestions(homes(PropType=np.resize(classes, 120)))
    assert left_out["codes"] == list(range(3, 120, 4))


def test_a_file_mostly_of_stores_draws_no_suggestion_to_keep_its_homes():
    sales = homes(PropType=np.resize(["Stores", "Offices", "Residential"], 120))
    assert "codes" not in left_out_by_suggestions(sales)


@pytest.mark.parametrize(("lacking", "count"), [(0, 0), (6, 6), (40, 40), (70, 0)])
def test_sales_with_no_floor_area_draw_a_suggestion_unless_they_are_most(lacking, count):
    sales = homes()
    sales.loc[sales.index < lacking, "living_area"] = np.resize([0, np.nan], lacking)
    assert left_out_by_suggestions(sales).get("range", []) == list(range(count))


@pytest.mark.parametrize("none", [0, np.nan])
def test_condominiums_that_never_have_a_floor_area_are_kept(none):
    sales = homes(PropType=np.resize(["One family", "One family", "Condo"], 120))
    sales["living_area"] = sales.living_area.where(sales.PropType != "Condo", none)
    sales.loc[0, "living_area"] = 0
    assert left_out_by_suggestions(sales)["range"] == [0]


def test_an_unknown_year_built_is_not_after_the_sale():
    sales = homes()
    sales.loc[[0, 1, 2], "built"] = [9999, 0, 2040]
    assert left_out_by_suggestions(sales)["built-after"] == [2]


def test_units_of_a_co_op_that_share_an_id_are_not_resales():
    sales = homes(address=[f"{n + 1} Elm Street" for n in range(120)])
    sales.loc[:6, "pid"] = sales.pid[0]
    sales.loc[:6, "sold"] = pd.date_range("2024-01-05", periods=7, freq="10D")
    sales.loc[:6, "address"] = [f"9 Oak Street, {unit}" for unit in "AABCDEF"]
    assert left_out_by_suggestions(sales)["resales"] == [0]


def test_without_a_deed_ties_far_beyond_chance_are_taken_for_one_deed():
    sales = homes()
    sales.loc[10:19, ["nbhd", "sold", "price"]] = sales.loc[:9, ["nbhd", "sold", "price"]].values
    assert left_out_by_suggestions(sales)["multi-parcel"] == list(range(20))


def test_nothing_more_is_suggested_once_all_are_applied():
    table = as_table(lots())
    first = suggest_screens(screen_sales(table, default_sample(table)), ())
    sample = default_sample(table, *(item.screen for item in first))
    assert first
    assert suggest_screens(screen_sales(table, sample), sample.screens) == []


def lots(unit=1):
    """Sixty lots, in two districts of ten small neighborhoods each."""
    sales = houses(60).drop(columns=["area", "lot", "built", "grade"])
    sales = sales.assign(lot_size=np.linspace(4000, 9000, 60), year_built=0, PropType="Vacant")
    sales = sales.assign(nbhd=[f"N{n % 20}" for n in range(60)], district=np.resize([*"AB"], 60))
    sales["price"] = sales.lot_size * np.resize([9, 18, 10, 20, 11, 22], 60)
    sales.loc[0, "PropType"] = "Single family"
    sales.loc[21, ["sold", "price"]] = sales.loc[1, ["sold", "price"]]
    sales.loc[[2, 3], "lot_size"] = [300, 0]
    sales.loc[[4, 5], "year_built"] = [1950, 2030]
    sales.loc[6, "price"] *= 2
    return sales.assign(lot_size=sales.lot_size / unit)


@pytest.mark.parametrize("unit", [1, 10.76, 43_560], ids=["feet", "meters", "acres"])
def test_vacant_land_draws_its_own_suggestions(unit):
    assert left_out_by_suggestions(lots(unit)) == {
        "codes": [0],
        "multi-parcel": [1, 21],
        "range": [2, 3],
        "built-after": [4],
        "outliers": [6],
    }


def test_lots_at_one_price_in_one_month_are_not_taken_for_one_deed():
    sales = lots().assign(sold=lambda f: f.sold.dt.to_period("M").dt.to_timestamp())
    assert "multi-parcel" not in left_out_by_suggestions(sales)


def test_homes_with_a_lot_size_are_not_taken_for_land():
    sales = lots().drop(columns="PropType").assign(baths=2)
    assert left_out_by_suggestions(sales)["built-after"] == [5]


@pytest.mark.parametrize(
    "evidence", [{"use_code": "Single family"}, {"building_value": 200_000}], ids=str
)
def test_homes_in_a_file_with_no_building_columns_are_not_taken_for_land(evidence):
    sales = lots().drop(columns=["PropType", "year_built"]).assign(**evidence)
    assert "range" not in left_out_by_suggestions(sales)  # the rule for slivers
