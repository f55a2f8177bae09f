"""A table that a page shows only part of sorts and downloads whole."""

import io
import re

import pandas as pd
import pytest

from models_app.models import Amendment, Decision
from tests.support.market import town


def whole(office, path, table, **query):
    content = office.get(path, whole=table, **query).getvalue()
    return pd.read_csv(io.BytesIO(content), dtype={"parcel": str, "Parcel": str})


@pytest.fixture
def frame():
    return town(260).drop(columns="true")


def test_rows_left_out_sort_across_their_pages(office, frame):
    frame.loc[frame.price.idxmin(), "pid"] = "=1+1"
    office.add_dataset(frame)
    least = int(frame.price.median())
    office.post(
        "screening/", {"rule": "prices", "shown": "prices", "least": least, "reason": "Low"}
    )
    path, low = f"screening/{Decision.objects.get().pk}/", frame.price[frame.price < least]
    assert office.get(path, sort="-price", page=2).context["rows"][-1][1].price == low.min()
    rows = whole(office, path, "rows", sort="price")
    assert (list(rows.price), rows.parcel[0]) == (sorted(low), "'=1+1")


def test_a_rolls_tables_download_whole(office, frame, monkeypatch):
    monkeypatch.setattr("models_app.rolls.views.rolls._ROWS_AT_ONCE", 70)
    office.add_dataset(frame)
    parcels = office.add_dataset(frame, "parcels", prior_value="price")
    roll = office.make_roll(office.make_run("living_area"), parcels)
    path = roll.get_absolute_url()
    office.post(f"{path}selection/", {"amount": "0.9", "seen": 260, "reason": "@Flood"})
    office.post(f"{path}rows/5/", {"action": "value", "amount": "9000", "reason": "Fire"})

    rows = whole(office, path, "parcels", sort="row")
    queue = office.get(path, sort="value").context["queue"]
    assert (list(rows.parcel), rows.value.sum()) == (list(frame.pid), queue.total_value)
    assert rows["change, %"].to_numpy() == pytest.approx(
        100 * (rows.value / frame.price - 1), abs=0.01
    )
    assert list(whole(office, path, "parcels", most_value=9000).parcel) == [frame.pid[3]]
    assert whole(office, path, "parcels", search="nowhere").empty
    assert whole(office, f"{path}areas/", "areas").total_value.sum() == queue.total_value
    assert list(whole(office, f"{path}changes/", "changes", sort="after").reason) == [
        "Fire",
        "'@Flood",
    ]

    factor = Amendment.objects.get(kind="factor").get_absolute_url()
    after = whole(office, factor, "effects").after
    assert len(after) == 260
    assert office.get(factor, sort="-after").context["effects"][0]["after"] == after.max()


def test_every_heading_of_the_jobs_and_the_history_sorts(office):
    office.make_run("area")
    for path in ("/jobs/", "history/"):
        keys = re.findall(r'id="sort-(\w+)"', office.get(path).text)
        assert len(keys) > 3
        for sort in (*keys, *(f"-{key}" for key in keys)):
            page = office.get(path, sort=sort)
            assert (page.context["sort"], page.text.count("aria-sort")) == (sort, 1)
    assert list(whole(office, "/jobs/", "jobs", sort="job").work) == [
        "Reading the file",
        "Running the model",
    ]


def test_lists_that_are_cut_short_download_the_rest(office, frame, monkeypatch):
    monkeypatch.setattr("models_app.modeling.views.diagnostics._MAX_LISTED", 2)
    frame = frame.assign(street=[f"Street {at % 230}" for at in range(260)], twin=2 * frame.built)
    frame.loc[:59, "living_area"] = -5
    office.add_dataset(frame)
    path = f"runs/{office.make_run('living_area').pk}/diagnostics/"
    assert "whole=influential" in office.get(path).text
    cooks = whole(office, path, "influential").cooks
    assert len(cooks) > 2
    assert cooks.min() > 4 / 260
    assert whole(office, "explore/distribution/", "levels", column="street").sales.sum() == 260
    assert whole(office, "explore/correlations/", "pairs").r[0] == pytest.approx(1)
    assert "whole=odd" in office.get("audit/column/", name="living_area").text
    assert len(whole(office, "audit/column/", "odd", name="living_area")) == 60


def test_a_studys_tables_download_whole_and_explain_their_figures(office, frame):
    office.add_dataset(frame)
    office.make_run("living_area")
    page = office.get("ratios/groups/", by="decile")
    assert "How far a typical ratio is from the median" in page.text
    name = re.search(r"whole=(t\d+)", page.text)[1]
    workbook = office.get("ratios/groups/", by="decile", whole=name).getvalue()
    assert list(pd.read_excel(io.BytesIO(workbook), 1, engine="openpyxl").Sales) == [26] * 10 + [
        260
    ]
    assert len(whole(office, "ratios/sales/", "sales", by="decile", group=3)) == 26
