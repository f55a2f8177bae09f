"""Edits, overrides and files of changes, and the difference between two rolls."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from appraisal.errors import AppraisalError
from appraisal.evidence.parcel import what_if
from appraisal.roll.attribution import attribute
from appraisal.roll.change_file import read_changes
from appraisal.roll.changes import edit
from appraisal.roll.verification import seal_of, verify
from appraisal.sales.roles import Roles
from appraisal.valuation.totals import totals_of
from tests.support.rolls import FULL, SHARE, TIERS, Desk, located, usual_run, values_of
from tests.support.tables import fit, houses, table


@pytest.fixture(scope="module")
def run():
    return usual_run()


STEPS = st.lists(
    st.tuples(
        st.sampled_from(["area", "plan", "value", "factor", "accept", "retire", "add"]),
        st.integers(0, 99),
        st.integers(0, 3),
    ),
    max_size=6,
)


@settings(max_examples=25)
@given(STEPS, st.sampled_from(["review", "together", "main", "area", "cards"]))
def test_revaluing_just_the_changed_parcels_agrees_with_revaluing_them_all(steps, buildings):
    run = usual_run()
    parcels = houses(10).assign(
        pid=list("aabcddefgh"), card=[1, 2, 1, 1] + [1, 2] * 3, plan=[0, 1] * 5
    )
    roles = Roles(id=("pid", "card") if buildings == "cards" else ("pid",))
    main = {"buildings": "together", "main_only": True, "size": "area"}
    of_main = {"main": main, "area": main | {"add_area": True}}
    rules = of_main.get(buildings, {"buildings": buildings})
    desk = Desk(run.model, parcels, SHARE, roles, identical=("plan",), tiers=TIERS, **rules)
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


def test_the_later_file_need_not_have_a_column_that_only_the_earlier_rules_name(run):
    earlier = Desk(run.model, located(9), roles=FULL, identical=("grade",))
    later = Desk(run.model, houses(9).drop(columns="grade"))
    bridge = attribute(earlier.roll, later.roll)[1]
    assert bridge.causes["office"] == bridge.after - bridge.before != 0
