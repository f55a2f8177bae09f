"""A separate equation for each group of sales."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from appraisal.evidence.line_items import itemize_parcel
from appraisal.tables.frames import as_table
from appraisal.valuation.estimator import ParcelEstimator
from appraisal.valuation.values import value
from tests.library.regression.helpers import hybrid_sales
from tests.support.tables import fit, houses

TERMS = ("area", "category(grade, base=3)")


@pytest.fixture(scope="module")
def sales():
    """Tiny has too few sales, East is expensive, and South has no sale of grade 3."""
    sales = houses(400)
    sales.loc[:7, "nbhd"] = "Tiny"
    sales.price *= np.where(sales.nbhd == "East", 1.5, 1)
    return sales[(sales.nbhd != "South") | (sales.grade != 3)].reset_index(drop=True)


@pytest.fixture(scope="module")
def grouped(sales):
    return fit(sales, *TERMS, group_by="nbhd")


@pytest.fixture(scope="module")
def pooled(sales):
    return fit(sales, *TERMS)


@pytest.mark.parametrize("name", ["East", "North", "South"])
def test_a_group_has_its_own_equation(sales, grouped, name):
    group = sales[sales.nbhd == name]
    reference = smf.ols("price ~ area + C(grade)", group).fit()
    np.testing.assert_allclose(grouped.sales.estimate[group.index], reference.fittedvalues)


def test_a_thin_group_uses_the_pooled_equation(sales, grouped, pooled):
    tiny = sales.nbhd == "Tiny"
    np.testing.assert_allclose(grouped.sales.estimate[tiny], pooled.sales.estimate[tiny])
    assert [group.name for group in grouped.results.grouping.groups if not group.summary] == [
        "Tiny"
    ]


def test_the_groups_are_compared_with_the_pooled_model(grouped, pooled):
    grouping = grouped.results.grouping
    assert grouping.pooled_held_out == pooled.results.cross_validated
    assert grouping.chow_test.p < 1e-9
    assert grouped.results.cross_validated.ratios.cod < grouping.pooled_held_out.ratios.cod - 3


def test_a_parcel_in_a_new_group_or_unlike_its_group_uses_the_pooled_equation(grouped, pooled):
    parcels = pd.DataFrame({"pid": ["a", "b"], "area": 1500, "grade": 3, "nbhd": ["New", "South"]})
    values = value(grouped.model, parcels)
    assert values.value.equals(value(pooled.model, parcels).value)
    assert values.reason.str.endswith("so the pooled model is used").all()


def test_a_parcels_lines_say_which_groups_equation_valued_it():
    sales = hybrid_sales(300)
    appraisal = ParcelEstimator(fit(sales, "area", group_by="nbhd").model, ())
    parcels = as_table(sales[:2].assign(nbhd=["East", "New"]))
    assert [itemize_parcel(appraisal, parcels, row).items[0].level for row in (0, 1)] == [
        "Equation for nbhd East",
        "Equation for all groups pooled",
    ]


def test_cooks_distance_by_groups_is_that_of_the_one_model_which_holds_them_all():
    sales = houses(600)
    reference = smf.ols("price ~ nbhd * area", sales).fit().get_influence()
    cases = fit(sales, "area", group_by="nbhd").sales
    np.testing.assert_allclose(cases.leverage, reference.hat_matrix_diag)
    # Each group has its own variance, where the reference has one.
    np.testing.assert_allclose(cases.cooks, reference.cooks_distance[0], rtol=0.5)
