import numpy as np
import pandas as pd
import pytest

from appraisal.dictionary.applying import apply_dictionary
from appraisal.dictionary.class_words import kind_from_words
from appraisal.dictionary.definitions import ColumnDefinition, DataDictionary
from appraisal.dictionary.meanings import Meaning
from appraisal.dictionary.property_classes import classify_properties
from appraisal.dictionary.suggestion import suggest_dictionary
from appraisal.tables.frames import as_table
from appraisal.tables.readers.files import read_table
from tests.support.real_data import real_data_path

NAMES = {
    "house": [
        "01 ONE FAMILY DWELLINGS",
        "1Fam",
        "SINGLE FAM W/AUXILIARY APT",
        "Town House",
        "Manufactured home",
        "Mobile home with land",
        "2 - Single Family",
    ],
    "two-to-four family": ["02 TWO FAMILY DWELLINGS", "2fmCon", "Triplex", "2-4 Family", "4 Units"],
    "condominium": ["13 CONDOS - ELEVATOR APARTMENTS", "Co-op", "102:Residential Condominium"],
    "apartments": ["Lg Apartment", "14 RENTALS - 4-10 UNIT", "4-8-UNIT-APT", "5+ units"],
    "vacant land": ["31 COMMERCIAL VACANT LAND", "Residential lot", "Unimproved"],
    "commercial": ["22 STORE BUILDINGS", "44 CONDO PARKING", "Nursing home", "Mobile home park"],
    "industrial": ["27 FACTORIES", "Manufacturing", "Public utility"],
    "farm": ["Agricultural", "Field Crops - Hay"],
    "exempt": ["Church", "TOWN-PROP", "Exempt Local"],
    None: ["Residential", "Non-exempt", "Ranch", "401", "Other"],
}
# The number of rows, and a typical living area, lot size and building value
HOUSES = (200, 1_600, 12_000, 200_000)
CONDOS = (40, 1_000, 0, 150_000)
LOTS = (30, 0, 20_000, 0)
STORES = (12, 9_000, 40_000, 900_000)
SMALL_SHOPS = (8, 1_800, 9_000, 220_000)
FARMS = (10, 1_900, 3_000_000, 250_000)


def roll(classes):
    random = np.random.default_rng(0)
    frames = []
    for code, (rows, *typical) in classes.items():
        area, lot, building = (np.array(typical) * random.uniform(0.7, 1.3, (rows, 3))).round().T
        columns = {"living_area": area, "lot_sqft": lot, "building_value": building}
        land = np.where(lot > 0, random.integers(500, 900, rows) * 100, 0)
        frames.append(pd.DataFrame({"use_code": code, "land_value": land, **columns}))
    return pd.concat(frames, ignore_index=True)


def kinds(table, *known):
    dictionary = suggest_dictionary(table, DataDictionary(known))
    classes = classify_properties(apply_dictionary(table, dictionary), dictionary)
    return {level: guess.kind for level, guess in classes.guesses.items()}


@pytest.mark.parametrize("kind", NAMES)
def test_a_class_is_known_by_its_words(kind):
    assert {name: kind_from_words(name) for name in NAMES[kind]} == dict.fromkeys(NAMES[kind], kind)


def test_bare_codes_are_known_by_their_rows():
    table = as_table(roll({7: HOUSES, 3: CONDOS, 1: LOTS, 2: STORES, 5: FARMS}))
    assert kinds(table) == {
        "7": "house",
        "3": "condominium",
        "1": "vacant land",
        "2": "commercial",
        "5": "farm",
    }


def test_a_label_in_the_dictionary_decides_before_the_rows():
    labeled = ColumnDefinition(
        name="use_code", meaning=Meaning.PROPERTY_CLASS, levels={"2": "Shop"}
    )
    assert kinds(as_table(roll({7: HOUSES, 2: SMALL_SHOPS})), labeled)["2"] == "commercial"


@pytest.mark.parametrize(
    "codes", [(101, 130, 325), (401, 402, 201), (210, 311, 484), (510, 500, 420)], ids=str
)
def test_the_numbering_that_fits_tells_small_shops_from_houses(codes):
    table = as_table(roll(dict(zip(codes, (HOUSES, LOTS, SMALL_SHOPS), strict=True))))
    assert [kinds(table)[str(code)] for code in codes] == ["house", "vacant land", "commercial"]


def test_rows_overrule_a_numbering():
    table = as_table(roll({101: HOUSES, 102: LOTS, 130: LOTS}))
    assert kinds(table)["102"] == "vacant land"


def test_codes_with_nothing_to_go_by_are_unknown():
    table = as_table(roll({1: HOUSES, 2: LOTS})[["use_code"]])
    assert kinds(table) == {"1": "unknown", "2": "unknown"}


def test_houses_are_known_by_their_improvement_value_alone():
    table = as_table(roll({7: HOUSES, 1: LOTS}).drop(columns="living_area"))
    assert kinds(table) == {"7": "house", "1": "vacant land"}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "massgis/southampton_assess.csv",
            {"1010": "house", "1020": "condominium", "1300": "vacant land", "3250": "commercial"},
        ),
        ("dewitt/dewitt_roll.csv", {"401": "house", "402": "vacant land", "101": "farm"}),
        ("lyme/parcels.csv", {"1010": "house", "1300": "vacant land", "9035": "exempt"}),
    ],
)
def test_real_offices_codes_agree_with_their_code_books(name, expected):
    assert kinds(read_table(real_data_path(name))).items() >= expected.items()
