import io
import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from appraisal.calibration.model_file import dump_model, load_model
from appraisal.errors import AppraisalError
from appraisal.exports.cama import values_only, write_all_parcels
from appraisal.sales.roles import Roles
from appraisal.tables.frames import as_table
from appraisal.tables.writing import write_csv
from appraisal.valuation.ledger import ledger_entry, ledger_page, store_ledger
from appraisal.valuation.line_items import break_down
from appraisal.valuation.setting import Appraisal
from appraisal.valuation.totals import totals_of
from appraisal.valuation.values import value, value_parcels
from tests.support.tables import fit, houses, table

TERMS = ("rate(area, by=grade)", "lot ^ 0.75", "age(built)", "category(nbhd)")


@pytest.fixture(scope="module")
def model():
    return fit(houses(), *TERMS, valuation_date="2025-01-01").model


@pytest.fixture
def parcels():
    return houses().drop(columns=["price", "sold"]).assign(built=1980)


def test_values_and_ranges_agree_with_statsmodels(model):
    sales, parcels = houses(), houses(300, seed=1)
    peer = smf.ols(
        "price ~ area:C(grade) + I(lot ** 0.75) + age + nbhd",
        sales.assign(age=sales.sold.dt.year - sales.built),
    ).fit()
    for at_sale_date, year in ((False, 2025), (True, parcels.sold.dt.year)):
        theirs = peer.get_prediction(parcels.assign(age=year - parcels.built)).summary_frame(0.1)
        ours = value(model, parcels, at_sale_date)[["value", "low", "high"]].to_numpy(float)
        expected = theirs[["mean", "obs_ci_lower", "obs_ci_upper"]].round()
        np.testing.assert_array_equal(ours, expected)


def test_line_items_total_the_value_to_the_dollar(model, parcels):
    values, read = value(model, parcels).value, as_table(parcels)
    for position in range(len(parcels)):
        items = break_down(Appraisal(model, ()), read, position).items
        assert sum(item.amount for item in items) == values[position]
        assert all(abs(i.quantity * i.rate - i.amount) <= 0.5 for i in items[:5])
        assert all(abs(rounding.amount) <= 3 for rounding in items[5:])


@pytest.mark.parametrize(
    ("name", "content", "status", "reason"),
    [
        ("nbhd", "NEW", "unvalued", 'nbhd "NEW" has no sales in this model'),
        ("grade", 9, "unvalued", 'grade "9" has no sales in this model'),
        ("area", None, "unvalued", "area is blank"),
        ("area", "12OO", "unvalued", '"12OO" in area is not a number'),
        ("lot", -5, "unvalued", "lot ^ 0.75 cannot be worked out when lot is -5"),
        ("area", -9000, "unvalued", "The model gives −$"),
        ("area", 9000, "review", "area is 9000, outside the sales' range of "),
        ("built", 1800, "review", "built is 1800, which puts age(built) outside the sales' range"),
        ("built", 0, "unvalued", "built is not a year"),
        ("pid", None, "review", "pid is blank"),
        ("pid", "1.23457E+13", "review", "pid was shortened by a spreadsheet"),
        ("nbhd", " NORTH", "ok", ""),
    ],
)
def test_a_doubtful_parcel_says_why_and_disturbs_no_other(
    model, parcels, name, content, status, reason
):
    before = value(model, parcels)
    parcels = parcels.astype(object)
    parcels.loc[1, name] = content
    after = value(model, parcels)
    assert (after.status[1], after.reason[1][: len(reason)]) == (status, reason)
    assert pd.isna(after.value[1]) == (status == "unvalued")
    pd.testing.assert_frame_equal(after.drop(1), before.drop(1))


def test_all_of_a_parcels_reasons_are_given_once_with_the_fatal_ones_first(parcels):
    model = fit(houses(), "coalesce(lot, 9000)", "area", "area ^ 2").model
    parcels.loc[0, ["area", "lot"]] = np.nan
    assert value(model, parcels).reason[0] == "area is blank; lot is blank and was filled with 9000"


def test_a_repeated_id_is_flagged_unless_the_rows_are_sales(model):
    resales = houses().assign(built=1980).iloc[[0, 0, 1]]
    assert value(model, resales).reason.tolist() == ["pid is in more than one row"] * 2 + [""]
    assert set(value(model, resales, at_sale_date=True).status) == {"ok"}


def test_a_parcel_that_tells_apart_two_terms_which_the_sales_could_not_is_flagged(parcels):
    model = fit(houses().eval("total = area"), "area", "total").model
    parcels["total"] = parcels.area
    parcels.loc[0, "total"] = parcels.area[1]
    assert value(model, parcels).status[:2].tolist() == ["review", "ok"]


