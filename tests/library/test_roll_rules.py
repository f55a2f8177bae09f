"""A roll's parts, and the office's rules."""

from dataclasses import replace
from decimal import ROUND_FLOOR, ROUND_HALF_UP, Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from appraisal.errors import AppraisalError
from appraisal.evidence.parcel import Parcel
from appraisal.roll.areas import by_neighbourhood
from appraisal.roll.changes import edit
from appraisal.roll.plan import Part, Rules, Tier
from appraisal.roll.rules import assessed, rounded
from appraisal.sales.roles import Roles
from appraisal.valuation.totals import totals_of
from appraisal.valuation.values import blocks_at_once, value
from tests.support.rolls import FULL, SHARE, TIERS, Desk, located, sales_in, usual_run, values_of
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
    return usual_run()


def test_each_part_has_its_own_model_and_the_counts_add_up(run):
    land, parcels = fit(houses().eval("price = lot * 3"), "lot").model, houses(12)
    parcels["use"] = ["Vacant", "House", None, "Shop"] * 3
    parts = [Part(model=1, where="use = 'vacant'"), Part(model=0, where="use = 'House'")]
    frame = Desk([run.model, land], parcels, parts).frame
    expected = [values_of(each, parcels) for each in (land, run.model)]
    np.testing.assert_array_equal(
        frame.value, np.select([parcels.use == "Vacant", parcels.use == "House"], expected, np.nan)
    )
    assert frame.reason[2:4].tolist() == ["use is blank", "No model is assigned to it"]


@pytest.mark.parametrize("remedy", ["unvalued", "typical", "prior"])
@pytest.mark.parametrize(
    ("rule", "name", "cell"), [("blank", "area", None), ("unseen", "nbhd", "New")]
)
def test_a_blank_or_an_unseen_level_gets_just_the_rule_chosen(run, remedy, rule, name, cell):
    parcels, typical = located(4), sales_in(run, houses()).typical
    assert (typical["nbhd"], float(typical["area"])) == ("North", np.sort(houses().area)[59])
    usual = parcels.assign(**{name: houses()[name].dtype.type(typical[name])})
    parcels.loc[0, name] = cell
    parcels.loc[1, ["area", "nbhd"]] = [None, "New"]
    frame = Desk(run.model, parcels, roles=FULL, typical={0: typical}, **{rule: remedy}).frame
    expected = {"typical": values_of(run.model, usual)[0], "prior": parcels.price[0]}
    np.testing.assert_equal(frame.value[0], expected.get(remedy, np.nan))
    assert frame.status[:2].tolist() == ["review" if remedy in expected else "unvalued", "unvalued"]
    assert frame.reason[0].startswith(name)


@given(st.integers(1, 3_000_000), st.booleans(), st.integers(1, 10_000))
def test_rounding_and_the_level_agree_with_decimal_arithmetic(amount, down, level):
    rules = Rules(tiers=(Tier(500, 50), Tier(100_000, 1000)), round_down=down, level=level / 10_000)
    step = 1000 if amount >= 100_000 else 50 if amount >= 500 else 1
    steps = (Decimal(amount) / step).quantize(1, ROUND_FLOOR if down else ROUND_HALF_UP)
    assert rounded(np.array([amount], float), rules)[0] == steps * step
    exact = (Decimal(amount) * level / 10_000).quantize(1, ROUND_HALF_UP)
    assert assessed(np.array([amount], float), rules)[0] == exact


