import numpy as np
import pytest
from hypothesis import given, strategies as st

from appraisal.errors import AppraisalError
from appraisal.sales.sample import screen_sales
from appraisal.serialization import to_data
from appraisal.specification import read_specification
from appraisal.tables.frames import as_table
from tests.support.tables import fit, houses, make_specification, select_sample, table

TRANSFERS = table(
    """pid,sold,price,code,deed,built
a,2020-01-10,200000,0,11:1,1990
a,2020-01-10,200000,0,11:1,1990
a,2020-05-01,260000,0,12:1,1990
b,2020-03-02,0,1,13:1,1990
c,2020-03-02,1,,13:1,1990
d,2020-04-04,500000,0,14:1,1990
e,2020-04-04,500000,0,14:1,1990
f,2020-04-04,500000,0,0:0,1990
g,2020-04-04,500000,00,0:0,2021
h,,100,0,,
"""
)
RULES = [
    ({"rule": "codes", "column": "code", "valid": ["0"]}, [3, 4, 8]),
    ({"rule": "codes", "column": "code", "valid": ["0", "00", ""]}, [3]),
    ({"rule": "prices", "least": 1000}, [3, 4, 9]),
    ({"rule": "duplicates"}, [1]),
    ({"rule": "multi-parcel", "deed": ["deed"]}, [3, 4, 5, 6]),
    ({"rule": "multi-parcel", "deed": ["deed"], "same_price": True}, [5, 6]),
    ({"rule": "resales", "months": 6}, [0, 1]),
    ({"rule": "resales", "months": 6, "both": True}, [0, 1, 2]),
    ({"rule": "resales", "months": 3}, [0]),
    ({"rule": "dates", "first": "2020-03-02", "last": "2020-04-04"}, [0, 1, 2, 9]),
    ({"rule": "range", "column": "built", "most": 2000}, [8, 9]),
    ({"rule": "built-after", "column": "built"}, [8]),
    ({"rule": "condition", "keep": "pid <> 'b' and built > 0"}, [3, 9]),
    ({"rule": "sales", "sales": [{"parcel": "a", "date": "2020-05-01", "price": 260000}]}, [2]),
    ({"rule": "sales", "sales": [{"parcel": "0a", "date": "2020-05-01", "price": 26}]}, [2]),
    ({"rule": "sales", "sales": [{"parcel": "a", "date": "2019-01-01", "price": 26}]}, []),
    ({"rule": "sales", "sales": [{"parcel": "a"}, {"parcel": "h", "price": 100}]}, [0, 1, 2, 9]),
    ({"rule": "built-after", "column": "built", "land": True}, [0, 1, 2, 3, 4, 5, 6, 7]),
]


@pytest.mark.parametrize(("rule", "rows"), RULES)
def test_each_rule_leaves_out_just_its_rows(rule, rows):
    assert (
        np.flatnonzero(~screen_sales(TRANSFERS, make_specification(screens=[rule])).passed).tolist()
        == rows
    )


@given(st.permutations([RULES[n][0] for n in (2, 3, 4, 6, 11)]))
def test_the_waterfall_accounts_for_every_row_whatever_order_the_rules_came_in(rules):
    sales = select_sample(TRANSFERS, screens=rules)
    assert [omission.count for omission in sales.omissions] == [3, 1, 2, 1, 1]
    assert sales.table.row_numbers.tolist() == [4, 9]


@pytest.mark.parametrize("rule", [{"rule": "prices"}, {"rule": "range", "column": "built"}])
def test_limits_are_stored_under_their_documented_keys(rule):
    data = rule | {"least": 1, "most": 2}
    assert to_data(make_specification(screens=[data]).screens[0]).items() >= data.items()


@pytest.mark.parametrize("rule", [{"rule": "prices"}, {"rule": "range", "column": "built"}])
@pytest.mark.parametrize("key", ["least", "most"])
def test_a_mistake_in_a_limit_is_reported_under_its_documented_key(rule, key):
    with pytest.raises(AppraisalError, match=f"screens 1 {rule['rule']} {key}: "):
        make_specification(screens=[rule | {key: "many"}])


def test_a_downloaded_specification_has_the_documented_keys_for_limits():
    specification = make_specification(
        {"term": "built", "least": 1, "most": 2},
        screens=[
            {"rule": "prices", "least": 1, "most": 2},
            {"rule": "range", "column": "built", "least": 1, "most": 2},
        ],
    )
    text = specification.as_toml()
    assert text.count("least = 1") == text.count("most = 2") == 3
    assert read_specification(text.encode()) == specification


