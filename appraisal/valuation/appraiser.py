"""Parcels as a model must see them: edited as its sales were, and as of the right date."""

import datetime as dt
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from appraisal import formatting
from appraisal.approaches.protocol import Estimate, Line, Model
from appraisal.errors import AppraisalError
from appraisal.formula.flags import Flag, FlagCode, Severity
from appraisal.formula.lags import lags_in, with_lags
from appraisal.formula.scope import Scope
from appraisal.formula.syntax import Call, Name, columns_in, walk
from appraisal.formula.terms import ones
from appraisal.preparation.edits import Setting, apply_edits, filled_blanks, source_columns
from appraisal.tables.column import Column
from appraisal.tables.dates import day_of
from appraisal.tables.levels import UNKNOWN
from appraisal.tables.names import name_key
from appraisal.tables.table import Table
from appraisal.tables.text import joined


@dataclass(frozen=True)
class Appraisal:
    """A model, and how it is being applied."""

    model: Model
    ids: tuple[str, ...]
    at_sale_date: bool = False

    def scope(self, table: Table) -> Scope:
        date, spec = self.model.valuation_date, self.model.specification
        return Scope(
            table, spec.date_node if self.at_sale_date else None, day_of(date) if date else None
        )

    def prepare(self, parcels: Table) -> tuple[Table, list[Flag]]:
        """The parcels with the model's edits replayed, and doubts about the blanks those fill."""
        needed = self.needed_columns()
        if missing := [name for name in needed if not parcels.find(name)]:
            names = formatting.comma_list([f'"{name}"' for name in missing], 12)
            hint = formatting.did_you_mean(missing[0], parcels.names)
            raise AppraisalError(f"The model needs {names}, which the parcels file lacks.{hint}")
        parcels.preload(needed)
        parcels = parcels.with_columns(self._valuation_date_columns(len(parcels)))
        edits, setting = self.model.specification.edits, Setting(self.ids, self.scope)
        doubts = filled_blanks(parcels, edits, setting, self.read_columns())
        date = self.model.specification.date_node if self.at_sale_date else None
        if date is None and self.model.specification.date_node and lags_in(self.model.nodes()):
            raise AppraisalError(
                "A model with lags values each period at its own date. Use its forecast, "
                "or --at-sale-date."
            )
        return with_lags(apply_edits(parcels, edits, setting), self.model.nodes(), date), doubts

    def estimate(self, prepared: Table) -> Estimate:
        estimate = self.model.estimate(self.scope(prepared))
        estimate = replace(estimate, flags=[*estimate.flags, *self._other_classes(prepared)])
        return self._back_in_time(estimate, prepared) if self.at_sale_date else estimate

    def read_columns(self) -> list[str]:
        """The columns that the model reads, after the edits."""
        return list(self._read_columns)

    @cached_property
    def _read_columns(self) -> list[str]:
        spec, index = self.model.specification, self.model.basis.index
        nodes = self.model.nodes()
        called = {part.function for node in nodes for part in walk(node) if isinstance(part, Call)}
        if (
            self.at_sale_date
            and spec.date_node
            and (index or called & {"age", "months_ago", "lag"})
        ):
            nodes += [spec.date_node, *([Name(index.by)] if index and index.by else [])]
        return list(dict.fromkeys(name for node in nodes for name in columns_in(node)))

    def needed_columns(self) -> list[str]:
        """The columns that a file must have to be valued, apart from its ids."""
        given = {name_key(column.name) for column in self._valuation_date_columns(0)}
        names = source_columns(self.read_columns(), self.model.specification.edits)
        return [name for name in names if name_key(name) not in given]

    def _valuation_date_columns(self, rows: int) -> list[Column]:
        """A term that reads the sale date reads the valuation date when it values a parcel."""
        date = self.model.valuation_date
        return [] if self.at_sale_date or date is None else self.date_columns(date, rows)

    def date_columns(self, date: dt.date, rows: int) -> list[Column]:
        """The columns by which every row would have sold on that date."""
        match self.model.specification.date_node:
            case Name(name):
                return [Column(name, "date", np.broadcast_to(day_of(date), rows))]
            case Call("date", parts):
                return [
                    Column(part.name, "number", np.broadcast_to(float(number), rows))
                    for part, number in zip(parts, (date.year, date.month, date.day), strict=False)
                    if isinstance(part, Name)
                ]
        return []

    def _other_classes(self, parcels: Table) -> list[Flag]:
        flags = []
        for name, classes in self.model.basis.classes.items():
            if parcels.find(name):
                levels = parcels.column(name).levels()
                rows = np.flatnonzero(levels.positions_in(classes) == UNKNOWN)
                found = pa.array(levels.labels, pa.string()).take(levels.codes[rows])
                only = formatting.comma_list(classes)
                details = joined(
                    f'{name} is "', found, f"\", but the model's sales were only {only}"
                )
                flags.append(
                    Flag(Severity.WARNING, FlagCode.OTHER_CLASS, rows, name, only, details)
                )
        return flags

    def _back_in_time(self, estimate: Estimate, sales: Table) -> Estimate:
        """A model of time-adjusted prices gives today's value, and the sale was not today."""
        index, date = self.model.basis.index, self.model.specification.date_node
        if index is None or date is None:
            return estimate
        days = (scope := self.scope(sales)).days(date)
        share, total = 1 / index.lookup(days, sales), estimate.total
        line = Line("Time", (), None, ones(len(sales)), share, total * (share - 1), factor=True)
        lacking = np.flatnonzero(np.isnan(share) & ~np.isnan(days))
        flags = [
            *scope.take_flags(np.isnan(days)),
            Flag(Severity.ERROR, FlagCode.NO_TIME_FACTOR, lacking),
        ]
        columns = {name: values * share for name, values in estimate.columns.items()}
        lines, flags = [*estimate.lines, line], [*estimate.flags, *flags]
        return replace(estimate, lines=lines, flags=flags, columns=columns)
