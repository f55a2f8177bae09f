"""The properties around a parcel. What they are like bears on its value, whatever they sold for."""

import numpy as np

from appraisal.approaches.market.variables import Position
from appraisal.arrays import FloatArray, IntArray
from appraisal.geo.spatial_index import Finder

NEIGHBOURS = 12
_OWN_SALES = 3  # searched past, so that a parcel that sold has as many neighbours as any other


class Surroundings:
    def __init__(self, places: FloatArray, parcels: IntArray) -> None:
        self._sales = np.flatnonzero(~np.isnan(places[:, 0]))
        self._finder, self._parcels = Finder(places[self._sales]), parcels

    def of(self, places: FloatArray, parcels: IntArray) -> Position:
        """Each place as a blend of the nearest sales of other parcels."""
        distances, sales = self._finder.nearest(np.nan_to_num(places), NEIGHBOURS + _OWN_SALES)
        sales = self._sales[sales]
        used = self._parcels[sales] != parcels[:, None]
        used &= (used.cumsum(axis=1) <= NEIGHBOURS) & ~np.isnan(places[:, :1])
        typical = (distances * used).sum(axis=1, keepdims=True) / NEIGHBOURS
        shares = used / (distances + typical / 2 + 1e-6)
        shares /= shares.sum(axis=1, keepdims=True) + 1e-12
        return Position(np.ascontiguousarray(sales.T), np.ascontiguousarray(shares.T))
