"""A roll's plan, its property classes, and the office's rules."""

from dataclasses import replace
from decimal import ROUND_FLOOR, ROUND_HALF_UP, Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, strategies as st

from appraisal.dictionary.roles import Roles
from appraisal.errors import AppraisalError
from appraisal.evidence.parcel import RollParcel
from appraisal.roll.areas import total_by_neighborhood
from appraisal.roll.office_rules import BuildingRule, RollRules, RoundingTier
from appraisal.roll.plan import ClassPlan, RollPlan
from appraisal.roll.rules import assessed_values, round_by_tiers
from appraisal.roll.schema import LEDGER_SCHEMA
from appraisal.roll.worksheet import RuleCause
from appraisal.serialization import from_data, to_data
from appraisal.valuation.values import chunk_size_multiple
from tests.support.rolls import (
    ALL_ROLES,
    QUARTER_LAND,
    TIERS,
    InMemoryRoll,
    basic_run,
    houses_with_coordinates,
    model_sales,
    model_values,
)
from tests.support.tables import fit, houses

FORMS = {
    "additive": {},
    "multiplicative": {"form": "multiplicative"},
    "hybrid": {"form": "hybrid"},
    "grouped": {"group_by": "grade"},
    "per foot": {"price": "price / area"},
}


@pytest.fixture(scope="module")
def run():
    return basic_run()


def test_each_class_is_valued_by_its_model_and_other_parcels_are_unvalued(run):
    land, parcels = fit(houses().eval("price = lot * 3"), "lot").model, houses(12)
    parcels["use"] = ["Vacant", "House", None, "Shop"] * 3
    classes = [
        ClassPlan(model=1, where="use = 'vacant'"),
        ClassPlan(model=0, where="use = 'House'"),
    ]
    frame = InMemoryRoll([run.model, land], parcels, classes).frame
    expected = [model_values(model, parcels) for model in (land, run.model)]
    np.testing.assert_array_equal(
        frame.value, np.select([parcels.use == "Vacant", parcels.use == "House"], expected, np.nan)
    )
    assert frame.reason[2:4].tolist() == ["use is blank", "No model is assigned to it"]


def test_a_typical_sale_has_the_median_number_and_the_most_common_level(run):
    typical = model_sales(run, houses()).typical_cells
    assert (typical["nbhd"], float(typical["area"])) == ("North", np.sort(houses().area)[59])


@pytest.mark.parametrize("fallback", ["unvalued", "typical", "prior"])
@pytest.mark.parametrize(
    ("rule", "name", "cell"), [("if_blank", "area", None), ("if_unknown_level", "nbhd", "New")]
)
def test_a_blank_or_an_unknown_level_gets_just_the_rule_chosen(run, fallback, rule, name, cell):
    parcels, typical = houses_with_coordinates(4), model_sales(run, houses()).typical_cells
    usual = parcels.assign(**{name: houses()[name].dtype.type(typical[name])})
    parcels.loc[0, name] = cell
    parcels.loc[1, ["area", "nbhd"]] = [None, "New"]
    frame = InMemoryRoll(
        run.model, parcels, roles=ALL_ROLES, typical={0: typical}, **{rule: fallback}
    ).frame
    expected = {"typical": model_values(run.model, usual)[0], "prior": parcels.price[0]}
    np.testing.assert_equal(frame.value[0], expected.get(fallback, np.nan))
    assert frame.status[:2].tolist() == [
        "review" if fallback in expected else "unvalued",
        "unvalued",
    ]
    assert frame.reason[0].startswith(name)


@given(st.integers(1, 3_000_000), st.booleans())
def test_rounding_agrees_with_decimal_arithmetic(amount, down):
    rules = RollRules(tiers=(RoundingTier(500, 50), RoundingTier(100_000, 1000)), round_down=down)
    step = max(step for start, step in [(0, 1), (500, 50), (100_000, 1000)] if amount >= start)
    steps = (Decimal(amount) / step).quantize(1, ROUND_FLOOR if down else ROUND_HALF_UP)
    assert round_by_tiers(np.array([amount], float), rules)[0] == steps * step


@given(st.integers(1, 3_000_000), st.integers(1, 10_000))
def test_the_assessment_level_agrees_with_decimal_arithmetic(amount, basis_points):
    rules = RollRules(assessment_level=basis_points / 10_000)
    exact = (Decimal(amount) * basis_points / 10_000).quantize(1, ROUND_HALF_UP)
    assert assessed_values(np.array([amount], float), rules)[0] == exact


