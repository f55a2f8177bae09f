"""The ledger's columns. Each is declared once, as a field of LedgerEntry with its Arrow type.

A ledger also has a text column for each part of the parcel id: see `RollPlan.id_columns`.
"""

from dataclasses import dataclass, fields
from enum import StrEnum
from typing import Annotated, Self, TypeAlias, get_args

import numpy as np
import pyarrow as pa

from appraisal.arrays import BoolArray, FloatArray
from appraisal.valuation.amounts import change_from_prior
from appraisal.valuation.outcomes import ValueStatus

NEIGHBORHOOD = "neighbourhood"  # the column's name in stored ledgers and in downloads
NO_CLASS = -1

_Dollars: TypeAlias = Annotated[int | None, pa.int64()]
_Adjustment: TypeAlias = Annotated[int, pa.int64()]
_Number: TypeAlias = Annotated[float | None, pa.float64()]
_Text: TypeAlias = Annotated[str | None, pa.string()]
_Boolean: TypeAlias = Annotated[bool, pa.bool_()]


class Concern(StrEnum):
    """A reason that a value is risky. The ledger has a bit for each, so keep their order."""

    CHANGE = "Large change"
    EXTRAPOLATION = "Extrapolated"
    RANGE = "Wide range"
    NEIGHBORS = "Unlike its neighbors"

    @classmethod
    def from_bits(cls, bits: int) -> list[Self]:
        return [concern for bit, concern in enumerate(cls) if bits >> bit & 1]


class EntryTag(StrEnum):
    """A label in the review queue. Each is named for the entry's attribute that turns it on."""

    OVERRIDDEN = "Overridden"
    EDITED = "Edited or added"
    ACCEPTED = "Accepted"
    SHARED = "Several rows"


def is_overridden(fixed: FloatArray | float, factor: FloatArray | float) -> BoolArray:
    """Return whether an appraiser set a value or applied a factor, from those ledger columns."""
    return np.asarray((fixed > 0) | (factor != 1))


@dataclass(frozen=True, kw_only=True)
class EntrySummary:
    """The columns of a ledger entry that the review queue shows."""

    row: Annotated[int, pa.int64()]  # its row number in the parcels file
    parcel: Annotated[str, pa.string()]  # the parts of its id, joined by hyphens
    neighborhood: _Text
    prior: _Number  # the prior value
    value: _Dollars  # the final market value; null if unvalued, or merged into the main row
    low: _Dollars  # the lower end of the 90% range
    high: _Dollars  # the upper end of the 90% range
    status: Annotated[ValueStatus, pa.string()]
    reason: _Text  # every reason that it is unvalued or needs review
    fixed: Annotated[float, pa.float64()]  # the value that an appraiser set, or NaN
    factor: Annotated[float, pa.float64()]  # the product of the appraisers' factors, or 1
    accepted: _Boolean  # an appraiser accepted the model's current value
    shared: _Boolean  # another row belongs to the same parcel
    edited: _Boolean = False  # its record was edited or added
    risk: Annotated[float, pa.float32()] = 0  # from 0 to 100
    concerns: Annotated[list[Concern], pa.int8()]  # stored as bits

    @classmethod
    def arrow_schema(cls) -> pa.Schema:
        types = {field.name: get_args(field.type)[1] for field in fields(cls)}
        types[NEIGHBORHOOD] = types.pop("neighborhood")
        return pa.schema(types)

    @classmethod
    def from_table(cls, entries: pa.Table) -> list[Self]:
        """Return an instance for each row of a table of ledger columns."""
        names = {field.name for field in fields(cls)}
        instances = []
        for cells in entries.to_pylist():
            cells["neighborhood"] = cells[NEIGHBORHOOD]
            cells["status"] = ValueStatus(cells["status"])
            cells["concerns"] = Concern.from_bits(cells["concerns"])
            instances.append(cls(**{name: cells[name] for name in cells.keys() & names}))
        return instances

    @property
    def change(self) -> float | None:
        """The change from the prior value, as a share, if it has both values."""
        if not self.value or self.prior is None or not self.prior > 0:
            return None
        return float(change_from_prior(self.value, self.prior))

    @property
    def overridden(self) -> bool:
        return bool(is_overridden(self.fixed, self.factor))

    @property
    def tags(self) -> list[EntryTag]:
        return [tag for tag in EntryTag if getattr(self, tag.name.lower())]

    @property
    def label(self) -> str:
        """Its parcel id, or its row number if it has none."""
        return self.parcel or f"Row {self.row}"


@dataclass(frozen=True, kw_only=True)
class LedgerEntry(EntrySummary):
    """One row of the parcels file, and each step from its model's value to its final one."""

    # From the parcels file
    part: Annotated[int, pa.int8()]  # the position in the plan of this row's class, or NO_CLASS
    x: _Number  # longitude
    y: _Number  # latitude
    unit: _Text  # a key that identical units share
    size: _Number = None  # the building's size; stored only if the rules name a size column
    prior_land: _Number = None  # stored only if the file splits its prior values
    district: _Text = None  # stored only if the plan names its column
    # From the model, before any rule
    model_value: _Dollars
    model_low: _Dollars
    model_high: _Dollars
    model_land: _Dollars
    model_whole: _Dollars = None  # with the other buildings' area; stored only under that rule
    model_status: _Text
    model_reason: _Text
    model_cause: _Text
    extrapolated: _Boolean  # it is outside the range of the sales
    carried: _Boolean  # the model gives no value, and the rules say to keep the prior value
    # The dollars that each rule adds, in order. With model_value they total the value.
    by_buildings: _Adjustment
    by_prior: _Adjustment
    by_identical: _Adjustment
    by_factor: _Adjustment
    by_rounding: _Adjustment
    by_minimum: _Adjustment
    by_override: _Adjustment
    # After the rules. A version 1 ledger lacks the first three.
    main_row: Annotated[int | None, pa.int64()] = None  # the row that stands for its parcel
    parcel_class: Annotated[int | None, pa.int8()] = None  # as `part`, and the same in all its rows
    whole: _Boolean = False  # its value was stated, kept or set for the parcel as a whole
    land: _Dollars
    building: _Dollars  # the improvements: the value less the land
    assessed: _Dollars
    cause: _Text  # the general form of the first reason
    nearby: Annotated[float, pa.float32()] = np.nan  # the median value of its neighbors
    spread: Annotated[float, pa.float32()] = np.nan  # the robust SD of their log values


LEDGER_SCHEMA = LedgerEntry.arrow_schema()
ADJUSTMENT_COLUMNS = tuple(name for name in LEDGER_SCHEMA.names if name.startswith("by_"))
