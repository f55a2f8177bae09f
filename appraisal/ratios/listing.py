"""The sales behind a study, and those left out of it, row by row."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import IntArray
from appraisal.ratios.pairs import Pairs
from appraisal.tables.column import Column
from appraisal.tables.writers.delimited import write_csv

REASON = "Reason left out"
_PLACES = {"Price": 2, "Adjusted price": 2, "Value": 2, "Ratio": 6}
_OWN = ("Row", "Parcel", "Sale date", *_PLACES, REASON)


@dataclass(frozen=True)
class Listing:
    """It needs no open file, so it can be kept from one page to the next."""

    columns: dict[str, pa.Array | Column]  # each for every row of the file
    listed: tuple[str, ...]  # the reasons for leaving a sale out
    positions: IntArray  # in the file
    reasons: IntArray  # places in listed; −1 for a sale in the study

    @classmethod
    def of(cls, pairs: Pairs, traits: Iterable[str] = ()) -> "Listing":
        """The sales in the study, in its order, and then those left out."""
        parts = [pairs.sales.positions, *map(np.sort, pairs.listed.values())]
        reasons = np.repeat(np.arange(len(parts)) - 1, [len(part) for part in parts])
        return cls(_columns(pairs, traits), tuple(pairs.listed), np.concatenate(parts), reasons)

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def nbytes(self) -> int:
        arrays: list[Any] = [self.positions, self.reasons]
        for each in self.columns.values():
            arrays += [each.values, each.spelling] if isinstance(each, Column) else [each]
        return sum(array.nbytes for array in arrays if array is not None)

    def take(self, rows: IntArray) -> "Listing":
        return replace(self, positions=self.positions[rows], reasons=self.reasons[rows])

    def studied(self) -> "Listing":
        return self.take(np.flatnonzero(self.reasons < 0))

    def left_out(self) -> "Listing":
        """By the last reason first: the trimmed sales matter most, and the unmatched least."""
        rows = np.flatnonzero(self.reasons >= 0)
        return self.take(rows[np.argsort(-self.reasons[rows], kind="stable")])

    @property
    def names(self) -> list[str]:
        return [*self.columns, *[REASON] * bool(np.any(self.reasons >= 0))]

    def column(self, name: str) -> pa.Array:
        if name == REASON:
            at = pa.array(self.reasons, mask=self.reasons < 0)
            return pa.array(self.listed, pa.string()).take(at)
        cells = self.columns[name].take(self.positions)
        return cells.text if isinstance(cells, Column) else cells

    def sorted_by(self, name: str, descending: bool = False) -> "Listing":
        if isinstance(trait := self.columns.get(name), Column) and trait.kind == "number":
            keys = pa.array(trait.values[self.positions], from_pandas=True)
        else:
            keys = self.column(name)
        order = "descending" if descending else "ascending"
        return self.take(np.asarray(pc.array_sort_indices(keys, order), np.intp))

    def write_csv(self, file: IO[bytes]) -> None:
        in_order = self.take(np.argsort(self.positions))
        columns = {name: in_order.column(name) for name in self.names}
        for name in _PLACES.keys() & columns.keys():
            numbers = columns[name].to_numpy(zero_copy_only=False).round(_PLACES[name])
            columns[name] = Column(name, "number", numbers).text
        write_csv(pa.table(columns), file)


def _columns(pairs: Pairs, traits: Iterable[str]) -> dict[str, pa.Array | Column]:
    transfers, values = pairs.sales.transfers, pairs.source.amounts
    prices = pairs.prices_at(np.arange(len(values)))
    columns = {"Row": pa.array(transfers.table.row_numbers)}
    if transfers.ids:
        columns["Parcel"] = transfers.labels
    if transfers.date_node:
        days = pa.array(np.floor(transfers.days), from_pandas=True)
        columns["Sale date"] = days.cast(pa.int32()).cast(pa.date32())
    columns |= {name: transfers.table.column(name) for name in traits if name not in _OWN}
    numbers = {
        "Price": transfers.price,
        **({"Adjusted price": prices} if pairs.adjusted else {}),
        "Value": values,
        "Ratio": np.where(values > 0, values, np.nan) / np.where(prices > 0, prices, np.nan),
    }
    return columns | {name: pa.array(each, from_pandas=True) for name, each in numbers.items()}
