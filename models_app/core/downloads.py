"""Files for the browser to save."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import IO

import pyarrow as pa
from django.conf import settings
from django.http import FileResponse, HttpResponse, HttpResponseBase
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from appraisal.tables.writers.delimited import write_csv

_ROWS_AT_ONCE = 5_000
_BYTES_AT_ONCE = 2**18


def attachment(file: IO[bytes], name: str) -> HttpResponseBase:
    response = FileResponse(
        file, as_attachment=True, filename=name, content_type="application/octet-stream"
    )
    response.block_size = _BYTES_AT_ONCE
    return response


def written(write: Callable[[IO[bytes]], object], name: str) -> HttpResponseBase:
    file = tempfile.TemporaryFile(dir=settings.DATA_DIR)  # noqa: SIM115 (the response closes it)
    write(file)
    file.seek(0)
    return attachment(file, name)


def csv_of_blocks(blocks: Iterable[pa.Table], name: str) -> HttpResponseBase:
    """Through a file on disk, so that only one block is ever in memory."""

    def write(file: IO[bytes]) -> None:
        for at, block in enumerate(blocks):
            write_csv(block, file, header=not at)

    return written(write, name)


def csv_of_rows(
    headings: Sequence[str], rows: Iterable[Sequence[object]], name: str
) -> HttpResponseBase:
    def blocks() -> Iterable[pa.Table]:
        yield pa.table([pa.array([], pa.string())] * len(headings), list(headings))
        rest = iter(rows)
        while some := list(islice(rest, _ROWS_AT_ONCE)):
            columns = [pa.array(column, from_pandas=True) for column in zip(*some, strict=True)]
            yield pa.table(columns, list(headings))

    return csv_of_blocks(blocks(), name)


def toml_download(content: str, name: str) -> HttpResponse:
    disposition = content_disposition_header(True, f"{slugify(name) or 'model'}.toml")
    headers = {"Content-Disposition": str(disposition)}
    return HttpResponse(content, "application/toml; charset=utf-8", headers=headers)
