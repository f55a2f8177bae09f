"""Labels in terms, sentences, choices and amounts."""

import pytest

from appraisal.dictionary import (
    NO_DICTIONARY,
    ColumnDefinition,
    DataDictionary,
    Meaning,
    Unit,
    column_choices,
    format_with_unit,
    label_level,
    label_sentence,
    label_term,
)
from appraisal.dictionary.words import label_from_name

DICTIONARY = DataDictionary(
    (
        ColumnDefinition(name="RES_AREA", meaning=Meaning.LIVING_AREA, unit=Unit.SQUARE_FEET),
        ColumnDefinition(name="RES_AREA2", label=r"Attic \1 area"),
        ColumnDefinition(name="USE_CODE", levels={"1010": "Single family", "102": "Condominium"}),
        ColumnDefinition(name="price", meaning=Meaning.SALE_PRICE),
        ColumnDefinition(name="area", label="District"),
        ColumnDefinition(name="age", label="Actual age"),
        ColumnDefinition(name="Model", label="Building model"),
        ColumnDefinition(name="Lot Area", meaning=Meaning.LOT_SIZE),
        ColumnDefinition(name="nbhd"),
        ColumnDefinition(name="2024", label="Last year's value"),
    )
)


@pytest.mark.parametrize(
    ("term", "shown"),
    [
        ("RES_AREA", "Living area"),
        ("ln(res_area)", "ln(Living area)"),
        ("RES_AREA2 up to 2024", r"Attic \1 area up to 2024"),
        ("USE_CODE: 1010", "Use code: 1010 Single family"),
        ("USE_CODE = 0102 with 7", "Use code = 0102 Condominium with 7"),
        ("Lot Area × (USE_CODE = 1010)", "Lot size × (Use code = 1010 Single family)"),
        ("curve([Lot Area])", "curve(Lot size)"),
        ("age(age)", "age(Actual age)"),
        ("area = Model", "District = Model"),
        ("area in ('Model', 'price')", "District in ('Model', 'price')"),
        ("pool_area / 2", "Pool area / 2"),
        ("Constant", "Constant"),
    ],
)
def test_a_term_is_shown_with_labels(term, shown):
    assert label_term(term, DICTIONARY) == shown


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("RES_AREA is blank; nbhd is blank", "Living area is blank; Neighborhood is blank"),
        ("USE_CODE = 102 was left out.", "Use code = 102 Condominium was left out."),
        ("Add Lot Area.", "Add Lot size."),
        ("area is blank", "District is blank"),
        ("Remove ln(area)", "Remove ln(District)"),
        ("Add Model to Model 2", "Add Building model to Model 2"),
        ('USE_CODE "RES_AREA" has no sales', 'Use code "RES_AREA" has no sales'),
        ("The sale's RES_AREA isn't known", "The sale's Living area isn't known"),
    ],
)
def test_a_sentence_is_shown_with_labels(text, shown):
    assert label_sentence(text, DICTIONARY) == shown


@pytest.mark.parametrize(
    "text",
    [
        "The price per unit of area rose in 2024.",
        "Write it as a plain division, such as price / RES_AREA.",
        "Use category(USE_CODE), or [Lot Area], or --by USE_CODE.",
        "No sale's parcel is in USE_CODE.csv or old_USE_CODE.",
    ],
)
def test_ordinary_words_and_what_is_to_be_typed_are_left_alone(text):
    assert label_sentence(text, DICTIONARY) == text


def test_labeling_a_sentence_twice_changes_nothing():
    twins = DataDictionary((ColumnDefinition(name="LOT_SF"), ColumnDefinition(name="LotSf2")))
    twins = twins.updated([ColumnDefinition(name="LotSf2", label="Lot sq ft")])
    once = label_sentence("LOT_SF is blank", twins)
    assert once == label_sentence(once, twins) == "Lot sq ft (LOT_SF) is blank"


def test_an_empty_dictionary_leaves_a_sentence_alone():
    assert label_sentence("RES_AREA is blank", NO_DICTIONARY) == "RES_AREA is blank"


def test_a_level_without_a_label_is_its_code():
    assert label_level("USE_CODE", "1300", DICTIONARY) == "1300"


def test_a_choice_shows_the_name_only_where_it_differs_much():
    assert column_choices(["RES_AREA", "USE_CODE"], DICTIONARY) == [
        ("RES_AREA", "Living area (RES_AREA)"),
        ("USE_CODE", "Use code"),
    ]


@pytest.mark.parametrize(
    ("number", "unit", "shown"),
    [
        (1850, Unit.SQUARE_FEET, "1,850 sq ft"),
        (1850, None, "1850"),
        (1, Unit.ACRES, "1 acre"),
        (0.25, Unit.ACRES, "0.25 acres"),
        (4200, Unit.DOLLARS, "$4,200"),
        (85, Unit.PERCENT, "85%"),
        (float("nan"), Unit.FEET, "\N{EN DASH}"),
    ],
)
def test_a_number_is_shown_with_its_unit(number, unit, shown):
    assert format_with_unit(number, unit) == shown


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("NUM_ROOMS", "Number of rooms"),
        ("# Buildings", "Number of buildings"),
        ("ACCT_NO", "Account number"),
        ("no_utilities", "No utilities"),
        ("totbsmtsqft", "Total basement sq ft"),
        ("Yr Sold", "Year sold"),
        ("SCHOOL_DIST", "School district"),
        ("dist_to_water", "Dist to water"),
        ("CLASS AT SALE", "Class at sale"),
        ("XFOB_CD", "Xfob code"),
        ("RCN_VAL", "RCN value"),
        ("StoryHeight", "Story height"),
        ("percentage", "Percentage"),
    ],
)
def test_a_default_label_spells_out_only_what_is_sure(name, label):
    assert label_from_name(name) == label


@pytest.mark.parametrize(
    "name", ["GPIN", "Gr Liv Area", "3Ssn Porch", "x1", "Curr. App. Tot", "Price ($)", "面积", "_"]
)
def test_a_name_that_cannot_be_improved_is_its_own_label(name):
    assert label_from_name(name) == name
