"""The market model with other settings, with little to go on, and on odd files."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from appraisal.approaches.forms import calibrate
from appraisal.approaches.model_file import dump_model, load_model
from appraisal.diagnostics.review import review
from appraisal.errors import AppraisalError
from appraisal.preparation.edits import Areas
from appraisal.specification import read_specification
from appraisal.valuation.values import value
from tests.support.market import (
    SALES,
    TERMS,
    UNSOLD,
    estimate,
    factors,
    fit_market,
    market_run,
    town,
    values,
)
from tests.support.tables import specified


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
def test_without_coordinates_it_uses_neighborhoods_and_likeness(terms):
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
