import numpy as np
import pytest

from appraisal.dictionary.suggestion import suggest_dictionary
from appraisal.sales.valid_codes import suggest_valid_codes
from appraisal.tables.frames import as_table
from appraisal.tables.readers.files import read_table
from tests.support.real_data import real_data_path
from tests.support.tables import houses


def valid_codes(table, column="code"):
    return suggest_valid_codes(table, suggest_dictionary(table), column)


def coded_sales(*codes, nominal=()):
    """Sales with these codes in turn. Half of those with a `nominal` code are for a dollar."""
    sales = houses(600).assign(code=np.resize(np.array(codes, object), 600))
    sales.loc[sales.code.isin(nominal) & (sales.index < 300), "price"] = 1
    return sales


@pytest.mark.parametrize(
    ("valid", "others"),
    [
        ("03-ARM'S LENGTH", ["19-MULTI PARCEL ARM'S LENGTH", "21-NOT ARMS LENGTH", "09-FAMILY"]),
        ("1:MARKET SALE", ["3:NON-MARKET SALE", "5:MARKET MULTI-PARCEL SALE", "0:N/A"]),
        ("Valid", ["Invalid", "Not valid", "0", "1"]),
        ("Qualified", ["Unqualified", "Dis-qualified", "Below market"]),
        ("Q", ["U"]),
        ("Y", ["N"]),
    ],
)
def test_a_code_that_says_so_is_valid(valid, others):
    assert valid_codes(as_table(coded_sales(valid, *others))) == (valid,)


def test_yes_is_not_valid_where_it_marks_the_nominal_prices():
    assert valid_codes(as_table(coded_sales("Y", "N", nominal=["Y"]))) == ("N",)


def test_a_rare_yes_is_not_the_valid_code():
    assert valid_codes(as_table(coded_sales(*[None] * 19, "Yes"))) != ("Yes",)


@pytest.mark.parametrize("valid", ["00", "7", None])
def test_the_bare_code_with_no_nominal_prices_is_valid(valid):
    sales = coded_sales(valid, valid, "11", "38", nominal=["11", "38"])
    assert valid_codes(as_table(sales)) == (valid or "",)


def test_bare_codes_with_tight_ratios_are_valid():
    sales = coded_sales("01", "01", "02", "30")
    spread = np.where(sales.code == "30", 0.5, 0.08)
    sales["total_value"] = (sales.price * np.random.default_rng(0).lognormal(0, spread)).round()
    assert valid_codes(as_table(sales)) == ("01", "02")


@pytest.mark.parametrize("nominal", [(), ("1", "2")], ids=["all clean", "none clean"])
def test_nothing_is_suggested_where_the_codes_look_alike(nominal):
    assert valid_codes(as_table(coded_sales("1", "2", nominal=nominal))) == ()


@pytest.mark.parametrize(
    ("name", "column", "codes"),
    [
        ("messy/florida_broward_SDF16P202501.csv", "QUAL_CD", ("01",)),
        ("massgis/northampton_proposed_values.csv", "V", ("0", "1")),
        ("lyme/transfers.csv", "Instrument", ("00",)),
    ],
)
def test_real_offices_bare_codes(name, column, codes):
    assert valid_codes(read_table(real_data_path(name)), column) == codes
