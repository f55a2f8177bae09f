from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from appraisal.errors import AppraisalError
from appraisal.preparation.append import Append, append_tables, likely_matches, lost_zeros
from appraisal.preparation.join import Join, join_tables, match_report, suggest_join
from appraisal.tables.frames import as_table
from appraisal.tables.readers.files import read_table
from tests.support.real_data import real
from tests.support.tables import table

OLD = table(
    "Taxkey,Fin_sqft,Date,Price\n40061,900,2013-01,154000\n1960139,1500,2013-02,9\nTotal,,,\n"
)
NEW = table('price;taxkey;FinishedSqft;date;Pool\n"$357,000.50";0040062;2615;2/13/2020;Y\n')
FILES = [("old", OLD), ("new", NEW)]


def cells(read, name):
    return read.column(name).clean_text.to_pylist()


def suggest_append(files):
    return Append(same := likely_matches(files), lost_zeros(files, same))


def test_drifted_names_formats_and_zeros_come_together():
    plan = suggest_append(FILES)
    assert plan == Append({"Fin_sqft": "FinishedSqft"}, {"taxkey": 7})
    stack = append_tables(FILES, plan)
    assert {name: cells(stack, name) for name in stack.names} == {
        "price": ["154000", "9", "357000.5"],
        "taxkey": ["0040061", "1960139", "0040062"],
        "FinishedSqft": ["900", "1500", "2615"],
        "date": ["2013-01-01", "2013-02-01", "2020-02-13"],
        "Pool": [None, None, "Y"],
        "Source file": ["old", "old", "new"],
        "Source row": ["2", "3", "2"],
    }
    assert "totals row (row 4 of old)" in stack.remarks()[-1]


def test_nothing_is_matched_or_padded_unless_the_plan_says_so():
    stack = append_tables(FILES, Append())
    assert (cells(stack, "Fin_sqft"), cells(stack, "taxkey")[0]) == (["900", "1500", None], "40061")
    with pytest.raises(AppraisalError, match="has both"):
        append_tables(FILES, Append({"Fin_sqft": "price"}))


def test_milwaukees_prices_all_survive_the_append():
    paths = sorted(real("milwaukee").glob("*.csv"))
    files = [(path.name, read_table(path)) for path in paths]
    stack = append_tables(files, suggest_append(files))
    prices = pd.concat(pd.read_csv(path, dtype=str).dropna(how="all").Sale_price for path in paths)
    np.testing.assert_array_equal(
        stack.column("Sale_price").numbers(), prices.replace("[$,]", "", regex=True).astype(float)
    )
    assert "40" not in stack.column("nbhd").levels().labels


SALES = table("parcel,price\n0012,100\n0012,120\n0345,200\n9999,300\n,400\n")


def test_ids_that_lost_their_zeros_are_named_as_the_cause_and_can_be_repaired():
    parcels = table("PIN,area\n12,900\n345,1100\n777,5\n,6\n")
    plan = suggest_join(SALES, parcels)
    report = match_report(SALES, parcels, plan)
    assert (report.rate, report.repairable) == (0, 3)
    assert report.cause == "one file's ids have lost their leading zeros"
    with pytest.raises(AppraisalError, match="No row matches"):
        join_tables(SALES, parcels, "parcels", plan)
    joined = join_tables(SALES, parcels, "parcels", replace(plan, repair=True))
    assert cells(joined, "area") == ["900", "900", "1100", None, None]
    back = join_tables(parcels, SALES, "sales", Join((("PIN", "parcel"),), repair=True))
    assert cells(back, "PIN") == ["0012", "0345", "777", None]


def test_a_repair_never_chooses_between_ids_that_it_makes_alike():
    main, other = table("id,a\n112,x\n1-12,y\n"), table("id,b\n1-12,p\n11-2,q\n")
    assert cells(join_tables(main, other, "o", Join((("id", "id"),), repair=True)), "b") == [
        None,
        "p",
    ]


def test_two_buildings_do_not_double_the_sale_and_its_land_is_counted_once():
    cards = table(
        "RecordID,parcel,living area,lot area,grade\n"
        "1,0012,500,9000,D\n2,0012,2000,9000,B\n3,0345,1100,5000,C\n4,0345,1100,5000,C\n"
    )
    joined = join_tables(SALES, cards, "cards", suggest_join(SALES, cards))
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
def test_a_join_on_two_keys_is_pandas_left_join(ours, theirs):
    main = pd.DataFrame([*ours, theirs[0]], columns=["block", "lot"])
    other = pd.DataFrame(dict.fromkeys(theirs).keys(), columns=["block", "lot"]).reset_index()
    joined = join_tables(
        as_table(main), as_table(other), "o", suggest_join(as_table(main), as_table(other))
    )
    np.testing.assert_array_equal(
        joined.column("index").values, main.merge(other, how="left")["index"]
    )


def test_charlottesvilles_buildings_join_without_doubling_a_transfer():
    sales, details = (
        read_table(real(f"charlottesville/{n}.csv")) for n in ("sales", "residential_details")
    )
    joined = join_tables(sales, details, "details", suggest_join(sales, details))
    row = cells(joined, "ParcelNumber").index("010026000")
    found = [cells(joined, name)[row] for name in ("SquareFootageFinishedLiving", "Grade")]
    assert (len(joined), found) == (58_937, [str(558 + 2894), "B"])
