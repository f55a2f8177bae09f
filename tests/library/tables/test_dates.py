"""Reading dates, whatever their order and form."""

import datetime as dt
import random

import pandas as pd
import pytest

from appraisal.errors import AmbiguousError, AppraisalError
from appraisal.tables.dates import day_to_date
from appraisal.tables.frames import as_table
from appraisal.tables.options import ReadOptions
from appraisal.tables.readers.settings_file import dump_settings, read_settings
from tests.support.tables import column, table


def sale_dates(count=40, first=dt.date(2021, 1, 1), days=730, seed=0):
    offsets = random.Random(seed).sample(range(days), count)
    return [first + dt.timedelta(offset) for offset in offsets]


def dates_in(result):
    return [day_to_date(day) for day in result.days()]


def epoch_seconds(date):
    return (date - dt.date(1970, 1, 1)).days * 86_400 + 5 * 3600


def decimal_year(date):
    start, end = dt.date(date.year, 1, 1), dt.date(date.year + 1, 1, 1)
    return f"{date.year + (date - start) / (end - start):.3f}"


SPELLINGS = {
    "yy/mm/dd": "{:%y/%m/%d}".format,
    "dd.mm.yy": "{:%d.%m.%y}".format,
    "mm-dd-yy": "{:%m-%d-%y}".format,
    "Java": "{:%a %b %d 00:00:00 EDT %Y}".format,
    "C": "{:%a %b %d 13:05:00 %Y}".format,
    "JavaScript": "{:%a %b %d %Y 00:00:00 GMT-0400 (Eastern Daylight Time)}".format,
    "email": "{:%a, %d %b %Y 00:00:00 GMT}".format,
    "long": "{:%A, %B %d, %Y}".format,
    "weekday and digits": "{:%a %m/%d/%Y}".format,
    "browser": "{:%m/%d/%Y, 8:00 PM}".format,
    "Oracle": "{:%d-%b-%y 12.00.00.000000 AM}".format,
    "yyyy-Mon-dd": "{:%Y-%b-%d}".format,
    "Mon-dd-yyyy": "{:%b-%d-%Y}".format,
    "epoch seconds": epoch_seconds,
    "epoch milliseconds": lambda date: epoch_seconds(date) * 1000,
    "epoch nanoseconds": lambda date: epoch_seconds(date) * 10**9,
    "decimal year": decimal_year,
    "YYMMDD": "{:%y%m%d}".format,
    "CYYMMDD": "{:1%y%m%d}".format,
    "MMDDYY": "{:%m%d%y}".format,
    "DDMMYY": "{:%d%m%y}".format,
    "MDDYY": lambda date: int(f"{date:%m%d%y}"),
    "MDDYYYY": lambda date: int(f"{date:%m%d%Y}"),
    "DMMYYYY": lambda date: int(f"{date:%d%m%Y}"),
    "YYYYMMDDHHMMSS": "{:%Y%m%d093000}".format,
    "serial": lambda date: (date - dt.date(1899, 12, 30)).days,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("first_year", [2004, 2011, 2019, 2023])
def test_a_column_named_as_a_date_reads_in_any_form(spelling, first_year):
    dates = sale_dates(first=dt.date(first_year, 1, 1), seed=first_year)
    result = column(*map(SPELLINGS[spelling], dates), name="sale date")
    assert (result.kind, dates_in(result)) == ("date", dates)


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("types", [{}, {"x": "date"}], ids=["used", "typed"])
def test_a_column_that_is_only_used_or_typed_as_a_date_reads_in_any_form(spelling, types):
    dates = sale_dates()
    assert dates_in(column(*map(SPELLINGS[spelling], dates), types=types)) == dates


@pytest.mark.parametrize(
    "spell",
    [
        "{:%Y%m}".format,
        "{:%Y.%m}".format,
        "{:%m%Y}".format,
        lambda date: round(date.year + (date.month - 1) / 12, 3),
        lambda date: round(date.year + (date.month - 1) / 12, 2),
    ],
)
@pytest.mark.parametrize("first_year", [2010, 2023])
def test_a_year_and_month_in_one_number_is_the_first_of_that_month(spell, first_year):
    months = [date.replace(day=1) for date in sale_dates(first=dt.date(first_year, 1, 1))]
    assert dates_in(column(*map(spell, months), name="sale date")) == months


def test_one_months_dates_with_a_lost_zero_are_not_spreadsheet_serials():
    dates = sale_dates(20, dt.date(2024, 4, 1), days=30)
    assert dates_in(column(*map(SPELLINGS["MDDYY"], dates), name="sale date")) == dates


def test_epoch_milliseconds_reach_back_before_1970():
    dates = sale_dates(first=dt.date(1950, 1, 1), days=25_000)
    assert dates_in(column(*map(SPELLINGS["epoch milliseconds"], dates))) == dates


def test_zero_among_epoch_milliseconds_is_not_1970():
    result = column(*[1729728000000] * 9, 0, name="sale date")
    assert result.unreadable().tolist() == [False] * 9 + [True]


def test_a_mostly_empty_column_of_numeric_dates_is_dates():
    assert column("", "", "", 1729728000000, name="sale date").kind == "date"


def test_floats_in_a_frame_are_read_as_dates():
    frame = pd.DataFrame({"sale_date": [1729728000000.0, None]})
    assert as_table(frame).column("sale_date").clean_text.to_pylist() == ["2024-10-24", None]


@pytest.mark.parametrize(
    "cells", [(2021, 2022, 2023), (2023.1, 2023.4), (175000, 359600, 199400), (1, 101, 1231)]
)
def test_other_numbers_under_a_dates_name_stay_numbers(cells):
    assert column(*cells, name="sale date").kind == "number"


def test_a_mistyped_year_first_date_does_not_turn_the_column_day_first():
    dates = sale_dates()
    result = column(*map(SPELLINGS["yy/mm/dd"], dates), "22/02/30")
    assert result.clean_text.to_pylist() == [*map(str, dates), "22/02/30"]


def test_a_long_day_first_history_is_not_taken_for_year_first():
    dates = sale_dates(200, dt.date(2002, 1, 1), days=8000)
    assert dates_in(column(*map(SPELLINGS["dd.mm.yy"], dates))) == dates


def test_a_history_of_first_days_is_asked_about_and_not_squeezed_into_one_year():
    with pytest.raises(AmbiguousError):
        column(*(f"01/{year % 12 + 1:02}/{year:02}" for year in range(2, 25))).days()


@pytest.mark.parametrize("cells", [("24/10/07", "23/04/12"), ("241007", "230412")])
def test_too_few_dates_to_tell_draw_a_question_that_offers_year_first(cells):
    with pytest.raises(AmbiguousError, match="day first or year first") as raised:
        column(*cells, name="sale date").days()
    assert raised.value.choices["year-first"] == f"Year first: {cells[0]} is October 7, 2024"


@pytest.mark.parametrize("cell", ["10/11/12", "101112"])
@pytest.mark.parametrize(
    ("order", "date"),
    [("month-first", "2012-10-11"), ("day-first", "2012-11-10"), ("year-first", "2010-11-12")],
)
def test_the_date_order_setting_answers_the_question(cell, order, date):
    assert str(dates_in(column(cell, name="sale date", date_order=order))[0]) == date


def test_a_year_first_file_may_have_a_column_that_ends_with_the_year():
    result = table("id,sold,listed\na,24/10/07,09/13/2024\n", date_order="year-first")
    assert dates_in(result.column("listed")) == [dt.date(2024, 9, 13)]


def test_new_years_day_needs_no_question():
    assert dates_in(column("01/01/24")) == [dt.date(2024, 1, 1)]


def test_ambiguous_numbers_that_are_only_used_as_dates_are_refused_with_the_remedy():
    with pytest.raises(AppraisalError, match="set the column's type to date"):
        column("241007", "230412").days()


def test_year_first_is_saved_in_the_settings():
    options = ReadOptions(date_order="year-first")
    assert read_settings(dump_settings(options).encode()) == options
