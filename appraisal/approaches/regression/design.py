"""From sales and a specification to the problem that a regression solves."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from appraisal import formatting
from appraisal.approaches.regression.constraints import Limit, fixed_rates, limits_of
from appraisal.approaches.regression.hybrid_parts import with_parts
from appraisal.approaches.regression.matrix import Matrix
from appraisal.approaches.regression.splines import concrete_terms
from appraisal.approaches.units import check_price_unit, check_stated_rates
from appraisal.arrays import FloatArray, IntArray
from appraisal.errors import AppraisalError, error_context
from appraisal.formula.flags import (
    Flag,
    FlagCode,
    Severity,
    raise_for_errors,
)
from appraisal.formula.functions import parse_expression
from appraisal.formula.identity import id_columns
from appraisal.formula.response import Scale
from appraisal.formula.terms import MAX_LEVELS, Term, learn_term, parse_term, read_term
from appraisal.sales.selection import Selection, account_for, select_sales
from appraisal.specification import Specification
from appraisal.tables.table import Table


def usable_sales(table: Table, spec: Specification) -> tuple[Selection, list[str]]:
    """The sales in which every term has a result, and notes on the blanks that terms filled."""
    id_columns(table.take(np.arange(0)), spec.id)
    sales = select_sales(table, spec, signed=not spec.id and spec.response.linear)
    scope, flags = sales.scope(), []
    parts = [(f"term {text}", text) for text in spec.terms]
    parts += [("group_by", f"category({spec.group_by})")] * bool(spec.group_by)
    for part, text in parts:
        with error_context(part):
            flags += (found := read_term(parse_term(text), scope).flags)
            raise_for_errors(found, sales.table.row_numbers)
    flags += spec.response.bind(scope)[1]
    if spec.weight:
        with error_context("weight"):
            weights = scope.numbers(parse_expression(spec.weight))
            flags += scope.take_flags(np.isnan(weights))
            flags.append(
                Flag(
                    Severity.MISSING,
                    FlagCode.NOT_POSITIVE,
                    np.flatnonzero(weights <= 0),
                    "its weight",
                )
            )
    sales, stay = sales.without(flags)
    filled = {
        flag.message: int(stay[flag.rows].sum())
        for flag in flags
        if flag.severity is Severity.WARNING
    }
    return sales, [
        f"In {formatting.pluralize(n, 'sale')}, {cause}." for cause, n in filled.items() if n
    ]


@dataclass(frozen=True)
class Design:
    spec: Specification
    terms: tuple[Term, ...]
    matrix: Matrix
    y: FloatArray
    weights: FloatArray | None  # the appraiser's, scaled to average 1
    scale: Scale

    def __len__(self) -> int:
        return len(self.y)

    def slots(self) -> Iterator[tuple[int, int, Term]]:
        """Each slot's number, its position in its term, and the term."""
        for start, term in zip(self.matrix.starts[1:], self.terms, strict=False):
            yield from ((start + at, at, term) for at in range(len(term.sales)))

    @property
    def free_slots(self) -> IntArray:
        """Those whose rates are to be estimated, which are the regression's columns."""
        free = [slot for slot, at, term in self.slots() if at != term.base and at not in term.fixed]
        return np.array([0] * self.spec.constant + free, np.intp)

    @property
    def fixed_rates(self) -> FloatArray:
        return np.array([0, *(term.fixed.get(at, 0) for _, at, term in self.slots())], np.float64)

    @property
    def limits(self) -> list[Limit]:
        return limits_of(self.spec, self.terms)

    def take(self, rows: IntArray) -> "Design":
        """The same terms on some of the sales."""
        matrix = self.matrix.take(rows)
        terms = tuple(
            replace(
                term,
                sales=tuple(
                    placed.totals(placed.quantity != 0, len(term.sales)).astype(int).tolist()
                ),
            )
            for term, placed in zip(self.terms, matrix.placements[1:], strict=True)
        )
        scale = Scale(tuple((operation, operand[rows]) for operation, operand in self.scale.steps))
        weights = None if self.weights is None else self.weights[rows]
        return Design(self.spec, terms, matrix, self.y[rows], weights, scale)


def make_design(sales: Selection, spec: Specification) -> Design:
    """Learn the terms from these sales: their levels, bases, knots and powers."""
    scope = sales.scope()
    scale = spec.response.bind(scope)[0]
    y = scale.from_dollars(sales.price)
    if not np.isfinite(y).all():
        raise AppraisalError(f"{spec.price} is zero or less in some sales, so it has no logarithm.")
    weights = scope.numbers(parse_expression(spec.weight)) if spec.weight else None
    weights = None if weights is None else weights / weights.mean()
    terms, placements = [], []
    for source, text, title in concrete_terms(spec, scope, y, weights):
        with error_context(f"term {spec.terms[source]}"):
            reading = read_term(parse_term(text), scope)
            term = learn_term(text, reading, spec.options_of(source).fixed_levels)
            terms.append(replace(term, source=source, title=title or term.title))
            placements.append(term.place(reading))
    if spec.form == "hybrid":
        terms = with_parts(spec, terms, placements)
    terms = [replace(term, fixed=fixed_rates(spec, term)) for term in terms]
    design = Design(spec, tuple(terms), Matrix.of(terms, placements, len(y)), y, weights, scale)
    _check_size(design, sales)
    check_price_unit(sales, spec)
    check_stated_rates(spec, terms, design.matrix, y)
    return design


def _check_size(design: Design, sales: Selection) -> None:
    columns = len(design.free_slots)
    rates = design.spec.constant + sum(at != term.base for _, at, term in design.slots())
    if rates > MAX_LEVELS:
        raise AppraisalError(f"The terms make {rates:,} rates, and the limit is {MAX_LEVELS:,}.")
    chooses = design.spec.method in ("stepwise", "forward")
    if len(design) <= (2 if chooses else columns):
        largest = max(design.terms, key=lambda term: len(term.levels))
        blame = f" {largest.title} alone has {len(largest.levels):,} levels."
        raise AppraisalError(
            f"Too few sales: {len(design):,} for {formatting.pluralize(columns, 'coefficient')}. "
            f"A fit needs more sales than coefficients.{blame if largest.levels else ''} "
            f"Use fewer terms or more sales. {account_for(sales.omissions)}".strip()
        )
    if np.ptp(design.y) == 0 and design.spec.constant:
        raise AppraisalError(
            f"Every sale has the price {formatting.quantity(sales.price[0])}, so there is nothing to "
            "explain. Check which column is the price."
        )
    free = set(design.free_slots.tolist())
    if not design.spec.constant and not any(
        t.sales[at] for slot, at, t in design.slots() if slot in free
    ):
        raise AppraisalError(
            "No term varies, and there is no constant, so there is nothing to fit."
        )
