"""Parts, rules, overrides and changes."""

from dataclasses import replace
from decimal import ROUND_FLOOR, ROUND_HALF_UP, Decimal
from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from appraisal.errors import AppraisalError
from appraisal.sales.roles import Roles
from appraisal.valuation import equity
from appraisal.valuation.areas import by_neighbourhood, surface_of
from appraisal.valuation.attribution import attribute
from appraisal.valuation.change_file import read_changes
from appraisal.valuation.changes import edit
from appraisal.valuation.parcel import Parcel, what_if
from appraisal.valuation.plan import Part, Rules, Tier
from appraisal.valuation.review import SORTS, Query, queue_page
from appraisal.valuation.rules import assessed, rounded
from appraisal.valuation.totals import totals_of
from appraisal.valuation.values import blocks_at_once, value
from appraisal.valuation.verification import seal_of, verify
from tests.support.rolls import Desk, sales_in
from tests.support.tables import fit, houses, table

FULL = Roles(id=("pid",), neighbourhood="nbhd", prior_value="price", latitude="y", longitude="x")
SHARE = [Part(model=0, land_share=0.25)]
TIERS = (Tier(0, 100), Tier(250_000, 1000))
FORMS = {
    "additive": {},
    "multiplicative": {"form": "multiplicative"},
    "hybrid": {"form": "hybrid"},
    "grouped": {"group_by": "grade"},
    "per foot": {"price": "price / area"},
}


@cache
def usual_run():
    return fit(houses(), "area", "lot", "category(nbhd)")


@pytest.fixture(scope="module")
def run():
    return usual_run()


def located(size=120, seed=0):
    x, y = np.random.default_rng(seed).random((2, size)) / 20
    return houses(size, seed).assign(x=x - 87.5, y=y + 47.7)


def values_of(model, frame):
    return value(model, frame).value.to_numpy(float, na_value=np.nan)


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


STEPS = st.lists(
    st.tuples(
        st.sampled_from(["area", "plan", "value", "factor", "accept", "retire", "add"]),
        st.integers(0, 99),
        st.integers(0, 3),
    ),
    max_size=6,
)


@settings(max_examples=15)
@given(STEPS, st.sampled_from(["review", "together", "cards"]))
def test_revaluing_just_the_changed_parcels_agrees_with_revaluing_them_all(steps, buildings):
    run = usual_run()
    parcels = houses(10).assign(
        pid=list("aabcddefgh"), card=[1, 2, 1, 1] + [1, 2] * 3, plan=[0, 1] * 5
    )
    roles = Roles(id=("pid", "card") if buildings == "cards" else ("pid",))
    desk = Desk(
        run.model, parcels, SHARE, roles, buildings=buildings, identical=("plan",), tiers=TIERS
    )
    totals = totals_of(desk.roll.ledger.table(desk.roll.ledger.names))
    for at, (step, pick, size) in enumerate(steps):
        roll, entry = desk.roll, desk.frame.iloc[pick % len(desk.frame)]
        if step in ("area", "plan"):
            cell = str(size * (900 if step == "area" else 1) or "")
            revision = desk.change(
                edit(roll.records(np.array([entry.row])), {step: cell}, roles.id)
            )
        elif step in ("add", "retire"):
            card = entry.get("id 1", "1") if step == "retire" else at + 3
            pid = f"new{at}" if step == "add" and buildings != "cards" else entry["id 0"]
            if step == "retire" and entry.shared and buildings != "cards":
                continue
            file = table(
                f"pid,card,area,lot,nbhd,plan,action\n{pid},{card},1500,9000,East,{size},{step}"
            )
            revision = desk.change(read_changes(file, roll, 20 + at).changes)
        else:
            revision = desk.decide(step, [entry.row], {"value": 200_001}.get(step, 0.8 + size / 10))
        totals = totals - totals_of(revision.before) + totals_of(revision.after)
    assert verify(desk.roll, desk.roll.changes, desk.overrides).examples == ()
    assert totals == totals_of(desk.roll.ledger.table(desk.roll.ledger.names))


