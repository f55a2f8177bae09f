"""Every chart, checked against Plotly's own schema."""

import json

import numpy as np
import plotly.graph_objects as go
import pytest

from appraisal.charts import calibration, exploration, ratios
from appraisal.charts.diagnostics import actual_against_predicted, residuals_against_predicted
from appraisal.charts.scatter import MAX_POINTS, points_to_draw
from appraisal.charts.trends import time_index_figure
from appraisal.exploration.scatter import column_axis, fit_scatterplot, make_scatterplot
from appraisal.exploration.statistics import correlation_matrix, describe_groups
from tests.support.tables import fit, houses, select_sample

TEXT, NUMBER = "<u>nbhd", "<i>%{x}"


@pytest.fixture(scope="module")
def figures():
    """One of each kind, from 400 sales whose names and cells hold markup."""
    frame = houses(400).assign(pid="<a href=x>", nbhd=lambda f: "<s>" + f.nbhd)
    frame.loc[0, "lot"] = None
    run = fit(frame, "area")
    sales = select_sample(
        frame.rename(columns={"area": NUMBER, "nbhd": TEXT}),
        time={"method": "regression", "by": TEXT},
    )
    column = sales.table.column

    def scatter(name, log=False):
        return make_scatterplot(sales, column_axis(sales, name, log), column_axis(sales, None, log))

    def scatter_figure(name, color=None, log=False):
        points = scatter(name, log)
        return exploration.scatter_figure(
            points, fit_scatterplot(points), color and column(color), True
        )

    return [
        scatter_figure(NUMBER, TEXT, log=True),
        scatter_figure(TEXT, NUMBER),
        scatter_figure("sold", "lot"),
        scatter_figure("lot"),
        exploration.map_figure(scatter("lot"), column("built")),
        exploration.box_figure(
            scatter(TEXT), describe_groups(sales.adjusted_price, column(TEXT).levels())
        ),
        exploration.correlation_figure(correlation_matrix(sales, [NUMBER, "lot"])),
        exploration.levels_figure(TEXT, column(TEXT).levels(), column(TEXT).levels()),
        exploration.histogram_figure(column_axis(sales, NUMBER, log=True), frame.area.to_numpy()),
        time_index_figure("Regression", sales.time_index, {"Again": sales.time_index}),
        actual_against_predicted(run.sales),
        residuals_against_predicted(run.sales),
        calibration.fit_progression({"Model 1": run.results}),
        calibration.error_progression({"Model 1": run.results}),
        ratios.ratio_histogram((run.sales.estimate / run.sales.price).to_numpy(), 1, (0.9, 1.1)),
        exploration.histogram_figure(column_axis(sales, None)),
    ]


def test_every_figure_is_valid_plotly_and_valid_json(figures):
    for figure in figures:
        assert go.Figure(figure).data
        json.dumps(figure, allow_nan=False)


def test_users_text_is_never_markup(figures):
    for figure in figures:
        text = json.dumps(figure)
        assert not any(markup in text for markup in ("<a ", "<i>", "<s>", "<u>", "&gt;%{x}"))


def test_a_histogram_counts_every_sale(figures):
    assert [sum(histogram["data"][0]["y"]) for histogram in figures[-2:]] == [400, 400]


def test_thinning_a_crowded_chart_keeps_every_outlier():
    x, y = np.random.default_rng(0).normal(size=(2, 200_000))
    x[[17, 9_999]], y[123_457] = [9, -8], 7
    drawn = points_to_draw(x, y)
    assert len(drawn) <= MAX_POINTS
    assert {17, 9_999, 123_457} <= set(drawn)
