"""The market model on a made-up town: what it learns, and the rules that must hold."""

import numpy as np
import pandas as pd
import pytest

from appraisal.approaches.cross_validation import assign_folds
from appraisal.approaches.market.display_tables import display_two_way_table
from appraisal.approaches.market.notes import location_warnings
from appraisal.approaches.model_file import dump_model
from appraisal.formula.flags import FlagCode
from appraisal.valuation.values import value
from tests.support.market import (
    CONDITIONS,
    SALES,
    TERMS,
    UNSOLD,
    estimate,
    factors,
    find_table,
    fit_market,
    location_factor,
    log_errors,
    market_run,
    raised_flags,
    town,
    values,
)
from tests.support.tables import select_sample


@pytest.fixture
def run():
    return market_run()


def test_it_recovers_the_condition_factors(run):
    assert factors(run.model, "condition") == pytest.approx(CONDITIONS, rel=0.03)


def test_it_recovers_the_elasticity_of_living_area(run):
    rows = [row for row in find_table(run.model, "living_area").entries if row.sales > 20]
    slope, _ = np.polyfit(np.log([row.x for row in rows]), np.log([row.factor for row in rows]), 1)
    assert slope == pytest.approx(0.6, abs=0.03)


def test_it_recovers_the_time_trend(run):
    months = factors(run.model, "Time")
    assert (months["Dec 2024"], months["Dec 2023"]) == pytest.approx((1, 1.005**-12), abs=0.015)


def test_it_recovers_the_location_factor(run):
    true = np.log(location_factor(SALES.lat, SALES.lon))
    assert np.corrcoef(np.log(run.sales["location"]), true)[0, 1] > 0.8


def test_unsold_parcels_are_valued_near_their_true_values(run):
    errors = log_errors(run.model)
    assert abs(errors.mean()) < 0.01 and errors.std() < 0.04


def test_living_area_and_location_are_the_main_drivers(run):
    assert {driver.name for driver in run.results.market.drivers[:2]} == {"living_area", "Location"}


def test_every_figure_is_held_out_on_the_regressions_folds(run):
    folds = assign_folds(select_sample(SALES))
    without = fit_market(SALES[folds != 2], valuation_date=str(SALES.sold.max().date()))
    again = values(without.model, SALES[folds == 2], at_sale_date=True)
    assert run.sales["held_out"][folds == 2].to_numpy() == pytest.approx(again, abs=1)
    assert vars(run.results.ratios) == pytest.approx(vars(run.results.cross_validated.ratios))
    assert run.results.summary.adj_r2 == pytest.approx(run.results.summary.r2)


def test_the_order_of_the_sales_does_not_change_the_model(run):
    shuffled = fit_market(SALES.sample(frac=1, random_state=3))
    assert dump_model(shuffled.model) == dump_model(run.model)
    assert shuffled.results.cross_validated == run.results.cross_validated


def test_the_order_of_the_parcels_does_not_change_their_values(run):
    parcels = UNSOLD.sample(frac=1, random_state=4)
    assert (values(run.model, parcels) == values(run.model, UNSOLD)[parcels.index]).all()


def test_a_parcels_own_sales_are_never_among_its_comparables():
    resold = SALES[:40].assign(sold=pd.Timestamp("2024-06-01"))
    model = fit_market(pd.concat([SALES[:500], resold])).model
    # Another file may have lost the zeros, or added dashes.
    for ids in (
        SALES.pid,
        SALES.pid.str.lstrip("0").replace("", "0"),
        SALES.pid.str[:3] + "-" + SALES.pid.str[3:],
        SALES.pid + ".0",
        "R" + SALES.pid + "-000",
    ):
        result = estimate(model, SALES[:80].assign(pid=ids))
        for row in range(80):
            assert SALES.pid[row] not in {sale.parcel for sale in result.comparables(row)}
    twin = estimate(model, SALES[:1].assign(pid="the twin next door")).comparables(0)
    assert twin[0].parcel == SALES.pid[0]


@pytest.mark.parametrize("times", [0.5, 1.2, 3])
def test_changing_a_parcels_own_price_barely_moves_its_value(run, times):
    rows = [5, 300, 700, 1100]
    changed = SALES.copy()
    changed.loc[rows, "price"] *= times
    moves = values(fit_market(changed).model, SALES.loc[rows]) / values(run.model, SALES.loc[rows])
    assert np.abs(moves - 1).max() < 0.02 and np.abs(moves - 1).mean() < 0.05 * abs(times - 1)


