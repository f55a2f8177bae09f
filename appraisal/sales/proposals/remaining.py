"""The sales that no screen has excluded yet, and what kind of property they are of."""

from functools import cached_property

import numpy as np

from appraisal.arrays import BoolArray, FloatArray
from appraisal.dictionary.class_words import HOMES, PropertyKind
from appraisal.dictionary.meanings import Meaning
from appraisal.dictionary.property_classes import (
    PropertyClasses,
    classify_properties,
    has_building,
)
from appraisal.sales.screening import Screen
from appraisal.sales.transfers import Transfers
from appraisal.tables.groups import group_codes, is_first_in_group

CLEAR_MAJORITY = 0.6
_MANY_UNITS = 0.02  # of the rows that repeat a parcel


class RemainingSales:
    """The rows that pass the screens in force. Each screen that is proposed narrows `mask`."""

    def __init__(self, transfers: Transfers, mask: BoolArray, is_verified: bool = False) -> None:
        self.transfers = transfers
        self.table = transfers.table
        self.dictionary = transfers.dictionary
        self.mask = mask.copy()
        self.is_verified = is_verified  # whether a screen keeps only the sales coded as valid

    def find(self, meaning: Meaning) -> str | None:
        """Return the table's column in a role, or None."""
        return next(iter(self.find_all(meaning)), None)

    def find_all(self, meaning: Meaning) -> list[str]:
        return list(filter(None, map(self.table.find, self.dictionary.find_all(meaning))))

    def excluded_by(self, screen: Screen) -> BoolArray:
        return self.mask & screen.excludes(self.transfers, self.mask)

    def share(self, rows: BoolArray) -> float:
        """Return the share of the remaining sales that are among these rows.

        Rows with no real price do not count, unless all are such, since a file may be a whole roll.
        """
        priced = self.mask & ~self._is_nominal
        sales = priced if priced.any() else self.mask
        return int(np.count_nonzero(rows & sales)) / max(int(np.count_nonzero(sales)), 1)

    @property
    def days(self) -> FloatArray:
        days = self.transfers.days
        return days[self.mask & ~np.isnan(days)]

    @cached_property
    def _is_nominal(self) -> BoolArray:
        return ~(self.transfers.price >= (nominal_price_limit(self.transfers.price) or 0))

    @cached_property
    def classes(self) -> PropertyClasses | None:
        return classify_properties(self.table, self.dictionary)

    @cached_property
    def unit_columns(self) -> tuple[str, ...]:
        """The columns of the address, if they tell apart homes that share an id, as in a co-op.

        An address that was only respelled gives its parcel two, and seldom more.
        """
        names = tuple(filter(self.table.find, self.dictionary.address_columns))
        rows = np.flatnonzero(self.transfers.has_repeated_parcel)
        if not names or not len(rows):
            return ()
        parcels = self.transfers.parcel_codes[rows]
        cells = [self.table.column(name).take(rows).equality_keys() for name in names]
        addresses = np.bincount(parcels[is_first_in_group(group_codes(parcels, *cells))])
        return names if np.mean(addresses[parcels] > 2) > _MANY_UNITS else ()

    @cached_property
    def vacant_lot_size(self) -> str | None:
        """The column of lot sizes if most of the sales are of vacant land, or else None."""
        name = self.find(Meaning.LOT_SIZE)
        if not name or self.share(self.table.column(name).values > 0) <= 0.5:
            return None
        if self.classes and self.share(self.classes.rows_of({PropertyKind.VACANT_LAND})) > 0.5:
            return name
        built = has_building(self.table, self.dictionary)
        if built is not None:
            return name if self.share(built) < 0.5 else None
        improved = {*HOMES, PropertyKind.APARTMENTS, PropertyKind.COMMERCIAL}
        return None if self.classes and self.share(self.classes.rows_of(improved)) > 0.5 else name


def nominal_price_limit(prices: FloatArray) -> float | None:
    """Return a tenth of the median real price, rounded down to a power of ten, or None."""
    prices = prices[prices > 100]
    return float(10 ** np.floor(np.log10(0.1 * np.median(prices)))) if len(prices) else None
