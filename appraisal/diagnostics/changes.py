"""Changes to a specification that findings and suggestions propose."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from appraisal.approaches.regression.equation import Equation
from appraisal.formula.syntax import Call, Name, Number, columns_in, parse, show
from appraisal.formula.term_options import TermOptions
from appraisal.formula.terms import parse_term
from appraisal.specification import (
    Specification,
    decisions_of,
    specification_from,
    without_decisions,
)
from appraisal.tables.names import suggests

THIN = 5  # a level with fewer sales has a rate that is mostly those sales' own noise


@dataclass(frozen=True)
class Change:
    """The next model, less the sample's decisions, which are the project's."""

    label: str
    specification: dict[str, Any]

    @classmethod
    def to(cls, spec: Specification, label: str) -> "Change":
        return cls(label, without_decisions(replace(spec, name=label).as_dict()))

    def applied_to(self, spec: Specification) -> Specification:
        return replace(specification_from(self.specification), **decisions_of(spec))


def adding(spec: Specification, text: str) -> Specification:
    return spec.with_terms([*spec.terms_with_options, (text, TermOptions())])


def replacing(
    spec: Specification, at: int, *texts: str, options: TermOptions | None = None
) -> Specification:
    """With no texts, the term is removed."""
    terms = spec.terms_with_options
    terms[at : at + 1] = [(text, options or spec.options_of(at)) for text in texts]
    return spec.with_terms(terms)


def merging(text: str) -> str:
    node = parse(text)
    call = (
        node
        if isinstance(node, Call) and node.function in ("category", "rate")
        else Call("category", (node,))
    )
    options = {"by": call.arguments[1]} if len(call.arguments) > 1 else {}
    options |= dict(call.options) | {"merge": Number(THIN, str(THIN))}
    return show(Call(call.function, call.arguments[:1], tuple(options.items())))


def in_percentages(spec: Specification, equation: Equation) -> Specification | None:
    """The multiplicative model of the same things: sizes get an exponent."""
    if (
        spec.form != "additive"
        or spec.response.steps
        or any(o.constrained and not o.order for o in spec.options)
    ):
        return None
    positive = {term.source for term in equation.terms if term.least > 0}
    terms: dict[str, TermOptions] = {}
    for at, (text, options) in enumerate(spec.terms_with_options):
        terms |= dict.fromkeys(_as_factors(text, at in positive), replace(options, part=None))
    return replace(spec.with_terms(list(terms.items())), form="multiplicative", constant=True)


def _as_factors(text: str, positive: bool) -> Sequence[str]:
    shape = parse_term(text)
    match shape.quantity:
        case Name() | Call("^", (Name(), Number())) if positive:
            (name,) = columns_in(shape.quantity)
            if suggests(name, "size") or suggests(name, "living area"):
                category = [merging(show(shape.by))] if shape.by else []
                return [show(Call("ln", (Name(name),))), *category]
    return [text]
