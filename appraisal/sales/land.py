"""Sales of vacant land: how to know them, and which are too small to count."""

import re

import numpy as np

from appraisal.arrays import BoolArray, FloatArray
from appraisal.tables.names import suggests
from appraisal.tables.table import Table

VACANT = re.compile(r"vacant|unimproved|^land$", re.IGNORECASE)
_OF_A_BUILDING = ("living area", "floor area", "year built", "age", "amenity")
_SMALLEST_LOT_IN_FEET, _SMALLEST_LOT_IN_ACRES = 1_000, 0.02
_MOST_ACRES = 100  # a median lot larger than this is not measured in acres


def area_of_vacant_land(table: Table, kept: BoolArray) -> str | None:
    """The column of lot sizes, if most of the sales are of land with nothing on it."""

    def mostly(rows: BoolArray) -> bool:
        return bool(2 * np.sum(rows & kept) > kept.sum())

    def given(name: str) -> bool:
        return mostly(table.column(name).values > 0)

    def called_vacant(name: str) -> bool:
        levels = table.column(name).levels()
        vacant = [bool(VACANT.search(label)) for label in levels.labels]
        return mostly(np.array([*vacant, False])[levels.codes])

    of_land = [name for name in table.names if suggests(name, "land")]
    area = next((name for name in of_land if suggests(name, "size") and given(name)), None)
    classes = (name for name in table.names if suggests(name, "property class"))
    built = (
        name
        for name in table.names
        if name not in of_land and any(suggests(name, meaning) for meaning in _OF_A_BUILDING)
    )
    vacant = area and (not any(map(given, built)) or any(map(called_vacant, classes)))
    return area if vacant else None


def smallest_lot(sizes: FloatArray) -> float:
    """Below this, a parcel is taken for a sliver that cannot be built on."""
    usual = _SMALLEST_LOT_IN_FEET if np.median(sizes) > _MOST_ACRES else _SMALLEST_LOT_IN_ACRES
    # Where small lots are common, or the unit is the square metre, the limit is lower.
    return float(f"{min(usual, np.quantile(sizes, 0.25) / 2):.1g}")
