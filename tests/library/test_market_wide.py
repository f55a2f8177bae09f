"""Feature screening, on files with many columns that have no effect on price."""

import numpy as np
import pytest

from appraisal.approaches.market import feature_screening
from appraisal.approaches.market.sales import select_market_sales
from appraisal.tables.frames import as_table
from tests.support.market import PLACE, TERMS, fit_market, town, values
from tests.support.tables import make_specification

NOISE = [f"noise_{letter}{other}" for letter in "abcdef" for other in "uvwxyz"]


def wide_town(size, seed=0):
    sales = town(size, seed)
    random = np.random.default_rng(seed + 100)
    for number, category in zip(NOISE[::2], NOISE[1::2], strict=True):
        sales[number] = random.integers(0, 3000, size)
        sales[category] = random.choice(list("PQRSTUV"), size)
    return sales


def dropped_columns(sales, *terms):
    spec = make_specification(*terms, form="market", **PLACE)
    return feature_screening.screen_features(select_market_sales(as_table(sales), spec), spec)[1]


def test_noise_is_dropped_but_rare_small_and_correlated_effects_are_not():
    sales = wide_town(10_000)
    random = np.random.default_rng(1)
    dock = sales.index % 1000 == 0
    deck = random.random(len(sales)) < 0.4
    upstairs = (sales.living_area * random.uniform(0.3, 0.5, len(sales))).round()
    factors = 1.25**dock * 1.01**deck * (upstairs / sales.living_area) ** -0.1
    sales = sales.assign(dock=dock, deck=deck, upstairs=upstairs, price=sales.price * factors)
    directed = {"term": NOISE[0], "order": "free"}
    dropped = dropped_columns(sales, *TERMS, "dock", "deck", "upstairs", directed, *NOISE[1:])
    assert set(dropped) <= {"style", *NOISE[1:]} and len(dropped) >= 30


def test_with_few_sales_or_few_noise_columns_none_is_dropped():
    assert dropped_columns(wide_town(2000), *TERMS, *NOISE) == []
    assert dropped_columns(wide_town(10_000), *TERMS, *NOISE[:26]) == []


def test_the_run_names_the_dropped_columns_and_parcels_do_not_need_them(monkeypatch):
    monkeypatch.setattr(feature_screening, "_MIN_SALES", 100)
    run = fit_market(wide_town(600), *TERMS, *NOISE)
    titles = [table.variable.title for table in run.model.tables]
    dropped = [name for name in NOISE if name not in titles]
    assert any(f"on price: style, {dropped[0]}," in note for note in run.results.notes)
    parcels = wide_town(300, seed=1).drop(columns=dropped)
    ratios = values(run.model, parcels, at_sale_date=True) / parcels.true
    assert np.median(ratios) == pytest.approx(1, abs=0.02) and np.log(ratios).std() < 0.07
