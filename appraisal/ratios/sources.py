"""The inputs of a study: sales from a sample or a run, and values from a column or a roll."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import IntArray
from appraisal.errors import AppraisalError
from appraisal.formula.identity import parcel_labels
from appraisal.formula.syntax import label
from appraisal.ratios.pairs import SaleValues
from appraisal.ratios.population import ParcelPopulation
from appraisal.sales.roles import Roles
from appraisal.sales.sample import Sample, Screening, screen
from appraisal.sales.screens import Condition
from appraisal.sales.selection import Omission, Selection, adjusted, priced
from appraisal.tables.column import Column, no_values
from appraisal.tables.dates import day_of
from appraisal.tables.groups import group_codes, is_first
from appraisal.tables.table import Table
from appraisal.tables.text import distinct
from appraisal.trends.adjustment import TimeIndex

# The columns that `roll_population` adds to a roll's parcels.
ROLL_VALUE = "The roll's value"
PRIOR_VALUE = "The prior value"


@dataclass(frozen=True)
class StudySales:
    """The sales that a study starts from, and the sample that selected them."""

    selection: Selection
    sample: Sample
    screening: Screening
    model_values: SaleValues | None = None  # if the values under study are a run's own

    @classmethod
    def from_table(cls, table: Table, sample: Sample) -> Self:
        screening = screen(table, sample)
        return cls(adjusted(priced(screening, sample), sample.time), sample, screening)

    @classmethod
    def from_run(
        cls,
        table: Table,
        sample: Sample,
        results: pd.DataFrame,
        omissions: tuple[Omission, ...],
        valuation_date: dt.date | None,
        index: TimeIndex | None,
        trend: TimeIndex | None,
    ) -> Self:
        """Restore exactly the sales that a run used. `results` has its row, sold_for and price.

        Prices are those that it was fitted to, unless the model estimated a `trend` of its own.
        """
        screening = screen(table, sample)
        transfers = screening.transfers
        positions = np.searchsorted(transfers.table.row_numbers, results["row"].to_numpy())
        price, sold_for = results["price"].to_numpy(), results["sold_for"].to_numpy()
        if np.any(sold_for <= 0):
            raise AppraisalError("Some of this model's prices are negative, so it has no ratios.")
        factors = None if index is None and np.array_equal(price, sold_for) else price / sold_for
        used = transfers.table.take(positions)
        if trend:
            index = trend
            factors = trend.lookup(transfers.days[positions], used)
        day = day_of(valuation_date) if valuation_date else None
        selection = Selection(transfers, positions, used, day, omissions, index, factors)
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
        """Return, by reason, the rows that pass the screening but have no price."""
        transfers, passed = self.screening.transfers, self.screening.kept
        if self.sample.keep:
            passed = passed & ~Condition(keep=self.sample.keep).excludes(transfers, passed)
        name = label(transfers.price_node)
        return {
            f"{name} is blank": np.flatnonzero(passed & np.isnan(transfers.price)),
            f"{name} is zero or less": np.flatnonzero(passed & (transfers.price <= 0)),
        }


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


def roll_population(
    name: str,
    ledger_column: Callable[[str], pa.Array],
    parcels: Table,
    roles: Roles,
    buildings: str,
) -> ParcelPopulation:
    """Return a roll's parcels with their final values, combining each parcel's buildings."""
    row_numbers = np.asarray(ledger_column("row"))
    records = _with_rows(parcels, row_numbers)
    amounts = {
        title: ledger_column(column).cast(pa.float64()).to_numpy(zero_copy_only=False)
        for title, column in ((ROLL_VALUE, "value"), (PRIOR_VALUE, "prior"))
    }
    ids = ledger_column("parcel")
    main_rows = id_parts = None
    if buildings == "together":  # a secondary building's value is included in the main one's
        is_unvalued = np.asarray(pc.equal(ledger_column("status"), "unvalued"))
        main_rows = np.flatnonzero(is_unvalued | ~np.isnan(amounts[ROLL_VALUE]))
    elif buildings == "cards":  # a price is for all of a parcel's cards, so add them up
        id_parts = len(roles.id) - 1
        ids = parcel_labels(records, roles.id_expressions[:id_parts])
        codes = group_codes(distinct(ids)[0])
        amounts = {title: np.bincount(codes, by_card)[codes] for title, by_card in amounts.items()}
        main_rows = np.flatnonzero(is_first(codes))
    added = {title: Column(title, "number", numbers) for title, numbers in amounts.items()}
    if roles.neighborhood:
        title = records.find(roles.neighborhood) or roles.neighborhood
        added[title] = Column(title, "text", no_values(len(ids)), ledger_column("neighbourhood"))
    # Unlike with_columns, this holds no copy of a column that is read only once.
    names = tuple(dict.fromkeys([*records.names, *added]))
    table = Table(
        names, row_numbers, lambda key: added[key] if key in added else records.glance(key)
    )
    if main_rows is not None:
        table, ids = table.take(main_rows), ids.take(main_rows)
    return ParcelPopulation(name, table, ids, roles, id_parts=id_parts)


def _with_rows(table: Table, row_numbers: IntArray) -> Table:
    """Return exactly those rows. One that the table lacks, such as a broken row, is blank."""
    if np.array_equal(row_numbers, table.row_numbers):
        return table
    positions = np.minimum(np.searchsorted(table.row_numbers, row_numbers), len(table) - 1)
    positions = np.where(table.row_numbers[positions] == row_numbers, positions, -1)
    return Table(table.names, row_numbers, lambda name: table.glance(name).take_or_blank(positions))
