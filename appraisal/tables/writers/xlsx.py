"""Write Excel workbooks in which text never becomes a formula or a link."""

import re
from collections.abc import Mapping, Sequence
from typing import IO, Any

import pyarrow as pa

from appraisal.errors import AppraisalError

_MAX_ROWS = 1_048_575  # Excel's limit, less the header
_MAX_CELL_LENGTH = 32_767
_MAX_NAME_LENGTH = 31


def create_workbook(file: IO[bytes]) -> Any:
    """Return an XlsxWriter workbook that streams its rows, so they must be written in order."""
    import xlsxwriter  # slow to load, and seldom needed

    text_only = {"strings_to_formulas": False, "strings_to_urls": False}
    options = {"constant_memory": True, "default_date_format": "yyyy-mm-dd"}
    return xlsxwriter.Workbook(file, text_only | options)


def create_sheet(workbook: Any, name: str, titles: Sequence[str]) -> Any:
    """Add a sheet with a frozen header row, making its name legal and unique."""
    name = re.sub(r"[][:*?/\\\']", " ", name).strip()[:_MAX_NAME_LENGTH]
    used_names = {sheet.name.lower() for sheet in workbook.worksheets()}
    if not name or name.lower() in used_names:
        name = f"{name[: _MAX_NAME_LENGTH - 5]} {len(used_names) + 1}".strip()
    sheet = workbook.add_worksheet(name)
    # XlsxWriter takes {=...} for an array formula whatever its options say.
    sheet.add_write_handler(str, _write_text)
    sheet.freeze_panes(1, 0)
    sheet.set_column(0, len(titles), 16)
    sheet.write_row(0, 0, titles, workbook.add_format({"bold": True}))
    return sheet


def add_sheet(workbook: Any, name: str, table: pa.Table) -> None:
    """Add a sheet that holds the table. NaN, which is unequal to itself, becomes an empty cell."""
    if len(table) > _MAX_ROWS:
        raise AppraisalError(f"A sheet holds at most {_MAX_ROWS:,} rows. Use CSV or Parquet.")
    sheet = create_sheet(workbook, name, table.column_names)
    rows = (
        row
        for batch in table.to_batches(10_000)
        for row in zip(*(column.to_pylist() for column in batch.columns), strict=True)
    )
    for index, row in enumerate(rows, 1):
        sheet.write_row(index, 0, [cell if cell == cell else None for cell in row])


def _write_text(sheet: Any, row: int, column: int, text: str, cell_format: Any = None) -> Any:
    if len(text) > _MAX_CELL_LENGTH:
        raise AppraisalError(f"Row {row + 1} has a cell too long for a workbook. Use CSV.")
    return sheet.write_string(row, column, text, cell_format)


def write_xlsx(sheets: Mapping[str, pa.Table], file: IO[bytes]) -> None:
    with create_workbook(file) as workbook:
        for name, table in sheets.items():
            add_sheet(workbook, name, table)
