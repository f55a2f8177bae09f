"""Workbooks in which text stays text."""

import re
from collections.abc import Mapping, Sequence
from typing import IO, Any

import pyarrow as pa

from appraisal.errors import AppraisalError

MAX_ROWS = 1_048_575  # Excel's limit, less the header
MAX_LETTERS = 32_767
_NAME_LENGTH = 31


def open_workbook(file: IO[bytes]) -> Any:
    import xlsxwriter  # slow to load, and seldom wanted

    inert = {"strings_to_formulas": False, "strings_to_urls": False}
    return xlsxwriter.Workbook(
        file, inert | {"constant_memory": True, "default_date_format": "yyyy-mm-dd"}
    )


def open_sheet(workbook: Any, name: str, titles: Sequence[str]) -> Any:
    name = re.sub(r"[][:*?/\\\']", " ", name).strip()[:_NAME_LENGTH]
    taken = {sheet.name.lower() for sheet in workbook.worksheets()}
    if not name or name.lower() in taken:
        name = f"{name[: _NAME_LENGTH - 5]} {len(taken) + 1}".strip()
    sheet = workbook.add_worksheet(name)
    # The library takes {=...} for an array formula whatever its options say.
    sheet.add_write_handler(str, _write_text)
    sheet.freeze_panes(1, 0)
    sheet.set_column(0, len(titles), 16)
    sheet.write_row(0, 0, titles, workbook.add_format({"bold": True}))
    return sheet


def add_sheet(workbook: Any, name: str, table: pa.Table) -> None:
    if len(table) > MAX_ROWS:
        raise AppraisalError(f"A sheet holds at most {MAX_ROWS:,} rows. Use CSV or Parquet.")
    sheet = open_sheet(workbook, name, table.column_names)
    rows = (
        row
        for batch in table.to_batches(10_000)
        for row in zip(*(column.to_pylist() for column in batch.columns), strict=True)
    )
    for at, row in enumerate(rows, 1):
        sheet.write_row(at, 0, [cell if cell == cell else None for cell in row])


def _write_text(sheet: Any, row: int, column: int, text: str, look: Any = None) -> Any:
    if len(text) > MAX_LETTERS:
        raise AppraisalError(f"Row {row + 1} has a cell too long for a workbook. Use CSV.")
    return sheet.write_string(row, column, text, look)


def write_xlsx(sheets: Mapping[str, pa.Table], file: IO[bytes]) -> None:
    with open_workbook(file) as workbook:
        for name, table in sheets.items():
            add_sheet(workbook, name, table)
