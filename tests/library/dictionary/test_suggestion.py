"""The dictionary that a raw file's names and contents suggest. All the data here is made up."""

import numpy as np
import pandas as pd
import pytest

from appraisal.dictionary import (
    CHARACTERISTICS,
    ColumnDefinition,
    DataDictionary,
    Meaning,
    Unit,
    describe_id_cost,
    suggest_dictionary,
)
from appraisal.dictionary.words import split_words
from appraisal.tables.frames import as_table
from tests.support.tables import table

SIZE = 400


def county(seed=0, **columns):
    """Return sales with plain names. A keyword adds a column, or a function of the frame."""
    random = np.random.default_rng(seed)
    area = random.lognormal(7.4, 0.3, SIZE).round()
    frame = pd.DataFrame(
        {
            "parcel_id": [f"R{number:05}" for number in random.permutation(SIZE)],
            "sale_date": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(random.integers(0, 700, SIZE), "D"),
            "living_area": area,
            "lot_size": random.lognormal(9, 0.5, SIZE).round(),
            "year_built": random.integers(1900, 2020, SIZE),
            "sale_price": (area * 150 * random.lognormal(0, 0.25, SIZE)).round(-2),
        }
    )
    return frame.assign(**columns)


def suggest(frame):
    return suggest_dictionary(as_table(frame))


def noise(sigma, seed=1):
    return np.random.default_rng(seed).lognormal(0, sigma, SIZE)


def choices(*levels):
    return np.random.default_rng(2).choice(levels, SIZE)


@pytest.mark.parametrize("name", ["TotLvgArea", "TOTLVGAREA", "tot_lvg_ar", "Total Living Area"])
def test_a_name_is_read_as_words_however_it_is_written(name):
    assert split_words(name) == ("total", "living", "area")


def test_an_ordinary_word_is_not_split_into_abbreviations():
    assert split_words("NetOperatingIncome") == ("net", "operating", "income")


@pytest.mark.parametrize(
    "names",
    [
        ("PARID", "SALEDT", "SFLA", "LANDSF", "YRBLT", "PRICE"),
        ("pnum", "lastSaleDate", "resb_floorarea", "lotsqft", "resb_yearbuilt", "lastSalePrice"),
        ("ACCT_NO", "DEED_DATE", "HEATED_SQ_FT", "LND_SQFOOT", "ACT_YR_BLT", "CONSIDERATION"),
        ("Tax Key", "Date of Transfer", "GLA", "Site Area", "AYB", "Sale Amt"),
        ("SCHEDNUM", "closing_dt", "FinSqFt", "ParcelSize", "BUILD_YR", "purchase_price"),
    ],
)
def test_the_main_roles_are_found_under_other_offices_names(names):
    dictionary = suggest(county().set_axis(names, axis=1))
    assert [column.meaning for column in dictionary.columns] == [
        Meaning.PARCEL_ID,
        Meaning.SALE_DATE,
        Meaning.LIVING_AREA,
        Meaning.LOT_SIZE,
        Meaning.YEAR_BUILT,
        Meaning.SALE_PRICE,
    ]


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_rows_and_columns_makes_no_difference(seed):
    frame = county(
        total_value=lambda f: (f.sale_price * noise(0.1)).round(-2), style=choices(1, 4, 7)
    )
    shuffled = frame.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    expected, actual = suggest(frame), suggest(shuffled)
    assert all(actual[name] == expected[name] for name in frame.columns)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("ADDR_NUM", np.arange(SIZE) % 97 + 1),
        ("CAMA_ID", np.random.default_rng(3).permutation(SIZE) * 7),
        ("zq", np.random.default_rng(3).permutation(SIZE) + 5000),
        ("DeedType", choices("WD", "QC", "TD")),
        ("kind", choices("Warranty Deed", "Quit Claim")),
        ("OWNER_ZIP", choices(10001, 10002, 10003)),
        ("exemptcode", choices("H", "V", "S")),
        ("mborsev", lambda f: (f.sale_price * noise(0.2) / 2).round(-2)),
        ("xq", lambda f: (f.sale_price * noise(0.2) / 2).round()),
        ("COUNTYLAND", (40_000 * noise(0.4)).round(-2)),
        ("OTHER_VAL", (5000 * noise(1)).round()),
    ],
)
def test_ids_facts_about_the_sale_and_money_are_not_characteristics(name, cells):
    assert suggest(county(**{name: cells}))[name].meaning not in CHARACTERISTICS


