"""Tests of a run's residuals, and the sales that sway it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse, special

from appraisal.approaches.regression import statistics
from appraisal.approaches.regression.model import fit_model
from appraisal.arrays import FloatArray
from appraisal.diagnostics.context import Probe
from appraisal.errors import AppraisalError
from appraisal.exploration.scatter import Axis, level_axis
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import Node, label
from appraisal.formula.terms import parse_term
from appraisal.geo.degrees import stretch

NEIGHBORS = 8
_MOST_LISTED = 50


@dataclass(frozen=True)
class Moran:
    """Whether neighbors' misses are alike. Near zero, location is accounted for."""

    i: float
    z: float
    p: float
    n: int


def coordinates(probe: Probe) -> tuple[FloatArray, FloatArray] | None:
    """East and north."""
    spec, roles, scope = probe.spec, probe.roles, probe.sales.scope()
    for east, north in ((spec.longitude, spec.latitude), (spec.x, spec.y)):
        if east and north:
            return scope.numbers(parse_expression(east)), scope.numbers(parse_expression(north))
    if roles.longitude and roles.latitude:
        column = probe.sales.table.column
        return column(roles.longitude).numbers(), column(roles.latitude).numbers()
    return None


def morans_i(residuals: FloatArray, east: FloatArray, north: FloatArray) -> Moran | None:
    """With equal weights on each sale's nearest neighbors, and Cliff and Ord's normal test."""
    from scipy.spatial import KDTree  # slow to load, and only this needs it

    placed = ~np.isnan(east + north)
    east, north, n = east[placed], north[placed], int(placed.sum())
    if n <= 2 * NEIGHBORS or np.ptp(residuals[placed]) == 0:
        return None
    points = np.c_[east, north * stretch(east, north)]
    nearest = np.asarray(KDTree(points).query(points, NEIGHBORS + 1)[1])
    # Among sales at one spot, a sale need not come first in its own list.
    own = np.argsort(nearest == np.arange(n)[:, None], axis=1, kind="stable")[:, :NEIGHBORS]
    others = np.take_along_axis(nearest, own, axis=1)
    e = residuals[placed] - residuals[placed].mean()
    i = float(e @ e[others].mean(axis=1) / (e @ e))
    w = sparse.csr_array(
        (
            np.full(others.size, 1 / NEIGHBORS),
            others.ravel(),
            np.arange(0, others.size + 1, NEIGHBORS),
        ),
        shape=(n, n),
    )
    s1, s2 = np.sum((w + w.T).data ** 2) / 2, np.sum((1 + w.sum(axis=0)) ** 2)
    expected = -1 / (n - 1)
    variance = (n**2 * s1 - n * s2 + 3 * n**2) / ((n**2 - 1) * n**2) - expected**2
    z = float((i - expected) / np.sqrt(variance))
    return Moran(i, z, float(2 * special.ndtr(-abs(z))), n)


def location_test(probe: Probe) -> Moran | None:
    places = coordinates(probe)
    return morans_i(probe.run.sales["residual"].to_numpy(), *places) if places else None


def term_names(probe: Probe) -> list[str]:
    return [label(node) for node in _term_nodes(probe)]


def _term_nodes(probe: Probe) -> dict[Node, bool]:
    """What the specification's terms read, and whether each is a category."""
    shapes, scope = map(parse_term, probe.spec.terms), probe.sales.scope()
    return {
        node: node is shape.by or (not probe.is_regression and scope.kind(node) == "text")
        for shape in shapes
        for node in shape.nodes
    }


def term_axis(probe: Probe, position: int) -> Axis:
    node, categorical = list(_term_nodes(probe).items())[position]
    if categorical:
        return level_axis(
            label(node), probe.sales.scope().levels(node), probe.sales.table.row_numbers
        )
    return Axis(label(node), probe.sales.scope().numbers(node))


def outlying(sales: pd.DataFrame) -> pd.DataFrame:
    """SPSS's casewise table: standardised residuals beyond ±3, the largest first."""
    size = sales["standardised"].abs()
    return sales.loc[size[size > 3].sort_values(ascending=False).index]


def influential(sales: pd.DataFrame, most: int = _MOST_LISTED) -> pd.DataFrame:
    """The sales whose Cook's distance is over 4/n, the largest first."""
    return sales[sales["cooks"] > 4 / len(sales)].nlargest(most, "cooks")


@dataclass(frozen=True)
class Refit:
    without: str
    rates: dict[str, float]  # by the coefficient's name
    moves: dict[str, float]  # from the run's own, in its standard errors


def stability(probe: Probe) -> list[Refit]:
    """The coefficients without a few of the latest sales, and without the most influential."""
    if not probe.is_regression:
        return []
    sales, refits = probe.run.sales, []
    few = int(np.clip(len(sales) // 100, 1 + 2 * (len(sales) > 30), 100))
    left_out = {f"the {few:,} most influential": sales["cooks"].nlargest(few).index}
    if sales["date"].notna().any():
        latest = sales.dropna(subset="date").sort_values(["date", "parcel"]).index[-3 * few :]
        left_out = {f"the latest {len(latest):,}": latest} | left_out
    for without, rows in left_out.items():
        try:
            fit = fit_model(
                probe.sales.take(np.delete(np.arange(len(sales)), rows)),
                replace(probe.spec, group_by=None),
            ).pooled
        except AppraisalError:
            continue
        table = statistics.coefficient_table(fit, statistics.anova_of(fit))
        rates = {each.name: each.b for each in table}
        own = [
            each for each in probe.run.results.coefficients if each.name in rates and each.se > 0
        ]
        refits.append(Refit(without, rates, {c.name: (rates[c.name] - c.b) / c.se for c in own}))
    return refits
