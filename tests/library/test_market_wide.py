"""Files with many columns that say nothing about value."""

import numpy as np
import pytest

from appraisal.approaches.market import feature_screening
from appraisal.approaches.market.sales import market_sales
from appraisal.tables.frames import as_table
from tests.support.market import PLACE, TERMS, fit_market, town, values
from tests.support.tables import specified

IDLE = [f"idle_{letter}{other}" for letter in "abcdef" for other in "uvwxyz"]


def wide_town(size, seed=0):
    sales, random = town(size, seed), np.random.default_rng(seed + 100)
    kinds = (lambda: random.integers(0, 3000, size), lambda: random.choice(list("PQRSTUV"), size))
    return sales.assign(**{name: kinds[at % 2]() for at, name in enumerate(IDLE)})


def left_out(sales, *terms):
    spec = specified(*terms, form="market", **PLACE)
    return feature_screening.sifted(market_sales(as_table(sales), spec), spec)[1]


def test_idle_columns_go_and_rare_small_and_overlapping_effects_stay():
    sales, random = wide_town(10_000), np.random.default_rng(1)
    dock, deck = sales.index % 1000 == 0, random.random(len(sales)) < 0.4
    upstairs = (sales.living_area * random.uniform(0.3, 0.5, len(sales))).round()
    factors = 1.25**dock * 1.01**deck * (upstairs / sales.living_area) ** -0.1
    sales = sales.assign(dock=dock, deck=deck, upstairs=upstairs, price=sales.price * factors)
    asked = {"term": IDLE[0], "order": "free"}
    gone = left_out(sales, *TERMS, "dock", "deck", "upstairs", asked, *IDLE[1:])
    assert set(gone) <= {"style", *IDLE[1:]} and len(gone) >= 30


def test_with_few_sales_or_few_idle_columns_all_are_kept():
    assert left_out(wide_town(2000), *TERMS, *IDLE) == []
    assert left_out(wide_town(10_000), *TERMS, *IDLE[:26]) == []


def test_the_run_names_them_and_parcels_need_not_have_them(monkeypatch):
    monkeypatch.setattr(feature_screening, "_FEWEST_SALES", 100)
    run = fit_market(wide_town(600), *TERMS, *IDLE)
    kept = [table.variable.title for table in run.model.tables]
    gone = [name for name in IDLE if name not in kept]
    assert any(f"got no table: style, {gone[0]}," in note for note in run.results.notes)
    parcels = wide_town(300, seed=1).drop(columns=gone)
    ratios = values(run.model, parcels, at_sale_date=True) / parcels.true
    assert np.median(ratios) == pytest.approx(1, abs=0.02) and np.log(ratios).std() < 0.07
