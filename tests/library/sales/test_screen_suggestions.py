from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from appraisal.dictionary.roles import Roles
from appraisal.sales.roles import suggest_roles
from appraisal.sales.sample import SampleDefinition, screen_sales
from appraisal.sales.screen_rules import ResaleScreen
from appraisal.sales.suggestions import suggest_screens
from appraisal.tables.frames import as_table
from appraisal.tables.profile import profile_table
from appraisal.tables.readers.files import read_table
from tests.support.real_data import real_data_path
from tests.support.tables import houses, make_specification


def suggested(name, *screens):
    sales = read_table(real_data_path(name))
    roles = suggest_roles(profile_table(sales))
    sample = SampleDefinition(
        id=roles.id_expressions,
        price=f"[{roles.price}]",
        date=roles.date_expression,
        screens=screens,
    )
    screening = screen_sales(sales, sample)
    assert screens or screening.passed.all()
    return {item.screen.rule: item for item in suggest_screens(screening, screens, roles)}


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


def test_sales_that_are_not_of_homes_draw_a_suggestion_unless_they_are_most():
    def class_screens(classes):
        sales = as_table(houses().assign(PropType=np.resize(classes, 120)))
        suggestions = suggest_screens(
            screen_sales(sales, SampleDefinition(price="price")), (), Roles()
        )
        return [
            (item.screen.valid, item.count) for item in suggestions if item.screen.rule == "codes"
        ]

    mixed = ["Residential", "Condominium", "Residential", "Commercial"]
    assert class_screens(mixed) == [(("Residential", "Condominium"), 30)]
    assert class_screens(["Vacant Land", "Vacant Land", "Residential"]) == []


@pytest.mark.parametrize(("lacking", "counts"), [(0, []), (6, [6]), (40, [])])
def test_a_few_sales_with_no_floor_area_draw_a_suggestion(lacking, counts):
    sales = houses().rename(columns={"area": "living_area"})
    sales.loc[sales.index < lacking, "living_area"] = np.resize([0, np.nan], lacking)
    suggestions = suggest_screens(
        screen_sales(as_table(sales), SampleDefinition(price="price")), (), Roles()
    )
    assert [item.count for item in suggestions if item.screen.rule == "range"] == counts


def lots(unit=1):
    """Sixty lots, in two districts of ten small neighborhoods each."""
    sales = houses(60).drop(columns=["area", "lot", "built", "grade"])
    sales = sales.assign(lot_size=np.linspace(4000, 9000, 60), year_built=0, PropType="Vacant")
    sales = sales.assign(nbhd=[f"N{n % 20}" for n in range(60)], district=np.resize([*"AB"], 60))
    sales["price"] = sales.lot_size * np.resize([9, 90, 10, 100, 11, 110], 60)
    sales.loc[0, "PropType"] = "Residential"
    sales.loc[21, ["sold", "price"]] = sales.loc[1, ["sold", "price"]]
    sales.loc[[2, 3], "lot_size"] = [300, 0]
    sales.loc[[4, 5], "year_built"] = [1950, 2030]
    sales.loc[6, "price"] *= 2
    return sales.assign(lot_size=sales.lot_size / unit)


def left_out_by_suggestions(sales):
    sample = make_specification()
    roles = Roles(neighborhood="nbhd")
    rules = [
        item.screen for item in suggest_screens(screen_sales(as_table(sales), sample), (), roles)
    ]
    verdicts = screen_sales(as_table(sales), replace(sample, screens=tuple(rules))).excluded_by
    return {
        rule.rule: np.flatnonzero(verdicts == index).tolist() for index, rule in enumerate(rules)
    }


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
