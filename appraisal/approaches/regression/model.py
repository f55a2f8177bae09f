"""A regression model: one equation, or one for each group with a pooled one to fall back on."""

import datetime as dt
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from appraisal.approaches.basis import Basis, basis_of
from appraisal.approaches.protocol import Clause, Estimate, Line
from appraisal.approaches.regression.design import Design, make_design
from appraisal.approaches.regression.equation import Equation
from appraisal.approaches.regression.fitting import Fit, fit_equation
from appraisal.approaches.regression.wording import in_words
from appraisal.arrays import FloatArray, IntArray
from appraisal.errors import AppraisalError
from appraisal.formula.flags import (
    Flag,
    FlagCode,
    Severity,
    flagged,
)
from appraisal.formula.functions import parse_expression
from appraisal.formula.scope import Scope
from appraisal.formula.syntax import Call, Node, Number, Text, label, show
from appraisal.formula.terms import parse_term
from appraisal.sales.selection import Selection
from appraisal.specification import Specification
from appraisal.tables.dates import date_of
from appraisal.tables.groups import members
from appraisal.tables.levels import UNKNOWN
from appraisal.tables.text import joined

SALES_A_COEFFICIENT = 5  # the fewest for a group to have a model of its own


@dataclass(frozen=True)
class RegressionModel:
    specification: Specification
    valuation_date: dt.date | None
    basis: Basis
    pooled: Equation
    groups: dict[str, Equation | None] = field(default_factory=dict)  # None: too thin for its own

    def nodes(self) -> list[Node]:
        return list(self._nodes)

    @cached_property
    def _nodes(self) -> list[Node]:
        spec, equations = self.specification, [self.pooled, *filter(None, self.groups.values())]
        nodes = [node for each in equations for term in each.terms for node in term.shape.nodes]
        grouping = [parse_expression(spec.group_by)] if spec.group_by else []
        return list(dict.fromkeys([*nodes, *spec.response.nodes, *grouping]))

    def equation(self, group: str = "") -> list[Clause]:
        return in_words(self.groups.get(group) or self.pooled, self.specification)

    def estimate(self, scope: Scope, ranges: bool = True) -> Estimate:
        spec = self.specification
        if not spec.group_by:
            return self.pooled.estimate(scope, spec.response, ranges)
        levels = scope.levels(node := parse_expression(spec.group_by))
        flags, at = scope.take_flags(levels.codes < 0), levels.positions_in(list(self.groups))
        pieces, pooled = [], np.ones(len(at), bool)
        order = np.argsort(at, kind="stable")
        by_group = np.split(order, np.searchsorted(at[order], np.arange(len(self.groups))))[1:]
        for rows, (name, equation) in zip(by_group, self.groups.items(), strict=True):
            if equation and len(rows):
                estimate = equation.estimate(scope.take(rows), spec.response, ranges)
                if (failed := flagged(estimate.flags, len(rows), Severity.ERROR)).any():
                    flags.append(
                        Flag(Severity.WARNING, FlagCode.UNLIKE_GROUP, rows[failed], label(node))
                    )
                    rows = rows[~failed]
                    estimate = equation.estimate(scope.take(rows), spec.response, ranges)
                pieces.append((rows, _signed(estimate, f"{label(node)} {name}")))
                pooled[rows] = False
        rows, unseen = np.flatnonzero(pooled), np.flatnonzero(at == UNKNOWN)
        estimate = self.pooled.estimate(scope.take(rows), spec.response, ranges)
        pieces.append((rows, _signed(estimate, "all groups pooled")))
        names, so = (
            pa.array(levels.labels, pa.string()).take(levels.codes[unseen]),
            "has no sales, so the pooled model is used",
        )
        flags.append(
            Flag(
                Severity.WARNING,
                FlagCode.UNKNOWN_GROUP,
                unseen,
                label(node),
                details=joined(f'{label(node)} "', names, f'" {so}'),
            )
        )
        return _put_together(pieces, flags, len(at))


def _signed(estimate: Estimate, group: str) -> Estimate:
    """The first line with no levels of its own says whose equation this is."""
    lines = list(estimate.lines)
    if plain := [at for at, line in enumerate(lines) if not line.levels]:
        line = lines[plain[0]]
        slot = np.zeros(len(line.amount), np.intp)
        lines[plain[0]] = replace(line, levels=(f"Equation for {group}",), slot=slot)
    return replace(estimate, lines=lines)