@pytest.mark.parametrize(
    ("column", "steps"),
    [
        ("living_area", np.geomspace(300, 9000, 60)),
        ("grade", range(1, 12)),
        ("condition", ["Very poor", *CONDITIONS, "Superior"]),
    ],
)
def test_more_area_or_a_better_grade_or_condition_never_lowers_a_value(column, steps):
    # Here the sales say that the largest and best homes are worth less, in one corner most of all.
    sales = town(700, seed=2, noise=0.12)
    discounted = (sales.living_area > 2000) | (sales.grade > 7) | (sales.condition == "Excellent")
    sales.loc[discounted, "price"] *= np.where(sales.lat[discounted] > 40.06, 0.45, 0.8)
    model = fit_market(sales).model
    parcels = pd.concat([UNSOLD[:200].assign(**{column: step}) for step in steps])
    totals = estimate(model, parcels).total.reshape(len(steps), -1)
    assert np.diff(np.log(totals), axis=0).min() > -1e-6


def test_a_letter_grade_that_never_sold_takes_its_place_among_the_others():
    letters = dict(zip(range(3, 9), ["D", "C-", "C", "C +", "B", "B+"], strict=True))
    model = fit_market(SALES[:400].assign(grade=SALES.grade.map(letters))).model
    grades = ["E", "D-", "D", "D+", "C", "C+", "B -", "B", "A-", "Z"]
    valued = value(
        model, pd.concat([UNSOLD[:1].assign(grade=grade, pid=grade) for grade in grades])
    )
    assert valued.value[:-1].is_monotonic_increasing and valued.value[6] > valued.value[5]
    assert list(valued.reason.str.contains("placed by its rank")) == [
        grade in ("E", "D-", "D+", "B -", "A-") for grade in grades
    ]
    assert valued.reason[9].endswith("counts as an average one")


def test_a_house_with_one_blank_is_not_valued_as_the_vacant_lots_that_have_many():
    sales = town(600)
    sales.loc[:11, ["living_area", "built", "grade", "condition", "style"]] = None
    sales.loc[:11, "price"] = (sales.true / 10).round()
    model = fit_market(sales).model
    house = values(model, UNSOLD[:50])
    assert values(model, UNSOLD[:50].assign(style=None)) == pytest.approx(house, rel=0.05)
    assert np.isnan(values(model, sales[:12])).all()


def test_a_copy_of_the_price_draws_a_warning():
    sales = SALES[:300].assign(copy=SALES.price * 0.9)
    assert "copy comes from the sale price" in fit_market(sales, "copy").results.notes[0]


def test_a_poor_model_with_no_location_draws_both_warnings():
    notes = fit_market(SALES[:300], "style", latitude=None, longitude=None).results.notes
    assert "too high" in notes[0] and "no location effect" in notes[1]


def test_a_neighborhood_with_almost_no_effect_is_named_in_the_location_warning():
    sales = SALES[:300].assign(price=SALES.living_area * 100)
    run = fit_market(sales, "living_area", "nbhd", latitude=None, longitude=None)
    [warning] = location_warnings(run.model)
    assert "nbhd have almost no effect" in warning and warning in run.results.notes


def test_a_neighborhood_that_matters_draws_no_location_warning():
    run = fit_market(SALES[:300], "living_area", "nbhd", latitude=None, longitude=None)
    assert not list(location_warnings(run.model))


@pytest.fixture(scope="module")
def falling_sales():
    """Return sales in which a larger house sells for less."""
    sales = town(500)
    return sales.assign(price=(sales.price * (sales.living_area / 1600) ** -0.9).round())


def test_living_area_never_falls_by_default_and_a_note_says_that_the_sales_disagree(falling_sales):
    run = fit_market(falling_sales)
    assert np.diff(list(factors(run.model, "living_area").values())).min() > -1e-9
    assert any("living_area is set to never fall" in note for note in run.results.notes)


def test_the_modeler_can_free_a_curve_or_make_it_fall(falling_sales):
    terms = [{"term": "living_area", "order": "free"}, {"term": "lot", "order": "falling"}]
    model = fit_market(falling_sales, *terms, *TERMS[2:]).model
    assert list(factors(model, "living_area").values())[-2] < 0.9
    assert np.diff(list(factors(model, "lot").values())).max() < 1e-9


