"""The review queue, and a roll's totals by neighborhood and on the map."""

import math
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from appraisal.evidence import equity
from appraisal.roll.areas import build_value_grid, total_by_neighborhood
from appraisal.roll.review import QUEUE_SORT_KEYS, QueueFilter, queue_page, sort_queue
from appraisal.roll.schema import Concern, EntryTag
from tests.support.rolls import (
    ALL_ROLES,
    TIERS,
    InMemoryRoll,
    basic_run,
    houses_with_coordinates,
    model_values,
)
from tests.support.tables import fit, houses


@pytest.fixture(scope="module")
def run():
    return basic_run()


@pytest.fixture(scope="module")
def large(run):
    parcels = pd.concat([houses_with_coordinates(700)] * 100, ignore_index=True)
    parcels["pid"] = [f"A{n * 7919 % 70_001:06}" for n in range(len(parcels))]
    parcels.loc[::97, "area"] = None
    draft = InMemoryRoll(run.model, parcels, roles=ALL_ROLES, tiers=TIERS)
    draft.override("value", [3, 40_000, 69_999], 77_000)
    return draft.roll.ledger, draft.frame.assign(change=lambda f: f.value / f.prior - 1)


@pytest.mark.parametrize("sort", QUEUE_SORT_KEYS)
@pytest.mark.parametrize("descending", [False, True])
def test_the_queue_pages_as_a_full_sort_would(large, sort, descending):
    ledger, frame = large
    wanted = frame[frame.parcel.str.contains("1")]
    rows = wanted.sort_values(sort, ascending=not descending, kind="stable").row
    positions = sort_queue(ledger, QueueFilter(search="1"), sort, descending)
    assert ledger.rows[positions].tolist() == rows.tolist()
    for number in (1, 203, math.ceil(len(rows) / 50)):
        page = queue_page(ledger, QueueFilter(search="1"), sort, descending, number)
        assert [entry.row for entry in page.entries] == rows[50 * number - 50 :][:50].tolist()
        assert (page.matches, page.total_value) == (len(rows), wanted.value.sum())


def test_filters_agree_with_pandas(large):
    ledger, frame = large
    filters = QueueFilter(status="ok", neighborhood="north", min_value=200_000, max_change=-5)
    wanted = "status == 'ok' and neighborhood == 'North' and value >= 200000 and change <= -0.05"
    assert queue_page(ledger, filters).matches == len(frame.query(wanted)) > 0


@pytest.mark.parametrize("concern", [Concern.CHANGE, Concern.NEIGHBORS])
def test_filtering_by_a_concern_finds_the_entries_that_have_it(large, concern):
    ledger, frame = large
    expected = sum(concern in Concern.from_bits(bits) for bits in frame.concerns)
    assert queue_page(ledger, QueueFilter(concern=concern)).matches == expected > 0


def test_overridden_parcels_are_found_and_tagged(large):
    ledger, _ = large
    page = queue_page(ledger, QueueFilter(concern=EntryTag.OVERRIDDEN))
    assert [entry.tags for entry in page.entries] == [[EntryTag.OVERRIDDEN]] * 3


def test_neighborhood_totals_agree_with_pandas(large):
    ledger, frame = large
    groups = frame.groupby("neighborhood")
    for totals, (name, group) in zip(total_by_neighborhood(ledger), groups, strict=True):
        valued = group.dropna(subset="value")
        assert (totals.name, totals.parcels) == (name, len(group))
        assert (totals.total_value, totals.median_value) == (
            group.value.sum(),
            group.value.median(),
        )
        assert totals.median_change == group.change.median()
        assert totals.total_change == pytest.approx(valued.value.sum() / valued.prior.sum() - 1)


def test_the_maps_squares_total_the_roll(large):
    ledger, frame = large
    grid = build_value_grid(ledger)
    assert np.nansum(grid.mean_value * grid.parcels) == pytest.approx(frame.value.sum())


def test_a_patched_column_can_be_read_at_a_few_positions(large):
    ledger, frame = large
    positions = np.array([69_998, 2, 5])
    assert ledger.take("value", positions).to_pylist() == frame.value[positions].tolist()


def test_equity_comparables_come_from_the_nearest_of_a_large_roll(large):
    ledger, frame = large
    entry = ledger.entry(2)
    others = frame[frame.value.notna() & (frame.row != 2)].set_index("row")
    distances = np.hypot((others.x - entry.x) * np.cos(np.radians(entry.y)), others.y - entry.y)
    nearest = equity.nearest_candidate_rows(SimpleNamespace(ledger=ledger), entry)
    assert sorted(distances[nearest]) == sorted(distances)[:400]


def test_planted_problems_rise_to_the_top_of_the_queue():
    parcels = houses_with_coordinates(900).assign(area=lambda f: 1400 + (f.x + 87.5) * 30_000)
    model = fit(houses(900), "area").model
    parcels["price"] = model_values(model, parcels) / 1.1
    parcels.loc[5, "price"] /= 2
    parcels.loc[6, "area"] = None
    parcels.loc[7, ["area", "price"]] = [9000, None]
    east = parcels.x[8:].idxmax()
    parcels.loc[east, ["area", "price"]] = [800, None]
    top = queue_page(
        InMemoryRoll(model, parcels, roles=ALL_ROLES).roll.ledger, QueueFilter()
    ).entries[:5]
    assert {entry.row - 1: entry.concerns for entry in top[:4]} == {
        5: [Concern.CHANGE],
        6: [],
        7: [Concern.EXTRAPOLATION, Concern.NEIGHBORS],
        east: [Concern.NEIGHBORS],
    }
    assert top[0].risk == 100 > top[3].risk > 50 > top[4].risk
