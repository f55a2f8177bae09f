"""Parse one sheet of an Excel or OpenDocument workbook."""

import io
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any, NamedTuple

from appraisal import formatting
from appraisal.errors import AmbiguousError, AppraisalError
from appraisal.tables.limits import MAX_WORKBOOK_CELLS, check_cells, check_shape
from appraisal.tables.readers.isolated import xlsx
from appraisal.tables.readers.isolated.id_formats import IdFormat, xls_id_cells

XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"


class ParsedSheet(NamedTuple):
    """A sheet's cells, dictionary-encoded so that they pass quickly between processes."""

    name: str
    sheet_count: int  # in the workbook
    shape: tuple[int, int]
    uniques: list[object]  # a boolean or an error is its text, as bytes
    codes: bytes  # a C int for each cell, row by row: its index in `uniques`
    merged: list[tuple[xlsx.Position, xlsx.Position]]  # the first and last cell of each range


def parse_sheet(content: bytes, name: str | None) -> Iterator[ParsedSheet]:
    """Yield the named sheet, or else the only visible one that is large enough to be a table."""
    import python_calamine as calamine

    is_xlsx = xlsx.is_xlsx(content)
    if is_xlsx:
        content = xlsx.without_stray_blanks(content)
    try:
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    except calamine.PasswordError as error:
        raise AppraisalError("The workbook has a password. Save a copy without it.") from error
    except calamine.CalamineError as error:
        raise AppraisalError(
            "The file is not a table, or is a damaged workbook. Save it as CSV or Excel."
        ) from error
    is_xls = content.startswith(XLS_SIGNATURE)
    try:
        sheets = {
            sheet.name: workbook.get_sheet_by_name(sheet.name, load_merged_cells=is_xls)
            for sheet in workbook.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible or sheet.name == name
        }
    except calamine.CalamineError as error:  # calamine limits a sheet's cells itself
        raise AppraisalError(
            f"A sheet is damaged, or is too large to unpack: {error}. Delete any stray cells far "
            "from the table, or save the table as CSV."
        ) from error
    name = _choose_sheet({key: sheet.height * sheet.width for key, sheet in sheets.items()}, name)
    sheet = sheets[name]
    check_cells(sheet.total_height * sheet.total_width, MAX_WORKBOOK_CELLS)
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    _drop_blank_last_columns(rows)
    shape = len(rows), len(rows[0]) if rows else 0
    check_shape(*shape)
    if is_xlsx or is_xls:
        _apply_id_formats(rows, (xlsx.id_cells if is_xlsx else xls_id_cells)(content, name))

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
    merged = sheet.merged_cell_ranges if is_xls else []
    if is_xlsx:
        merged = xlsx.merged_ranges(content, name)
    yield ParsedSheet(name, len(sheets), shape, list(code_by_cell), codes.tobytes(), merged)


def _drop_blank_last_columns(rows: list[list[Any]]) -> None:
    """Shorten the rows, which a stray space far to the right may have stretched."""
    width = len(rows[0]) if rows else 0
    while width and not any(str(row[width - 1]).strip() for row in rows):
        width -= 1
    if rows and width < len(rows[0]):
        for row in rows:
            del row[width:]


def _apply_id_formats(rows: list[list[Any]], cells: Iterable[tuple[int, int, IdFormat]]) -> None:
    """Replace the number in each of these cells with the text that the spreadsheet shows."""
    for row, column, id_format in cells:
        if row < len(rows) and column < len(rows[row]) and type(rows[row][column]) in (int, float):
            rows[row][column] = id_format.show(rows[row][column])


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
