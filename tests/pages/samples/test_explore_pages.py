import io
import json
import re

import pandas as pd
import pytest

from tests.support.tables import houses

AWKWARD = houses().assign(empty=None, same=1, pool="Y", negative=-1.5 * houses().grade)


def test_a_lasso_on_dates_excludes_its_sales_and_the_line_refits(office):
    dataset = office.add_dataset()
    is_early = houses().sold <= "2023-03-01"
    before = office.get("explore/", column="sold").context
    start, end = [pd.Timestamp(day).value // 10**6 for day in ("2022-01-01", "2023-03-01 12:00")]
    outline = json.dumps([[start, end, end, start], [0, 0, 1e7, 1e7]])
    panel = office.post("explore/selection/", {"outline": outline, "query": "column=sold"}).context
    assert panel["count"] == is_early.sum()
    office.post(
        "explore/exclude/", {"dataset": dataset.pk, "rows": panel["rows"], "reason": "Early"}
    )
    after = office.get("explore/", column="sold").context
    assert len(after["sales"]) == 120 - is_early.sum()
    assert after["fit"].equation != before["fit"].equation
    rows = pd.read_csv(io.BytesIO(office.get("screening/rows.csv").getvalue()))
    assert (rows["Reason left out"] == "Early").tolist() == is_early.tolist()


def test_sales_can_be_selected_by_typing_their_ids(office):
    office.add_dataset()
    panel = office.post("explore/selection/", {"parcels": "000001, 000003"}).context
    assert [sale.parcel for sale in panel["listed"]] == ["000001", "000003"]


@pytest.mark.parametrize("chart", ["", "distribution/", "groups/", "map/", "correlations/"])
def test_every_chart_answers_for_every_kind_of_column(office, chart):
    office.add_dataset(AWKWARD, latitude="area", longitude="lot")
    for name in AWKWARD:
        for options in ({}, {"logx": "", "logy": "", "bands": "", "color": name}, {"y": name}):
            page = office.get(f"explore/{chart}", column=name, **options)
            assert {"figure", "error", "chart_error"} & page.context.keys()
            assert not re.search(r"\bNaN\b", page.text)  # a random token may hold the letters


def test_every_kind_of_column_has_an_audit_page(office):
    office.add_dataset(AWKWARD, latitude="area", longitude="lot")
    for name in AWKWARD:
        assert office.get("audit/column/", name=name).context["profile"].name == name


def test_a_log_scale_changes_the_box_plots_but_not_their_table(office):
    office.add_dataset()
    logged = office.get("explore/groups/", logy=1).context
    assert logged["figure"]["layout"]["yaxis"]["type"] == "log"
    assert logged["groups"] == office.get("explore/groups/").context["groups"]


def test_the_table_of_groups_describes_each_groups_prices(office):
    office.add_dataset()
    east = houses().query("nbhd == 'East'").price
    figures = [24, 0, east.mean(), east.std(), *east.quantile([0, 0.25, 0.5, 0.75, 1])]
    cells = [f"{figure:,.0f}" for figure in figures]
    assert office.get("explore/groups/").context["groups"][0] == ("East", cells)
