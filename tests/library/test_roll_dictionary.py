"""A roll reads its parcels through their dictionary, on every path."""

import io
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from appraisal.dictionary.applying import convert_unit
from appraisal.dictionary.definitions import ColumnDefinition
from appraisal.dictionary.meanings import Meaning, Unit
from appraisal.dictionary.roles import Roles
from appraisal.dictionary.suggestion import suggest_dictionary
from appraisal.errors import AppraisalError
from appraisal.evidence.comparables import build_adjustment_grid
from appraisal.evidence.equity import find_equity_comparables
from appraisal.evidence.parcel import RollParcel, value_what_if
from appraisal.exports.cama import CamaExport, standard_layouts
from appraisal.roll.attribution import compare_rolls
from appraisal.roll.change_file import read_changes
from appraisal.roll.plan import ClassPlan, IdKind
from appraisal.tables.column import Column
from appraisal.tables.frames import as_table
from appraisal.valuation.values import write_values
from tests.support import market
from tests.support.rolls import InMemoryRoll, model_sales, model_values
from tests.support.tables import fit, houses, table

TERMS = ("area", "lot_area", "age(built)", "category(nbhd)")
ACRE = 43_560


def in_square_feet(size=40, seed=1):
    """Return houses whose lots are whole hundredths of an acre."""
    frame = houses(size, seed).rename(columns={"lot": "lot_area"})
    return frame.assign(lot_area=((frame.lot_area / ACRE).round(2) * ACRE).round(1))


def in_acres(frame, name="acres"):
    return frame.assign(lot_area=(frame.lot_area / ACRE).round(2)).rename(
        columns={"lot_area": name}
    )


@cache
def run():
    return fit(in_square_feet(200, 0), *TERMS)


def make_roll(parcels, model=None, changes=(), **settings):
    """Value the parcels with their suggested dictionary, and any `changes` to it."""
    dictionary = suggest_dictionary(as_table(parcels))
    dictionary = dictionary.updated(replace(dictionary[name], **new) for name, new in changes)
    settings = {"roles": Roles(id=dictionary.roles.id), "columns": dictionary.columns} | settings
    return InMemoryRoll(model or run().model, parcels, **settings)


def without_dictionary(model):
    """Return the model as the first release would have stored it."""
    return replace(model, specification=replace(model.specification, columns=()))


def expected_values(frame):
    return model_values(run().model, frame).tolist()


def upload(draft, text):
    draft.apply_changes(read_changes(table(text), draft.roll).changes)


# Units and names


@pytest.mark.parametrize("name", ["lot_area", "acres"])
def test_acres_are_converted_to_the_square_feet_of_the_sales(name):
    draft = make_roll(in_acres(in_square_feet(), name))
    assert draft.frame.value.tolist() == expected_values(in_square_feet())
    (sentence,) = draft.roll.estimator.describe_reading(draft.roll.parcels())
    assert "is converted from acres to sq ft" in sentence


def test_valuing_a_file_says_that_it_converts_a_column():
    parcels = as_table(in_acres(in_square_feet()))
    dictionary = suggest_dictionary(parcels)
    totals, remarks = write_values(run().model, [parcels], io.BytesIO(), dictionary=dictionary)
    assert totals.total_value == sum(expected_values(in_square_feet()))
    assert "is converted from acres to sq ft" in remarks[0]


def test_a_column_that_is_matched_by_hand_is_converted_too():
    parcels = in_acres(in_square_feet(), "X1")
    changes = [("X1", {"meaning": Meaning.CHARACTERISTIC, "unit": Unit.ACRES})]
    draft = make_roll(parcels, changes=changes, aliases={"lot_area": "X1"})
    assert draft.frame.value.tolist() == expected_values(in_square_feet())


def test_units_that_do_not_convert_are_refused_even_for_a_class_late_in_the_file():
    models = [run().model, fit(houses(), "area").model]
    classes = [ClassPlan(model=0, where="pid = '000099'"), ClassPlan(model=1)]
    parcels = in_square_feet(100)
    estimator = InMemoryRoll(models, parcels, classes).roll.estimator
    plan = replace(estimator.plan, columns=(ColumnDefinition(name="lot_area", unit=Unit.FEET),))
    with pytest.raises(AppraisalError, match="lot_area is in feet in one file, and in sq ft"):
        replace(estimator, plan=plan).check(as_table(parcels))


def test_a_fill_leaves_the_other_lots_converted():
    fill = {"edit": "fill", "column": "lot_area", "value": "8712"}
    model = fit(in_square_feet(200, 0), *TERMS, edits=[fill]).model
    parcels = in_square_feet()
    parcels.loc[0, "lot_area"] = 0
    draft = make_roll(in_acres(parcels), model)
    parcels.loc[0, "lot_area"] = 8712
    assert draft.frame.value.tolist() == model_values(model, parcels).tolist()


