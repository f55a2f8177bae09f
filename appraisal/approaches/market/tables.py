"""A fitted model's tables. An effect is the log of a factor, and is 0 for the typical property."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from appraisal.approaches.market.priors import margin_interpolation
from appraisal.approaches.market.variables import TableRole, TableVariable
from appraisal.arrays import FloatArray
from appraisal.formula.terms import MAX_TERM_LEVELS
from appraisal.sales.selection import SelectedSales
from appraisal.serialization import stored_as
from appraisal.tables.dates import months_since_1970
from appraisal.trends.adjustment import ALL_AREAS, TimeIndex


@dataclass(frozen=True)
class OneWayTable:
    """One variable's figures, by slot. They are interpolated linearly between knots."""

    variable: TableVariable
    effects: tuple[float, ...]
    posterior_variances: Annotated[tuple[float, ...], stored_as("doubts")]  # see FittedEffects
    log_noise: Annotated[tuple[float, ...], stored_as("noise")] = ()  # adds to ln(noise variance)
    # Z-scores, if comparables are matched on the variable.
    similarity_scores: Annotated[tuple[float, ...], stored_as("likeness")] = ()

    def __post_init__(self) -> None:
        optional = filter(None, [self.log_noise, self.similarity_scores])
        figures = [self.effects, self.posterior_variances, *optional]
        if set(map(len, figures)) != {self.variable.size} or not np.isfinite(figures).all():
            raise ValueError("the table's figures do not match its slots")


@dataclass(frozen=True)
class TableMargin:
    """The rows or the columns of a two-way table."""

    table: int  # an index into the model's one-way tables
    slots: tuple[int, ...]


@dataclass(frozen=True)
class TwoWayTable:
    """The interaction of two variables, beyond their own tables. It is 0 if either is typical."""

    rows: TableMargin
    columns: TableMargin
    effects: tuple[tuple[float, ...], ...]

    def __post_init__(self) -> None:
        shape = len(self.rows.slots), len(self.columns.slots)
        if np.shape(self.effects) != shape or max(shape) > MAX_TERM_LEVELS:
            raise ValueError("the table's figures do not match its margins")

    def variables(self, tables: tuple[OneWayTable, ...]) -> tuple[TableVariable, TableVariable]:
        return tables[self.rows.table].variable, tables[self.columns.table].variable

    def title(self, tables: tuple[OneWayTable, ...]) -> str:
        return " with ".join(variable.title for variable in self.variables(tables))

    def full_grid(self, tables: tuple[OneWayTable, ...]) -> FloatArray:
        """Return the effects at every slot of both variables."""
        row_variable, column_variable = self.variables(tables)
        rows = margin_interpolation(row_variable, self.rows.slots)
        columns = margin_interpolation(column_variable, self.columns.slots)
        return np.asarray(rows @ np.array(self.effects) @ columns.T)


def time_table_as_index(tables: tuple[OneWayTable, ...], sales: SelectedSales) -> TimeIndex | None:
    """Return the time table as an index that adjusts prices to the valuation date."""
    table = next((table for table in tables if table.variable.role is TableRole.TIME), None)
    if table is None or sales.valuation_day is None:
        return None
    months_ago = np.arange(table.variable.knots[-1], table.variable.knots[0] - 1, -1)
    factors = np.exp(-table.variable.locate_numbers(months_ago).interpolate(table.effects))
    first_month = int(months_since_1970(np.array([sales.valuation_day]))[0] - months_ago[0])
    return TimeIndex(first_month, None, {ALL_AREAS: tuple(factors.tolist())}, len(sales))
