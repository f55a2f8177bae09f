"""The sales that comparables are chosen from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from appraisal.approaches.protocol import ValuationModel
from appraisal.arrays import FloatArray, IntArray
from appraisal.dictionary.definitions import DataDictionary
from appraisal.evidence.columns import characteristic_columns, is_categorical, street_addresses
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import columns_in
from appraisal.tables.levels import normalize_label
from appraisal.tables.numbers import format_plain_number
from appraisal.tables.table import Table
from appraisal.valuation.cells import table_from_columns
from appraisal.valuation.estimator import ParcelEstimator

_MAX_LEVELS = 300


@dataclass(frozen=True)
class CandidateSales:
    """The sales that a model was fitted to, held in memory."""

    estimator: ParcelEstimator
    at_sale_date: ParcelEstimator  # the same model, valuing each sale on its own date
    table: Table
    transactions: pd.DataFrame  # row, parcel, date and sold_for
    x: FloatArray
    y: FloatArray
    address_columns: list[str]

    @classmethod
    def load(
        cls,
        model: ValuationModel,
        sales_file: Table,
        transactions: pd.DataFrame,
        dictionary: DataDictionary,
    ) -> Self:
        """Load the transactions' rows from the sales file, with only the columns needed.

        `dictionary` is the sales file's, which says where the addresses and coordinates are.
        """
        spec, roles = model.specification, dictionary.roles
        at_sale_date = ParcelEstimator(model, spec.id, at_sale_date=True)
        table = sales_file.take(np.searchsorted(sales_file.row_numbers, transactions["row"]))
        names = [*at_sale_date.file_names(table).values(), *dictionary.address_columns]
        for node in filter(None, [*map(parse_expression, spec.id), spec.date_node]):
            names += [name for name in columns_in(node) if table.find(name)]
        unknown = np.full(len(table), np.nan)
        x = table.column(roles.longitude).values if roles.longitude else unknown
        y = table.column(roles.latitude).values if roles.latitude else unknown
        in_memory = table_from_columns([table.column(name) for name in names], table.row_numbers)
        estimator, addresses = ParcelEstimator(model, spec.id), dictionary.address_columns
        return cls(estimator, at_sale_date, in_memory, transactions, x, y, addresses)

    @cached_property
    def prepared(self) -> Table:
        """The sales with the model's edits applied, as of its valuation date."""
        return self.estimator.prepare(self.table)[0]

    @cached_property
    def row_index(self) -> "pd.Index[int]":
        return pd.Index(self.table.row_numbers)

    @cached_property
    def years_ago(self) -> FloatArray:
        """The years from each sale to the latest one, or 0 if it has no date."""
        dates = self.transactions["date"]
        return np.asarray(np.nan_to_num((dates.max() - dates).dt.days.to_numpy(float) / 365.25))

    @cached_property
    def typical_cells(self) -> dict[str, str]:
        """The median of each numeric characteristic, and the mode of each categorical one."""
        cells = {}
        for name in characteristic_columns(self.estimator):
            column = self.prepared.column(name)
            if is_categorical(self.estimator, column):
                counts = column.levels().counts()
                cells[name] = max(counts, key=counts.__getitem__, default="")
            elif np.isfinite(column.values).any():
                median = np.nanquantile(column.values, 0.5, method="lower")
                cells[name] = format_plain_number(median)
        return cells

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        """The first 300 levels of each categorical characteristic."""
        return {
            column.name: list(column.levels().counts())[:_MAX_LEVELS]
            for column in map(self.prepared.column, characteristic_columns(self.estimator))
            if is_categorical(self.estimator, column)
        }

    def parcel_positions(self, parcel_id: str | None) -> IntArray:
        return np.flatnonzero(self.transactions["parcel"] == parcel_id)

    def parcel_at(self, address: str) -> str | None:
        """Return the id of the parcel that sold at an address, or None unless just one did."""
        parcels = self.transactions["parcel"][
            self._address_keys == normalize_label(address)
        ].unique()
        return str(parcels[0]) if address and len(parcels) == 1 else None

    @cached_property
    def _address_keys(self) -> "pd.Index[str]":
        return pd.Index(map(normalize_label, street_addresses(self.table, self.address_columns)))

    def latest_row(self, parcel_id: str) -> int | None:
        """Return the row number of the parcel's latest sale, or None if it has no sale."""
        sales = self.transactions.iloc[self.parcel_positions(parcel_id)]
        rows = sales.sort_values("date", na_position="first")["row"]
        return int(rows.iloc[-1]) if len(rows) else None

    def time_factors(self, positions: IntArray) -> FloatArray:
        """Return each sale's model value on the valuation date over that on its sale date."""
        if not self.estimator.model.specification.date:
            return np.ones(len(positions))
        as_sold = self.at_sale_date.prepare(self.table.take(positions))[0]
        then = self.at_sale_date.estimate(as_sold).total
        now = self.estimator.estimate(self.prepared.take(positions)).total
        return np.where((then > 0) & (now > 0), now / np.where(then > 0, then, 1), 1)
