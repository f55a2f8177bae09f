"""Writes a report's tables as an Excel workbook, with its figures as unrounded numbers."""

import datetime as dt
from collections.abc import Iterator, Sequence
from typing import IO, Any

import pyarrow as pa

from appraisal.reports.blocks import Cell, FactList, Paragraph, Report, ReportTable, Subheading
from appraisal.tables.writers.xlsx import add_sheet, create_workbook

_MIN_WIDTH, _MAX_WIDTH = 14, 90  # of a column, in characters


def write_report_workbook(report: Report, file: IO[bytes]) -> None:
    """Write a sheet for each table, after an "About" sheet of the facts, notices and notes."""
    tables = [block for block in report.blocks() if isinstance(block, ReportTable)]
    about = [(report.title, report.subject)]
    for block in report.blocks():
        if isinstance(block, FactList):
            about += block.facts
        elif isinstance(block, Subheading):
            about.append(("Section", block.text))
        elif isinstance(block, Paragraph) and block.tone:
            about.append(("Note", block.text))
    about += [(table.title, table.note) for table in tables if table.note]
    with create_workbook(file) as workbook:
        _add_sheet(workbook, "About", pa.table(list(zip(*about, strict=True)), ["Item", "Text"]))
        for table in tables:
            _add_sheet(workbook, table.title, _to_arrow(table))


def _add_sheet(workbook: Any, title: str, table: pa.Table) -> None:
    """Add a sheet whose columns are wide enough for their text."""
    add_sheet(workbook, title, table)
    for index, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        texts = filter(None, column.to_pylist()) if column.type == pa.string() else ()
        width = max(map(len, [name, *texts])) + 2
        workbook.worksheets()[-1].set_column(index, index, min(max(width, _MIN_WIDTH), _MAX_WIDTH))


def _to_arrow(table: ReportTable) -> pa.Table:
    rows = table.rows_and_total
    columns: list[tuple[str, pa.Array]] = []
    for index, heading in enumerate(table.headings):
        columns += _sheet_columns(heading, [row[index] for row in rows])
    return pa.table([array for _, array in columns], [name for name, _ in columns])


def _sheet_columns(heading: str, cells: Sequence[Cell]) -> Iterator[tuple[str, pa.Array]]:
    """Yield a column's values, and then any limits and remarks. Shares are in percent."""
    values = [None if cell.value == "" else cell.value for cell in cells]
    known = [value for value in values if value is not None]
    if all(isinstance(value, dt.date) for value in known):
        yield heading, pa.array(values, pa.date32())
    elif all(isinstance(value, int | float) for value in known):
        numbers = pa.array(values, pa.float64()).to_numpy(zero_copy_only=False)
        if all(cell.format in ("share", "change") for cell in cells if cell.value):
            yield f"{heading}, %", pa.array(numbers * 100)
        else:
            yield heading, pa.array(numbers)
    else:
        yield heading, pa.array([cell.text for cell in cells], pa.string())
    if any(cell.limits for cell in cells):
        for index, side in enumerate(("low", "high")):
            limits = [cell.limits[index] if cell.limits else None for cell in cells]
            yield f"{heading}, {side}", pa.array(limits, pa.float64())
    if any(cell.remark for cell in cells):
        yield f"{heading}, remark", pa.array([cell.remark for cell in cells])
