"""The population of parcels, sold and unsold, and the matching of sales to it by parcel id."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal import formatting
from appraisal.arrays import BoolArray, FloatArray, IntArray, TextArray
from appraisal.dictionary.applying import apply_dictionary
from appraisal.dictionary.definitions import NO_DICTIONARY, DataDictionary
from appraisal.dictionary.meanings import CHARACTERISTICS
from appraisal.dictionary.roles import Roles
from appraisal.errors import AppraisalError
from appraisal.formula.identity import read_parcel_ids, strip_leading_zeros
from appraisal.ratios.pairs import SaleValues
from appraisal.sales.selection import SelectedSales
from appraisal.tables.table import Table
from appraisal.tables.text import factorize_text, join_text

OTHER_CLASS_REASON = "the parcel is in another class"
_UNMATCHED = -1  # in place of a row: no row has that id
_AMBIGUOUS = -2  # in place of a row: the rows with that id have different values
_OTHER_CLASS = -3  # in place of a row: the parcel is in the file, but in another class


@dataclass(frozen=True)
class ParcelPopulation:
    """The parcels of a file or a roll, and optionally the column that holds their values."""

    name: str
    table: Table
    ids: TextArray
    roles: Roles
    value_name: str = ""
    amounts: FloatArray | None = None  # NaN where a parcel has no value
    level: float = 1
    missing: dict[str, BoolArray] = field(default_factory=dict)  # by reason, other than a blank
    id_parts: int | None = None  # how many parts of an id name the parcel, if the last is a card
    dictionary: DataDictionary = NO_DICTIONARY
    other_classes: "ParcelPopulation | None" = None  # the rest of the file, if this is one class

    @classmethod
    def from_table(cls, name: str, table: Table, dictionary: DataDictionary) -> Self:
        roles = dictionary.roles
        ids = read_parcel_ids(table, roles.id_expressions)
        return cls(name, table, ids, roles).with_dictionary(dictionary)

    def with_dictionary(self, dictionary: DataDictionary) -> Self:
        """Read the characteristics as their file's dictionary says. The parcels' roles stand."""
        dictionary = dictionary.with_roles(self.roles)
        characteristics = tuple(c for c in dictionary.columns if c.meaning in CHARACTERISTICS)
        table = apply_dictionary(self.table, DataDictionary(characteristics))
        return replace(self, table=table, dictionary=dictionary)

    def with_distinct_row_ids(self) -> Self:
        """Return it with ids that no sale matches, where row numbers stand in for them."""
        ids = join_text(self.ids, " of another file")
        return replace(self, ids=ids, other_classes=None)

    def in_class(self, is_member: BoolArray) -> Self:
        """Return one class's parcels. Call it before `with_values`."""
        if is_member.all():
            return self
        others = self._take(np.flatnonzero(~is_member))
        return replace(self._take(np.flatnonzero(is_member)), other_classes=others)

    def _take(self, rows: IntArray) -> Self:
        return replace(self, table=self.table.take(rows), ids=self.ids.take(rows))

    def with_values(self, column_name: str, level: float) -> Self:
        column = self.table.column(column_name)
        if column.kind != "number":
            raise AppraisalError(f"{column.name} in {self.name} is not a column of numbers.")
        missing = {f"{column.name} is not a number": column.unreadable()}
        amounts = column.numbers()
        return replace(self, value_name=column.name, amounts=amounts, level=level, missing=missing)

    @cached_property
    def values(self) -> FloatArray:
        return np.full(len(self.table), np.nan) if self.amounts is None else self.amounts

    @cached_property
    def ids_increase(self) -> bool:
        """Whether the ids strictly increase, which proves them unique far faster than hashing."""
        return bool(pc.all(pc.less(self.ids[:-1], self.ids[1:]), skip_nulls=False).as_py())

    @cached_property
    def parcel_rows(self) -> IntArray:
        """One row for each parcel. A parcel whose rows disagree on its value has none."""
        if self.ids_increase:
            return np.arange(len(self.table))
        codes, unique_ids = factorize_text(self.ids)
        rows = self._first_rows(codes, len(unique_ids))
        rows_with_id = rows[(rows >= 0) & ~_is_blank(unique_ids)]
        return np.sort(np.r_[rows_with_id, np.flatnonzero(_is_blank(self.ids))])

    def _first_rows(self, codes: IntArray, code_count: int) -> IntArray:
        """Return the first row that has each code, or _UNMATCHED or _AMBIGUOUS."""
        rows = np.flatnonzero(codes >= 0)[::-1]  # reversed, since the last assignment wins
        first_rows = np.full(code_count, _UNMATCHED)
        first_rows[codes[rows]] = rows
        values, first_values = self.values[rows], self.values[first_rows[codes[rows]]]
        differs = (values != first_values) & ~(np.isnan(values) & np.isnan(first_values))
        first_rows[codes[rows[differs]]] = _AMBIGUOUS
        return first_rows

    def find_rows(self, ids: TextArray) -> IntArray:
        """Return each id's row, or a negative number. An unmatched id is retried without zeros."""
        codes, wanted = factorize_text(ids)
        exact_codes = np.asarray(pc.index_in(self.ids, wanted).fill_null(-1))
        rows = self._first_rows(exact_codes, len(wanted))
        unmatched = np.flatnonzero(rows == _UNMATCHED)
        if len(unmatched) and (_has_leading_zero(self.ids) or _has_leading_zero(wanted)):
            # A parcel that matches one id exactly cannot also match another loosely.
            unclaimed = np.flatnonzero(~np.asarray(pc.is_in(self.ids, wanted)))
            stripped_codes, stripped = factorize_text(_strip_zeros(wanted.take(unmatched)))
            loose_codes = np.full(len(self.ids), -1)
            candidates = _strip_zeros(self.ids.take(unclaimed))
            loose_codes[unclaimed] = pc.index_in(candidates, stripped).fill_null(-1)
            rows[unmatched] = self._first_rows(loose_codes, len(stripped))[stripped_codes]
        rows[_is_blank(wanted)] = _UNMATCHED
        return np.append(rows, _UNMATCHED)[codes]  # a null id has the code −1

    def match_sales(self, sales: SelectedSales) -> IntArray:
        """Return the parcel's row for every row of the sales file, or a negative number."""
        rows = np.full(len(sales.transfers.table), _UNMATCHED)
        ids = read_parcel_ids(sales.table, sales.transfers.id_expressions[: self.id_parts])
        sale_rows = self.find_rows(ids)
        unmatched = np.flatnonzero(sale_rows == _UNMATCHED)
        if self.other_classes and len(unmatched):
            is_elsewhere = self.other_classes.find_rows(ids.take(unmatched)) != _UNMATCHED
            sale_rows[unmatched[is_elsewhere]] = _OTHER_CLASS
        rows[sales.positions] = sale_rows
        return rows