def test_terms_that_read_the_sale_date_read_the_valuation_date_for_parcels(parcels):
    sales = houses().assign(year=lambda f: f.sold.dt.year, month=lambda f: f.sold.dt.month)
    by_hand = fit(sales, "area", "year - built", date="date(year, month)").model
    by_age = fit(sales, "area", "age(built)").model
    for rows in (parcels, sales):
        assert value(by_hand, rows).value.equals(value(by_age, rows).value)


def test_missing_columns_are_all_named(model, parcels):
    with pytest.raises(AppraisalError, match=r'needs "area" and "nbhd".*Did you mean "areas"'):
        value(model, parcels.drop(columns="nbhd").rename(columns={"area": "areas"}))


def test_a_broken_row_stays_in_its_place_as_unvalued(model, parcels):
    lines = parcels.to_csv(index=False).splitlines()
    lines[3] = lines[3].replace("North", "North, Upper")
    values = value(model, table("\n".join(lines)))
    assert values.pid.tolist() == parcels.pid.tolist()
    assert (values.status[2], values.reason[2]) == (
        "unvalued",
        "Row 4 does not have the header's 6 cells",
    )


def test_exports_keep_ids_and_run_no_formula(model, parcels):
    parcels.loc[0:3, "pid"] = ["123456789012345678", "=1+1", "-12-003", 'a,"b']
    parcels.loc[4, "nbhd"] = "NEW"
    valuation = value_parcels(model, as_table(parcels))

    def write_values_only(valuation, file):
        write_csv(values_only(valuation)[0], file)

    for write, rows in ((write_all_parcels, 120), (write_values_only, 119)):
        write(valuation, file := io.BytesIO())
        read = pd.read_csv(io.BytesIO(file.getvalue()), dtype=str)
        assert read.pid[:4].tolist() == ["123456789012345678", "'=1+1", "-12-003", 'a,"b']
        assert (len(read), read.value.dropna().str.isdigit().all()) == (rows, True)
        assert read.value.dropna().astype(int).sum() == totals_of(valuation).total_value


def test_the_cama_file_gives_each_parcel_one_value_or_none(model, parcels):
    parcels = parcels.iloc[[0, 0, 1, 2, 3, 4]].assign(pid=["a", "a", "b", "b", None, "c"])
    rows, control = values_only(value_parcels(model, as_table(parcels)))
    assert rows["pid"].to_pylist() == ["a", "c"]
    assert (control.parcels, control.repeats, control.withheld) == (2, 1, 3)
    assert control.total_value == sum(rows["value"].to_pylist())


def test_a_parcel_of_a_class_that_the_sales_left_out_is_valued_for_review():
    frame = houses().assign(PropType=np.resize(["House", "House", "Shop"], 120))
    values = value(fit(frame, "grade", keep="PropType = 'House'").model, frame)
    assert values.value.notna().all()
    assert values.reason[1:3].tolist() == [
        "",
        'PropType is "Shop", but the model\'s sales were only House',
    ]


def test_a_large_roll_is_the_same_across_its_chunks_and_can_be_searched(model, parcels):
    parcels.loc[7, "nbhd"] = "NEW"
    many = pd.concat([parcels] * 600, ignore_index=True)
    many["pid"] = [f"A{n:06}" for n in range(len(many))]
    many.loc[70_000, "pid"] = None
    valuation = value_parcels(model, read := as_table(many))
    once = value(model, parcels).value.to_numpy(float, na_value=np.nan)
    np.testing.assert_array_equal(valuation.outcomes["value"], np.tile(once, 600))
    assert totals_of(valuation).counts == {"ok": 71_399, "review": 1, "unvalued": 600}

    store_ledger(valuation, read, Roles(prior_value="lot"), file := io.BytesIO())
    page = ledger_page(file, 11, status="unvalued")
    assert [entry["row"] for entry in page.entries] == list(range(60_008, 66_008, 120))
    assert ledger_page(file, cause="pid is blank").entries[0]["row"] == 70_001
    (found,) = ledger_page(file, search="a071999").entries
    assert found == ledger_entry(file, 72_000)
    assert found["change"] == found["value"] / parcels.lot[119] - 1


def test_a_model_file_is_plain_json_and_loses_nothing(model):
    content = dump_model(model)
    assert (json.loads(content)["format_version"], load_model(content)) == (1, model)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "newer release"),
        ({"format": "other"}, "not a model"),
        ({"rates": [1.0]}, "damaged"),
        ({"terms": None}, "damaged"),
    ],
)
def test_a_model_file_that_cannot_be_trusted_is_refused(model, change, message):
    with pytest.raises(AppraisalError, match=message):
        load_model(json.dumps(json.loads(dump_model(model)) | change).encode())
