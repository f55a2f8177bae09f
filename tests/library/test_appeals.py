"""Comparable sales, like parcels and the steps from a typical sale."""

import itertools
import math

import numpy as np
import pytest

from appraisal.charts.locator import locate
from appraisal.evidence.comparables import from_a_typical_sale, grid_for
from appraisal.evidence.equity import like_parcels, place_of
from appraisal.evidence.parcel import Parcel, what_if
from appraisal.sales.roles import Roles
from appraisal.valuation.values import value
from tests.support import market
from tests.support.rolls import Desk, sales_in
from tests.support.tables import fit, houses

ROLES = Roles(id=("pid",), neighborhood="nbhd", latitude="y", longitude="x")
TERMS = ("area", "lot", "category(nbhd)")


def town():
    x, y = np.random.default_rng(1).random((2, 300)) / 20
    return houses(300).assign(x=x - 87.5, y=y + 47.7, address=lambda f: f.pid + " Made-up St")


def evidence(run, row=1, roles=ROLES, frame=None, chosen=()):
    frame = town() if frame is None else frame
    roll, sales = Desk(run.model, frame, roles=roles).roll, sales_in(run, frame, roles)
    parcel = Parcel.at(roll, row)
    entry, subject = parcel.entry, parcel.seen.table
    grid = grid_for(sales, subject, entry["parcel"], place_of(entry), chosen)
    return entry, grid, like_parcels(roll, entry, subject), from_a_typical_sale(sales, subject)


def test_an_additive_grid_adjusts_by_the_models_rates_and_the_time_index():
    frame = town()
    run = fit(frame, *TERMS, valuation_date="2025-01-01", time={"method": "rate", "rate": 1})
    _, grid, _, _ = evidence(run, chosen=[1, 50, 999, 8])
    assert [each.sale.parcel for each in grid.comparables] == ["000049", "000007"]
    assert [sale.price for sale in grid.own_sales] == [frame.price[0]]
    for at, each in enumerate(grid.comparables):
        sale = frame.loc[each.sale.row - 1]
        months = (2025 - sale.sold.year) * 12 + 1 - sale.sold.month
        assert each.today == pytest.approx(sale.price * 1.01**months, abs=1)
        for line, rate in zip(grid.rows[:2], run.model.pooled.rates[1:], strict=False):
            expected = rate * (frame[line.name][0] - sale[line.name])
            assert line.cells[at] == (str(int(sale[line.name])), pytest.approx(expected, abs=1))
        north, east = sale.y - frame.y[0], (sale.x - frame.x[0]) * math.cos(math.radians(47.7))
        assert each.sale.distance == pytest.approx(
            3958.8 * math.radians(math.hypot(north, east)), rel=2e-3
        )
        assert each.sale.address == sale.address


@pytest.mark.parametrize(
    "model",
    [{}, {"form": "multiplicative"}, {"form": "hybrid"}, {"group_by": "grade"}, {"date": None}],
)
@pytest.mark.parametrize("roles", [ROLES, Roles(id=("pid",), neighborhood="nbhd")])
def test_in_every_form_the_adjustments_bridge_the_two_values(model, roles):
    run = fit(town(), *TERMS, **model)
    values = value(run.model, town()).value
    entry, grid, equity, (start, steps) = evidence(run, 5, roles)
    assert len({each.sale.parcel for each in grid.comparables} - {entry["parcel"]}) == 5
    for each in grid.comparables:
        assert each.net == entry["value"] - values[each.sale.row - 1]
    assert start + sum(line.cells[0][1] for line in steps) == entry["value"]
    assert {home.adjusted for home in equity.peers} == {entry["value"]}
    assert [home.value for home in equity.peers] == [values[home.row - 1] for home in equity.peers]


@pytest.mark.parametrize("location", ["comparables", "surface"])
def test_a_market_roll_adds_up_revalues_alone_and_has_a_grid(location):
    frame, roles = market.town(400), Roles(id=("pid",), latitude="lat", longitude="lon")
    run = market.fit_market(frame, location=location)
    desk = Desk(run.model, frame, roles=roles)
    values = desk.frame.value
    for row in range(1, 401, 8):
        parcel = what_if(desk.roll, row, {})
        assert sum(item.amount for item in parcel.items) == parcel.entry["value"] == values[row - 1]
    entry, grid, equity, typical = evidence(run, 5, roles, frame)
    assert (grid.rows[-1].name, typical, len(grid.comparables)) == ("Location", None, 5)
    for each in grid.comparables:
        assert each.net == entry["value"] - values[each.sale.row - 1]
    assert {home.adjusted for home in equity.peers} == {entry["value"]}


def test_a_twin_next_door_is_the_first_comparable_and_the_first_like_home():
    frame = town()
    copied = ["area", "lot", "nbhd", "x", "y"]
    frame.loc[200, copied] = frame.loc[0, copied]
    frame.loc[200, "sold"] = frame.sold.max()
    _, grid, equity, _ = evidence(fit(frame, *TERMS), frame=frame)
    assert grid.comparables[0].sale.parcel == equity.peers[0].parcel == "000200"
    assert grid.comparables[0].adjusted == frame.price[200]
    assert equity.peers[0].per_unit == equity.subject.value / frame.area[0]


def test_pins_at_one_place_are_moved_apart_and_keep_their_true_place():
    found = locate({str(n): (0.3, 0.0) for n in range(14)} | {"lost": (math.nan, 0)})
    assert (len(found.pins), found.ring, found.radius) == (14, 0.2, 96)
    assert {(pin.true_x, pin.true_y) for pin in found.pins} == {(304, 160)}
    assert (
        min(math.dist((a.x, a.y), (b.x, b.y)) for a, b in itertools.combinations(found.pins, 2))
        > 16
    )


def test_a_sale_whose_price_would_adjust_to_nothing_is_not_offered():
    frame = town()
    frame.loc[1, ["area", "lot", "nbhd", "x", "y"]] = frame.loc[
        0, ["area", "lot", "nbhd", "x", "y"]
    ]
    frame.loc[1, "area"] += 100
    usual = evidence(fit(frame, *TERMS), frame=frame)[1]
    frame.loc[1, "price"] = 5_000
    grid = evidence(fit(frame, *TERMS), frame=frame)[1]
    assert "000001" in [each.sale.parcel for each in usual.comparables]
    assert min(each.adjusted for each in grid.comparables) > 0
