"""Restate a model as a CAMA system's rates, and write them as tables, steps and formulas."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import pyarrow as pa

from appraisal import formatting
from appraisal.approaches.market.model import MarketModel
from appraisal.approaches.protocol import ValuationModel
from appraisal.approaches.regression.equation import TYPICAL_PROPERTY, RegressionEquation
from appraisal.approaches.regression.hybrid_parts import AMOUNT_PARTS
from appraisal.approaches.regression.matrix import term_offsets
from appraisal.approaches.regression.model import RegressionModel
from appraisal.errors import AppraisalError
from appraisal.exports.dialect import AddStep
from appraisal.exports.market_tables import MarketTables
from appraisal.exports.translation import ExpressionTranslator
from appraisal.formula.functions import parse_expression
from appraisal.formula.response import Response
from appraisal.formula.syntax import Call, Name, Node, node_label
from appraisal.formula.terms import ModelTerm
from appraisal.tables.numbers import format_plain_number

_NO_LEVEL = ""  # the key of the one rate in a term that has no levels
_POOLED_GROUP = "(all others)"
_INVERSE_STEPS = {
    "ln": "Raise e to that power.",
    "^": "Raise it to the power 1 ÷ {}.",
    "/": "Multiply by {}.",
    "*": "Divide by {}.",
}
_MAX_LOG = 700  # exp() overflows a little above this


@dataclass(frozen=True, kw_only=True)
class RateTerm:
    """One term of an equation. What it gives depends on its kind.

    amount:   rate × quantity
    factor:   rate ^ (quantity − center)
    exponent: (quantity / center) ^ rate
    """

    title: str
    kind: Literal["amount", "factor", "exponent"]
    part: str
    rates: dict[str, float]  # by level
    quantity: Node | None = None
    by: Node | None = None  # the expression that gives the level
    center: float = 0
    zero_only_levels: tuple[str, ...] = ()  # where every sale's quantity was 0
    skipped_without: str = ""  # a column that, where it is 0, makes the term have no effect

    def formula(self, translator: ExpressionTranslator, group: str) -> str:
        formula = self._formula_where_used(translator, group)
        if not self.skipped_without:
            return formula
        dialect = translator.dialect
        is_skipped = dialect.compare(translator.number(Name(self.skipped_without)), "=", "0")
        return dialect.if_else(is_skipped, "0" if self.kind == "amount" else "1", formula)

    def _formula_where_used(self, translator: ExpressionTranslator, group: str) -> str:
        dialect = translator.dialect
        title = f"{group}: {self.title}" if group else self.title
        if self.by:
            rates = {k: rate for k, rate in self.rates.items() if k not in self.zero_only_levels}
            rate = translator.lookup_level(title, self.by, rates)
        else:
            rate = dialect.rate(title, self.rates[_NO_LEVEL])
        if self.quantity is None:
            return rate
        quantity = translator.number(self.quantity)
        if self.by and self.zero_only_levels:  # at those levels, only a quantity of 0 has a result
            rates = {level: self.rates[level] for level in self.zero_only_levels}
            rate_at_zero = translator.lookup_level(f"{title}, with none", self.by, rates)
            is_zero = dialect.compare(quantity, "=", "0")
            rate = dialect.coalesce(rate, dialect.if_else(is_zero, rate_at_zero, dialect.null))
        center = dialect.number(self.center)
        if self.kind == "exponent":
            return dialect.power(f"{dialect.null_unless(quantity, '>', '0')} / {center}", rate)
        if self.kind == "factor":
            return dialect.power(rate, f"{quantity} - {center}" if self.center else quantity)
        return f"{rate} * {quantity}"

    def describe_use(self, level: str) -> str:
        use = self._use(level)
        return f"{use}, unless {self.skipped_without} is 0" if self.skipped_without else use

    def _use(self, level: str) -> str:
        if level in self.zero_only_levels:
            return "only where the quantity is 0"
        if self.quantity is None:
            return "add the rate" if self.kind == "amount" else "multiply by the rate"
        quantity, center = node_label(self.quantity), format_plain_number(self.center)
        if self.kind == "amount":
            return f"add rate × ({quantity})"
        if self.kind == "exponent":
            return f"multiply by (({quantity}) ÷ {center}) ^ rate"
        exponent = f"{quantity} − {center}" if self.center else quantity
        return f"multiply by rate ^ ({exponent})"


@dataclass(frozen=True)
class RateEquation:
    """total = general factors × (building factors × building + land factors × land + other)

    The value is the total, with the response's transformation undone, times the level.
    """

    terms: list[RateTerm]
    response: Response
    level: float
    group: str  # empty for the pooled equation

    def rounded(self, dollar_places: int | None, factor_places: int | None) -> Self:
        terms = []
        for term in self.terms:
            in_dollars = term.kind == "amount" and self.response.is_linear
            places = dollar_places if in_dollars else factor_places
            rates = {level: _round(rate, places) for level, rate in term.rates.items()}
            terms.append(replace(term, rates=rates))
        return replace(self, terms=terms, level=_round(self.level, factor_places))

    def value_formula(self, translator: ExpressionTranslator, add_step: AddStep) -> str:
        """Return the formula for the unrounded value. Each term goes to `add_step` first."""
        dialect = translator.dialect
        steps: dict[str, list[str]] = {}
        for term in self.terms:
            step = add_step(term.title, term.formula(translator, self.group))
            steps.setdefault(term.part, []).append(step)
        subtotals = [
            " * ".join([f"({' + '.join(steps[part])})", *steps.get(f"{part} factor", [])])
            for part in AMOUNT_PARTS
            if part in steps
        ]
        total = subtotals[0] if len(subtotals) == 1 else f"({' + '.join(subtotals)})"
        total = " * ".join([total, *steps.get("general factor", [])])
        for operation, node in reversed(self.response.steps):  # undo what was done to the price
            operand = dialect.null_unless(translator.number(node), ">", "0")
            if operation == "ln":
                total = f"EXP({total})"
            elif operation == "^":
                base = dialect.null_unless(f"({total})", ">", "0")
                total = dialect.power(base, dialect.divide("1", operand))
            elif operation == "/":
                total = f"({total}) * {operand}"
            else:
                total = dialect.divide(f"({total})", operand)
        return total if self.level == 1 else f"{total} * {dialect.rate('Level', self.level)}"

    def instructions(self) -> list[str]:
        """Return the steps of `value_formula` as sentences, up to the level."""
        parts = {term.part for term in self.terms}
        subtotals = [
            f"the {part} amounts" + (f" × the {part} factors" if f"{part} factor" in parts else "")
            for part in AMOUNT_PARTS
            if part in parts
        ]
        steps = [f"Add up {formatting.comma_list(subtotals)}."]
        if "general factor" in parts:
            steps.append("Multiply by the general factors.")
        for operation, node in reversed(self.response.steps):
            steps.append(_INVERSE_STEPS[operation].format(node_label(node)))
        return steps


@dataclass(frozen=True)
class RateModel:
    """The equation for all parcels, and the equations of any groups that have their own."""

    pooled: RateEquation | MarketTables
    group_by: Node | None = None
    groups: dict[str, RateEquation] = field(default_factory=dict)

    def rounded(self, dollar_places: int | None, factor_places: int | None) -> "RateModel":
        """Round the rates to those decimal places. None leaves them as they are."""
        places = (dollar_places, factor_places)
        groups = {name: equation.rounded(*places) for name, equation in self.groups.items()}
        return RateModel(self.pooled.rounded(*places), self.group_by, groups)

    def rate_table(self, format_number: Callable[[float], object]) -> pa.Table:
        """Return every rate, one to a row."""
        if isinstance(self.pooled, MarketTables):
            return self.pooled.rate_table(format_number)
        rows = [
            {"Group": equation.group or _POOLED_GROUP, "Part": term.part, "Term": term.title}
            | {"Level": level, "Rate": format_number(rate), "Use": term.describe_use(level)}
            for equation in (self.pooled, *self.groups.values())
            for term in equation.terms
            for level, rate in term.rates.items()
        ]
        table = pa.Table.from_pylist(rows)
        return table if self.groups else table.drop_columns("Group")

    def instructions(self) -> list[str]:
        """Return instructions for applying the rate table by hand."""
        if isinstance(self.pooled, MarketTables):
            return self.pooled.instructions()
        steps = []
        if self.group_by:
            steps.append(
                f"Use the group for the parcel's {node_label(self.group_by)}. If there is none, "
                f"or it lacks one of the parcel's levels, use {_POOLED_GROUP}."
            )
        steps += self.pooled.instructions()
        for equation in (self.pooled, *self.groups.values()):
            if equation.level != 1:
                group = f" for {equation.group or _POOLED_GROUP}" if self.groups else ""
                level = format_plain_number(equation.level)
                steps.append(f"Multiply by the level of {level}{group}.")
        return steps


def to_rate_model(model: ValuationModel) -> RateModel:
    """Return the model as rates. Raises AppraisalError if it cannot be written that way."""
    if isinstance(model, MarketModel):
        return RateModel(MarketTables.from_model(model))
    if not isinstance(model, RegressionModel):
        raise AppraisalError("This form of model cannot be written as rates.")
    spec, response = model.specification, model.specification.response
    groups = {name: _to_equation(eq, response, name) for name, eq in model.groups.items() if eq}
    group_by = parse_expression(spec.group_by) if spec.group_by else None
    return RateModel(_to_equation(model.pooled, response, ""), group_by, groups)


def _to_equation(equation: RegressionEquation, response: Response, group: str) -> RateEquation:
    """Restate ln(price) = b0 + Σ b x as exp(b0 + Σ b c) × Π exp(b) ^ (x − c). Keep other forms.

    Each center c is a typical property's quantity. Without that, rounding the factor for a large
    quantity, such as the year built, would ruin the values.
    """
    is_multiplicative = response.is_log and not equation.is_hybrid
    constant = equation.rates[0]
    first_indexes = term_offsets(equation.terms)
    terms = []
    for index, term in enumerate(equation.terms):
        coefficients = equation.rates[first_indexes[index] :][: len(term.sale_counts)]
        if is_multiplicative:
            is_centered = equation.constant and not term.levels
            center = equation.typical_quantities[index] if is_centered else 0
            term = replace(term, part="general factor", center=center)
            constant += coefficients[0] * center
        terms.append(_to_rate_term(term, coefficients))
    if is_multiplicative:
        constant = math.exp(constant)
        response = replace(response, steps=response.steps[:-1])  # the logarithm is now undone
    title = TYPICAL_PROPERTY if is_multiplicative and equation.constant else "Constant"
    base = RateTerm(title=title, kind="amount", part="other", rates={_NO_LEVEL: constant})
    return RateEquation([base, *terms], response, equation.retransformation_factor, group)


def _to_rate_term(term: ModelTerm, coefficients: tuple[float, ...]) -> RateTerm:
    indexes = {level: i for i, level in enumerate(term.levels or (_NO_LEVEL,))} | term.merged
    zero_only = [k for k, i in indexes.items() if not term.sale_counts[i] and i not in term.fixed]
    amount = RateTerm(
        title=term.title,
        kind="amount",
        part=term.part or "other",
        rates={level: coefficients[i] for level, i in indexes.items()},
        quantity=term.parsed.quantity,
        by=term.parsed.category,
        center=term.center,
        skipped_without=term.skipped_without,
        zero_only_levels=tuple(zero_only) if term.parsed.category else (),
    )
    if amount.part in AMOUNT_PARTS:
        return amount
    if term.is_log and isinstance(term.parsed.quantity, Call):  # exp(b (ln x − c)) = (x / e^c) ^ b
        quantity = term.parsed.quantity.arguments[0]
        center = float(f"{math.exp(term.center):.14g}")
        return replace(amount, kind="exponent", quantity=quantity, center=center)
    factors = {level: math.exp(min(rate, _MAX_LOG)) for level, rate in amount.rates.items()}
    return replace(amount, kind="factor", rates=factors)


def _round(rate: float, places: int | None) -> float:
    return rate if places is None else round(rate, places)
