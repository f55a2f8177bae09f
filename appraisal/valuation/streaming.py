"""Value a file of any length, a part at a time. Only eight bytes a parcel stay in memory."""

import tempfile
from collections.abc import Iterable
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from appraisal.approaches.protocol import Model
from appraisal.arrays import TextArray
from appraisal.tables.table import SetAside, Table, remarks_on
from appraisal.tables.writers.delimited import write_csv
from appraisal.valuation.appraiser import Appraisal
from appraisal.valuation.totals import Totals, totals_of
from appraisal.valuation.values import Valuation, id_keys, value_part

_MULTIPLIERS = np.random.default_rng(0).integers(0, 2**63, 256, np.uint64) * 2 + 1
_SHARDS = 16


def write_values(
    model: Model, parts: Iterable[Table], file: IO[bytes], at_sale_date: bool = False
) -> tuple[Totals, list[str]]:
    """Writes CSV. Returns the totals, and the remarks on how the file was read.

    The values wait on disk until the last id is known, because it may repeat the first.
    """
    appraisal = Appraisal(model, model.specification.id, at_sale_date)
    checked = bool(appraisal.ids) and not at_sale_date
    prints, starts, totals = [], [], Totals()
    notes: list[str] = []
    aside: list[SetAside] = []
    passed_over = 0
    with tempfile.TemporaryFile() as spool:
        for part in parts:
            valuation = value_part(appraisal, part)
            starts.append(spool.tell())
            _put(valuation, spool)
            if checked:
                prints.append(_fingerprints(id_keys(valuation.ids.columns)))
            notes += part.notes
            aside += part.set_aside
            passed_over += part.passed_over
        repeats = _repeats(prints)
        for at, start in enumerate(starts):
            spool.seek(start)
            valuation = _get(spool)
            if len(repeats):
                found = repeats[np.searchsorted(repeats[:-1], prints[at])]
                valuation = valuation.doubting(found == prints[at])
            write_csv(valuation.table(), file, header=not at)
            totals += totals_of(valuation.outcomes)
    return totals, remarks_on(notes, aside, passed_over)


def _put(valuation: Valuation, spool: IO[bytes]) -> None:
    for table in (valuation.ids, valuation.outcomes):
        with pa.ipc.new_stream(spool, table.schema) as writer:
            writer.write_table(table)


def _get(spool: IO[bytes]) -> Valuation:
    return Valuation(*(pa.ipc.open_stream(spool).read_all() for _ in range(2)))


def _fingerprints(keys: TextArray) -> NDArray[np.uint64]:
    """64 bits for each id, and 0 for a blank. Among 10M ids, two differing ones agree in under
    one file in ten thousand, which would cost those two a needless review."""
    cells = keys.fill_null("").combine_chunks()
    offsets = np.frombuffer(cells.buffers()[1], np.int32)[cells.offset :][: len(cells) + 1]
    letters = np.frombuffer(cells.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]
    offsets = offsets - offsets[0]
    places = np.arange(len(letters), dtype=np.int32) - np.repeat(offsets[:-1], np.diff(offsets))
    running = np.zeros(len(letters) + 1, np.uint64)
    np.cumsum(_MULTIPLIERS[places.astype(np.uint8)] * letters, out=running[1:])
    return np.asarray(np.diff(running[offsets]))


def _repeats(prints: list[NDArray[np.uint64]]) -> NDArray[Any]:
    """In rising order. They are sorted a share at a time, so that no second copy is held."""
    found = [np.empty(0, np.uint64)]
    for shard in range(_SHARDS if prints else 0):
        some = np.sort(np.concatenate([p[(p >> 60 == shard) & (p > 0)] for p in prints]))
        found.append(np.unique(some[1:][some[1:] == some[:-1]]))
    return np.concatenate(found)
