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
from appraisal.formula.flags import Flag, FlagCode, Severity
from appraisal.formula.syntax import Name, Node
from appraisal.formula.terms import broadcast_ones
from appraisal.tables.table import Table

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
    level: float = 1  # the share of market value that the columns stand at; a roll's rules set it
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
        stated = np.sum([evaluator.numbers(Name(name)) for name in names], axis=0)
        flags = [*evaluator.pop_flags(np.isnan(stated)), *self._flag_parts(evaluator.table, stated)]
        ones = broadcast_ones(size)
        title = "Value made elsewhere" if self.source is ValueSource.COLUMNS else "Prior value"
        line_items = [LineItemArray(title, (), None, ones, stated, stated)]

        def add_factor(term: str, factor: float, added: FloatArray) -> None:
            factors = np.full(size, factor)
            line_items.append(LineItemArray(term, (), None, ones, factors, added, is_factor=True))

        market = to_market_level(stated, self.level)
        if self.level != 1:
            add_factor("From assessed to market value", 1 / self.level, market - stated)
        if self.factor != 1:
            add_factor("Trend", self.factor, market * (self.factor - 1))
        columns = {}
        if self.has_land_value:
            land = to_market_level(self.read_land(evaluator.table, stated), self.level)
            columns["land"] = land + land * (self.factor - 1)  # as the total is, to the last digit
        return ValueEstimate(line_items, flags, columns)

    def read_total(self, table: Table) -> FloatArray:
        """Return the values as the file states them."""
        if self.value:
            return table.column(self.value).numbers()
        return table.column(self.land).numbers() + table.column(self.improvements).numbers()

    def read_land(self, table: Table, total: FloatArray) -> FloatArray:
        """Return the stated land, or what the improvements leave. With neither, it is NaN."""
        land = self._amounts(table, self.land)
        return np.where(np.isnan(land), total - self._amounts(table, self.improvements), land)

    def _flag_parts(self, table: Table, total: FloatArray) -> list[Flag]:
        """Warn where the parts exceed the total. Less is usual where sheds are listed apart."""
        if not (self.value and self.has_land_value):
            return []
        parts = np.nansum([self._amounts(table, n) for n in (self.land, self.improvements)], axis=0)
        rows = np.flatnonzero((total > 0) & (parts > total + 1))  # a dollar may be rounding
        return [Flag(Severity.WARNING, FlagCode.PARTS_EXCEED_TOTAL, rows, self.value)]

    @staticmethod
    def _amounts(table: Table, name: str) -> FloatArray:
        return table.column(name).numbers() if name else np.full(len(table), np.nan)


def to_market_level(amounts: FloatArray, level: float | FloatArray) -> FloatArray:
    """Convert amounts at a share of market value to whole dollars of market value."""
    return np.where(np.equal(level, 1), amounts, np.floor(amounts / level + 0.5))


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
