"""Comparable sales, equity comparables, and the adjustments from a typical sale."""

import itertools
import math
from types import SimpleNamespace

import numpy as np
import pytest

from appraisal.charts.locator import build_locator_map
from appraisal.dictionary.roles import Roles
from appraisal.dictionary.suggestion import suggest_dictionary
from appraisal.evidence.comparables import adjust_typical_sale, build_adjustment_grid
from appraisal.evidence.equity import entry_coordinates, find_equity_comparables
from appraisal.evidence.parcel import RollParcel, value_what_if
from appraisal.valuation.values import value
from tests.support import market
from tests.support.rolls import InMemoryRoll, model_sales
from tests.support.tables import fit, houses

ROLES = Roles(id=("pid",), neighborhood="nbhd", latitude="y", longitude="x")
ROLES_WITHOUT_COORDINATES = Roles(id=("pid",), neighborhood="nbhd")
MARKET_ROLES = Roles(id=("pid",), latitude="lat", longitude="lon")
TERMS = ("area", "lot", "category(nbhd)")
CHARACTERISTICS = ["area", "lot", "nbhd", "x", "y"]
FORMS = [{}, {"form": "multiplicative"}, {"form": "hybrid"}, {"group_by": "grade"}, {"date": None}]


def town():
    x, y = np.random.default_rng(1).random((2, 300)) / 20
    return houses(300).assign(x=x - 87.5, y=y + 47.7, address=lambda f: f.pid + " Made-up St")


def gather_evidence(run, frame, row=1, roles=ROLES, chosen_rows=()):
    roll, sales = InMemoryRoll(run.model, frame, roles=roles).roll, model_sales(run, frame, roles)
    parcel = RollParcel.load(roll, row)
    entry, subject = parcel.entry, parcel.model_result.table
    location = entry_coordinates(entry)
    return SimpleNamespace(
        roll=roll,
        entry=entry,
        values=value(run.model, frame).value,
        grid=build_adjustment_grid(sales, subject, entry.parcel, location, chosen_rows),
        equity=find_equity_comparables(roll, entry, subject, suggest_dictionary(roll.parcels())),
        typical=adjust_typical_sale(sales, subject),
    )


def assert_adjustments_reach_the_subject(evidence):
    for comparable in evidence.grid.comparables:
        model_value = evidence.values[comparable.sale.row - 1]
        assert comparable.net_adjustment == evidence.entry.value - model_value
    assert {comparable.adjusted_value for comparable in evidence.equity.comparables} == {
        evidence.entry.value
    }


@pytest.fixture(scope="module")
def additive():
    """Row 1 is the subject's own sale, and there is no row 999."""
    frame = town()
    run = fit(frame, *TERMS, valuation_date="2025-01-01", time={"method": "rate", "rate": 1})
    grid = gather_evidence(run, frame, chosen_rows=[1, 50, 999, 8]).grid
    sales = [frame.loc[comparable.sale.row - 1] for comparable in grid.comparables]
    return SimpleNamespace(run=run, grid=grid, subject=frame.loc[0], sales=sales)


def test_the_chosen_sales_are_used_except_the_subjects_own(additive):
    grid = additive.grid
    assert [comparable.sale.parcel for comparable in grid.comparables] == ["000049", "000007"]
    assert [sale.price for sale in grid.subject_sales] == [additive.subject.price]


def test_the_time_adjustment_follows_the_index(additive):
    for comparable, sale in zip(additive.grid.comparables, additive.sales, strict=True):
        months = (2025 - sale.sold.year) * 12 + 1 - sale.sold.month
        assert comparable.time_adjusted_price == pytest.approx(sale.price * 1.01**months, abs=1)


def test_an_additive_grid_adjusts_by_the_models_rates(additive):
    for row, rate in zip(additive.grid.rows[:2], additive.run.model.pooled.rates[1:], strict=False):
        for cell, sale in zip(row.cells, additive.sales, strict=True):
            expected = rate * (additive.subject[row.name] - sale[row.name])
            assert cell == (str(int(sale[row.name])), pytest.approx(expected, abs=1))