def _put_together(
    pieces: list[tuple[IntArray, Estimate]], flags: list[Flag], size: int
) -> Estimate:
    """A row gets nothing from the lines that only other groups have."""
    lines: dict[tuple[str, int], Line] = {}
    columns: dict[str, FloatArray] = defaultdict(lambda: np.full(size, np.nan))
    for rows, estimate in [piece for piece in pieces if len(piece[0])] or pieces:
        flags += [replace(flag, rows=rows[flag.rows]) for flag in estimate.flags]
        for name, values in estimate.columns.items():
            columns[name][rows] = values
        titles = [line.term for line in estimate.lines]
        for at, line in enumerate(estimate.lines):
            key = line.term, titles[:at].count(line.term)
            if key not in lines:
                quantity, rate, amount = np.zeros((3, size))
                lines[key] = replace(
                    line,
                    levels=(),
                    slot=np.zeros(size, np.intp),
                    quantity=quantity,
                    rate=rate,
                    amount=amount,
                )
            whole = lines[key]
            whole.quantity[rows], whole.rate[rows], whole.amount[rows] = (
                line.quantity,
                line.rate,
                line.amount,
            )
            if line.slot is not None and whole.slot is not None:
                whole.slot[rows] = line.slot + len(whole.levels)
                lines[key] = replace(whole, levels=whole.levels + line.levels)
    return Estimate(list(lines.values()), flags, dict(columns))


@dataclass(frozen=True)
class Fitted:
    model: RegressionModel
    pooled: Fit


def fit_model(
    sales: Selection,
    spec: Specification,
    design: Design | None = None,
    upper: FloatArray | None = None,
) -> Fitted:
    """Everything that is learnt, from these sales alone, for values that need no ranges."""
    design = design or make_design(sales, spec)
    pooled, own = fit_equation(design, upper, ranges=False), {}
    grouped = for_a_group(design) if spec.group_by else spec
    for name, rows in groups_of(sales, spec).items():
        fit = fit_group(sales, rows, grouped, ranges=False)
        own[name] = fit.equation if fit and stands(fit.converged, pooled) else None
    return Fitted(model_of(sales, pooled, own), pooled)


def model_of(sales: Selection, pooled: Fit, own: dict[str, Equation | None]) -> RegressionModel:
    spec = pooled.design.spec
    date = None if sales.valuation_day is None else date_of(sales.valuation_day)
    basis = basis_of(sales, spec, pooled.converged)
    return RegressionModel(spec, date, basis, pooled.equation, own)


def groups_of(sales: Selection, spec: Specification) -> dict[str, IntArray]:
    if not spec.group_by:
        return {}
    return dict(members(sales.scope().levels(parse_expression(spec.group_by))))


def for_a_group(pooled: Design) -> Specification:
    """A group may lack the chosen base, so it picks its own. Limits keep the pooled model's."""
    spec = pooled.spec
    bases = {t.source: t.levels[t.base] for t in pooled.terms if t.base is not None}
    terms = spec.terms_with_options
    for at, (text, options) in enumerate(terms):
        if (shape := parse_term(text)).quantity is None and shape.by:
            base = [("base", Text(bases[at]))] if options.constrained and at in bases else []
            merge = [("merge", Number(shape.merge, str(shape.merge)))]
            terms[at] = show(Call("category", (shape.by,), (*base, *merge))), options
    return spec.with_terms(terms)


def fit_group(
    sales: Selection, rows: IntArray, spec: Specification, ranges: bool = True
) -> Fit | None:
    """None if the group is too thin for a model of its own."""
    if len(rows) < spec.group_least:
        return None
    try:
        fit = fit_equation(make_design(sales.take(rows), spec), ranges=ranges)
    except AppraisalError:
        return None
    return fit if len(rows) >= SALES_A_COEFFICIENT * len(fit.slots) else None


def stands(converged: bool, pooled: Fit) -> bool:
    """A group's fit that did not converge gives way to a pooled one that did."""
    return converged or not pooled.converged