def test_the_date_of_something_else_is_not_the_sale_date():
    frame = county()
    frame.insert(0, "dateoflastsplit", frame.sale_date)
    assert suggest(frame).roles.date == "sale_date"
    assert suggest(frame.drop(columns="sale_date")).roles.date == ""


def test_spreadsheet_serial_numbers_named_sold_are_the_sale_date():
    frame = county(sold=45_000 + np.arange(SIZE) % 365).drop(columns="sale_date")
    assert suggest(frame).roles.date == "sold"


def test_the_latest_sale_is_preferred_to_the_previous_one():
    frame = county()
    frame.insert(0, "PrevSalePrice", (frame.sale_price * noise(0.3)).round(-2))
    assert suggest(frame).roles.price == "sale_price"


def test_codes_that_say_qualified_are_the_validity_code_whatever_the_name():
    frame = county(type=choices("Qualified", "Unqualified"))
    assert suggest(frame).roles.validity == "type"


def test_a_column_that_only_sold_parcels_have_is_about_the_sale():
    frame = county(V=choices("0", "N", "A"))
    frame.loc[100:, ["sale_price", "V"]] = None
    assert suggest(frame)["V"].meaning not in CHARACTERISTICS


def test_with_no_validity_code_the_code_that_marks_nominal_prices_is_offered():
    frame = county(Instrument=choices("00", "38", "44"), SaleSource=np.resize(list("ABCD"), SIZE))
    frame.loc[frame.Instrument == "38", "sale_price"] = 1
    assert suggest(frame).roles.validity == "Instrument"


def test_a_ratio_of_a_building_residual_is_a_leak():
    frame = county(land_value=(30_000 * noise(0.3)).round(-2), cost=(2e5 * noise(0.3, 5)).round())
    frame["zq"] = frame.sale_price - frame.land_value + 0.5
    frame["zr"] = (frame.zq / frame.cost).round(3)
    assert suggest(frame).find_all(Meaning.FROM_PRICE) == ["zq", "zr"]


def test_the_market_value_is_preferred_to_a_fractional_assessment():
    market = (county().sale_price * noise(0.1)).round(-2)
    frame = county(total_assessed=market * 0.35, current_value=market)
    assert suggest(frame).roles.prior_value == "current_value"


def test_the_prior_land_and_improvements_are_the_pair_that_add_up():
    land, building = (
        (30_000 * noise(0.3, 4)).round(-2),
        (county().sale_price * noise(0.1)).round(-2),
    )
    frame = county(
        land_assessed=land / 2, land_val=land, bldg_val=building, total_val=land + building
    )
    assert suggest(frame).find(Meaning.PRIOR_LAND) == "land_val"


def test_a_mostly_blank_zip_code_is_not_the_neighborhood():
    zips = choices(10001, 10002, 10003).astype(float)
    assert suggest(county(ZIP=zips)).roles.neighborhood == "ZIP"
    zips[150:] = np.nan
    assert suggest(county(ZIP=zips)).roles.neighborhood == ""


def test_area_is_a_district_or_a_size_by_its_contents():
    frame = county().rename(columns={"living_area": "area"})
    assert suggest(frame)["area"].meaning is Meaning.LIVING_AREA
    assert suggest(county(area=choices(6, 7, 14, 21, 79)))["area"].is_code


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("x1", lambda f: (f.sale_price / f.living_area).round(2)),
        ("x2", lambda f: (f.sale_price / f.living_area).round()),
        ("x3", lambda f: (f.sale_price * 0.007).round()),
        ("x4", lambda f: np.log(f.sale_price)),
        ("x5", lambda f: (f.total_value / f.sale_price).round(3)),
        ("x6", lambda f: f.sale_price - f.total_value + 0.25),
        ("x7", lambda f: pd.qcut(f.sale_price, 3, ["low", "middle", "high"]).astype(str)),
        ("x8", lambda f: np.where(f.sale_price > 250_000, 0.02, 0.01) * f.sale_price),
    ],
)
def test_a_column_computed_from_the_price_is_caught_by_its_contents(name, cells):
    frame = county(total_value=lambda f: (f.sale_price * noise(0.15)).round(-2), **{name: cells})
    dictionary = suggest(frame)
    assert dictionary.find_all(Meaning.FROM_PRICE) == [name]
    assert dictionary.find(Meaning.LIVING_AREA) == "living_area"


