"""Build the problem that a regression solves from the sales and a specification."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from appraisal import formatting
from appraisal.approaches.column_notes import code_as_number_notes, unknown_value_notes
from appraisal.approaches.least_squares import (
    LeastSquaresSolution,
    solve_least_squares,
    solve_with_constraints,
)
from appraisal.approaches.regression.constraints import (
    RateConstraint,
    free_levels,
    is_factor,
    rate_constraints,
    stated_rates,
)
from appraisal.approaches.regression.hybrid_parts import assign_hybrid_parts
from appraisal.approaches.regression.matrix import DesignMatrix
from appraisal.approaches.regression.splines import expand_terms
from appraisal.approaches.regression.vacant_land import (
    building_area_column,
    describes_building,
    vacant_rows,
)
from appraisal.approaches.sales_used import check_price_unit
from appraisal.approaches.time_checks import check_time_adjustment
from appraisal.arrays import FloatArray, IntArray
from appraisal.errors import AppraisalError, error_context
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.flags import Flag, FlagCode, Severity, raise_for_errors
from appraisal.formula.functions import parse_expression
from appraisal.formula.identity import id_columns
from appraisal.formula.response import ResponseTransform
from appraisal.formula.terms import (
    MAX_TERM_LEVELS,
    EncodedTerm,
    ModelTerm,
    build_term,
    evaluate_term,
    parse_term,
)
from appraisal.sales.selection import SelectedSales, describe_omissions, select_sales
from appraisal.specification import Specification
from appraisal.tables.table import Table


@dataclass(frozen=True)
class RegressionDesign:
    """The terms, the design matrix, the dependent variable and the weights."""

    spec: Specification
    terms: tuple[ModelTerm, ...]
    matrix: DesignMatrix
    y: FloatArray
    weights: FloatArray | None  # the appraiser's, scaled to average 1
    transform: ResponseTransform  # converts between dollars and y

    def __len__(self) -> int:
        return len(self.y)

    def term_spans(self) -> Iterator[tuple[ModelTerm, int, EncodedTerm]]:
        """Yield each term, with its first column and its encoding."""
        return zip(self.terms, self.matrix.offsets[1:], self.matrix.encodings[1:], strict=False)

    @property
    def free_columns(self) -> IntArray:
        """The columns whose rates are to be estimated."""
        free = [start + i for term, start, _ in self.term_spans() for i in free_levels(term)]
        return np.array([0, *free] if self.spec.constant else free, np.intp)

    @cached_property
    def constraints(self) -> list[RateConstraint]:
        return rate_constraints(self.spec, self.terms)

    def fixed_rates(self) -> FloatArray:
        """Return a new array with a rate for every column: the appraiser's, or else zero."""
        rates = [term.fixed.get(i, 0) for term in self.terms for i in range(len(term.sale_counts))]
        return np.array([0, *rates], np.float64)

    def solve(self, r: FloatArray, columns: IntArray, constant: bool) -> LeastSquaresSolution:
        """Solve from the R factor of those columns and y, subject to the constraints."""
        solution = solve_least_squares(r, constant)
        estimated = columns[solution.estimated_columns]
        matrix = np.zeros((len(self.constraints), self.matrix.offsets[-1]))
        for row, constraint in zip(matrix, self.constraints, strict=True):
            row[list(constraint.weights)] = list(constraint.weights.values())
        # What the fixed rates contribute moves to the other side of each inequality.
        bounds = np.array([c.bound for c in self.constraints]) - matrix @ self.fixed_rates()
        relevant = np.any(matrix[:, estimated] != 0, axis=1)
        matrix, bounds = matrix[np.ix_(relevant, estimated)], bounds[relevant]
        return solve_with_constraints(solution, matrix, bounds)

    def take(self, rows: IntArray) -> "RegressionDesign":
        """Return the same terms on some of the sales, with each level's sales counted again."""
        matrix = self.matrix.take(rows)
        terms = []
        for term, encoding in zip(self.terms, matrix.encodings[1:], strict=True):
            counts = encoding.sum_by_level(encoding.quantity != 0, len(term.sale_counts))
            terms.append(replace(term, sale_counts=tuple(counts.astype(int).tolist())))
        steps = tuple((operation, operand[rows]) for operation, operand in self.transform.steps)
        transform = ResponseTransform(steps)
        weights = None if self.weights is None else self.weights[rows]
        return RegressionDesign(self.spec, tuple(terms), matrix, self.y[rows], weights, transform)


