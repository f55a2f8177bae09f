"""A dictionary follows its columns through appends and joins."""

import numpy as np
import pandas as pd
import pytest

from appraisal.dictionary import (
    CHARACTERISTICS,
    ColumnDefinition,
    Meaning,
    Unit,
    suggest_dictionary,
)
from appraisal.errors import AppraisalError
from appraisal.preparation import (
    AppendPlan,
    append_tables,
    appended_dictionary,
    join_tables,
    joined_dictionary,
    short_name,
    suggest_join,
    suggest_renames,
)
from appraisal.tables.frames import as_table


def described(**columns):
    table = as_table(pd.DataFrame(columns))
    return table, suggest_dictionary(table)


def years_in_two_units():
    old, old_dictionary = described(pid=["a1", "a2", "a3"], Acreage=[0.1, 0.25, 2.5])
    new, new_dictionary = described(pid=["b1", "b2", "b3"], LOT_SF=[5000, 6000, 7000])
    return [("2024", old), ("2025", new)], [old_dictionary, new_dictionary]


def test_columns_in_one_role_are_matched_whatever_their_names():
    assert suggest_renames(*years_in_two_units()) == {"Acreage": "LOT_SF"}


def test_acres_are_converted_when_appended_to_square_feet():
    files, dictionaries = years_in_two_units()
    table = append_tables(files, AppendPlan({"Acreage": "LOT_SF"}), dictionaries)
    assert table.column("LOT_SF").values.tolist() == [4356, 10890, 108900, 5000, 6000, 7000]
    assert "Acreage in 2024 is converted from acres to sq ft." in table.notes


def test_an_appended_column_keeps_the_last_files_unit():
    files, dictionaries = years_in_two_units()
    dictionary = appended_dictionary(files, AppendPlan({"Acreage": "LOT_SF"}), dictionaries)
    assert (dictionary["LOT_SF"].unit, dictionary.roles.id) == (Unit.SQUARE_FEET, ("pid",))


def test_a_marker_for_unknown_is_not_converted_as_an_area():
    files, (old, new) = years_in_two_units()
    marked = ColumnDefinition(name="Acreage", unit=Unit.ACRES, unknown=("2.5",))
    table = append_tables(files, AppendPlan({"Acreage": "LOT_SF"}), [old.updated([marked]), new])
    np.testing.assert_array_equal(table.column("LOT_SF").values[:3], [4356, 10890, np.nan])


def test_a_length_is_not_appended_to_an_area():
    files, (old, new) = years_in_two_units()
    old = old.updated([ColumnDefinition(name="Acreage", unit=Unit.FEET)])
    with pytest.raises(AppraisalError, match="in feet in one file, and in sq ft in the other"):
        append_tables(files, AppendPlan({"Acreage": "LOT_SF"}), [old, new])


def test_a_join_uses_another_identifier_when_the_ids_do_not_match():
    main, main_dictionary = described(parcel_id=["1_1", "1_2"], gis_key=["G-1", "G-2"])
    other, other_dictionary = described(account_no=["G-2", "G-1"], baths=[1, 2])
    plan = suggest_join(main, other, main_dictionary, other_dictionary)
    assert plan.keys == (("gis_key", "account_no"),)


def test_the_main_file_keeps_its_roles_in_a_join():
    main, main_dictionary = described(pid=["a", "b"], sale_price=[200_000, 300_000])
    other, other_dictionary = described(
        parcel=["a", "b"], sale_price=[90_000, 300_000], SFLA=[1200, 1800]
    )
    plan = suggest_join(main, other, main_dictionary, other_dictionary)
    joined = join_tables(main, other, "cards", plan, other_dictionary)
    dictionary = joined_dictionary(joined, main_dictionary, other_dictionary, "cards")
    assert {column.name: column.meaning for column in dictionary.columns} == {
        "pid": Meaning.PARCEL_ID,
        "sale_price": Meaning.SALE_PRICE,
        "sale_price (cards)": Meaning.MONEY,
        "SFLA": Meaning.LIVING_AREA,
    }