@pytest.mark.parametrize("seed", range(10))
def test_honest_columns_are_never_taken_for_leaks(seed):
    random = np.random.default_rng(seed)
    extras = {f"x{n}": random.lognormal(3, 0.5, SIZE).round(n % 3) for n in range(20)}
    extras |= {f"flag{n}": random.random(SIZE) < 0.01 * n for n in range(1, 6)}
    assert suggest(county(seed, **extras)).find_all(Meaning.FROM_PRICE) == []


def test_a_district_with_far_higher_prices_is_not_a_leak():
    frame = county(district=choices("A", "B"))
    frame.loc[frame.district == "B", "sale_price"] *= 30
    assert suggest(frame)["district"].meaning in CHARACTERISTICS


def test_a_size_with_leading_zeros_is_a_quantity():
    padded = county(living_area=lambda f: f.living_area.map("{:06.0f}".format))
    definition = suggest(padded)["living_area"]
    assert (definition.meaning, definition.is_code) == (Meaning.LIVING_AREA, False)


@pytest.mark.parametrize("name", ["Style", "ROOF_TYPE", "ExtWall", "BuildingTypeID", "heat"])
def test_a_numbered_kind_is_a_code(name):
    assert suggest(county(**{name: choices(1, 2, 3, 7, 9)}))[name].is_code


@pytest.mark.parametrize("name", ["Bedrooms", "grade", "STORIES", "GarageCars", "WallHeight"])
def test_a_count_or_a_numbered_grade_is_a_quantity(name):
    assert suggest(county(**{name: choices(1, 2, 3, 4, 5)}))[name].is_code is False


@pytest.mark.parametrize(
    ("effects", "is_code"), [((0, 6, 1, 7, 2, 8, 0), True), ((0, 1, 3, 4, 6, 7, 8), False)]
)
def test_an_unknown_name_is_a_code_if_prices_ignore_its_order(effects, is_code):
    levels = choices(*range(7))
    frame = county(zq=levels, sale_price=lambda f: f.sale_price * 1.15 ** np.take(effects, levels))
    assert suggest(frame)["zq"].is_code is is_code


@pytest.mark.parametrize(("divisor", "unit"), [(1, Unit.SQUARE_FEET), (43_560, Unit.ACRES)])
def test_a_lot_sizes_unit_comes_from_its_numbers(divisor, unit):
    assert suggest(county(lot_size=lambda f: f.lot_size / divisor))["lot_size"].unit is unit


def test_lot_is_a_size_or_a_number_by_its_contents():
    frame = county().rename(columns={"lot_size": "lot"})
    assert suggest(frame)["lot"].meaning is Meaning.LOT_SIZE
    assert suggest(frame.assign(lot=np.arange(SIZE) % 60))["lot"].meaning is Meaning.IDENTIFIER


def test_a_name_that_contradicts_its_numbers_is_doubted():
    definition = suggest(county().rename(columns={"lot_size": "acres"}))["acres"]
    assert (definition.unit, bool(definition.doubt)) == (Unit.SQUARE_FEET, True)


@pytest.mark.parametrize("marker", ["-1", "999", "No data"])
def test_a_marker_for_unknown_is_found_even_in_one_row_of_a_long_file(marker):
    cells = [str(number % 6 + 1) for number in range(20_000)]
    cells[130] = marker  # between the blocks that are sampled
    rooms = table("pid,rooms\n" + "".join(f"p{n},{cell}\n" for n, cell in enumerate(cells)))
    assert suggest_dictionary(rooms)["rooms"].unknown == (marker,)


def test_a_lot_of_zero_is_real_only_in_classes_that_have_none():
    frame = county(use=["Condo"] * 100 + ["House"] * 300)
    frame.loc[:220, "lot_size"] = 0
    assert suggest(frame)["lot_size"].zero_for == ("Condo",)


def test_a_description_beside_the_class_labels_its_codes():
    codes = choices(101, 102, 130)
    words = pd.Series(codes).map({101: "House", 102: "Condo", 130: "Lot"})
    assert suggest(county(UseCode=codes, Descr=words))["UseCode"].level_label("0102") == "Condo"


def test_an_id_with_an_unknown_name_is_found_by_its_contents():
    assert suggest(county().rename(columns={"parcel_id": "ZQX"})).roles.id == ("ZQX",)