def test_a_grade_in_which_1_is_the_best_gets_a_falling_table():
    run = fit_market(town(500).assign(grade=lambda s: 10 - s.grade))
    assert find_table(run.model, "grade").direction == -1
    assert any("lower grade is the better" in note for note in run.results.notes)


def test_fixed_factors_are_what_the_tables_print_and_apply():
    style = {"term": "style", "fixed": {"Split": 0.9, "Yurt": 0.5}}
    lot = {"term": "lot", "fixed": {"20,000": 1.3}}
    place = {"term": "category(nbhd, base='N11')", "fixed": {"N00": 1.1}}
    model = fit_market(town(500), "living_area", style, lot, place).model
    fixed = [factors(model, "style")["Split"], factors(model, "lot")["20,000"]]
    assert [*fixed, factors(model, "nbhd")["N00"]] == pytest.approx([0.9, 1.3, 1.1], abs=1e-6)
    result = estimate(model, UNSOLD[:1].assign(style="yurt"))
    assert next(
        line.rate[0] for line in result.line_items if line.term == "style"
    ) == pytest.approx(0.5)


def test_the_displayed_tables_give_the_line_items_factors(run):
    parcel = UNSOLD[:1].assign(living_area=1234.0, grade=7, condition="Fair")
    rates = {line.term: line.rate[0] for line in estimate(run.model, parcel).line_items}
    sizes = find_table(run.model, "living_area").entries
    between = np.interp(1234, [row.x for row in sizes], np.log([row.factor for row in sizes]))
    assert rates["living_area"] == pytest.approx(np.exp(between))
    assert rates["condition"] == pytest.approx(factors(run.model, "condition")["Fair"])


def test_a_two_way_table_is_1_along_its_typical_row(run):
    assert run.model.two_way_tables
    for table in run.model.two_way_tables:
        grid = display_two_way_table(run.model, table)
        rows = find_table(run.model, grid.row_title).entries
        typical = next(row.name for row in rows if row.typical)
        assert dict(grid.rows)[typical] == pytest.approx([1] * len(grid.columns))


def test_the_line_items_multiply_from_the_typical_property_to_the_value(run):
    result = estimate(run.model, UNSOLD)
    assert result.line_items[0].amount == pytest.approx(run.model.base_value)
    assert np.prod([line.rate for line in result.line_items], axis=0) == pytest.approx(result.total)


def test_the_comparables_add_up_to_their_line_item(run):
    result = estimate(run.model, UNSOLD)
    line = next(line for line in result.line_items if line.term == "Comparable sales")
    for row in range(0, 600, 50):
        sales = result.comparables(row)
        assert sum(sale.amount for sale in sales) == pytest.approx(line.amount[row], abs=0.01)
        effect = sum(sale.weight * np.log1p(sale.difference) for sale in sales)
        assert np.exp(effect) == pytest.approx(line.rate[row])
        assert sales[0].price == SALES.set_index("pid").price[sales[0].parcel]
        assert sales[0].miles < 1


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"living_area": np.nan}, FlagCode.BLANK),
        ({"style": None}, FlagCode.BLANK),
        ({"style": "Yurt"}, FlagCode.UNKNOWN_LEVEL),
        ({"nbhd": "NEW"}, FlagCode.UNKNOWN_LEVEL),
        ({"lat": np.nan}, FlagCode.PLACED_IN_NEIGHBORHOOD),
        ({"lat": 0.0, "lon": 0.0, "nbhd": None}, FlagCode.TYPICAL_LOCATION),
        ({"lon": 80.0, "nbhd": "NEW"}, FlagCode.TYPICAL_LOCATION),
        ({"lat": 40.4}, FlagCode.FAR_FROM_SALES),
        ({"living_area": 30_000.0}, FlagCode.OUT_OF_RANGE),
    ],
)
def test_a_parcel_unlike_the_sales_is_valued_for_review_with_a_wider_range(run, change, code):
    parcels = pd.concat([UNSOLD[:1], UNSOLD[:1].assign(pid="odd", **change)])
    plain, odd = value(run.model, parcels).itertuples()
    assert (plain.status, odd.status) == ("ok", "review")
    flag = next(flag for flag in raised_flags(run.model, parcels) if flag.code is code)
    assert flag.rows.tolist() == [1] and flag.row_messages()[0].as_py() in odd.reason
    assert 0.4 < odd.value / plain.value < 3
    assert odd.high / odd.low > plain.high / plain.low


