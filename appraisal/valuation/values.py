"""Value parcels with one model: a table in memory, or a file of any length."""

import tempfile
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from appraisal import formatting
from appraisal.approaches.protocol import ValuationModel
from appraisal.approaches.regression.model import RegressionModel
from appraisal.dictionary.definitions import NO_DICTIONARY, DataDictionary
from appraisal.dictionary.quantities import check_units
from appraisal.formula.functions import parse_expression
from appraisal.formula.identity import id_columns
from appraisal.formula.syntax import columns_in
from appraisal.preparation.edits import source_columns
from appraisal.tables.frames import as_table
from appraisal.tables.table import SetAsideRow, Table, reading_remarks
from appraisal.tables.writers.delimited import write_csv
from appraisal.valuation.cells import append_records
from appraisal.valuation.estimator import ParcelEstimator
from appraisal.valuation.ids import describe_repeated_id, flag_bad_ids, is_repeated, join_id_parts
from appraisal.valuation.outcomes import add_warning, broken_row_outcome, build_outcomes
from appraisal.valuation.totals import ValuationTotals, compute_totals

_CHUNK_ROWS = 65_536
_EQUATIONS_PER_MULTIPLE = 200
_MAX_CHUNK_MULTIPLE = 8


def value(
    model: ValuationModel,
    parcels: Table | pd.DataFrame,
    at_sale_date: bool = False,
    dictionary: DataDictionary = NO_DICTIONARY,
) -> pd.DataFrame:
    """Return each parcel's id, value, 90% range, status and reason.

    With `at_sale_date`, the rows are sales: each is valued as of its own date, and ids may repeat.
    `dictionary` is that of the parcels, for units and names that differ from those of the sales.
    """
    parcels = as_table(parcels)
    check_units(parcels, dictionary, model.specification.dictionary)
    estimator = estimator_for_file(model, parcels, at_sale_date, dictionary)
    ids, outcomes = _value_rows(estimator, parcels)
    if ids.num_columns and not at_sale_date:
        repeated = is_repeated(join_id_parts(ids.columns))
        outcomes = add_warning(outcomes, repeated, describe_repeated_id(ids.column_names))
    nullable_integers = {pa.int64(): pd.Int64Dtype()}
    frame: pd.DataFrame = _output_table(ids, outcomes).to_pandas(types_mapper=nullable_integers.get)
    return frame.fillna({"reason": ""})


def estimator_for_file(
    model: ValuationModel, parcels: Table, at_sale_date: bool, dictionary: DataDictionary
) -> ParcelEstimator:
    """Return an estimator that knows the parcels by the model's id, or else their own, or by row.

    A correction names its parcel by the model's id, so without that id none is made.
    """
    ids = model.specification.id
    names = [name for text in ids for name in columns_in(parse_expression(text))]
    has_id = bool(ids) and all(map(parcels.find, names))
    if ids and not has_id:
        own_id = dictionary.roles
        ids = own_id.id_expressions if all(map(parcels.find, own_id.id)) else ()
    return ParcelEstimator(
        model, ids, at_sale_date, dictionary, has_parcel_id=has_id, makes_corrections=has_id
    )


def _describe_reading(estimator: ParcelEstimator, parcels: Table) -> Iterator[str]:
    """Yield a sentence on each way in which the file is not read as the model's sales were."""
    spec, coverage = estimator.model.specification, estimator.model.basis.coverage
    yield from filter(None, (s.describe_match() for s in estimator.sources(parcels).values()))
    if spec.id and not estimator.has_parcel_id:
        stand_in = formatting.comma_list(estimator.ids) or "their row numbers"
        yield f"The file has no {formatting.comma_list(spec.id)}, so parcels go by {stand_in}."
    if skipped := len(spec.edits) - len(estimator.edits):
        corrections = formatting.pluralize(skipped, "correction")
        yield f"With no parcel id to go by, the model's {corrections} to the sales cannot be made."
    conformed = estimator.conform(parcels)
    for condition in coverage.conditions if coverage else ():
        names = source_columns(columns_in(parse_expression(condition.keep)), spec.edits)
        if missing := [name for name in names if not conformed.find(name)]:
            yield (
                f"The model is only for {condition.description}. The file has no "
                f"{formatting.comma_list(missing)}, so check that it holds no others."
            )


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


