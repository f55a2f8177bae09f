"""A regression model: one equation, or one for each group with a pooled one to fall back on."""

import datetime as dt
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from appraisal.approaches.protocol import EQUATION_FOR, EquationClause, LineItemArray, ValueEstimate
from appraisal.approaches.regression.design import RegressionDesign, build_design
from appraisal.approaches.regression.equation import RegressionEquation
from appraisal.approaches.regression.fitting import RegressionFit, fit_equation
from appraisal.approaches.regression.groups import fit_group, group_rows, group_specification
from appraisal.approaches.regression.prediction import predict_values
from appraisal.approaches.regression.wording import describe_equation
from appraisal.approaches.sales_used import SalesBasis, build_sales_basis
from appraisal.arrays import FloatArray, IntArray
from appraisal.dictionary.definitions import NO_DICTIONARY, DataDictionary
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.flags import Flag, FlagCode, Severity, flagged
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import Name, Node, node_label
from appraisal.sales.selection import SelectedSales
from appraisal.specification import Specification
from appraisal.tables.dates import day_to_date
from appraisal.tables.levels import UNKNOWN_CODE
from appraisal.tables.text import join_text


@dataclass(frozen=True)
class RegressionModel:
    """The `ValuationModel` of the additive, multiplicative and hybrid forms."""

    specification: Specification
    valuation_date: dt.date | None
    basis: SalesBasis
    pooled: RegressionEquation  # fitted to all the sales
    groups: dict[str, RegressionEquation | None] = field(default_factory=dict)  # None: use `pooled`

    @property
    def equations(self) -> list[RegressionEquation]:
        return [self.pooled, *filter(None, self.groups.values())]

    def nodes(self) -> list[Node]:
        return list(self._nodes)

    @cached_property
    def _nodes(self) -> list[Node]:
        spec = self.specification
        terms = [term for equation in self.equations for term in equation.terms]
        nodes = [node for term in terms for node in term.parsed.nodes] + spec.response.divisors
        nodes += [Name(term.skipped_without) for term in terms if term.skipped_without]
        if spec.group_by:
            nodes.append(parse_expression(spec.group_by))
        return list(dict.fromkeys(nodes))

    def equation(
        self, group: str = "", dictionary: DataDictionary = NO_DICTIONARY
    ) -> list[EquationClause]:
        return describe_equation(
            self.groups.get(group) or self.pooled, self.specification, dictionary
        )

    def estimate(self, evaluator: Evaluator, ranges: bool = True) -> ValueEstimate:
        """Value each row by its group's equation, or by the pooled one where that cannot."""
        spec = self.specification
        if not spec.group_by:
            return predict_values(self.pooled, evaluator, spec.response, ranges)
        node = parse_expression(spec.group_by)
        column = node_label(node)
        levels = evaluator.levels(node)
        flags = evaluator.pop_flags(levels.codes < 0)
        groups = levels.positions_in(list(self.groups))  # negative if blank or unknown
        order = np.argsort(groups, kind="stable")
        starts = np.searchsorted(groups[order], np.arange(len(self.groups)))
        members = np.split(order, starts)[1:]
        estimates = []
        use_pooled = np.ones(len(groups), bool)
        for rows, (name, equation) in zip(members, self.groups.items(), strict=True):
            if not equation or not len(rows):
                continue
            estimate = predict_values(equation, evaluator.take(rows), spec.response, ranges)
            failed = flagged(estimate.flags, len(rows), Severity.ERROR)
            if failed.any():
                flags.append(Flag(Severity.WARNING, FlagCode.UNLIKE_GROUP, rows[failed], column))
                rows = rows[~failed]
                estimate = predict_values(equation, evaluator.take(rows), spec.response, ranges)
            estimates.append((rows, _name_the_equation(estimate, f"{column} {name}")))
            use_pooled[rows] = False
        rows = np.flatnonzero(use_pooled)
        estimate = predict_values(self.pooled, evaluator.take(rows), spec.response, ranges)
        estimates.append((rows, _name_the_equation(estimate, "all groups pooled")))
        rows = np.flatnonzero(groups == UNKNOWN_CODE)
        names = pa.array(levels.labels, pa.string()).take(levels.codes[rows])
        details = join_text(f'{column} "', names, '" has no sales, so the pooled model is used')
        flags.append(Flag(Severity.WARNING, FlagCode.UNKNOWN_GROUP, rows, column, details=details))
        return _merge_estimates(estimates, flags, len(groups))


