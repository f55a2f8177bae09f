"""The running values of a roll while its rules are applied."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import BoolArray, FloatArray, IntArray, TextArray
from appraisal.valuation.amounts import nan_to_zero
from appraisal.valuation.cells import set_columns
from appraisal.valuation.outcomes import ValueStatus, add_warning


class RuleCause(StrEnum):
    """Why a rule left a parcel unvalued, or marked it for review. FlagCode has the models' own."""

    AREA_ADDED = (
        "It has several buildings, and is valued as the largest with their floor area added"
    )
    MAIN_ROW_ONLY = "It has several rows, and only the main one is valued"
    ROW_WITHOUT_SIZE = "Another of its rows has no {size}, and is not counted"
    ROW_WITH_SAME_SIZE = "Another of its rows has the same {size}, and is not counted again"
    ROW_WITH_SAME_VALUE = "Another of its rows has the very same value, and is not counted again"
    BUILDING_NEEDS_REVIEW = "Another of its buildings needs review"
    BUILDING_UNVALUED = "Another building on its parcel, or its land, is unvalued"
    CARD_WITHOUT_LAND = "Its land has no value to leave out"
    ROWS_DIFFER_IN_CLASS = "Its rows are in different classes, and it is in that of its main row"
    ROWS_DIFFER_IN_VALUE = "Its rows state different values, and only the main row's is counted"
    ROW_NOT_COUNTED = "Another of its rows could not be valued, and is not counted"
    APPROACH_IN_DOUBT = "The approach to its class is in doubt"
    LARGE_RISE = "Its value rose by more than {limit}"
    LARGE_FALL = "Its value fell by more than {limit}"
    PRIOR_VALUE_KEPT = "it keeps its prior value"  # always follows the model's reason
    FAR_FROM_IDENTICAL_UNITS = "It moved by over 10% to equal its identical units"


@dataclass
class Worksheet:
    """Each row's current value and land value (NaN for none), and what each rule has added."""

    value: FloatArray
    land: FloatArray
    _outcomes: pa.Table
    adjustments: dict[str, IntArray] = field(default_factory=dict)  # by ledger column
    _warnings: list[tuple[BoolArray, str]] = field(default_factory=list)  # not yet in the outcomes

    @property
    def outcomes(self) -> pa.Table:
        """Each row's status, reason and cause."""
        if self._warnings:  # they are added together, since rewriting a million texts is slow
            is_warned = np.logical_or.reduce([mask for mask, _ in self._warnings])
            warned = self._outcomes.filter(is_warned)
            for mask, cause in self._warnings:
                warned = add_warning(warned, mask[is_warned], cause)
            sources = np.arange(len(is_warned))
            sources[is_warned] = len(is_warned) + np.arange(len(warned))
            self._outcomes = pa.concat_tables([self._outcomes, warned]).take(sources)
            self._warnings = []
        return self._outcomes

    def adjust(self, column: str, mask: BoolArray, new_values: FloatArray | float) -> None:
        """Give the masked rows new values, and record the differences in a ledger column."""
        if mask.any():
            after = np.where(mask, new_values, self.value)
            difference = nan_to_zero(after) - nan_to_zero(self.value)
            self.adjustments[column] = self.adjustments.get(column, 0) + difference.astype(np.int64)
            self.value = after

    def warn(self, mask: BoolArray, cause: str) -> None:
        """Add a reason to the masked rows, which then need review unless they are unvalued."""
        if mask.any():
            self._warnings.append((mask.copy(), cause))

    def mark_unvalued(self, mask: BoolArray, cause: str) -> None:
        """Mark rows as unvalued, and put the cause before any reasons that they have."""
        if not mask.any():
            return
        reasons = pc.binary_join_element_wise(cause, self.outcomes["reason"], "; ")
        self.set(mask, status=ValueStatus.UNVALUED, reason=pc.coalesce(reasons, cause), cause=cause)

    def set(self, mask: BoolArray, **texts: TextArray | str | None) -> None:
        """Set the status, reason or cause of the masked rows."""
        if mask.any():
            columns = {n: pc.if_else(mask, text, self.outcomes[n]) for n, text in texts.items()}
            self._outcomes = set_columns(self.outcomes, **columns)