@given(st.lists(st.floats(0, 1e9), min_size=2, max_size=5))
def test_a_cell_converts_the_same_alone_as_among_others(numbers):
    def convert(cells):
        column = Column("lot", "number", np.array(cells))
        return convert_unit(column, Unit.SQUARE_FEET, Unit.ACRES).values[0]

    assert convert(numbers) == convert(numbers[:1])


def test_an_edit_and_a_file_of_changes_are_in_the_parcels_own_units():
    draft, parcels = make_roll(in_acres(in_square_feet())), in_square_feet()
    draft.edit(1, acres="0.5")
    upload(draft, "pid,acres\n000001,0.25\n")
    parcels.loc[:1, "lot_area"] = [ACRE / 2, ACRE / 4]
    assert draft.frame.value.tolist() == expected_values(parcels)


def test_an_edit_of_a_padded_quantity_must_be_a_number_or_a_marker():
    parcels = in_square_feet().assign(area=lambda frame: frame.area.map("{:06.0f}".format))
    draft = make_roll(parcels, changes=[("area", {"unknown": ("UNK",)})])
    with pytest.raises(AppraisalError, match='"12OO" in area is not a number'):
        draft.edit(1, area="12OO")
    assert value_what_if(draft.roll, 1, {"area": "UNK"}).entry.reason.endswith("taken as unknown")


def test_other_buildings_are_added_in_the_files_unit_and_an_unknown_one_is_not():
    parcels = in_square_feet(3).assign(pid="a", area=[150.0, 50.0, 9999.0])
    changes = [("area", {"unit": Unit.SQUARE_METERS, "unknown": ("9999",)})]
    draft = make_roll(parcels, changes=changes, buildings="area", size_column="area")
    whole = parcels[:1].assign(area=200 / 0.3048**2)
    assert draft.frame.value.dropna().tolist() == expected_values(whole)


def test_comparables_are_adjusted_in_the_models_unit():
    def evidence(parcels):
        roll = make_roll(parcels).roll
        parcel = RollParcel.load(roll, 1)
        subject, sales = parcel.model_result.table, model_sales(run(), in_square_feet(200, 0))
        grid = build_adjustment_grid(sales, subject, None, (np.nan, np.nan))
        equity = find_equity_comparables(roll, parcel.entry, subject, roll.plan.dictionary)
        return grid.rows, [(peer.cells, peer.adjusted_value) for peer in equity.comparables]

    assert evidence(in_acres(in_square_feet())) == evidence(in_square_feet())


def test_a_change_of_unit_between_two_files_moves_no_value():
    earlier, later = make_roll(in_square_feet()), make_roll(in_acres(in_square_feet()))
    assert set(compare_rolls(earlier.roll, later.roll)[1].moved.values()) == {0}


# Unknown cells


@pytest.mark.parametrize(("name", "cell"), [("living_area", 0), ("lot_area", -1), ("built", 1196)])
def test_a_market_model_that_has_a_factor_for_a_blank_still_sends_an_unknown_to_review(name, cell):
    sales = market.town(400).rename(columns={"lot": "lot_area"})
    sales.loc[::4, name] = cell
    model = market.fit_market(sales, "living_area", "lot_area", "built", location="surface").model
    draft = make_roll(sales[:9], model)
    assert draft.frame.status[::4].tolist() == ["review"] * 3
    assert draft.frame.reason[0].startswith(f"{name} is {cell}, which is taken as unknown")
    assert draft.totals.causes[0].parcels == 3


def test_a_typical_sales_lot_replaces_an_unknown_one_and_the_reason_says_it_once():
    parcels = in_square_feet()
    parcels.loc[0, "lot_area"] = 0
    draft = make_roll(in_acres(parcels), typical={0: {"lot_area": "8712"}}, if_blank="typical")
    assert draft.frame.value[0] == expected_values(parcels[:1].assign(lot_area=8712))[0]
    reason = "lot_area is 0, which is taken as unknown, so it is valued as if 8712"
    assert (draft.frame.status[0], draft.frame.reason[0]) == ("review", reason)
    note = "taken as unknown, and read as 8,712 sq ft"
    assert RollParcel.load(draft.roll, 1).cell_notes() == {"acres": note}


def test_a_condition_can_ask_for_the_zeros_that_are_otherwise_unknown():
    parcels = in_square_feet()
    parcels.loc[0, "area"] = 0
    models = [run().model, fit(in_square_feet(), "lot_area").model]
    classes = [ClassPlan(model=1, where="area = 0"), ClassPlan(model=0)]
    frame = make_roll(parcels, models, classes=classes).frame
    assert (frame.part[0], frame.status[0]) == (0, "ok")


def test_a_condition_does_not_take_an_unknown_year_for_an_old_one():
    parcels = in_square_feet()
    parcels.loc[0, "built"] = 0
    classes = [ClassPlan(model=0, where="built < 1950"), ClassPlan(model=0)]
    frame = make_roll(parcels, fit(houses(), "area").model, classes=classes).frame
    assert (frame.status[0], frame.reason[0]) == (
        "unvalued",
        "built is 0, which is taken as unknown",
    )


