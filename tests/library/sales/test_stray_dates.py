"""A few dates far from all the others are left out and named, and real ones stay."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from appraisal.approaches.forms import calibrate
from appraisal.diagnostics.model_review import review
from appraisal.errors import AppraisalError
from appraisal.sales.sample import screen_sales
from appraisal.sales.stray_dates import usual_day_range
from appraisal.sales.suggestions import suggest_screens
from appraisal.tables.frames import as_table
from appraisal.valuation.values import value
from tests.support.real_data import real_data_path
from tests.support.tables import fit, houses, make_specification, select_sample

TYPOS = [
    ("2034-09-09", "2034-06-22"),
    ("2026-02-01", "2204-06-22"),
    ("1923-05-01", "2013-02-11"),
    ("1923-05-01", "2034-06-22"),
]
MODELS = {
    "rate": (("area", "age(built)"), {"time": {"method": "rate", "rate": 0.5}}),
    "regression": (("area",), {"time": {"method": "regression", "columns": ["area"]}}),
    "ratio": (("area",), {"time": {"method": "ratio", "value": "area"}}),
    "months ago": (("area", "months_ago()", "age(built)"), {"holdout": 0.2}),
    "recent": (("area",), {"keep": "months_ago() < 20"}),
    "market": (("area", "grade"), {"form": "market"}),
}


def with_dates(sales, *dates):
    """Return the sales with other dates in the first rows."""
    sales = sales.copy()
    sales.loc[: len(dates) - 1, "sold"] = pd.to_datetime(list(dates))
    return sales


def stray_count(days):
    first, last = usual_day_range(days)
    return int(np.sum((days < first) | (days > last)))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("typos", TYPOS)
def test_mistyped_dates_give_the_values_of_the_other_sales_alone(model, typos):
    terms, settings = MODELS[model]
    sales = houses(58)
    run = fit(with_dates(sales, *typos), *terms, **settings)
    control = fit(sales[2:], *terms, **settings)
    assert run.model.valuation_date == sales.sold[2:].max().date()
    assert run.results.latest_holdout == control.results.latest_holdout
    pd.testing.assert_frame_equal(value(run.model, sales), value(control.model, sales))


def test_strays_are_counted_and_named_by_row():
    results = fit(with_dates(houses(), "2032-06-13", "1923-01-05"), "area").results
    (omission,) = results.omissions
    assert (omission.count, omission.first_rows, results.summary.n) == (2, (1, 2), 118)
    assert "June 13, 2032 in row 1 and January 5, 1923 in row 2" in omission.reason
    assert any("row 1 (parcel 000000)" in note for note in results.notes)


def test_a_stray_before_the_stated_valuation_date_is_left_out_too():
    sales = with_dates(houses(), "2028-06-13")
    assert len(select_sample(sales, valuation_date="2030-01-01")) == 119


@pytest.mark.parametrize(("limit", "date"), [("first", "2015-03-02"), ("last", "2028-06-13")])
def test_a_date_window_that_ends_on_a_stray_keeps_it(limit, date):
    sales = select_sample(with_dates(houses(), date), screens=[{"rule": "dates", limit: date}])
    assert len(sales) == 120
    assert sales.valuation_day == sales.days.max()


def test_a_wide_date_window_does_not_keep_a_stray():
    window = {"rule": "dates", "first": "2010-01-01", "last": "2030-01-01"}
    sales = with_dates(houses(), "2015-03-02", "2028-06-13")
    assert len(select_sample(sales, screens=[window])) == 118


def test_a_late_sale_of_one_class_stays_if_other_classes_sold_as_late():
    early = houses().assign(kind="condo")
    later = houses().assign(kind="house", sold=early.sold + pd.Timedelta(days=700))
    later.loc[later.sold.idxmax(), "kind"] = "condo"
    sales = select_sample(pd.concat([early, later], ignore_index=True), keep="kind = 'condo'")
    assert len(sales) == 121


def test_a_stray_draws_no_suggestion_of_a_date_window():
    table = as_table(with_dates(houses(), "1923-01-05", "2034-01-05"))
    suggestions = suggest_screens(screen_sales(table, make_specification()), ())
    assert "dates" not in [suggestion.screen.rule for suggestion in suggestions]


def test_a_year_that_cannot_be_a_date_is_refused_by_row():
    sales = houses().astype({"sold": str})
    sales.loc[4, "sold"] = "0201-03-04"
    with pytest.raises(AppraisalError, match=r"Row 5: .*0201-03-04"):
        fit(sales, "area")


def test_a_review_of_other_sales_than_the_models_is_refused():
    with pytest.raises(AppraisalError, match="not the sales that the model was calibrated on"):
        review(fit(houses(), "area"), houses(50))


def test_many_placeholder_dates_are_strays():
    days = np.r_[np.full(200, -25_567.0), np.arange(19_000, 19_800)]
    assert usual_day_range(days) == (19_000, 19_799)


def test_a_real_batch_of_sales_after_a_pause_stays():
    assert stray_count(np.r_[np.linspace(0, 730, 1000), np.linspace(900, 930, 40)]) == 0


def test_a_few_sales_of_the_last_year_stay_where_only_years_are_known():
    assert stray_count(np.repeat([0.0, 365, 730], [300, 300, 2])) == 0


@given(st.lists(st.integers(0, 40), min_size=1, max_size=300), st.sampled_from([1, 30, 365]))
def test_sales_at_a_steady_pace_have_no_strays(gaps, step):
    days = np.cumsum([step + gap for gap in gaps]).astype(float)
    assert usual_day_range(np.append(days[::-1], np.nan)) == (days[0], days[-1])


@given(st.integers(0, 10_000), st.integers(30, 2000), st.sampled_from([1, 30]))
def test_sales_at_random_have_no_strays(seed, size, step):
    days = np.random.default_rng(seed).uniform(0, 1000, size) // step * step
    assert stray_count(days) == 0


@given(
    st.integers(0, 10_000),
    st.integers(20, 2000),
    st.lists(st.sampled_from([-100, -20, -10, 10, 20, 180]), min_size=1, max_size=3),
)
def test_up_to_three_dates_mistyped_by_decades_are_found(seed, size, years):
    days = np.random.default_rng(seed).uniform(0, 730, size).round()
    mistyped = days[: len(years)] + 365 * np.array(years)
    assert usual_day_range(np.r_[mistyped, days, np.nan]) == (days.min(), days.max())


@pytest.mark.parametrize(
    ("file", "price", "date"),
    [
        ("massgis/southampton_assess.csv", "LS_PRICE", "LS_DATE"),
        ("dewitt/dewitt_roll.csv", "lastSalePrice", "lastSaleDate"),
        ("lyme/transfers.csv", "Sale Price", "Sale Date"),
        ("charlottesville/sales.csv", "SaleAmount", "SaleDate"),
        ("seattle/seattle_sales.csv", "sale_price", "sale_date"),
    ],
)
def test_real_files_with_long_thin_tails_lose_no_sale(file, price, date):
    frame = pd.read_csv(real_data_path(file), dtype=str)
    prices = pd.to_numeric(frame[price].str.replace(r"[$,]", "", regex=True))
    dates = pd.to_datetime(frame[date][prices > 0].str[:10], format="mixed", errors="coerce")
    days = (dates.dropna() - pd.Timestamp(0)).dt.days.to_numpy(float)
    assert len(days) > 1000
    assert stray_count(days) == 0


def test_milwaukees_mistyped_years_do_not_set_its_valuation_date():
    sales = pd.read_csv(real_data_path("milwaukee/2019-property-sales-data.csv"))
    spec = make_specification("Year_Built", id="Taxkey", price="Sale_price", date="Sale_date")
    assert calibrate(sales, spec).model.valuation_date == dt.date(2020, 1, 17)


def test_an_ordinary_sale_after_the_stated_valuation_date_stays_and_is_noted():
    run = fit(with_dates(houses(), "2025-01-10"), "area", valuation_date="2025-01-01")
    assert "Sales after the valuation date are in use: 000000." in run.results.notes