def _name_the_equation(estimate: ValueEstimate, group: str) -> ValueEstimate:
    """Say which equation was used, on the first line that has no levels of its own."""
    lines = list(estimate.line_items)
    for i, line in enumerate(lines):
        if not line.levels:
            index = np.zeros(len(line.amount), np.intp)
            lines[i] = replace(line, levels=(f"{EQUATION_FOR} {group}",), level_index=index)
            break
    return replace(estimate, line_items=lines)


def _merge_estimates(
    estimates: list[tuple[IntArray, ValueEstimate]], flags: list[Flag], size: int
) -> ValueEstimate:
    """Merge the estimates of separate rows. A row gets zero on lines that its own group lacks."""
    lines: dict[tuple[str, int], LineItemArray] = {}  # by title, and by number where titles repeat
    columns: dict[str, FloatArray] = defaultdict(lambda: np.full(size, np.nan))
    nonempty = [(rows, estimate) for rows, estimate in estimates if len(rows)]
    for rows, estimate in nonempty or estimates:
        flags += [replace(flag, rows=rows[flag.rows]) for flag in estimate.flags]
        for name, values in estimate.columns.items():
            columns[name][rows] = values
        repeats: Counter[str] = Counter()
        for line in estimate.line_items:
            key = line.term, repeats[line.term]
            repeats[line.term] += 1
            if key not in lines:
                index = np.zeros(size, np.intp)
                quantity, rate, amount = np.zeros((3, size))
                lines[key] = replace(
                    line, levels=(), level_index=index, quantity=quantity, rate=rate, amount=amount
                )
            merged = lines[key]
            merged.quantity[rows] = line.quantity
            merged.rate[rows] = line.rate
            merged.amount[rows] = line.amount
            if line.level_index is not None and merged.level_index is not None:
                merged.level_index[rows] = line.level_index + len(merged.levels)
                lines[key] = replace(merged, levels=merged.levels + line.levels)
    return ValueEstimate(list(lines.values()), flags, dict(columns))


@dataclass(frozen=True)
class FittedRegression:
    """A model, with the fit of its pooled equation."""

    model: RegressionModel
    pooled: RegressionFit


def fit_regression(
    sales: SelectedSales,
    spec: Specification,
    design: RegressionDesign | None = None,
    r: FloatArray | None = None,
) -> FittedRegression:
    """Fit a model whose values need no ranges. Pass its design and R factor if they are at hand."""
    design = design or build_design(sales, spec)
    pooled = fit_equation(design, r, ranges=False)
    group_spec = group_specification(design) if spec.group_by else spec
    equations = {}
    for name, rows in group_rows(sales, spec).items():
        fit = fit_group(sales, rows, group_spec, ranges=False)
        # A fit that did not converge gives way to a pooled one that did.
        equations[name] = fit.equation if fit and (fit.converged or not pooled.converged) else None
    return FittedRegression(build_regression_model(sales, pooled, equations), pooled)


def build_regression_model(
    sales: SelectedSales, pooled: RegressionFit, groups: dict[str, RegressionEquation | None]
) -> RegressionModel:
    spec = pooled.design.spec
    date = None if sales.valuation_day is None else day_to_date(sales.valuation_day)
    basis = build_sales_basis(sales, spec, pooled.converged)
    return RegressionModel(spec, date, basis, pooled.equation, groups)
