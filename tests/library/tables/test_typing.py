"""Inferring the types and levels of columns."""

import datetime as dt

import numpy as np
import pytest
from hypothesis import given, strategies as st

from appraisal.dictionary.suggestion import suggest_dictionary
from appraisal.errors import AmbiguousError
from appraisal.tables.dates import day_to_date
from appraisal.tables.levels import UNKNOWN_CODE
from appraisal.tables.profile import profile_table
from appraisal.tables.readers.files import read_table
from tests.support.real_data import real_data_path
from tests.support.tables import column, table


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        ("$357,000", 357_000),
        (" $-   ", 0),
        ("1.225e+006", 1_225_000),
        ("8000,00", 8000),
        ("(1,200)", -1200),
        ("-$1,200.50", -1200.5),
        ("1.234.567,5", 1_234_567.5),
        ("1\N{NO-BREAK SPACE}234", 1234),
        ("85%", 0.85),
        (".5", 0.5),
    ],
)
def test_a_number_is_what_a_person_would_read(cell, number):
    result = column(cell, "7")
    assert (result.kind, result.numbers()[0]) == ("number", number)


@pytest.mark.parametrize("cell", ["NULL", "", "N/A", "NaN", "#N/A"])
def test_words_for_no_value_are_blanks_among_numbers(cell):
    result = column(cell, "7")
    assert (result.kind, result.blank().tolist(), result.unreadable().any()) == (
        "number",
        [1, 0],
        False,
    )


@pytest.mark.parametrize("cell", ["12,5OO", "inf", "#DIV/0!", "about 12", "1,2,3", "1e999"])
def test_a_mistyped_number_is_unreadable_not_blank_and_keeps_its_spelling(cell):
    result = column(*"1234", "5.5", cell)
    assert (result.kind, result.unreadable()[-1], result.blank()[-1]) == ("number", True, False)
    assert result.text[-1].as_py() == cell


@pytest.mark.parametrize("cell", ["0012300450", "123456789012345678", "1.10", "12E3", "01-02-03"])
def test_an_id_keeps_every_character(cell):
    assert column(cell, "5").text[0].as_py() == cell
    assert column(cell, cell, name="Parcel ID").kind == "text"


def test_the_point_before_an_exponent_never_sets_off_thousands():
    result = column(*"1234", "2,5", "1.225e+006", decimal="comma")
    assert result.unreadable().tolist() == [False] * 5 + [True]
    assert table("id;price;baths\na;1.225e+006;2,5\n").column("price").numbers()[0] == 1_225_000


def test_a_mark_that_could_be_decimal_or_thousands_is_asked_about():
    text = "id;price\na;215.000\nb;98.500\n"
    with pytest.raises(AmbiguousError, match=r'"215\.000" in price'):
        table(text).column("price").numbers()
    assert table(text, decimal="comma").column("price").numbers()[0] == 215_000
    assert table("baths;price\n1,5;215.000\n").column("price").numbers()[0] == 215_000


@pytest.mark.parametrize(
    ("cells", "date"),
    [
        (["20141013T000000"], "2014-10-13"),
        (["2013-01"], "2013-01-01"),
        (["8/7/15", "8/27/15"], "2015-08-07"),
        (["03/01/2020", "23/01/2020"], "2020-01-03"),
        (["2016/02/10 05:00:00+00"], "2016-02-10"),
        (["1/31/2024 12:00:00 AM"], "2024-01-31"),
        (["31.01.2024"], "2024-01-31"),
        (["31-JAN-98"], "1998-01-31"),
        (["March 5, 2021"], "2021-03-05"),
        (["20010412"], "2001-04-12"),
        (["05152010", "12012010"], "2010-05-15"),
        (["45322"], "2024-01-31"),
    ],
)
def test_a_date_is_what_a_person_would_read(cells, date):
    result = column(*cells, name="sale date")
    assert (result.kind, str(day_to_date(result.days()[0]))) == ("date", date)


def test_dates_that_could_be_either_order_are_asked_about():
    with pytest.raises(AmbiguousError) as raised:
        column("03/01/2020", "04/02/2020").days()
    assert raised.value.choices["day-first"] == "Day first: 03/01/2020 is January 3, 2020"
    assert day_to_date(column("03/01/2020", date_order="day-first").days()[0]).month == 1


def test_an_impossible_date_is_unreadable():
    assert column(*["2023-02-28"] * 5, "2023-02-29").unreadable().tolist() == [0] * 5 + [1]