def _value_rows(estimator: ParcelEstimator, parcels: Table) -> tuple[pa.Table, pa.Table]:
    """Return the ids and the outcomes, with broken rows. The caller looks for repeated ids."""
    prepared, warnings = estimator.prepare(parcels)
    id_texts = id_columns(parcels, estimator.ids)
    warnings += [*estimator.flag_uncovered(parcels), *flag_bad_ids(id_texts)]
    pieces = []
    for start, chunk in split_into_chunks(prepared, [estimator.model]):
        in_chunk = [flag.between(start, start + len(chunk)) for flag in warnings]
        pieces.append(build_outcomes(estimator.model, chunk, estimator.estimate(chunk), in_chunk))
    ids, outcomes = pa.table(id_texts), pa.concat_tables(pieces)
    broken = [row for row in parcels.set_aside if row.broken]
    if not broken:
        return ids, outcomes
    ids = append_records(ids, [dict(zip(parcels.names, row.cells, strict=False)) for row in broken])
    outcomes = append_records(outcomes, [{"row": r.row, **broken_row_outcome(r)} for r in broken])
    order = pc.sort_indices(outcomes["row"])
    return ids.take(order) if ids.num_columns else ids, outcomes.take(order)


def _output_table(ids: pa.Table, outcomes: pa.Table) -> pa.Table:
    """Return the output columns: the ids (or else the row numbers), then the outcomes."""
    ids = ids if ids.num_columns else outcomes.select(["row"])
    outcomes = outcomes.drop_columns(["row", "cause"])
    taken = outcomes.column_names
    id_names = [f"{name} (id)" if name in taken else name for name in ids.column_names]
    return pa.table([*ids.columns, *outcomes.columns], [*id_names, *taken])


def write_values(
    model: ValuationModel,
    chunks: Iterable[Table],
    file: IO[bytes],
    at_sale_date: bool = False,
    dictionary: DataDictionary = NO_DICTIONARY,
) -> tuple[ValuationTotals, list[str]]:
    """Write the values as CSV. Return their totals, and remarks on how the file was read.

    The values wait in a temporary file until the last id is read, since it may repeat the first.
    Only eight bytes a parcel stay in memory.
    """
    id_hashes = []
    offsets: list[int] = []
    notes: list[str] = []
    set_aside: list[SetAsideRow] = []
    skipped_rows = 0
    totals = ValuationTotals()
    with tempfile.TemporaryFile() as spool:
        for chunk in chunks:
            if not offsets:  # a later chunk may hold only farms
                check_units(chunk, dictionary, model.specification.dictionary)
                estimator = estimator_for_file(model, chunk, at_sale_date, dictionary)
                notes += _describe_reading(estimator, chunk)
            ids, outcomes = _value_rows(estimator, chunk)
            offsets.append(spool.tell())
            for table in (ids, outcomes):
                with pa.ipc.new_stream(spool, table.schema) as writer:
                    writer.write_table(table)
            if estimator.ids and not at_sale_date:
                id_hashes.append(_hash_ids(ids))
            notes += chunk.notes
            set_aside += chunk.set_aside
            skipped_rows += chunk.skipped_lines
        repeats = _find_repeated_hashes(id_hashes)
        for index, offset in enumerate(offsets):
            spool.seek(offset)
            ids = pa.ipc.open_stream(spool).read_all()
            outcomes = pa.ipc.open_stream(spool).read_all()
            if len(repeats):  # a binary search, since np.isin would sort them for every chunk
                nearest = repeats[np.searchsorted(repeats[:-1], id_hashes[index])]
                cause = describe_repeated_id(ids.column_names)
                outcomes = add_warning(outcomes, nearest == id_hashes[index], cause)
            write_csv(_output_table(ids, outcomes), file, header=index == 0)
            totals += compute_totals(outcomes)
    return totals, reading_remarks(notes, set_aside, skipped_rows)


def _hash_ids(ids: pa.Table) -> NDArray[np.uint64]:
    """Hash each id to 64 bits, and a blank to 0. A collision would cost a needless review."""
    keys = join_id_parts(ids.columns).fill_null("").to_numpy()
    hashes: NDArray[np.uint64] = pd.util.hash_array(keys, categorize=False)
    hashes[keys == ""] = 0
    return hashes


def _find_repeated_hashes(chunks: list[NDArray[np.uint64]]) -> NDArray[np.uint64]:
    """Return the nonzero hashes that occur more than once, in ascending order."""
    repeats = [np.empty(0, np.uint64)]
    # They are sorted in 16 groups, by their first four bits, so that no second copy is held.
    for prefix in range(16 if chunks else 0):
        group = np.concatenate([chunk[(chunk >> 60 == prefix) & (chunk > 0)] for chunk in chunks])
        group.sort()
        repeats.append(np.unique(group[1:][group[1:] == group[:-1]]))
    return np.concatenate(repeats)