def test_one_edit_revalues_one_parcel_and_a_what_if_says_so_beforehand(run):
    desk, parcels = Desk(run.model, houses(), tiers=TIERS), houses()
    desk.decide("factor", [4], 1.1)
    tried, seal = (
        what_if(desk.roll, 4, {"area": "2,400", "nbhd": "east"}),
        seal_of(desk.roll.ledger),
    )
    record = desk.roll.records(np.array([4]))
    revision = desk.change(edit(record, {"area": "2,400", "nbhd": "east"}, ()))
    own = values_of(run.model, parcels.assign(area=2400, nbhd="East"))[3]
    assert revision.effects["after"].to_pylist() == [tried.entry["value"]] == [round(own * 1.1, -3)]
    assert verify(desk.roll, desk.roll.changes, desk.overrides, seal).sealed is False
    assert verify(desk.roll, desk.roll.changes, []).examples[0].parcel == "000003"
    with pytest.raises(AppraisalError, match='"12OO" in area is not a number'):
        what_if(desk.roll, 4, {"area": "12OO"})


def test_an_acceptance_lapses_when_the_value_moves(run):
    desk = Desk(run.model, houses(3).assign(area=9000))
    desk.decide("accept", [1, 2])
    desk.change(edit(desk.roll.records(np.array([2])), {"area": "9500"}, ()))
    assert desk.frame.status.tolist() == ["ok", "review", "review"]
    assert desk.frame.risk[0] == 0 < desk.frame.risk[1]


def test_a_file_of_changes_edits_splits_and_mends(run):
    broken = houses(5).to_csv(index=False).replace("000004,", "000004,,")
    desk = Desk(run.model, table(broken))
    found = read_changes(
        table(
            "PID,Area,lot,nbhd,Permit,Action\n000000,2000,,,P1,\n000001,,,,,retire\n"
            "000001A,1000,4000,East,,add\n000002,(blank),,,,\n000004,900,5000,North,,\n"
            f"000003,{houses(5).area[3]},,,,change"
        ),
        desk.roll,
    )
    assert found.summary == "3 changed, 1 added, 1 retired, 1 already the same"
    assert found.notes == ["Not used, as the parcels file has no such column: Permit."]
    assert len(desk.change(found.changes).effects) == 5
    expected = houses(5).iloc[[0, 2, 3, 4, 1]].reset_index(drop=True)
    expected.loc[[0, 1], "area"] = [2000, np.nan]
    expected.loc[[3, 4], ["area", "lot", "nbhd"]] = [[900, 5000, "North"], [1000, 4000, "East"]]
    np.testing.assert_array_equal(desk.frame.value, values_of(run.model, expected))
    assert desk.frame.parcel.tolist() == ["000000", "000002", "000003", "000004", "000001A"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("key,area\n000001,900", 'needs the parcel id, "pid"'),
        ("pid,area\n1,900", "Row 2: parcel 1 differs .* only by its leading zeros"),
        ("pid,area\n000001,900\n000001,950", "is in the file twice"),
        ("pid,area\n000001,900\n000002,9OO", 'Row 3: "9OO" in area is not a number'),
        ("pid,area\n000001,900\n,950", "Row 3: pid is blank"),
        ("pid,action\nX1,retire", "X1 is not in the roll"),
        ("pid,action\n000001,add", "is in the roll already"),
        ("pid,action\n000001,demolish", "must be add, change or retire"),
        ("pid,permit\n000001,12", "changes nothing"),
    ],
)
def test_a_file_of_changes_that_could_be_misread_is_refused(run, text, message):
    with pytest.raises(AppraisalError, match=message):
        read_changes(table(text), Desk(run.model, houses(5)).roll)


@pytest.fixture(scope="module")
def large(run):
    parcels = pd.concat([located(700)] * 100, ignore_index=True)
    parcels["pid"] = [f"A{n * 7919 % 70_001:06}" for n in range(len(parcels))]
    parcels.loc[::97, "area"] = None
    desk = Desk(run.model, parcels, roles=FULL, tiers=TIERS)
    desk.decide("value", [3, 40_000, 69_999], 77_000)
    return desk.roll.ledger, desk.frame.assign(change=lambda f: f.value / f.prior - 1)


