"""All that a roll can say about one parcel."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from appraisal.arrays import IntArray
from appraisal.evidence.line_items import Breakdown, LineItem, folded, itemise, rule_items
from appraisal.evidence.similarity import addresses
from appraisal.roll.changes import edit
from appraisal.roll.estimates import NO_PART, Seen, Valuer
from appraisal.roll.ledger import records_of
from appraisal.roll.overrides import overlay
from appraisal.roll.plan import Part
from appraisal.roll.rules import settle
from appraisal.roll.valuation import OpenRoll
from appraisal.tables.table import Table
from appraisal.valuation.cells import like

_MOST_ROWS = 100


@dataclass(frozen=True)
class Parcel:
    valuer: Valuer
    entry: dict[str, Any]
    record: Table  # empty for a row whose cells did not line up

    @classmethod
    def at(cls, roll: OpenRoll, row: int) -> "Parcel | None":
        return next(iter(cls.each_at(roll, np.array([row]))), None)

    @classmethod
    def each_at(cls, roll: OpenRoll, rows: IntArray) -> list["Parcel"]:
        """Of those rows that the roll has, in order."""
        entries, records = records_of(roll.ledger.entries(rows)), roll.records(rows)
        return [
            cls(roll.valuer, each, records.take(np.flatnonzero(records.row_numbers == each["row"])))
            for each in entries
        ]

    @classmethod
    def outside(cls, roll: OpenRoll, cells: Mapping[str, str]) -> "Parcel":
        """One that is not in the roll, valued by the roll's models and rules."""
        valuer, first = roll.valuer, roll.first_records()
        blank = Table(
            first.names,
            np.zeros(1, np.intp),
            lambda n: first.column(n).take_or_blank(np.array([-1])),
        )
        record = like(like(blank, dict.fromkeys(roll.plan.roles.id, "new")), cells)
        entries = settle(overlay(valuer.estimates(record)), valuer.plan)
        return cls(valuer, records_of(entries.append_column("concerns", [[0]]))[0], record)

    @property
    def part(self) -> Part | None:
        return None if self.entry["part"] == NO_PART else self.valuer.plan.parts[self.entry["part"]]

    @property
    def date(self) -> dt.date | None:
        return self.valuer.models[self.part.model].valuation_date if self.part else None

    @cached_property
    def seen(self) -> Seen | None:
        return self.valuer.see(self.part.model, self.record) if self.part else None

    @cached_property
    def breakdown(self) -> Breakdown | None:
        return itemise(self.seen.estimate) if self.seen else None

    @property
    def model_items(self) -> list[LineItem]:
        return folded(self.breakdown.items) if self.breakdown else []

    @cached_property
    def rule_items(self) -> list[LineItem]:
        return rule_items(self.entry, self.valuer.plan.rules)

    @property
    def items(self) -> list[LineItem]:
        """They total the value."""
        return [*(self.model_items if self.entry["model_value"] else []), *self.rule_items]

    @property
    def address(self) -> str:
        return "".join(addresses(self.record))

    @property
    def used_columns(self) -> list[str]:
        return self.valuer.columns(self.record) if len(self.record) else []

    def cells(self, names: list[str] | tuple[str, ...]) -> dict[str, str]:
        if not len(self.record):
            return {}
        return {name: self.record.column(name).clean_text[0].as_py() or "" for name in names}

    def read_otherwise(self) -> dict[str, str]:
        """By the file's columns, what the model read there after its edits and the roll's rules."""
        found, aliases = {}, self.valuer.plan.aliases
        for name in self.seen.appraisal.read_columns() if self.seen else ():
            if self.seen and (own := self.record.find(aliases.get(name, name))):
                read = self.seen.table.column(name).clean_text
                if not read.equals(self.record.column(own).clean_text):
                    found[own] = read[0].as_py() or "a blank"
        return found


def rows_of_parcel(roll: OpenRoll, entry: dict[str, Any]) -> list[dict[str, Any]]:
    """The entries that share its id, if any do. The first few, if a bad id joins thousands."""
    if not entry["shared"]:
        return []
    rows = roll.ledger.rows_of(pa.array([entry["parcel"]]))[:_MOST_ROWS]
    return records_of(roll.ledger.entries(rows)) if len(rows) > 1 else []


def what_if(roll: OpenRoll, row: int, cells: Mapping[str, str]) -> Parcel:
    """The parcel as it would be with those cells."""
    rows = np.array([row])
    changes = edit(roll.records(rows), cells, roll.plan.roles.id)
    tried = replace(roll, changes=pa.concat_tables([roll.changes, changes]))
    after = roll.revalued(rows, tried.changes).after
    entry = records_of(after.filter(np.asarray(after["row"]) == row))[0]
    return Parcel(roll.valuer, entry, tried.records(rows))
