"""What to try next: unused columns and other shapes, ranked by their gain in held-out COD."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from appraisal.approaches.characteristics import candidate_columns
from appraisal.approaches.regression.folds import cross_validate_regression
from appraisal.approaches.regression.splines import expand_terms
from appraisal.arrays import FloatArray
from appraisal.diagnostics.changes import SpecificationChange, merge_thin_levels, to_multiplicative
from appraisal.diagnostics.context import DiagnosticContext
from appraisal.diagnostics.term_findings import MAX_GRADES, is_numeric_code
from appraisal.dictionary.meanings import FLOOR_AREAS, SIZES, Meaning
from appraisal.errors import AppraisalError
from appraisal.formula.flags import NO_RESULT, flagged
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import Call, Name, columns_in, parse_syntax, quote_column, unparse
from appraisal.formula.terms import build_term, evaluate_term, parse_term
from appraisal.ratios.statistics import ratio_statistics
from appraisal.specification import Specification
from appraisal.tables.column import Column
from appraisal.tables.names import name_key
from appraisal.tables.numbers import format_plain_number

_MAX_CROSS_VALIDATED = 8
_MAX_CROSS_VALIDATED_WITH_GROUPS = 3  # each takes five fits of every group
_MAX_LEVELS = 500
_MIN_GAIN = 0.01


@dataclass(frozen=True)
class ModelSuggestion:
    """A next model, with its held-out COD and how much lower that is than the current one."""

    change: SpecificationChange
    cod: float
    gain: float


@dataclass(frozen=True)
class _CandidateModel:
    label: str
    spec: Specification
    new_term: str


def suggest_next_models(context: DiagnosticContext) -> list[ModelSuggestion]:
    """Screen candidates by a quick test on the residuals, and cross-validate the most promising."""
    if context.run.results.cross_validated is None or not context.is_regression:
        return []
    candidates = [*_unused_columns(context), *_other_shapes(context)]
    scores = [(_screening_score(context, c.new_term), i) for i, c in enumerate(candidates)]
    limit = _MAX_CROSS_VALIDATED_WITH_GROUPS if context.spec.group_by else _MAX_CROSS_VALIDATED
    finalists = [candidates[i] for score, i in sorted(scores, reverse=True)[:limit] if score > 0]
    if multiplicative := to_multiplicative(context.spec, context.equation):
        finalists.append(_CandidateModel("Use the multiplicative form", multiplicative, ""))
    current = _held_out_values(context, context.spec)
    prices = context.subsample.adjusted_price
    suggestions = []
    for candidate in finalists:
        with suppress(AppraisalError):
            values = _held_out_values(context, candidate.spec)
            valued = ~np.isnan(values + current)  # by both models
            if valued.sum() >= 0.9 * np.isfinite(current).sum() > 0:
                cod = ratio_statistics(values[valued], prices[valued]).cod
                gain = ratio_statistics(current[valued], prices[valued]).cod - cod
                change = SpecificationChange.from_specification(candidate.spec, candidate.label)
                suggestions.append(ModelSuggestion(change, cod, gain))
    return sorted((s for s in suggestions if s.gain >= _MIN_GAIN), key=lambda s: -s.gain)


def _held_out_values(context: DiagnosticContext, spec: Specification) -> FloatArray:
    """Cross-validate without robust fitting or a new time trend, which ranks alike and faster."""
    sales = replace(context.subsample, time_index=None)  # its prices are already adjusted
    return cross_validate_regression(sales, replace(spec, time=None, robust=False))


def _screening_score(context: DiagnosticContext, new_term: str) -> float:
    """Return the share of the RSS that the term would remove, or 0 if some sale lacks it."""
    sales = context.subsample
    evaluator = sales.evaluator()
    terms = []
    try:
        spec = replace(context.spec, terms=(new_term,), options=())
        for _, text, _ in expand_terms(spec, evaluator, sales.adjusted_price, None):
            values = evaluate_term(parse_term(text), evaluator)
            if flagged(values.flags, len(sales), *NO_RESULT).any():
                return 0
            term = build_term(text, values)
            terms.append((term.encode(values), len(term.sale_counts)))
    except AppraisalError:
        return 0
    return context.added_variable_test(terms)[0]


def _unused_columns(context: DiagnosticContext) -> Iterator[_CandidateModel]:
    spec, sales = context.spec, context.subsample
    nodes = context.run.model.nodes()
    nodes += [parse_expression(text) for text in (spec.price, spec.date, *spec.id) if text]
    used = {name_key(name) for node in nodes for name in columns_in(node)}
    for candidate in candidate_columns(sales, context.dictionary, spec.edits):
        if candidate.objection or name_key(candidate.column) in used:
            continue
        with suppress(AppraisalError):
            if text := _term_for_column(sales.table.column(candidate.column), context):
                suffix = " as binaries" if parse_term(text).category else ""
                label = f"Add {candidate.column}{suffix}"
                yield _CandidateModel(label, spec.with_added_term(text), text)
    trend = "months_ago()"
    if spec.date and not spec.time and trend not in spec.terms:
        yield _CandidateModel("Add a time trend", spec.with_added_term(trend), trend)


def _term_for_column(column: Column, context: DiagnosticContext) -> str | None:
    """Return the usual term for a column, with its blanks filled, or None if it is unsuitable."""
    spec, definition = context.spec, context.dictionary[column.name]
    expression = quote_column(column.name)
    blank = column.blank()
    if column.kind == "date" or blank.mean() > 0.995:
        return None
    if column.kind == "text" or is_numeric_code(definition, column.values[~blank]):
        if len(column.text.unique()) > min(_MAX_LEVELS, len(column) / 10):
            return None
        return merge_thin_levels(f"coalesce({expression}, 'None')" if blank.any() else expression)
    known = column.numbers()[~np.isnan(column.values)]
    if blank.any():
        expression = f"coalesce({expression}, {format_plain_number(float(np.median(known)))})"
    if definition.meaning is Meaning.YEAR_BUILT and spec.date:
        return f"age({expression})"
    if spec.response.is_log and definition.meaning in SIZES and known.min() > 0:
        return f"ln({expression})"
    return expression


def _other_shapes(context: DiagnosticContext) -> Iterator[_CandidateModel]:
    """Yield each plain numeric term as a curve or binaries, and a building's size by grade."""
    spec = context.spec
    categories = [term.parsed.category for term in context.equation.terms]
    names = [by for by in categories if isinstance(by, Name)]
    grades = [by for by in names if context.dictionary[by.name].meaning is Meaning.GRADE]
    for term, quantities in context.term_quantities():
        node = term.parsed.quantity
        is_constrained = spec.term_options(term.spec_index).is_constrained
        if node is None or term.levels or term.is_binary or is_constrained:
            continue
        if term.text != unparse(parse_syntax(spec.terms[term.spec_index])):
            continue  # it is already a curve or a power
        replacements = {}
        if len(np.unique(quantities)) > MAX_GRADES:
            replacements[f"Fit a curve to {term.title}"] = f"curve({unparse(node)})"
        elif isinstance(node, Name):
            replacements[f"Use {term.title} as binaries"] = merge_thin_levels(unparse(node))
        name = node.name if isinstance(node, Name) else ""
        if grades and name and context.dictionary[name].meaning in FLOOR_AREAS:
            text = merge_thin_levels(unparse(Call("rate", (node,), (("by", grades[0]),))))
            replacements[f"Give {term.title} a rate for each {grades[0].name}"] = text
        for label, text in replacements.items():
            yield _CandidateModel(label, spec.with_term(term.spec_index, text), text)
