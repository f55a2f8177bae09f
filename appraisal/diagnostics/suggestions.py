"""What to try next: unused columns and other shapes, ranked by their gain on held-out sales."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from appraisal.approaches import cross_validation
from appraisal.approaches.characteristics import offers
from appraisal.approaches.regression.design import make_design
from appraisal.approaches.regression.splines import concrete_terms
from appraisal.arrays import FloatArray
from appraisal.diagnostics.changes import Change, adding, in_percentages, merging, replacing
from appraisal.diagnostics.context import Probe
from appraisal.diagnostics.term_findings import is_code
from appraisal.errors import AppraisalError
from appraisal.formula.flags import NO_RESULT, flagged
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import Call, Name, columns_in, label, parse, reference, show
from appraisal.formula.terms import Placement, learn_term, parse_term, read_term
from appraisal.ratios.statistics import ratio_statistics
from appraisal.specification import Specification
from appraisal.tables.column import Column
from appraisal.tables.names import name_key, suggests
from appraisal.tables.numbers import plain_number

_TRIED = 8  # cross-validated, of all that are looked at
_TRIED_BY_GROUP = 3  # each takes five fits of every group
_MOST_LEVELS = 500
_LEAST_GAIN = 0.01


@dataclass(frozen=True)
class Suggestion:
    change: Change
    cod: float  # held out
    gain: float


@dataclass(frozen=True)
class _Idea:
    label: str
    specification: Specification
    term: str  # what is new in it


def suggest_next(probe: Probe) -> list[Suggestion]:
    """A quick test on the residuals picks the likeliest; cross-validation then ranks those."""
    if probe.run.results.cross_validated is None or not probe.is_regression:
        return []
    ideas = [*_new_columns(probe), *_new_shapes(probe)]
    promise = [(_promise(probe, idea), at) for at, idea in enumerate(ideas)]
    tried = _TRIED_BY_GROUP if probe.spec.group_by else _TRIED
    chosen = [ideas[at] for share, at in sorted(promise, reverse=True)[:tried] if share > 0]
    if percentages := in_percentages(probe.spec, probe.equation):
        chosen.append(_Idea("Use the multiplicative form", percentages, ""))
    now, prices, found = _held_out(probe, probe.spec), probe.some.price, []
    for idea in chosen:
        with suppress(AppraisalError):
            values = _held_out(probe, idea.specification)
            if (both := ~np.isnan(values + now)).sum() >= 0.9 * np.isfinite(now).sum() > 0:
                before, after = (ratio_statistics(v[both], prices[both]).cod for v in (now, values))
                found.append(
                    Suggestion(Change.to(idea.specification, idea.label), after, before - after)
                )
    return sorted((each for each in found if each.gain >= _LEAST_GAIN), key=lambda each: -each.gain)


def _held_out(probe: Probe, spec: Specification) -> FloatArray:
    """Plain fits on prices that are already adjusted: they rank the ideas alike, and sooner."""
    spec, sales = replace(spec, time=None, robust=False), probe.some
    sales = replace(sales, index=None)
    folds = cross_validation.folds_of(sales)
    shared = cross_validation.shared_design(make_design(sales, spec), folds)
    return cross_validation.cross_validate(sales, spec, folds, shared)


def _promise(probe: Probe, idea: _Idea) -> float:
    scope, columns = probe.some.scope(), []
    try:
        for _, text, _ in concrete_terms(
            replace(probe.spec, terms=(idea.term,), options=()), scope, probe.some.price, None
        ):
            reading = read_term(parse_term(text), scope)
            if flagged(reading.flags, len(probe.some), *NO_RESULT).any():
                return 0
            term = learn_term(text, reading)
            columns.append((term.place(reading), len(term.sales)))
    except AppraisalError:
        return 0
    return probe.test(*columns)[0]


def _new_columns(probe: Probe) -> Iterator[_Idea]:
    spec, given = probe.spec, (probe.spec.price, probe.spec.date, *probe.spec.id)
    nodes = [*probe.run.model.nodes(), *map(parse_expression, filter(None, given))]
    taken = {name_key(name) for node in nodes for name in columns_in(node)}
    roles = replace(probe.roles, price=next(iter(columns_in(spec.response.price)), ""))
    for offer in offers(probe.some, roles, spec.edits):
        if not offer.against and name_key(offer.column) not in taken:
            with suppress(AppraisalError):
                if text := _first_use(probe.some.table.column(offer.column), spec):
                    title = f"Add {offer.column}{' as binaries' * text.startswith('category(')}"
                    yield _Idea(title, adding(spec, text), text)
    if spec.date and not spec.time and "months_ago()" not in spec.terms:
        yield _Idea("Add a time trend", adding(spec, "months_ago()"), "months_ago()")


def _first_use(column: Column, spec: Specification) -> str:
    name, blank = reference(column.name), column.blank()
    if column.kind == "date" or blank.mean() > 0.995:
        return ""
    if column.kind == "text" or is_code(column.name, Placement(None, column.values[~blank])):
        few = len(column.text.unique()) <= min(_MOST_LEVELS, len(column) / 10)
        return merging(f"coalesce({name}, 'None')" if blank.any() else name) if few else ""
    known = column.numbers()[~np.isnan(column.values)]
    if blank.any():
        name = f"coalesce({name}, {plain_number(float(np.median(known)))})"
    if suggests(column.name, "year built") and spec.date:
        return f"age({name})"
    return (
        f"ln({name})"
        if spec.response.logged and suggests(column.name, "size") and known.min() > 0
        else name
    )


def _new_shapes(probe: Probe) -> Iterator[_Idea]:
    spec = probe.spec
    graded = [
        t.shape.by
        for t in probe.equation.terms
        if isinstance(t.shape.by, Name) and suggests(t.shape.by.name, "grade")
    ]
    for term, placed in zip(probe.equation.terms, probe.matrix.placements[1:], strict=True):
        node, at = term.shape.quantity, term.source
        if (
            node is None
            or term.levels
            or term.binary
            or term.text != show(parse(spec.terms[at]))
            or spec.options_of(at).constrained
        ):
            continue
        if len(np.unique(placed.quantity)) > 15:
            text = f"curve({show(node)})"
            yield _Idea(f"Let {term.title} bend", replacing(spec, at, text), text)
        elif isinstance(node, Name):
            text = merging(show(node))
            yield _Idea(f"Use {term.title} as binaries", replacing(spec, at, text), text)
        if (
            isinstance(node, Name)
            and graded
            and suggests(node.name, "size")
            and not suggests(node.name, "land")
        ):
            text = merging(show(Call("rate", (node,), (("by", graded[0]),))))
            yield _Idea(
                f"Give {term.title} a rate for each {label(graded[0])}",
                replacing(spec, at, text),
                text,
            )
