"""Excel and OpenDocument workbooks."""

import io
import json
import re
import sys
import threading
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from subprocess import DEVNULL, PIPE, Popen

import numpy as np
import pyarrow as pa

from appraisal import formatting
from appraisal.arrays import IntArray
from appraisal.errors import AmbiguousError, AppraisalError
from appraisal.tables.inference import file_decimal_mark
from appraisal.tables.limits import MAX_WORKBOOK_CELLS, check_bytes, check_shape
from appraisal.tables.numbers import decimal_question, plain_number
from appraisal.tables.options import DecimalMark, ReadOptions
from appraisal.tables.readers import workbook_process
from appraisal.tables.readers.archive import ZIP_DAMAGE, open_member
from appraisal.tables.readers.grid import Grid
from appraisal.tables.readers.header import HEAD_ROWS, find_header

_SECONDS, _SECONDS_A_MB = 60, 10
_TOO_LARGE = "The workbook is damaged, or is too large to unpack. Save its table as CSV."
_REFUSALS = {
    workbook_process.PASSWORD: "The workbook has a password. Save a copy without it.",
    workbook_process.DAMAGED: "The file is not a table, or is a damaged workbook. "
    "Save it as CSV or Excel.",
}


def read_workbook(content: bytes, options: ReadOptions) -> Grid:
    if content.startswith(b"PK"):
        _check_size(content)
    name, sheets, cells, codes = _unpack(content, options.sheet)
    head = [[cells[at] for at in row] for row in codes[:HEAD_ROWS].tolist()]
    decimal = options.decimal or _decimal_mark(head)
    texts = [_as_text(cell, "," if decimal == "comma" else ".") for cell in cells]
    if not any(texts):
        raise AppraisalError(f'The sheet "{name}" is empty.')
    rows = [[texts[at] for at in row] for row in codes[:HEAD_ROWS].tolist()]
    header_row = find_header(rows, options.header_row)
    spellings = pa.array(texts, pa.string())
    return Grid(
        header_row,
        rows[header_row - 1] if header_row else [],
        [spellings.take(column) for column in codes[header_row:].T],
        np.arange(header_row, len(codes)) + 1,
        decimal,
        notes=[f'Read the sheet "{name}", one of {sheets}.'] if sheets > 1 else [],
    )


def _unpack(content: bytes, chosen: str | None) -> tuple[str, int, list[object], IntArray]:
    """The sheet's name, the number of sheets, its different cells, and which is in each place."""
    command = [sys.executable, "-P", workbook_process.__file__]
    with (
        suppress(BrokenPipeError),
        Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as process,
    ):
        assert process.stdin and process.stdout
        clock = threading.Timer(_SECONDS + _SECONDS_A_MB * len(content) / 2**20, process.kill)
        clock.start()
        try:
            process.stdin.writelines([_line([len(content), chosen]), content])
            process.stdin.flush()
            sizes = json.loads(process.stdout.readline())
            name = _choose_sheet({name: size[0] for name, size in sizes.items()}, chosen)
            check_shape(sizes[name][1], sizes[name][2], MAX_WORKBOOK_CELLS)
            process.stdin.write(_line(name))
            process.stdin.close()
            height, cells = json.loads(process.stdout.readline())
            codes = process.stdout.read()
            if not process.wait():
                places = np.frombuffer(codes, np.intc)
                return name, len(sizes), cells, places.reshape(height, -1 if len(places) else 0)
        except json.JSONDecodeError:
            process.wait()
        finally:
            clock.cancel()
            process.kill()
    raise AppraisalError(_REFUSALS.get(process.returncode, _TOO_LARGE))


def _line(data: object) -> bytes:
    return json.dumps(data).encode() + b"\n"


def _check_size(content: bytes) -> None:
    """Before any sheet is loaded: one stray cell far from the rest can ask for all the memory."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        check_bytes(sum(part.file_size for part in archive.infolist()), " when unpacked")
        starts = [
            open_member(archive, name).read(4096)
            for name in archive.namelist()
            if name.startswith("xl/worksheets/") and name.endswith(".xml")
        ]
    except (*ZIP_DAMAGE, RuntimeError) as error:
        raise AppraisalError(_REFUSALS[workbook_process.DAMAGED]) from error
    for start in starts:
        if extent := re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', start):
            columns = reduce(lambda total, letter: total * 26 + letter - 64, extent[1], 0)
            check_shape(int(extent[2]), columns, MAX_WORKBOOK_CELLS)


def _choose_sheet(sizes: dict[str, int], chosen: str | None) -> str:
    if chosen is not None:
        if chosen not in sizes:
            names = formatting.comma_list([f'"{name}"' for name in sizes])
            raise AppraisalError(f'There is no sheet "{chosen}". The workbook has {names}.')
        return chosen
    if not any(sizes.values()):
        raise AppraisalError("The workbook is empty. Export it again.")
    tables = [name for name, size in sizes.items() if size * 10 >= max(sizes.values())]
    if len(tables) > 1:
        names = formatting.comma_list([f'"{name}"' for name in tables])
        raise AmbiguousError(
            f"The workbook has tables on the sheets {names}. Say which sheet to read.",
            "sheet",
            {name: name for name in tables},
        )
    return tables[0]


def _decimal_mark(rows: Sequence[Sequence[object]]) -> DecimalMark | None:
    """Only numbers that were typed as text have a mark to be in doubt about."""
    columns = zip(*rows, strict=True)
    typed = [pa.array([c if isinstance(c, str) else "" for c in cells]) for cells in columns]
    doubtful = any(decimal_question("", column) for column in typed)
    return file_decimal_mark(typed) or (None if doubtful else "point")


def _as_text(cell: object, mark: str) -> str:
    if isinstance(cell, float):
        return plain_number(cell).replace(".", mark)
    if isinstance(cell, str):
        return cell.replace("\0", "")
    return str(cell[0] if isinstance(cell, list) else cell)