def test_a_grade_above_all_that_sold_gets_the_best_ones_value_and_range_for_review(run):
    parcels = pd.concat([UNSOLD[:1].assign(pid=c, condition=c) for c in ("Excellent", "Superior")])
    best, better = value(run.model, parcels).itertuples()
    assert (best.status, better.status) == ("ok", "review")
    assert [flag.code for flag in raised_flags(run.model, parcels)] == [FlagCode.UNKNOWN_LEVEL]
    assert (better.value, better.low, better.high) == (best.value, best.low, best.high)


@pytest.fixture(scope="module")
def run_with_gaps():
    sales = town(400).astype({"lot": object}).rename(columns={"lot": "lot_twice"})
    sales.loc[:9, "living_area"] = np.nan
    sales.loc[10:14, ["lat", "lon"]] = np.nan
    sales.loc[15, "lot_twice"] = "12,5OO"
    sales.loc[200:, "style"] = None
    return fit_market(sales, "living_area", "lot_twice", *TERMS[2:])


def test_blanks_in_many_columns_share_one_note():
    sales = town(200)
    names = [f"extra{number}" for number in range(5)]
    for number, name in enumerate(names):
        sales[name] = np.random.default_rng(number).normal(size=200)
        sales.loc[:number, name] = np.nan
    notes = [note for note in fit_market(sales, *names).results.notes if "blank" in note]
    assert notes == [
        "Some sales have a blank: extra4 in 5; extra3 in 4; extra2 in 3; extra1 in 2; extra0 in 1."
    ]


def test_sales_with_blanks_or_no_location_are_used_and_counted(run_with_gaps):
    notes = " ".join(run_with_gaps.results.notes)
    assert run_with_gaps.results.summary.n == 400
    assert "In 10 sales, living_area is blank (rows 1, 2, 3 and 7 more)" in notes
    assert "In 5 sales, lat or lon is blank" in notes


def test_a_columns_name_cannot_suppress_its_warning(run_with_gaps):
    # "twice" is also a word in the one message that the notes leave out.
    assert "lot_twice is not a number (row 16)" in " ".join(run_with_gaps.results.notes)


def test_a_blank_that_many_sales_have_is_an_ordinary_level(run_with_gaps):
    parcel = UNSOLD[:1].assign(style=None, lot_twice=8000)
    assert value(run_with_gaps.model, parcel).status[0] == "ok"


def test_the_ranges_cover_nine_prices_in_ten_where_the_noise_varies():
    def noisy(size, seed):
        sales = town(size, seed, noise=0)
        spread = np.where(sales.built < 1960, 0.2, 0.05)
        return sales.assign(
            price=(sales.price * np.random.default_rng(seed + 9).lognormal(0, spread)).round()
        )

    run, parcels = fit_market(noisy(1500, 0)), noisy(4000, 1).assign(pid=lambda s: "U" + s.pid)
    valued = value(run.model, parcels, at_sale_date=True)
    inside = ((valued.low <= parcels.price) & (parcels.price <= valued.high)).to_numpy(bool)
    assert 0.88 < inside.mean() < 0.92
    assert inside[parcels.built < 1945].mean() > 0.85 and inside[parcels.built > 1975].mean() < 0.96
    assert run.results.market.coverage.overall == pytest.approx(0.9, abs=0.01)


def test_the_equity_exponent_corrects_regressivity():
    sales = town(1500, noise=0.19)
    plain = fit_market(sales, equity=False).results.ratios
    fair = fit_market(sales, equity=True).results.ratios
    assert plain.prb < -0.05 < fair.prb and fair.prd < 1.03 < plain.prd
    assert fair.cod < 1.015 * plain.cod and fair.median == pytest.approx(1, abs=0.02)


def test_gross_outliers_do_not_distort_the_values():
    sales = town(800)
    sales.loc[::25, "price"] = 100
    errors = log_errors(fit_market(sales).model)
    assert abs(errors.mean()) < 0.015 and errors.std() < 0.055


def test_another_bath_never_lowers_its_factor_but_a_later_bath_style_may():
    random = np.random.default_rng(0)
    baths, style = random.integers(1, 5, (2, 300))
    sales = SALES[:300].assign(Full_Baths=baths, bath_style=style)
    sales["price"] *= 0.97 ** (baths + style)
    model = fit_market(sales, *TERMS, "Full_Baths", "bath_style").model
    assert np.all(np.diff(list(factors(model, "Full_Baths").values())) >= 0)
    assert factors(model, "bath_style")["4"] < 0.95 * factors(model, "bath_style")["1"]
