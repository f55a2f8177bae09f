"""One parcel as a roll values it, and as it would with different characteristics."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from appraisal.arrays import IntArray
from appraisal.errors import AppraisalError
from appraisal.evidence.columns import street_addresses
from appraisal.evidence.line_items import LineItem, ValueBreakdown, itemize_estimate, itemize_rules
from appraisal.roll.changes import changes_to_record
from appraisal.roll.estimates import EstimatedParcels, RollEstimator
from appraisal.roll.overrides import attach_overrides
from appraisal.roll.plan import PropertyClass
from appraisal.roll.rules import apply_rules
from appraisal.roll.schema import NO_CLASS, LedgerEntry
from appraisal.roll.valuation import OpenRoll
from appraisal.tables.table import Table
from appraisal.valuation.cells import replace_record_cells

_MAX_SHARED_ROWS = 100  # a bad id can be shared by thousands


@dataclass(frozen=True)
class RollParcel:
    """A parcel's ledger entry and its record in the parcels file."""

    estimator: RollEstimator
    entry: LedgerEntry
    record: Table  # one row, or none if the row's cells did not line up with the header

    @classmethod
    def load(cls, roll: OpenRoll, row: int) -> Self | None:
        """Return the parcel in that row of the file, or None if the roll has no such row."""
        parcels = cls.load_many(roll, np.array([row]))
        return parcels[0] if parcels else None

    @classmethod
    def load_many(cls, roll: OpenRoll, rows: IntArray) -> list[Self]:
        """Return the parcels in those rows, in file order, skipping rows that the roll lacks."""
        records = roll.records(rows)
        parcels = []
        for entry in LedgerEntry.from_table(roll.ledger.entries(rows)):
            record = records.take(np.flatnonzero(records.row_numbers == entry.row))
            parcels.append(cls(roll.estimator, entry, record))
        return parcels

    @property
    def property_class(self) -> PropertyClass | None:
        index = self.entry.part
        return None if index == NO_CLASS else self.estimator.plan.classes[index]

    @property
    def valuation_date(self) -> dt.date | None:
        return (
            self.estimator.models[self.property_class.model].valuation_date
            if self.property_class
            else None
        )

    @cached_property
    def model_result(self) -> EstimatedParcels | None:
        """The model's input and estimate for the parcel, or None if no model is assigned to it."""
        return (
            self.estimator.apply_model(self.property_class.model, self.record)
            if self.property_class
            else None
        )

    @cached_property
    def breakdown(self) -> ValueBreakdown | None:
        return itemize_estimate(self.model_result.estimate) if self.model_result else None

    @property
    def model_items(self) -> list[LineItem]:
        return self.breakdown.combine_interactions() if self.breakdown else []

    @cached_property
    def rule_items(self) -> list[LineItem]:
        return itemize_rules(self.entry, self.estimator.plan.rules)

    @property
    def items(self) -> list[LineItem]:
        """The line items that add up to the value: the model's, and then the rules'."""
        return self.model_items + self.rule_items if self.entry.model_value else self.rule_items

    @property
    def address(self) -> str:
        return street_addresses(self.record)[0] if len(self.record) else ""

    @property
    def used_columns(self) -> list[str]:
        """The file's columns that the value depends on."""
        return self.estimator.used_columns(self.record) if len(self.record) else []

    def cells(self, names: Sequence[str]) -> dict[str, str]:
        """Return the record's text in those columns."""
        if not len(self.record):
            return {}
        return {name: self.record.column(name).clean_text[0].as_py() or "" for name in names}

    def replaced_cells(self) -> dict[str, str]:
        """Return what the model read in each column where an edit or a rule replaced the cell."""
        if not self.model_result:
            return {}
        aliases = self.estimator.plan.aliases
        cells = {}
        for model_name in self.model_result.estimator.model_columns():
            if file_name := self.record.find(aliases.get(model_name, model_name)):
                text = self.model_result.table.column(model_name).clean_text
                if not text.equals(self.record.column(file_name).clean_text):
                    cells[file_name] = text[0].as_py() or "a blank"
        return cells


def entries_sharing_id(roll: OpenRoll, entry: LedgerEntry) -> list[LedgerEntry]:
    """Return the first 100 entries with this entry's parcel id, or none if it is the only one."""
    if not entry.shared:
        return []
    rows = roll.ledger.find_rows(pa.array([entry.parcel]))[:_MAX_SHARED_ROWS]
    return LedgerEntry.from_table(roll.ledger.entries(rows)) if len(rows) > 1 else []


def value_what_if(roll: OpenRoll, row: int, cells: Mapping[str, str]) -> RollParcel:
    """Value the parcel in that row as if it had those cells. Nothing is saved."""
    rows = np.array([row])
    edits = changes_to_record(roll.records(rows), cells, roll.plan.roles.id)
    edited_roll = replace(roll, changes=pa.concat_tables([roll.changes, edits]))
    entries = roll.revalue(rows, edited_roll.changes).after
    entry = LedgerEntry.from_table(entries.filter(np.asarray(entries["row"]) == row))[0]
    return RollParcel(roll.estimator, entry, edited_roll.records(rows))


def value_one_parcel(roll: OpenRoll, parcel_id: str | None, cells: Mapping[str, str]) -> RollParcel:
    """Value a parcel of the roll with those cells changed, or with no id, a new parcel."""
    if parcel_id is None:
        return _value_new_parcel(roll, cells)
    rows = roll.ledger.find_main_rows(pa.array([parcel_id]))
    if len(rows) != 1:
        problem = "several rows for" if len(rows) else "no"
        raise AppraisalError(f'The roll has {problem} parcel "{parcel_id}".')
    return value_what_if(roll, rows[0], cells) if cells else RollParcel.load_many(roll, rows)[0]


def _value_new_parcel(roll: OpenRoll, cells: Mapping[str, str]) -> RollParcel:
    template, no_row = roll.first_records(), np.array([-1])
    blank = Table(
        template.names, np.zeros(1, np.intp), lambda n: template.column(n).take_or_blank(no_row)
    )
    record = replace_record_cells(blank, dict.fromkeys(roll.plan.roles.id, "new"))
    record = replace_record_cells(record, cells)
    entries = apply_rules(attach_overrides(roll.estimator.estimate_entries(record)), roll.plan)
    entry = LedgerEntry.from_table(entries.append_column("concerns", [[0]]))[0]
    return RollParcel(roll.estimator, entry, record)
