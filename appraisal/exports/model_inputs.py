"""The columns that another system must hold to apply an exported model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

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


@dataclass(frozen=True)
class ExportInputs:
    """The parcels as the other system holds them, where each column is either numbers or text."""

    estimator: ParcelEstimator
    parcels: Table
    aliases: Mapping[str, str]  # from the model's name for a column to the file's
    market_columns: tuple[Column, ...] = ()  # a market model's location factor or market area

    @cached_property
    def prepared(self) -> Table:
        """The parcels with the model's edits applied."""
        return self.estimator.prepare(self.parcels.with_aliases(self.aliases))[0]

    @cached_property
    def supplied_columns(self) -> list[Column]:
        """The columns that are computed here from coordinates, and go with the export."""
        other_edits = [edit for edit in self.all_edits if not isinstance(edit, MarketAreaColumn)]
        needed = set(map(name_key, source_columns(self.estimator.model_columns(), other_edits)))
        context = EditContext((), self.estimator.evaluator)
        market_areas = [
            edit.apply(self.parcels.with_aliases(self.aliases), context)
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
        column = self.parcels.column(self.aliases.get(name, name))
        if column.kind == "date":
            raise AppraisalError(
                f"The model reads the date {name}, and systems differ too much in how they hold "
                "dates. Give the model a column of years in its place."
            )
        recoded = {name_key(e.column) for e in self.all_edits if isinstance(e, LevelRecode)}
        is_text = column.kind != "number" or (key in recoded and column.unreadable().any())
        return replace(column, kind="text" if is_text else "number")

    def columns(self) -> list[Column]:
        """Return all the columns that the exported model reads."""
        replaced = location_columns(self.estimator) if self.market_columns else []
        read = [name for name in self.estimator.model_columns() if name not in replaced]
        needed = set(map(name_key, self.estimator.needed_columns()))
        names = [name for name in source_columns(read, self.edits) if name_key(name) in needed]
        columns = [*map(self.column, names), *self.supplied_columns]
        return list({column.name: column for column in columns}.values())


def input_cells(column: Column) -> pa.Array:
    """Return an input column as an Arrow array of text or of numbers."""
    if column.kind == "text":
        return column.text
    return pa.array(np.ascontiguousarray(column.values), from_pandas=True)
