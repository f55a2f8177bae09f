import json

import numpy as np
import plotly.graph_objects as go

from appraisal.charts import calibration, exploration, ratios
from appraisal.charts.scatter import MOST_POINTS, points_to_draw
from appraisal.charts.trends import index_figure
from appraisal.exploration.scatter import axis_of, fit_of, scatter_of
from appraisal.exploration.statistics import correlations, describe_groups
from tests.support.tables import fit, houses, selected

TEXT, NUMBER = "<u>nbhd", "<i>%{x}"


def test_every_figure_is_valid_plotly_and_users_text_is_not_markup():
    frame = houses(400).assign(pid="<a href=x>", nbhd=lambda f: "<s>" + f.nbhd)
    frame.loc[0, "lot"] = None
    run = fit(frame, "area")
    sales = selected(
        frame.rename(columns={"area": NUMBER, "nbhd": TEXT}),
        time={"method": "regression", "by": TEXT},
    )
    column = sales.table.column

    def scatter(name, log=False):
        return scatter_of(sales, axis_of(sales, name, log), axis_of(sales, None, log))

    figures = [
        *(
            exploration.scatter_figure(
                points := scatter(name, log), fit_of(points), colour and column(colour), True
            )
            for name, log, colour in [
                (NUMBER, True, TEXT),
                (TEXT, False, NUMBER),
                ("sold", False, "lot"),
                ("lot", False, None),
            ]
        ),
        exploration.map_figure(scatter("lot"), column("built")),
        exploration.box_figure(scatter(TEXT), describe_groups(sales.price, column(TEXT).levels())),
        exploration.heat_map(correlations(sales, [NUMBER, "lot"])),
        exploration.levels_figure(TEXT, column(TEXT).levels(), column(TEXT).levels()),
        exploration.histogram_figure(axis_of(sales, NUMBER, log=True), frame.area.to_numpy()),
        index_figure("Regression", sales.index, {"Again": sales.index}),
        calibration.actual_against_predicted(run.sales),
        calibration.residuals_against_predicted(run.sales),
        calibration.fit_progression({"Model 1": run.results}),
        calibration.error_progression({"Model 1": run.results}),
        ratios.ratio_histogram((run.sales.estimate / run.sales.price).to_numpy(), 1, (0.9, 1.1)),
        exploration.histogram_figure(axis_of(sales, None)),
    ]
    for figure in figures:
        assert go.Figure(figure).data
        text = json.dumps(figure, allow_nan=False)
        assert not any(markup in text for markup in ("<a ", "<i>", "<s>", "<u>", "&gt;%{x}"))
    assert [sum(histogram["data"][0]["y"]) for histogram in figures[-2:]] == [400, 400]


def test_thinning_a_crowded_chart_keeps_every_outlier():
    x, y = np.random.default_rng(0).normal(size=(2, 200_000))
    x[[17, 9_999]], y[123_457] = [9, -8], 7
    drawn = points_to_draw(x, y)
    assert len(drawn) <= MOST_POINTS
    assert {17, 9_999, 123_457} <= set(drawn)
