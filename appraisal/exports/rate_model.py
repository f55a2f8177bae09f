"""Restate a fitted model as the rates and factors that a CAMA system holds."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from appraisal.approaches.market.model import MarketModel
from appraisal.approaches.protocol import ValuationModel
from appraisal.approaches.regression.equation import TYPICAL_PROPERTY, RegressionEquation
from appraisal.approaches.regression.matrix import term_offsets
from appraisal.approaches.regression.model import RegressionModel
from appraisal.errors import AppraisalError
from appraisal.exports.market_tables import MarketTables
from appraisal.formula.functions import parse_expression
from appraisal.formula.response import Response
from appraisal.formula.syntax import Call, Node
from appraisal.formula.terms import ModelTerm

NO_LEVEL = ""  # the key of the one rate in a term that has no levels
# The parts of an equation that are sums. "building factor" and "land factor" multiply theirs.
AMOUNT_PARTS = ("building", "land", "other")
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


@dataclass(frozen=True)
class RateEquation:
    """total = general factors × (building factors × building + land factors × land + other)

    The value is the total, with the response's transformation undone, times the level.
    """

    terms: list[RateTerm]
    response: Response
    level: float = 1

    def rounded(self, dollar_places: int | None, factor_places: int | None) -> Self:
        terms = []
        for term in self.terms:
            in_dollars = term.kind == "amount" and self.response.is_linear
            places = dollar_places if in_dollars else factor_places
            rates = {level: _round(rate, places) for level, rate in term.rates.items()}
            terms.append(replace(term, rates=rates))
        return replace(self, terms=terms, level=_round(self.level, factor_places))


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


def to_rate_model(model: ValuationModel) -> RateModel:
    """Return the model as rates. Raises AppraisalError if it cannot be written that way."""
    if isinstance(model, MarketModel):
        return RateModel(MarketTables.from_model(model))
    if not isinstance(model, RegressionModel):
        raise AppraisalError("This form of model cannot be written as rates.")
    spec = model.specification
    groups = {
        name: _to_rate_equation(equation, spec.response)
        for name, equation in model.groups.items()
        if equation
    }
    group_by = parse_expression(spec.group_by) if spec.group_by else None
    return RateModel(_to_rate_equation(model.pooled, spec.response), group_by, groups)


def _to_rate_equation(equation: RegressionEquation, response: Response) -> RateEquation:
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
            center = (
                0 if term.levels or not equation.constant else equation.typical_quantities[index]
            )
            term = replace(term, part="general factor", center=center)
            constant += coefficients[0] * center
        terms.append(_to_rate_term(term, coefficients))
    if is_multiplicative:
        constant = math.exp(constant)
        response = replace(response, steps=response.steps[:-1])  # the logarithm is now undone
    title = TYPICAL_PROPERTY if is_multiplicative and equation.constant else "Constant"
    base = RateTerm(title=title, kind="amount", part="other", rates={NO_LEVEL: constant})
    return RateEquation([base, *terms], response, equation.retransformation_factor)


def _to_rate_term(term: ModelTerm, coefficients: tuple[float, ...]) -> RateTerm:
    indexes = {level: i for i, level in enumerate(term.levels or (NO_LEVEL,))} | term.merged
    zero_only = [
        level for level, i in indexes.items() if not term.sale_counts[i] and i not in term.fixed
    ]
    amount = RateTerm(
        title=term.title,
        kind="amount",
        part=term.part or "other",
        rates={level: coefficients[i] for level, i in indexes.items()},
        quantity=term.parsed.quantity,
        by=term.parsed.category,
        center=term.center,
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
