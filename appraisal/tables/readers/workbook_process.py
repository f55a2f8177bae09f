"""A program that unpacks a workbook, and prints its sheets' sizes and then one sheet's cells.

It runs apart because a small workbook can ask for any amount of memory, and the reader then
aborts its process. It imports nothing of the library, so that it starts at once.
"""

import datetime as dt
import io
import json
import sys
from array import array
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import count

import python_calamine as calamine

MOST_MEMORY = 4 * 2**30
PASSWORD, DAMAGED = 3, 4  # exit codes
_NO_KEYS = {bool, calamine.CellError}  # True would pass for 1, and an error has no hash


def _spelling(cell: object) -> tuple[str]:
    """It arrives in a list, to tell it from what was typed as text."""
    if isinstance(cell, calamine.CellError):
        return (cell.value,)
    return (cell.isoformat() if isinstance(cell, dt.date) else str(cell),)


def _serve() -> None:
    """Reads the workbook's length and any hidden sheet wanted, the workbook, and the choice."""
    length, wanted = json.loads(sys.stdin.buffer.readline())
    book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read(length)))
    sheets = {
        sheet.name: book.get_sheet_by_name(sheet.name, load_merged_cells=False)
        for sheet in book.sheets_metadata
        if sheet.visible == calamine.SheetVisibleEnum.Visible or sheet.name == wanted
    }
    sizes = {n: [s.height * s.width, s.total_height, s.total_width] for n, s in sheets.items()}
    print(json.dumps(sizes), flush=True)
    sheet = sheets[json.loads(sys.stdin.buffer.readline())]
    _send(sheet.to_python(skip_empty_area=False, preserve_errors=True))


def _send(rows: Sequence[Sequence[object]]) -> None:
    """The number of rows and each different cell, then every cell's position among those."""
    positions: dict[object, int] = defaultdict(count().__next__)
    codes = array("i")
    for row in rows:
        if not _NO_KEYS.isdisjoint(map(type, row)):
            row = [_spelling(cell) if type(cell) in _NO_KEYS else cell for cell in row]
        codes.extend(map(positions.__getitem__, row))
    cells = [int(c) if type(c) is float and c.is_integer() else c for c in positions]
    print(json.dumps([len(rows), cells], default=_spelling), flush=True)
    sys.stdout.buffer.write(codes)


if __name__ == "__main__":
    with suppress(ImportError, ValueError):  # Windows has no such limit, or it is lower already
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    try:
        _serve()
    except calamine.CalamineError as error:
        sys.exit(PASSWORD if isinstance(error, calamine.PasswordError) else DAMAGED)
