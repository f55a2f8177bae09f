"""The hybrid form."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize

from appraisal.approaches.forms import calibrate
from appraisal.approaches.regression import hybrid
from appraisal.specification import read_specification
from appraisal.tables.readers.files import read_table
from appraisal.valuation.values import value
from tests.library.regression.helpers import (
    HYBRID_TERMS,
    TRUE_RATES,
    ames_spec,
    coefficients,
    hybrid_sales,
    hybrid_value,
)
from tests.support.real_data import real_data_path, real_spec_path
from tests.support.tables import fit


def test_the_hybrid_recovers_the_true_rates_and_land_values():
    sales = hybrid_sales(noise=0)
    run = fit(sales, *HYBRID_TERMS, form="hybrid")
    assert run.results.converged
    np.testing.assert_allclose(coefficients(run), TRUE_RATES, rtol=1e-5)
    values = value(run.model, sales, at_sale_date=True)
    np.testing.assert_allclose(
        values.land.astype(float), hybrid_value(TRUE_RATES, sales)[1], atol=1
    )
    assert (values.land + values.building).equals(values.value)


@pytest.mark.parametrize("weight", [None, "1 / area"])
def test_the_hybrids_rates_and_standard_errors_agree_with_scipy(weight):
    sales = hybrid_sales()
    run = fit(sales, *HYBRID_TERMS, form="hybrid", weight=weight)
    b, covariance = optimize.curve_fit(
        lambda _, *b: hybrid_value(b, sales)[0],
        None,
        sales.price,
        TRUE_RATES,
        np.sqrt(sales.area) if weight else None,
        xtol=1e-13,
        ftol=1e-13,
    )
    errors = np.sqrt(np.diag(covariance))
    assert np.max(np.abs(coefficients(run) - b) / errors) < 1e-3
    np.testing.assert_allclose([c.se for c in run.results.coefficients], errors, rtol=1e-4)
    assert np.max(np.abs(b - TRUE_RATES) / errors) < 4


@pytest.mark.parametrize(
    ("data", "spec"), [("ames/ames.csv", "ames-9"), ("king/kc_house_data.csv", "king-additive")]
)
def test_the_hybrid_converges_unaided_on_real_sales_and_beats_the_additive_fit(data, spec):
    sales, spec = (
        read_table(real_data_path(data)),
        read_specification(real_spec_path(spec).read_bytes()),
    )
    additive, mixed = (
        calibrate(sales, replace(spec, form=form)).results for form in ("additive", "hybrid")
    )
    assert mixed.converged
    assert mixed.summary.see < additive.summary.see


def test_a_factor_that_would_fall_to_zero_is_held_at_a_floor_and_noted():
    terms = ("[Gr Liv Area]", "[Lot Area]", "category([Overall Qual])", "category(Neighborhood)")
    spec = replace(ames_spec(1), form="hybrid", terms=terms)
    results = calibrate(read_table(real_data_path("ames/ames.csv")), spec).results
    assert results.converged
    assert results.notes[0].startswith("The sales put the factor for Overall Qual = 1")


def test_a_hybrid_that_does_not_converge_says_so_and_its_values_are_for_review(monkeypatch):
    monkeypatch.setattr(hybrid, "MAX_ITERATIONS", 1)
    run = fit(hybrid_sales(300), *HYBRID_TERMS, form="hybrid")
    assert not run.results.converged
    assert "did not converge" in run.results.notes[0]
    assert set(value(run.model, hybrid_sales(300)).status) == {"review"}


def test_a_robust_hybrid_resists_bad_sales():
    sales = hybrid_sales(600)
    sales.loc[:19, "price"] *= 3
    true_values = hybrid_value(TRUE_RATES, sales)[0]

    def mean_error(robust):
        run = fit(sales, *HYBRID_TERMS, form="hybrid", robust=robust)
        return np.mean(np.abs(run.sales.estimate / true_values - 1))

    assert mean_error(robust=True) < 0.015 < mean_error(robust=False)
