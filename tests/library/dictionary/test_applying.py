"""Reading tables, sales and parcels through a dictionary. All the data here is made up."""

import numpy as np
import pandas as pd
import pytest

from appraisal import value
from appraisal.dictionary import (
    ColumnDefinition,
    DataDictionary,
    Meaning,
    Roles,
    Unit,
    apply_dictionary,
    describe_unknown_cells,
    dump_dictionary,
    read_dictionary,
    suggest_dictionary,
)
from appraisal.errors import AppraisalError
from appraisal.tables.frames import as_table
from tests.support.tables import fit, houses, select_sample, table

AREA = {"name": "area", "meaning": "living area", "code": False, "least": 10}


def applied(text):
    raw = table(text)
    return apply_dictionary(raw, suggest_dictionary(raw))


def test_impossible_sizes_and_years_are_blank():
    parcels = applied("sqft,lot_sf,yr_blt\n1500,8000,1990\n0,0,0\n-1,1,1196\n2000,9000,9999\n")
    unknown = {name: parcels.column(name).unknown().tolist() for name in parcels.names}
    assert unknown == {
        "sqft": [False, True, True, False],
        "lot_sf": [False, True, True, False],
        "yr_blt": [False, True, True, True],
    }


def test_a_basement_of_zero_is_real():
    assert applied("pid,basement_sqft\na,0\nb,800\n").column("basement_sqft").values.tolist() == [
        0,
        800,
    ]


def test_unknown_cells_are_counted_and_named():
    raw = table("pid,living_area\na,1500\nb,0\nc,-1\n")
    assert describe_unknown_cells(raw, suggest_dictionary(raw)) == [
        "living_area is taken as unknown where it is 0 and -1: rows 3 and 4."
    ]


def test_a_padded_size_is_a_number_and_a_numbered_style_is_text():
    parcels = applied("living_area,style\n001850,1\n002000,4\n000900,7\n")
    assert (parcels.column("living_area").kind, parcels.column("style").kind) == ("number", "text")


def sample_with_unknown_area(*edits):
    sales = houses(5).assign(area=[0, 0, 1000, 2000, 3000])
    return select_sample(sales, columns=[AREA], edits=list(edits)).table.column("area").values


def test_a_correction_finds_an_unknown_cell_as_it_was_written():
    edit = {"edit": "correct", "column": "area", "parcel": "000000", "old": "0", "new": "1400"}
    np.testing.assert_array_equal(sample_with_unknown_area(edit)[:3], [1400, np.nan, 1000])


def test_a_fill_takes_in_the_unknown_cells_and_is_believed():
    edit = {"edit": "fill", "column": "area", "value": "5"}
    assert sample_with_unknown_area(edit)[:3].tolist() == [5, 5, 1000]


def test_merging_numbered_codes_leaves_them_codes():
    columns = [{"name": "grade", "code": True}]
    edits = [{"edit": "recode", "column": "grade", "levels": {"3": "2"}}]
    assert (
        select_sample(houses(), columns=columns, edits=edits).table.column("grade").kind == "text"
    )


def test_a_term_that_tests_for_zero_still_sees_it():
    sales = houses().rename(columns={"lot": "lot_size"})
    sales.loc[:9, "lot_size"] = 0
    assert len(fit(sales, "area", "lot_size", "lot_size = 0").sales) == 120
    assert len(fit(sales, "area", "lot_size").sales) == 110


@pytest.fixture(scope="module")
def model():
    return fit(houses().rename(columns={"lot": "lot_size"}), "area", "lot_size").model


@pytest.mark.parametrize("name", ["lot_size", "Acreage"])
def test_parcels_in_acres_get_the_values_that_they_would_in_square_feet(model, name):
    parcels = houses(seed=1).rename(columns={"lot": "lot_size"})
    in_acres = parcels.assign(lot_size=parcels.lot_size / 43_560).rename(columns={"lot_size": name})
    dictionary = suggest_dictionary(as_table(in_acres))
    pd.testing.assert_frame_equal(
        value(model, in_acres, dictionary=dictionary), value(model, parcels)
    )


def test_acres_that_nothing_declares_are_refused(model):
    parcels = houses(seed=1).assign(lot_size=lambda frame: frame.lot / 43_560)
    with pytest.raises(AppraisalError, match="was in sq ft in the sales, but here it looks like"):
        value(model, parcels)


def test_a_length_is_not_converted_to_an_area(model):
    in_feet = DataDictionary((ColumnDefinition(name="lot_size", unit=Unit.FEET),))
    with pytest.raises(AppraisalError, match="in feet in one file, and in sq ft in the other"):
        value(model, houses().rename(columns={"lot": "lot_size"}), dictionary=in_feet)


def test_a_dictionary_file_reads_back_the_same():
    dictionary = suggest_dictionary(as_table(houses()))
    labeled = ColumnDefinition(name="nbhd", label='"=1+1"', levels={"East": "Östra"})
    dictionary = dictionary.updated([labeled])
    assert read_dictionary(dump_dictionary(dictionary).encode()) == dictionary


def test_a_meaning_and_a_unit_may_be_typed_in_any_case():
    typed = read_dictionary(b'[[columns]]\nname = "a"\nmeaning = "Lot_Size"\nunit = "Acres"')
    assert (typed["a"].meaning, typed["a"].unit) == (Meaning.LOT_SIZE, Unit.ACRES)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[[columns]]\nname = "a"\nmeaning = "size"', "mistake at columns 1 meaning"),
        ('[[columns]]\nname = "a"\nleast = 5\nmost = 1', "lower limit is above"),
        ('[[columns]]\nname = "a"\n[[columns]]\nname = "a"', "defines a twice"),
        (
            'columns = [{name = "a", meaning = "grade"}, {name = "b", meaning = "grade"}]',
            "Only one column can be the grade",
        ),
    ],
)
def test_a_mistake_in_a_dictionary_file_is_named(text, message):
    with pytest.raises(AppraisalError, match=message):
        read_dictionary(text.encode())


@pytest.mark.parametrize("seed", range(20))
def test_a_dictionary_takes_exactly_the_roles_that_it_is_given(seed):
    sales = as_table(houses())
    random = np.random.default_rng(seed)
    first, second, price, neighborhood = map(str, random.permutation(sales.names)[:4])
    roles = Roles(id=(first, second), price=price, neighborhood=neighborhood)
    assert suggest_dictionary(sales).with_roles(roles).roles == roles


def test_a_column_that_loses_its_role_keeps_its_general_meaning():
    dictionary = suggest_dictionary(as_table(houses())).with_role(Meaning.SALE_PRICE, "lot")
    assert dictionary["price"].meaning is Meaning.MONEY
