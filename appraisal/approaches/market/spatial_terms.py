"""Where the sales lie, and the unknowns that turn that into a location factor."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from appraisal.approaches.market.characteristics import Characteristic, category
from appraisal.approaches.market.comparables import map_unit, parcel_keys, points_of
from appraisal.approaches.market.location import Surface, finest_neighbourhood, plane_of
from appraisal.approaches.market.posterior import Part
from appraisal.approaches.market.priors import surface_root
from appraisal.approaches.market.surroundings import Surroundings
from appraisal.approaches.market.variables import Variable
from appraisal.arrays import BoolArray, FloatArray, IntArray
from appraisal.formula.scope import Scope
from appraisal.geo.market_areas import MarketAreas, draw_areas
from appraisal.specification import Specification

_SALES_A_CENTRE, _MOST_CENTRES = 30, 900
_FAR_APART = 100


class Ground:
    def __init__(self, spec: Specification, scope: Scope, listed: list[Characteristic]) -> None:
        self.scope, self.keys = scope, parcel_keys(scope.table, spec.id)
        finest = finest_neighbourhood([each.variable for each in listed])
        self.neighbourhood = None if finest is None else listed[finest].position
        self.plane = plane_of(spec, scope)
        self.surface: Surface | None = None
        self.areas: MarketAreas | None = None
        self.on_map: Part | None = None
        self.around: Part | None = None
        self.places: FloatArray | None = None
        self.unit = 1.0
        if self.plane and not (spec.location == "areas" and self.neighbourhood):
            count = len(scope.table) // _SALES_A_CENTRE
            if spec.location == "comparables":  # they do the fine work of location
                count = min(count, max(len(scope.table) // 150, 60), 300)
            count = min(count, _MOST_CENTRES)
            self.surface = Surface.over(self.plane, scope, self.neighbourhood, count)
            site = self.surface.site(scope, self.neighbourhood)
            root = surface_root(np.array(self.surface.centres))
            self.on_map = Part(site.position, [("surface", root)])
            self.unit = map_unit(site.points)
            self.places = site.points / self.unit

    @property
    def parts(self) -> list[Part]:
        return [part for part in (self.on_map, self.around) if part]

    @property
    def order(self) -> IntArray:
        """The sales by neighbourhood, so that a block of them touches few of its levels."""
        if self.neighbourhood is None:
            return np.arange(len(self.scope.table))
        return np.argsort(self.neighbourhood.slots[0], kind="stable")

    @property
    def placed(self) -> BoolArray:
        every = np.ones(len(self.scope.table), bool)
        return every if self.places is None else ~np.isnan(self.places[:, 0])

    def points(self, traits: list[FloatArray]) -> FloatArray:
        """A sale with no location is put far from all others, so that it shares nothing."""
        points, lost = points_of(self.places, self.neighbourhood, traits), ~self.placed
        points[lost, :2] = np.nanmax(points[:, :2]) + _FAR_APART * lost.cumsum()[lost, None]
        return points

    def look_around(self, traits: list[FloatArray]) -> None:
        if self.places is not None and traits:
            parcels = np.asarray(pc.index_in(self.keys, self.keys.unique()))
            position = Surroundings(self.places, parcels).of(self.places, parcels)
            self.around = Part(position, [("level", np.column_stack(traits))])

    def divide(self, levels: FloatArray) -> Characteristic:
        """Market areas take the surface's place."""
        assert self.plane
        self.areas = draw_areas(self.plane, self.plane.points(self.scope), levels)
        self.surface = self.on_map = None
        variable = Variable("Market area", "area", levels=self.areas.names)
        return category(variable, self.areas.levels(self.scope))

    def settled(self, effects: dict[Part, FloatArray]) -> Surface | None:
        if self.surface is None or self.on_map is None:
            return None
        return replace(self.surface, effects=tuple(effects[self.on_map].tolist()))
