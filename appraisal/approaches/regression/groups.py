"""A set of group models: each group's own equation and tables, a batch of groups at a time."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from appraisal.approaches.casewise import cases_of, with_reach
from appraisal.approaches.regression import statistics as tables
from appraisal.approaches.regression.design import Design
from appraisal.approaches.regression.equation import Equation
from appraisal.approaches.regression.fitting import Fit
from appraisal.approaches.regression.model import fit_group, for_a_group, stands
from appraisal.approaches.results import Anova, Coefficient, Group
from appraisal.arrays import FloatArray, IntArray
from appraisal.ratios.statistics import cod_of
from appraisal.sales.selection import Selection
from appraisal.serialization import from_data, to_data
from appraisal.subtasks import Subtask

_BATCHES = 16


@dataclass(frozen=True)
class OwnModel:
    equation: Equation
    converged: bool
    anova: Anova
    coefficients: tuple[Coefficient, ...]


@dataclass(frozen=True)
class GroupFit:
    rows: IntArray
    own: OwnModel | None  # None if it falls back on the pooled model
    cases: dict[str, FloatArray]


def group_pieces(sales: Selection, design: Design, members: dict[str, IntArray]) -> list[Subtask]:
    def fit(names: list[str]) -> pa.Table:
        found, spec = [], for_a_group(design)
        for name in names:
            if fit := fit_group(sales, members[name], spec):
                cases, anova = cases_of(fit), tables.anova_of(fit)
                equation = with_reach(fit, cases["leverage"])
                own = OwnModel(equation, fit.converged, anova, tables.coefficient_table(fit, anova))
                found.append({"name": name, "own": json.dumps(to_data(own)), **cases})
        return pa.Table.from_pylist(found)

    names = list(members)
    batches = [names[at::_BATCHES] for at in range(min(len(names), _BATCHES))]
    return [Subtask("Fitting each group", partial(fit, batch)) for batch in batches]


def group_fits(
    batches: Sequence[pa.Table], members: dict[str, IntArray], pooled: Fit
) -> dict[str, GroupFit]:
    found = {name: GroupFit(rows, None, {}) for name, rows in members.items()}
    for batch in batches:
        for at in range(len(batch)):
            name = batch["name"][at].as_py()
            own = from_data(OwnModel, json.loads(batch["own"][at].as_py()))
            if stands(own.converged, pooled):
                cases = {key: np.asarray(batch[key][at].values) for key in batch.column_names[2:]}
                found[name] = GroupFit(members[name], own, cases)
    return found


def combined_anova(pooled: Fit, used: pd.DataFrame) -> Anova:
    """A thin group uses its leverage's share of the pooled model's degrees of freedom."""
    weights = np.ones(len(used)) if pooled.weights is None else pooled.weights
    squares = float(np.sum(weights * used["residual"].to_numpy() ** 2))
    df = max(len(used) - round(used["leverage"].sum()), 1)
    return tables.anova_table(pooled.design.y, pooled.weights, squares, df, pooled.centred)


def group_table(
    groups: dict[str, GroupFit], used: pd.DataFrame, order: IntArray, held_pooled: FloatArray
) -> Iterator[Group]:
    def cod(values: FloatArray, prices: FloatArray) -> float:
        valued = ~np.isnan(values) & (prices > 0)
        return cod_of(values[valued], prices[valued]) if valued.any() else np.nan

    ranks = np.argsort(order)
    price, sold_for, estimate, pooled, held = (
        used[name].to_numpy()
        for name in ("price", "sold_for", "estimate", "pooled_estimate", "held_out")
    )
    for name, group in groups.items():
        rows, own, summary = group.rows, group.own, None
        if own:
            in_time = group.cases["residual"][np.argsort(ranks[rows])]
            summary = tables.summary_table(own.anova, in_time, price[rows], estimate[rows])
        yield Group(
            name,
            len(rows),
            summary,
            own.coefficients if own else (),
            *(cod(values[rows], price[rows]) for values in (estimate, pooled)),
            *(cod(values[rows], sold_for[rows]) for values in (held, held_pooled)),
        )
