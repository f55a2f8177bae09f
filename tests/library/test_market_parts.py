"""The market model's numerical parts, checked against dense linear algebra."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, strategies as st
from scipy import stats

from appraisal.approaches.market.comparables import RESIDUAL_COLUMN, SUBTOTAL_UNIT, ComparableSales
from appraisal.approaches.market.covariance import ResidualCovariance
from appraisal.approaches.market.posterior import SmoothTerm, fit_terms
from appraisal.approaches.market.residual_model import ResidualModel
from appraisal.approaches.market.scales import infer_scale
from appraisal.approaches.market.variables import SlotWeights, TableRole, TableVariable
from appraisal.dictionary.definitions import NO_DICTIONARY
from appraisal.geo.spatial_index import partition_points

COVARIANCE = ResidualCovariance(0.01, (0.004, 0.006), ((2.0, 1.0), (0.3, 0.2, 0.5, 0.4)))


def dense_covariance(covariance, points, others):
    squares = (points[:, None] - others) ** 2
    kernels = zip(covariance.variances, covariance.rates, strict=True)
    return sum(variance / (1 + squares[..., : len(rates)] @ rates) for variance, rates in kernels)


def test_kriging_matches_a_dense_solution_without_the_parcels_own_sales():
    random = np.random.default_rng(0)
    points = random.normal(size=(40, 4))
    residuals = random.normal(0, 0.05, 40)
    noise = random.uniform(0.005, 0.03, 40)
    columns = {"key": [str(n // 2) for n in range(40)], RESIDUAL_COLUMN: residuals, "noise": noise}
    sales = pa.table(columns | dict.fromkeys(("parcel", "date", "price"), noise))
    pools = ComparableSales.from_sales(COVARIANCE, 1, sales, points).pools
    parcel = np.array([[0.2, -0.1, 0.5, 0.3 / SUBTOTAL_UNIT]])
    knots = (-0.3, 0, 0.3, 0.6)
    subtotal = TableVariable("", TableRole.SUBTOTAL, knots=knots).locate_numbers(np.array([0.3]))
    kriging = pools.krige(parcel, pools.parcel_codes(pa.array(["7"])), subtotal, np.array(knots))

    others = np.setdiff1d(np.arange(40), [14, 15])
    k = dense_covariance(COVARIANCE, parcel, points[others])[0]
    matrix = dense_covariance(COVARIANCE, points[others], points[others]) + np.diag(noise[others])
    weights = np.zeros(40)
    weights[others] = np.linalg.solve(matrix, k)
    assert kriging.weights[0] == pytest.approx(weights[kriging.sales[0]], abs=1e-6)
    assert kriging.effect[0] == pytest.approx(weights @ residuals, abs=1e-6)
    assert kriging.variance[0] == pytest.approx(0.01 - weights[others] @ k, abs=1e-6)


def test_the_gradient_matches_finite_differences_of_the_log_likelihood():
    random = np.random.default_rng(1)
    points = random.normal(size=(30, 4))
    residuals = random.normal(0, 0.15, 30)

    def log_likelihood(log_parameters):
        noise, spatial, east, north, similar, *rates = np.exp(log_parameters)
        covariance = ResidualCovariance(noise, (spatial, similar), ((east, north), rates))
        matrix = dense_covariance(covariance, points, points) + noise * np.eye(30)
        return stats.multivariate_normal(cov=matrix).logpdf(residuals)

    x = COVARIANCE.log_parameters
    steps = 1e-5 * np.eye(len(x))
    expected = [(log_likelihood(x + h) - log_likelihood(x - h)) / 2e-5 for h in steps]
    noise = np.full((1, 30), 0.01)
    derivatives = COVARIANCE.reml_derivatives(points[None], noise, residuals[None, :, None])
    assert derivatives[-1] == pytest.approx(expected, abs=1e-6)


@pytest.fixture
def grouped_sales():
    """Return 60 sales' levels and log prices, their residual model, and its dense covariance."""
    random = np.random.default_rng(2)
    codes = random.integers(0, 8, 60)
    points = random.normal(size=(60, 4))
    y = random.normal(0, 0.2, 8)[codes] + random.normal(0, 0.1, 60)
    model = ResidualModel(np.arange(60), 0.1)
    model.enable_covariance(points, points[:, :2])
    matrix = dense_covariance(model.covariance, points, points) + model.noise_variance * np.eye(60)
    return codes, y, model, matrix


def test_level_effects_are_the_best_linear_unbiased_predictions(grouped_sales):
    codes, y, residual_model, matrix = grouped_sales
    term = SmoothTerm(SlotWeights(codes[None], np.ones((1, 60))), [("level", np.eye(8))])
    prior_variances = {}
    posterior = fit_terms([term], y, residual_model, prior_variances)
    x = np.column_stack([np.ones(60), np.eye(8)[codes]])
    precision = np.linalg.inv(matrix)
    ridge = np.diag([1, *np.full(8, 1 / prior_variances[term, 0])])
    expected = np.linalg.solve(x.T @ precision @ x + ridge, x.T @ precision @ y)
    assert posterior.fitted_values(60) == pytest.approx(x @ expected, abs=0.005)


def test_leave_one_out_errors_match_kriging_without_each_sale(grouped_sales):
    _, y, residual_model, matrix = grouped_sales
    expected = []
    for sale in range(60):
        others = np.delete(np.arange(60), sale)
        weights = np.linalg.solve(matrix[np.ix_(others, others)], matrix[sale, others])
        expected.append(y[sale] - weights @ y[others])
    assert residual_model.leave_one_out(y)[0] == pytest.approx(expected, abs=1e-5)


@given(st.integers(1, 300), st.integers(0, 400), st.booleans())
def test_a_partition_puts_every_point_in_one_of_equal_cells(size, count, stacked):
    points = np.random.default_rng(size).normal(size=(size, 2)) * (not stacked)
    cells = partition_points(points, count)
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
    scale = infer_scale(NO_DICTIONARY[name].meaning, sorted(worst_to_best), (), False)
    assert np.all(np.diff([scale[level] for level in worst_to_best]) > 0)


@pytest.mark.parametrize(
    ("name", "levels"), [("Zone", "ABC"), ("Grade", ["A", "Z9", "M"]), ("Style", "123")]
)
def test_plain_codes_get_no_order(name, levels):
    assert infer_scale(NO_DICTIONARY[name].meaning, list(levels), (), False) == {}