def select_regression_sales(table: Table, spec: Specification) -> tuple[SelectedSales, list[str]]:
    """Return the sales in which every term has a result, and notes on the terms' columns."""
    id_columns(table.take(np.arange(0)), spec.id)  # refuses an id column that is not there
    sales = select_sales(table, spec, allow_negative=not spec.id and spec.response.is_linear)
    evaluator = sales.evaluator()
    expressions = [(f"term {text}", text) for text in spec.terms]
    if spec.group_by:
        expressions.append(("group_by", f"category({spec.group_by})"))
    vacant = vacant_rows(spec, evaluator)
    flags = []
    for position, (subject, text) in enumerate(expressions):
        with error_context(subject):
            term_flags = evaluate_term(parse_term(text), evaluator).flags
            if vacant.any() and describes_building(spec, position):
                term_flags = [flag.among(~vacant) for flag in term_flags]
            raise_for_errors(term_flags, sales.table.row_numbers)
        flags += term_flags
    flags += spec.response.evaluate(evaluator)[1]
    if spec.weight:
        with error_context("weight"):
            weights = evaluator.numbers(parse_expression(spec.weight))
            flags += evaluator.pop_flags(np.isnan(weights))
        rows = np.flatnonzero(weights <= 0)
        flags.append(Flag(Severity.MISSING, FlagCode.NOT_POSITIVE, rows, "its weight"))
    nodes = [node for _, text in expressions for node in parse_term(text).nodes]
    built_on = sales.take(np.flatnonzero(~vacant)) if vacant.any() else sales
    notes = list(unknown_value_notes(built_on, spec, [*nodes, *spec.response.divisors]))
    sales, in_use = sales.drop_flagged(flags)
    check_time_adjustment(sales, spec)
    fills = {f.message: int(in_use[f.rows].sum()) for f in flags if f.severity is Severity.WARNING}
    notes += [f"In {formatting.pluralize(n, 'sale')}, {fill}." for fill, n in fills.items() if n]
    return sales, [*code_as_number_notes(sales, spec), *notes]


def build_design(sales: SelectedSales, spec: Specification) -> RegressionDesign:
    """Return the design, with the terms' levels, bases, knots and powers taken from these sales."""
    evaluator = sales.evaluator()
    transform = spec.response.evaluate(evaluator)[0]
    y = transform.from_dollars(sales.adjusted_price)
    if not np.isfinite(y).all():
        raise AppraisalError(f"{spec.price} is zero or less in some sales, so it has no logarithm.")
    weights = None
    if spec.weight:
        weights = evaluator.numbers(parse_expression(spec.weight))
        weights = weights / weights.mean()
    terms, encodings = _build_terms(spec, evaluator, y, weights)
    terms = [replace(term, fixed=stated_rates(spec, term)) for term in terms]
    matrix = DesignMatrix.from_terms(terms, encodings, len(y))
    design = RegressionDesign(spec, tuple(terms), matrix, y, weights, transform)
    _check_estimable(design, sales)
    check_price_unit(sales, spec)
    _check_rate_units(design)
    return design


