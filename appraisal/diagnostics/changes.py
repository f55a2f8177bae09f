"""Changes to a specification that findings and suggestions propose."""

from dataclasses import dataclass, replace
from typing import Any, Self

from appraisal.approaches.regression.equation import RegressionEquation
from appraisal.dictionary.definitions import DataDictionary
from appraisal.dictionary.meanings import SIZES
from appraisal.formula.syntax import Call, Name, Node, Number, columns_in, parse_syntax, unparse
from appraisal.formula.term_options import TermOptions
from appraisal.formula.terms import parse_term
from appraisal.specification import (
    Specification,
    sample_decisions,
    specification_from_dict,
    without_decisions,
)

MIN_LEVEL_SALES = 5  # a thinner level's rate is mostly the noise in its own sales


@dataclass(frozen=True)
class SpecificationChange:
    """A proposed next model. It omits the sample's decisions, which belong to the project."""

    label: str
    specification: dict[str, Any]

    @classmethod
    def from_specification(cls, spec: Specification, label: str) -> Self:
        """Return the change that leads to `spec`, with the label as the new model's name."""
        return cls(label, without_decisions(replace(spec, name=label).as_dict()))

    def applied_to(self, spec: Specification) -> Specification:
        """Return the proposed specification, with the sample's decisions from `spec`."""
        return replace(specification_from_dict(self.specification), **sample_decisions(spec))


def merge_thin_levels(text: str) -> str:
    """Return the term with `merge` set. A plain expression first becomes a category."""
    node = parse_syntax(text)
    if not isinstance(node, Call) or node.function not in ("category", "rate"):
        node = Call("category", (node,))
    options: dict[str, Node] = {"by": node.arguments[1]} if len(node.arguments) > 1 else {}
    options |= dict(node.options)
    options["merge"] = Number(MIN_LEVEL_SALES, str(MIN_LEVEL_SALES))
    return unparse(Call(node.function, node.arguments[:1], tuple(options.items())))


def to_multiplicative(spec: Specification, equation: RegressionEquation) -> Specification | None:
    """Return an additive model's multiplicative counterpart, or None if it has none."""
    has_dollar_limits = any(o.is_constrained and not o.order for o in spec.options)
    if spec.form != "additive" or spec.response.steps or has_dollar_limits:
        return None
    positive = {term.spec_index for term in equation.terms if term.minimum > 0}
    terms: dict[str, TermOptions] = {}
    for position, (text, options) in enumerate(spec.terms_with_options):
        texts = _with_size_in_logs(text, spec.dictionary) if position in positive else [text]
        terms |= dict.fromkeys(texts, replace(options, part=None))
    return replace(spec.with_terms(list(terms.items())), form="multiplicative", constant=True)


def _with_size_in_logs(text: str, dictionary: DataDictionary) -> list[str]:
    """Return ln(size) for a term of size, and for a rate by category, that category as well."""
    parsed = parse_term(text)
    match parsed.quantity:
        case Name() | Call("^", (Name(), Number())):
            (name,) = columns_in(parsed.quantity)
            if dictionary[name].meaning in SIZES:
                category = [merge_thin_levels(unparse(parsed.category))] if parsed.category else []
                return [unparse(Call("ln", (Name(name),))), *category]
    return [text]
