"""The sales in a study and those excluded from it, row by row."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import IO, Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import IntArray
from appraisal.ratios.pairs import ValuePricePairs
from appraisal.tables.column import Column
from appraisal.tables.writers.delimited import write_csv

REASON_COLUMN = "Reason left out"
_DECIMALS = {"Price": 2, "Adjusted price": 2, "Value": 2, "Ratio": 6}
_RESERVED_NAMES = ("Row", "Parcel", "Sale date", *_DECIMALS, REASON_COLUMN)


@dataclass(frozen=True)
class SalesListing:
    """Some rows of a sales file, in some order. It holds no open file, so it can be cached."""

    columns: dict[str, pa.Array | Column]  # each has every row of the file
    reasons: tuple[str, ...]  # for excluding a sale
    positions: IntArray  # of the listed rows in the file
    reason_codes: IntArray  # each listed row's index into `reasons`, or −1 if it is in the study

    @classmethod
    def from_pairs(cls, pairs: ValuePricePairs, extra_columns: Iterable[str] = ()) -> Self:
        """List the sales in the study, in its order, and then the excluded sales."""
        parts = [pairs.sales.positions, *map(np.sort, pairs.excluded.values())]
        reason_codes = np.repeat(np.arange(len(parts)) - 1, [len(part) for part in parts])
        columns = _listing_columns(pairs, extra_columns)
        return cls(columns, tuple(pairs.excluded), np.concatenate(parts), reason_codes)

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def nbytes(self) -> int:
        arrays: list[Any] = [self.positions, self.reason_codes]
        for column in self.columns.values():
            arrays += [column.values, column.raw_text] if isinstance(column, Column) else [column]
        return sum(array.nbytes for array in arrays if array is not None)

    def take(self, rows: IntArray) -> Self:
        return replace(self, positions=self.positions[rows], reason_codes=self.reason_codes[rows])

    def included(self) -> Self:
        return self.take(np.flatnonzero(self.reason_codes < 0))

    def excluded(self) -> Self:
        """List the last reason first: trimmed sales matter most, and unmatched sales least."""
        rows = np.flatnonzero(self.reason_codes >= 0)
        return self.take(rows[np.argsort(-self.reason_codes[rows], kind="stable")])

    @property
    def names(self) -> list[str]:
        has_excluded = np.any(self.reason_codes >= 0)
        return [*self.columns, REASON_COLUMN] if has_excluded else list(self.columns)

    def column(self, name: str) -> pa.Array:
        if name == REASON_COLUMN:
            codes = pa.array(self.reason_codes, mask=self.reason_codes < 0)
            return pa.array(self.reasons, pa.string()).take(codes)
        cells = self.columns[name].take(self.positions)
        return cells.text if isinstance(cells, Column) else cells

    def sorted_by(self, name: str, descending: bool = False) -> Self:
        column = self.columns.get(name)
        if isinstance(column, Column) and column.kind == "number":
            keys = pa.array(column.values[self.positions], from_pandas=True)
        else:
            keys = self.column(name)
        order = "descending" if descending else "ascending"
        return self.take(np.asarray(pc.array_sort_indices(keys, order), np.intp))

    def write_csv(self, file: IO[bytes]) -> None:
        """Write the listed rows in the file's order."""
        in_file_order = self.take(np.argsort(self.positions))
        columns = {name: in_file_order.column(name) for name in self.names}
        for name in _DECIMALS.keys() & columns.keys():
            numbers = columns[name].to_numpy(zero_copy_only=False).round(_DECIMALS[name])
            columns[name] = Column(name, "number", numbers).text
        write_csv(pa.table(columns), file)


def _listing_columns(pairs: ValuePricePairs, extra: Iterable[str]) -> dict[str, pa.Array | Column]:
    transfers, values, prices = pairs.sales.transfers, pairs.source.amounts, pairs.file_prices
    columns = {"Row": pa.array(transfers.table.row_numbers)}
    if transfers.id_expressions:
        columns["Parcel"] = transfers.parcel_ids
    if transfers.date_node:
        days = pa.array(np.floor(transfers.days), from_pandas=True)
        columns["Sale date"] = days.cast(pa.int32()).cast(pa.date32())
    columns |= {name: transfers.table.column(name) for name in extra if name not in _RESERVED_NAMES}
    amounts = {"Price": transfers.price}
    if pairs.is_time_adjusted:
        amounts["Adjusted price"] = prices
    amounts["Value"] = values
    amounts["Ratio"] = np.where(values > 0, values, np.nan) / np.where(prices > 0, prices, np.nan)
    return columns | {name: pa.array(x, from_pandas=True) for name, x in amounts.items()}
