"""Cross-validate a regression. All that a model learns is learned again in each fold."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from appraisal.approaches.cross_validation import (
    FOLDS,
    assign_folds,
    combine_fold_results,
    fold_subtasks,
    unpack_fold_result,
    value_at_sale_date,
)
from appraisal.approaches.least_squares import r_factor
from appraisal.approaches.regression.design import build_design
from appraisal.approaches.regression.fitting import linear_r_factor
from appraisal.approaches.regression.fixed_effects import MIN_LEVELS_TO_ABSORB
from appraisal.approaches.regression.model import RegressionModel, fit_regression
from appraisal.arrays import FloatArray, IntArray
from appraisal.errors import AppraisalError
from appraisal.formula.terms import parse_term
from appraisal.sales.selection import SelectedSales, adjust_for_time
from appraisal.specification import Specification
from appraisal.subtasks import Subtask


class RegressionFolds:
    """The folds of a regression's sales, and the work that they can share.

    If the terms learn nothing from the sales, one design serves every fold. Then each fold's own
    sales are factored once, and those R factors combine into that of any training set.
    """

    def __init__(self, sales: SelectedSales, spec: Specification) -> None:
        self.sales = sales
        self.spec = spec
        self.design = build_design(sales, spec)
        self.folds = assign_folds(sales)
        self.count = len(np.unique(self.folds))
        self.shares_design = self.count == FOLDS and not _learns_from_sales(spec)

    def r_factor_subtasks(self) -> list[Subtask]:
        """Return a subtask for each fold's R factor, or none if the folds cannot use them."""
        # Where a term is absorbed as fixed effects, a fresh pass over the sales is quicker.
        absorbs = np.diff(self.design.matrix.offsets).max() >= MIN_LEVELS_TO_ABSORB
        if absorbs or not self.shares_design:
            return []

        def factor(test_rows: IntArray, _: IntArray) -> FloatArray:
            design = self.design.take(test_rows)
            return linear_r_factor(design, design.weights)

        return fold_subtasks(self.folds, factor, "Fitting: part")

    @cached_property
    def r_factors(self) -> list[FloatArray]:
        """Each fold's R factor. A caller that has had `r_factor_subtasks` run elsewhere sets it."""
        return [unpack_fold_result(subtask.run()) for subtask in self.r_factor_subtasks()]

    def combined_r_factor(self, without_fold: int | None = None) -> FloatArray | None:
        """Return the R factor of all the sales, or all but one fold's, if the folds have theirs."""
        factors = [r for fold, r in enumerate(self.r_factors) if fold != without_fold]
        return r_factor(factors) if factors else None

    def validation_subtasks(self) -> list[Subtask]:
        """Return subtasks for two rows of held-out values: the whole model's, and the pooled."""
        return fold_subtasks(self.folds, self._value_fold)

    def _value_fold(self, test_rows: IntArray, training_rows: IntArray) -> FloatArray:
        values = np.full((2, len(test_rows)), np.nan)
        with suppress(AppraisalError):  # too few sales are left, so the fold counts as unvalued
            if len(training_rows):
                model = self._fit(training_rows, int(self.folds[test_rows[0]]))
                test_sales = self.sales.take(test_rows)
                values[:] = value_at_sale_date(model, test_sales)
                if self.spec.group_by:
                    values[1] = value_at_sale_date(replace(model, groups={}), test_sales)
        return values

    def _fit(self, rows: IntArray, test_fold: int) -> RegressionModel:
        sales = self.sales.take(rows)
        if not self.shares_design:
            return fit_regression(adjust_for_time(sales, self.spec.time), self.spec).model
        r = self.combined_r_factor(without_fold=test_fold)
        return fit_regression(sales, self.spec, self.design.take(rows), r).model


def _learns_from_sales(spec: Specification) -> bool:
    """Return whether a time trend, merged levels, knots, powers or centers are estimated."""
    terms = map(parse_term, spec.terms)
    learns_terms = any(t.min_level_sales or (t.nonlinear_form and not t.knots) for t in terms)
    learns_trend = spec.time is not None and not spec.time.is_stated
    return learns_terms or learns_trend or spec.form == "hybrid"


def cross_validate_regression(sales: SelectedSales, spec: Specification) -> FloatArray:
    """Return each sale's value at its sale date, from a model of the other folds."""
    folds = RegressionFolds(sales, spec)
    results = [subtask.run() for subtask in folds.validation_subtasks()]
    return np.asarray(combine_fold_results(folds.folds, results)[0])
