"""Reading a file of overrides."""

import numpy as np
import pandas as pd
import pytest

from appraisal.dictionary.roles import Roles
from appraisal.errors import AmbiguousError, AppraisalError
from appraisal.roll.office_rules import BuildingRule
from appraisal.roll.override_file import override_effects, read_overrides
from appraisal.tables import read_table
from tests.support.rolls import InMemoryRoll, basic_run
from tests.support.tables import houses

IDS = ["0000001", "0000002", "0000003", "48A040041", "0077", "077", "123"]


def roll_of(ids=IDS, **options):
    return InMemoryRoll(basic_run().model, houses(len(ids)).assign(pid=ids), **options).roll


def read(text, roll=None, **columns):
    return read_overrides(read_table(text.encode()), roll or roll_of(), **columns)


def values(override_file):
    overrides = override_file.overrides.to_pydict()
    return dict(zip(overrides["parcel"], overrides["amount"], strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "pid,value\n0000001,250000\n0000003,9000\n",
        'Parcel ID,New Value,Owner\n0000001,"$250,000",Ames\n 0000003 ,"9,000.00",Boyd\n',
        "\ufeffPID;Board decision\r\n0000001;250000\r\n\r\n0000003;9000\r\n",
        "pid,value\n1,250000\n3,9000\n",
        "pid,value\n0000001,250000\n0000003,9000\n1,250000\n",
        "pid,value\n0000001,250000\n0000003,9000\nTotal,259000\n",
    ],
    ids=["clean", "formatted", "semicolons", "lost zeros", "repeat", "total row"],
)
def test_a_file_as_people_save_it_gives_the_same_overrides(text):
    assert values(read(text)) == {"0000001": 250_000, "0000003": 9_000}


@pytest.mark.parametrize("position", ["first", "last"])
@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("9999999,100", "No parcel has this id."),
        ("48a040041,100", "Did you mean 48A040041?"),
        ("0123,100", "Did you mean 123?"),
        ("77,100", "No parcel has this id."),
        ("4.8E+41,100", "A spreadsheet has shortened"),
        (",100", "The id is blank."),
        ("0000003,", "The value is blank."),
        ("0000003,0", "The value is zero."),
        ("0000003,-5", "The value is negative."),
        ("0000003,12O00", "The value is not a number."),
        ("0000003,N/A", "The value is not a number."),
        ("0000003,100.50", "The value has cents."),
        ("0000003,99999999999999", "The value is too large."),
        ("0000003,250,000", "cells"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_loaded(line, problem, position):
    lines = ["0000001,5000", "0000002,6000", "123,7000"]
    lines = [line, *lines] if position == "first" else [*lines, line]
    override_file = read("\n".join(["pid,value", *lines]))
    (found,) = override_file.problems.to_pylist()
    assert found["row"] == (2 if position == "first" else 5)
    assert problem in found["problem"]
    assert len(override_file.overrides) == 0


def test_every_row_of_a_parcel_with_different_values_is_named():
    override_file = read("pid,value\n0000001,5\n0000002,6\n1,7\n0000001,5\n")
    assert override_file.problems["row"].to_pylist() == [2, 4, 5]


def test_a_long_reason_is_refused_and_not_cut():
    override_file = read(f"pid,value,reason\n0000001,5,Fire\n0000002,6,{'x' * 501}\n")
    assert override_file.problems["row"].to_pylist() == [3]


def test_a_repeated_row_keeps_the_reason_that_it_has():
    override_file = read("pid,value,reason\n0000001,5,\n0000002,6,Flood\n0000001,5,Fire\n")
    assert override_file.overrides["reason"].to_pylist() == ["Flood", "Fire"]


@pytest.mark.parametrize(
    ("header", "option", "answer"),
    [
        ("pid,old,new", "value_column", "new"),
        ("pid,value,override", "value_column", "override"),
        ("account,old,value", "id_column", "account"),
    ],
)
def test_a_column_in_doubt_is_asked_about(header, option, answer):
    text = f"{header}\n0000001,5,6\n"
    with pytest.raises(AmbiguousError) as asked:
        read(text)
    assert (asked.value.option, answer in asked.value.choices) == (option, True)
    assert values(read(text, **{option: answer})) == {"0000001": 6}


def test_a_file_with_no_values_is_refused():
    with pytest.raises(AppraisalError, match="no column of values"):
        read("pid,reason\n0000001,Fire\n")


@pytest.mark.parametrize("text", ["pid,nbhd,value\n0000002,{},5\n", "parcel,value\n0000002-{},5\n"])
def test_an_id_of_two_parts_is_read_in_parts_or_whole(text):
    neighborhood = houses(len(IDS))["nbhd"][1]
    roll = roll_of(roles=Roles(id=("pid", "nbhd")))
    assert values(read(text.format(neighborhood), roll)) == {f"0000002-{neighborhood}": 5}


def test_a_roll_with_no_ids_takes_row_numbers():
    assert values(read("row,value\n3,5000\n", roll_of(roles=Roles()))) == {"Row 3": 5_000}


@pytest.mark.parametrize("buildings", [BuildingRule.EVERY_ROW, BuildingRule.LARGEST_ONLY])
@pytest.mark.parametrize("seed", range(3))
def test_each_parcel_totals_its_value_in_the_file_however_many_rows_it_has(seed, buildings):
    random = np.random.default_rng(seed)
    ids = [f"{number:05}" for number in random.integers(1, 40, 60)]
    roll = roll_of(ids, buildings=buildings)
    wanted = {parcel: int(random.integers(1, 10**6)) for parcel in random.choice(ids, 15).tolist()}
    text = pd.DataFrame(wanted.items(), columns=["pid", "value"]).to_csv(index=False)
    overrides = read(text, roll).overrides.drop_columns("reason")
    parcels = overrides["parcel"].combine_chunks()
    effects = override_effects(roll.reapply_overrides(parcels, [overrides]), parcels).to_pandas()
    assert effects.groupby("parcel")["after"].sum().to_dict() == wanted
