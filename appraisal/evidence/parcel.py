"""One parcel as a roll values it, and as it would with different characteristics."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from appraisal.arrays import IntArray
from appraisal.dictionary.applying import apply_dictionary
from appraisal.dictionary.definitions import DataDictionary
from appraisal.dictionary.labels import format_with_unit
from appraisal.dictionary.meanings import Meaning
from appraisal.errors import AppraisalError
from appraisal.evidence.columns import street_addresses
from appraisal.evidence.line_items import LineItem, ValueBreakdown, itemize_estimate, itemize_rules
from appraisal.roll.changes import changes_to_record
from appraisal.roll.estimates import RollEstimator
from appraisal.roll.indications import EstimatedParcels
from appraisal.roll.office_rules import RollRules
from appraisal.roll.overrides import attach_overrides
from appraisal.roll.plan import ClassPlan, IdKind
from appraisal.roll.rules import apply_rules
from appraisal.roll.schema import NO_CLASS, LedgerEntry
from appraisal.roll.valuation import OpenRoll
from appraisal.tables.column import Column
from appraisal.tables.table import Table
from appraisal.valuation.cells import replace_record_cells
from appraisal.valuation.outcomes import find_uncovered
from appraisal.valuation.sources import ColumnSource

_MAX_SHARED_ROWS = 100  # a bad id can be shared by thousands
_UNKNOWN = "taken as unknown"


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
    def property_class(self) -> ClassPlan | None:
        index = self.entry.part
        return None if index == NO_CLASS else self.estimator.plan.classes[index]

    @property
    def rules(self) -> RollRules:
        """The rules of its parcel's class."""
        entry = self.entry
        index = entry.part if entry.parcel_class is None else entry.parcel_class
        return self.estimator.plan.class_rules[index]

    @property
    def valuation_date(self) -> dt.date | None:
        if self.property_class and self.property_class.model is not None:
            return self.estimator.models[self.property_class.model].valuation_date
        return self.estimator.valuation_date if self.property_class else None

    @cached_property
    def approach_result(self) -> EstimatedParcels | None:
        """Its approach's input and estimate for the parcel, or None if it has no approach."""
        if not self.property_class:
            return None
        return self.estimator.apply_class_approach(self.entry.part, self.record)

    @property
    def model_result(self) -> EstimatedParcels | None:
        """The same, or None if its approach is not a model."""
        result = self.approach_result
        return result if result and result.estimator else None

    @cached_property
    def breakdown(self) -> ValueBreakdown | None:
        """Its approach's line items, or None if no approach covers it."""
        result = self.approach_result
        if not result or find_uncovered(result.warnings, len(self.record)).any():
            return None
        return itemize_estimate(result.estimate)

    @property
    def model_items(self) -> list[LineItem]:
        return self.breakdown.combine_interactions() if self.breakdown else []

    @cached_property
    def rule_items(self) -> list[LineItem]:
        return itemize_rules(self.entry, self.rules)

    @property
    def items(self) -> list[LineItem]:
        """The line items that add up to the value: the approach's, and then the rules'."""
        if self.entry.model_value is None:
            return self.rule_items
        return self.model_items + self.rule_items

    def address(self, dictionary: DataDictionary) -> str:
        return (
            street_addresses(self.record, dictionary.address_columns)[0] if len(self.record) else ""
        )

    @property
    def used_columns(self) -> list[str]:
        """The file's columns that the value depends on."""
        return self.estimator.used_columns(self.record) if len(self.record) else []

    def cells(self, names: Sequence[str]) -> dict[str, str]:
        """Return the record's text in those columns."""
        if not len(self.record):
            return {}
        return {name: self.record.column(name).clean_text[0].as_py() or "" for name in names}

    def cell_notes(self) -> dict[str, str]:
        """Return a note, such as "taken as unknown", on each cell that is not read as it stands."""
        if not len(self.record):
            return {}
        dictionary = self.estimator.plan.dictionary
        described = apply_dictionary(self.record, dictionary)
        limited = [column.name for column in dictionary.columns if column.marks_unknown]
        limited = list(filter(described.find, limited))
        notes = {name: _UNKNOWN for name in limited if described.column(name).unknown()[0]}
        if self.model_result and (estimator := self.model_result.estimator):
            conformed = estimator.conform(self.record)
            for name, source in estimator.sources(self.record).items():
                before, after = conformed.column(name), self.model_result.table.column(name)
                if note := _describe_reading(source, before, after):
                    notes[source.in_file.name] = note
        return notes


def _describe_reading(source: ColumnSource, conformed: Column, edited: Column) -> str:
    """Say whether a cell is unknown, and what the model reads if that differs from the file."""
    phrases = [_UNKNOWN] if conformed.unknown()[0] else []
    is_converted = source.factor != 1 and not np.isnan(edited.values[0])
    if is_converted or not edited.clean_text.equals(conformed.clean_text):
        text = edited.clean_text[0].as_py() or "a blank"
        if source.in_model.unit and not np.isnan(edited.values[0]):
            text = format_with_unit(edited.values[0], source.in_model.unit)
        phrases.append(f"read as {text}")
    return ", and ".join(phrases)


def entries_sharing_id(roll: OpenRoll, entry: LedgerEntry) -> list[LedgerEntry]:
    """Return the first 100 entries with this entry's parcel id, or none if it is the only one."""
    if not entry.shared:
        return []
    rows = roll.ledger.find_rows(pa.array([entry.parcel]))[:_MAX_SHARED_ROWS]
    return LedgerEntry.from_table(roll.ledger.entries(rows)) if len(rows) > 1 else []


def value_what_if(roll: OpenRoll, row: int, cells: Mapping[str, str]) -> RollParcel:
    """Value the parcel in that row as if it had those cells. Nothing is saved."""
    rows = np.array([row])
    edits = changes_to_record(roll.records(rows), cells, roll.plan)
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
    # A class that is not given is left out, not blank, so that the parcel is valued for review.
    class_column = template.find(roll.plan.dictionary.find(Meaning.PROPERTY_CLASS) or "")
    needed = {
        *map(template.find, cells),
        *roll.estimator.used_columns(template),
        roll.plan.district,
    }
    names = tuple(name for name in template.names if name != class_column or name in needed)
    blank = Table(names, np.zeros(1, np.intp), lambda n: template.column(n).take_or_blank(no_row))
    ids = () if roll.plan.id_kind is IdKind.COORDINATES else roll.plan.roles.id
    record = replace_record_cells(blank, dict.fromkeys(ids, "new"))
    record = replace_record_cells(record, cells)
    entries = apply_rules(attach_overrides(roll.estimator.estimate_entries(record)), roll.plan)
    entry = LedgerEntry.from_table(entries.append_column("concerns", [[0]]))[0]
    return RollParcel(roll.estimator, entry, record)
