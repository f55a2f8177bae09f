"""Value a file of any length, a part at a time. Only eight bytes a parcel stay in memory."""

import tempfile
from collections.abc import Iterable
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from appraisal.approaches.protocol import ValuationModel
from appraisal.tables.table import SetAsideRow, Table, reading_remarks
from appraisal.tables.writers.delimited import write_csv
from appraisal.valuation.estimator import ParcelEstimator
from appraisal.valuation.ids import join_id_parts
from appraisal.valuation.totals import ValuationTotals, compute_totals
from appraisal.valuation.values import ValuedParcels, value_rows


def write_values(
    model: ValuationModel, parts: Iterable[Table], file: IO[bytes], at_sale_date: bool = False
) -> tuple[ValuationTotals, list[str]]:
    """Write the values as CSV. Return their totals, and remarks on how the file was read.

    The values wait in a temporary file until the last id is read, since it may repeat the first.
    """
    estimator = ParcelEstimator(model, model.specification.id, at_sale_date)
    id_hashes = []
    offsets = []
    notes: list[str] = []
    set_aside: list[SetAsideRow] = []
    skipped_rows = 0
    totals = ValuationTotals()
    with tempfile.TemporaryFile() as spool:
        for part in parts:
            valued = value_rows(estimator, part)
            offsets.append(spool.tell())
            for table in (valued.ids, valued.outcomes):
                with pa.ipc.new_stream(spool, table.schema) as writer:
                    writer.write_table(table)
            if estimator.ids and not at_sale_date:
                id_hashes.append(_hash_ids(valued.ids))
            notes += part.notes
            set_aside += part.set_aside
            skipped_rows += part.skipped_lines
        repeats = _find_repeated_hashes(id_hashes)
        for index, offset in enumerate(offsets):
            spool.seek(offset)
            ids = pa.ipc.open_stream(spool).read_all()
            valued = ValuedParcels(ids, outcomes=pa.ipc.open_stream(spool).read_all())
            if len(repeats):  # a binary search, since np.isin would sort them for every part
                nearest = repeats[np.searchsorted(repeats[:-1], id_hashes[index])]
                valued = valued.flag_repeated_ids(nearest == id_hashes[index])
            write_csv(valued.to_table(), file, header=index == 0)
            totals += compute_totals(valued.outcomes)
    return totals, reading_remarks(notes, set_aside, skipped_rows)


def _hash_ids(ids: pa.Table) -> NDArray[np.uint64]:
    """Hash each id to 64 bits, and a blank to 0. A collision would cost a needless review."""
    keys = join_id_parts(ids.columns).fill_null("").to_numpy()
    hashes: NDArray[np.uint64] = pd.util.hash_array(keys, categorize=False)
    hashes[keys == ""] = 0
    return hashes


def _find_repeated_hashes(parts: list[NDArray[np.uint64]]) -> NDArray[np.uint64]:
    """Return the nonzero hashes that occur more than once, in ascending order."""
    repeats = [np.empty(0, np.uint64)]
    # They are sorted in 16 groups, by their first four bits, so that no second copy is held.
    for prefix in range(16 if parts else 0):
        group = np.concatenate([part[(part >> 60 == prefix) & (part > 0)] for part in parts])
        group.sort()
        repeats.append(np.unique(group[1:][group[1:] == group[:-1]]))
    return np.concatenate(repeats)
