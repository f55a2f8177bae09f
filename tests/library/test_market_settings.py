"""The market model with other settings, with few sales, and on odd files."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from appraisal.approaches.forms import calibrate
from appraisal.approaches.model_file import dump_model, load_model
from appraisal.diagnostics.model_review import review
from appraisal.errors import AppraisalError
from appraisal.formula.flags import FlagCode
from appraisal.preparation.edits import MarketAreaColumn
from appraisal.specification import read_specification
from appraisal.valuation.values import value
from tests.support.market import (
    SALES,
    TERMS,
    UNSOLD,
    estimate,
    factors,
    fit_market,
    log_errors,
    market_run,
    raised_flags,
    town,
    values,
)
from tests.support.tables import make_specification


@pytest.fixture
def run():
    return market_run()


@pytest.mark.parametrize("seed", range(4))
def test_fifty_sales_give_sane_values(seed):
    run = fit_market(town(50, seed))
    ratios = values(run.model, UNSOLD, at_sale_date=True) / UNSOLD.true
    assert 0.92 < np.median(ratios) < 1.08 and ratios.min() > 0.5 and ratios.max() < 2
    assert np.log(ratios).std() < 0.17


@pytest.mark.parametrize("terms", [TERMS, TERMS[:-1], ("style",), ("nbhd",)])
def test_without_coordinates_it_uses_neighborhoods_and_similarity(terms):
    run = fit_market(
        SALES[:500], *terms, latitude=None, longitude=None, date=None, valuation_date="2024-12-31"
    )
    result = estimate(run.model, UNSOLD[:20].drop(columns=["lat", "lon"]))
    neighborhoods = SALES.set_index("pid").nbhd
    assert np.isfinite(result.total).all() and result.comparables(0)[0].miles is None
    if "nbhd" in terms:
        assert [neighborhoods[result.comparables(row)[0].parcel] for row in range(20)] == list(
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
    alone = fit_market(sales, *terms, location=location)
    full = fit_market(sales, *terms)
    assert alone.model.comparables is None and estimate(alone.model, UNSOLD).comparables is None
    assert alone.results.market.with_comparables == full.results.cross_validated
    assert full.results.ratios.cod < alone.results.ratios.cod < 15
    lines = [line.term for line in estimate(alone.model, UNSOLD[:1]).line_items]
    assert ("Place on the map" in lines) == (location == "surface")
    assert ("Market area" in lines) == ("nbhd" not in terms)


def test_market_areas_serve_a_regression_and_its_parcels(run):
    spec = make_specification(
        "ln(living_area)", "grade", "category(condition)", form="multiplicative"
    )
    areas = MarketAreaColumn(column="Market area", areas=run.model.areas)
    by_area = replace(spec, terms=(*spec.terms, "category([Market area])"), edits=(areas,))
    assert read_specification(by_area.as_toml().encode()) == by_area
    without = calibrate(SALES, spec)
    with_areas = calibrate(SALES, by_area)
    assert with_areas.results.ratios.cod < 0.65 * without.results.ratios.cod
    valued = value(with_areas.model, pd.concat([UNSOLD[:1], UNSOLD[1:2].assign(lat=np.nan)]))
    assert list(valued.status) == ["ok", "unvalued"]


def test_a_stated_time_adjustment_takes_the_place_of_its_own_index():
    run = fit_market(SALES[:600], time={"method": "rate", "rate": 0.5})
    assert "Time" not in [table.variable.title for table in run.model.tables]
    errors = log_errors(run.model)
    assert abs(errors.mean()) < 0.015 and errors.std() < 0.05


def test_the_time_index_extends_the_trend_past_the_latest_sale():
    run = fit_market(SALES, valuation_date="2025-06-15", holdout=0.1)
    assert factors(run.model, "Time")["Dec 2024"] == pytest.approx(1.005**-6, abs=0.012)
    assert any("extends the average trend" in note for note in run.results.notes)
    # From one seed to another this median has a standard deviation of 0.01.
    assert run.results.latest_holdout.ratios.median == pytest.approx(1, abs=0.03)


def test_a_valuation_date_far_past_the_sales_is_flagged():
    model = fit_market(SALES[:300], valuation_date="2030-01-01").model
    assert FlagCode.BEYOND_TIME_INDEX in [flag.code for flag in raised_flags(model, UNSOLD[:1])]


def test_the_model_file_gives_the_same_values(run):
    loaded = load_model(dump_model(run.model))
    pd.testing.assert_frame_equal(value(loaded, UNSOLD), value(run.model, UNSOLD))


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data["tables"][0]["effects"].pop(),
        lambda data: data["two_ways"][0]["rows"].update(table=99),
        lambda data: data["tables"].clear(),
        lambda data: data["bank"].update(sales=data["bank"]["cells"]),
        lambda data: data["bank"].update(cells="AAAA"),
        lambda data: data["tables"][1].update(likeness=[]),
        lambda data: data["tables"][0]["variable"].update(text=""),
        lambda data: data["tables"][-1]["variable"].update(text="lot"),
        lambda data: data["tables"][0].update(doubts=[-1.0] * len(data["tables"][0]["doubts"])),
        lambda data: data["bank"].update(cells=data["bank"]["sales"]),
    ],
)
def test_a_damaged_model_file_is_refused(run, damage):
    data = json.loads(dump_model(run.model))
    damage(data)
    with pytest.raises(AppraisalError, match="damaged"):
        load_model(json.dumps(data).encode())


def test_its_diagnostics_find_no_pattern_left_on_the_map(run):
    diagnostics = review(run, SALES)
    assert diagnostics.morans_i.i < 0.02 and len(diagnostics.outlying_rows) < 15


@pytest.mark.parametrize(
    ("terms", "settings", "message"),
    [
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
def test_an_unsupported_specification_is_refused_with_the_reason(terms, settings, message):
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
    case = list(ODDITIES).index(oddity)  # the cases rotate through sizes and kinds of location
    sales = ODDITIES[oddity](town((24, 90, 450)[case % 3], seed=case))
    run = fit_market(sales, location=("comparables", "comparables", "surface", "areas")[case % 4])
    valued = value(load_model(dump_model(run.model)), pd.concat([sales, ODDITIES[oddity](UNSOLD)]))
    assert ((valued.low <= valued.value) & (valued.value <= valued.high)).all()
    assert valued.value.between(sales.price.min() / 4, sales.price.max() * 4).all()
