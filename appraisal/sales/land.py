"""Recognize a sample of vacant land, and the lots in it that are too small to use."""

import re

import numpy as np

from appraisal.arrays import BoolArray, FloatArray
from appraisal.tables.names import name_suggests
from appraisal.tables.table import Table

VACANT_CLASS = re.compile(r"vacant|unimproved|^land$", re.IGNORECASE)
_BUILDING_MEANINGS = ("living area", "floor area", "year built", "age", "amenity")
_MIN_LOT_SQFT = 1_000
_MIN_LOT_ACRES = 0.02
_MAX_MEDIAN_ACRES = 100  # a median lot size above this is not in acres


def vacant_lot_size_column(table: Table, in_use: BoolArray) -> str | None:
    """Return the column of lot sizes if most sales in use are of vacant land, or else None."""

    def is_majority(mask: BoolArray) -> bool:
        return bool(2 * np.sum(mask & in_use) > in_use.sum())

    def mostly_positive(name: str) -> bool:
        return is_majority(table.column(name).values > 0)

    def mostly_vacant(name: str) -> bool:
        levels = table.column(name).levels()
        vacant = [bool(VACANT_CLASS.search(label)) for label in levels.labels]
        return is_majority(np.array([*vacant, False])[levels.codes])  # a blank's code is -1

    land = [name for name in table.names if name_suggests(name, "land")]
    size = next(
        (name for name in land if name_suggests(name, "size") and mostly_positive(name)), None
    )
    if size is None:
        return None
    has_buildings = any(
        mostly_positive(name)
        for name in table.names
        if name not in land and any(name_suggests(name, meaning) for meaning in _BUILDING_MEANINGS)
    )
    classes = [name for name in table.names if name_suggests(name, "property class")]
    return size if not has_buildings or any(map(mostly_vacant, classes)) else None


def min_buildable_lot(sizes: FloatArray) -> float:
    """Return the size below which a lot is taken for a sliver, to one significant digit."""
    usual = _MIN_LOT_SQFT if np.median(sizes) > _MAX_MEDIAN_ACRES else _MIN_LOT_ACRES
    # Where small lots are common, or the unit is the square meter, the limit is lower.
    return float(f"{min(usual, np.quantile(sizes, 0.25) / 2):.1g}")
