"""Responses that the browser saves as files."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import IO

import pyarrow as pa
from django.conf import settings
from django.http import FileResponse, HttpResponse, HttpResponseBase
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from appraisal.tables import write_csv

_CHUNK_ROWS = 5_000
_CHUNK_BYTES = 2**18


def file_download(file: IO[bytes], name: str) -> HttpResponseBase:
    response = FileResponse(
        file, as_attachment=True, filename=name, content_type="application/octet-stream"
    )
    response.block_size = _CHUNK_BYTES
    return response


def generated_download(write: Callable[[IO[bytes]], object], name: str) -> HttpResponseBase:
    """Send what `write` writes. It goes through a temporary file, so it need not fit in memory."""
    file = tempfile.TemporaryFile(dir=settings.DATA_DIR)  # noqa: SIM115 (the response closes it)
    write(file)
    file.seek(0)
    return file_download(file, name)


def tables_csv_download(tables: Iterable[pa.Table], name: str) -> HttpResponseBase:
    """Send tables with the same columns as one CSV file, holding only one in memory at a time."""

    def write(file: IO[bytes]) -> None:
        for index, table in enumerate(tables):
            write_csv(table, file, header=index == 0)

    return generated_download(write, name)


def rows_csv_download(
    headings: Sequence[str], rows: Iterable[Sequence[object]], name: str
) -> HttpResponseBase:
    def tables() -> Iterable[pa.Table]:
        yield pa.table([pa.array([], pa.string())] * len(headings), list(headings))  # the header
        remaining = iter(rows)
        while chunk := list(islice(remaining, _CHUNK_ROWS)):
            columns = [pa.array(column, from_pandas=True) for column in zip(*chunk, strict=True)]
            yield pa.table(columns, list(headings))

    return tables_csv_download(tables(), name)


def toml_download(content: str, name: str) -> HttpResponse:
    disposition = content_disposition_header(True, f"{slugify(name) or 'model'}.toml")
    headers = {"Content-Disposition": str(disposition)}
    return HttpResponse(content, "application/toml; charset=utf-8", headers=headers)