def test_an_id_may_have_parts():
    frame = county(Block=np.arange(SIZE) // 20, Lot=np.arange(SIZE) % 20)
    assert suggest(frame.drop(columns="parcel_id")).roles.id == ("Block", "Lot")


def test_units_that_share_their_lots_id_are_told_apart_by_address():
    frame = county(
        parcel_id=[f"L{number // 4}" for number in range(SIZE)],
        address=[f"{number // 4} Elm St #{number % 4}" for number in range(SIZE)],
    )
    assert suggest(frame).roles.id == ("parcel_id", "address")


@pytest.mark.parametrize(
    ("columns", "parts", "cost"),
    [
        ({"situs": [f"{n} Elm St" for n in range(SIZE)]}, ("situs",), "The address stands in"),
        ({"lat": 40 + noise(0.1) / 9, "lon": noise(0.1) - 80}, ("lat", "lon"), "The coordinates"),
        ({}, (), "each row counts as a different parcel"),
    ],
)
def test_a_file_with_no_id_gets_a_stand_in_and_is_told_the_cost(columns, parts, cost):
    dictionary = suggest(county(**columns).drop(columns="parcel_id"))
    assert dictionary.roles.id == parts
    assert cost in describe_id_cost(dictionary)


def test_known_definitions_stand_and_are_completed():
    known = DataDictionary((ColumnDefinition(name="X", meaning=Meaning.LIVING_AREA),))
    dictionary = suggest_dictionary(as_table(county(x=lambda f: f.living_area + 300)), known)
    assert (dictionary.find(Meaning.LIVING_AREA), dictionary["x"].minimum) == ("x", 10)
    assert dictionary["living_area"].meaning is Meaning.FLOOR_AREA


def test_suggesting_again_changes_nothing():
    sales = as_table(county(use=choices("A", "B"), rooms=choices(-1, 3, 4, 5, 6)))
    first = suggest_dictionary(sales)
    assert suggest_dictionary(sales, first) == first


@pytest.mark.parametrize(
    "name", ["ADRSUF", "situs_street_prefx", "appraiser", "OPERATOR-INITIALS", "BLOCK-SUFFIX"]
)
def test_parts_of_an_address_and_the_offices_own_notes_are_not_characteristics(name):
    dictionary = suggest(county(**{name: choices("AB", "CD", "EF")}))
    assert dictionary[name].meaning is Meaning.IDENTIFIER


def test_a_long_document_number_is_an_identifier_whatever_its_name():
    numbers = np.random.default_rng(3).integers(1_000_000, 9_000_000, SIZE)
    assert suggest(county(zqx=numbers))["zqx"].meaning is Meaning.IDENTIFIER


def test_a_census_block_is_not_part_of_the_deed():
    blocks = choices(*range(120010001000, 120010001060))
    assert suggest(county(CENSUS_BK=blocks)).find_all(Meaning.DEED) == []


def test_living_units_are_a_characteristic_and_not_an_apartment_number():
    assert suggest(county(LIVUNIT=choices(1, 2, 3)))["LIVUNIT"].meaning in CHARACTERISTICS


def test_a_number_of_parcels_is_told_from_a_parcels_number():
    counts = suggest(county(NOPAR=choices(1, 1, 1, 2)))
    numbers = suggest(county(NOPAR=np.arange(SIZE) * 7 + 50_000))
    assert counts.find(Meaning.PARCEL_COUNT) == "NOPAR"
    assert numbers.find(Meaning.PARCEL_COUNT) is None


def test_a_homestead_cap_is_money_and_a_garages_capacity_is_not():
    dictionary = suggest(county(ten_percent_cap=choices(0, 0, 4120, 977), gar_cap=choices(0, 1, 2)))
    assert dictionary["ten_percent_cap"].meaning is Meaning.MONEY
    assert dictionary["gar_cap"].meaning in CHARACTERISTICS


def test_the_states_code_is_the_class_before_a_buildings_own():
    frame = county(imprv_det_class_cd=choices("R2", "R3", "R4"), imprv_state_cd=choices("A1", "B2"))
    assert suggest(frame).find(Meaning.PROPERTY_CLASS) == "imprv_state_cd"


def test_the_lot_size_is_the_column_whose_numbers_bear_out_its_unit():
    frame = county(legal_acreage=lambda frame: (frame.lot_size / 4.356).round())  # implied decimals
    frame = frame.assign(land_sqft=frame.pop("lot_size"))
    assert suggest(frame).find(Meaning.LOT_SIZE) == "land_sqft"
