"""Prepare parcels the way a model's sales were prepared, and estimate their values."""

import datetime as dt
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from appraisal import formatting
from appraisal.approaches.protocol import LineItemArray, ValuationModel, ValueEstimate
from appraisal.arrays import FloatArray
from appraisal.dictionary.applying import conform_table
from appraisal.dictionary.definitions import NO_DICTIONARY, DataDictionary
from appraisal.dictionary.meanings import Meaning
from appraisal.errors import AppraisalError
from appraisal.formula.cell_reader import unknown_value_flag
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.flags import Flag, FlagCode, Severity
from appraisal.formula.lags import add_lag_columns, lags_in
from appraisal.formula.syntax import Call, Name, Node, columns_in, walk
from appraisal.formula.terms import broadcast_ones
from appraisal.preparation.edits import EditContext, apply_edits, flag_filled_blanks, source_columns
from appraisal.tables.column import Column
from appraisal.tables.dates import date_to_day
from appraisal.tables.levels import UNKNOWN_CODE
from appraisal.tables.names import name_key
from appraisal.tables.table import Table
from appraisal.tables.text import join_text


@dataclass(frozen=True)
class ParcelEstimator:
    """Applies one model to parcels, as of its valuation date or of each row's sale date."""

    model: ValuationModel
    ids: tuple[str, ...]  # the expressions that make up the parcel id
    at_sale_date: bool = False
    # The parcels file's own dictionary, if it has one. Its units are converted to the model's.
    dictionary: DataDictionary = NO_DICTIONARY

    def evaluator(self, table: Table) -> Evaluator:
        """Return an evaluator of the model's expressions on the table."""
        date = self.model.valuation_date
        sale_date = self.model.specification.date_node if self.at_sale_date else None
        return Evaluator(table, sale_date, date_to_day(date) if date else None)

    def prepare(self, parcels: Table) -> tuple[Table, list[Flag]]:
        """Apply the model's dictionary and edits. Return the parcels, and any warnings."""
        spec = self.model.specification
        parcels = conform_table(parcels, self.dictionary, spec.dictionary)
        needed = self.needed_columns()
        if missing := [name for name in needed if not parcels.find(name)]:
            names = formatting.comma_list([f'"{name}"' for name in missing], 12)
            hint = formatting.did_you_mean(missing[0], parcels.names)
            raise AppraisalError(f"The model needs {names}, which the parcels file lacks.{hint}")
        parcels.preload(needed)
        parcels = parcels.with_columns(self._valuation_date_columns(len(parcels)))
        context = EditContext(self.ids, self.evaluator)
        warnings = flag_filled_blanks(parcels, spec.edits, context, self.model_columns())
        if not self.at_sale_date and spec.date_node and lags_in(self.model.nodes()):
            raise AppraisalError(
                "A model with lags values each period at its own date. Use its forecast, "
                "or --at-sale-date."
            )
        edited = apply_edits(parcels, spec.edits, context)
        warnings += self._flag_unknown_living_area(edited)
        return add_lag_columns(edited, self.model.nodes(), spec.date_node), warnings

    def _flag_unknown_living_area(self, parcels: Table) -> list[Flag]:
        """Send a building with no area to review, even if a model has an effect for a blank one."""
        dictionary = self.model.specification.dictionary
        flags = []
        for name in self.model_columns():
            if dictionary[name].meaning is Meaning.LIVING_AREA and parcels.find(name):
                column = parcels.column(name)
                # A model with no dictionary was fitted with its zeros, and still values them.
                unknown = column.unknown() if dictionary.columns else column.values <= 0
                flags.append(unknown_value_flag(Severity.WARNING, column, np.flatnonzero(unknown)))
        return flags

    def estimate(self, prepared: Table) -> ValueEstimate:
        """Estimate the values of parcels that `prepare` returned."""
        estimate = self.model.estimate(self.evaluator(prepared))
        estimate = replace(estimate, flags=[*estimate.flags, *self._flag_other_classes(prepared)])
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

    def _flag_other_classes(self, parcels: Table) -> list[Flag]:
        """Flag the parcels of a property class that was screened out of the model's sales."""
        flags = []
        for name, classes in self.model.basis.property_classes.items():
            if not parcels.find(name):
                continue
            levels = parcels.column(name).levels()
            rows = np.flatnonzero(levels.positions_in(classes) == UNKNOWN_CODE)
            labels = pa.array(levels.labels, pa.string()).take(levels.codes[rows])
            sold = formatting.comma_list(classes)
            ending = f"\", but the model's sales were only {sold}"
            details = join_text(f'{name} is "', labels, ending)
            flags.append(Flag(Severity.WARNING, FlagCode.OTHER_CLASS, rows, name, sold, details))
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


def date_columns(node: Node | None, days: FloatArray, fields: list[FloatArray]) -> list[Column]:
    """Return the columns that a date expression reads: days, or `fields` (year, month, day)."""
    match node:
        case Name(name):
            return [Column(name, "date", days)]
        case Call("date", arguments):
            pairs = zip(arguments, fields, strict=False)
            return [Column(a.name, "number", values) for a, values in pairs if isinstance(a, Name)]
    return []