def _build_terms(
    spec: Specification, evaluator: Evaluator, y: FloatArray, weights: FloatArray | None
) -> tuple[list[ModelTerm], list[EncodedTerm]]:
    vacant = vacant_rows(spec, evaluator)
    if vacant.any() and not vacant.all():  # they may lack what knots and powers are chosen on
        rows = np.flatnonzero(~vacant)
        row_weights = None if weights is None else weights[rows]
        expanded = expand_terms(spec, evaluator.take(rows), y[rows], row_weights)
    else:
        expanded = expand_terms(spec, evaluator, y, weights)
    terms, encodings = [], []
    for spec_index, text, title in expanded:
        with error_context(f"term {spec.terms[spec_index]}"):
            values = evaluate_term(parse_term(text), evaluator)
            is_skipped = vacant.any() and values.missing.any()  # only vacant sales can lack it
            if is_skipped and vacant.all():
                raise AppraisalError("Every sale is vacant, so leave out the building's terms.")
            fixed_levels = spec.term_options(spec_index).fixed_levels
            term = build_term(text, values.subset(~vacant) if is_skipped else values, fixed_levels)
            term = replace(term, spec_index=spec_index, title=title or term.title)
            if is_skipped:
                term = replace(term, skipped_without=building_area_column(spec))
            terms.append(term)
            encodings.append(term.encode(values))
    if spec.form == "hybrid":
        terms = assign_hybrid_parts(spec, terms, encodings)
        for index, term in enumerate(terms):
            if term.skipped_without:  # the value that it takes there depends on its center
                encodings[index] = term.evaluate(evaluator)[0]
    return terms, encodings


def check_regression(table: Table, spec: Specification) -> None:
    """Raise AppraisalError for a specification that cannot be fitted, without fitting it."""
    build_design(select_regression_sales(table, spec)[0], spec)


def _check_estimable(design: RegressionDesign, sales: SelectedSales) -> None:
    spec = design.spec
    bases = sum(term.base is not None for term in design.terms)
    rates = int(spec.constant) + sum(len(term.sale_counts) for term in design.terms) - bases
    if rates > MAX_TERM_LEVELS:
        raise AppraisalError(f"The terms make {rates:,} rates. The limit is {MAX_TERM_LEVELS:,}.")
    coefficients = len(design.free_columns)
    starts_empty = spec.method in ("stepwise", "forward")
    if len(design) <= (2 if starts_empty else coefficients):
        widest = max(design.terms, key=lambda term: len(term.levels))
        hint = f" {widest.title} alone has {len(widest.levels):,} levels." if widest.levels else ""
        raise AppraisalError(
            f"Too few sales: {len(design):,} for "
            f"{formatting.pluralize(coefficients, 'coefficient')}. A fit needs more sales than "
            f"coefficients.{hint} Use fewer terms or more sales. "
            f"{describe_omissions(sales.omissions)}".strip()
        )
    if spec.constant and np.ptp(design.y) == 0:
        price = formatting.quantity(sales.adjusted_price[0])
        raise AppraisalError(
            f"Every sale has the price {price}, so there is nothing "
            "to explain. Check which column is the price."
        )
    varies = any(term.sale_counts[i] for term in design.terms for i in free_levels(term))
    if not spec.constant and not varies:
        raise AppraisalError("No term varies and there is no constant, so there is nothing to fit.")


def _check_rate_units(design: RegressionDesign) -> None:
    """Refuse a fixed rate or a limit that must be in the wrong unit, since it would value absurdly.

    The interquartile range of one term cannot be worth twice the whole range of the prices.
    """
    spec = design.spec
    # How far from zero each constraint forces a column's rate.
    forced = [(next(iter(c.weights)), c.bound) for c in design.constraints if c.bound > 0]
    for term, start, encoding in design.term_spans():
        sizes = [abs(rate) for rate in term.fixed.values()]
        sizes += [bound for column, bound in forced if 0 <= column - start < len(term.sale_counts)]
        if not sizes:
            continue
        factor = is_factor(spec, term)
        y_range = np.ptp(np.log(np.abs(design.y) + 1e-9) if factor and term.part else design.y)
        iqr = np.subtract(*np.quantile(encoding.quantity, [0.75, 0.25])) or 1
        if max(sizes) * iqr > 2 * y_range > 0:
            advice = f"Give it in the unit of {spec.price}."
            if factor:
                advice = "As a factor, it takes a multiplier such as 1.05, or for ln() an exponent."
            problem = f"The rate set for {term.title} is far too large for these prices."
            raise AppraisalError(f"{problem} {advice}")
