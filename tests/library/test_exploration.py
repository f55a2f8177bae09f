import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from appraisal.exploration.scatter import axis_of, fit_of, scatter_of
from appraisal.exploration.statistics import correlations, describe_groups
from tests.support.tables import fit, houses, selected


def scatter(frame, name, log=False):
    sales = selected(frame)
    return scatter_of(sales, axis_of(sales, name, log), axis_of(sales, None, log))


@pytest.mark.parametrize(("name", "term"), [("area", "area"), ("nbhd", "category(nbhd)")])
def test_the_plotted_fit_is_the_one_term_model(name, term):
    assert fit_of(scatter(houses(), name)).r2 == pytest.approx(
        fit(houses(), term).results.summary.r2
    )


def test_the_equation_is_in_dollars_and_blanks_are_counted():
    sales = houses().eval("price = 500000 - 12.5 * area")
    sales.loc[0, "area"] = None
    points = scatter(sales, "area")
    assert (fit_of(points).equation, points.unplotted) == ("Price = $500,000 − $12.50 × area", 1)


def test_on_log_axes_the_bands_are_statsmodels_prediction_limits_in_logs():
    found = fit_of(scatter(houses(), "area", log=True))
    peer = (
        smf.ols("np.log(price) ~ np.log(area)", houses())
        .fit()
        .get_prediction(pd.DataFrame({"area": found.x}))
    )
    for share, limits in found.bands.items():
        np.testing.assert_allclose(np.log(limits).T, peer.conf_int(obs=True, alpha=1 - share))


def test_a_lasso_takes_every_sale_inside_it_and_none_in_its_notch():
    sales = houses(20_000)
    notched = np.array(
        [[999.5, 3000.5, 3000.5, 2000.5, 2000.5, 999.5], [0, 0, 9e5, 9e5, 200_000.5, 200_000.5]]
    )
    inside = sales.area.between(1000, 3000) & ((sales.area > 2000) | (sales.price <= 200_000))
    assert scatter(sales, "area").inside(*notched).tolist() == sales.index[inside].tolist()


def test_group_statistics_are_pandas():
    sales = selected(frame := houses())
    found = describe_groups(sales.price, sales.table.column("nbhd").levels())
    ours = [(d.n, d.mean, d.sd, d.least, d.q1, d.median, d.q3, d.most) for d in found.values()]
    np.testing.assert_allclose(ours, frame.groupby("nbhd").price.describe())


def test_correlations_are_pandas_pairwise_and_collinear_pairs_are_marked():
    frame = houses(40_000).eval("rooms = area // 400").assign(flat=1)
    frame.loc[::3, "lot"] = frame.loc[::7, "rooms"] = np.nan
    found = correlations(selected(frame), ["built", "lot", "rooms", "area", "flat"])
    assert found.names == ("Price", "area", "rooms", "lot", "built")
    np.testing.assert_allclose(found.r, frame[["price", *found.names[1:]]].corr(), atol=1e-12)
    assert [pair[:2] for pair in found.collinear_pairs()] == [("area", "rooms")]
