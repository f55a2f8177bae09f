"""One-click changes to a table. Each returns the next model's specification, and a name for it."""

from dataclasses import replace
from typing import Any

from appraisal import formatting
from appraisal.approaches.market.model import MarketModel
from appraisal.approaches.market.variables import TableRole
from appraisal.errors import AppraisalError
from appraisal.formula.terms import parse_term
from appraisal.specification import Specification

_DIRECTION_WORDS = {"rising": "never falls", "falling": "never rises", "free": "goes either way"}


def find_table_term(model: MarketModel, table_index: int) -> int | None:
    """Return the index of the term behind a table, or None for a table that the model added."""
    if table_index not in model.table_indices(TableRole.PROPERTY, TableRole.NEIGHBORHOOD):
        return None
    node = model.tables[table_index].variable.node
    nodes = [parse_term(text).nodes[0] for text in model.specification.terms]
    return nodes.index(node) if node in nodes else None


def drop_table(spec: Specification, term: int) -> tuple[Specification, str]:
    terms = spec.terms_with_options
    text, _ = terms.pop(term)
    return spec.with_terms(terms), f"Without {parse_term(text).label}"


def fix_table_factor(
    spec: Specification, term: int, level: str, factor: float
) -> tuple[Specification, str]:
    options = spec.term_options(term)
    fixed = options.fixed if isinstance(options.fixed, dict) else {}
    description = f"{level} fixed at {formatting.quantity(factor)}"
    return _change_options(spec, term, description, fixed=fixed | {level: factor})


def set_table_direction(spec: Specification, term: int, order: str) -> tuple[Specification, str]:
    if order not in _DIRECTION_WORDS:
        raise AppraisalError("Choose which way the table may go.")
    return _change_options(spec, term, _DIRECTION_WORDS[order], order=order)


def _change_options(
    spec: Specification, term: int, description: str, **changes: Any
) -> tuple[Specification, str]:
    text, options = spec.terms_with_options[term]
    changed = spec.with_term(term, text, replace(options, **changes))
    return changed, f"{parse_term(text).label} {description}"