def test_a_parcels_buildings_are_added_up_with_its_land_once(run):
    parcels = (
        houses().iloc[[0, 1, 2, 2, 3, 4, 5]].assign(pid=list("aabbccd")).reset_index(drop=True)
    )
    parcels.loc[5, "area"] = None
    desk, own = Desk(run.model, parcels, SHARE, buildings="together"), values_of(run.model, parcels)
    frame, (less, more) = desk.frame, sorted(own[:2])
    totals = frame.groupby("parcel")[["value", "land"]].sum()
    assert totals.value.tolist() == [more + less - np.floor(less / 4 + 0.5), own[2], 0, own[6]]
    assert totals.land["a"] == np.floor(more / 4 + 0.5)
    assert "not counted again" in frame.reason[2]
    assert frame.status.tolist() == ["ok", "ok", "review", "ok", "unvalued", "unvalued", "ok"]
    desk.decide("value", [6], 99_000)
    assert (desk.frame.value[4:6].sum(), set(desk.frame.status[4:6])) == (99_000, {"ok"})
    desk.decide("value", [1], totals.value["a"] // 4)
    assert desk.frame.land[:2].sum() == pytest.approx(totals.land["a"] / 4, abs=1)


def buildings():
    """A house and a cottage; a house and an empty record; a near repeat; a house with a blank."""
    areas = [900, 2400, 0, 1500, 1800, 1800, 2600, 900, 2000]
    parcels = houses(9).assign(pid=list("aabbccdde"), area=areas, nbhd="North", lot=8000.0)
    parcels.loc[[0, 5, 6], "lot"] = [160_000, 8100, np.nan]
    return parcels


def test_the_largest_building_alone_gives_its_parcel_one_value_for_review(run):
    rules = {"buildings": "together", "main_only": True, "size": "area"}
    desk, own = Desk(run.model, buildings(), **rules), values_of(run.model, buildings())
    frame = desk.frame
    assert own[0] > own[1]  # so the largest is not the most valuable
    assert frame.value.dropna().to_dict() == {1: own[1], 3: own[3], 5: own[5], 8: own[8]}
    assert frame.status[[1, 3, 5, 6, 7, 8]].tolist() == [*["review"] * 3, *["unvalued"] * 2, "ok"]
    assert "its main row, 2" in frame.reason[0] and frame.risk[0] == 0 < frame.risk[1]
    assert Parcel.at(desk.roll, 1).rule_items[0].term.startswith("Left out")


def test_the_other_buildings_floor_area_is_valued_with_the_largest(run):
    rules = {"buildings": "together", "main_only": True, "add_area": True, "size": "area"}
    roles, parcels = Roles(id=("pid",), prior_value="worth"), buildings().assign(worth=100_000)
    desk, own = Desk(run.model, parcels, roles=roles, **rules), values_of(run.model, parcels)
    whole = values_of(run.model, parcels.assign(area=2400 + 900))[1]
    assert desk.frame.value.dropna().to_dict() == {1: whole, 3: own[3], 5: own[5], 8: own[8]}
    assert "floor area added" in desk.frame.reason[1] and "only the main" in desk.frame.reason[3]
    assert Parcel.at(desk.roll, 2).rule_items[0].amount == whole - own[1]
    totals = totals_of(desk.roll.ledger.table(desk.roll.ledger.names))
    assert (totals.counts["ok"], totals.counts["review"], totals.sums["prior"]) == (1, 3, 400_000)
    desk.change(edit(desk.roll.records(np.array([1])), {"area": "1000"}, roles.id))
    assert desk.frame.value[1] == values_of(run.model, parcels.assign(area=3400))[1]


def test_an_empty_or_repeated_building_is_not_added_and_the_parcel_is_for_review(run):
    frame = Desk(run.model, buildings(), SHARE, buildings="together", size="area").frame
    own = values_of(run.model, buildings())
    added = own[1] + own[0] - np.floor(own[0] / 4 + 0.5)
    assert frame.value.dropna().to_dict() == {1: added, 3: own[3], 5: own[5], 8: own[8]}
    assert frame.reason[3] == "Another of its rows has no area, and is not counted"
    assert frame.reason[5] == "Another of its rows has the same area, and is not counted again"


def test_a_kept_prior_value_has_the_stated_share_of_land_whatever_its_buildings(run):
    parcels = houses(2).assign(pid="a", worth=400_000, area=[2000, None])
    roles = Roles(id=("pid",), prior_value="worth")
    frame = Desk(run.model, parcels, SHARE, roles, buildings="together", blank="prior").frame
    assert (frame.value.sum(), frame.land.sum()) == (400_000, 100_000)


def test_cards_keep_their_own_values_and_the_main_one_has_the_land(run):
    parcels = houses(3).assign(pid=list("aab"), card=[1, 2, 1])
    frame = Desk(run.model, parcels, SHARE, Roles(id=("pid", "card")), buildings="cards").frame
    own = values_of(run.model, parcels)
    land, lesser = np.floor(own / 4 + 0.5), np.arange(3) == own[:2].argmin()
    assert frame.value.tolist() == (own - land * lesser).tolist()
    assert frame.land.tolist() == (land * ~lesser).tolist()
    with pytest.raises(AppraisalError, match="must know its land value"):
        Desk(run.model, parcels, buildings="together")


def test_identical_units_get_their_median(run):
    parcels = houses(7).assign(plan=["A", "a", "A", "B", "B", None, None])
    own = values_of(run.model, parcels)
    frame = Desk(run.model, parcels, identical=("plan",)).frame
    medians = [np.median(own[:3])] * 3 + [np.floor(own[3:5].mean() + 0.5)] * 2
    assert frame.value.tolist() == [*medians, *own[5:]]
    assert (frame.reason.notna() & (frame.by_identical.abs() > own / 10)).any()


def test_land_comes_from_a_land_model_and_never_exceeds_the_value(run):
    land, parcels = fit(houses().eval("price = lot * 9"), "lot").model, houses()
    frame = Desk([run.model, land], parcels, [Part(model=0, land_model=1)]).frame
    assert frame.land.tolist() == np.minimum(parcels.lot * 9, frame.value).tolist()
    over = frame.reason.fillna("").str.contains("land model gives more")
    assert 0 < over.sum() == np.sum(parcels.lot * 9 > frame.value)


@pytest.mark.parametrize("form", FORMS)
def test_line_items_total_every_parcels_value_under_every_rule(form):
    run, parcels = fit(houses(400), "area", "lot", "category(nbhd)", **FORMS[form]), located(40)
    parcels["plan"] = np.arange(40) // 2
    parcels.loc[[1, 2], "pid"] = "000000"
    parcels.loc[10, "area"], parcels.loc[11, "nbhd"], parcels.loc[12, "lot"] = None, "New", None
    desk = Desk(
        run.model,
        parcels,
        SHARE,
        FULL,
        {0: sales_in(run, houses(400)).typical},
        blank="prior",
        unseen="typical",
        buildings="together",
        identical=("plan",),
        tiers=TIERS,
        minimum=230_000,
        level=0.35,
    )
    desk.decide("factor", list(range(5, 30)), 0.93)
    desk.decide("value", [13, 20], 123_457)
    seen = set()
    for row in range(1, 41):
        parcel = Parcel.at(desk.roll, row)
        assert sum(item.amount for item in parcel.items) == (parcel.entry["value"] or 0)
        seen |= {item.term.split()[0] for item in parcel.rule_items}
    assert seen == {"Its", "Valued", "To", "Appraiser's", "Rounded", "Raised"}
    valued = desk.frame.dropna(subset="value")
    assert (valued.land + valued.building).equals(valued.value)


def test_a_plan_that_cannot_work_is_refused(run):
    for parts, roles, rules, message in [
        ([Part(model=0), Part(model=0)], FULL, {}, "Say which parcels"),
        ([Part(model=0, where="klass = 1")], FULL, {}, 'no column "klass"'),
        (None, replace(FULL, prior_value=""), {"blank": "prior"}, "prior value role"),
        (SHARE, FULL, {"buildings": "cards"}, "a parcel and then a card"),
        (None, FULL, {"tiers": (Tier(5, 1), Tier(5, 10))}, "must start above"),
    ]:
        with pytest.raises(AppraisalError, match=message):
            Desk(run.model, located(3), parts, roles, **rules)


@pytest.mark.parametrize("buildings", ["review", "together", "cards"])
def test_a_prior_value_on_each_of_a_parcels_rows_is_not_counted_again(buildings):
    parcels = houses(4).assign(pid=["a", "b", "b", "b"], card=range(4), price=[100, 900, 900, 900])
    roles = Roles(id=("pid", "card")[: 1 + (buildings == "cards")], prior_value="price")
    desk = Desk(usual_run().model, parcels, SHARE, roles, buildings=buildings)
    prior = totals_of(desk.roll.ledger.table(desk.roll.ledger.names)).sums["prior"]
    assert prior == by_neighbourhood(desk.roll.ledger)[0].prior_total
    assert prior == (1000 if buildings == "together" else 100)


def test_a_value_with_a_vast_range_is_for_review():
    sales = houses()
    sales["price"] *= np.random.default_rng(0).lognormal(0, 1, len(sales))
    found = value(fit(sales, "ln(area)", form="multiplicative").model, sales)
    assert set(found.status) == {"review"}
    assert found.reason.str.contains("range reaches over 3 times").all()


def test_a_model_with_many_groups_takes_larger_blocks_and_gives_the_same_roll(monkeypatch):
    model = fit(houses(), "area", "lot", group_by="grade").model
    parcels = houses(200, 1).assign(lot=lambda frame: frame.lot.mask(frame.index % 9 == 0))
    usual = Desk(model, parcels).frame
    for module in ("tables.storage", "valuation.roll"):
        monkeypatch.setattr(f"appraisal.{module}.ROW_GROUP", 16)
    monkeypatch.setattr("appraisal.valuation.values._EQUATIONS_A_BLOCK", 2)
    assert blocks_at_once([model]) == 2
    pd.testing.assert_frame_equal(Desk(model, parcels).frame, usual)
