"""The parcels, sold and unsold, and how their values reach the sales."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal import formatting
from appraisal.arrays import BoolArray, FloatArray, IntArray, TextArray
from appraisal.errors import AppraisalError
from appraisal.formula.identity import parcel_labels, without_zeros
from appraisal.ratios.pairs import Values
from appraisal.sales.roles import Roles
from appraisal.sales.selection import Selection
from appraisal.tables.table import Table
from appraisal.tables.text import distinct

_UNMATCHED, _AMBIGUOUS = -1, -2


@dataclass(frozen=True)
class Population:
    name: str  # of the file or the roll
    table: Table
    labels: TextArray
    roles: Roles
    value_name: str = ""
    amounts: FloatArray | None = None  # NaN where a parcel has no value
    level: float = 1
    missing: dict[str, BoolArray] = field(default_factory=dict)  # reasons other than a blank
    id_parts: int | None = None  # how much of an id names the parcel, if the rest names a card

    @classmethod
    def of(cls, name: str, table: Table, roles: Roles) -> "Population":
        return cls(name, table, parcel_labels(table, roles.id_expressions), roles)

    def valued_by(self, column: str, level: float) -> "Population":
        found = self.table.column(column)
        if found.kind != "number":
            raise AppraisalError(f"{found.name} in {self.name} is not a column of numbers.")
        unread = {f"{found.name} is not a number": found.unreadable()}
        return replace(
            self, value_name=found.name, amounts=found.numbers(), level=level, missing=unread
        )

    @cached_property
    def values(self) -> FloatArray:
        return np.full(len(self.table), np.nan) if self.amounts is None else self.amounts

    @cached_property
    def in_order(self) -> bool:
        """As a roll usually is, which shows far more quickly than hashing that no id repeats."""
        return bool(pc.all(pc.less(self.labels[:-1], self.labels[1:]), skip_nulls=False).as_py())

    @cached_property
    def parcels(self) -> IntArray:
        """A row for each parcel, however many it has, unless they disagree on its value."""
        if self.in_order:
            return np.arange(len(self.table))
        codes, labels = distinct(self.labels)
        rows = self._speakers(codes, len(labels))
        return np.sort(
            np.r_[rows[(rows >= 0) & ~_blank(labels)], np.flatnonzero(_blank(self.labels))]
        )

    def _speakers(self, codes: IntArray, size: int) -> IntArray:
        """For each code, the first row that has it, if all those rows have one value."""
        rows = np.flatnonzero(codes >= 0)[::-1]
        first = np.full(size, _UNMATCHED)
        first[codes[rows]] = rows
        own, others = self.values[rows], self.values[first[codes[rows]]]
        first[codes[rows[(own != others) & ~(np.isnan(own) & np.isnan(others))]]] = _AMBIGUOUS
        return first

    def rows_for(self, labels: TextArray) -> IntArray:
        """Each label's row, or below zero. An id not found as it is spelt may have lost zeros."""
        codes, wanted = distinct(labels)
        found = self._find(self.labels, wanted)
        lost = np.flatnonzero(found == _UNMATCHED)
        if len(lost) and any(pc.any(pc.starts_with(x, "0")).as_py() for x in (self.labels, wanted)):
            # A parcel that has its exact match is not also another id's.
            spare = np.flatnonzero(~np.asarray(pc.is_in(self.labels, wanted)))
            short_codes, short = distinct(_unpadded(wanted.take(lost)))
            again = np.full(len(self.labels), -1)
            again[spare] = pc.index_in(_unpadded(self.labels.take(spare)), short).fill_null(-1)
            found[lost] = self._speakers(again, len(short))[short_codes]
        found[_blank(wanted)] = _UNMATCHED
        return np.append(found, _UNMATCHED)[codes]

    def _find(self, own: TextArray, wanted: TextArray) -> IntArray:
        return self._speakers(np.asarray(pc.index_in(own, wanted).fill_null(-1)), len(wanted))


def _blank(labels: TextArray) -> BoolArray:
    return np.asarray(pc.equal(pc.utf8_trim(labels, "-"), "").fill_null(True))


def _unpadded(labels: TextArray) -> TextArray:
    composite = pc.any(pc.match_substring(labels, "-0")).as_py()
    return without_zeros(labels) if composite else pc.utf8_ltrim(labels, "0")  # far quicker


@dataclass(frozen=True)
class Match:
    """Each row of a sales file, found in a population."""

    population: Population
    rows: IntArray

    @classmethod
    def of(cls, sales: Selection, population: Population) -> "Match":
        rows = np.full(len(sales.transfers.table), _UNMATCHED)
        labels = parcel_labels(sales.table, sales.transfers.ids[: population.id_parts])
        rows[sales.positions] = population.rows_for(labels)
        return cls(population, rows)

    def again(self, other: Population) -> "Match | None":
        """In another population, if that is only other values of the same parcels."""
        same = other.labels is self.population.labels and other.in_order
        return replace(self, population=other) if same else None

    def values(self, sales: Selection) -> Values:
        parcels, rows = self.population, self.rows
        if np.all(rows == _UNMATCHED):
            ours, theirs = (pa.array(x[:2]).to_pylist() for x in (sales.labels, parcels.labels))
            raise AppraisalError(
                f"No sale's parcel is in {parcels.name}. The sales have ids such as "
                f"{formatting.comma_list(ours)}, and it has {formatting.comma_list(theirs)}. "
                "Check the parcel id of each file."
            )
        missing = {
            f"the parcel is not in {parcels.name}": rows == _UNMATCHED,
            f"the parcel has several values in {parcels.name}": rows == _AMBIGUOUS,
        } | {why: (rows >= 0) & at[np.maximum(rows, 0)] for why, at in parcels.missing.items()}
        amounts = np.where(rows < 0, np.nan, parcels.values[np.maximum(rows, 0)])
        return Values(parcels.value_name, amounts, parcels.level, missing=missing)

    def sold(self, sales: Selection) -> BoolArray:
        """For each of the population's rows, whether it is among these sales."""
        rows, sold = self.rows[sales.positions], np.zeros(len(self.population.table), bool)
        sold[rows[rows >= 0]] = True
        return sold

    def described(self, sales: Selection) -> Selection:
        """The sales with those of the parcels' columns that they lack."""
        own, other = sales.transfers.table, self.population.table
        added = [name for name in other.names if not own.find(name)]
        table = own.deriving(added, lambda name: other.column(name).take_or_blank(self.rows))
        transfers = replace(sales.transfers, table=table)
        return replace(sales, transfers=transfers, table=table.take(sales.positions))