@pytest.mark.parametrize("sort", SORTS)
@pytest.mark.parametrize("descending", [False, True])
def test_the_queue_pages_as_a_full_sort_would(large, sort, descending):
    ledger, frame = large
    wanted = frame[frame.parcel.str.contains("1") & (frame.neighbourhood != "")]
    rows = wanted.sort_values(
        [sort, "row"][: 2 - (sort == "row")],
        ascending=[not descending, True][: 2 - (sort == "row")],
    ).row
    for number in (1, 203, -(-len(rows) // 50)):
        page = queue_page(ledger, Query(search="1"), sort, descending, number)
        assert [entry["row"] for entry in page.entries] == rows[50 * number - 50 :][:50].tolist()
        assert (page.matches, page.total_value) == (len(rows), wanted.value.sum())


def test_filters_neighbourhoods_and_the_map_agree_with_pandas(large):
    ledger, frame = large
    query = Query(status="ok", neighbourhood="north", least_value=200_000, most_change=-5)
    wanted = "status == 'ok' and neighbourhood == 'North' and value >= 200000 and change <= -0.05"
    assert queue_page(ledger, query).matches == len(frame.query(wanted)) > 0
    assert queue_page(ledger, Query(concern="overridden")).matches == 3
    for area, (name, own) in zip(
        by_neighbourhood(ledger), frame.groupby("neighbourhood"), strict=True
    ):
        both = own.dropna(subset="value")
        assert (area.name, area.parcels, area.total_value) == (name, len(own), own.value.sum())
        assert (area.median_value, area.median_change) == (own.value.median(), own.change.median())
        assert area.total_change == pytest.approx(both.value.sum() / both.prior.sum() - 1)
    surface = surface_of(ledger)
    assert np.nansum(surface.value * surface.parcels) == pytest.approx(frame.value.sum())


def test_like_homes_come_from_the_nearest_of_a_large_roll(large):
    ledger, frame = large
    positions = np.array([69_998, 2, 5])
    assert ledger.at("value", positions).to_pylist() == frame.value[positions].tolist()
    entry = ledger.entry(2)
    others = frame[frame.value.notna() & (frame.row != 2)].set_index("row")
    apart = np.hypot(
        (others.x - entry["x"]) * np.cos(np.radians(entry["y"])), others.y - entry["y"]
    )
    found = equity._nearest(SimpleNamespace(ledger=ledger), entry)
    assert sorted(apart[found]) == sorted(apart)[:400]


def test_planted_troubles_rise_to_the_top_of_the_queue():
    parcels = located(900).assign(area=lambda f: 1400 + (f.x + 87.5) * 30_000)
    model = fit(houses(900), "area").model
    parcels["price"] = values_of(model, parcels) / 1.1
    parcels.loc[5, "price"] /= 2
    parcels.loc[6, "area"] = None
    parcels.loc[7, ["area", "price"]] = [9000, None]
    parcels.loc[east := parcels.x[8:].idxmax(), ["area", "price"]] = [800, None]
    top = queue_page(Desk(model, parcels, roles=FULL).roll.ledger, Query()).entries[:5]
    assert {entry["row"] - 1: entry["concerns"] for entry in top[:4]} == {
        5: ["Large change"],
        6: [],
        7: ["Extrapolated", "Unlike its neighbours"],
        east: ["Unlike its neighbours"],
    }
    assert top[0]["risk"] == 100 > top[3]["risk"] > 50 > top[4]["risk"]


def test_a_change_between_rolls_is_split_into_data_market_and_model():
    time = {"method": "rate", "rate": 1}
    old = fit(houses(), "area", valuation_date="2024-06-01", time=time).model
    same = fit(houses(), "area", valuation_date="2024-12-01", time=time).model
    other = fit(houses(), "area", "lot", valuation_date="2024-12-01", time=time).model
    before, after = (
        houses(20),
        houses(21)[1:].assign(area=houses(20).area, lot=houses(20).lot).fillna(1500),
    )
    after.loc[3, "area"] += 100
    earlier = Desk(old, before)
    for model in (same, other):
        later = Desk(model, after)
        later.decide("value", [9], 50_000)
        split, bridge = attribute(earlier.roll, later.roll)
        frame, rest = split.to_pandas(), later.frame[:19]
        assert frame.data.tolist() == pytest.approx(
            np.eye(19)[2] * 100 * old.pooled.rates[1], abs=1
        )
        assert frame.market.tolist() == pytest.approx(
            (rest.model_value * (1 - 1.01**-6)).tolist(), abs=1
        )
        assert (frame.model.abs().max() <= 1) == (model is same)
        assert frame.office.tolist() == rest.by_override.tolist()
        assert (bridge.parcels_gone, bridge.parcels_new) == (1, 1)
        moved = bridge.gone + sum(bridge.causes.values()) + bridge.new
        assert bridge.before + moved == bridge.after == later.frame.value.sum()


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
