"""Read Parquet from outside. A few kilobytes of it can unpack to more than the machine holds."""

from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from appraisal.errors import AppraisalError
from appraisal.tables.limits import MAX_CELLS, MAX_FILE_BYTES, check_shape
from appraisal.tables.readers.isolated.runner import run_isolated

_BATCH_ROWS = 65_536


def read_parquet(
    content: bytes,
    max_bytes: int = MAX_FILE_BYTES,
    max_cells: int = MAX_CELLS,
    trusted: bool = False,
) -> pa.Table:
    """Return a Parquet file's table, with its columns of lists and records left blank.

    `max_bytes` limits its text. Content that this program wrote is `trusted`, and is read directly.
    """
    parse = _parse if trusted else partial(run_isolated, "Parquet file", _parse)
    names, *columns = parse(content, max_bytes, max_cells)
    return pa.Table.from_arrays(columns, names)


def check_parquet(contents: Sequence[bytes], max_bytes: int, max_cells: int) -> None:
    """Raise AppraisalError unless each file unpacks within the limits. They share a subprocess."""
    run_isolated(
        "Parquet file", _parse_and_discard, contents[0], contents[1:], max_bytes, max_cells
    )


def _parse_and_discard(first: bytes, others: Sequence[bytes], *limits: int) -> Iterator[int]:
    for content in (first, *others):
        yield sum(1 for _ in _parse(content, *limits))


def _parse(content: bytes, max_bytes: int, max_cells: int) -> Iterator[list[str] | pa.ChunkedArray]:
    """Yield the column names and then each column, so that only one is in memory at a time."""
    file = pq.ParquetFile(pa.BufferReader(content))
    groups = range(file.num_row_groups)
    rows = sum(abs(file.metadata.row_group(group).num_rows) for group in groups)
    check_shape(rows, file.metadata.num_columns, max_cells)
    yield file.schema_arrow.names
    # Parquet numbers its leaf columns, and a nested field has leaves of its own.
    flat_leaves = (
        (index, leaf)
        for index, leaf in enumerate(file.schema)
        if leaf.path == leaf.name and not leaf.max_repetition_level
    )
    text_bytes = 0
    for field in file.schema_arrow:
        if pa.types.is_nested(getattr(field.type, "storage_type", field.type)):
            yield pa.nulls(rows, pa.list_(pa.null()))
            continue
        index, leaf = next(flat_leaves)
        chunks = []
        for batch in file.reader.iter_batches(_BATCH_ROWS, groups, [index], False):
            chunk = batch.column(0)
            chunk.validate(full=True)
            if pa.types.is_dictionary(chunk.type):
                chunk = chunk.dictionary_decode()
            chunks.append(chunk)
            if leaf.physical_type in ("BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY"):
                text_bytes += chunk.nbytes
            if text_bytes > max_bytes:
                raise AppraisalError(
                    f"The Parquet file holds over {max_bytes // 2**20:,} MB when unpacked, which "
                    "is the limit. Export fewer columns."
                )
        if sum(map(len, chunks)) != rows:
            raise ValueError(f"{field.name} does not have {rows} rows")
        yield pa.chunked_array(chunks) if chunks else pa.nulls(0)
