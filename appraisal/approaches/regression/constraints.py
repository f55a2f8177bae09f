"""Rates that the appraiser fixes, bounds or puts in order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from appraisal import formatting
from appraisal.approaches.regression.matrix import first_slots
from appraisal.arrays import FloatArray, IntArray
from appraisal.errors import AppraisalError, error_context
from appraisal.formula.term_options import TermOptions
from appraisal.formula.terms import OTHER, Term, slot_of
from appraisal.specification import Specification

LEAST_FACTOR = 0.05


@dataclass(frozen=True)
class Limit:
    """The weighted sum of these slots' rates is at least the floor."""

    weights: dict[int, float]
    floor: float


def is_factor(spec: Specification, term: Term) -> bool:
    """Whether the term multiplies the value, so that its rate is a logarithm."""
    return term.part.endswith("factor") if term.part else spec.response.logged


def _rate(spec: Specification, term: Term, stated: float) -> float:
    if not is_factor(spec, term) or term.is_log:
        return stated
    if stated <= 0:
        raise AppraisalError("It is a factor, so its limits are multipliers, such as 1.05.")
    return float(np.log(stated))


def _slot(term: Term, level: str) -> int:
    at = slot_of(level, [*term.levels, *term.merged])
    return [*range(len(term.levels)), *term.merged.values()][at] if at >= 0 else -1


def fixed_rates(spec: Specification, term: Term) -> dict[int, float]:
    with error_context(f"term {spec.terms[term.source]}"):
        match spec.options_of(term.source).fixed:
            case None:
                return {}
            case dict() if not term.levels:
                raise AppraisalError("It has no levels, so it is fixed at one number.")
            case dict(by_level):
                rates = {_slot(term, level): _rate(spec, term, n) for level, n in by_level.items()}
                if term.base is not None and rates.pop(term.base, 0):
                    raise AppraisalError(
                        f"{term.levels[term.base]} is its base level, which the others are "
                        "measured from. Choose another base."
                    )
                return rates
            case stated:
                slots = (at for at in range(len(term.sales)) if at != term.base)
                return dict.fromkeys(slots, _rate(spec, term, float(stated)))


def limits_of(spec: Specification, terms: Sequence[Term]) -> list[Limit]:
    limits = []
    for start, term in zip(first_slots(terms), terms, strict=False):
        with error_context(f"term {spec.terms[term.source]}"):
            for weights, floor in _limits(spec, term, spec.options_of(term.source)):
                limits.append(Limit({start + at: weight for at, weight in weights.items()}, floor))
    return limits


def _limits(
    spec: Specification, term: Term, options: TermOptions
) -> Iterator[tuple[dict[int, float], float]]:
    # Where the other amounts already exceed a level's prices, its factor would sink for ever.
    floored = options.least is None and term.binary and bool(term.part) and is_factor(spec, term)
    for sign, stated in ((1, LEAST_FACTOR if floored else options.least), (-1, options.most)):
        for at in range(len(term.sales)) if stated is not None else ():
            if at != term.base and at not in term.fixed:
                yield {at: sign}, sign * _rate(spec, term, stated or 0)
    direction = -1.0 if options.order == "falling" else 1
    if options.ordered and not term.levels:
        yield {0: direction}, 0
    elif options.ordered:
        listed = [_slot(term, level) for level in options.levels or term.levels if level != OTHER]
        slots = [
            at for at in dict.fromkeys(listed) if at >= 0 and (term.sales[at] or at in term.fixed)
        ]
        if options.levels and max(listed) < 0:
            raise AppraisalError(
                f"None of the levels to order occurs among {formatting.comma_list(term.levels)}."
            )
        yield from (
            ({higher: direction, lower: -direction}, 0) for lower, higher in pairwise(slots)
        )


def limit_rows(
    limits: Sequence[Limit], slots: IntArray, known: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The limits as rows over the slots being estimated, given the other slots' rates."""
    rows = np.zeros((len(limits), len(known)))
    for row, limit in zip(rows, limits, strict=True):
        row[list(limit.weights)] = list(limit.weights.values())
    others = known.copy()
    others[slots] = 0
    floors = np.array([limit.floor for limit in limits]) - rows @ others
    estimated = np.any(rows[:, slots] != 0, axis=1)
    return rows[np.ix_(estimated, slots)], floors[estimated]
