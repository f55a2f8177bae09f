"""Rates that the appraiser fixes, bounds or puts in order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from appraisal import formatting
from appraisal.approaches.regression.hybrid_parts import FACTOR_PARTS
from appraisal.approaches.regression.matrix import term_offsets
from appraisal.errors import AppraisalError, error_context
from appraisal.formula.terms import OTHER_LEVEL, ModelTerm, find_level
from appraisal.specification import Specification

MIN_HYBRID_FACTOR = 0.05


@dataclass(frozen=True)
class RateConstraint:
    """The inequality Σ weight × rate ≥ bound."""

    weights: dict[int, float]  # by column of the design matrix
    bound: float


def is_factor(spec: Specification, term: ModelTerm) -> bool:
    """Return whether the term multiplies the value, so that its rate is a logarithm."""
    return term.part in FACTOR_PARTS if term.part else spec.response.is_log


def free_levels(term: ModelTerm) -> list[int]:
    """Return the term's levels whose rates are to be estimated: not the base, and not fixed."""
    return [i for i in range(len(term.sale_counts)) if i != term.base and i not in term.fixed]


def _to_rate(spec: Specification, term: ModelTerm, stated: float) -> float:
    """Convert a figure in the specification, where a factor is a multiplier, to a coefficient."""
    if not is_factor(spec, term) or term.is_log:
        return stated
    if stated <= 0:
        raise AppraisalError("It is a factor, so its limits are multipliers, such as 1.05.")
    return float(np.log(stated))


def _find_level(term: ModelTerm, name: str) -> int:
    """Return the position of a level, or of the one that it was merged into, or else -1."""
    position = find_level(name, [*term.levels, *term.merged])
    return [*range(len(term.levels)), *term.merged.values()][position] if position >= 0 else -1


def stated_rates(spec: Specification, term: ModelTerm) -> dict[int, float]:
    """Return the rates that the specification fixes for a term, by the level's position."""
    fixed = spec.term_options(term.spec_index).fixed
    if fixed is None:
        return {}
    with error_context(f"term {spec.terms[term.spec_index]}"):
        if not isinstance(fixed, dict):
            return dict.fromkeys(free_levels(term), _to_rate(spec, term, float(fixed)))
        if not term.levels:
            raise AppraisalError("It has no levels, so it is fixed at one number.")
        rates = {_find_level(term, name): _to_rate(spec, term, n) for name, n in fixed.items()}
        if term.base is not None and rates.pop(term.base, 0):
            raise AppraisalError(
                f"{term.levels[term.base]} is its base level, which the others are measured "
                "from. Choose another base."
            )
        return rates


def rate_constraints(spec: Specification, terms: Sequence[ModelTerm]) -> list[RateConstraint]:
    """Return the bounds and orderings of all the terms."""
    constraints: list[RateConstraint] = []
    for start, term in zip(term_offsets(terms), terms, strict=False):
        with error_context(f"term {spec.terms[term.spec_index]}"):
            constraints += [*_bounds(spec, term, start), *_ordering(spec, term, start)]
    return constraints


def _bounds(spec: Specification, term: ModelTerm, start: int) -> Iterator[RateConstraint]:
    options = spec.term_options(term.spec_index)
    lower = options.minimum
    if lower is None and term.is_binary and term.part in FACTOR_PARTS:
        # Where the other amounts already exceed a level's prices, its factor would fall forever.
        lower = MIN_HYBRID_FACTOR
    for sign, bound in ((1, lower), (-1, options.maximum)):
        if bound is not None:
            for level in free_levels(term):
                yield RateConstraint({start + level: sign}, sign * _to_rate(spec, term, bound))


def _ordering(spec: Specification, term: ModelTerm, start: int) -> Iterator[RateConstraint]:
    options = spec.term_options(term.spec_index)
    sign = -1.0 if options.order == "falling" else 1
    if options.is_ordered and not term.levels:
        yield RateConstraint({start: sign}, 0)
    elif options.is_ordered:
        names = options.levels or term.levels
        listed = [_find_level(term, name) for name in names if name != OTHER_LEVEL]
        if options.levels and max(listed) < 0:
            sold = formatting.comma_list(term.levels)
            raise AppraisalError(f"None of the levels to order occurs among {sold}.")
        known = [i for i in dict.fromkeys(listed) if i >= 0]
        levels = [i for i in known if term.sale_counts[i] or i in term.fixed]
        for lower, higher in pairwise(levels):
            yield RateConstraint({start + higher: sign, start + lower: -sign}, 0)
