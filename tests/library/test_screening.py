from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from appraisal.errors import AppraisalError
from appraisal.sales.roles import Roles, suggest_roles
from appraisal.sales.sample import Sample, screen
from appraisal.sales.suggestions import suggest_screens
from appraisal.sales.transfers import latest_day
from appraisal.tables.frames import as_table
from appraisal.tables.profile import profile_table
from appraisal.tables.readers.files import read_table
from tests.support.real_data import real
from tests.support.tables import fit, houses, selected, specified, table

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
    assert np.flatnonzero(~screen(TRANSFERS, specified(screens=[rule])).kept).tolist() == rows


@given(st.permutations([RULES[n][0] for n in (2, 3, 4, 6, 11)]))
def test_the_waterfall_accounts_for_every_row_whatever_order_the_rules_came_in(rules):
    sales = selected(TRANSFERS, screens=rules)
    assert [omission.count for omission in sales.omissions] == [3, 1, 2, 1, 1]
    assert sales.table.row_numbers.tolist() == [4, 9]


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
def test_outliers_are_judged_within_their_groups(method, measure):
    sales = houses(600)
    sales.loc[:2, "nbhd"] = "Tiny"
    sales.price *= np.where(sales.nbhd == "East", 3, 1) * np.random.default_rng(1).lognormal(
        0, 0.3, 600
    )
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
        reach = 1.5 * (high - low if method == "iqr" else group.std())
        expected += group.index[(group < low - reach) | (group > high + reach)].tolist()
    found = np.flatnonzero(~screen(as_table(sales), specified(screens=[rule])).kept)
    assert (found.tolist(), len(found) > 3) == (sorted(expected), True)


def test_a_fit_points_out_multi_parcel_deeds_and_houses_built_after_their_sale():
    sales = houses().assign(deed=lambda f: "D" + f.pid).rename(columns={"built": "year_built"})
    sales.loc[1, ["deed", "sold", "price"]] = sales.loc[0, ["deed", "sold", "price"]]
    sales.loc[5, "year_built"] = 2026
    deeds, built = fit(sales, "area", keep="nbhd in ('East', 'North', 'South')").results.notes
    assert deeds.startswith("One price for several parcels")
    assert (deeds[-18:], built[-7:]) == ("000000 and 000001.", "000005.")
    assert fit(houses(), "area", keep="nbhd <> 'Nort'").results.notes == (
        'No row has "Nort" in nbhd. Did you mean "North"?',
    )


def suggested(name, *screens):
    read = read_table(real(name))
    roles = suggest_roles(profile_table(read))
    sample = Sample(
        id=roles.id_expressions,
        price=f"[{roles.price}]",
        date=roles.date_expression,
        screens=screens,
    )
    screening = screen(read, sample)
    assert screens or screening.kept.all()
    return {found.screen.rule: found for found in suggest_screens(screening, screens, roles)}


def test_equal_price_and_date_alone_draw_no_suggestion_on_king():
    king = pd.read_csv(real("king/kc_house_data.csv"))
    assert king.duplicated(["date", "price"], keep=False).mean() > 0.14
    found = suggested("king/kc_house_data.csv")
    assert found.keys() == {"resales", "built-after", "outliers"}
    assert found["built-after"].count == (king.yr_built > king.date.str[:4].astype(int)).sum()
    assert "resales" not in suggested("king/kc_house_data.csv", found["resales"].screen)


@pytest.mark.parametrize(
    ("name", "deed"),
    [
        ("vacant/nyc_vacant_land.csv", ("NEIGHBORHOOD",)),
        ("messy/nyc_statenisland_2024.xlsx", ("BOROUGH", "BLOCK")),
        ("messy/florida_broward_SDF16P202501.csv", ("CLERK_NO",)),
        ("messy/loudoun_2023_sales.XLSX", ("INSTRUMENT#",)),
    ],
)
def test_nominal_and_multi_parcel_sales_are_found_in_real_files(name, deed):
    found = suggested(name)
    assert (found["multi-parcel"].screen.deed, found["prices"].screen.least) == (deed, 10_000)