# Stored runs hold these texts, and a report finds a rule's reason and author by them.
DESCRIPTIONS = {
    "use is not 0": {"rule": "codes", "column": "use", "valid": ["0"]},
    "use is not 0, 00 or blank": {"rule": "codes", "column": "use", "valid": ["0", "00", ""]},
    "use is not a, b, c, d, e or f": {"rule": "codes", "column": "use", "valid": list("abcdef")},
    "use is not a, b, c, d, e, f or 2 more": {
        "rule": "codes",
        "column": "use",
        "valid": list("abcdefgh"),
    },
    "Price under $0 or over $2,000, or no price": {"rule": "prices", "least": 0, "most": 2000},
    "Repeats an earlier row's parcel, date and price": {"rule": "duplicates"},
    "Several parcels share its deed and date": {"rule": "multi-parcel", "deed": ["deed"]},
    "Sold twice within 1 month": {"rule": "resales", "months": 1, "both": True},
    "Sold before March 2, 2020, or undated": {"rule": "dates", "first": "2020-03-02"},
    "built is over 2000, or not a number": {"rule": "range", "column": "built", "most": 2000},
    "No match in cards": {"rule": "range", "column": "Records in cards", "least": 1},
    "built is after the year of the sale": {"rule": "built-after", "column": "built"},
    "Does not meet Lot Area > 0": {"rule": "condition", "keep": "[Lot Area]>0"},
    "Price is over 3 interquartile ranges out, in logs, within its use": {
        "rule": "outliers",
        "by": "use",
    },
    "Chosen by the appraiser: a": {"rule": "sales", "sales": [{"parcel": "a"}]},
}


@pytest.mark.parametrize(("text", "rule"), DESCRIPTIONS.items())
def test_each_rule_is_described_as_stored_runs_have_it(text, rule):
    assert make_specification(screens=[rule]).screens[0].describe() == text


@pytest.mark.parametrize(
    ("valid", "listed"),
    [(["Land and house"], "Land and house"), (["A and B", "C and D"], "A and B or C and D")],
)
def test_a_code_with_the_word_and_in_it_is_described_as_it_is_spelled(valid, listed):
    rule = {"rule": "codes", "column": "use", "valid": valid}
    assert make_specification(screens=[rule]).screens[0].describe() == f"use is not {listed}"


def test_a_screening_result_is_read_only_because_the_cache_shares_it():
    assert not screen_sales(TRANSFERS, make_specification()).excluded_by.flags.writeable


def test_both_sales_of_a_parcel_are_kept_and_told_apart():
    sales = houses()
    sales.loc[1, "pid"] = sales.pid[0]
    used = fit(sales, "area").sales.query("parcel == '000000'")
    assert (used.row.tolist(), used.price.tolist()) == ([1, 2], sales.price[:2].tolist())


def test_a_rule_that_this_file_cannot_meet_stops_a_fit_instead_of_being_skipped():
    with pytest.raises(AppraisalError, match=r'The rule "gone is not 1" fails.*no column "gone"'):
        fit(houses(), "area", screens=[{"rule": "codes", "column": "gone", "valid": ["1"]}])


def test_an_unreadable_price_can_be_screened_out():
    sales = houses().astype({"price": str})
    sales.loc[0, "price"] = "12,5OO"
    assert fit(sales, "area", screens=[{"rule": "prices", "least": 1}]).results.summary.n == 119


@pytest.mark.parametrize("method", ["iqr", "sd"])
@pytest.mark.parametrize("measure", ["price", "per-unit", "ratio"])
def test_outliers_are_found_within_their_groups(method, measure):
    sales = houses(600)
    sales.loc[:2, "nbhd"] = "Tiny"
    noise = np.random.default_rng(1).lognormal(0, 0.3, 600)
    sales.price *= np.where(sales.nbhd == "East", 3, 1) * noise
    rule = {
        "rule": "outliers",
        "measure": measure,
        "column": "area",
        "method": method,
        "multiple": 1.5,
        "log": False,
        "by": "nbhd",
    }
    values = {
        "price": sales.price,
        "per-unit": sales.price / sales.area,
        "ratio": sales.area / sales.price,
    }[measure]
    expected = []
    for _, group in values[3:].groupby(sales.nbhd):
        low, high = np.percentile(group, [25, 75]) if method == "iqr" else [group.mean()] * 2
        margin = 1.5 * (high - low if method == "iqr" else group.std())
        expected += group.index[(group < low - margin) | (group > high + margin)].tolist()
    excluded = np.flatnonzero(
        ~screen_sales(as_table(sales), make_specification(screens=[rule])).passed
    )
    assert len(expected) > 3
    assert excluded.tolist() == sorted(expected)


def test_a_fit_points_out_multi_parcel_deeds_and_houses_built_after_their_sale():
    sales = houses().assign(deed=lambda f: "D" + f.pid).rename(columns={"built": "year_built"})
    sales.loc[1, ["deed", "sold", "price"]] = sales.loc[0, ["deed", "sold", "price"]]
    sales.loc[5, "year_built"] = 2026
    deeds, built = fit(sales, "area", keep="nbhd in ('East', 'North', 'South')").results.notes
    assert deeds.startswith("One price for several parcels")
    assert deeds.endswith("000000 and 000001.")
    assert built.endswith("000005.")


def test_a_fit_points_out_a_misspelled_level_in_its_condition():
    assert fit(houses(), "area", keep="nbhd <> 'Nort'").results.notes == (
        'No row has "Nort" in nbhd. Did you mean "North"?',
    )