@pytest.fixture
def pairs_of_buildings():
    """Two different buildings; two identical ones; two with a blank in one; a single house."""
    parcels = houses().iloc[[0, 1, 2, 2, 3, 4, 5]].reset_index(drop=True)
    parcels.loc[5, "area"] = None
    return parcels.assign(pid=list("aabbccd"))


def test_a_parcels_buildings_are_added_up_with_its_land_once(run, pairs_of_buildings):
    frame = InMemoryRoll(run.model, pairs_of_buildings, QUARTER_LAND, buildings="together").frame
    alone = model_values(run.model, pairs_of_buildings)
    less, more = sorted(alone[:2])
    totals = frame.groupby("parcel")[["value", "land"]].sum()
    assert totals.value.tolist() == [more + less - np.floor(less / 4 + 0.5), alone[2], 0, alone[6]]
    assert totals.land["a"] == np.floor(more / 4 + 0.5)
    assert frame.cause[2] == RuleCause.ROW_WITH_SAME_VALUE
    assert frame.status.tolist() == ["ok", "ok", "review", "ok", "unvalued", "unvalued", "ok"]


def test_an_override_of_a_parcel_with_several_buildings_counts_once(run, pairs_of_buildings):
    draft = InMemoryRoll(run.model, pairs_of_buildings, QUARTER_LAND, buildings="together")
    draft.override("value", [6], 99_000)
    assert (draft.frame.value[4:6].sum(), set(draft.frame.status[4:6])) == (99_000, {"ok"})


