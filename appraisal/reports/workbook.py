"""A report's tables as a workbook, with its figures as numbers."""

import datetime as dt
from collections.abc import Iterator, Sequence
from typing import IO, Any

import pyarrow as pa

from appraisal.reports.document import Cell, Facts, Report, Tabular, Text
from appraisal.tables.writers.xlsx import add_sheet, open_workbook

_WIDEST = 90  # letters


def write_workbook(report: Report, file: IO[bytes]) -> None:
    blocks = report.blocks()
    tables = [block for block in blocks if isinstance(block, Tabular)]
    about = [(report.title, report.subject)]
    for block in blocks:
        if isinstance(block, Facts):
            about += block.facts
        elif isinstance(block, Text) and block.tone:
            about.append(("Note", block.text))
    about += [(table.title, table.note) for table in tables if table.note]
    with open_workbook(file) as workbook:
        _add_fitted(workbook, "About", pa.table(list(zip(*about, strict=True)), ["Item", "Says"]))
        for table in tables:
            _add_fitted(workbook, table.title, _as_arrow(table))


def _add_fitted(workbook: Any, title: str, table: pa.Table) -> None:
    add_sheet(workbook, title, table)
    for at, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        texts = filter(None, column.to_pylist()) if column.type == pa.string() else ()
        width = min(max(map(len, [name, *texts, "0" * 12])) + 2, _WIDEST)
        workbook.worksheets()[-1].set_column(at, at, width)


def _as_arrow(table: Tabular) -> pa.Table:
    rows = [*table.rows, *filter(None, [table.total])]
    names, columns = zip(
        *(
            part
            for at, heading in enumerate(table.headings)
            for part in _columns(heading, [each[at] for each in rows])
        ),
        strict=True,
    )
    return pa.table(list(columns), list(names))


def _columns(heading: str, cells: Sequence[Cell]) -> Iterator[tuple[str, pa.Array]]:
    """An interval and a remark each get columns of their own. Shares are in percent."""
    values = [None if cell.value == "" else cell.value for cell in cells]
    known = [value for value in values if value is not None]
    if all(isinstance(value, dt.date) for value in known):
        yield heading, pa.array(values, pa.date32())
    elif all(isinstance(value, int | float) for value in known):
        percent = all(cell.form in ("share", "change") for cell in cells if cell.value)
        numbers = pa.array(values, pa.float64()).to_numpy(zero_copy_only=False)
        yield heading + ", %" * percent, pa.array(numbers * (100 if percent else 1))
    else:
        yield heading, pa.array([cell.text for cell in cells], pa.string())
    for side, name in enumerate(("low", "high") if any(cell.limits for cell in cells) else ()):
        limits = [cell.limits[side] if cell.limits else None for cell in cells]
        yield f"{heading}, {name}", pa.array(limits, pa.float64())
    if any(cell.remark for cell in cells):
        yield f"{heading}, remark", pa.array([cell.remark for cell in cells])
