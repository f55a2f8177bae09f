import pytest
from scipy.stats import ks_2samp

from appraisal.dictionary.applying import apply_dictionary
from appraisal.dictionary.definitions import NO_DICTIONARY
from appraisal.dictionary.suggestion import suggest_dictionary
from appraisal.formula.identity import read_parcel_ids
from appraisal.preparation.audit import AuditCode, audit_table
from appraisal.preparation.representation import compare_tables
from appraisal.tables.frames import as_table
from appraisal.tables.readers.files import read_table
from tests.support.real_data import real_data_path
from tests.support.tables import houses, table


def audit(rows, id_column, dictionary=NO_DICTIONARY):
    rows = apply_dictionary(rows, dictionary)
    findings, _ = audit_table(rows, read_parcel_ids(rows, [id_column]), dictionary)
    return {(finding.column, finding.code): finding for finding in findings}


def test_the_audit_finds_kings_house_with_33_bedrooms_and_little_else():
    findings = audit(read_table(real_data_path("king/kc_house_data.csv")), "id")
    assert findings.pop(("bedrooms", AuditCode.EXTREME)).examples == ('"33" at 2402100895',)
    assert findings.pop(("", AuditCode.DUPLICATE_ID)).count == 177
    assert findings == {}


def test_the_audit_finds_planted_errors():
    frame = houses(200).rename(columns={"built": "year_built", "area": "living_area"})
    frame = frame.assign(lat=44.0, rooms=6)
    frame.loc[1, ["year_built", "living_area", "lat", "rooms", "nbhd"]] = [199, 0, 0, 99, "Unknown"]
    frame.loc[2:3, "nbhd"] = "Ea st"
    frame.loc[200] = frame.loc[7]
    assert {key: finding.count for key, finding in audit(as_table(frame), "pid").items()} == {
        ("", AuditCode.DUPLICATE_ROW): 1,
        ("", AuditCode.DUPLICATE_ID): 1,
        ("living_area", AuditCode.ZERO): 1,
        ("year_built", AuditCode.IMPOSSIBLE_YEAR): 1,
        ("nbhd", AuditCode.WORD_FOR_BLANK): 1,
        ("nbhd", AuditCode.SPACING): 2,
        ("lat", AuditCode.OFF_THE_MAP): 1,
        ("rooms", AuditCode.NINES): 1,
    }


def test_cells_that_the_dictionary_takes_as_unknown_are_counted_and_named():
    frame = houses(200)
    frame.loc[[3, 4, 5], "built"] = [0, 1196, 0]
    rows = as_table(frame)
    (finding,) = audit(rows, "pid", suggest_dictionary(rows)).values()
    assert (finding.code, finding.count) == (AuditCode.UNKNOWN, 3)
    assert (finding.unknown_values, finding.examples[1]) == ("0 and 1196", '"1196" at 000004')


def test_a_zero_that_is_real_in_its_class_is_not_reported():
    frame = houses(200).rename(columns={"lot": "lot_sf"}).assign(use="House")
    frame.loc[:19, ["use", "lot_sf"]] = ["Condo", 0]
    rows = as_table(frame)
    assert audit(rows, "pid", suggest_dictionary(rows)) == {}


def test_projected_coordinates_are_not_off_the_map():
    frame = houses(200).assign(x=range(700_000, 700_200), y=range(2_900_000, 2_900_200))
    assert audit(as_table(frame), "pid") == {}


def test_an_unreadable_cell_is_reported_with_the_type_that_it_lacks():
    lines = [f"p{n},{1000 + n},2020-01-15" for n in range(200)]
    rows = table("\n".join(["pid,rooms,sold", *lines, "last,many,soon"]))
    assert set(audit(rows, "pid")) == {
        ("rooms", AuditCode.NOT_A_NUMBER),
        ("sold", AuditCode.NOT_A_DATE),
    }


PARCELS = houses(5000).drop(columns="price")
BIASED_SALES = PARCELS.query("area > 1500 and nbhd != 'East'")


def compare(sales):
    return compare_files(sales, PARCELS)


def compare_files(*frames):
    tables = [as_table(frame) for frame in frames]
    dictionaries = [suggest_dictionary(rows) for rows in tables]
    results = compare_tables(*map(apply_dictionary, tables, dictionaries), *dictionaries)
    return {result.column: result for result in results}


def test_lot_sizes_are_compared_by_role_and_in_one_unit():
    sales = PARCELS.rename(columns={"lot": "lot_sqft"})
    parcels = PARCELS.assign(acres=PARCELS.lot / 43_560).drop(columns="lot")
    assert compare_files(sales, parcels)["lot_sqft"].gap < 0.001


def test_a_random_sample_does_not_differ_from_the_parcels():
    assert not any(
        result.is_notable for result in compare(PARCELS.sample(300, random_state=1)).values()
    )


def test_a_biased_sample_differs_only_in_the_columns_that_bias_it():
    differing = {name for name, result in compare(BIASED_SALES).items() if result.is_notable}
    assert differing == {"area", "nbhd"}


def test_parcels_in_a_level_with_no_sales_are_counted():
    result = compare(BIASED_SALES)["nbhd"]
    assert (result.uncovered_parcels, result.uncovered_levels) == (1000, ("East",))


def test_the_gap_for_a_number_is_the_kolmogorov_smirnov_statistic():
    expected = ks_2samp(BIASED_SALES.area, PARCELS.area).statistic
    assert compare(BIASED_SALES)["area"].gap == pytest.approx(expected)
