"""Appending and joining tables."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from appraisal.dictionary import suggest_dictionary
from appraisal.errors import AppraisalError
from appraisal.preparation import suggest_join
from appraisal.preparation.append import (
    AppendPlan,
    append_tables,
    suggest_pad_widths,
    suggest_renames,
)
from appraisal.preparation.join import JoinPlan, join_tables, match_report
from appraisal.serialization import to_data
from appraisal.tables.frames import as_table
from appraisal.tables.readers.files import read_table
from tests.support.real_data import real_data_path
from tests.support.tables import table

OLD = table(
    "Taxkey,Fin_sqft,Date,Price\n40061,900,2013-01,154000\n1960139,1500,2013-02,9\nTotal,,,\n"
)
NEW = table('price;taxkey;FinishedSqft;date;Pool\n"$357,000.50";0040062;2615;2/13/2020;Y\n')
FILES = [("old", OLD), ("new", NEW)]


def suggested_plan(main, other):
    return suggest_join(main, other, suggest_dictionary(main), suggest_dictionary(other))


def cells(source, name):
    return source.column(name).clean_text.to_pylist()


def suggest_append(files):
    renames = suggest_renames(files)
    return AppendPlan(renames, suggest_pad_widths(files, renames))


def test_renamed_columns_and_lost_zeros_are_suggested_and_stored_under_the_released_keys():
    plan = to_data(suggest_append(FILES))
    assert plan == {"same": {"Fin_sqft": "FinishedSqft"}, "pad": {"taxkey": 7}}


def test_an_append_reconciles_names_formats_and_zeros():
    appended = append_tables(FILES, suggest_append(FILES))
    assert {name: cells(appended, name) for name in appended.names} == {
        "price": ["154000", "9", "357000.5"],
        "taxkey": ["0040061", "1960139", "0040062"],
        "FinishedSqft": ["900", "1500", "2615"],
        "date": ["2013-01-01", "2013-02-01", "2020-02-13"],
        "Pool": [None, None, "Y"],
        "Source file": ["old", "old", "new"],
        "Source row": ["2", "3", "2"],
    }


def test_a_row_that_was_set_aside_follows_the_records_and_names_its_source():
    [row] = append_tables(FILES, AppendPlan()).set_aside
    assert (row.row, row.reason) == (5, "is a totals row (row 4 of old)")


def test_nothing_is_matched_or_padded_unless_the_plan_says_so():
    appended = append_tables(FILES, AppendPlan())
    assert (cells(appended, "Fin_sqft"), cells(appended, "taxkey")[0]) == (
        ["900", "1500", None],
        "40061",
    )


def test_two_columns_of_one_file_cannot_be_merged():
    with pytest.raises(AppraisalError, match="has both"):
        append_tables(FILES, AppendPlan({"Fin_sqft": "price"}))


def test_milwaukees_prices_all_survive_the_append():
    paths = sorted(real_data_path("milwaukee").glob("*.csv"))
    files = [(path.name, read_table(path)) for path in paths]
    appended = append_tables(files, suggest_append(files))
    prices = pd.concat(pd.read_csv(path, dtype=str).dropna(how="all").Sale_price for path in paths)
    np.testing.assert_array_equal(
        appended.column("Sale_price").numbers(),
        prices.replace("[$,]", "", regex=True).astype(float),
    )
    assert "40" not in appended.column("nbhd").levels().labels


SALES = table("parcel,price\n0012,100\n0012,120\n0345,200\n9999,300\n,400\n")


UNPADDED = table("PIN,area\n12,900\n345,1100\n777,5\n,6\n")


def test_lost_zeros_are_reported_as_the_cause_of_unmatched_ids():
    report = match_report(SALES, UNPADDED, suggested_plan(SALES, UNPADDED))
    assert (report.rate, report.repairable) == (0, 3)
    assert report.cause == "one file's ids have lost their leading zeros"


def test_a_join_that_matches_nothing_is_refused():
    with pytest.raises(AppraisalError, match="No row matches"):
        join_tables(SALES, UNPADDED, "parcels", suggested_plan(SALES, UNPADDED))


def test_a_repair_matches_ids_that_lost_their_zeros():
    plan = replace(suggested_plan(SALES, UNPADDED), repair=True)
    joined = join_tables(SALES, UNPADDED, "parcels", plan)
    assert cells(joined, "area") == ["900", "900", "1100", None, None]


def test_a_repair_restores_the_zeros_of_the_main_file():
    joined = join_tables(UNPADDED, SALES, "sales", JoinPlan((("PIN", "parcel"),), repair=True))
    assert cells(joined, "PIN") == ["0012", "0345", "777", None]


def test_a_repair_never_chooses_between_ids_that_it_makes_alike():
    main = table("id,a\n112,x\n1-12,y\n")
    other = table("id,b\n1-12,p\n11-2,q\n")
    joined = join_tables(main, other, "o", JoinPlan((("id", "id"),), repair=True))
    assert cells(joined, "b") == [None, "p"]


def test_two_buildings_do_not_double_the_sale_and_its_land_is_counted_once():
    cards = table(
        "RecordID,parcel,living area,lot area,grade\n"
        "1,0012,500,9000,D\n2,0012,2000,9000,B\n3,0345,1100,5000,C\n4,0345,1100,5000,C\n"
    )
    joined = join_tables(SALES, cards, "cards", suggested_plan(SALES, cards))
    assert [
        cells(joined, name)[1:4]
        for name in ("living area", "lot area", "grade", "Records in cards")
    ] == [
        ["2500", "1100", None],
        ["9000", "5000", None],
        ["B", "C", None],
        ["2", "1", "0"],
    ]


KEYS = st.lists(st.tuples(st.sampled_from("ABC"), st.integers(1, 4)), min_size=1, max_size=12)


@given(KEYS, KEYS)
def test_a_join_on_two_keys_is_pandas_left_join(main_keys, other_keys):
    main = pd.DataFrame([*main_keys, other_keys[0]], columns=["block", "lot"])
    other = pd.DataFrame(dict.fromkeys(other_keys).keys(), columns=["block", "lot"]).reset_index()
    joined = join_tables(
        as_table(main), as_table(other), "o", suggested_plan(as_table(main), as_table(other))
    )
    np.testing.assert_array_equal(
        joined.column("index").values, main.merge(other, how="left")["index"]
    )


def test_charlottesvilles_buildings_join_without_doubling_a_transfer():
    sales = read_table(real_data_path("charlottesville/sales.csv"))
    details = read_table(real_data_path("charlottesville/residential_details.csv"))
    joined = join_tables(sales, details, "details", suggested_plan(sales, details))
    row = cells(joined, "ParcelNumber").index("010026000")
    building = [cells(joined, name)[row] for name in ("SquareFootageFinishedLiving", "Grade")]
    assert (len(joined), building) == (58_937, [str(558 + 2894), "B"])
