"""The inputs of a study: sales from a sample or a run, and values from a column or a roll."""

import datetime as dt
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from appraisal.arrays import BoolArray, FloatArray, IntArray
from appraisal.errors import AppraisalError
from appraisal.formula.functions import parse_expression
from appraisal.formula.spelling import misspelling_warnings
from appraisal.formula.syntax import node_label
from appraisal.ratios.pairs import SaleValues, drop_sales, sales_at
from appraisal.ratios.population import ParcelPopulation
from appraisal.sales.exclusions import ManualScreen
from appraisal.sales.outlier_screen import OutlierScreen
from appraisal.sales.sample import SampleDefinition, screen_sales
from appraisal.sales.screen_rules import ConditionScreen
from appraisal.sales.screening import Screen, Screening
from appraisal.sales.selection import (
    STRAY_DATE_REASON,
    Omission,
    SelectedSales,
    adjust_for_time,
    describe_strays,
    restore_sales,
    select_screened,
)
from appraisal.sales.stray_dates import usual_day_range
from appraisal.tables.table import Table
from appraisal.trends.adjustment import TimeIndex

# The columns that `roll_population` adds to a roll's parcels.
ROLL_VALUE = "The roll's value"
PRIOR_VALUE = "The prior value"
MODEL_INDEX = "by the model's own index"


@dataclass(frozen=True)
class StudySales:
    """The sales that a study starts from, and the sample that selected them."""

    selection: SelectedSales
    sample: SampleDefinition
    screening: Screening
    model_values: SaleValues | None = None  # if the values under study are a run's own
    in_class: BoolArray | None = None  # of the file's rows, if the sample has other classes too
    time_method: str = ""  # how prices are adjusted, if not by the sample's own method

    @classmethod
    def from_table(cls, table: Table, sample: SampleDefinition) -> Self:
        """Select the sales. If the sample names no date, its dictionary's does not select any."""
        screening = screen_sales(table, sample)
        selection = adjust_for_time(select_screened(screening, sample), sample.time)
        if sample.date is None and (date := sample.dictionary.roles.date_node):
            dated = replace(selection.transfers, date_node=date)
            with suppress(AppraisalError):  # dates in doubt must not stop a study that needs none
                dated.require_days()
                selection = SelectedSales(
                    dated,
                    selection.positions,
                    selection.table,
                    sample.valuation_day,
                    selection.omissions,
                )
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

    def with_model_values(
        self,
        results: pd.DataFrame,
        held_out: bool,
        value_at_sale_date: Callable[[SelectedSales], FloatArray],
    ) -> Self:
        """Attach the run's held-out or in-sample estimate of each of its sales.

        The model never saw the screened outliers, so its own values for them are held out too.
        """
        amounts = np.full(len(self.selection.transfers.table), np.nan)
        amounts[self.selection.positions] = results["held_out" if held_out else "estimate"]
        if len(positions := self.screened_outliers()):
            outliers = sales_at(self.selection, positions)
            amounts[positions] = value_at_sale_date(outliers)
            if outliers.time_index and not held_out:
                amounts[positions] *= outliers.time_index.lookup(outliers.days, outliers.table)
        if not held_out:
            return replace(self, model_values=SaleValues("the model's value", amounts))
        missing = {"the model could not value it from the other sales": np.isnan(amounts)}
        values = SaleValues("the held-out value", amounts, at_sale_date=True, missing=missing)
        return replace(self, model_values=values)

    def of_class(self, name: str, in_class: BoolArray) -> Self:
        """Keep one of the classes that the sample pools. Their shared time trend stands."""
        others = {f"pooled from a class other than {name}": ~in_class[self.selection.positions]}
        return replace(self, selection=drop_sales(self.selection, others), in_class=in_class)

    def with_model_index(self, index: TimeIndex, factors: FloatArray | None = None) -> Self:
        """Replace any time adjustment with a model's index, or with its factor for each sale."""
        if factors is None:
            factors = index.lookup(self.selection.days, self.selection.table)
        selection = replace(self.selection, time_index=index, time_factors=factors)
        selection = drop_sales(selection, {"the sale date has no time factor": np.isnan(factors)})
        return replace(self, selection=selection, time_method=MODEL_INDEX)

    def screened_outliers(self) -> IntArray:
        """Return the positions in the file of the sales that only an outlier rule keeps out."""
        transfers, screens = self.screening.transfers, self.sample.screens
        rules = [index for index, rule in enumerate(screens) if isinstance(rule, OutlierScreen)]
        if not rules:
            return np.zeros(0, np.intp)
        is_outlier = np.isin(self.screening.excluded_by, rules) & (transfers.price > 0)
        is_outlier[self.selection.positions] = False
        if self.in_class is not None:
            is_outlier &= self.in_class
        later_rules: list[Screen] = [rule for rule in screens if isinstance(rule, ManualScreen)]
        if self.sample.keep:
            later_rules.append(ConditionScreen(keep=self.sample.keep))
        for rule in later_rules:
            is_outlier &= ~rule.excludes(transfers, is_outlier)
        first, last = usual_day_range(np.r_[self.selection.days, transfers.days[is_outlier]])
        return np.flatnonzero(is_outlier & ~((transfers.days < first) | (transfers.days > last)))

    def notes(self) -> list[str]:
        """Return the notes on the `keep` condition and on stray dates that a model would have."""
        notes = [describe_strays(self.selection)]
        if keep := self.sample.keep:
            notes += misspelling_warnings(parse_expression(keep), self.selection.transfers.table)
        return list(filter(None, notes))

    def unpriced(self) -> dict[str, IntArray]:
        """Return, by reason, the rows that pass the screening but lack a usable price or date."""
        transfers, passed = self.screening.transfers, self.screening.passed
        if self.in_class is not None:
            passed = passed & self.in_class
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
    # The day of their model's last sale, if the sales under study may be others.
    fitted_through: float | None = None
    needs_time_adjustment: bool = False  # if the sample has none, use the trend of these ratios

    def load_population(self) -> ParcelPopulation | None:
        if self.load_parcels is None:
            return None
        return self.load_parcels().with_values(self.column, self.level)
