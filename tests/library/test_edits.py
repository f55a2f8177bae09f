import numpy as np
import pytest
from scipy.stats import ks_2samp

from appraisal.approaches.model_file import dump_model, load_model
from appraisal.errors import AppraisalError
from appraisal.formula.identity import parcel_labels
from appraisal.preparation.audit import audit_table
from appraisal.preparation.edits import median_fill
from appraisal.preparation.representation import compare_tables
from appraisal.serialization import to_data
from appraisal.tables.frames import as_table
from appraisal.tables.readers.files import read_table
from appraisal.valuation.values import value
from tests.support.real_data import real
from tests.support.tables import fit, houses, specified, table

RAW = table(
    'pid,sold,price,beds,grade\n01,2020-01-01,"1,000",33,C +\n'
    '01,2021-01-01,"2,000",33,c +\n02,2021-01-01,5,,B\n'
)


def edited(name, *edits):
    return specified(edits=list(edits)).transfers(RAW).table.column(name).clean_text.to_pylist()


def test_a_correction_changes_only_that_parcels_cells_that_still_read_so():
    correct = {"edit": "correct", "parcel": "01"}
    assert edited("beds", correct | {"column": "beds", "old": "33", "new": "3"}) == ["3", "3", None]
    assert edited("price", correct | {"column": "price", "old": "2000", "new": "$2,500"}) == [
        "1000",
        "2500",
        "5",
    ]
    assert edited("beds", correct | {"column": "beds", "old": "4", "new": "3"}) == [
        "33",
        "33",
        None,
    ]
    no_zeros = {"edit": "correct", "parcel": "1", "column": "beds", "old": "33", "new": "3"}
    assert edited("beds", no_zeros) == ["3", "3", None]
    assert RAW.column("beds").values[0] == 33


def test_steps_build_on_one_another():
    recode = {"edit": "recode", "column": "grade", "levels": {"C +": "3.5", "B": "4"}}
    fill = {"edit": "fill", "column": "beds", "value": "2"}
    compute = {"edit": "compute", "column": "score", "expression": "grade * beds"}
    assert edited("score", recode, fill, compute) == ["115.5", "115.5", "8"]
    assert edited("score", compute, recode, fill) == ["115.5", "115.5", "8"]
    assert edited(
        "size", compute | {"column": "size", "expression": "if(beds > 5, 'Big', 'Small')"}
    ) == ["Big", "Big", None]


def test_a_computed_cell_that_fails_is_an_error_not_a_blank():
    edit = {"edit": "compute", "column": "x", "expression": "ln(grade - 1)"}
    with pytest.raises(AppraisalError, match=r"Row 1: \"#ln\(grade - 1\) cannot be calculated"):
        fit(houses(), "x", edits=[edit])


def test_a_model_replays_its_edits_on_the_parcels_as_if_they_had_been_made_by_hand():
    sales, parcels = houses(), houses(200, seed=3).drop(columns=["price", "sold"])
    sales.loc[:3, "lot"] = parcels.loc[:1, "lot"] = np.nan
    medians = sales.groupby("nbhd").lot.median()
    edits = [
        to_data(median_fill(as_table(sales), "lot", "nbhd")),
        {"edit": "recode", "column": "nbhd", "levels": {"East": "South"}},
        {"edit": "compute", "column": "worn", "expression": "lot * age(built)"},
        {"edit": "compute", "column": "unneeded", "expression": "price / area"},
    ]
    model = load_model(dump_model(fit(sales, "area", "worn", "category(nbhd)", edits=edits).model))

    def by_hand(frame):
        return frame.assign(
            lot=frame.lot.fillna(frame.nbhd.map(medians)), nbhd=frame.nbhd.replace("East", "South")
        )

    plain = fit(by_hand(sales), "area", "lot * age(built)", "category(nbhd)").model
    values = value(model, parcels)
    assert values.value.equals(value(plain, by_hand(parcels)).value)
    assert values.reason[0] == "lot is blank and was filled with the median for its nbhd"
    with pytest.raises(AppraisalError, match='needs "lot"'):
        value(model, parcels.drop(columns="lot"))


def findings(read, ids):
    return {(f.column, f.what): f for f in audit_table(read, parcel_labels(read, ids)).findings}


def test_the_audit_finds_kings_house_with_33_bedrooms_and_little_else():
    found = findings(read_table(real("king/kc_house_data.csv")), ["id"])
    assert found.pop(("bedrooms", "far beyond all the others")).examples == ('"33" at 2402100895',)
    assert found.pop(("", "Rows that repeat a parcel id")).count == 177
    assert found == {}


def test_the_audit_finds_planted_faults():
    frame = (
        houses(200)
        .rename(columns={"built": "year_built", "area": "living_area"})
        .assign(lat=44.0, rooms=6)
    )
    frame.loc[1, ["year_built", "living_area", "lat", "rooms", "nbhd"]] = [199, 0, 0, 99, "Unknown"]
    frame.loc[2:3, "nbhd"] = "Ea st"
    frame.loc[200] = frame.loc[7]
    assert {key: found.count for key, found in findings(as_table(frame), ["pid"]).items()} == {
        ("", "Rows that repeat an earlier row"): 1,
        ("", "Rows that repeat a parcel id"): 1,
        ("living_area", "zero, which often stands for unknown"): 1,
        ("year_built", "not a possible year"): 1,
        ("nbhd", "a word for blank"): 1,
        ("nbhd", "like a commoner level but for spaces"): 2,
        ("lat", "not on the map"): 1,
        ("rooms", "a placeholder such as 9999"): 1,
    }


def test_sales_that_favour_large_homes_differ_from_the_parcels_and_a_random_draw_does_not():
    parcels = houses(5000).drop(columns="price")
    assert not any(
        c.notable
        for c in compare_tables(as_table(parcels.sample(300, random_state=1)), as_table(parcels))
    )
    sales = parcels.query("area > 1500 and nbhd != 'East'")
    found = {c.column: c for c in compare_tables(as_table(sales), as_table(parcels))}
    assert {name for name, each in found.items() if each.notable} == {"area", "nbhd"}
    assert (found["nbhd"].uncovered, found["nbhd"].uncovered_levels) == (1000, ("East",))
    assert found["area"].gap == pytest.approx(ks_2samp(sales.area, parcels.area).statistic)
