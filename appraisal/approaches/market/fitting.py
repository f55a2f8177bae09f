"""Fit a market model in three stages: location, then the characteristics, then the subtotal.

Each stage fits its terms to what the earlier stages left of y = ln(price), and the residual model
is updated between fits (feasible generalized least squares).
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa

from appraisal import formatting
from appraisal.approaches.market.comparables import (
    MIN_SUBTOTAL_SLOPE,
    RESIDUAL_COLUMN,
    SUBTOTAL_UNIT,
    SURROUNDINGS_COLUMN,
    ComparableSales,
    search_points,
)
from appraisal.approaches.market.constraints import MonotonicConstraint, apply_constraints
from appraisal.approaches.market.effects import FittedEffects
from appraisal.approaches.market.equity import choose_equity_exponent
from appraisal.approaches.market.feature_screening import screen_features
from appraisal.approaches.market.features import MarketFeature, build_features, spline_feature
from appraisal.approaches.market.interactions import select_interactions
from appraisal.approaches.market.key_features import KeyFeatures
from appraisal.approaches.market.model import MarketModel
from appraisal.approaches.market.posterior import (
    InteractionTerm,
    ModelTerm,
    Posterior,
    PriorVariances,
    SmoothTerm,
    fit_terms,
)
from appraisal.approaches.market.priors import one_way_bases
from appraisal.approaches.market.residual_model import ResidualModel
from appraisal.approaches.market.scales import is_numbered_rating
from appraisal.approaches.market.spatial_terms import SpatialTerms
from appraisal.approaches.market.tables import time_table_as_index
from appraisal.approaches.market.variables import LOCATION_ROLES, TableRole, TableVariable
from appraisal.approaches.sales_used import build_sales_basis
from appraisal.arrays import FloatArray
from appraisal.progress import Progress, no_progress
from appraisal.sales.selection import SelectedSales
from appraisal.specification import Specification
from appraisal.tables.dates import day_to_date

_MAX_INTERACTIONS = 30
_SALES_PER_INTERACTION = 40  # fewer sales get fewer candidates
_MIN_INTERACTION_EDF = 0.7  # one that shrinks below this is dropped
_SUBTOTAL_INTERACTIONS = 2  # with characteristics that have no direction
_KERNEL_INFLATION = 1.7  # the tables absorb some of the shared residual, so REML finds too little
_MAX_BIAS_CORRECTION = 0.05
_REVERSED_RATING_T = -2.5  # a slope's t below this shows that 1 is the best grade
_NOTABLE_CONSTRAINT_SD = 0.03  # a direction that moves the sales' effects this much gets a note


class MarketFit:
    """One fit. Constructing it runs every stage, and leaves the result in `model`."""

    def __init__(
        self, sales: SelectedSales, spec: Specification, progress: Progress = no_progress
    ) -> None:
        self.y = np.log(sales.adjusted_price)
        self.effects = FittedEffects(float(np.median(self.y)), len(sales))
        self.notes: list[str] = []
        self.edf: dict[ModelTerm, float] = {}
        self._terms: dict[MarketFeature, SmoothTerm] = {}
        self._directions: dict[MarketFeature, int] = {}
        self._prior_variances: PriorVariances = {}
        self._key_features = KeyFeatures({})
        screened, dropped = screen_features(sales, spec)
        if dropped:
            self.notes.append(
                f"The model skipped {formatting.pluralize(len(dropped), 'column')} with no effect "
                f"on price: {formatting.comma_list(dropped, 12)}. To use one anyway, set its "
                "direction in Refine."
            )
        for feature in build_features(screened, sales.evaluator()):
            self._add_feature(feature)
        self.spatial = SpatialTerms(spec, sales.evaluator(), list(self._terms))
        order = np.arange(len(sales))
        if self.spatial.neighborhoods:  # a block of sales then uses few of the design's columns
            order = np.argsort(self.spatial.neighborhoods.slots[0], kind="stable")
        # The first guess is that the tables leave 40% of the standard deviation.
        self.residual_model = ResidualModel(order, initial_sd=0.4 * float(self.y.std()))
        progress(0.1, "Fitting the location factor")
        residuals = self._fit_location(spec)
        progress(0.5, "Fitting the tables")
        self._fit_characteristics(residuals)
        self._fit_subtotal()
        self.residuals = self.y - self.effects.fitted_values()
        self._fit_noise(self.residuals)
        self.model = self._build_model(sales, spec)

    def _fit_location(self, spec: Specification) -> FloatArray:
        """Fit all the main effects, but keep only those of location. Return the residuals."""
        spatial = self.spatial
        # A first fit, with independent residuals, shows which features matter.
        posterior = self._fit([*self._terms.values(), *spatial.terms])
        residuals = self._residuals(posterior)
        effects = {feature: posterior.effects(term) for feature, term in self._terms.items()}
        # A sale with no living area says little about its neighbors, since its size is unknown.
        for feature, by_slot in effects.items():
            is_blank = feature.slot_weights.slots[0] == feature.variable.blank_slot
            self.residual_model.blank_variance += is_blank * feature.blank_variance(by_slot)
        self._fit_noise(residuals)
        self._key_features = KeyFeatures(effects)
        self._reverse_descending_ratings(posterior)
        if spec.location == "comparables":
            subtotals = np.zeros(len(self.y))
            for feature in self._terms_with(TableRole.PROPERTY):
                subtotals += feature.by_sale(effects[feature])
            points = self._points(subtotals)
            self.residual_model.enable_covariance(points, search_points(points))
            self.residual_model.fit_covariance(residuals, posterior.error_draws)
            spatial.add_surroundings(_by_sale(self._key_features.scores))
        elif spec.location == "areas" and spatial.surface_term:
            surface = spatial.surface_term.by_sale(posterior.effects(spatial.surface_term))
            # Half of each residual restores local detail that the surface smoothed away.
            self._add_feature(spatial.replace_surface_with_areas(surface + residuals / 2))
        self._fit_noise(residuals)

        neighborhoods = self._terms_with(*LOCATION_ROLES)
        posterior = self._fit([*self._terms.values(), *spatial.terms])
        posterior = apply_constraints(posterior, [], neighborhoods)
        residuals = self._residuals(posterior)
        for feature, term in neighborhoods.items():
            self.effects.add_neighborhoods(feature, posterior.effects(term))
        for term in spatial.terms:
            self.effects.add_spatial(term, posterior.effects(term))
        price_levels = self.effects.price_levels()
        if np.ptp(price_levels) > 0.01:  # location moves values by over 1%
            self._add_derived_feature("Price level", TableRole.PRICE_LEVEL, price_levels)
        return residuals

    def _reverse_descending_ratings(self, posterior: Posterior) -> None:
        for feature, term in self._terms_with(TableRole.PROPERTY).items():
            variable = feature.variable
            is_numbered = is_numbered_rating(variable, feature.meaning)
            if not variable.direction or feature.options.order or not is_numbered:
                continue
            if posterior.slope_t_value(term) < _REVERSED_RATING_T:
                self._directions[feature] = -1
                self.notes.append(
                    f"In these sales a lower {variable.title} is the better one, so its table is "
                    "set to never rise."
                )

    def _fit_characteristics(self, residuals: FloatArray) -> None:
        """Fit the tables for the characteristics, time and price level, with their interactions."""
        terms = self._terms_with(TableRole.PROPERTY, TableRole.TIME, TableRole.PRICE_LEVEL)
        margins = self._key_features.margins
        count = min(_MAX_INTERACTIONS, len(self.y) // _SALES_PER_INTERACTION)
        errors, precision = self.residual_model.leave_one_out(residuals)
        candidates = select_interactions(self._key_features.effect_sds, errors, precision, count)
        posterior = self._fit([*terms.values(), *candidates])
        residuals = self._residuals(posterior)
        self.residual_model.fit_covariance(residuals, posterior.error_draws)
        self._fit_noise(residuals)

        interactions = self._prune_interactions(posterior)
        unconstrained = self._fit([*terms.values(), *interactions], self._bias_correction())
        monotonic = {}
        for feature, term in terms.items():
            if sign := self._directions[feature]:
                steps = np.zeros(len(feature.variable.knots) - 1)
                monotonic[feature] = MonotonicConstraint(sign, term, margins.get(feature), steps)
        posterior = apply_constraints(unconstrained, list(monotonic.values()), terms)
        for feature, constraint in monotonic.items():
            change = unconstrained.effects(constraint.term) - posterior.effects(constraint.term)
            is_notable = feature.by_sale(change).std() > _NOTABLE_CONSTRAINT_SD
            if is_notable and not feature.has_stated_factors:
                self.notes.append(
                    f"The table for {feature.variable.title} is set to never "
                    f"{'fall' if constraint.direction > 0 else 'rise'}, but the sales suggest "
                    "that it should. Check how the column is coded, or let it go either way."
                )
        self._record_effects(posterior, terms, margins)
        self.effects.enforce_directions(self._directions)

    def _fit_subtotal(self) -> None:
        """Fit a table of the subtotal, since factors multiply but some amounts add in dollars."""
        margins = dict(self._key_features.margins)
        characteristics = self._terms_with(TableRole.PROPERTY)
        partners = [other for other in margins if other not in characteristics]  # time, price level
        undirected = {other for other in characteristics if not self._directions[other]}
        partners += [other for other in margins if other in undirected][:_SUBTOTAL_INTERACTIONS]
        subtotals = self.effects.subtotals()
        feature = self._add_derived_feature("Subtotal", TableRole.SUBTOTAL, subtotals)
        term = self._terms[feature]
        margin = self._key_features.margins.get(feature)
        interactions = []
        if margin and len(self.y) > 10 * _SALES_PER_INTERACTION:
            # Zero at the typical subtotal, so that nothing moves into the tables that it sums.
            basis = margin.basis - margin.basis[feature.variable.typical_slot]
            margins[feature] = margin = SmoothTerm(margin.slot_weights, [("interaction", basis)])
            interactions = [InteractionTerm(margin, margins[partner]) for partner in partners]
        posterior = self._fit([term, *interactions], self._bias_correction())
        posterior = self._fit([term, *self._prune_interactions(posterior)], self._bias_correction())
        # The subtotal plus its own effect must rise at MIN_SUBTOTAL_SLOPE or more.
        min_steps = (MIN_SUBTOTAL_SLOPE - 1) * np.diff(feature.variable.knots)
        constraint = MonotonicConstraint(1, term, margin, min_steps)
        posterior = apply_constraints(posterior, [constraint], {})
        self._record_effects(posterior, {feature: term}, margins)
        self.residual_model.set_points(self._points(feature.by_sale(feature.variable.slot_values)))

    def _build_model(self, sales: SelectedSales, spec: Specification) -> MarketModel:
        effects, residual_model = self.effects, self.residual_model
        # Center the residuals, or every pool of comparables would make up the same small bias.
        mean_residual = float(np.average(self.residuals, weights=1 / residual_model.noise))
        effects.constant += mean_residual
        self.residuals -= mean_residual
        log_values = self.y - residual_model.leave_one_out(self.residuals)[0]
        from_typical = log_values - effects.constant - effects.one_way_total(TableRole.TIME)
        values, prices = np.exp(log_values), sales.adjusted_price
        exponent = choose_equity_exponent(values, from_typical, prices) if spec.equity else 0
        # This shift brings the median ratio of the leave-one-out values to 1.
        median_error = float(np.median(self.y - log_values - exponent * from_typical))
        coefficients = iter(residual_model.noise_coefficients)
        log_noise = {
            feature: basis @ list(islice(coefficients, basis.shape[1]))
            for feature, basis in self._key_features.noise_bases().items()
        }
        noise, similarity = residual_model.noise_variance, self._key_features.similarity
        tables, two_way_tables = effects.to_tables(noise, self._directions, log_noise, similarity)
        basis, day = build_sales_basis(sales, spec, True), sales.valuation_day
        return MarketModel(
            specification=spec,
            valuation_date=None if day is None else day_to_date(day),
            basis=replace(basis, fitted_time_index=time_table_as_index(tables, sales)),
            base_value=float(np.exp(effects.constant + median_error)),
            tables=tables,
            two_way_tables=two_way_tables,
            surface=self.spatial.fitted_surface(effects.spatial),
            areas=self.spatial.areas,
            comparables=self._comparable_sales(sales),
            noise_variance=noise,
            equity_exponent=exponent,
        )

    def _comparable_sales(self, sales: SelectedSales) -> ComparableSales | None:
        spatial, covariance = self.spatial, self.residual_model.covariance
        if covariance is None:
            return None
        columns = {
            "key": spatial.parcel_keys,
            "parcel": sales.parcel_ids,
            "date": pa.array(sales.days, from_pandas=True).cast(pa.int32()).cast(pa.date32()),
            "price": sales.adjusted_price,
            RESIDUAL_COLUMN: self.residuals,
            "noise": self.residual_model.noise,
        }
        if spatial.surroundings_term:
            columns[SURROUNDINGS_COLUMN] = self.effects.spatial[spatial.surroundings_term]
        first, second = covariance.variances
        variances = (first * _KERNEL_INFLATION, second * _KERNEL_INFLATION)
        inflated = replace(covariance, variances=variances)
        table = pa.table(columns).filter(spatial.located)
        points = self.residual_model.points[spatial.located]
        comparables = ComparableSales.from_sales(inflated, spatial.distance_unit, table, points)
        return replace(comparables, key_columns=spatial.key_columns)

    def _add_feature(self, feature: MarketFeature) -> None:
        min_variance = 1e-3 if feature.has_stated_factors else 1e-10  # free enough to reach them
        bases = one_way_bases(feature.variable)
        self._terms[feature] = SmoothTerm(feature.slot_weights, bases, min_variance)
        self._directions[feature] = feature.variable.direction

    def _add_derived_feature(self, title: str, role: TableRole, sums: FloatArray) -> MarketFeature:
        """Add a table that is looked up by a sum of effects, and let it enter interactions."""
        feature = spline_feature(TableVariable(title, role), sums.round(9))
        self._add_feature(feature)
        self._key_features.add_margin(feature, feature.variable.slot_values)
        return feature

    def _terms_with(self, *roles: TableRole) -> dict[MarketFeature, SmoothTerm]:
        return {
            feature: term for feature, term in self._terms.items() if feature.variable.role in roles
        }

    def _fit(self, terms: Sequence[ModelTerm], offset: FloatArray | float = 0) -> Posterior:
        target = self.y - self.effects.fitted_values() - offset
        posterior = fit_terms(terms, target, self.residual_model, self._prior_variances)
        self.edf |= posterior.edf
        return posterior

    def _residuals(self, posterior: Posterior) -> FloatArray:
        return self.y - self.effects.fitted_values() - posterior.fitted_values(len(self.y))

    def _fit_noise(self, residuals: FloatArray) -> None:
        bases = {feature: basis.T for feature, basis in self._key_features.noise_bases().items()}
        # The row of zeros is a placeholder, since vstack refuses an empty list.
        predictors = np.vstack([np.zeros(len(residuals)), *_by_sale(bases)])[1:]
        self.residual_model.fit_noise(residuals, predictors)

    def _points(self, subtotals: FloatArray) -> FloatArray:
        scores = _by_sale(self._key_features.similarity)
        return self.spatial.points([*scores, subtotals / SUBTOTAL_UNIT])

    def _bias_correction(self) -> FloatArray:
        """Return how far below the mean of ln(price) to aim, which is each sale's noise variance.

        For a lognormal price, exp(mean − variance) has the least expected absolute percentage
        error. Only the differences between sales last, since `_build_model` resets the constant.
        """
        variances = self.residual_model.noise_variance * self.residual_model.relative_noise
        return np.minimum(variances, _MAX_BIAS_CORRECTION)

    def _prune_interactions(self, posterior: Posterior) -> list[InteractionTerm]:
        """Return the interactions worth refitting. All leave `edf` until they are refitted."""
        edf = {term: self.edf.pop(term) for term in posterior.interactions}
        return [term for term in edf if edf[term] >= _MIN_INTERACTION_EDF]

    def _record_effects(
        self,
        posterior: Posterior,
        terms: dict[MarketFeature, SmoothTerm],
        margins: dict[MarketFeature, SmoothTerm],
    ) -> None:
        self.effects.constant += float(posterior.solution.coefficients[0])
        for feature, term in terms.items():
            self.effects.add(feature, posterior.effects(term))
        features = {margin: feature for feature, margin in margins.items()}
        for pair in posterior.interactions:
            grid = posterior.effects(pair)
            self.effects.add_two_way(features[pair.first], features[pair.second], grid)


def _by_sale(by_slot: dict[MarketFeature, FloatArray]) -> list[FloatArray]:
    return [feature.by_sale(values) for feature, values in by_slot.items()]
