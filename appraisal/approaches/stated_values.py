"""Approaches that need no sales: the prior value, kept or trended, or a value made elsewhere."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from appraisal import formatting
from appraisal.approaches.protocol import LineItemArray, ValueEstimate
from appraisal.arrays import FloatArray
from appraisal.dictionary.definitions import DataDictionary
from appraisal.dictionary.meanings import Meaning
from appraisal.errors import AppraisalError
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.syntax import Name, Node
from appraisal.formula.terms import broadcast_ones

_MAX_FACTOR = 1_000  # a value assessed at 1% of market needs 100


class ValueSource(StrEnum):
    """Where a class's values come from, if not from a model. Plans store these values."""

    PRIOR = "prior value"
    TRENDED = "trended prior value"
    COLUMNS = "value made elsewhere"


@dataclass(frozen=True, kw_only=True)
class StatedValues:
    """Takes each parcel's value from its own columns, times a factor. It gives no range."""

    source: ValueSource
    value: str = ""  # the column of the total. Without one, it is land plus improvements.
    land: str = ""
    improvements: str = ""
    factor: float = 1
    basis: str = ""  # why this approach was chosen, or how the factor was measured

    def __post_init__(self) -> None:
        if not (self.value or (self.land and self.improvements)):
            raise AppraisalError("Choose the column of values, or those of land and improvements.")
        if not 1 / _MAX_FACTOR <= self.factor <= _MAX_FACTOR:
            raise AppraisalError("Give the factor as a multiplier above zero, such as 1.05.")

    def describe(self) -> str:
        if self.source is ValueSource.TRENDED:
            return f"Prior values × {formatting.fixed(self.factor, 4)}"
        if self.source is ValueSource.PRIOR:
            return "Prior values kept"
        return f"Values from {self.value or f'{self.land} and {self.improvements}'}"

    @property
    def has_land_value(self) -> bool:
        return bool(self.land or (self.value and self.improvements))

    def nodes(self) -> list[Node]:
        return [Name(name) for name in (self.value, self.land, self.improvements) if name]

    def estimate(self, evaluator: Evaluator, ranges: bool = True) -> ValueEstimate:
        size = len(evaluator.table)
        names = [self.value] if self.value else [self.land, self.improvements]
        total = np.sum([evaluator.numbers(Name(name)) for name in names], axis=0)
        flags = evaluator.pop_flags(np.isnan(total))
        ones = broadcast_ones(size)
        title = "Value made elsewhere" if self.source is ValueSource.COLUMNS else "Prior value"
        line_items = [LineItemArray(title, (), None, ones, total, total)]
        if self.factor != 1:
            factors, added = np.full(size, self.factor), total * (self.factor - 1)
            line_items.append(
                LineItemArray("Trend", (), None, ones, factors, added, is_factor=True)
            )
        columns = {}
        if self.has_land_value:
            columns["land"] = self._land(evaluator, total) * self.factor
        return ValueEstimate(line_items, flags, columns)

    def _land(self, evaluator: Evaluator, total: FloatArray) -> FloatArray:
        """Return the land values. A blank leaves a parcel's value whole, with no split."""
        if self.land:
            return evaluator.table.column(self.land).numbers()
        return total - evaluator.table.column(self.improvements).numbers()


def prior_values(
    dictionary: DataDictionary, factor: float = 1, basis: str = ""
) -> StatedValues | None:
    """Return the approach that keeps or trends a file's prior values, or None if it has none."""
    value = dictionary.find(Meaning.PRIOR_VALUE) or ""
    land = dictionary.find(Meaning.PRIOR_LAND) or ""
    improvements = dictionary.find(Meaning.PRIOR_IMPROVEMENTS) or ""
    if not (value or (land and improvements)):
        return None
    return StatedValues(
        source=ValueSource.PRIOR if factor == 1 else ValueSource.TRENDED,
        value=value,
        land=land,
        improvements=improvements,
        factor=factor,
        basis=basis,
    )
