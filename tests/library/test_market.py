"""The market model on a made-up town: what it learns, and the rules that must hold."""

import numpy as np
import pandas as pd
import pytest

from appraisal.approaches.cross_validation import folds_of
from appraisal.approaches.market.display_tables import printed_grid
from appraisal.approaches.model_file import dump_model
from appraisal.valuation.values import value
from tests.support.market import (
    CONDITIONS,
    SALES,
    TERMS,
    UNSOLD,
    estimate,
    factors,
    fit_market,
    location_factor,
    market_run,
    table_of,
    town,
    values,
)
from tests.support.tables import selected


@pytest.fixture
def run():
    return market_run()


def test_it_recovers_the_towns_factors_trend_and_map(run):
    assert factors(run.model, "condition") == pytest.approx(CONDITIONS, rel=0.03)
    sizes = [entry for entry in table_of(run.model, "living_area").entries if entry.sales > 20]
    slope = np.polyfit(*np.log([[e.at for e in sizes], [e.factor for e in sizes]]), 1)[0]
    assert slope == pytest.approx(0.6, abs=0.03)
    months = factors(run.model, "Time")
    assert (months["Dec 2024"], months["Dec 2023"]) == pytest.approx((1, 1.005**-12), abs=0.015)
    true = np.log(location_factor(SALES.lat, SALES.lon))
    assert np.corrcoef(np.log(run.sales["location"]), true)[0, 1] > 0.8
    errors = np.log(values(run.model, UNSOLD, at_sale_date=True) / UNSOLD.true)
    assert abs(errors.mean()) < 0.01 and errors.std() < 0.04
    assert {each.name for each in run.results.market.drivers[:2]} == {"living_area", "Location"}


def test_every_figure_is_held_out_on_the_regressions_folds(run):
    folds = folds_of(selected(SALES))
    without = fit_market(SALES[folds != 2], valuation_date=str(SALES.sold.max().date()))
    again = values(without.model, SALES[folds == 2], at_sale_date=True)
    assert run.sales["held_out"][folds == 2].to_numpy() == pytest.approx(again, abs=1)
    assert vars(run.results.ratios) == pytest.approx(vars(run.results.cross_validated.ratios))
    assert run.results.summary.adj_r2 == pytest.approx(run.results.summary.r2)


def test_the_row_order_changes_nothing(run):
    shuffled = fit_market(SALES.sample(frac=1, random_state=3))
    assert dump_model(shuffled.model) == dump_model(run.model)
    assert shuffled.results.cross_validated == run.results.cross_validated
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
        found = estimate(model, SALES[:80].assign(pid=ids))
        for row in range(80):
            assert SALES.pid[row] not in {sale.parcel for sale in found.comparables(row)}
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
    odd = (sales.living_area > 2000) | (sales.grade > 7) | (sales.condition == "Excellent")
    sales.loc[odd, "price"] *= np.where(sales.lat[odd] > 40.06, 0.45, 0.8)
    model = fit_market(sales).model
    parcels = pd.concat([UNSOLD[:200].assign(**{column: step}) for step in steps])
    totals = estimate(model, parcels).total.reshape(len(steps), -1)
    assert np.diff(np.log(totals), axis=0).min() > -1e-6


def test_a_letter_grade_that_never_sold_takes_its_place_among_the_others():
    letters = dict(zip(range(3, 9), ["D", "C-", "C", "C +", "B", "B+"], strict=True))
    model = fit_market(SALES[:400].assign(grade=SALES.grade.map(letters))).model
    every = ["E", "D-", "D", "D+", "C", "C+", "B -", "B", "A-", "Z"]
    found = value(model, pd.concat([UNSOLD[:1].assign(grade=grade, pid=grade) for grade in every]))
    assert found.value[:-1].is_monotonic_increasing and found.value[6] > found.value[5]
    assert list(found.reason.str.contains("placed by its rank")) == [
        grade in ("E", "D-", "D+", "B -", "A-") for grade in every
    ]
    assert found.reason[9].endswith("counts as an average one")


