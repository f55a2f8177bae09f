"""The printed tables. An effect is the log of a factor, and is zero for the typical property."""

from dataclasses import dataclass

import numpy as np

from appraisal.approaches.market.priors import spread_over
from appraisal.approaches.market.variables import Variable
from appraisal.arrays import FloatArray
from appraisal.formula.terms import MAX_LEVELS
from appraisal.sales.selection import Selection
from appraisal.tables.dates import months_since_1970
from appraisal.trends.adjustment import EVERYWHERE, TimeIndex


@dataclass(frozen=True)
class OneWay:
    """Each figure is by slot. Between knots, the effect is a straight line."""

    variable: Variable
    effects: tuple[float, ...]
    doubts: tuple[float, ...]  # the variance of each effect
    noise: tuple[float, ...] = ()  # what it adds to the log of the variance of a price
    likeness: tuple[float, ...] = ()  # its scale, if comparables are matched on it

    def __post_init__(self) -> None:
        given = [self.effects, self.doubts, *filter(None, [self.noise, self.likeness])]
        if any(len(each) != self.variable.size for each in given) or not np.isfinite(given).all():
            raise ValueError("the table's figures do not match its slots")


@dataclass(frozen=True)
class Side:
    table: int  # among the model's one-way tables
    slots: tuple[int, ...]


@dataclass(frozen=True)
class TwoWay:
    """What two things are worth together, beyond their own tables. Zero if either is typical."""

    rows: Side
    columns: Side
    effects: tuple[tuple[float, ...], ...]

    def __post_init__(self) -> None:
        shape = len(self.rows.slots), len(self.columns.slots)
        if np.shape(self.effects) != shape or max(shape) > MAX_LEVELS:
            raise ValueError("the table's figures do not match its sides")

    def variables(self, tables: tuple[OneWay, ...]) -> tuple[Variable, Variable]:
        return tables[self.rows.table].variable, tables[self.columns.table].variable

    def title(self, tables: tuple[OneWay, ...]) -> str:
        return " with ".join(variable.title for variable in self.variables(tables))

    def grid(self, tables: tuple[OneWay, ...]) -> FloatArray:
        """At every slot of both variables."""
        down, across = self.variables(tables)
        rows, columns = spread_over(down, self.rows.slots), spread_over(across, self.columns.slots)
        grid: FloatArray = rows @ np.array(self.effects) @ columns.T
        return grid


def trend_in(tables: tuple[OneWay, ...], sales: Selection) -> TimeIndex | None:
    """The table for time as an index, to bring prices to the valuation date for a ratio study."""
    table = next((each for each in tables if each.variable.role == "time"), None)
    if table is None or sales.valuation_day is None:
        return None
    ago = np.arange(table.variable.span[1], table.variable.span[0] - 1, -1)
    factors = np.exp(-table.variable.among_knots(ago).look(table.effects))
    first = int(months_since_1970(np.array([sales.valuation_day]))[0] - ago[0])
    return TimeIndex(first, None, {EVERYWHERE: tuple(factors.tolist())}, len(sales))
