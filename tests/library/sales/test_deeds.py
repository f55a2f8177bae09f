import numpy as np
import pandas as pd
import pytest

from appraisal.sales.sample import SampleDefinition, screen_sales
from appraisal.sales.screen_rules import MultiParcelScreen
from appraisal.tables.frames import as_table
from tests.support.screening import apply_all
from tests.support.tables import houses


def shared(*deeds, sold="2024-03-03"):
    """Return the positions of the parcels that the rule takes to share a deed."""
    frame = pd.DataFrame({"deed": deeds, "sold": sold, "price": 900_000})
    frame["pid"] = [f"P{n}" for n in frame.index]
    screens = (MultiParcelScreen(deed=("deed",)),)
    sample = SampleDefinition(id=("pid",), price="price", date="sold", screens=screens)
    screening = screen_sales(as_table(frame), sample)
    assert not screening.errors
    return np.flatnonzero(~screening.passed).tolist()


@pytest.mark.parametrize(
    "spellings",
    [
        ("5512", "D5512"),
        ("5512", "005512"),
        ("5512", "Doc. #05512"),
        ("wd-5512", "WD 5512"),
        ("WD5512", "wd-005512"),
        ("812/44", "0812-044"),
        ("812/44", "Bk 812 Pg 44"),
        ("2024-005512", "2024005512"),
        ("2024-005512", "2024R005512"),
        ("812/44a", "812-44 A"),
    ],
    ids=str,
)
def test_a_deed_is_the_same_however_it_is_spelled(spellings):
    assert shared(*spellings, "7001") == [0, 1]


@pytest.mark.parametrize(
    "deeds",
    [
        ("D5512", "M5512"),
        ("81-244", "812-44"),
        ("5512A", "5512B"),
        ("5512", "5512A"),
        ("5512", "55120"),
        ("5012", "512"),
        ("812/40", "812/4"),
        ("N/A", "n/a"),
        ("0:0", "0:0"),
        (None, None),
    ],
    ids=str,
)
def test_different_deeds_and_missing_ones_stay_apart(deeds):
    assert shared(*deeds, "7001") == []


def test_one_number_on_two_days_is_two_deeds():
    assert shared("5512", "D5512", sold=["2023-03-03", "2024-03-03"]) == []


def test_random_spellings_share_a_deed_exactly_when_their_numbers_do():
    random = np.random.default_rng(1)
    numbers = random.integers(1, 25, (200, 2))
    formats = random.choice(["{}/{}", "{:04}-{:03}", "{} : {}", "{:03}.{}."], 200)
    deeds = [form.format(*pair) for form, pair in zip(formats, numbers, strict=True)]
    assert shared(*deeds) == np.flatnonzero(pd.DataFrame(numbers).duplicated(keep=False)).tolist()


def suggested_deeds(sales):
    return {s.deed: rows for s, rows in apply_all(sales).items() if s.rule == "multi-parcel"}


def recorded_sales():
    """Sales of one day, two to a book. Rows 0 and 1 share a deed, and so do 118 and 119."""
    number = np.clip(np.arange(120), 1, 118)
    return houses().assign(sold="2024-03-03", book=800 + number // 2, page=number % 37 + 1), number


def test_a_combined_book_and_page_stands_for_its_parts():
    sales, _ = recorded_sales()
    sales["book_page"] = sales.book.astype(str) + "/" + sales.page.astype(str)
    assert suggested_deeds(sales) == {("book_page",): [0, 1, 118, 119]}


def test_each_way_of_recording_deeds_gets_its_own_rule():
    sales, number = recorded_sales()
    sales["instrument_no"] = np.where(number >= 60, 50_000 + 7 * number, np.nan)
    sales.loc[60:, ["book", "page"]] = np.nan
    assert suggested_deeds(sales) == {("book", "page"): [0, 1], ("instrument_no",): [118, 119]}