def test_a_mistyped_year_does_not_become_the_valuation_date():
    sales = houses()
    true_date, sales.loc[0, "sold"] = sales.sold[1:].max().date(), pd.Timestamp("2032-06-13")
    run = fit(sales, "area", id=("pid",), date="sold")
    assert run.model.valuation_date == true_date
    assert "Sales after the valuation date are in use: 000000." in run.results.notes


@given(st.lists(st.integers(0, 40), min_size=1, max_size=300), st.sampled_from([1, 30, 365]))
def test_the_latest_day_of_sales_at_a_steady_pace_is_the_last(gaps, step):
    days = np.cumsum([step + gap for gap in gaps]).astype(float)
    assert latest_day(np.append(days[::-1], np.nan)) == days[-1]


def test_sales_that_are_not_of_homes_draw_a_suggestion_unless_they_are_most():
    def suggestions(classes):
        sales = as_table(houses().assign(PropType=np.resize(classes, 120)))
        found = suggest_screens(screen(sales, Sample(price="price")), (), Roles())
        return [(each.screen.valid, each.count) for each in found if each.screen.rule == "codes"]

    mixed = ["Residential", "Condominium", "Residential", "Commercial"]
    assert suggestions(mixed) == [(("Residential", "Condominium"), 30)]
    assert suggestions(["Vacant Land", "Vacant Land", "Residential"]) == []


@pytest.mark.parametrize(("lacking", "counts"), [(0, []), (6, [6]), (40, [])])
def test_a_few_sales_with_no_floor_area_draw_a_suggestion(lacking, counts):
    sales = houses().rename(columns={"area": "living_area"})
    sales.loc[sales.index < lacking, "living_area"] = np.resize([0, np.nan], lacking)
    found = suggest_screens(screen(as_table(sales), Sample(price="price")), (), Roles())
    assert [each.count for each in found if each.screen.rule == "range"] == counts


def lots(unit=1):
    """Sixty lots, in two districts of ten thin neighborhoods each."""
    sales = houses(60).drop(columns=["area", "lot", "built", "grade"])
    sales = sales.assign(lot_size=np.linspace(4000, 9000, 60), year_built=0, PropType="Vacant")
    sales = sales.assign(nbhd=[f"N{n % 20}" for n in range(60)], district=np.resize([*"AB"], 60))
    sales["price"] = sales.lot_size * np.resize([9, 90, 10, 100, 11, 110], 60)
    sales.loc[0, "PropType"] = "Residential"
    sales.loc[21, ["sold", "price"]] = sales.loc[1, ["sold", "price"]]
    sales.loc[[2, 3], "lot_size"] = [300, 0]
    sales.loc[[4, 5], "year_built"] = [1950, 2030]
    sales.loc[6, "price"] *= 2
    return sales.assign(lot_size=sales.lot_size / unit)


def left_out_by_suggestions(sales):
    sample, roles = specified(), Roles(neighborhood="nbhd")
    rules = [each.screen for each in suggest_screens(screen(as_table(sales), sample), (), roles)]
    verdicts = screen(as_table(sales), replace(sample, screens=tuple(rules))).verdicts
    return {rule.rule: np.flatnonzero(verdicts == at).tolist() for at, rule in enumerate(rules)}


@pytest.mark.parametrize("unit", [1, 10.76, 43_560], ids=["feet", "metres", "acres"])
def test_vacant_land_draws_its_own_suggestions(unit):
    assert left_out_by_suggestions(lots(unit)) == {
        "codes": [0],
        "multi-parcel": [1, 21],
        "range": [2, 3],
        "built-after": [4],
        "outliers": [6],
    }


def test_lots_at_one_price_in_one_month_are_not_taken_for_one_deed():
    sales = lots().assign(sold=lambda f: f.sold.dt.to_period("M").dt.to_timestamp())
    assert "multi-parcel" not in left_out_by_suggestions(sales)


def test_homes_with_a_lot_size_are_not_taken_for_land():
    sales = lots().drop(columns="PropType").assign(baths=2)
    assert left_out_by_suggestions(sales)["built-after"] == [5]
