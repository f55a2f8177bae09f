"""Folds, held-out values and the holdout of the latest sales."""

import numpy as np
import pandas as pd
import pytest

from appraisal.approaches.cross_validation import assign_folds
from appraisal.errors import AppraisalError
from appraisal.valuation.values import value
from tests.support.tables import fit, houses, select_sample


@pytest.mark.parametrize(
    ("terms", "model"),
    [
        (["area", "category(built > 2017)", "category(grade)"], {}),
        (["area", "built", "lot", "category(nbhd)"], {"method": "stepwise", "weight": "1 / area"}),
        (["power(lot)", "curve(area)", "category(built, merge=3)"], {}),
        (["ln(area)", "grade"], {"form": "multiplicative", "robust": True}),
        (["area", "category(grade)", "lot"], {"form": "hybrid"}),
        (["area", "grade"], {"group_by": "nbhd"}),
        (["area", "grade"], {"time": {"method": "regression", "columns": ["area"]}}),
    ],
)
def test_a_held_out_value_is_what_a_model_of_the_other_folds_gives(terms, model):
    sales, model = houses(300), model | {"valuation_date": "2024-12-01"}
    run, folds = fit(sales, *terms, **model), assign_folds(select_sample(sales))
    for fold in (0, 3):
        other = fit(sales[folds != fold], *terms, **model).model
        expected = value(other, sales[folds == fold], at_sale_date=True).value.to_numpy(
            float, na_value=np.nan
        )
        np.testing.assert_allclose(run.sales.held_out[folds == fold], expected, atol=0.6)


def test_folds_keep_a_parcels_sales_together_and_do_not_depend_on_the_sample():
    sales = pd.concat([houses(500), houses(500, seed=1)], ignore_index=True)
    folds = assign_folds(select_sample(sales))
    assert (folds[:500] == folds[500:]).all()
    assert (assign_folds(select_sample(sales[100:300])) == folds[100:300]).all()
    assert np.bincount(folds).min() > 150


def test_the_only_sale_at_its_level_is_unvalued_when_held_out_not_priced_as_the_base():
    sales = houses()
    sales.loc[0, "nbhd"] = "Alone"
    run = fit(sales, "area", "category(nbhd)")
    assert (run.results.cross_validated.unvalued, np.isnan(run.sales.held_out[0])) == (1, True)


def test_the_latest_sales_are_tested_on_a_model_without_their_parcels():
    sales = pd.concat([houses(200), houses(200, seed=1)], ignore_index=True)
    run = fit(sales, "area", "grade", holdout=0.1)
    latest = sales[sales.sold >= sales.sold.quantile(0.9, "higher")]
    values = value(
        fit(sales[~sales.pid.isin(latest.pid)], "area", "grade").model, latest
    ).value.to_numpy(float)
    assert run.results.latest_holdout.ratios.median == pytest.approx(
        np.median(values / latest.price), abs=1e-5
    )
    assert run.results.summary.n == 400


def test_a_holdout_of_sales_that_all_share_a_date_is_refused():
    with pytest.raises(AppraisalError, match="leaves nothing to fit"):
        fit(houses().assign(sold="2024-01-01"), "area", holdout=0.1)
