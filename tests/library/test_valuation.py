"""Valuing parcels with one model: values, reasons, streaming and model files."""

import io
import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, strategies as st

from appraisal.approaches.model_file import dump_model, load_model
from appraisal.errors import AppraisalError
from appraisal.evidence.line_items import itemize_parcel
from appraisal.tables.frames import as_table
from appraisal.tables.options import ReadOptions
from appraisal.tables.readers.chunks import read_in_chunks
from appraisal.valuation.estimator import ParcelEstimator
from appraisal.valuation.values import value, write_values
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
    ols = smf.ols(
        "price ~ area:C(grade) + I(lot ** 0.75) + age + nbhd",
        sales.assign(age=sales.sold.dt.year - sales.built),
    ).fit()
    for at_sale_date, year in ((False, 2025), (True, parcels.sold.dt.year)):
        prediction = ols.get_prediction(parcels.assign(age=year - parcels.built)).summary_frame(0.1)
        ours = value(model, parcels, at_sale_date)[["value", "low", "high"]].to_numpy(float)
        expected = prediction[["mean", "obs_ci_lower", "obs_ci_upper"]].round()
        np.testing.assert_array_equal(ours, expected)


def test_line_items_total_the_value_to_the_dollar(model, parcels):
    values = value(model, parcels).value
    records = as_table(parcels)
    for position in range(len(parcels)):
        items = itemize_parcel(ParcelEstimator(model, ()), records, position).items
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
        ("lot", -5, "unvalued", "lot is -5, which is taken as unknown"),
        ("area", -9000, "unvalued", "area is -9000, which is taken as unknown"),
        ("area", 9000, "review", "area is 9000, outside the sales' range of "),
        ("built", 1800, "review", "built is 1800, which puts age(built) outside the sales' range"),
        ("built", 0, "unvalued", "built is 0, which is taken as unknown"),
        ("pid", None, "review", "pid is blank"),
        ("pid", "1.23457E+13", "review", "pid was shortened by a spreadsheet"),
        ("nbhd", " NORTH", "ok", ""),
    ],
)
def test_a_flagged_parcel_says_why_and_disturbs_no_other(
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


def stream(model, path, size):
    parts = list(read_in_chunks(path, ReadOptions(), size))
    file = io.BytesIO()
    totals, remarks = write_values(model, parts, file)
    return len(parts), (file.getvalue(), totals, remarks)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
@pytest.mark.parametrize("size", [400, 977, 2500])
def test_a_file_valued_in_parts_gives_what_it_does_whole(model, parcels, tmp_path, size, encoding):
    parcels = parcels.assign(note=np.resize(["café", 'two\r\nlines, "quoted"', ""], 120))
    parcels.loc[[5, 110], "pid"] = "twice"
    parcels.loc[[7, 90], ["pid", "nbhd"]] = [None, "Nówhere"]
    text = parcels.to_csv(index=False, lineterminator="\r\n").replace("000060,", "000060,,")
    header = text.partition("\n")[0]
    text = text.replace("000081,", f"\r\n{header}\n000081,") + f",{parcels.area.sum()},,,,,\r\n"
    (path := tmp_path / "parcels.csv").write_text(f"County export\r\n{text}", encoding, newline="")
    whole = stream(model, path, 2**20)[1]
    count, in_parts = stream(model, path, size)
    assert count > 1
    values = pd.read_csv(io.BytesIO(in_parts[0]), dtype=str)
    assert values.pid.fillna("").tolist() == parcels.pid.fillna("").tolist()
    assert values.reason[[5, 110]].tolist() == ["pid is in more than one row"] * 2
    assert in_parts[1].counts == {"ok": 115, "review": 2, "unvalued": 3}
    assert in_parts == whole


@given(st.lists(st.text("ab0é", max_size=3), min_size=1, max_size=12))
def test_streaming_finds_just_the_ids_that_repeat(model, ids):
    frame = houses(len(ids)).assign(pid=[pid or None for pid in ids], built=1980)
    parts = [as_table(frame[start : start + 5]) for start in range(0, len(ids), 5)]
    file = io.BytesIO()
    write_values(model, parts, file)
    reasons = pd.read_csv(io.BytesIO(file.getvalue()), dtype=str).reason.fillna("")
    flagged = reasons.str.contains("more than one row").tolist()
    assert flagged == [bool(pid) and ids.count(pid) > 1 for pid in ids]


def test_a_value_with_a_very_wide_range_is_for_review():
    sales = houses()
    sales["price"] *= np.random.default_rng(0).lognormal(0, 1, len(sales))
    values = value(fit(sales, "ln(area)", form="multiplicative").model, sales)
    assert set(values.status) == {"review"}
    assert values.reason.str.contains("range reaches over 3 times").all()


def test_a_multiplicative_models_line_items_start_from_a_typical_home():
    sales = houses(400)
    model = fit(sales, "ln(area)", "built", "category(nbhd)", form="multiplicative").model
    start, area, built, *_ = itemize_parcel(ParcelEstimator(model, ()), as_table(sales), 0).items
    typical = [float(item.level.split()[1].replace(",", "")) for item in (area, built)]
    assert typical == [round(np.exp(np.log(sales.area).mean()), -2), round(sales.built.mean())]
    home = sales[:1].assign(area=typical[0], built=typical[1], nbhd="North")
    assert start.term == "A typical property"
    assert start.amount * model.pooled.retransformation_factor == pytest.approx(
        value(model, home).value[0], abs=1
    )
    assert area.rate == pytest.approx((sales.area[0] / typical[0]) ** model.pooled.rates[1])


def test_a_negative_estimate_is_not_a_value(parcels):
    model = fit(houses(), "area - lot / 1000000").model
    parcels = parcels.astype({"lot": float})
    parcels.loc[1, "lot"] = 1e11
    values = value(model, parcels)
    assert (values.status[1], values.reason[1][:18]) == ("unvalued", "The model gives −$")


def test_a_model_file_is_plain_json_and_loses_nothing(model):
    content = dump_model(model)
    assert (json.loads(content)["format_version"], load_model(content)) == (2, model)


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
