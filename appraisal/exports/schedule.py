"""A model as a schedule of rates and factors, which is how a CAMA system holds one."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal

from appraisal.approaches.market.model import MarketModel
from appraisal.approaches.protocol import Model
from appraisal.approaches.regression.equation import TYPICAL, Equation
from appraisal.approaches.regression.matrix import first_slots
from appraisal.approaches.regression.model import RegressionModel
from appraisal.errors import AppraisalError
from appraisal.exports.market_tables import MarketTables
from appraisal.formula.functions import parse_expression
from appraisal.formula.response import Response
from appraisal.formula.syntax import Call, Node
from appraisal.formula.terms import Term

PLAIN = ""  # the level of a term that has no levels


@dataclass(frozen=True, kw_only=True)
class Rate:
    """An amount is rate × quantity; a factor, rate ^ (quantity − centre); and with an exponent,
    the factor is (quantity ÷ centre) ^ rate."""

    title: str
    kind: Literal["amount", "factor", "exponent"]
    part: str
    rates: dict[str, float]  # by level
    quantity: Node | None = None
    by: Node | None = None
    centre: float = 0
    idle: tuple[str, ...] = ()  # levels at which no sale had any of the quantity


@dataclass(frozen=True)
class Formula:
    """general factors × (building factors × building + land factors × land + other)"""

    rates: list[Rate]
    response: Response  # what stands between that and dollars
    level: float = 1


@dataclass(frozen=True)
class Schedule:
    pooled: Formula | MarketTables
    group_by: Node | None = None
    groups: dict[str, Formula] = field(default_factory=dict)

    @property
    def formulas(self) -> dict[str, Formula | MarketTables]:
        return {"": self.pooled, **self.groups}

    def rounded(self, dollar_places: int | None, factor_places: int | None) -> "Schedule":
        if isinstance(self.pooled, MarketTables):
            return Schedule(self.pooled.rounded(dollar_places, factor_places))

        def to_places(formula: Formula) -> Formula:
            rates = []
            for rate in formula.rates:
                dollars = rate.kind == "amount" and formula.response.linear
                places = dollar_places if dollars else factor_places
                figures = {level: _round(each, places) for level, each in rate.rates.items()}
                rates.append(replace(rate, rates=figures))
            return Formula(rates, formula.response, _round(formula.level, factor_places))

        groups = {name: to_places(formula) for name, formula in self.groups.items()}
        return Schedule(to_places(self.pooled), self.group_by, groups)


def _round(rate: float, places: int | None) -> float:
    return rate if places is None else round(rate, places)


def schedule_of(model: Model) -> Schedule:
    if isinstance(model, MarketModel):
        return Schedule(MarketTables.of(model))
    if not isinstance(model, RegressionModel):
        raise AppraisalError("This form of model cannot be written as rates.")
    spec = model.specification
    groups = {name: _formula(own, spec.response) for name, own in model.groups.items() if own}
    group_by = parse_expression(spec.group_by) if spec.group_by else None
    return Schedule(_formula(model.pooled, spec.response), group_by, groups)


def _formula(equation: Equation, response: Response) -> Formula:
    multiplies = response.logged and not equation.is_hybrid
    constant, rates = equation.rates[0], []
    for at, (term, first) in enumerate(
        zip(equation.terms, first_slots(equation.terms), strict=False)
    ):
        own = equation.rates[first : first + len(term.sales)]
        if (
            multiplies
        ):  # from a typical property, or rounding a rate for each year built would be ruinous
            centre = 0 if term.levels or not equation.constant else equation.typical[at]
            term = replace(term, part="general factor", centre=centre)
            constant += own[0] * centre
        rates.append(_rate(term, own))
    if multiplies:
        constant, response = math.exp(constant), replace(response, steps=response.steps[:-1])
    title = TYPICAL if multiplies and equation.constant else "Constant"
    start = Rate(title=title, kind="amount", part="other", rates={PLAIN: constant})
    return Formula([start, *rates], response, equation.level)


def _rate(term: Term, own: tuple[float, ...]) -> Rate:
    shape, part, levels = term.shape, term.part or "other", term.levels or (PLAIN,)
    slots = {level: at for at, level in enumerate(levels)} | term.merged
    idle = [level for level, at in slots.items() if not term.sales[at] and at not in term.fixed]
    rate = Rate(
        title=term.title,
        kind="amount",
        part=part,
        rates={level: own[at] for level, at in slots.items()},
        quantity=shape.quantity,
        by=shape.by,
        centre=term.centre,
        idle=tuple(idle) if shape.by else (),
    )
    if not part.endswith("factor"):
        return rate
    if term.is_log and isinstance(shape.quantity, Call):
        inner, centre = shape.quantity.arguments[0], float(f"{math.exp(term.centre):.14g}")
        return replace(rate, kind="exponent", quantity=inner, centre=centre)
    factors = {level: math.exp(min(each, 700)) for level, each in rate.rates.items()}
    return replace(rate, kind="factor", rates=factors)
