"""The market model's numerical pieces, against plain dense algebra."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, strategies as st
from scipy import stats

from appraisal.approaches.characteristics import offers
from appraisal.approaches.market import comparables
from appraisal.approaches.market.covariance import Covariance
from appraisal.approaches.market.posterior import Part, fit_parts
from appraisal.approaches.market.residual_model import Misses
from appraisal.approaches.market.scales import scale_of
from appraisal.approaches.market.variables import Position, Variable
from appraisal.formula.syntax import Name
from appraisal.geo.spatial_index import cells_of
from appraisal.preparation.edits import Computed
from appraisal.sales.roles import Roles
from tests.support.market import town
from tests.support.tables import selected

COVARIANCE = Covariance(0.01, (0.004, 0.006), ((2.0, 1.0), (0.3, 0.2, 0.5, 0.4)))


def dense(covariance, one, other):
    gaps = (one[:, None] - other) ** 2
    parts = zip(covariance.variances, covariance.rates, strict=True)
    return sum(variance / (1 + gaps[..., : len(rates)] @ rates) for variance, rates in parts)


def test_the_weights_are_krigings_with_the_parcels_own_sales_struck_out():
    random = np.random.default_rng(0)
    points, misses, noise = (
        random.normal(size=(40, 4)),
        random.normal(0, 0.05, 40),
        random.uniform(0.005, 0.03, 40),
    )
    about = pa.table(
        {"key": [str(n // 2) for n in range(40)], "miss": misses, "noise": noise}
        | dict.fromkeys(("parcel", "date", "price"), noise)
    )
    pools = comparables.Bank.of(COVARIANCE, 1, about, points).pools
    parcel, knots = (
        np.array([[0.2, -0.1, 0.5, 0.3 / comparables.SUBTOTAL_UNIT]]),
        (-0.3, 0, 0.3, 0.6),
    )
    subtotal = Variable("", "subtotal", knots=knots).among_knots(np.array([0.3]))
    found = pools.weigh(parcel, pools.parcels_of(pa.array(["7"])), subtotal, np.array(knots))
    others = np.setdiff1d(np.arange(40), [14, 15])
    shared, weights = dense(COVARIANCE, parcel, points[others])[0], np.zeros(40)
    weights[others] = np.linalg.solve(
        dense(COVARIANCE, points[others], points[others]) + np.diag(noise[others]), shared
    )
    assert found.weights[0] == pytest.approx(weights[found.sales[0]], abs=1e-6)
    assert found.effect[0] == pytest.approx(weights @ misses, abs=1e-6)
    assert found.variance[0] == pytest.approx(0.01 - weights[others] @ shared, abs=1e-6)


def test_the_gradient_is_the_likelihoods():
    random = np.random.default_rng(1)
    points, misses = random.normal(size=(30, 4)), random.normal(0, 0.15, 30)

    def likelihood(settings):
        noise, first, east, north, second, *rates = np.exp(settings)
        within = dense(Covariance(noise, (first, second), ((east, north), rates)), points, points)
        return stats.multivariate_normal(cov=within + noise * np.eye(30)).logpdf(misses)

    at = COVARIANCE.settings
    numerical = [(likelihood(at + h) - likelihood(at - h)) / 2e-5 for h in 1e-5 * np.eye(len(at))]
    score = COVARIANCE.score(points[None], np.full((1, 30), 0.01), misses[None, :, None])
    assert score[-1] == pytest.approx(numerical, abs=1e-6)


def test_levels_are_the_best_linear_predictions_given_the_learnt_variances():
    random = np.random.default_rng(2)
    codes, points = random.integers(0, 8, 60), random.normal(size=(60, 4))
    y = random.normal(0, 0.2, 8)[codes] + random.normal(0, 0.1, 60)
    misses, variances = Misses(np.arange(60), 0.1), {}
    misses.share_among(points, points[:, :2])
    part = Part(Position(codes[None], np.ones((1, 60))), [("level", np.eye(8))])
    found = fit_parts([part], y, misses, variances)
    x = np.column_stack([np.ones(60), np.eye(8)[codes]])
    within = dense(misses.covariance, points, points) + misses.variance * np.eye(60)
    precision = np.linalg.inv(within)
    ridge = np.diag([1, *[1 / variances[part, 0]] * 8])
    expected = np.linalg.solve(x.T @ precision @ x + ridge, x.T @ precision @ y)
    assert found.fitted(60) == pytest.approx(x @ expected, abs=0.005)
    left_out = [
        y[i]
        - np.delete(within[i], i)
        @ np.linalg.solve(np.delete(np.delete(within, i, 0), i, 1), np.delete(y, i))
        for i in range(60)
    ]
    assert misses.left_out(y)[0] == pytest.approx(left_out, abs=1e-5)


@given(st.integers(1, 300), st.integers(0, 400), st.booleans())
def test_cells_share_out_every_point_evenly(size, count, stacked):
    points = np.random.default_rng(size).normal(size=(size, 2)) * (not stacked)
    cells = cells_of(points, count)
    assert sorted(np.concatenate(cells)) == list(range(size))
    assert len(cells) == np.clip(count, 1, size) and np.ptp([len(cell) for cell in cells]) <= 2


@pytest.mark.parametrize(
    ("name", "worst_to_best"),
    [
        ("Kitchen Qual", ["Po", "Fa", "TA", "Gd", "Ex"]),
        ("Grade", ["E", "D -", "D", "C -", "C", "C +", "C++", "B -", "A", "A++"]),
        ("Condition", ["P", "F", "A", "G", "VG", "E"]),
        ("Upkeep", ["very poor", "Average", "Average+", "GOOD"]),
        ("Grade", ["2", "9", "10"]),
        ("GRD", ["2 - Fair", "3 - Average", "10 - Mansion"]),
        ("Qlty", ["Q6", "Q4", "Q1"]),
        ("Grade", ["D+10", "C-10", "C-5", "C", "C+5", "C+10", "B-10", "B"]),
        ("CDU", ["UN", "VP", "PR", "FR", "AV", "GD", "VG", "EX"]),
    ],
)
def test_the_usual_scales_are_put_in_order(name, worst_to_best):
    scale = scale_of(Name(name), sorted(worst_to_best), (), False)
    assert np.all(np.diff([scale[level] for level in worst_to_best]) > 0)


@pytest.mark.parametrize(
    ("name", "levels"), [("Zone", "ABC"), ("Grade", ["A", "Z9", "M"]), ("Style", "123")]
)
def test_mere_codes_are_not(name, levels):
    assert scale_of(Name(name), list(levels), (), False) == {}


def test_ids_prior_values_and_the_price_in_disguise_start_unticked():
    sales = town(300).drop(columns="true")
    sales = sales.assign(
        OBJECTID=range(300),
        assessed=sales.price * 0.9,
        stamps=sales.price * 0.004,
        rate=sales.price / sales.living_area,
        owner=[f"Owner {n}" for n in range(300)],
        county="One",
        zip=sales.grade + 15000,
        pool=sales.grade > 7,
    )
    worth = (sales.price * np.random.default_rng(0).lognormal(0, 0.25, 300)).round(-2)
    sales = sales.assign(
        **{"CURR_TOTAL": worth, "A/S": (worth / sales.price).round(3), "#": range(1, 301)}
    )
    edits = (Computed(column="halved", expression="sqrt(price)"),)
    chosen = selected(sales, edits=[{"edit": "compute", **vars(edits[0])}])
    roles = Roles(id=("pid",), price="price", date="sold", latitude="lat", longitude="lon")
    found = offers(chosen, roles, edits)
    assert [each.term for each in found if not each.against] == [
        "living_area",
        "lot",
        "built",
        "grade",
        "condition",
        "style",
        "nbhd",
        "category(zip)",
        "pool",
    ]
    against = {each.column: each.against for each in found}
    assert against["stamps"] == against["CURR_TOTAL"] == "It looks like a price, a value or a tax"
    assert {against[name] for name in ("halved", "rate", "A/S")} == {
        "It is worked out from the price"
    }
    assert against["pid"] == against["#"] == "It is an id"
