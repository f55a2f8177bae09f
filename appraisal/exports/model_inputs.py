"""The columns that another system must hold to apply an exported model."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from appraisal.dictionary.applying import retype_column
from appraisal.dictionary.definitions import ColumnDefinition
from appraisal.dictionary.meanings import Meaning
from appraisal.errors import AppraisalError
from appraisal.evidence.columns import location_columns
from appraisal.preparation.edits import (
    CellCorrection,
    Edit,
    EditContext,
    LevelRecode,
    MarketAreaColumn,
    order_edits,
    source_columns,
)
from appraisal.tables.column import Column
from appraisal.tables.names import name_key
from appraisal.tables.table import Table
from appraisal.valuation.estimator import ParcelEstimator
from appraisal.valuation.sources import ColumnSource


@dataclass(frozen=True)
class ExportInputs:
    """The parcels as the other system holds them, where each column is either numbers or text."""

    estimator: ParcelEstimator
    parcels: Table
    market_columns: tuple[Column, ...] = ()  # a market model's location factor or market area

    @cached_property
    def prepared(self) -> Table:
        """The parcels with the model's edits applied."""
        return self.estimator.prepare(self.parcels)[0]

    @cached_property
    def _conformed(self) -> Table:
        return self.estimator.conform(self.parcels)

    @cached_property
    def _sources(self) -> dict[str, ColumnSource]:
        sources = self.estimator.sources(self.parcels)
        return {name_key(name): source for name, source in sources.items()}

    def source(self, name: str) -> ColumnSource:
        """Return how the column that the model knows by that name is read."""
        as_it_is = ColumnDefinition(name=name)
        return self._sources.get(name_key(name)) or ColumnSource(as_it_is, as_it_is)

    @cached_property
    def class_columns(self) -> tuple[Column | None, Column | None]:
        """The property class, for the file's definitions and for the model's."""
        estimator = self.estimator
        in_file = estimator.applied_dictionary.find(Meaning.PROPERTY_CLASS)
        in_model = estimator.model.specification.dictionary.find(Meaning.PROPERTY_CLASS)
        in_model = estimator.file_names(self.parcels).get(in_model or "")
        return self._class_column(in_file), self._class_column(in_model)

    def _class_column(self, file_name: str | None) -> Column | None:
        if not file_name:
            return None
        read_as = [s.in_model.name for s in self._sources.values() if s.in_file.name == file_name]
        return self.column(read_as[0] if read_as else file_name)

    @cached_property
    def supplied_columns(self) -> list[Column]:
        """The columns that are computed here from coordinates, and go with the export."""
        other_edits = [edit for edit in self.all_edits if not isinstance(edit, MarketAreaColumn)]
        needed = set(map(name_key, source_columns(self.estimator.model_columns(), other_edits)))
        context = EditContext((), self.estimator.evaluator)
        market_areas = [
            edit.apply(self._conformed, context)
            for edit in self.all_edits
            if isinstance(edit, MarketAreaColumn) and name_key(edit.column) in needed
        ]
        return [*market_areas, *self.market_columns]

    @property
    def all_edits(self) -> tuple[Edit, ...]:
        return self.estimator.model.specification.edits

    @property
    def edits(self) -> list[Edit]:
        """The edits to translate. A correction to one cell belongs in the other system's data."""
        edits = order_edits(self.all_edits)
        return [edit for edit in edits if not isinstance(edit, CellCorrection | MarketAreaColumn)]

    def column(self, name: str) -> Column:
        """Return the unedited column that the model knows by that name."""
        key = name_key(name)
        for supplied in self.supplied_columns:
            if name_key(supplied.name) == key:
                return supplied
        source = self.source(name)
        in_file = self.parcels.column(source.in_file.name)
        column = retype_column(retype_column(in_file, source.in_file), source.in_model)
        if in_file.kind == "number" and column.kind == "text" and not in_file.unreadable().any():
            column = in_file  # a numbered code is still a number in the other system
        if column.kind == "date":
            raise AppraisalError(
                f"The model reads the date {name}, and systems differ too much in how they hold "
                "dates. Give the model a column of years in its place."
            )
        recoded = {name_key(e.column) for e in self.all_edits if isinstance(e, LevelRecode)}
        is_text = column.kind != "number" or (key in recoded and column.unreadable().any())
        return replace(column, kind="text" if is_text else "number")

    def sources(self) -> list[ColumnSource]:
        """Return how each column that the exported model reads from the parcels is read."""
        replaced = location_columns(self.estimator) if self.market_columns else []
        read = [name for name in self.estimator.model_columns() if name not in replaced]
        needed = set(map(name_key, self.estimator.needed_columns()))
        return [self.source(n) for n in source_columns(read, self.edits) if name_key(n) in needed]

    def columns(self) -> list[Column]:
        """Return all the columns that the exported model reads."""
        columns = []
        for source in self.sources():
            columns.append(self.column(source.in_model.name))
            pairs = zip((source.in_file, source.in_model), self.class_columns, strict=True)
            columns += [c for definition, c in pairs if definition.zero_for and c is not None]
        columns += self.supplied_columns
        return list({column.name: column for column in columns}.values())


def input_cells(column: Column) -> pa.Array:
    """Return an input column as an Arrow array of text or of numbers."""
    if column.kind == "text":
        return column.text
    return pa.array(np.ascontiguousarray(column.values), from_pandas=True)
