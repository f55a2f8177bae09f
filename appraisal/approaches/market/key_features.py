"""The features with the largest effects, which drive interactions, noise and similarity."""

import numpy as np

from appraisal.approaches.market.features import MarketFeature
from appraisal.approaches.market.posterior import SmoothTerm
from appraisal.approaches.market.priors import margin_basis, standardized_knots, weighted_z_scores
from appraisal.approaches.market.scales import is_area_or_rating
from appraisal.approaches.market.variables import TableRole
from appraisal.arrays import FloatArray

_MAX_KEY_FEATURES = 12
_MAX_SIMILARITY_FEATURES = 8
_MAX_MARGIN_LEVELS = 40
_NOISE_RANK = 2  # the basis functions of each margin that predict the noise


class KeyFeatures:
    """The leading features by the size of their effects in a first fit, with z-scores by slot."""

    def __init__(self, effects: dict[MarketFeature, FloatArray]) -> None:
        def importance(feature: MarketFeature) -> float:
            by_sale = feature.by_sale(effects[feature])
            return float(by_sale.std() + np.abs(by_sale - np.median(by_sale)).mean())

        ranked = [feature for feature in effects if feature.variable.role is TableRole.PROPERTY]
        ranked.sort(key=importance, reverse=True)
        time = [feature for feature in effects if feature.variable.role is TableRole.TIME]
        leading = ranked[:_MAX_KEY_FEATURES]
        self.scores = {feature: _z_scores(feature, effects[feature]) for feature in leading}
        self.margins: dict[MarketFeature, SmoothTerm] = {}
        self.effect_sds: dict[SmoothTerm, float] = {}  # of each margin's main effect
        for feature in leading + time:
            self.add_margin(feature, effects[feature])
        matched = [*filter(_can_match_on, ranked)][:_MAX_SIMILARITY_FEATURES] + time
        # In the order of the tables, which is how the model builds a parcel's point.
        matched.sort(key=list(effects).index)
        self.similarity = {feature: _z_scores(feature, effects[feature]) for feature in matched}

    def add_margin(self, feature: MarketFeature, effects: FloatArray) -> None:
        """Let the feature enter interactions, unless it has stated factors or too many levels."""
        variable = feature.variable
        is_large_category = not variable.knots and len(variable.levels) > _MAX_MARGIN_LEVELS
        if feature.has_stated_factors or is_large_category:
            return
        basis = margin_basis(variable, _z_scores(feature, effects))
        if basis.shape[1]:
            self.margins[feature] = SmoothTerm(feature.slot_weights, [("interaction", basis)])
            self.effect_sds[self.margins[feature]] = float(feature.by_sale(effects).std())

    def noise_bases(self) -> dict[MarketFeature, FloatArray]:
        return {feature: margin.basis[:, :_NOISE_RANK] for feature, margin in self.margins.items()}


def _z_scores(feature: MarketFeature, effects: FloatArray) -> FloatArray:
    """Return each slot's z-score: that of its knot, or for a category that of its effect."""
    if feature.variable.knots:
        return np.append(standardized_knots(feature.variable), [0, 0]).clip(-4, 4)
    return weighted_z_scores(effects, np.array(feature.variable.sale_counts)).clip(-4, 4)


def _can_match_on(feature: MarketFeature) -> bool:
    """Return False for a constrained feature, since other comparables could undo its constraint."""
    must_rise = feature.variable.direction and is_area_or_rating(feature.variable, feature.meaning)
    return not (must_rise or feature.has_stated_factors or feature.options.is_ordered)
