"""The sales' places during a fit, and the model terms for the surface and the surroundings."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from appraisal.approaches.market.comparables import build_points, distance_unit
from appraisal.approaches.market.features import MarketFeature, category_feature
from appraisal.approaches.market.location import LocationSurface, Surroundings, finest_neighborhood
from appraisal.approaches.market.parcel_keys import choose_key_columns, parcel_keys
from appraisal.approaches.market.posterior import SmoothTerm
from appraisal.approaches.market.priors import surface_basis
from appraisal.approaches.market.variables import TableRole, TableVariable
from appraisal.arrays import FloatArray
from appraisal.formula.evaluator import Evaluator
from appraisal.geo.market_areas import MarketAreas, cluster_market_areas
from appraisal.geo.projection import MapPlane
from appraisal.specification import Specification

_SALES_PER_CENTER = 30
_MAX_CENTERS = 900
_UNLOCATED_SPACING = 100  # distance units: so far that the covariance is negligible


class SpatialTerms:
    """A fit's location terms. Without coordinates it has none, and knows only neighborhoods."""

    def __init__(
        self, spec: Specification, evaluator: Evaluator, features: list[MarketFeature]
    ) -> None:
        n_sales = len(evaluator.table)
        self.evaluator = evaluator
        finest = finest_neighborhood([feature.variable for feature in features])
        self.neighborhoods = None if finest is None else features[finest].slot_weights
        self.plane: MapPlane | None = None
        east, north = spec.longitude or spec.x, spec.latitude or spec.y
        if east and north:
            self.plane = MapPlane(east, north, degrees=bool(spec.latitude)).centered_on(evaluator)
        coordinates = self.plane.nodes if self.plane else []
        terms = [feature.variable.node for feature in features]
        self.key_columns = choose_key_columns(evaluator.table, spec, coordinates, terms)
        self.parcel_keys = parcel_keys(evaluator.table, spec.id, self.key_columns)
        self.surface: LocationSurface | None = None
        self.areas: MarketAreas | None = None
        self.surface_term: SmoothTerm | None = None
        self.surroundings_term: SmoothTerm | None = None
        self.places: FloatArray | None = None  # in distance units
        self.distance_unit = 1.0
        self.located = np.ones(n_sales, bool)
        if self.plane is None or (spec.location == "areas" and self.neighborhoods):
            return
        n_centers = min(n_sales // _SALES_PER_CENTER, _MAX_CENTERS)
        if spec.location == "comparables":  # they give the detail, so the surface can be coarse
            n_centers = min(n_centers, max(n_sales // 150, 60), 300)
        surface = LocationSurface.from_sales(self.plane, evaluator, self.neighborhoods, n_centers)
        lookup = surface.look_up(evaluator, self.neighborhoods)
        basis = surface_basis(np.array(surface.centers))
        self.surface = surface
        self.surface_term = SmoothTerm(lookup.slot_weights, [("surface", basis)])
        self.distance_unit = distance_unit(lookup.points)
        self.places = lookup.points / self.distance_unit
        self.located = ~np.isnan(self.places[:, 0])

    @property
    def terms(self) -> list[SmoothTerm]:
        return [term for term in (self.surface_term, self.surroundings_term) if term]

    def points(self, scores: list[FloatArray]) -> FloatArray:
        """Return the sales' points. A sale with no location is put far from all the others."""
        points = build_points(self.places, self.neighborhoods, scores)
        missing = ~self.located
        offsets = _UNLOCATED_SPACING * missing.cumsum()[missing, None]
        points[missing, :2] = np.nanmax(points[:, :2]) + offsets
        return points

    def add_surroundings(self, scores: list[FloatArray]) -> None:
        """Add a ridge regression on the neighbors' mean scores. Its slots are the sales."""
        if self.places is not None and scores:
            parcels = np.asarray(pc.index_in(self.parcel_keys, self.parcel_keys.unique()))
            weights = Surroundings(self.places, parcels).weights(self.places, parcels)
            self.surroundings_term = SmoothTerm(weights, [("level", np.column_stack(scores))])

    def replace_surface_with_areas(self, price_levels: FloatArray) -> MarketFeature:
        """Drop the surface, and return a feature of market areas clustered on the price levels."""
        assert self.plane
        points = self.plane.points(self.evaluator)
        self.areas = cluster_market_areas(self.plane, points, price_levels)
        self.surface = self.surface_term = None
        variable = TableVariable("Market area", TableRole.AREA, levels=self.areas.names)
        return category_feature(variable, self.areas.levels(self.evaluator))

    def fitted_surface(self, effects: dict[SmoothTerm, FloatArray]) -> LocationSurface | None:
        if self.surface is None or self.surface_term is None:
            return None
        return replace(self.surface, effects=tuple(effects[self.surface_term].tolist()))