def test_a_house_with_one_blank_is_not_valued_as_the_vacant_lots_that_have_many():
    sales = town(600)
    sales.loc[:11, ["living_area", "built", "grade", "condition", "style"]] = None
    sales.loc[:11, "price"] = (sales.true / 10).round()
    model = fit_market(sales).model
    house = values(model, UNSOLD[:50])
    assert values(model, UNSOLD[:50].assign(style=None)) == pytest.approx(house, rel=0.05)
    assert np.median(values(model, sales[:12]) / sales.price[:12]) < 2


def test_a_cod_too_good_to_be_true_or_too_poor_to_use_is_called_so():
    sales = SALES[:300].assign(copy=SALES.price * 0.9)
    assert "too good to be true" in fit_market(sales, "copy").results.notes[0]
    notes = fit_market(sales, "style", latitude=None, longitude=None).results.notes
    assert "too high to value with" in notes[0] and "knows nothing of location" in notes[1]


def test_the_modeller_can_let_a_curve_fall_or_make_it():
    sales = town(500).assign(price=lambda s: (s.price * (s.living_area / 1600) ** -0.9).round())
    held = fit_market(sales)
    assert np.diff(list(factors(held.model, "living_area").values())).min() > -1e-9
    assert any("living_area is held rising" in note for note in held.results.notes)
    terms = [{"term": "living_area", "order": "free"}, {"term": "lot", "order": "falling"}]
    free = fit_market(sales, *terms, *TERMS[2:]).model
    assert list(factors(free, "living_area").values())[-2] < 0.9
    assert np.diff(list(factors(free, "lot").values())).max() < 1e-9


def test_a_grade_numbered_from_the_best_is_found_out():
    run = fit_market(town(500).assign(grade=lambda s: 10 - s.grade))
    assert table_of(run.model, "grade").direction == -1
    assert any("lower grade is the better" in note for note in run.results.notes)


def test_fixed_factors_are_what_the_tables_print_and_apply():
    style = {"term": "style", "fixed": {"Split": 0.9, "Yurt": 0.5}}
    lot = {"term": "lot", "fixed": {"20,000": 1.3}}
    place = {"term": "category(nbhd, base='N11')", "fixed": {"N00": 1.1}}
    model = fit_market(town(500), "living_area", style, lot, place).model
    fixed = [factors(model, "style")["Split"], factors(model, "lot")["20,000"]]
    assert [*fixed, factors(model, "nbhd")["N00"]] == pytest.approx([0.9, 1.3, 1.1], abs=1e-6)
    found = estimate(model, UNSOLD[:1].assign(style="yurt"))
    assert next(line.rate[0] for line in found.lines if line.term == "style") == pytest.approx(0.5)


def test_the_printed_tables_give_the_ladders_factors(run):
    parcel = UNSOLD[:1].assign(living_area=1234.0, grade=7, condition="Fair")
    rates = {line.term: line.rate[0] for line in estimate(run.model, parcel).lines}
    sizes = table_of(run.model, "living_area").entries
    between = np.interp(1234, [e.at for e in sizes], np.log([e.factor for e in sizes]))
    assert rates["living_area"] == pytest.approx(np.exp(between))
    assert rates["condition"] == pytest.approx(factors(run.model, "condition")["Fair"])
    for grid in (printed_grid(run.model, table) for table in run.model.two_ways):
        typical = next(e.name for e in table_of(run.model, grid.down).entries if e.typical)
        assert dict(grid.rows)[typical] == pytest.approx([1] * len(grid.columns))


