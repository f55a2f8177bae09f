"""Drop the uninformative columns of a wide file before the joint fit.

The joint fit takes time as the square of the tables' size, and most of an office's columns do not
affect price. Backfitting one table at a time finds those cheaply. Each table is scored on its
winsorized partial residuals, treating its basis functions as orthogonal, at the best of six priors:

    evidence = 2 ln(Bayes factor) = Σ scores² / precision − ln(precision × prior_variance)
"""

import numpy as np

from appraisal.approaches.market.features import build_features
from appraisal.approaches.market.posterior import SmoothTerm
from appraisal.approaches.market.priors import one_way_bases
from appraisal.approaches.market.residual_model import MAD_TO_SD
from appraisal.approaches.market.spatial_terms import SpatialTerms
from appraisal.approaches.market.variables import TableRole
from appraisal.arrays import FloatArray
from appraisal.formula.term_options import TermOptions
from appraisal.formula.terms import parse_term
from appraisal.sales.selection import SelectedSales
from appraisal.specification import Specification

_MIN_DROPPED = 30  # dropping fewer would cost a little accuracy, and save no time
_MIN_SALES = 10_000  # with fewer, weak effects would be lost
_MAX_SALES = 100_000  # more are sampled
_SWEEPS = 4
_VARIANCE_MULTIPLES = np.array([1e-3, 1e-2, 0.1, 1, 10, 100])[:, None]  # of the initial ones
_MIN_EVIDENCE = 2  # a Bayes factor of e
_WINSOR_SDS = 3


def screen_features(sales: SelectedSales, spec: Specification) -> tuple[Specification, list[str]]:
    """Return the specification without its uninformative terms, and their titles."""
    if len(spec.terms) <= _MIN_DROPPED or len(sales) < _MIN_SALES:
        return spec, []
    sample = sales.take(np.arange(0, len(sales), -(-len(sales) // _MAX_SALES)))
    evaluator = sample.evaluator()
    features = build_features(spec, evaluator)
    terms = {
        feature: SmoothTerm(feature.slot_weights, one_way_bases(feature.variable))
        for feature in features
    }
    spatial_terms = SpatialTerms(spec, evaluator, features).terms
    evidence = _backfit_evidence([*spatial_terms, *terms.values()], np.log(sample.adjusted_price))
    dropped = {}
    for feature, term in terms.items():
        can_drop = feature.variable.role is TableRole.PROPERTY and feature.options == TermOptions()
        if can_drop and evidence[term] < _MIN_EVIDENCE:
            dropped[feature.variable.node] = feature.variable.title
    if not _MIN_DROPPED <= len(dropped) < len(spec.terms):
        return spec, []
    rest = [term for term in spec.terms_with_options if parse_term(term[0]).nodes[0] not in dropped]
    return spec.with_terms(rest), list(dropped.values())


def _backfit_evidence(terms: list[SmoothTerm], y: FloatArray) -> dict[SmoothTerm, float]:
    residuals = y - np.median(y)
    evidence = {}
    coefficients = {term: np.zeros(term.basis.shape[1]) for term in terms}
    # Each basis function's sum of squares over the sales, as if every sale were at a knot.
    squares = {
        term: term.slot_weights.sum_by_slot(len(term.basis)) @ term.basis**2 for term in terms
    }
    for _ in range(_SWEEPS):
        # The floors keep the noise at 1% or more.
        limit = _WINSOR_SDS * max(MAD_TO_SD * float(np.median(np.abs(residuals))), 0.01)
        noise = max(float(residuals.clip(-limit, limit).var()), 1e-4)
        for term in terms:
            _, sizes, initial_variances = zip(*term.penalties, strict=True)
            prior_variance = _VARIANCE_MULTIPLES * np.repeat(initial_variances, sizes)
            winsorized = residuals.clip(-limit, limit)
            totals = term.slot_weights.sum_by_slot(len(term.basis), winsorized - winsorized.mean())
            scores = (totals @ term.basis + squares[term] * coefficients[term]) / noise
            precision = squares[term] / noise + 1 / prior_variance
            by_multiple = (scores**2 / precision - np.log(precision * prior_variance)).sum(axis=1)
            evidence[term] = float(by_multiple.max())
            updated = scores / precision[by_multiple.argmax()]
            residuals -= term.by_sale(term.effects(updated - coefficients[term]))
            coefficients[term] = updated
        residuals -= np.median(residuals)
    return evidence
