"""Parse one sheet of an Excel or OpenDocument workbook."""

import io
from array import array
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

from appraisal import formatting
from appraisal.errors import AmbiguousError, AppraisalError
from appraisal.tables.limits import MAX_WORKBOOK_CELLS, check_shape


class ParsedSheet(NamedTuple):
    """A sheet's cells, dictionary-encoded so that they pass quickly between processes."""

    name: str
    sheet_count: int  # in the workbook
    shape: tuple[int, int]
    uniques: list[object]  # a boolean or an error is its text, as bytes
    codes: bytes  # a C int for each cell, row by row: its index in `uniques`


def parse_sheet(content: bytes, name: str | None) -> Iterator[ParsedSheet]:
    """Yield the named sheet, or else the only visible one that is large enough to be a table."""
    import python_calamine as calamine

    try:
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    except calamine.PasswordError as error:
        raise AppraisalError("The workbook has a password. Save a copy without it.") from error
    except calamine.CalamineError as error:
        raise AppraisalError(
            "The file is not a table, or is a damaged workbook. Save it as CSV or Excel."
        ) from error
    try:
        sheets = {
            sheet.name: workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
            for sheet in workbook.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible or sheet.name == name
        }
    except calamine.CalamineError as error:  # calamine limits a sheet's cells itself
        raise AppraisalError(
            f"A sheet is damaged, or is too large to unpack: {error}. Delete any stray cells far "
            "from the table, or save the table as CSV."
        ) from error
    name = _choose_sheet({key: sheet.height * sheet.width for key, sheet in sheets.items()}, name)
    check_shape(sheets[name].total_height, sheets[name].total_width, MAX_WORKBOOK_CELLS)
    rows: list[list[Any]] = sheets[name].to_python(skip_empty_area=False, preserve_errors=True)

    def to_key(cell: object) -> object:
        if isinstance(cell, calamine.CellError):
            return cell.value.encode()
        return str(cell).encode() if isinstance(cell, bool) else cell

    unfit_as_keys = {bool, calamine.CellError}  # True equals 1, and an error has no hash
    code_by_cell: dict[object, int] = defaultdict(count().__next__)  # a new cell gets the next code
    codes = array("i")
    for row in rows:
        keys = row if unfit_as_keys.isdisjoint(map(type, row)) else map(to_key, row)
        codes.extend(map(code_by_cell.__getitem__, keys))
    shape = len(rows), len(rows[0]) if rows else 0
    yield ParsedSheet(name, len(sheets), shape, list(code_by_cell), codes.tobytes())


def _choose_sheet(sizes: dict[str, int], requested: str | None) -> str:
    if requested is not None:
        if requested not in sizes:
            names = formatting.comma_list([f'"{name}"' for name in sizes])
            raise AppraisalError(f'There is no sheet "{requested}". The workbook has {names}.')
        return requested
    if not any(sizes.values()):
        raise AppraisalError("The workbook is empty. Export it again.")
    tables = [name for name, size in sizes.items() if size * 10 >= max(sizes.values())]
    if len(tables) > 1:
        names = formatting.comma_list([f'"{name}"' for name in tables])
        message = f"The workbook has tables on the sheets {names}. Say which sheet to read."
        raise AmbiguousError(message, "sheet", {name: name for name in tables})
    return tables[0]
