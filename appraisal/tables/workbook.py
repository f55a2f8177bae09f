"""Excel and OpenDocument workbooks."""

import datetime as dt
import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from functools import reduce

import numpy as np
import python_calamine as calamine

from appraisal import wording
from appraisal.errors import AmbiguousError, AppraisalError
from appraisal.tables.grid import Grid, text_columns
from appraisal.tables.header import HEAD_ROWS, find_header
from appraisal.tables.inference import file_decimal_mark
from appraisal.tables.limits import MAX_WORKBOOK_CELLS, check_bytes, check_shape
from appraisal.tables.numbers import decimal_question, plain_number
from appraisal.tables.options import DecimalMark, ReadOptions


def read_workbook(content: bytes, options: ReadOptions) -> Grid:
    try:
        if content.startswith(b"PK"):
            _check_size(zipfile.ZipFile(io.BytesIO(content)))
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {
            sheet.name: book.get_sheet_by_name(sheet.name, load_merged_cells=False)
            for sheet in book.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible or sheet.name == options.sheet
        }
    except calamine.PasswordError as error:
        raise AppraisalError("The workbook has a password. Save a copy without it.") from error
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise AppraisalError(
            "The file is not a table, or is a damaged workbook. Save it as CSV or Excel."
        ) from error
    name = _choose_sheet({name: s.height * s.width for name, s in sheets.items()}, options.sheet)
    check_shape(sheets[name].total_height, sheets[name].total_width)
    cells = sheets[name].to_python(skip_empty_area=False, preserve_errors=True)
    decimal = options.decimal or _decimal_mark(cells)
    mark = "," if decimal == "comma" else "."
    rows = [[_as_text(cell, mark) for cell in row] for row in cells]
    if not any(map(any, rows)):
        raise AppraisalError(f'The sheet "{name}" is empty.')
    header_row = find_header(rows[:HEAD_ROWS], options.header_row)
    body = rows[header_row:] or [[""] * len(rows[0])]
    return Grid(
        header_row,
        rows[header_row - 1] if header_row else [],
        text_columns(body),
        np.arange(len(body)) + header_row + 1,
        decimal,
        notes=[f'Read the sheet "{name}", one of {len(sheets)}.'] if len(sheets) > 1 else [],
    )


def _check_size(archive: zipfile.ZipFile) -> None:
    """Before any sheet is loaded: one stray cell far from the rest can ask for all the memory."""
    check_bytes(sum(part.file_size for part in archive.infolist()), " when unpacked")
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and name.endswith(".xml"):
            with archive.open(name) as sheet:
                extent = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', sheet.read(4096))
            if extent:
                columns = reduce(lambda total, letter: total * 26 + letter - 64, extent[1], 0)
                check_shape(int(extent[2]), columns, MAX_WORKBOOK_CELLS)


def _choose_sheet(sizes: dict[str, int], chosen: str | None) -> str:
    if chosen is not None:
        if chosen not in sizes:
            names = wording.listing([f'"{name}"' for name in sizes])
            raise AppraisalError(f'There is no sheet "{chosen}". The workbook has {names}.')
        return chosen
    if not any(sizes.values()):
        raise AppraisalError("The workbook is empty. Export it again.")
    tables = [name for name, size in sizes.items() if size * 10 >= max(sizes.values())]
    if len(tables) > 1:
        names = wording.listing([f'"{name}"' for name in tables])
        raise AmbiguousError(
            f"The workbook has tables on the sheets {names}. Say which sheet to read.",
            "sheet",
            {name: name for name in tables},
        )
    return tables[0]


def _decimal_mark(rows: Sequence[Sequence[object]]) -> DecimalMark | None:
    """Only numbers that were typed as text have a mark to be in doubt about."""
    typed = text_columns(
        [[c if isinstance(c, str) else "" for c in row] for row in rows[:HEAD_ROWS]]
    )
    doubtful = any(decimal_question("", column) for column in typed)
    return file_decimal_mark(typed) or (None if doubtful else "point")


def _as_text(cell: object, mark: str) -> str:
    if isinstance(cell, str):
        return cell.replace("\0", "")
    if isinstance(cell, calamine.CellError):
        return cell.value
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else plain_number(cell).replace(".", mark)
    return cell.isoformat() if isinstance(cell, dt.date) else str(cell)
