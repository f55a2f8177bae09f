"""Edits, overrides and files of changes, and the difference between two rolls."""

import hashlib

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from appraisal.dictionary.roles import Roles
from appraisal.errors import AppraisalError
from appraisal.evidence.parcel import value_what_if
from appraisal.roll.attribution import compare_rolls
from appraisal.roll.change_file import read_changes
from appraisal.roll.office_rules import BuildingRule
from appraisal.roll.verification import compute_seal, verify_roll
from appraisal.valuation.totals import compute_totals
from tests.support.rolls import (
    ALL_ROLES,
    QUARTER_LAND,
    TIERS,
    InMemoryRoll,
    basic_run,
    houses_with_coordinates,
    model_values,
)
from tests.support.tables import fit, houses, table


@pytest.fixture(scope="module")
def run():
    return basic_run()


# Each is an action, a number that picks the parcel, and a size.
ACTIONS = st.lists(
    st.tuples(
        st.sampled_from(["area", "plan", "value", "factor", "accept", "retire", "add"]),
        st.integers(0, 99),
        st.integers(0, 3),
    ),
    max_size=6,
)


@settings(max_examples=25)
@given(ACTIONS, st.sampled_from(BuildingRule))
def test_revaluing_just_the_changed_parcels_agrees_with_revaluing_them_all(actions, rule):
    cards = [1, 2, 1, 1, 1, 2, 1, 2, 1, 2]
    parcels = houses(10).assign(pid=list("aabcddefgh"), card=cards, plan=[0, 1] * 5)
    by_card = rule is BuildingRule.EACH_CARD
    draft = InMemoryRoll(
        basic_run().model,
        parcels,
        QUARTER_LAND,
        Roles(id=("pid", "card") if by_card else ("pid",)),
        buildings=rule,
        size_column="area" if rule in (BuildingRule.ADD_AREA, BuildingRule.LARGEST_ONLY) else "",
        identical_columns=("plan",),
        tiers=TIERS,
    )
    totals = draft.totals
    for index, (action, pick, size) in enumerate(actions):
        entry = draft.frame.iloc[pick % len(draft.frame)]
        if action == "area":
            revision = draft.edit(entry.row, area=str(900 * size or ""))
        elif action == "plan":
            revision = draft.edit(entry.row, plan=str(size or ""))
        elif action in ("add", "retire"):
            card = entry.get("id 1", "1") if action == "retire" else index + 3
            pid = f"new{index}" if action == "add" and not by_card else entry["id 0"]
            if action == "retire" and entry.shared and not by_card:
                continue
            file = table(
                f"pid,card,area,lot,nbhd,plan,action\n{pid},{card},1500,9000,East,{size},{action}"
            )
            revision = draft.apply_changes(read_changes(file, draft.roll, 20 + index).changes)
        else:
            amount = 200_001 if action == "value" else 0.8 + size / 10
            revision = draft.override(action, [entry.row], amount)
        totals = totals - compute_totals(revision.before) + compute_totals(revision.after)
    assert verify_roll(draft.roll, draft.roll.changes, draft.overrides).examples == []
    assert totals == draft.totals


def test_an_edit_revalues_one_parcel_as_its_what_if_predicted(run):
    draft = InMemoryRoll(run.model, houses(), tiers=TIERS)
    draft.override("factor", [4], 1.1)
    predicted = value_what_if(draft.roll, 4, {"area": "2,400", "nbhd": "east"}).entry.value
    revision = draft.edit(4, area="2,400", nbhd="east")
    model_value = model_values(run.model, houses().assign(area=2400, nbhd="East"))[3]
    assert revision.effects["after"].to_pylist() == [predicted] == [round(model_value * 1.1, -3)]


def test_a_what_if_refuses_a_cell_of_the_wrong_type(run):
    with pytest.raises(AppraisalError, match=r'^"12OO" in area'):
        value_what_if(InMemoryRoll(run.model, houses(5)).roll, 4, {"area": "12OO"})


def test_the_seal_is_a_hash_of_one_line_for_each_row(run):
    parcels = houses(3)
    parcels.loc[1, "area"] = None
    draft = InMemoryRoll(run.model, parcels, QUARTER_LAND, assessment_level=0.5)
    draft.override("value", [1, 3], 1000)
    lines = b"000000,1000,250,750,500\n000001,,,,\n000002,1000,250,750,500\n"
    assert compute_seal(draft.roll.ledger) == hashlib.sha256(lines).hexdigest()


