"""The market model on a made-up town: what it learns, and the rules that must hold."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from appraisal.calibration.forms import calibrate
from appraisal.calibration.market.printed import printed, printed_grid
from appraisal.calibration.model_file import dump_model, load_model
from appraisal.calibration.validation import folds_of
from appraisal.diagnostics.review import review
from appraisal.errors import AppraisalError
from appraisal.preparation.edits import Areas
from appraisal.specification import read_specification
from appraisal.tables.frames import as_table
from appraisal.valuation.setting import Appraisal
from appraisal.valuation.values import value
from tests.support.market import CONDITIONS, TERMS, fit_market, location_factor, town
from tests.support.tables import selected, specified

SALES = town()
UNSOLD = town(600, seed=1).assign(pid=lambda frame: "U" + frame.pid)


@pytest.fixture(scope="module")
def run():
    return fit_market(SALES)


def values(model, parcels, **options):
    return value(model, parcels, **options)["value"].to_numpy(float)


def estimate(model, parcels):
    appraisal = Appraisal(model, ("pid",))
    return appraisal.estimate(appraisal.prepare(as_table(parcels))[0])


def table_of(model, title):
    return printed(model, next(t for t in model.tables if t.variable.title == title))


def factors(model, title):
    return {entry.name: entry.factor for entry in table_of(model, title).entries}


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
        ({"lat": np.nan}, "put in the middle of its neighbourhood"),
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


@pytest.mark.parametrize("seed", range(4))
def test_fifty_sales_give_sane_values(seed):
    run = fit_market(town(50, seed))
    ratios = values(run.model, UNSOLD, at_sale_date=True) / UNSOLD.true
    assert 0.92 < np.median(ratios) < 1.08 and ratios.min() > 0.5 and ratios.max() < 2
    assert np.log(ratios).std() < 0.17


@pytest.mark.parametrize("terms", [TERMS, TERMS[:-1], ("style",), ("nbhd",)])
def test_without_coordinates_it_uses_neighbourhoods_and_likeness(terms):
    run = fit_market(
        SALES[:500], *terms, latitude=None, longitude=None, date=None, valuation_date="2024-12-31"
    )
    found = estimate(run.model, UNSOLD[:20].drop(columns=["lat", "lon"]))
    places = SALES.set_index("pid").nbhd
    assert np.isfinite(found.total).all() and found.comparables(0)[0].miles is None
    if "nbhd" in terms:
        assert [places[found.comparables(row)[0].parcel] for row in range(20)] == list(
            UNSOLD.nbhd[:20]
        )


def test_projected_coordinates_do_as_well_as_degrees(run):
    feet = SALES.assign(x=(SALES.lon + 80) * 279_000 + 2e6, y=(SALES.lat - 40) * 364_800 + 5e5)
    projected = fit_market(feet, latitude=None, longitude=None, x="x", y="y")
    assert projected.results.ratios.cod == pytest.approx(run.results.ratios.cod, abs=0.1)


@pytest.mark.parametrize(
    ("location", "terms"), [("surface", TERMS), ("areas", TERMS), ("areas", TERMS[:-1])]
)
def test_a_model_of_tables_alone_reports_its_cost(location, terms):
    sales = SALES[:600]
    alone, full = (fit_market(sales, *terms, location=each) for each in (location, "comparables"))
    assert alone.model.bank is None and estimate(alone.model, UNSOLD).comparables is None
    assert alone.results.market.with_comparables == full.results.cross_validated
    assert full.results.ratios.cod < alone.results.ratios.cod < 15
    lines = [line.term for line in estimate(alone.model, UNSOLD[:1]).lines]
    assert ("Place on the map" in lines) == (location == "surface")
    assert ("Market area" in lines) == ("nbhd" not in terms)


def test_market_areas_serve_a_regression_and_its_parcels(run):
    spec = specified("ln(living_area)", "grade", "category(condition)", form="multiplicative")
    areas = Areas(column="Market area", areas=run.model.areas)
    by_area = replace(spec, terms=(*spec.terms, "category([Market area])"), edits=(areas,))
    assert read_specification(by_area.as_toml().encode()) == by_area
    without, within = (calibrate(SALES, each) for each in (spec, by_area))
    assert within.results.ratios.cod < 0.65 * without.results.ratios.cod
    found = value(within.model, pd.concat([UNSOLD[:1], UNSOLD[1:2].assign(lat=np.nan)]))
    assert list(found.status) == ["ok", "unvalued"]


def test_a_stated_time_adjustment_takes_the_place_of_its_own_index():
    run = fit_market(SALES[:600], time={"method": "rate", "rate": 0.5})
    assert "Time" not in [table.variable.title for table in run.model.tables]
    errors = np.log(values(run.model, UNSOLD, at_sale_date=True) / UNSOLD.true)
    assert abs(errors.mean()) < 0.015 and errors.std() < 0.05


def test_the_index_carries_the_trend_a_little_way_past_the_sales():
    run = fit_market(SALES, valuation_date="2025-06-15", holdout=0.1)
    assert factors(run.model, "Time")["Dec 2024"] == pytest.approx(1.005**-6, abs=0.012)
    assert any("carries the average trend" in note for note in run.results.notes)
    assert run.results.latest.ratios.median == pytest.approx(1, abs=0.02)
    stale = fit_market(SALES[:300], valuation_date="2030-01-01").model
    assert "beyond the time index" in value(stale, UNSOLD[:1]).reason[0]


def test_the_model_file_gives_the_same_values_and_a_damaged_one_is_refused(run):
    content = dump_model(run.model)
    pd.testing.assert_frame_equal(value(load_model(content), UNSOLD), value(run.model, UNSOLD))
    for spoil in (
        lambda data: data["tables"][0]["effects"].pop(),
        lambda data: data["two_ways"][0]["rows"].update(table=99),
        lambda data: data["tables"].clear(),
        lambda data: data["bank"].update(sales=data["bank"]["cells"]),
        lambda data: data["bank"].update(cells="AAAA"),
        lambda data: data["tables"][1].update(likeness=[]),
    ):
        spoil(data := json.loads(content))
        with pytest.raises(AppraisalError, match="damaged"):
            load_model(json.dumps(data).encode())


def test_its_diagnostics_find_no_pattern_left_on_the_map(run):
    found = review(run, SALES)
    assert found.morans_i.i < 0.02 and len(found.outlying_rows) < 15


@pytest.mark.parametrize(
    ("terms", "settings", "message"),
    [
        (TERMS, {"id": []}, "needs the parcel id"),
        (TERMS, {"longitude": None}, "both latitude and longitude"),
        (TERMS, {"method": "stepwise", "robust": True}, "leave them out: method and robust"),
        (TERMS, {"price": "price / living_area"}, "takes the price as it is"),
        (TERMS, {"keep": "living_area > 3300"}, "at least 20 parcels"),
        (["price / living_area"], {}, "comes from the price"),
        (["rate(lot, by=nbhd)"], {}, "List each column alone"),
        (["lot", "[lot]"], {}, "listed twice"),
        ([{"term": "lot", "fixed": 1.1}], {}, "fix a point on it"),
        ([{"term": "style", "fixed": {"Split": 5000}}], {}, "A factor is a multiplier"),
        (
            [{"term": "style", "order": "rising", "levels": ["Ranch", "Split"]}],
            {},
            "leaves out Colonial",
        ),
    ],
)
def test_what_it_cannot_do_is_refused_in_words(terms, settings, message):
    with pytest.raises(AppraisalError, match=message):
        fit_market(SALES[:200], *terms, **settings)


ODDITIES = {
    "one month": lambda s: s.assign(sold=pd.Timestamp("2024-03-05")),
    "two dates": lambda s: s.assign(sold=s.sold[s.index % 2].to_numpy()),
    "one tower": lambda s: s.assign(lat=40.0, lon=-80.0),
    "three towers": lambda s: s.assign(lat=40 + s.index % 3 / 100, lon=-80.0),
    "one street": lambda s: s.assign(lat=40.0),
    "few places": lambda s: s.assign(lat=s.lat.where(s.index % 3 == 0)),
    "no noise": lambda s: s.assign(price=s.living_area * 100),
    "two prices": lambda s: s.assign(price=100_000 + 50_000 * (s.index % 7 == 0)),
    "all alike": lambda s: s.assign(
        living_area=1000, lot=1, built=2000, grade=5, condition="Good", style="A"
    ),
    "blank column": lambda s: s.assign(lot=np.nan, condition=None),
    "mostly zero": lambda s: s.assign(lot=s.lot * (s.index % 15 == 0)),
    "below zero": lambda s: s.assign(lot=s.lot - 9000),
    "vast": lambda s: s.assign(lot=s.lot**6, price=s.price * 1e4),
    "minute": lambda s: s.assign(lot=s.lot * 1e-12),
    "a level each": lambda s: s.assign(style=s.pid + "x", nbhd=s.pid + "y"),
    "resales": lambda s: s.assign(
        pid=s.pid[s.index % 22].to_numpy(), lat=s.lat[s.index % 22].to_numpy(), lon=-80.0
    ),
}


@pytest.mark.parametrize("oddity", ODDITIES)
def test_odd_files_still_give_every_parcel_a_value_inside_its_range(oddity):
    at = list(ODDITIES).index(oddity)
    sales = ODDITIES[oddity](town((24, 90, 450)[at % 3], at))
    run = fit_market(sales, location=("comparables", "comparables", "surface", "areas")[at % 4])
    found = value(load_model(dump_model(run.model)), pd.concat([sales, ODDITIES[oddity](UNSOLD)]))
    assert ((found.low <= found.value) & (found.value <= found.high)).all()
    assert found.value.between(sales.price.min() / 4, sales.price.max() * 4).all()
