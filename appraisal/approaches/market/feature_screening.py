"""Which of a wide file's columns say anything about value.

Fitting all the tables at once takes time as the square of their lines, and an office's file is
mostly columns that no buyer pays for. Fitting one table at a time finds those cheaply.
"""

import numpy as np

from appraisal.approaches.market.characteristics import characteristics_of
from appraisal.approaches.market.posterior import FIRST_VARIANCES, Part
from appraisal.approaches.market.priors import one_way_roots
from appraisal.approaches.market.spatial_terms import Ground
from appraisal.arrays import FloatArray
from appraisal.formula.term_options import TermOptions
from appraisal.formula.terms import parse_term
from appraisal.sales.selection import Selection
from appraisal.specification import Specification

_FEWEST_IDLE = 30  # leaving out fewer would cost a little accuracy, and save no time
_FEWEST_SALES, _MOST_SALES = 10_000, 100_000
_SWEEPS = 4
_SCALES = np.array([1e-3, 1e-2, 0.1, 1, 10, 100])[:, None]  # of a table's usual variance
_ENOUGH = 2  # twice the log of the Bayes factor
_OUTLYING = 3


def sifted(sales: Selection, spec: Specification) -> tuple[Specification, list[str]]:
    """Without the columns that say nothing; and their titles. One with an option always stays."""
    if len(spec.terms) <= _FEWEST_IDLE or len(sales) < _FEWEST_SALES:
        return spec, []
    some = sales.take(np.arange(0, len(sales), -(-len(sales) // _MOST_SALES)))
    listed = characteristics_of(spec, scope := some.scope())
    parts = [Part(each.position, one_way_roots(each.variable)) for each in listed]
    evidence = _evidence([*Ground(spec, scope, listed).parts, *parts], np.log(some.price))
    idle = {
        each.variable.node: each.variable.title
        for each, part in zip(listed, parts, strict=True)
        if each.variable.role == "property" and each.options == TermOptions()
        if evidence[part] < _ENOUGH
    }
    if not _FEWEST_IDLE <= len(idle) < len(spec.terms):
        return spec, []
    kept = [term for term in spec.terms_with_options if parse_term(term[0]).nodes[0] not in idle]
    return spec.with_terms(kept), list(idle.values())


def _evidence(parts: list[Part], y: FloatArray) -> dict[Part, float]:
    """For each table, in what the others leave. Its shapes are taken as independent."""
    left, evidence = y - np.median(y), {}
    unknowns = {part: np.zeros(part.root.shape[1]) for part in parts}
    sales = {part: part.position.totals(len(part.root)) @ part.root**2 for part in parts}
    tried = {
        part: _SCALES * [FIRST_VARIANCES[kind] for kind, size in part.groups for _ in range(size)]
        for part in parts
    }
    for _ in range(_SWEEPS):
        reach = _OUTLYING * max(1.4826 * float(np.median(np.abs(left))), 0.01)
        noise = max(float(left.clip(-reach, reach).var()), 1e-4)
        for part, variances in tried.items():
            misses = left.clip(-reach, reach)
            pulls = part.position.totals(len(part.root), misses - misses.mean()) @ part.root
            pulls = (pulls + sales[part] * unknowns[part]) / noise
            precision = sales[part] / noise + 1 / variances
            found = (pulls**2 / precision - np.log(precision * variances)).sum(axis=1)
            evidence[part], best = float(found.max()), pulls / precision[found.argmax()]
            left -= part.position.look(part.root @ (best - unknowns[part]))
            unknowns[part] = best
        left -= np.median(left)
    return evidence
