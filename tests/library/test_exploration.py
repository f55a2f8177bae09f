import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from appraisal.exploration.scatter import column_axis, fit_scatterplot, make_scatterplot
from appraisal.exploration.statistics import correlation_matrix, describe_groups
from tests.support.tables import fit, houses, select_sample


def scatter(frame, name, log=False):
    sales = select_sample(frame)
    return make_scatterplot(sales, column_axis(sales, name, log), column_axis(sales, None, log))


@pytest.mark.parametrize(("name", "term"), [("area", "area"), ("nbhd", "category(nbhd)")])
def test_the_plotted_fit_is_the_one_term_model(name, term):
    assert fit_scatterplot(scatter(houses(), name)).r2 == pytest.approx(
        fit(houses(), term).results.summary.r2
    )


def test_the_equation_is_in_dollars():
    sales = houses().eval("price = 500000 - 12.5 * area")
    assert fit_scatterplot(scatter(sales, "area")).equation == "Price = $500,000 − $12.50 × area"


def test_a_sale_with_a_blank_is_counted_as_unplotted():
    sales = houses()
    sales.loc[0, "area"] = None
    assert scatter(sales, "area").unplotted_count == 1


def test_on_log_axes_the_bands_are_statsmodels_prediction_limits_in_logs():
    line = fit_scatterplot(scatter(houses(), "area", log=True))
    expected = (
        smf.ols("np.log(price) ~ np.log(area)", houses())
        .fit()
        .get_prediction(pd.DataFrame({"area": line.x}))
    )
    for coverage, limits in line.bands.items():
        np.testing.assert_allclose(
            np.log(limits).T, expected.conf_int(obs=True, alpha=1 - coverage)
        )


def test_a_lasso_takes_every_sale_inside_it_and_none_in_its_notch():
    sales = houses(20_000)
    notched = np.array(
        [[999.5, 3000.5, 3000.5, 2000.5, 2000.5, 999.5], [0, 0, 9e5, 9e5, 200_000.5, 200_000.5]]
    )
    inside = sales.area.between(1000, 3000) & ((sales.area > 2000) | (sales.price <= 200_000))
    assert scatter(sales, "area").inside(*notched).tolist() == sales.index[inside].tolist()


def test_group_statistics_match_pandas():
    sales = select_sample(houses())
    groups = describe_groups(sales.adjusted_price, sales.table.column("nbhd").levels()).values()
    rows = [(g.n, g.mean, g.sd, g.minimum, g.q1, g.median, g.q3, g.maximum) for g in groups]
    np.testing.assert_allclose(rows, houses().groupby("nbhd").price.describe())


@pytest.fixture(scope="module")
def with_blanks():
    frame = houses(40_000).eval("rooms = area // 400").assign(flat=1)
    frame.loc[::3, "lot"] = frame.loc[::7, "rooms"] = np.nan
    return frame


@pytest.fixture(scope="module")
def matrix(with_blanks):
    return correlation_matrix(select_sample(with_blanks), ["built", "lot", "rooms", "area", "flat"])


def test_columns_that_vary_are_ranked_by_their_correlation_with_price(matrix):
    assert matrix.names == ("Price", "area", "rooms", "lot", "built")


def test_pairwise_correlations_match_pandas(with_blanks, matrix):
    np.testing.assert_allclose(
        matrix.r, with_blanks[["price", *matrix.names[1:]]].corr(), atol=1e-12
    )


def test_collinear_pairs_are_listed(matrix):
    assert [pair[:2] for pair in matrix.collinear_pairs()] == [("area", "rooms")]
