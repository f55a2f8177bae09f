"""Fit a separate equation to each group of sales, for a specification with `group_by`."""

import json
from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from appraisal.approaches.regression.design import RegressionDesign, build_design
from appraisal.approaches.regression.fitting import RegressionFit, fit_equation
from appraisal.approaches.regression.statistics import EquationResults, summarize_fit
from appraisal.arrays import FloatArray, IntArray
from appraisal.errors import AppraisalError
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import Call, Number, String, unparse
from appraisal.formula.terms import parse_term
from appraisal.sales.selection import SelectedSales
from appraisal.serialization import from_data, to_data
from appraisal.specification import Specification
from appraisal.subtasks import Subtask
from appraisal.tables.groups import rows_by_level

_MIN_SALES_PER_COEFFICIENT = 5
_MAX_BATCHES = 16


def group_rows(sales: SelectedSales, spec: Specification) -> dict[str, IntArray]:
    """Return the positions of each group's sales, by the group's name."""
    if not spec.group_by:
        return {}
    return dict(rows_by_level(sales.evaluator().levels(parse_expression(spec.group_by))))


def group_specification(pooled: RegressionDesign) -> Specification:
    """Return the specification for one group, which may lack a category's chosen base level.

    So each group picks its own base, except in a term with limits, which keeps the pooled model's.
    """
    bases = {t.spec_index: t.levels[t.base] for t in pooled.terms if t.base is not None}
    terms = pooled.spec.terms_with_options
    for i, (text, options) in enumerate(terms):
        parsed = parse_term(text)
        if parsed.quantity is None and parsed.category:
            keeps_base = options.is_constrained and i in bases
            base = [("base", String(bases[i]))] if keeps_base else []
            merge = ("merge", Number(parsed.min_level_sales, str(parsed.min_level_sales)))
            terms[i] = unparse(Call("category", (parsed.category,), (*base, merge))), options
    return pooled.spec.with_terms(terms)


def fit_group(
    sales: SelectedSales, rows: IntArray, spec: Specification, ranges: bool = True
) -> RegressionFit | None:
    """Fit an equation to those rows. Return None if they are too few to have their own."""
    if len(rows) < spec.group_least:
        return None
    try:
        fit = fit_equation(build_design(sales.take(rows), spec), ranges=ranges)
    except AppraisalError:
        return None
    return fit if len(rows) >= _MIN_SALES_PER_COEFFICIENT * len(fit.columns) else None


def group_subtasks(
    sales: SelectedSales, design: RegressionDesign, groups: dict[str, IntArray]
) -> list[Subtask]:
    """Return subtasks that each fit a batch of the groups."""

    def fit_batch(names: list[str]) -> pa.Table:
        spec = group_specification(design)
        records = []
        for name in names:
            if fit := fit_group(sales, groups[name], spec):
                result, cases = summarize_fit(fit)
                records.append({"name": name, "fit": json.dumps(to_data(result)), **cases})
        return pa.Table.from_pylist(records)

    names = list(groups)
    batches = [names[i::_MAX_BATCHES] for i in range(min(len(names), _MAX_BATCHES))]
    return [Subtask("Fitting each group", partial(fit_batch, batch)) for batch in batches]


def read_group_fits(
    batches: Sequence[pa.Table], pooled: RegressionFit
) -> tuple[dict[str, EquationResults], dict[str, dict[str, FloatArray]]]:
    """Return the fits and casewise statistics in the results of `group_subtasks`, by group."""
    fits, cases = {}, {}
    for batch in batches:
        for i in range(len(batch)):
            name = batch["name"][i].as_py()
            fit = from_data(EquationResults, json.loads(batch["fit"][i].as_py()))
            if fit.converged or not pooled.converged:  # as in `fit_regression`
                fits[name] = fit
                cases[name] = {c: np.asarray(batch[c][i].values) for c in batch.column_names[2:]}
    return fits, cases
