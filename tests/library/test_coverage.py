"""A model gives no value to a parcel that it does not cover."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from appraisal.approaches.forms import calibrate
from appraisal.dictionary.definitions import ColumnDefinition, DataDictionary
from appraisal.dictionary.meanings import Meaning
from appraisal.dictionary.roles import Roles
from appraisal.evidence.line_items import explain
from appraisal.evidence.parcel import RollParcel, value_one_parcel
from appraisal.preparation.edits import BlankFill, CellCorrection, ComputedColumn
from appraisal.roll.office_rules import RollRules
from appraisal.roll.plan import ClassPlan, RollPlan
from appraisal.sales.class_screen import ClassScreen
from appraisal.sales.screen_rules import CodesScreen, ConditionScreen, RangeScreen
from appraisal.serialization import from_data, to_data
from appraisal.tables.frames import as_table
from appraisal.valuation.values import value, write_values
from tests.support.rolls import InMemoryRoll
from tests.support.tables import houses, houses_and_vacant_lots, make_specification

HOUSES_ONLY = "use = 'Single family'"
WITH_PRIOR = Roles(id=("pid",), prior_value="worth")


def town(size=180):
    """Every third parcel is a shop, and every fifth sale is not valid."""
    frame = houses(size).rename(columns={"area": "living_area", "built": "year_built"})
    return frame.assign(
        use=np.resize(["Single family", "Single family", "Shop"], size),
        validity=np.resize(list("YYYYN"), size),
        style=np.resize(["Ranch", "Cape", "Ranch", "Ranch"], size),
        worth=frame.price.round(),
    )


def model_of(sales, terms=("living_area",), **settings):
    return calibrate(sales, replace(make_specification(*terms), **settings)).model


def unvalued(model, parcels):
    return (value(model, parcels).status == "unvalued").tolist()


def remarks_on(model, parcels):
    return " ".join(write_values(model, [as_table(parcels)], io.BytesIO())[1])


@pytest.mark.parametrize(
    "settings",
    [
        {"keep": HOUSES_ONLY},
        {"keep": "use <> 'Shop'"},
        {"keep": f"{HOUSES_ONLY} and validity = 'Y' and price > 150000 and living_area < 3000"},
        {"keep": "not (use = 'Shop' or validity = 'N')"},
        {"keep": f"({HOUSES_ONLY} and price > 1) or (use = 'Duplex' and living_area > 9)"},
        {"screens": (ConditionScreen(keep=HOUSES_ONLY),)},
        {"screens": (CodesScreen(column="use", valid=("Single family",)),)},
        {"screens": (ClassScreen(name="Houses", keep=HOUSES_ONLY),)},
        {"keep": "home = 1", "edits": (ComputedColumn(column="home", expression=HOUSES_ONLY),)},
    ],
)
def test_a_model_of_houses_leaves_just_the_shops_unvalued(settings):
    assert unvalued(model_of(town(), **settings), town()) == (town().use == "Shop").tolist()


def test_an_uncovered_parcels_only_reason_is_its_class():
    parcels = town().assign(living_area=90_000)
    assert value(model_of(town(), keep=HOUSES_ONLY), parcels).reason[2] == (
        "use is Shop, and the model is only for parcels where use = 'Single family'"
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"keep": "validity = 'Y'"},
        {"keep": "price > 200000 and year(sold) = 2023"},
        {"keep": "living_area > 1000 and year_built <> 1950 and not isblank(style)"},
        {"keep": "price / living_area > 120"},
        {"keep": "pid <> '000004'"},
        {"keep": "style = 'Ranch' or validity = 'Y'"},
        {"screens": (CodesScreen(column="validity", valid=("Y",)),)},
        {"screens": (RangeScreen(column="living_area", maximum=3000),)},
        {"keep": "dear = 1", "edits": (ComputedColumn(column="dear", expression="price > 2e5"),)},
    ],
)
def test_conditions_on_the_sale_and_trims_leave_no_parcel_unvalued(settings):
    assert not any(unvalued(model_of(town(), **settings), town()))


def test_a_class_may_be_a_range_of_sizes():
    screen = ClassScreen(name="Small houses", keep="coalesce(living_area < 2000, 0)")
    too_large = town().living_area >= 2000
    assert unvalued(model_of(town(), screens=(screen,)), town()) == too_large.tolist()


def test_a_parcel_with_a_blank_class_is_not_covered():
    parcels = town()
    parcels.loc[0, "use"] = None
    assert unvalued(model_of(town(), keep=HOUSES_ONLY), parcels)[:2] == [True, False]


def test_parcels_with_no_class_column_are_valued_for_review():
    values = value(model_of(town(), keep=HOUSES_ONLY), town().drop(columns="use"))
    assert values.value.notna().all() and set(values.status) == {"review"}
    assert "The file has no use" in values.reason[0]


def test_parcels_that_lack_another_column_of_a_condition_get_a_remark():
    model, parcels = model_of(town(), keep="style = 'Ranch'"), town().drop(columns="style")
    assert value(model, parcels).status[0] == "ok"
    assert "The file has no style" in remarks_on(model, parcels)


def test_a_class_that_never_sold_needs_review_even_with_no_condition():
    values = value(model_of(town().query("use != 'Shop'")), town())
    assert values.status[:3].tolist() == ["ok", "ok", "review"]


@pytest.mark.parametrize("nothing", [0, np.nan])
def test_a_parcel_with_no_area_and_no_year_built_is_not_filled_into_a_house(nothing):
    model = model_of(town(), edits=(BlankFill(column="living_area", value="1500"),))
    parcels = town().astype({"year_built": float})
    parcels.loc[0, ["living_area", "year_built"]] = nothing
    parcels.loc[1, "living_area"] = nothing
    values = value(model, parcels)
    assert values.status[:2].tolist() == ["unvalued", "review"]
    assert values.reason[0].startswith("It has no living_area and no year_built")


def test_a_model_fitted_to_vacant_lots_too_covers_them():
    sales = houses_and_vacant_lots()
    assert not any(unvalued(model_of(sales, ("living_area", "lot_area")), sales))


def test_a_market_model_does_not_cover_parcels_for_which_its_sales_were_blank_too():
    sales = town().astype({"year_built": float})
    sales.loc[:29, ["living_area", "year_built"]] = np.nan
    model = calibrate(sales, make_specification("living_area", "lot", form="market")).model
    assert unvalued(model, sales) == [True] * 30 + [False] * 150


def roll_of(model, where="", **rules):
    classes = [ClassPlan(model=0, where=where)]
    return InMemoryRoll(model, town(), classes, WITH_PRIOR, **rules)


def test_in_a_roll_an_uncovered_parcel_keeps_its_prior_value_for_review():
    draft = roll_of(model_of(town(), keep=HOUSES_ONLY))
    shops = draft.frame[town().use == "Shop"]
    assert (shops.value == shops.prior).all() and set(shops.status) == {"review"}
    items = RollParcel.load(draft.roll, 3).items
    assert [(item.term, item.amount) for item in items] == [
        ("Its prior value, kept", town().worth[2])
    ]


def test_a_roll_can_leave_uncovered_parcels_unvalued():
    draft = roll_of(model_of(town(), keep=HOUSES_ONLY), if_not_covered="unvalued")
    assert draft.totals.counts["unvalued"] == 60


@pytest.mark.parametrize(
    "choice", [{"where": "use in ('Shop', 'Single family')"}, {"if_not_covered": "model"}]
)
def test_a_model_that_was_chosen_for_another_class_values_it_for_review(choice):
    model = model_of(town(), keep=HOUSES_ONLY)
    shop = roll_of(model, **choice).frame.iloc[2]
    as_house = value(model, town().assign(use="Single family")).value[2]
    assert (shop.value, shop.status) == (as_house, "review")


def test_a_new_parcel_whose_class_is_not_given_is_valued_for_review():
    model = model_of(town(), keep=HOUSES_ONLY)
    roll = roll_of(model, columns=model.specification.columns).roll
    assert value_one_parcel(roll, None, {"living_area": "1500"}).entry.status == "review"
    assert value_one_parcel(roll, None, {"living_area": "1500", "use": "Shop"}).entry.value is None


def test_a_land_model_of_vacant_lots_values_the_land_under_houses():
    sales = houses_and_vacant_lots()
    models = [
        model_of(sales, ("living_area", "lot_area"), keep="property_class = 'House'"),
        model_of(sales, ("lot_area",), keep="property_class = 'Vacant land'"),
    ]
    house = InMemoryRoll(models, sales, [ClassPlan(model=0, land_model=1)]).frame.iloc[1]
    assert house.land == pytest.approx(20_000 + 4 * sales.lot_area[1], rel=0.05)


def version_1_model():
    model = model_of(town(), keep=HOUSES_ONLY)
    return replace(model, basis=replace(model.basis, coverage=None))


def test_a_version_1_model_keeps_its_values():
    assert value(version_1_model(), town()).status[2] == "review"


def test_in_a_new_roll_a_version_1_model_covers_only_the_classes_that_sold():
    shop = roll_of(version_1_model()).frame.iloc[2]
    assert (shop.value, shop.status) == (shop.prior, "review")


def test_a_version_1_plan_has_no_coverage_and_no_thresholds():
    stored = to_data(RollPlan(classes=(ClassPlan(model=0),)))
    stored["rules"] = {"blank": "unvalued", "buildings": "review"}
    rules = from_data(RollPlan, stored).rules
    assert (rules.if_not_covered, rules.max_rise, rules.max_fall) == ("model", None, None)
    assert from_data(RollRules, to_data(rules)) == rules


@pytest.mark.parametrize("form", ["additive", "market"])
def test_parcels_without_the_models_id_go_by_row(form):
    model = calibrate(town(), make_specification("living_area", form=form)).model
    parcels = town().drop(columns="pid")
    values = value(model, parcels)
    assert values.row.tolist() == list(range(1, 181)) and values.value.notna().all()
    assert explain(model, parcels).amount.sum() == values.value[0]
    assert "The file has no pid" in remarks_on(model, parcels)


def test_parcels_with_an_id_of_their_own_go_by_it():
    dictionary = DataDictionary((ColumnDefinition(name="apn", meaning=Meaning.PARCEL_ID),))
    parcels = town().rename(columns={"pid": "apn"})
    values = value(model_of(town()), parcels, dictionary=dictionary.with_id(["apn"]))
    assert values.apn.tolist() == parcels.apn.tolist()


def correction_of(parcel):
    old = f"{town().living_area[0]:.0f}"
    return CellCorrection(column="living_area", parcel=parcel, old=old, new="3000")


def test_a_correction_by_row_number_is_not_made_to_another_file():
    model = model_of(town().drop(columns="pid"), id=(), edits=(correction_of("Row 1"),))
    twins = pd.concat([town().head(1)] * 2, ignore_index=True)
    assert value(model, twins).value.nunique() == 1
    assert "1 correction" in remarks_on(model, twins)


def test_corrections_and_overrides_follow_their_parcels_into_a_reordered_file():
    model = model_of(town(), edits=(correction_of("000000"),))
    first = InMemoryRoll(model, town())
    first.override("value", [2], 77_000)
    second = InMemoryRoll(model, town().sample(frac=1, random_state=1).reset_index(drop=True))
    parcels = first.overrides[0]["parcel"].combine_chunks()
    moved = second.roll.reapply_overrides(parcels, first.overrides).after.to_pylist()
    assert [(entry["parcel"], entry["value"]) for entry in moved] == [("000001", 77_000)]
    corrected = value(model, town().head(1).assign(living_area=3000)).value[0]
    assert second.frame.set_index("parcel").value["000000"] == corrected
