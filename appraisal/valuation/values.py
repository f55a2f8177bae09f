"""Value a table of parcels with one model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.approaches.protocol import ValuationModel
from appraisal.approaches.regression.model import RegressionModel
from appraisal.arrays import BoolArray
from appraisal.formula.identity import id_columns
from appraisal.tables.frames import as_table
from appraisal.tables.table import Table
from appraisal.valuation.cells import append_records
from appraisal.valuation.estimator import ParcelEstimator
from appraisal.valuation.ids import describe_repeated_id, flag_bad_ids, is_repeated, join_id_parts
from appraisal.valuation.outcomes import add_warning, broken_row_outcome, build_outcomes

_CHUNK_ROWS = 65_536
_EQUATIONS_PER_MULTIPLE = 200
_MAX_CHUNK_MULTIPLE = 8


@dataclass(frozen=True)
class ValuedParcels:
    """Parcel ids and their outcomes, with a row for each parcel in the file's order."""

    ids: pa.Table
    outcomes: pa.Table

    def to_table(self) -> pa.Table:
        """Return the output columns: the ids (or else the row numbers), then the outcomes."""
        ids = self.ids if self.ids.num_columns else self.outcomes.select(["row"])
        outcomes = self.outcomes.drop_columns(["row", "cause"])
        taken = outcomes.column_names
        id_names = [f"{name} (id)" if name in taken else name for name in ids.column_names]
        return pa.table([*ids.columns, *outcomes.columns], [*id_names, *taken])

    def flag_repeated_ids(self, mask: BoolArray) -> "ValuedParcels":
        cause = describe_repeated_id(self.ids.column_names)
        return ValuedParcels(self.ids, add_warning(self.outcomes, mask, cause))


def value(
    model: ValuationModel, parcels: Table | pd.DataFrame, at_sale_date: bool = False
) -> pd.DataFrame:
    """Return each parcel's id, value, 90% range, status and reason.

    With `at_sale_date`, the rows are sales: each is valued as of its own date, and ids may repeat.
    """
    estimator = ParcelEstimator(model, model.specification.id, at_sale_date)
    valued = value_rows(estimator, as_table(parcels))
    if valued.ids.num_columns and not at_sale_date:
        valued = valued.flag_repeated_ids(is_repeated(join_id_parts(valued.ids.columns)))
    frame: pd.DataFrame = valued.to_table().to_pandas(
        types_mapper={pa.int64(): pd.Int64Dtype()}.get
    )
    return frame.fillna({"reason": ""})


def chunk_size_multiple(models: Iterable[ValuationModel]) -> int:
    """Return how many times larger than usual the chunks of parcels should be.

    A group's equation costs about the same for a few rows as for hundreds, so a model with many
    groups is faster on fewer, larger chunks.
    """
    regressions = [model for model in models if isinstance(model, RegressionModel)]
    equations = sum(bool(equation) for model in regressions for equation in model.groups.values())
    return min(equations // _EQUATIONS_PER_MULTIPLE + 1, _MAX_CHUNK_MULTIPLE)


def split_into_chunks(
    parcels: Table, models: Iterable[ValuationModel]
) -> Iterator[tuple[int, Table]]:
    """Yield each chunk's first position and its rows. An empty table gives one empty chunk."""
    size = _CHUNK_ROWS * chunk_size_multiple(models)
    for start in range(0, max(len(parcels), 1), size):
        yield start, parcels.take(np.arange(start, min(start + size, len(parcels))))


def value_rows(estimator: ParcelEstimator, parcels: Table) -> ValuedParcels:
    """Value a file or a part of one. Repeated ids are left to the caller, who sees all of it."""
    prepared, warnings = estimator.prepare(parcels)
    ids = id_columns(parcels, estimator.ids)
    warnings += flag_bad_ids(ids)
    outcomes = []
    for start, chunk in split_into_chunks(prepared, [estimator.model]):
        in_chunk = [flag.between(start, start + len(chunk)) for flag in warnings]
        outcomes.append(build_outcomes(estimator.model, chunk, estimator.estimate(chunk), in_chunk))
    return _insert_broken_rows(ValuedParcels(pa.table(ids), pa.concat_tables(outcomes)), parcels)


def _insert_broken_rows(valued: ValuedParcels, parcels: Table) -> ValuedParcels:
    broken_rows = [row for row in parcels.set_aside if row.broken]
    if not broken_rows:
        return valued
    cells = [dict(zip(parcels.names, row.cells, strict=False)) for row in broken_rows]
    ids = append_records(valued.ids, cells)
    unvalued = [{"row": row.row, **broken_row_outcome(row)} for row in broken_rows]
    outcomes = append_records(valued.outcomes, unvalued)
    order = pc.sort_indices(outcomes["row"])
    return ValuedParcels(ids.take(order) if ids.num_columns else ids, outcomes.take(order))