def test_a_comparable_has_its_address_and_its_distance_in_miles(additive):
    for comparable, sale in zip(additive.grid.comparables, additive.sales, strict=True):
        north = sale.y - additive.subject.y
        east = (sale.x - additive.subject.x) * math.cos(math.radians(47.7))
        miles = 3958.8 * math.radians(math.hypot(north, east))
        assert comparable.sale.distance == pytest.approx(miles, rel=2e-3)
        assert comparable.sale.address == sale.address


@pytest.fixture(
    scope="module", params=[*itertools.product(FORMS, [ROLES, ROLES_WITHOUT_COORDINATES])]
)
def evidence(request):
    settings, roles = request.param
    return gather_evidence(fit(town(), *TERMS, **settings), town(), 5, roles)


def test_the_grid_has_five_other_parcels(evidence):
    parcel_ids = {comparable.sale.parcel for comparable in evidence.grid.comparables}
    assert len(parcel_ids - {evidence.entry.parcel}) == 5


def test_in_every_form_the_adjustments_reach_the_subjects_value(evidence):
    assert_adjustments_reach_the_subject(evidence)


def test_the_steps_from_a_typical_sale_add_up_to_the_value(evidence):
    typical_value, rows = evidence.typical
    assert typical_value + sum(row.cells[0][1] for row in rows) == evidence.entry.value


def test_equity_comparables_have_their_values_in_the_roll(evidence):
    for comparable in evidence.equity.comparables:
        assert comparable.value == evidence.values[comparable.row - 1]


@pytest.fixture(scope="module", params=["comparables", "surface"])
def market_evidence(request):
    frame = market.town(400)
    return gather_evidence(market.fit_market(frame, location=request.param), frame, 5, MARKET_ROLES)


def test_a_market_parcel_valued_alone_has_line_items_that_add_up_to_its_value(market_evidence):
    for row in range(1, 401, 8):
        parcel = value_what_if(market_evidence.roll, row, {})
        assert sum(item.amount for item in parcel.items) == parcel.entry.value
        assert parcel.entry.value == market_evidence.values[row - 1]


def test_a_market_grid_adjusts_for_location_last(market_evidence):
    assert market_evidence.grid.rows[-1].name == "Location"
    assert len(market_evidence.grid.comparables) == 5
    assert_adjustments_reach_the_subject(market_evidence)


def test_a_model_that_reads_coordinates_has_no_typical_sale(market_evidence):
    assert market_evidence.typical is None


def test_a_twin_next_door_is_the_first_comparable_sale_and_the_first_equity_comparable():
    frame = town()
    frame.loc[200, CHARACTERISTICS] = frame.loc[0, CHARACTERISTICS]
    frame.loc[200, "sold"] = frame.sold.max()
    evidence = gather_evidence(fit(frame, *TERMS), frame)
    sale, parcel = evidence.grid.comparables[0], evidence.equity.comparables[0]
    assert sale.sale.parcel == parcel.parcel == "000200"
    assert sale.adjusted_price == frame.price[200]
    assert parcel.value_per_unit == evidence.equity.subject.value / frame.area[0]


def test_a_sale_whose_price_would_adjust_to_nothing_is_not_offered():
    frame = town()
    frame.loc[1, CHARACTERISTICS] = frame.loc[0, CHARACTERISTICS]
    frame.loc[1, "area"] += 100
    grid = gather_evidence(fit(frame, *TERMS), frame).grid
    assert "000001" in [comparable.sale.parcel for comparable in grid.comparables]
    frame.loc[1, "price"] = 5_000
    grid = gather_evidence(fit(frame, *TERMS), frame).grid
    assert min(comparable.adjusted_price for comparable in grid.comparables) > 0


def test_pins_at_one_place_are_moved_apart_and_keep_their_true_place():
    locator = build_locator_map({str(n): (0.3, 0.0) for n in range(14)} | {"lost": (math.nan, 0)})
    assert (len(locator.pins), locator.ring_distance, locator.ring_radius) == (14, 0.2, 96)
    assert {(pin.true_x, pin.true_y) for pin in locator.pins} == {(304, 160)}
    for a, b in itertools.combinations(locator.pins, 2):
        assert math.dist((a.x, a.y), (b.x, b.y)) > 16