def test_an_override_scales_the_land_of_a_parcel_with_several_buildings(run, pairs_of_buildings):
    draft = InMemoryRoll(run.model, pairs_of_buildings, QUARTER_LAND, buildings="together")
    before = draft.frame[["value", "land"]][:2].sum()
    draft.override("value", [1], before.value // 4)
    assert draft.frame.land[:2].sum() == pytest.approx(before.land / 4, abs=1)


def parcels_with_buildings():
    """A house and a cottage; a house and an empty record; a near repeat; a house with a blank."""
    areas = [900, 2400, 0, 1500, 1800, 1800, 2600, 900, 2000]
    parcels = houses(9).assign(pid=list("aabbccdde"), area=areas, nbhd="North", lot=8000.0)
    parcels.loc[[0, 5, 6], "lot"] = [160_000, 8100, np.nan]
    return parcels


def test_the_largest_building_alone_gives_its_parcel_one_value_for_review(run):
    draft = InMemoryRoll(
        run.model, parcels_with_buildings(), buildings=BuildingRule.LARGEST_ONLY, size_column="area"
    )
    alone = model_values(run.model, parcels_with_buildings())
    frame = draft.frame
    assert alone[0] > alone[1]  # so the largest is not the most valuable
    assert frame.value.dropna().to_dict() == {1: alone[1], 3: alone[3], 5: alone[5], 8: alone[8]}
    assert frame.status[[1, 3, 5, 6, 7, 8]].tolist() == [*["review"] * 3, *["unvalued"] * 2, "ok"]
    assert "its main row, 2" in frame.reason[0] and frame.risk[0] == 0 < frame.risk[1]
    assert RollParcel.load(draft.roll, 1).rule_items[0].term.startswith("Left out")


def test_the_other_buildings_floor_area_is_valued_with_the_largest(run):
    roles = Roles(id=("pid",), prior_value="worth")
    parcels = parcels_with_buildings().assign(worth=100_000)
    draft = InMemoryRoll(
        run.model, parcels, roles=roles, buildings="area", size_column="area", max_rise=None
    )
    alone = model_values(run.model, parcels)
    whole = model_values(run.model, parcels.assign(area=2400 + 900))[1]
    assert draft.frame.value.dropna().to_dict() == {1: whole, 3: alone[3], 5: alone[5], 8: alone[8]}
    assert draft.frame.cause[[1, 3]].tolist() == [RuleCause.AREA_ADDED, RuleCause.MAIN_ROW_ONLY]
    assert RollParcel.load(draft.roll, 2).rule_items[0].amount == whole - alone[1]
    totals = draft.totals
    assert (totals.counts["ok"], totals.counts["review"], totals.sums["prior"]) == (1, 3, 400_000)


def test_editing_a_smaller_building_revalues_the_main_row(run):
    draft = InMemoryRoll(
        run.model, parcels_with_buildings(), buildings=BuildingRule.ADD_AREA, size_column="area"
    )
    draft.edit(1, area="1000")
    assert (
        draft.frame.value[1]
        == model_values(run.model, parcels_with_buildings().assign(area=3400))[1]
    )


def test_an_empty_or_repeated_building_is_not_added_and_the_parcel_is_for_review(run):
    frame = InMemoryRoll(
        run.model, parcels_with_buildings(), QUARTER_LAND, buildings="together", size_column="area"
    ).frame
    alone = model_values(run.model, parcels_with_buildings())
    added = alone[1] + alone[0] - np.floor(alone[0] / 4 + 0.5)
    assert frame.value.dropna().to_dict() == {1: added, 3: alone[3], 5: alone[5], 8: alone[8]}
    assert frame.reason[3] == "Another of its rows has no area, and is not counted"
    assert frame.reason[5] == "Another of its rows has the same area, and is not counted again"


def test_a_kept_prior_value_has_the_stated_share_of_land_whatever_its_buildings(run):
    parcels = houses(2).assign(pid="a", worth=400_000, area=[2000, None])
    roles = Roles(id=("pid",), prior_value="worth")
    frame = InMemoryRoll(
        run.model, parcels, QUARTER_LAND, roles, buildings="together", if_blank="prior"
    ).frame
    assert (frame.value.sum(), frame.land.sum()) == (400_000, 100_000)


def test_cards_keep_their_values_and_the_main_one_has_the_land(run):
    parcels = houses(3).assign(pid=list("aab"), card=[1, 2, 1])
    frame = InMemoryRoll(
        run.model, parcels, QUARTER_LAND, Roles(id=("pid", "card")), buildings="cards"
    ).frame
    alone = model_values(run.model, parcels)
    land, secondary = np.floor(alone / 4 + 0.5), np.arange(3) == alone[:2].argmin()
    assert frame.value.tolist() == (alone - land * secondary).tolist()
    assert frame.land.tolist() == (land * ~secondary).tolist()


def test_identical_units_get_their_median(run):
    parcels = houses(7).assign(plan=["A", "a", "A", "B", "B", None, None])
    alone = model_values(run.model, parcels)
    frame = InMemoryRoll(run.model, parcels, identical_columns=("plan",)).frame
    medians = [np.median(alone[:3])] * 3 + [np.floor(alone[3:5].mean() + 0.5)] * 2
    assert frame.value.tolist() == [*medians, *alone[5:]]
    assert (frame.reason.notna() & (frame.by_identical.abs() > alone / 10)).any()


def test_land_comes_from_a_land_model_and_never_exceeds_the_value(run):
    land, parcels = fit(houses().eval("price = lot * 9"), "lot").model, houses()
    frame = InMemoryRoll([run.model, land], parcels, [ClassPlan(model=0, land_model=1)]).frame
    assert frame.land.tolist() == np.minimum(parcels.lot * 9, frame.value).tolist()
    over = frame.reason.fillna("").str.contains("land model gives more")
    assert 0 < over.sum() == np.sum(parcels.lot * 9 > frame.value)


@pytest.mark.parametrize("form", FORMS)
def test_line_items_total_every_parcels_value_under_every_rule(form):
    run, parcels = (
        fit(houses(400), "area", "lot", "category(nbhd)", **FORMS[form]),
        houses_with_coordinates(40),
    )
    parcels["plan"] = np.arange(40) // 2
    parcels.loc[[1, 2], "pid"] = "000000"
    parcels.loc[10, "area"], parcels.loc[11, "nbhd"], parcels.loc[12, "lot"] = None, "New", None
    draft = InMemoryRoll(
        run.model,
        parcels,
        QUARTER_LAND,
        ALL_ROLES,
        {0: model_sales(run, houses(400)).typical_cells},
        if_blank="prior",
        if_unknown_level="typical",
        buildings="together",
        identical_columns=("plan",),
        tiers=TIERS,
        minimum=230_000,
        assessment_level=0.35,
    )
    draft.override("factor", list(range(5, 30)), 0.93)
    draft.override("value", [13, 20], 123_457)
    first_words = set()
    for row in range(1, 41):
        parcel = RollParcel.load(draft.roll, row)
        assert sum(item.amount for item in parcel.items) == (parcel.entry.value or 0)
        first_words |= {item.term.split()[0] for item in parcel.rule_items}
    assert first_words == {"Its", "Valued", "To", "Appraiser's", "Rounded", "Raised"}
    valued = draft.frame.dropna(subset="value")
    assert (valued.land + valued.building).equals(valued.value)


@pytest.mark.parametrize(
    ("classes", "roles", "rules", "message"),
    [
        ([ClassPlan(model=0), ClassPlan(model=0)], ALL_ROLES, {}, "Say which parcels"),
        ([ClassPlan(model=0, where="klass = 1")], ALL_ROLES, {}, 'no column "klass"'),
        (None, replace(ALL_ROLES, prior_value=""), {"if_blank": "prior"}, "prior value role"),
        (QUARTER_LAND, ALL_ROLES, {"buildings": "cards"}, "a parcel and then a card"),
        (None, ALL_ROLES, {"buildings": "together"}, "must know its land value"),
        (None, ALL_ROLES, {"tiers": (RoundingTier(5, 1), RoundingTier(5, 10))}, "must start above"),
    ],
)
def test_a_plan_that_cannot_work_is_refused(run, classes, roles, rules, message):
    with pytest.raises(AppraisalError, match=message):
        InMemoryRoll(run.model, houses_with_coordinates(3), classes, roles, **rules)


@pytest.mark.parametrize(
    ("rule", "buildings", "main_only", "add_area"),
    [
        (BuildingRule.ADD_AREA, "together", True, True),
        (BuildingRule.LARGEST_ONLY, "together", True, False),
        (BuildingRule.ADD_VALUES, "together", False, False),
        (BuildingRule.EACH_CARD, "cards", False, False),
        (BuildingRule.EVERY_ROW, "review", False, False),
    ],
)
def test_the_building_rule_is_stored_as_the_first_release_stored_it(
    rule, buildings, main_only, add_area
):
    plan = RollPlan(
        classes=tuple(QUARTER_LAND),
        roles=Roles(id=("pid", "card")),
        rules=RollRules(building_rule=rule),
    )
    stored = to_data(plan)
    first_release = {
        "blank": "unvalued",
        "unseen": "unvalued",
        "buildings": buildings,
        "main_only": main_only,
        "add_area": add_area,
        "size": "",
        "identical": [],
        "tiers": [],
        "round_down": False,
        "minimum": 0,
        "level": None,
    }
    assert first_release.items() <= stored["rules"].items()
    assert from_data(RollPlan, stored) == plan


def test_a_ledger_has_exactly_the_declared_columns_and_its_ids(run):
    draft = InMemoryRoll(
        run.model,
        houses_with_coordinates(5),
        roles=ALL_ROLES,
        buildings=BuildingRule.ADD_AREA,
        size_column="area",
    )
    declared = {field.name: field.type for field in LEDGER_SCHEMA}
    del declared["district"], declared["prior_land"]  # which this file lacks
    assert {field.name: field.type for field in draft.entries.schema} == declared | {
        "id 0": pa.string()
    }


@pytest.mark.parametrize("buildings", ["review", "together", "cards"])
def test_a_prior_value_on_each_of_a_parcels_rows_is_not_counted_again(buildings):
    parcels = houses(4).assign(pid=["a", "b", "b", "b"], card=range(4), price=[100, 900, 900, 900])
    roles = Roles(id=("pid", "card") if buildings == "cards" else ("pid",), prior_value="price")
    draft = InMemoryRoll(basic_run().model, parcels, QUARTER_LAND, roles, buildings=buildings)
    prior = draft.totals.sums["prior"]
    assert prior == total_by_neighborhood(draft.roll.ledger)[0].prior_total
    assert prior == (1000 if buildings == "together" else 100)


def test_a_model_with_many_groups_takes_larger_chunks_and_gives_the_same_roll(monkeypatch):
    model = fit(houses(), "area", "lot", group_by="grade").model
    parcels = houses(200, 1).assign(lot=lambda frame: frame.lot.mask(frame.index % 9 == 0))
    usual = InMemoryRoll(model, parcels).frame
    for module in ("tables.storage", "roll.valuation"):
        monkeypatch.setattr(f"appraisal.{module}.ROW_GROUP_SIZE", 16)
    monkeypatch.setattr("appraisal.valuation.values._EQUATIONS_PER_MULTIPLE", 2)
    assert chunk_size_multiple([model]) == 2
    pd.testing.assert_frame_equal(InMemoryRoll(model, parcels).frame, usual)
