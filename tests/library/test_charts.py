import json

import numpy as np
import plotly.graph_objects as go
import pytest

from appraisal.charts import calibration, ratios
from appraisal.charts.exploration import relationship_figure
from appraisal.charts.scatter import MOST_POINTS, points_to_draw
from appraisal.sales.exploration import price_against
from appraisal.sales.identity import parcel_labels
from appraisal.sales.selection import SaleRoles, select_sales
from appraisal.tables.frames import as_table
from tests.support.tables import fit, houses


def explore(frame, name):
    sales = select_sales(as_table(frame), SaleRoles("price"))
    return price_against(sales, parcel_labels(sales.table, ["pid"]), name, as_levels=False)


@pytest.mark.parametrize(("name", "term"), [("area", "area"), ("nbhd", "category(nbhd)")])
def test_the_plotted_fit_is_the_one_term_model(name, term):
    found, run = explore(houses(), name), fit(houses(), term)
    assert found.r2 == pytest.approx(run.results.summary.r2)
    np.testing.assert_allclose(found.fitted, run.sales.estimate)


def test_the_equation_is_in_dollars_and_blanks_are_counted():
    sales = houses().eval("price = 500000 - 12.5 * area")
    sales.loc[0, "area"] = None
    found = explore(sales, "area")
    assert (found.equation, found.unplotted) == ("Price = $500,000 − $12.50 × area", 1)


def test_every_figure_is_valid_plotly_and_users_text_is_not_markup():
    sales = houses().assign(pid="<a href=x>", nbhd=lambda f: "<b>" + f.nbhd)
    run = fit(sales, "area")
    named = sales.rename(columns={"area": "<i>%{x}"})
    figures = [
        *(relationship_figure(explore(named, name)) for name in ("<i>%{x}", "nbhd", "sold")),
        calibration.actual_against_predicted(run.sales),
        calibration.residuals_against_predicted(run.sales),
        calibration.fit_progression({"Model 1": run.results}),
        calibration.error_progression({"Model 1": run.results}),
        ratios.ratio_histogram(run.sales),
        ratios.ratio_against_worth(run.sales, 1),
    ]
    for figure in figures:
        assert go.Figure(figure).data
        text = json.dumps(figure, allow_nan=False)
        assert not any(markup in text for markup in ("<a ", "<i>", "<b>North", "&gt;%{x}"))
    assert sum(figures[-2]["data"][0]["y"]) == 120


def test_thinning_a_crowded_chart_keeps_every_outlier():
    x, y = np.random.default_rng(0).normal(size=(2, 200_000))
    x[[17, 9_999]], y[123_457] = [9, -8], 7
    drawn = points_to_draw(x, y)
    assert len(drawn) <= MOST_POINTS
    assert {17, 9_999, 123_457} <= set(drawn)
