"""The inputs of a study: sales from a sample or a run, and values from a column or a roll."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from appraisal.arrays import IntArray
from appraisal.errors import AppraisalError
from appraisal.formula.syntax import node_label
from appraisal.ratios.pairs import SaleValues
from appraisal.ratios.population import ParcelPopulation
from appraisal.sales.sample import SampleDefinition, screen_sales
from appraisal.sales.screen_rules import ConditionScreen
from appraisal.sales.screening import Screening
from appraisal.sales.selection import (
    STRAY_DATE_REASON,
    Omission,
    SelectedSales,
    adjust_for_time,
    restore_sales,
    select_screened,
)
from appraisal.tables.table import Table
from appraisal.trends.adjustment import TimeIndex

# The columns that `roll_population` adds to a roll's parcels.
ROLL_VALUE = "The roll's value"
PRIOR_VALUE = "The prior value"


@dataclass(frozen=True)
class StudySales:
    """The sales that a study starts from, and the sample that selected them."""

    selection: SelectedSales
    sample: SampleDefinition
    screening: Screening
    model_values: SaleValues | None = None  # if the values under study are a run's own

    @classmethod
    def from_table(cls, table: Table, sample: SampleDefinition) -> Self:
        screening = screen_sales(table, sample)
        selection = adjust_for_time(select_screened(screening, sample), sample.time)
        return cls(selection, sample, screening)

    @classmethod
    def from_run(
        cls,
        table: Table,
        sample: SampleDefinition,
        results: pd.DataFrame,
        omissions: tuple[Omission, ...],
        valuation_date: dt.date | None,
        index: TimeIndex | None,
        trend: TimeIndex | None,
    ) -> Self:
        """Restore exactly the sales that a run used. `results` has its row, sold_for and price.

        Prices are those that it was fitted to, unless the model estimated a `trend` of its own.
        """
        screening = screen_sales(table, sample)
        rows = results["row"].to_numpy()
        selection = restore_sales(screening.transfers, rows, valuation_date, omissions, trend)
        price, sold_for = results["price"].to_numpy(), results["sold_for"].to_numpy()
        if np.any(sold_for <= 0):
            raise AppraisalError("Some of this model's prices are negative, so it has no ratios.")
        if not trend and (index or not np.array_equal(price, sold_for)):
            selection = replace(selection, time_index=index, time_factors=price / sold_for)
        return cls(selection, sample, screening)

    def with_model_values(self, results: pd.DataFrame, held_out: bool) -> Self:
        """Attach the run's held-out or in-sample estimate of each of its sales."""
        amounts = np.full(len(self.selection.transfers.table), np.nan)
        amounts[self.selection.positions] = results["held_out" if held_out else "estimate"]
        if not held_out:
            return replace(self, model_values=SaleValues("the model's value", amounts))
        missing = {"the model could not value it from the other sales": np.isnan(amounts)}
        values = SaleValues("the held-out value", amounts, at_sale_date=True, missing=missing)
        return replace(self, model_values=values)

    def unpriced(self) -> dict[str, IntArray]:
        """Return, by reason, the rows that pass the screening but lack a usable price or date."""
        transfers, passed = self.screening.transfers, self.screening.passed
        if self.sample.keep:
            passed = passed & ~ConditionScreen(keep=self.sample.keep).excludes(transfers, passed)
        name = node_label(transfers.price_node)
        rows = {
            f"{name} is blank": np.flatnonzero(passed & np.isnan(transfers.price)),
            f"{name} is zero or less": np.flatnonzero(passed & (transfers.price <= 0)),
        }
        if self.selection.stray_positions is not None:
            rows[STRAY_DATE_REASON] = self.selection.stray_positions
        return rows


@dataclass(frozen=True)
class ValueSet:
    """Where a set of values is: in a column of some parcels or of the sales, or else in the run."""

    name: str
    column: str = ""
    level: float = 1  # the share of market value that they aim at
    load_parcels: Callable[[], ParcelPopulation] | None = None  # None if they are with the sales
    as_of: dt.date | None = None  # when they were set
    in_sample: bool = False  # they come from a model that was fitted to the sales under study

    def load_population(self) -> ParcelPopulation | None:
        if self.load_parcels is None:
            return None
        return self.load_parcels().with_values(self.column, self.level)