def test_a_comparable_of_a_class_with_no_lot_keeps_its_zero():
    sales = in_square_feet(200, 0).assign(property_class=["House", "Condo"] * 100)
    sales.loc[1::2, "lot_area"] = 0
    lots = model_sales(fit(sales, *TERMS), sales).prepared.column("lot_area")
    assert lots.values[1::2].tolist() == [0] * 100


@pytest.mark.parametrize(("has_dictionary", "status"), [(True, "review"), (False, "ok")])
def test_a_model_with_no_dictionary_values_an_area_of_zero_for_review_in_a_new_roll(
    has_dictionary, status
):
    sales = houses()
    sales.loc[:5, "area"] = 0
    zeros_are_real = [{"name": "area", "meaning": "living area", "least": 0}]
    model = fit(sales, "area", columns=zeros_are_real).model
    settings = {} if has_dictionary else {"columns": ()}
    frame = make_roll(sales, without_dictionary(model), **settings).frame
    assert frame.value.tolist() == model_values(model, sales).tolist()
    assert frame.status[0] == status


# No parcel id


def without_id(kind, size=40):
    parcels = in_square_feet(size).drop(columns="pid")
    if kind is IdKind.ADDRESS:
        return parcels.assign(address=[f"{n + 1} Made-up St" for n in range(size)])
    if kind is IdKind.COORDINATES:
        offsets = np.arange(1, size + 1) / 1024
        return parcels.assign(latitude=47 + offsets, longitude=-87 - offsets)
    return parcels


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        (IdKind.ADDRESS, ["address"]),
        (IdKind.COORDINATES, ["latitude", "longitude"]),
        (IdKind.ROW, ["row"]),
    ],
)
def test_the_cama_file_says_what_stands_in_for_the_id(kind, names):
    roll = make_roll(without_id(kind)).roll
    CamaExport(roll, standard_layouts(roll)["values"]).write(file := io.BytesIO())
    exported = pd.read_csv(io.BytesIO(file.getvalue()))
    assert roll.plan.id_kind is kind
    assert list(exported) == [*(f"{name} (in place of a parcel id)" for name in names), "value"]
    assert exported.value.tolist() == expected_values(in_square_feet())


def test_a_file_of_changes_goes_by_row_number_where_there_is_no_id():
    draft, parcels = make_roll(without_id(IdKind.ROW)), in_square_feet()
    upload(
        draft,
        "row,action,area,lot_area,built,nbhd\n1,,2000,,,\n2,retire,,,,\n"
        ",add,1500,9000,1990,East\n,add,1600,9000,1990,East\n",
    )
    parcels.loc[0, "area"] = 2000
    added = parcels[:2].assign(area=[1500, 1600], lot_area=9000, built=1990, nbhd="East")
    assert draft.frame.value.tolist() == expected_values(pd.concat([parcels.drop(1), added]))


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        (IdKind.ADDRESS, "address,area\n1 Made-up Street,2000\n", 'If it is new, put "add"'),
        (IdKind.ROW, "row,area\n99,2000\n", "Row 99 is not in the roll"),
        (IdKind.ROW, "nbhd,area\nEast,2000\n", 'needs the row number, "row"'),
    ],
)
def test_a_change_that_matches_no_stand_in_is_refused_and_not_added(kind, text, message):
    with pytest.raises(AppraisalError, match=message):
        upload(make_roll(without_id(kind)), text)


def test_a_correction_of_a_row_of_the_sales_does_not_reach_that_row_of_the_parcels():
    sales = without_id(IdKind.ROW, 200).assign(built=lambda f: f.built.mask(f.index == 0, 1950))
    edit = {"edit": "correct", "column": "built", "parcel": "Row 1", "old": "1950", "new": "2019"}
    model = fit(sales, *TERMS, id=[], edits=[edit]).model
    twins = pd.concat([sales[:1]] * 2, ignore_index=True)
    assert make_roll(twins, model).frame.value.nunique() == 1


def test_a_market_model_values_parcels_that_lack_the_id_of_its_sales():
    model, parcels = market.fit_market(market.town(400)).model, market.town(20, 1)
    draft = make_roll(parcels.drop(columns="pid"), model, roles=Roles())
    assert draft.frame.value.tolist() == model_values(model, parcels.assign(pid=None)).tolist()
    assert "own sale" in draft.roll.estimator.describe_reading(draft.roll.parcels())[0]


def test_a_definition_of_a_column_that_the_model_ignores_changes_nothing():
    columns = [ColumnDefinition(name="grade", maximum=1)]
    draft = InMemoryRoll(run().model, in_square_feet(), columns=columns)
    assert draft.frame.value.tolist() == expected_values(in_square_feet())
    assert RollParcel.load(draft.roll, 2).cell_notes() == {"grade": "taken as unknown"}