def test_a_join_learns_which_classes_have_no_lot():
    ids = [f"p{number}" for number in range(20)]
    main, main_dictionary = described(pid=ids, use=["House"] * 10 + ["Condo"] * 10)
    other, other_dictionary = described(pid=ids, lot_sqft=[*range(5000, 5010), *[0] * 10])
    plan = suggest_join(main, other, main_dictionary, other_dictionary)
    joined = join_tables(main, other, "lots", plan, other_dictionary)
    dictionary = joined_dictionary(joined, main_dictionary, other_dictionary, "lots")
    assert dictionary["lot_sqft"].zero_for == ("Condo",)


def test_a_sale_does_not_take_the_areas_of_all_the_units_on_its_lot():
    main, main_dictionary = described(pid=["L1", "L2"])
    other, other_dictionary = described(
        pid=["L1", "L2", "L2"],
        address=["1 Elm St", "2 Elm St #1", "2 Elm St #2"],
        living_area=[1500, 700, 900],
    )
    plan = suggest_join(main, other, main_dictionary, other_dictionary)
    joined = join_tables(main, other, "roll", plan, other_dictionary)
    np.testing.assert_array_equal(joined.column("living_area").values, [1500, np.nan])
    assert "their key is that of several parcels: 1." in joined.notes[1]


def test_an_unknown_area_is_not_added_to_a_parcels_other_buildings():
    main, main_dictionary = described(pid=["a"])
    other, other_dictionary = described(pid=["a", "a", "a"], living_area=[1500, -1, 500])
    plan = suggest_join(main, other, main_dictionary, other_dictionary)
    joined = join_tables(main, other, "cards", plan, other_dictionary)
    assert joined.column("living_area").values.tolist() == [2000]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("assessments", "assessments"),
        ("Real_Estate_(Residential_Details)", "Residential Details"),
        ("Sample_County_Assessor_Building_Export_2026_01", "County Assessor Building"),
        ("2026", "2026"),
    ],
)
def test_a_file_gets_a_short_name(name, expected):
    assert short_name(name) == expected


def join_by_default(main, other):
    (main_table, main_dictionary), (other_table, other_dictionary) = main, other
    plan = suggest_join(main_table, other_table, main_dictionary, other_dictionary)
    joined = join_tables(main_table, other_table, "roll", plan, other_dictionary)
    return joined, joined_dictionary(joined, main_dictionary, other_dictionary, "roll")


@pytest.mark.parametrize(
    ("last_sales", "deed", "validity"),
    [
        (["2009-03-01", "2011-07-15"], None, None),
        (["2024-01-20", "2024-06-12"], "book_page", "validity"),  # recorded a few days later
    ],
)
def test_a_joined_deed_and_code_screen_only_the_sale_that_they_belong_to(
    last_sales, deed, validity
):
    dates = pd.to_datetime(["2024-01-10", "2024-06-03"])
    sales = described(pid=["a", "b"], sale_price=[200_000, 300_000], sale_date=dates)
    roll = described(
        pid=["a", "b"],
        last_sale_date=pd.to_datetime(last_sales),
        book_page=["12/345", "13/7"],
        validity=["Q", "U"],
    )
    _, dictionary = join_by_default(sales, roll)
    assert (dictionary.find(Meaning.DEED), dictionary.find(Meaning.VALIDITY)) == (deed, validity)


def test_a_parcels_last_deed_is_not_the_sales_even_if_its_date_has_no_role():
    sales = described(pid=["a"], sale_price=[200_000], sale_date=pd.to_datetime(["2024-01-10"]))
    roll, known = described(pid=["a"], SaleDate=pd.to_datetime(["2009-03-01"]), book=["12/345"])
    _, dictionary = join_by_default(sales, (roll, known.with_role(Meaning.SALE_DATE, None)))
    assert dictionary["book"].meaning is Meaning.SALE_FACT


def test_a_model_is_not_offered_both_files_copies_of_a_role():
    sales = described(pid=["a", "b"], living_area=[1200, 1800])
    roll = described(pid=["a", "b"], LivingArea=[1200, 2400])
    _, dictionary = join_by_default(sales, roll)
    assert dictionary.find_all(CHARACTERISTICS) == ["living_area"]


def test_a_joined_table_says_when_its_key_matched_several_records_in_most_rows():
    units = described(pid=["a", "a", "b", "b"], living_area=[700, 800, 900, 950])
    joined, _ = join_by_default(described(pid=["a", "b"]), units)
    assert "may not identify a parcel" in joined.notes[-1]