def test_an_edit_breaks_the_seal(run):
    draft = InMemoryRoll(run.model, houses(5))
    seal = compute_seal(draft.roll.ledger)
    assert verify_roll(draft.roll, draft.roll.changes, [], seal).sealed is True
    draft.edit(4, area="2400")
    assert verify_roll(draft.roll, draft.roll.changes, [], seal).sealed is False


def test_verification_names_a_parcel_whose_override_is_not_on_record(run):
    draft = InMemoryRoll(run.model, houses(5))
    draft.override("factor", [4], 1.1)
    (mismatch,) = verify_roll(draft.roll, draft.roll.changes, []).examples
    assert mismatch["parcel"] == "000003"


def test_an_acceptance_lapses_when_the_value_moves(run):
    draft = InMemoryRoll(run.model, houses(3).assign(area=9000))
    draft.override("accept", [1, 2])
    draft.edit(2, area="9500")
    assert draft.frame.status.tolist() == ["ok", "review", "review"]
    assert draft.frame.risk[0] == 0 < draft.frame.risk[1]


def test_a_file_of_changes_edits_and_splits_parcels_and_replaces_a_broken_row(run):
    broken = houses(5).to_csv(index=False).replace("000004,", "000004,,")
    draft = InMemoryRoll(run.model, table(broken))
    change_file = read_changes(
        table(
            "PID,Area,lot,nbhd,Permit,Action\n000000,2000,,,P1,\n000001,,,,,retire\n"
            "000001A,1000,4000,East,,add\n000002,(blank),,,,\n000004,900,5000,North,,\n"
            f"000003,{houses(5).area[3]},,,,change"
        ),
        draft.roll,
    )
    assert change_file.summary == "3 changed, 1 added, 1 retired, 1 already the same"
    assert change_file.notes == ["Not used, as the parcels file has no such column: Permit."]
    assert len(draft.apply_changes(change_file.changes).effects) == 5
    expected = houses(5).iloc[[0, 2, 3, 4, 1]].reset_index(drop=True)
    expected.loc[[0, 1], "area"] = [2000, np.nan]
    expected.loc[[3, 4], ["area", "lot", "nbhd"]] = [[900, 5000, "North"], [1000, 4000, "East"]]
    np.testing.assert_array_equal(draft.frame.value, model_values(run.model, expected))
    assert draft.frame.parcel.tolist() == ["000000", "000002", "000003", "000004", "000001A"]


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
        read_changes(table(text), InMemoryRoll(run.model, houses(5)).roll)


def test_a_change_between_rolls_is_split_into_data_market_and_model():
    time = {"method": "rate", "rate": 1}
    old = fit(houses(), "area", valuation_date="2024-06-01", time=time).model
    same = fit(houses(), "area", valuation_date="2024-12-01", time=time).model
    other = fit(houses(), "area", "lot", valuation_date="2024-12-01", time=time).model
    before = houses(20)
    after = houses(21)[1:].assign(area=before.area, lot=before.lot).fillna(1500)
    after.loc[3, "area"] += 100
    earlier = InMemoryRoll(old, before)
    for model in (same, other):
        later = InMemoryRoll(model, after)
        later.override("value", [9], 50_000)
        by_parcel, comparison = compare_rolls(earlier.roll, later.roll)
        frame = by_parcel.to_pandas()
        in_both = later.frame[:19]
        assert frame.data.tolist() == pytest.approx(
            np.eye(19)[2] * 100 * old.pooled.rates[1], abs=1
        )
        assert frame.market.tolist() == pytest.approx(
            (in_both.model_value * (1 - 1.01**-6)).tolist(), abs=1
        )
        assert (frame.model.abs().max() <= 1) == (model is same)
        assert frame.office.tolist() == in_both.by_override.tolist()
        assert (comparison.parcels_gone, comparison.parcels_new) == (1, 1)
        moved = comparison.gone + sum(comparison.causes.values()) + comparison.new
        assert comparison.before + moved == comparison.after == later.frame.value.sum()


def test_the_later_file_need_not_have_a_column_that_only_the_earlier_rules_name(run):
    earlier = InMemoryRoll(
        run.model, houses_with_coordinates(9), roles=ALL_ROLES, identical_columns=("grade",)
    )
    later = InMemoryRoll(run.model, houses(9).drop(columns="grade"))
    comparison = compare_rolls(earlier.roll, later.roll)[1]
    assert comparison.causes["office"] == comparison.after - comparison.before != 0
