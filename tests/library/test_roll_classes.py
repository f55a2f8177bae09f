"""A roll of several classes: stated values, thresholds, rules by class, and totals."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

from appraisal.approaches.stated_values import StatedValues, ValueSource, prior_values
from appraisal.dictionary.definitions import ColumnDefinition, DataDictionary
from appraisal.dictionary.meanings import Meaning
from appraisal.dictionary.roles import Roles
from appraisal.errors import AppraisalError
from appraisal.evidence.parcel import RollParcel
from appraisal.exports.cama import CamaExport, standard_layouts
from appraisal.exports.model_export import ModelExportOptions, export_model
from appraisal.preparation.edits import ComputedColumn
from appraisal.roll.areas import total_by_neighborhood
from appraisal.roll.attribution import compare_rolls
from appraisal.roll.change_file import read_changes
from appraisal.roll.ledger import Ledger, write_ledger
from appraisal.roll.office_rules import BuildingRule, RollRules, RoundingTier
from appraisal.roll.plan import ClassPlan
from appraisal.roll.review import QueueFilter, filter_queue
from appraisal.roll.totals import find_large_moves, ledger_totals, revise_totals
from appraisal.roll.valuation import compute_ledger
from appraisal.roll.verification import verify_roll
from appraisal.serialization import from_data, to_data
from appraisal.valuation.totals import CauseCount, ValuationTotals
from tests.support.rolls import InMemoryRoll, basic_run, model_values
from tests.support.tables import houses, table

PRIORS = DataDictionary(
    (
        ColumnDefinition(name="worth", meaning=Meaning.PRIOR_VALUE),
        ColumnDefinition(name="old_land", meaning=Meaning.PRIOR_LAND),
        ColumnDefinition(name="old_house", meaning=Meaning.PRIOR_IMPROVEMENTS),
    )
)
ROLES = Roles(id=("pid",), prior_value="worth", neighborhood="nbhd")
SHOPS = ClassPlan(name="Shops", where="use = 'Shop'", stated=prior_values(PRIORS))
HOUSES = ClassPlan(name="Houses", model=0, land_from_prior=True)
THOUSANDS = (RoundingTier(0, 1000),)
AMOUNTS = ["value", "land", "building"]


def parcels(size=1, **columns):
    """Return shops with a prior value of $100,123, of which $30,045 is land."""
    cells = {"use": "Shop", "worth": 100_123, "old_land": 30_045, "old_house": 70_078}
    return houses(size).assign(**cells | columns)


def roll_of(frame, classes=(SHOPS, HOUSES), roles=ROLES, **options):
    return InMemoryRoll(basic_run().model, frame, classes, roles, columns=PRIORS.columns, **options)


def first_entry(frame, *arguments, **options):
    return RollParcel.load(roll_of(frame, *arguments, **options).roll, 1).entry


def amounts(entry):
    return entry.value, entry.land, entry.building, entry.status


def exported(draft):
    file = io.BytesIO()
    CamaExport(draft.roll, standard_layouts(draft.roll)["values"]).write(file)
    return pd.read_csv(io.BytesIO(file.getvalue()), dtype={"pid": str})


def test_a_kept_value_is_not_rounded_or_raised_and_keeps_its_land():
    entry = first_entry(parcels(), tiers=THOUSANDS, minimum=500_000)
    assert amounts(entry) == (100_123, 30_045, 70_078, "ok")


def test_a_value_kept_for_a_blank_is_not_rounded_or_raised_and_keeps_its_land():
    frame, classes = parcels(2, area=[np.nan, 900]), [ClassPlan(model=0, land_share=0.5)]
    entry = first_entry(frame, classes, tiers=THOUSANDS, minimum=500_000, if_blank="prior")
    assert amounts(entry) == (100_123, 30_045, 70_078, "review")


def test_an_exempt_parcel_is_exported_at_zero_whatever_the_rules():
    trended = replace(SHOPS, stated=prior_values(PRIORS, 1.1))
    draft = roll_of(parcels(worth=0, old_land=0, old_house=0), [trended], minimum=500)
    draft.override("factor", [1], 1.2)
    assert draft.frame.status[0] == "ok"
    assert exported(draft).to_numpy().tolist() == [["000000", 0, 0, 0]]


def test_a_trended_value_is_itemized_and_rounded():
    trended = replace(SHOPS, stated=prior_values(PRIORS, 1.1))
    parcel = RollParcel.load(roll_of(parcels(), [trended], tiers=THOUSANDS).roll, 1)
    assert amounts(parcel.entry) == (110_000, 33_000, 77_000, "ok")
    assert [item.amount for item in parcel.items] == [100_123, 10_012, -135]


@pytest.mark.parametrize(("improvements", "status"), [(60_000, "ok"), (90_000, "review")])
def test_improvements_take_the_rest_and_parts_over_the_total_need_review(improvements, status):
    assert amounts(first_entry(parcels(old_house=improvements))) == (
        100_123,
        30_045,
        70_078,
        status,
    )


def test_a_class_can_take_its_values_from_computed_columns():
    stated = StatedValues(source=ValueSource.COLUMNS, land="site", improvements="old_house")
    edits = [
        ComputedColumn(column="site", expression="old_land + 5"),
        ComputedColumn(column="is_large", expression="area > 2000"),
    ]
    classes = [ClassPlan(where="is_large", stated=stated), HOUSES]
    draft = roll_of(parcels(2, area=[2500, 900]), classes, edits=edits)
    assert draft.frame.part.tolist() == [0, 1] and draft.frame.value[0] == 100_128
    assert "old_land" in RollParcel.load(draft.roll, 1).used_columns


def test_a_stated_column_that_the_file_lacks_is_refused_before_valuing():
    stated = StatedValues(source=ValueSource.COLUMNS, value="income_value")
    with pytest.raises(AppraisalError, match="income_value"):
        roll_of(parcels(use="House"), [replace(SHOPS, stated=stated), HOUSES])


def test_prior_values_at_a_legal_fraction_are_kept_at_the_same_assessed_value():
    entry = first_entry(parcels(), assessment_level=0.4, prior_level=0.4)
    assert (entry.value, entry.prior, entry.assessed) == (250_308, 250_308, 100_123)
    assert (entry.land, entry.status) == (75_113, "ok")


def test_kept_values_need_review_if_their_level_is_not_stated():
    entry = first_entry(parcels(), assessment_level=0.4)
    assert entry.status == "review" and "market or assessed" in entry.reason


def test_a_models_value_is_split_as_the_prior_value_was():
    entry = first_entry(parcels(use="House", worth=200_000, old_land=50_000))
    assert entry.land == np.floor(entry.value / 4 + 0.5)


def test_a_value_with_no_prior_split_to_go_by_needs_review():
    entry = first_entry(parcels(2, use="House", worth=[np.nan, 200_000]))
    assert (entry.land, entry.status) == (None, "review")


@pytest.mark.parametrize(
    ("prior", "new", "cause"),
    [
        (100_000, 150_000, None),
        (100_000, 150_001, "Its value rose by more than 50%"),
        (100_000, 75_000, None),
        (100_000, 74_999, "Its value fell by more than 25%"),
        (2_000, 11_999, None),
        (0, 10_000, "Its value rose by more than 50%"),
        (np.nan, 900_000, None),
    ],
)
def test_a_change_beyond_the_thresholds_needs_review(prior, new, cause):
    classes = [ClassPlan(stated=StatedValues(source=ValueSource.COLUMNS, value="new"))]
    entry = first_entry(parcels(2, worth=[prior, 5], new=new), classes)
    assert (entry.cause, entry.status) == (cause, "review" if cause else "ok")


def test_accepting_a_large_change_makes_it_ok():
    draft = roll_of(parcels(use="House", worth=20_000))
    assert draft.frame.status[0] == "review"
    draft.override("accept", [1])
    assert draft.frame.status[0] == "ok"


def test_a_class_has_its_own_rules_in_place_of_the_rolls():
    own = RollRules(tiers=THOUSANDS, assessment_level=0.5, max_rise=None, prior_level=1)
    classes = [ClassPlan(where="use = 'Shop'", model=0, rules=own), HOUSES]
    frame = parcels(2, use=["Shop", "House"], worth=20_000)
    shop, house = model_values(basic_run().model, frame)
    draft = roll_of(frame, classes)
    assert draft.frame.value.tolist() == [round(shop, -3), house]
    assert draft.frame.assessed.tolist() == [round(shop, -3) / 2, house]
    assert draft.frame.status.tolist() == ["ok", "review"]
    assert from_data(type(draft.roll.plan), to_data(draft.roll.plan)) == draft.roll.plan


def with_rule(frame, rule, **options):
    roles = replace(ROLES, id=("pid", "card")) if rule == "cards" else ROLES
    frame = frame.assign(card=np.arange(len(frame)))
    return roll_of(frame, roles=roles, buildings=rule, size_column="area", **options)


@pytest.mark.parametrize("rule", BuildingRule)
def test_a_parcel_on_several_rows_has_its_stated_value_once(rule):
    draft = with_rule(parcels(3, pid="a"), rule)
    totals = draft.totals
    assert (totals.parcels, totals.counts["ok"]) == (1, 1)
    assert totals.total_value == totals.prior_total == exported(draft).value.sum() == 100_123
    assert totals.sums["land"] == 30_045 and totals.change == 0


@pytest.mark.parametrize("rule", BuildingRule)
def test_a_parcel_on_several_rows_keeps_its_prior_value_once(rule):
    frame = parcels(3, pid="a", use="House", nbhd="Unheard of")
    totals = with_rule(frame, rule, if_unknown_level="prior").totals
    assert (totals.parcels, totals.counts["review"], totals.total_value) == (1, 1, 100_123)


def test_cards_with_prior_values_of_their_own_each_keep_theirs():
    draft = with_rule(parcels(2, pid="a", worth=[200_000, 150_000]), "cards")
    assert draft.frame.value.tolist() == [200_000, 150_000]
    assert (draft.totals.parcels, draft.totals.prior_total) == (1, 350_000)


def test_rows_that_state_different_values_need_review():
    frame = parcels(2, pid="a", area=[900, 2000], worth=[200_000, 150_000])
    totals = with_rule(frame, "area").totals
    assert (totals.total_value, totals.counts["review"]) == (150_000, 1)


@pytest.mark.parametrize("rule", BuildingRule)
def test_a_parcel_whose_rows_disagree_is_in_the_class_of_its_main_row(rule):
    totals = with_rule(parcels(2, pid="a", use=["House", "Shop"], area=[900, 2000]), rule).totals
    assert list(totals.by_class) == [0]
    assert (totals.total_value, totals.counts["review"]) == (100_123, 1)


def test_a_broken_row_is_in_the_class_that_takes_the_rest():
    lines = parcels(12).to_csv(index=False).replace("000003,", "000003,stray,")
    assert roll_of(table(lines)).totals.by_class[1].counts["unvalued"] == 1


@pytest.mark.parametrize("rule", BuildingRule)
def test_an_unvalued_parcel_with_two_rows_counts_once(rule):
    draft = with_rule(parcels(2, pid="a", use="House", nbhd="Unheard of"), rule)
    ledger = draft.roll.ledger
    assert draft.totals.counts == {"ok": 0, "review": 0, "unvalued": 1}
    assert len(filter_queue(ledger, QueueFilter())) == 1
    assert [area.unvalued for area in total_by_neighborhood(ledger)] == [1]
    assert (
        CamaExport(draft.roll, standard_layouts(draft.roll)["values"]).control_totals.unvalued == 1
    )


def test_an_override_counts_once_even_where_every_row_counts():
    draft = roll_of(parcels(2, pid="a", use="House"))
    draft.override("value", [1], 99_000)
    assert (draft.totals.parcels, draft.totals.total_value) == (1, 99_000)
    assert exported(draft).value.tolist() == [99_000]


def test_a_version_1_roll_keeps_an_override_on_each_row():
    draft = roll_of(parcels(2, pid="a", use="House"), from_version_1=True)
    draft.override("value", [1], 99_000)
    assert draft.frame.value.tolist() == [99_000, 99_000]


def test_amending_a_version_1_ledger_corrects_its_stored_totals():
    frame = parcels(3, pid=list("aab"), use="House", nbhd=["Unheard of"] * 2 + ["East"])
    draft = roll_of(frame, from_version_1=True, buildings="main")
    draft.ledger_file = io.BytesIO()
    entries = draft.entries.drop_columns(["main_row", "parcel_class", "whole"])
    write_ledger(entries, draft.ledger_file, draft.roll.ledger.baseline)
    ledger = Ledger(draft.ledger_file)
    draft.roll = replace(draft.roll, ledger=ledger)
    stored = ValuationTotals((CauseCount("unvalued", "counted twice", 2),))
    totals = revise_totals(stored, ledger, draft.override("value", [3], 99_000))
    assert totals.by_class[1].counts == {"ok": 1, "review": 0, "unvalued": 1}
    assert totals.total_value == 99_000


def test_a_class_that_lost_values_is_named_as_a_large_move():
    frame = parcels(4, use=["Shop", "House", "House", "House"], nbhd=["East"] * 3 + ["Unheard of"])
    frame["worth"] = np.nan_to_num(model_values(basic_run().model, frame), nan=400_000)
    draft = roll_of(frame)
    (move,) = find_large_moves(draft.totals, draft.roll.plan)
    assert (move.name, move.prior - move.value, move.lost_parcels) == ("Houses", 400_000, 1)
    assert move.change == pytest.approx(-400_000 / frame.worth[1:].sum())
    assert find_large_moves(draft.totals, draft.roll.plan, threshold=0.9) == []


def test_a_class_with_no_model_has_no_model_export():
    with pytest.raises(AppraisalError, match="Shops is not valued by a model"):
        export_model(roll_of(parcels()).roll, ModelExportOptions(kind="sql"), "", io.BytesIO())


def test_a_comparison_puts_a_new_trend_under_the_model_and_an_edit_under_the_data():
    later = roll_of(parcels(), [replace(SHOPS, stated=prior_values(PRIORS, 1.1))])
    later.edit(1, worth="200000")
    causes = compare_rolls(roll_of(parcels()).roll, later.roll)[1].causes
    assert causes == {"data": 99_877, "market": 0, "model": 20_000, "office": 0}


def test_a_parcel_is_found_by_id_after_amendments():
    draft = roll_of(
        parcels(4, pid=list("abbc"), area=[9e2, 9e2, 2e3, 9e2]),
        buildings="main",
        size_column="area",
    )
    changes = table("pid,action,use,worth\na,retire,,\nd,add,Shop,5")
    draft.apply_changes(read_changes(changes, draft.roll).changes)
    assert [draft.roll.ledger.find_main_row(pid) for pid in "abcde"] == [None, 3, 4, 5, None]


def mixed_roll(seed, rule):
    """Return a roll with every kind of class, and with rows that disagree or have gaps."""
    random = np.random.default_rng(seed)
    frame = parcels(
        16,
        pid=random.choice(list("abcdefghij"), 16),
        use=random.choice(["Shop", "Farm", "House", "House"], 16),
        worth=random.choice([0, 100_123, 100_123, 250_000, np.nan], 16),
        nbhd=random.choice(["East", "North", "North", "Unheard of"], 16),
        ward=random.choice(["1st", "2nd", None], 16),
    )
    own = RollRules(tiers=(RoundingTier(0, 500),), minimum=150_000, prior_level=0.8)
    farms = ClassPlan(where="use = 'Farm'", stated=prior_values(PRIORS, 1.07), rules=own)
    options = {"tiers": THOUSANDS, "if_unknown_level": "prior", "district": "ward"}
    return with_rule(frame, rule, classes=(SHOPS, farms, HOUSES), **options)


@settings(max_examples=20, derandomize=True)
@given(st.integers(0, 999), st.sampled_from(BuildingRule))
def test_line_items_total_the_value_and_land_and_improvements_do_too(seed, rule):
    roll = mixed_roll(seed, rule).roll
    for parcel in RollParcel.load_many(roll, roll.ledger.rows):
        entry = parcel.entry
        assert sum(item.amount for item in parcel.items) == (entry.value or 0)
        assert entry.land is None or 0 <= entry.land == entry.value - entry.building <= entry.value


@settings(max_examples=25, derandomize=True)
@given(st.integers(0, 999), st.sampled_from(BuildingRule))
def test_the_classes_and_the_districts_add_up_to_the_roll(seed, rule):
    draft = mixed_roll(seed, rule)
    totals, frame = draft.totals, draft.frame
    assert (totals.parcels, totals.total_value) == (frame["id 0"].nunique(), frame.value.sum())
    for groups in (totals.by_class, totals.by_district):
        combined = sum(groups.values(), ValuationTotals())
        assert (combined.counts, combined.sums) == (totals.counts, totals.sums)
    assert from_data(ValuationTotals, to_data(totals)) == totals


ACTIONS = st.sampled_from(["Shop", "House", "ward", "area", "worth", "value", "factor", "accept"])


@settings(max_examples=25, derandomize=True)
@given(
    st.integers(0, 999), st.sampled_from(BuildingRule), st.lists(ACTIONS, min_size=3, max_size=6)
)
def test_amending_gives_the_values_and_totals_of_valuing_afresh(seed, rule, actions):
    draft = mixed_roll(seed, rule)
    totals = draft.totals
    for index, action in enumerate(actions):
        row, ledger = (seed + 5 * index) % 16 + 1, draft.roll.ledger
        if action in ("value", "factor", "accept"):
            revision = draft.override(action, [row], 200_001 if action == "value" else 1.3)
        elif action in ("Shop", "House"):
            revision = draft.edit(row, use=action, lot=str(5_001 + index))
        else:
            revision = draft.edit(row, **{action: str(3_001 + index)})
        totals = revise_totals(totals, ledger, revision)
    roll = draft.roll
    afresh, _ = compute_ledger(roll.estimator, roll.file, roll.changes, draft.overrides)
    names = [*AMOUNTS, "status", "reason", "parcel_class", "main_row"]
    assert afresh.select(names).equals(roll.ledger.table(names))
    assert verify_roll(roll, roll.changes, draft.overrides).agrees
    assert totals == ledger_totals(roll.ledger)