def _is_blank(ids: TextArray) -> BoolArray:
    return np.asarray(pc.equal(pc.utf8_trim(ids, "-"), "").fill_null(True))


def _has_leading_zero(ids: TextArray) -> bool:
    return bool(pc.any(pc.starts_with(ids, "0")).as_py())


def _strip_zeros(ids: TextArray) -> TextArray:
    if pc.any(pc.match_substring(ids, "-0")).as_py():  # a later part of some id is padded
        return strip_leading_zeros(ids)
    return pc.utf8_ltrim(ids, "0")  # which is faster


@dataclass(frozen=True)
class ParcelMatch:
    """A population, and the result of its `match_sales`."""

    population: ParcelPopulation
    rows: IntArray

    @property
    def is_of_other_class(self) -> BoolArray:
        """Mask the rows of the sales file whose parcel is in another class."""
        return np.asarray(self.rows == _OTHER_CLASS)

    def sale_values(self, sales: SelectedSales) -> SaleValues:
        """Return the value of each sale's parcel."""
        parcels, rows = self.population, self.rows
        if np.all(rows == _UNMATCHED):
            sale_ids = formatting.comma_list(pa.array(sales.parcel_ids[:2]).to_pylist())
            parcel_ids = formatting.comma_list(pa.array(parcels.ids[:2]).to_pylist())
            raise AppraisalError(
                f"No sale's parcel is in {parcels.name}. The sales have ids such as {sale_ids}, "
                f"and it has {parcel_ids}. Check the parcel id of each file."
            )
        missing = {
            f"the parcel is not in {parcels.name}": rows == _UNMATCHED,
            f"the parcel has several values in {parcels.name}": rows == _AMBIGUOUS,
            OTHER_CLASS_REASON: self.is_of_other_class,
        }
        for reason, mask in parcels.missing.items():
            missing[reason] = np.append(mask, False)[np.maximum(rows, -1)]
        amounts = np.append(parcels.values, np.nan)[np.maximum(rows, -1)]
        return SaleValues(parcels.value_name, amounts, parcels.level, missing=missing)

    def is_sold(self, sales: SelectedSales) -> BoolArray:
        """Mask the population's rows that are among these sales."""
        rows = self.rows[sales.positions]
        is_sold = np.zeros(len(self.population.table), bool)
        is_sold[rows[rows >= 0]] = True
        return is_sold

    def add_parcel_columns(self, sales: SelectedSales) -> SelectedSales:
        """Return the sales with the population's columns that they lack, and their definitions."""
        table, parcels = sales.transfers.table, self.population.table
        added = [name for name in parcels.names if not table.find(name)]
        joined = table.with_lazy_columns(
            added, lambda name: parcels.column(name).take_or_blank(self.rows)
        )
        definitions = [c for c in self.population.dictionary.columns if c.name in added]
        dictionary = DataDictionary(tuple(definitions)).updated(sales.dictionary.columns)
        transfers = replace(sales.transfers, table=joined, dictionary=dictionary)
        return replace(sales, transfers=transfers, table=joined.take(sales.positions))
