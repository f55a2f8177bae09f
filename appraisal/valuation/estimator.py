"""Prepare parcels the way a model's sales were prepared, and estimate their values."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from appraisal import formatting
from appraisal.approaches.coverage import Coverage
from appraisal.approaches.protocol import LineItemArray, ValuationModel, ValueEstimate
from appraisal.arrays import FloatArray
from appraisal.dictionary.applying import conform_table, match_columns
from appraisal.dictionary.definitions import NO_DICTIONARY, ColumnDefinition, DataDictionary
from appraisal.dictionary.meanings import NEVER_ZERO, Meaning
from appraisal.errors import AppraisalError
from appraisal.formula.cell_reader import unknown_value_flag
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.flags import Flag, FlagCode, Severity
from appraisal.formula.functions import parse_expression
from appraisal.formula.lags import add_lag_columns, lags_in
from appraisal.formula.syntax import Call, Name, Node, columns_in, walk
from appraisal.formula.terms import broadcast_ones, parse_term
from appraisal.preparation.edits import (
    BlankFill,
    CellCorrection,
    Edit,
    EditContext,
    apply_edits,
    flag_filled_blanks,
    source_columns,
)
from appraisal.tables.column import Column, nan_values
from appraisal.tables.dates import date_to_day
from appraisal.tables.names import name_key
from appraisal.tables.table import Table
from appraisal.valuation.coverage import (
    flag_no_main_characteristics,
    flag_other_classes,
    flag_unmet_condition,
)
from appraisal.valuation.sources import ColumnSource


@dataclass(frozen=True)
class ParcelEstimator:
    """Applies one model to parcels, as of its valuation date or of each row's sale date."""

    model: ValuationModel
    ids: tuple[str, ...]  # the expressions that make up the parcel id
    at_sale_date: bool = False
    # The parcels file's own dictionary, if it has one. Its units are converted to the model's.
    dictionary: DataDictionary = NO_DICTIONARY
    aliases: Mapping[str, str] = field(default_factory=dict)  # a model's column name: the file's
    has_parcel_id: bool = True  # false if something else, such as the address, stands in for it
    makes_corrections: bool = True  # false if they name the rows of another file

    @property
    def edits(self) -> tuple[Edit, ...]:
        """The model's edits that apply to these parcels."""
        edits = self.model.specification.edits
        if self.makes_corrections:
            return edits
        return tuple(edit for edit in edits if not isinstance(edit, CellCorrection))

    @property
    def applied_dictionary(self) -> DataDictionary:
        """The parcels' dictionary. A model with none of its own takes every cell as it is."""
        return self.dictionary if self.model.specification.columns else NO_DICTIONARY

    def evaluator(self, table: Table) -> Evaluator:
        """Return an evaluator of the model's expressions on the table."""
        date = self.model.valuation_date
        sale_date = self.model.specification.date_node if self.at_sale_date else None
        return Evaluator(table, sale_date, date_to_day(date) if date else None)

    def conform(self, parcels: Table) -> Table:
        """Return the parcels with the model's names and units, and with unknown cells blank."""
        target = self.model.specification.dictionary
        parcels = conform_table(parcels, self.applied_dictionary, target, self.aliases)
        if names := self.absent_id_columns(parcels):
            size = len(parcels)
            blank = pa.nulls(size, pa.string())
            return parcels.with_columns([Column(n, "text", nan_values(size), blank) for n in names])
        return parcels

    def absent_id_columns(self, parcels: Table) -> list[str]:
        """Return the id by which the model finds a parcel's own sale, if the parcels have none."""
        if self.has_parcel_id:
            return []
        spec = self.model.specification
        ids = {name for text in spec.id for name in columns_in(parse_expression(text))}
        for text in spec.terms:
            ids -= {name for node in parse_term(text).nodes for name in columns_in(node)}
        in_file = self.file_names(parcels)
        return [name for name in self.needed_columns() if name in ids and name not in in_file]

    def file_names(self, parcels: Table) -> dict[str, str]:
        """Return the file's name for each of the model's columns that it has."""
        target = self.model.specification.dictionary
        matches = {**match_columns(parcels, self.applied_dictionary, target), **self.aliases}
        by_key = {name_key(name): column for name, column in matches.items()}
        names = [*self.needed_columns(), *target.find_all(Meaning.PROPERTY_CLASS)]
        in_file = {name: parcels.find(by_key.get(name_key(name), name)) for name in names}
        return {name: column for name, column in in_file.items() if column}

    def sources(self, parcels: Table) -> dict[str, ColumnSource]:
        """Return how the file holds each needed column that it has, by the model's name."""
        file_names, target = self.file_names(parcels), self.model.specification.dictionary
        return {
            name: ColumnSource(
                _definition(self.applied_dictionary, file_names[name]), _definition(target, name)
            )
            for name in self.needed_columns()
            if name in file_names
        }

    def prepare(self, parcels: Table) -> tuple[Table, list[Flag]]:
        """Apply the model's dictionary and edits. Return the parcels, and any warnings."""
        spec = self.model.specification
        parcels = self.conform(parcels)
        needed = self.needed_columns()
        if missing := [name for name in needed if not parcels.find(name)]:
            names = formatting.comma_list([f'"{name}"' for name in missing], 12)
            hint = formatting.did_you_mean(missing[0], parcels.names)
            raise AppraisalError(f"The model needs {names}, which the parcels file lacks.{hint}")
        parcels.preload(needed)
        parcels = parcels.with_columns(self._valuation_date_columns(len(parcels)))
        context = EditContext(self.ids, self.evaluator)
        warnings = flag_filled_blanks(parcels, self.edits, context, self.model_columns())
        if not self.at_sale_date and spec.date_node and lags_in(self.model.nodes()):
            raise AppraisalError(
                "A model with lags values each period at its own date. Use its forecast, "
                "or --at-sale-date."
            )
        edited = apply_edits(parcels, self.edits, context)
        warnings += self._flag_unknown_essentials(edited)
        return add_lag_columns(edited, self.model.nodes(), spec.date_node), warnings

    def _flag_unknown_essentials(self, parcels: Table) -> list[Flag]:
        """Warn of each unknown living area, lot size and year built that the model reads."""
        dictionary = self.model.specification.dictionary
        if not dictionary.columns:
            return self._flag_unknown_taken_as_real(parcels)
        names = [name for name in self.needed_columns() if dictionary[name].meaning in NEVER_ZERO]
        area = parcels.find(dictionary.find(Meaning.LIVING_AREA) or "")
        flags = []
        for column in map(parcels.column, names):
            unknown = column.unknown()
            if not unknown.any():
                continue
            if area and dictionary[column.name].meaning is Meaning.YEAR_BUILT:
                unknown &= parcels.column(area).values != 0  # vacant land has no year built
            flags.append(unknown_value_flag(Severity.WARNING, column, np.flatnonzero(unknown)))
        return flags

    def _flag_unknown_taken_as_real(self, parcels: Table) -> list[Flag]:
        """A model with no dictionary was fitted with its zeros, and still values them."""
        described = conform_table(parcels, self.dictionary, NO_DICTIONARY, self.aliases)
        flags = []
        for name in self.needed_columns():
            column = parcels.column(name)
            unknown = described.column(name).unknown()
            if self.dictionary[self.aliases.get(name, name)].meaning is Meaning.LIVING_AREA:
                unknown |= column.values <= 0
            flags.append(unknown_value_flag(Severity.WARNING, column, np.flatnonzero(unknown)))
        return flags

    def estimate(self, prepared: Table) -> ValueEstimate:
        """Estimate the values of parcels that `prepare` returned."""
        estimate = self.model.estimate(self.evaluator(prepared))
        for name, classes in self.model.basis.property_classes.items():
            other_classes = flag_other_classes(prepared, name, classes)
            estimate = replace(estimate, flags=[*estimate.flags, *other_classes])
        return self._undo_time_adjustment(estimate, prepared) if self.at_sale_date else estimate

    def model_columns(self) -> list[str]:
        """Return the columns that the model reads, as they are named after the edits."""
        return list(self._column_names)

    @cached_property
    def _column_names(self) -> list[str]:
        sale_date = self.model.specification.date_node
        time_index = self.model.basis.time_index
        nodes = self.model.nodes()
        calls = {call.function for node in nodes for call in walk(node) if isinstance(call, Call)}
        if self.at_sale_date and sale_date and (time_index or calls & {"age", "months_ago", "lag"}):
            nodes.append(sale_date)
            if time_index and time_index.by:
                nodes.append(Name(time_index.by))
        return list(dict.fromkeys(name for node in nodes for name in columns_in(node)))

    def needed_columns(self) -> list[str]:
        """Return the columns that a file must have to be valued, apart from its ids."""
        supplied = {name_key(column.name) for column in self._valuation_date_columns(0)}
        names = source_columns(self.model_columns(), self.model.specification.edits)
        return [name for name in names if name_key(name) not in supplied]

    def _valuation_date_columns(self, size: int) -> list[Column]:
        """Return columns by which a term that reads the sale date gets the valuation date."""
        date = self.model.valuation_date
        return [] if self.at_sale_date or date is None else self.sale_date_columns(date, size)

    def sale_date_columns(self, date: dt.date, size: int) -> list[Column]:
        """Return the model's sale date columns, filled as if every row had sold on `date`."""
        numbers = (date_to_day(date), date.year, date.month, date.day)
        days, *year_month_day = (np.broadcast_to(float(number), size) for number in numbers)
        return date_columns(self.model.specification.date_node, days, year_month_day)

    def flag_uncovered(self, parcels: Table) -> list[Flag]:
        """Flag the parcels that the model does not cover. They are as the file has them."""
        coverage = self.model.basis.coverage
        if coverage is None:
            return []
        # A vacant lot does not become a house by having its blanks filled.
        edits = [edit for edit in self.edits if not _fills_one_of(edit, coverage)]
        table = apply_edits(self.conform(parcels), edits, EditContext(self.ids, self.evaluator))
        needed = self.needed_columns()
        flags = []
        for condition in coverage.conditions:
            flags += flag_unmet_condition(condition, table, self.evaluator)
        flags += flag_no_main_characteristics(coverage, table, needed)
        class_column = self.model.specification.dictionary.find(Meaning.PROPERTY_CLASS)
        if class_column and class_column not in needed:  # as a term, it flags its own new levels
            flags += flag_other_classes(table, class_column, coverage.classes_sold)
        return flags

    def _undo_time_adjustment(self, estimate: ValueEstimate, sales: Table) -> ValueEstimate:
        """Move values from the valuation date back to each sale date: value / time factor."""
        time_index = self.model.basis.time_index
        sale_date = self.model.specification.date_node
        if time_index is None or sale_date is None:
            return estimate
        evaluator = self.evaluator(sales)
        days = evaluator.days(sale_date)
        factors = 1 / time_index.lookup(days, sales)
        amounts = estimate.total * (factors - 1)
        ones = broadcast_ones(len(sales))
        line = LineItemArray("Time", (), None, ones, factors, amounts, is_factor=True)
        no_factor = np.flatnonzero(np.isnan(factors) & ~np.isnan(days))
        flags = [*estimate.flags, *evaluator.pop_flags(np.isnan(days))]
        flags.append(Flag(Severity.ERROR, FlagCode.NO_TIME_FACTOR, no_factor))
        columns = {name: values * factors for name, values in estimate.columns.items()}
        line_items = [*estimate.line_items, line]
        return replace(estimate, line_items=line_items, flags=flags, columns=columns)


def _fills_one_of(edit: Edit, coverage: Coverage) -> bool:
    names = map(name_key, (*coverage.building_columns, *coverage.lot_columns))
    return isinstance(edit, BlankFill) and name_key(edit.column) in names


def _definition(dictionary: DataDictionary, name: str) -> ColumnDefinition:
    """Return a column's definition, or else one that takes its cells as they are."""
    return replace(dictionary.get(name) or ColumnDefinition(name=name), name=name)


def date_columns(node: Node | None, days: FloatArray, fields: list[FloatArray]) -> list[Column]:
    """Return the columns that a date expression reads: days, or `fields` (year, month, day)."""
    match node:
        case Name(name):
            return [Column(name, "date", days)]
        case Call("date", arguments):
            pairs = zip(arguments, fields, strict=False)
            return [Column(a.name, "number", values) for a, values in pairs if isinstance(a, Name)]
    return []
