"""Parquet from outside. A few kilobytes of it can stand for more than the machine holds."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from appraisal.errors import AppraisalError
from appraisal.tables.limits import MAX_BYTES, MAX_CELLS, check_shape
from appraisal.tables.readers.thrift import Thrift

# Field numbers in parquet.thrift: of the file, a row group, a column chunk, its metadata, a page.
_GROUPS = 4
_CHUNKS, _ROWS = 1, 3
_ABOUT = 3
_VALUES, _CHUNK_BYTES, _FIRST_PAGE, _DICTIONARY_PAGE = 5, 7, 9, 11
_UNPACKED, _PACKED = 2, 3
_DAMAGE = (pa.ArrowException, OSError, ValueError, LookupError, TypeError, RecursionError)
_TEXTS = ("BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY")
_MOST_A_BATCH = 2**28  # bytes, if every cell were as long as its whole page


def read_parquet(content: bytes, most_bytes: int = MAX_BYTES, cells: int = MAX_CELLS) -> pa.Table:
    """Columns of lists and records are left blank."""
    try:
        return _read(content, most_bytes, cells)
    except _DAMAGE as error:
        raise AppraisalError("The Parquet file is damaged. Export it again.") from error


def _read(content: bytes, most_bytes: int, cells: int) -> pa.Table:
    file = pq.ParquetFile(pa.BufferReader(content))
    groups = _row_groups(content)
    check_shape(rows := sum(abs(g[_ROWS]) for g in groups), file.metadata.num_columns, cells)
    flat = {
        at: [size for g in groups for size in _page_sizes(content, g[_CHUNKS][at][_ABOUT])]
        for at, leaf in enumerate(file.schema)
        if leaf.path == leaf.name and not leaf.max_repetition_level
    }
    _check_size(sum(map(sum, flat.values())), most_bytes)
    columns, room = [], most_bytes
    for at, pages in flat.items():
        leaf, parts = file.schema.column(at), []
        text = leaf.physical_type in _TEXTS
        at_once = _MOST_A_BATCH // max(1, leaf.length, *pages) if text else rows
        for batch in file.reader.iter_batches(max(at_once, 1), range(len(groups)), [at], False):
            part = batch.column(0)
            part.validate(full=True)
            parts.append(part.dictionary_decode() if pa.types.is_dictionary(part.type) else part)
            room -= parts[-1].nbytes * text
            _check_size(most_bytes - room, most_bytes)
        columns.append(pa.chunked_array(parts) if parts else pa.nulls(0))
    for at, field in enumerate(file.schema_arrow):
        if pa.types.is_nested(getattr(field.type, "storage_type", field.type)):
            columns.insert(at, pa.nulls(rows, pa.list_(pa.null())))
    return pa.table(columns, names=file.schema_arrow.names)


def _check_size(size: int, most: int) -> None:
    if size > most:
        raise AppraisalError(
            f"The Parquet file holds over {most // 2**20:,} MB when unpacked, which is the limit."
        )


def _row_groups(content: bytes) -> list[dict[int, Any]]:
    """Not from pyarrow, whose account of a damaged column aborts the process."""
    start = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    groups: list[dict[int, Any]] = Thrift(content, start).record()[_GROUPS]
    return groups


def _page_sizes(content: bytes, chunk: dict[int, Any]) -> Iterator[int]:
    """When unpacked. The footer has totals too, but the reader goes by the pages' own headers."""
    first = chunk[_FIRST_PAGE]
    pages = Thrift(content, min(first, chunk.get(_DICTIONARY_PAGE) or first))
    end = pages.at + chunk[_CHUNK_BYTES]
    while pages.at < end and chunk[_VALUES]:
        header = pages.record()
        pages.skip(header[_PACKED])
        yield max(header[_UNPACKED], header[_PACKED])
