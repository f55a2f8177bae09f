"""Describe an equation and its rates in words."""

import numpy as np

from appraisal import formatting
from appraisal.approaches.protocol import EquationClause, LevelRate
from appraisal.approaches.regression.constraints import is_factor
from appraisal.approaches.regression.equation import RegressionEquation
from appraisal.approaches.regression.matrix import term_offsets
from appraisal.dictionary.definitions import DataDictionary
from appraisal.dictionary.labels import label_level, label_term, singular_unit
from appraisal.formula.syntax import Call, Name, Node, Number, node_label
from appraisal.formula.term_options import HYBRID_PARTS
from appraisal.formula.terms import ModelTerm
from appraisal.specification import Specification


def format_effect(spec: Specification, term: ModelTerm, rate: float) -> str:
    """Format a rate as an appraiser reads it: as dollars, a percentage or an exponent."""
    if not is_factor(spec, term):
        return _format_amount(rate, in_dollars=spec.response.is_linear)
    if term.is_log:
        return f"power {formatting.fixed(rate, 4)}"
    percent = 100 * float(np.expm1(min(rate, 50)))
    return f"{'+' if percent > 0 else ''}{formatting.rate(percent)}%"


def format_constant(spec: Specification, rate: float) -> str:
    if spec.response.is_log and spec.form != "hybrid":
        return _format_amount(float(np.exp(min(rate, 300))), in_dollars=True)
    return _format_amount(rate, in_dollars=spec.response.is_linear)


def _format_amount(amount: float, in_dollars: bool) -> str:
    if not in_dollars:
        return formatting.rate(amount)
    return formatting.dollars(amount) if abs(amount) >= 1000 else formatting.dollar_rate(amount)


def describe_equation(
    equation: RegressionEquation, spec: Specification, dictionary: DataDictionary
) -> list[EquationClause]:
    """Return a clause for the constant and each term, in the order that they apply."""
    aliased = {alias.column for alias in equation.aliases}
    clauses = []
    if equation.constant:
        effect = format_constant(spec, equation.rates[0])
        part = "other" if equation.is_hybrid else ""
        clauses.append(EquationClause(effect, "to start with (the constant)", part))
    for start, term in zip(term_offsets(equation.terms), equation.terms, strict=False):
        factor = is_factor(spec, term)
        words = _describe_term(term, factor, dictionary)
        levels = []
        for i, level in enumerate(_level_labels(term, dictionary)):
            if i == term.base:
                effect = "base"
            elif start + i in aliased:
                effect = "left out"
            else:
                effect = format_effect(spec, term, equation.rates[start + i])
            levels.append(LevelRate(level, effect, term.sale_counts[i]))
        if levels:
            effect = "× a factor" if factor else "+ an amount"
        elif start in aliased:
            continue
        else:
            rate = equation.rates[start]
            effect = format_effect(spec, term, rate)
            if not factor:
                effect = f"{formatting.MINUS} {effect[1:]}" if rate < 0 else f"+ {effect}"
            if term.fixed:
                words += " (fixed by the appraiser)"
        clauses.append(EquationClause(effect, words, term.part or "", tuple(levels)))
    if not spec.response.is_linear:
        words = f"to correct the {spec.level} level of the values in dollars"
        clauses.append(EquationClause(f"× {equation.retransformation_factor:.4f}", words))
    return sorted(clauses, key=lambda clause: (*HYBRID_PARTS, "").index(clause.part))


def _level_labels(term: ModelTerm, dictionary: DataDictionary) -> list[str]:
    """Return each level with its label, followed by any levels that were merged into it."""
    column = node_label(term.parsed.category) if term.parsed.category else ""
    return [
        label_level(column, level, dictionary) + name.removeprefix(level)
        for level, name in zip(term.levels, term.level_names, strict=True)
    ]


def _describe_term(term: ModelTerm, factor: bool, dictionary: DataDictionary) -> str:
    """Return what the term's rate applies to, such as "per sq ft of Living area"."""

    def label(node: Node) -> str:
        return label_term(node_label(node), dictionary)

    quantity, by = term.parsed.quantity, term.parsed.category
    title = label_term(term.title, dictionary)
    match quantity:
        case None:
            base = _level_labels(term, dictionary)[term.base or 0]
            return f"for its {title}, compared with {base}"
        case Call("ln", (inner,)) if factor:
            divisor = f" ÷ {formatting.quantity(float(np.exp(term.center)))}" if term.center else ""
            words = f"of {label(inner)}{divisor}, as a multiplier"
        case Call("age", (year_built,)):
            words = f"for each year of age (from {label(year_built)})"
        case Call("months_ago"):
            words = "for each month before the valuation date"
        case Name() if term.is_binary:
            words = f"if it has {label(quantity)}"
        case _:
            name = label(quantity) if by else title
            words = f"if {name}" if term.is_binary else f"{_per_unit(term, dictionary)} of {name}"
    if term.center and not term.is_log:
        words += f" above {formatting.quantity(term.center)}"
    return f"{words}, at the rate for its {label(by)}" if by else words


def _per_unit(term: ModelTerm, dictionary: DataDictionary) -> str:
    """Return "per sq ft" for a column or a segment of its curve. A product has another unit."""
    node = term.parsed.quantity
    while True:
        match node:
            case Call("min" | "max" | "-", (inner, Number())):
                node = inner
            case Name(name) if name in dictionary and dictionary[name].unit:
                return f"per {singular_unit(dictionary[name].unit)}"
            case _:
                return "for each unit"