def test_the_ladder_and_the_comparables_add_up(run):
    found = estimate(run.model, UNSOLD)
    assert found.lines[0].amount == pytest.approx(run.model.base)
    assert np.prod([line.rate for line in found.lines], axis=0) == pytest.approx(found.total)
    line = next(line for line in found.lines if line.term == "Comparable sales")
    for row in range(0, 600, 50):
        sales = found.comparables(row)
        assert sum(sale.amount for sale in sales) == pytest.approx(line.amount[row], abs=0.01)
        effect = sum(sale.weight * np.log1p(sale.difference) for sale in sales)
        assert np.exp(effect) == pytest.approx(line.rate[row])
        assert sales[0].price == SALES.set_index("pid").price[sales[0].parcel]
        assert sales[0].miles < 1


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"living_area": np.nan}, "living_area is blank"),
        ({"style": None}, "style is blank"),
        ({"style": "Yurt"}, 'style "Yurt" has no sales in this model'),
        ({"nbhd": "NEW"}, 'nbhd "NEW" has no sales in this model'),
        ({"condition": "Superior"}, 'condition "Superior" has no sales in this model'),
        ({"lat": np.nan}, "put in the middle of its neighborhood"),
        ({"lat": 0.0, "lon": 0.0, "nbhd": None}, "given the typical location"),
        ({"lon": 80.0, "nbhd": "NEW"}, "off the map"),
        ({"lat": 40.4}, "far from every sale"),
        ({"living_area": 30_000.0}, "outside the sales' range"),
    ],
)
def test_a_doubtful_parcel_is_valued_for_review_with_a_wider_range(run, change, reason):
    parcels = pd.concat([UNSOLD[:1], UNSOLD[:1].assign(pid="odd", **change)])
    plain, odd = value(run.model, parcels).itertuples()
    assert (plain.status, odd.status) == ("ok", "review")
    assert reason in odd.reason
    assert 0.4 < odd.value / plain.value < 3
    assert odd.high / odd.low > plain.high / plain.low or "condition" in change


def test_sales_with_blanks_or_no_location_are_kept_and_counted():
    sales = town(400).astype({"lot": object})
    sales.loc[:9, "living_area"] = np.nan
    sales.loc[10:14, ["lat", "lon"]] = np.nan
    sales.loc[15, "lot"] = "12,5OO"
    sales.loc[200:, "style"] = None
    run = fit_market(sales)
    notes = " ".join(run.results.notes)
    assert run.results.summary.n == 400
    assert "In 10 sales, living_area is blank (rows 1, 2, 3 and 7 more)" in notes
    assert "In 5 sales, lat or lon is blank" in notes and "lot is not a number (row 16)" in notes
    # Half of the sales have no style, so a blank is a style like any other.
    assert value(run.model, UNSOLD[:1].assign(style=None, lot=8000)).status[0] == "ok"


def test_the_ranges_cover_nine_prices_in_ten_where_the_noise_varies():
    def noisy(size, seed):
        sales = town(size, seed, noise=0)
        spread = np.where(sales.built < 1960, 0.2, 0.05)
        return sales.assign(
            price=(sales.price * np.random.default_rng(seed + 9).lognormal(0, spread)).round()
        )

    run, parcels = fit_market(noisy(1500, 0)), noisy(4000, 1).assign(pid=lambda s: "U" + s.pid)
    found = value(run.model, parcels, at_sale_date=True)
    inside = ((found.low <= parcels.price) & (parcels.price <= found.high)).to_numpy(bool)
    assert 0.88 < inside.mean() < 0.92
    assert inside[parcels.built < 1945].mean() > 0.85 and inside[parcels.built > 1975].mean() < 0.96
    assert run.results.market.coverage.overall == pytest.approx(0.9, abs=0.01)


def test_the_stretch_stops_cheap_homes_being_overvalued():
    sales = town(1500, noise=0.19)
    plain, fair = (fit_market(sales, equity=on).results.ratios for on in (False, True))
    assert plain.prb < -0.05 < fair.prb and fair.prd < 1.03 < plain.prd
    assert fair.cod < 1.015 * plain.cod and fair.median == pytest.approx(1, abs=0.02)


def test_gross_outliers_do_not_bend_it():
    sales = town(800)
    sales.loc[::25, "price"] = 100
    errors = np.log(values(fit_market(sales).model, UNSOLD, at_sale_date=True) / UNSOLD.true)
    assert abs(errors.mean()) < 0.015 and errors.std() < 0.055


def test_another_bath_never_lowers_its_factor_but_a_later_bath_style_may():
    random = np.random.default_rng(0)
    baths, style = random.integers(1, 5, (2, 300))
    sales = SALES[:300].assign(Full_Baths=baths, bath_style=style)
    sales["price"] *= 0.97 ** (baths + style)
    model = fit_market(sales, *TERMS, "Full_Baths", "bath_style").model
    rises, falls = ([*factors(model, name).values()] for name in ("Full_Baths", "bath_style"))
    assert np.all(np.diff(rises) >= 0) and falls[-1] < 0.95 * falls[0]
