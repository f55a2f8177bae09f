"""The sales behind a study, and those left out of it, row by row."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import IntArray
from appraisal.formula.identity import parcel_labels
from appraisal.ratios.pairs import Pairs
from appraisal.tables.column import Column
from appraisal.tables.writing import write_csv

REASON = "Reason left out"
_PLACES = {"Price": 2, "Adjusted price": 2, "Value": 2, "Ratio": 6}
_OWN = ("Row", "Parcel", "Sale date", *_PLACES, REASON)


@dataclass(frozen=True)
class Listing:
    pairs: Pairs
    positions: IntArray  # in the file
    reasons: IntArray  # places in pairs.listed; −1 for a sale in the study
    traits: tuple[str, ...] = ()  # columns of the file to show as well

    @classmethod
    def of(cls, pairs: Pairs, traits: Iterable[str] = ()) -> "Listing":
        """The sales in the study, in its order, and then those left out."""
        parts = [pairs.sales.positions, *map(np.sort, pairs.listed.values())]
        reasons = np.repeat(np.arange(len(parts)) - 1, [len(part) for part in parts])
        others = tuple(name for name in dict.fromkeys(traits) if name not in _OWN)
        return cls(pairs, np.concatenate(parts), reasons, others)

    def __len__(self) -> int:
        return len(self.positions)

    def take(self, rows: IntArray) -> "Listing":
        return replace(self, positions=self.positions[rows], reasons=self.reasons[rows])

    def left_out(self) -> "Listing":
        """By the last reason first: the trimmed sales matter most, and the unmatched least."""
        rows = np.flatnonzero(self.reasons >= 0)
        return self.take(rows[np.argsort(-self.reasons[rows], kind="stable")])

    @property
    def names(self) -> list[str]:
        transfers = self.pairs.sales.transfers
        shown = {
            "Row": True,
            "Parcel": transfers.ids,
            "Sale date": transfers.date_node,
            **dict.fromkeys(self.traits, True),
            "Price": True,
            "Adjusted price": self.pairs.adjusted,
            "Value": True,
            "Ratio": True,
            REASON: np.any(self.reasons >= 0),
        }
        return [name for name, wanted in shown.items() if wanted]

    def column(self, name: str) -> pa.Array:
        transfers, at = self.pairs.sales.transfers, self.positions
        if name in self.traits:
            return transfers.table.column(name).take(at).text
        match name:
            case "Row":
                return pa.array(transfers.table.row_numbers[at])
            case "Parcel":
                return parcel_labels(transfers.table.take(at), transfers.ids)
            case "Sale date":
                days = pa.array(np.floor(transfers.days[at]), from_pandas=True)
                return days.cast(pa.int32()).cast(pa.date32())
            case "Price" | "Adjusted price" | "Value" | "Ratio":
                values, prices = self.pairs.source.amounts[at], self.pairs.prices_at(at)
                ratios = np.where(values > 0, values, np.nan) / np.where(prices > 0, prices, np.nan)
                numbers = (transfers.price[at], prices, values, ratios)
                return pa.array(numbers[list(_PLACES).index(name)], from_pandas=True)
        reasons = pa.array(list(self.pairs.listed), pa.string())
        return reasons.take(pa.array(self.reasons, mask=self.reasons < 0))

    def sorted_by(self, name: str, descending: bool = False) -> "Listing":
        order = "descending" if descending else "ascending"
        trait = self.pairs.sales.transfers.table.column(name) if name in self.traits else None
        if trait and trait.kind == "number":
            keys = pa.array(trait.values[self.positions], from_pandas=True)
        else:
            keys = self.column(name)
        return self.take(np.asarray(pc.array_sort_indices(keys, order), np.intp))

    def write_csv(self, file: IO[bytes]) -> None:
        in_order = self.take(np.argsort(self.positions))
        columns = {name: in_order.column(name) for name in self.names}
        for name in _PLACES.keys() & columns.keys():
            numbers = columns[name].to_numpy(zero_copy_only=False).round(_PLACES[name])
            columns[name] = Column(name, "number", numbers).text
        write_csv(pa.table(columns), file)
