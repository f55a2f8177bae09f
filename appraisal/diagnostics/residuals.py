"""Tests of a run's residuals, and the sales that influence it most."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import pandas as pd
from scipy import sparse, special

from appraisal.approaches.regression.model import fit_regression
from appraisal.approaches.regression.statistics import coefficient_table, regression_anova
from appraisal.arrays import FloatArray
from appraisal.diagnostics.context import DiagnosticContext
from appraisal.errors import AppraisalError
from appraisal.exploration.scatter import PlotAxis, level_axis
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import Node, node_label
from appraisal.formula.terms import parse_term
from appraisal.geo.degrees import map_aspect_ratio
from appraisal.serialization import stored_as

_NEIGHBORS = 8
_MAX_LISTED = 50


@dataclass(frozen=True)
class MoranTest:
    """Whether residuals cluster by location. If `i` is near zero, location is accounted for."""

    i: float
    z: float
    p: float
    n: int


def sale_coordinates(context: DiagnosticContext) -> tuple[FloatArray, FloatArray] | None:
    """Return the sales' east and north coordinates, from the specification or else the roles."""
    spec, roles = context.spec, context.dictionary.roles
    numbers = context.sales.evaluator().numbers
    for east, north in ((spec.longitude, spec.latitude), (spec.x, spec.y)):
        if east and north:
            return numbers(parse_expression(east)), numbers(parse_expression(north))
    if roles.longitude and roles.latitude:
        table = context.sales.table
        return table.column(roles.longitude).numbers(), table.column(roles.latitude).numbers()
    return None


def morans_i(residuals: FloatArray, east: FloatArray, north: FloatArray) -> MoranTest | None:
    """Return I = e'We / e'e, and Cliff and Ord's test of it under normality.

    e is the centered residuals, and W gives each sale's 8 nearest neighbors a weight of 1/8.
    """
    from scipy.spatial import KDTree  # slow to load, and only this needs it

    located = ~np.isnan(east + north)
    east, north, residuals = east[located], north[located], residuals[located]
    n = len(residuals)
    if n <= 2 * _NEIGHBORS or np.ptp(residuals) == 0:
        return None
    points = np.c_[east, north * map_aspect_ratio(east, north)]
    nearest = np.asarray(KDTree(points).query(points, _NEIGHBORS + 1)[1])
    # Drop each sale from its own list. Among sales at one spot, it need not come first.
    self_last = np.argsort(nearest == np.arange(n)[:, None], axis=1, kind="stable")
    neighbors = np.take_along_axis(nearest, self_last[:, :_NEIGHBORS], axis=1)
    e = residuals - residuals.mean()
    i = float(e @ e[neighbors].mean(axis=1) / (e @ e))
    weights = np.full(neighbors.size, 1 / _NEIGHBORS)
    w = sparse.csr_array((weights, neighbors.ravel(), np.arange(n + 1) * _NEIGHBORS), shape=(n, n))
    s1 = np.sum((w + w.T).data ** 2) / 2
    s2 = np.sum((1 + w.sum(axis=0)) ** 2)
    expected = -1 / (n - 1)
    variance = (n**2 * s1 - n * s2 + 3 * n**2) / ((n**2 - 1) * n**2) - expected**2
    z = float((i - expected) / np.sqrt(variance))
    return MoranTest(i, z, float(2 * special.ndtr(-abs(z))), n)


def spatial_autocorrelation(context: DiagnosticContext) -> MoranTest | None:
    """Return Moran's I of the run's residuals, if the sales have coordinates."""
    points = sale_coordinates(context)
    return morans_i(context.run.sales["residual"].to_numpy(), *points) if points else None


def _predictors(context: DiagnosticContext) -> dict[Node, bool]:
    """Return the expressions that the terms read, and whether each is a category."""
    evaluator = context.sales.evaluator()
    text_is_category = not context.is_regression
    return {
        node: node is term.category or (text_is_category and evaluator.kind(node) == "text")
        for term in map(parse_term, context.spec.terms)
        for node in term.nodes
    }


def predictor_names(context: DiagnosticContext) -> list[str]:
    """Return the names of the variables that the residuals can be plotted against."""
    return [node_label(node) for node in _predictors(context)]


def predictor_axis(context: DiagnosticContext, position: int) -> PlotAxis:
    """Return the chart axis for one of `predictor_names`."""
    node, is_category = list(_predictors(context).items())[position]
    evaluator = context.sales.evaluator()
    if is_category:
        return level_axis(node_label(node), evaluator.levels(node), context.sales.table.row_numbers)
    return PlotAxis(node_label(node), evaluator.numbers(node))


def outlying_sales(sales: pd.DataFrame) -> pd.DataFrame:
    """Return SPSS's casewise table: standardized residuals beyond ±3, the largest first."""
    sizes = sales["standardised"].abs()
    return sales.loc[sizes[sizes > 3].sort_values(ascending=False).index]


def influential_sales(sales: pd.DataFrame, limit: int = _MAX_LISTED) -> pd.DataFrame:
    """Return the sales whose Cook's distance is over 4/n, the largest first."""
    return sales[sales["cooks"] > 4 / len(sales)].nlargest(limit, "cooks")


@dataclass(frozen=True)
class StabilityRefit:
    """The pooled equation fitted again with some of the sales left out."""

    omitted_sales: Annotated[str, stored_as("without")]  # describes those sales
    rates: dict[str, float]  # by the coefficient's name
    changes_in_se: Annotated[dict[str, float], stored_as("moves")]  # (new − old) / the old SE


def coefficient_stability(context: DiagnosticContext) -> list[StabilityRefit]:
    """Refit without a few of the latest sales, and without the most influential 1%."""
    if not context.is_regression:
        return []
    sales = context.run.sales
    count = int(np.clip(len(sales) // 100, 3 if len(sales) > 30 else 1, 100))
    omissions = {}
    if sales["date"].notna().any():
        latest = sales.dropna(subset="date").sort_values(["date", "parcel"]).index[-3 * count :]
        omissions[f"the latest {len(latest):,}"] = latest
    omissions[f"the {count:,} most influential"] = sales["cooks"].nlargest(count).index
    refits = []
    for description, rows in omissions.items():
        remaining = context.sales.take(np.delete(np.arange(len(sales)), rows))
        try:
            fit = fit_regression(remaining, replace(context.spec, group_by=None)).pooled
        except AppraisalError:
            continue
        rates = {c.name: c.b for c in coefficient_table(fit, regression_anova(fit))}
        original = [c for c in context.run.results.coefficients if c.name in rates and c.se > 0]
        changes = {c.name: (rates[c.name] - c.b) / c.se for c in original}
        refits.append(StabilityRefit(description, rates, changes))
    return refits