@given(
    st.lists(st.dates(dt.date(1900, 1, 1), dt.date(2099, 1, 1)), max_size=5),
    st.sampled_from(["%Y-%m-%d", "%m/%d/%Y", "%d/%m/%Y", "%d %b %Y", "%B %d, %Y", "%Y%m%dT%H%M%S"]),
)
def test_dates_read_back_in_any_spelling(dates, spelling):
    dates.append(dt.date(2020, 1, 31))
    assert [day_to_date(day) for day in column(*(f"{d:{spelling}}" for d in dates)).days()] == dates


@given(st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=6), st.booleans())
def test_money_reads_back_in_either_convention(cents, european):
    cells = [f"{amount / 100:,.2f}" for amount in cents]
    cells = [cell.translate(str.maketrans(",.", ".,")) if european else cell for cell in cells]
    np.testing.assert_array_equal(column(*cells).numbers(), np.array(cents) / 100)


def test_levels_ignore_case_and_spaces_but_not_zeros_and_none_is_a_level():
    levels = column("Good ", "good", "Good", "None", "NA", "01", "1", "NULL").levels()
    assert levels.counts() == {"1": 1, "01": 1, "Good": 3, "NA": 1, "None": 1}


@pytest.mark.parametrize(
    ("cells", "known", "positions"),
    [
        (["2.50", "3.0", "01"], ["1", "2.5", "3"], [1, 2, UNKNOWN_CODE]),
        (["Yes", "no"], ["N", "Y"], [1, 0]),
        (["1.10", "1.1"], ["1.1", "1.10"], [1, 0]),
    ],
)
def test_levels_match_across_files_that_spell_them_differently(cells, known, positions):
    assert column(*cells).levels().positions_in(known).tolist() == positions


def test_a_stray_cell_among_y_and_n_affects_only_itself():
    np.testing.assert_array_equal(column("Y", "N", "X", "1", "Y").numbers(), [1, 0, np.nan, 1, 1])


def test_the_user_can_choose_a_columns_type():
    assert column("5", "7", types={"x": "text"}).kind == "text"
    assert column("007", "n/a", types={"x": "number"}).clean_text.to_pylist() == ["7", None]
    assert column("20010412", types={"x": "date"}).clean_text.to_pylist() == ["2001-04-12"]
    assert column("0", "1", "2", types={"x": "boolean"}).unreadable().tolist() == [0, 0, 1]


def test_a_column_named_as_a_code_is_text_if_any_cell_is_not_a_number():
    assert column("5", "6", "7", "8", "5A", name="Tax class").kind == "text"


def test_y_and_n_are_a_boolean():
    result = column("Y", "n", "")
    assert (result.kind, result.numbers()[:2].tolist()) == ("boolean", [1, 0])


@pytest.mark.parametrize(
    ("name", "ids", "price", "date"),
    [
        ("ames/ames.csv", ("PID",), "SalePrice", "date([Yr Sold], [Mo Sold])"),
        ("seattle/seattle_sales.csv", ("pinx",), "sale_price", "sale_date"),
        ("milwaukee/2019-property-sales-data.csv", ("taxkey",), "Sale_price", "Sale_date"),
        ("vacant/nyc_vacant_land.csv", ("BOROUGH", "BLOCK", "LOT"), "SALE PRICE", "[SALE DATE]"),
        (
            "messy/florida_broward_SDF16P202501.csv",
            ("PARCEL_ID",),
            "SALE_PRC",
            "date(SALE_YR, SALE_MO)",
        ),
    ],
)
def test_roles_are_suggested_for_real_files(name, ids, price, date):
    roles = suggest_dictionary(read_table(real_data_path(name))).roles
    assert (roles.id, roles.price, roles.date_expression) == (ids, price, date)


def test_the_profile_counts_levels_as_a_model_does():
    result = table("pid,validity\n1,VALID\n2,Valid\n3,Valid.\n4,Valid\n5,Estate\n6,\n")
    profile = profile_table(result).columns[1]
    assert (profile.distinct, profile.span) == (2, "Valid and Estate")
    assert result.column("validity").levels().labels == ("Valid", "Estate")


def test_a_trailing_minus_makes_a_decimal_negative_but_not_a_grade():
    assert column("82.99-", "1,083.01-").values.tolist() == [-82.99, -1083.01]
    assert column("3-", "4-", "3").kind == "text"
