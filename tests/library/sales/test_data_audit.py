import pytest
from scipy.stats import ks_2samp

from appraisal.formula.identity import read_parcel_ids
from appraisal.preparation.audit import AuditCode, audit_table
from appraisal.preparation.representation import compare_tables
from appraisal.tables.frames import as_table
from appraisal.tables.readers.files import read_table
from tests.support.real_data import real_data_path
from tests.support.tables import houses, table


def audit(rows, id_column):
    findings, _ = audit_table(rows, read_parcel_ids(rows, [id_column]))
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
    return {result.column: result for result in compare_tables(as_table(sales), as_table(PARCELS))}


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
