"""The review queue, and a roll from place to place."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from appraisal.evidence import equity
from appraisal.roll.areas import by_neighbourhood, surface_of
from appraisal.roll.review import SORTS, Query, in_order, queue_page
from tests.support.rolls import FULL, TIERS, Desk, located, usual_run, values_of
from tests.support.tables import fit, houses


@pytest.fixture(scope="module")
def run():
    return usual_run()


@pytest.fixture(scope="module")
def large(run):
    parcels = pd.concat([located(700)] * 100, ignore_index=True)
    parcels["pid"] = [f"A{n * 7919 % 70_001:06}" for n in range(len(parcels))]
    parcels.loc[::97, "area"] = None
    desk = Desk(run.model, parcels, roles=FULL, tiers=TIERS)
    desk.decide("value", [3, 40_000, 69_999], 77_000)
    return desk.roll.ledger, desk.frame.assign(change=lambda f: f.value / f.prior - 1)


@pytest.mark.parametrize("sort", SORTS)
@pytest.mark.parametrize("descending", [False, True])
def test_the_queue_pages_as_a_full_sort_would(large, sort, descending):
    ledger, frame = large
    wanted = frame[frame.parcel.str.contains("1") & (frame.neighborhood != "")]
    rows = wanted.sort_values(
        [sort, "row"][: 2 - (sort == "row")],
        ascending=[not descending, True][: 2 - (sort == "row")],
    ).row
    whole = in_order(ledger, Query(search="1"), sort, descending)
    assert ledger.rows[whole].tolist() == rows.tolist()
    for number in (1, 203, -(-len(rows) // 50)):
        page = queue_page(ledger, Query(search="1"), sort, descending, number)
        assert [entry["row"] for entry in page.entries] == rows[50 * number - 50 :][:50].tolist()
        assert (page.matches, page.total_value) == (len(rows), wanted.value.sum())


def test_filters_neighborhoods_and_the_map_agree_with_pandas(large):
    ledger, frame = large
    query = Query(status="ok", neighborhood="north", least_value=200_000, most_change=-5)
    wanted = "status == 'ok' and neighborhood == 'North' and value >= 200000 and change <= -0.05"
    assert queue_page(ledger, query).matches == len(frame.query(wanted)) > 0
    assert queue_page(ledger, Query(concern="overridden")).matches == 3
    for area, (name, own) in zip(
        by_neighbourhood(ledger), frame.groupby("neighborhood"), strict=True
    ):
        both = own.dropna(subset="value")
        assert (area.name, area.parcels, area.total_value) == (name, len(own), own.value.sum())
        assert (area.median_value, area.median_change) == (own.value.median(), own.change.median())
        assert area.total_change == pytest.approx(both.value.sum() / both.prior.sum() - 1)
    surface = surface_of(ledger)
    assert np.nansum(surface.value * surface.parcels) == pytest.approx(frame.value.sum())


def test_like_parcels_come_from_the_nearest_of_a_large_roll(large):
    ledger, frame = large
    positions = np.array([69_998, 2, 5])
    assert ledger.at("value", positions).to_pylist() == frame.value[positions].tolist()
    entry = ledger.entry(2)
    others = frame[frame.value.notna() & (frame.row != 2)].set_index("row")
    apart = np.hypot(
        (others.x - entry["x"]) * np.cos(np.radians(entry["y"])), others.y - entry["y"]
    )
    found = equity._nearest(SimpleNamespace(ledger=ledger), entry)
    assert sorted(apart[found]) == sorted(apart)[:400]


def test_planted_troubles_rise_to_the_top_of_the_queue():
    parcels = located(900).assign(area=lambda f: 1400 + (f.x + 87.5) * 30_000)
    model = fit(houses(900), "area").model
    parcels["price"] = values_of(model, parcels) / 1.1
    parcels.loc[5, "price"] /= 2
    parcels.loc[6, "area"] = None
    parcels.loc[7, ["area", "price"]] = [9000, None]
    parcels.loc[east := parcels.x[8:].idxmax(), ["area", "price"]] = [800, None]
    top = queue_page(Desk(model, parcels, roles=FULL).roll.ledger, Query()).entries[:5]
    assert {entry["row"] - 1: entry["concerns"] for entry in top[:4]} == {
        5: ["Large change"],
        6: [],
        7: ["Extrapolated", "Unlike its neighbors"],
        east: ["Unlike its neighbors"],
    }
    assert top[0]["risk"] == 100 > top[3]["risk"] > 50 > top[4]["risk"]
