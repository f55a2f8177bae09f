"""An equation in words."""

import numpy as np

from appraisal import formatting
from appraisal.approaches.protocol import Clause, LevelRate
from appraisal.approaches.regression.constraints import is_factor
from appraisal.approaches.regression.equation import Equation
from appraisal.approaches.regression.matrix import first_slots
from appraisal.formula.syntax import Call, Name, label
from appraisal.formula.term_options import PARTS
from appraisal.formula.terms import Term
from appraisal.specification import Specification


def effect(spec: Specification, term: Term | None, rate: float) -> str:
    """A rate as an appraiser reads it: dollars, a percentage or an exponent."""
    if term is None:
        logged = spec.response.logged and spec.form != "hybrid"
        return _money(spec, float(np.exp(min(rate, 300))) if logged else rate, logged)
    if not is_factor(spec, term):
        return _money(spec, rate)
    if term.is_log:
        return f"power {formatting.fixed(rate, 4)}"
    percent = 100 * float(np.expm1(min(rate, 50)))
    return f"{'+' * (percent > 0)}{formatting.rate(percent)}%"


def _money(spec: Specification, amount: float, dollars: bool = False) -> str:
    if not (dollars or spec.response.linear):
        return formatting.rate(amount)
    return formatting.dollars(amount) if abs(amount) >= 1000 else formatting.dollar_rate(amount)


def in_words(equation: Equation, spec: Specification) -> list[Clause]:
    left_out, rates = {alias.slot for alias in equation.aliases}, equation.rates
    part = "other" if equation.is_hybrid else ""
    clauses = [
        Clause(effect(spec, None, rates[0]), "to start with (the constant)", part)
    ] * equation.constant
    for start, term in zip(first_slots(equation.terms), equation.terms, strict=False):
        levels = tuple(
            LevelRate(
                level,
                "base"
                if at == term.base
                else "left out"
                if start + at in left_out
                else effect(spec, term, rates[start + at]),
                term.sales[at],
            )
            for at, level in enumerate(term.level_names)
        )
        factor = is_factor(spec, term)
        if levels:
            lead = "× a factor" if factor else "+ an amount"
        elif start in left_out:
            continue
        else:
            lead = effect(spec, term, rates[start])
            lead = (
                lead
                if factor
                else f"{formatting.MINUS} {lead[1:]}"
                if rates[start] < 0
                else f"+ {lead}"
            )
        words = _what(term, factor) + " (fixed by the appraiser)" * (
            bool(term.fixed) and not levels
        )
        clauses.append(Clause(lead, words, term.part or "", levels))
    if not spec.response.linear:
        clauses.append(
            Clause(f"× {equation.level:.4f}", f"to put the {spec.level} level right, in dollars")
        )
    return sorted(clauses, key=lambda clause: (*PARTS, "").index(clause.part))


def _what(term: Term, factor: bool) -> str:
    quantity, by = term.shape.quantity, term.shape.by
    match quantity:
        case None:
            return f"for its {term.title}, compared with {term.level_names[term.base or 0]}"
        case Call("ln", (inner,)) if factor:
            typical = f" ÷ {formatting.quantity(float(np.exp(term.centre)))}" if term.centre else ""
            words = f"of {label(inner)}{typical}, as a multiplier"
        case Call("age", (built,)):
            words = f"for each year of age (from {label(built)})"
        case Call("months_ago"):
            words = "for each month before the valuation date"
        case Name() if term.binary:
            words = f"if it has {label(quantity)}"
        case _:
            name = label(quantity) if by else term.title
            words = f"if {name}" if term.binary else f"for each unit of {name}"
    words += f" above {formatting.quantity(term.centre)}" if term.centre and not term.is_log else ""
    return f"{words}, at the rate for its {label(by)}" if by else words
