"""The appraiser's say over one table, as the next model's specification."""

from dataclasses import replace

from appraisal import formatting
from appraisal.approaches.market.model import MarketModel
from appraisal.approaches.protocol import Model
from appraisal.errors import AppraisalError
from appraisal.formula.terms import parse_term
from appraisal.specification import Specification

_WAYS = {"rising": "never falls", "falling": "never rises", "free": "goes either way"}


def term_of(model: Model, table: int) -> int | None:
    """The specification's term behind a table. Some tables the model makes for itself."""
    if not isinstance(model, MarketModel) or table >= len(model.tables):
        return None
    variable = model.tables[table].variable
    nodes = [parse_term(text).nodes[0] for text in model.specification.terms]
    listed = variable.role in ("property", "neighbourhood") and variable.node in nodes
    return nodes.index(variable.node) if listed else None


def controlled(
    spec: Specification,
    term: int,
    *,
    drop: bool = False,
    order: str = "",
    fixed: tuple[str, float] | None = None,
) -> tuple[Specification, str]:
    """With a name for it."""
    terms = spec.terms_with_options
    text, options = terms[term]
    title = parse_term(text).label
    if drop:
        return spec.with_terms(terms[:term] + terms[term + 1 :]), f"Without {title}"
    if fixed:
        at, factor = fixed[0].strip(), fixed[1]
        before = options.fixed if isinstance(options.fixed, dict) else {}
        terms[term] = text, replace(options, fixed=before | {at: factor})
        return spec.with_terms(terms), f"{title} {at} fixed at {formatting.quantity(factor)}"
    if order not in _WAYS:
        raise AppraisalError("Choose which way the table may go.")
    terms[term] = text, replace(options, order=order)  # type: ignore[arg-type]
    return spec.with_terms(terms), f"{title} {_WAYS[order]}"
