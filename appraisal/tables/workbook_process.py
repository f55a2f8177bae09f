"""A program that unpacks a workbook, and prints its sheets' sizes and then one sheet's cells.

It runs apart because a small workbook can ask for any amount of memory, and the reader then
aborts its process. It imports nothing of the library, so that it starts at once.
"""

import datetime as dt
import io
import json
import sys
from contextlib import suppress

import python_calamine as calamine

MOST_MEMORY = 4 * 2**30
PASSWORD, DAMAGED = 3, 4  # exit codes


def _spelling(cell: object) -> list[str]:
    """In a list, to tell it from what was typed as text."""
    if isinstance(cell, calamine.CellError):
        return [cell.value]
    return [cell.isoformat() if isinstance(cell, dt.date) else str(cell)]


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
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for at in range(0, len(rows), 1000):
        some = [  # whole numbers are much quicker to write and read
            [int(cell) if type(cell) is float and cell.is_integer() else cell for cell in row]
            for row in rows[at : at + 1000]
        ]
        print(json.dumps(some, default=_spelling, check_circular=False))


if __name__ == "__main__":
    with suppress(ImportError, ValueError):  # Windows has no such limit, or it is lower already
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    try:
        _serve()
    except calamine.CalamineError as error:
        sys.exit(PASSWORD if isinstance(error, calamine.PasswordError) else DAMAGED)
