"""Read a workbook's sheet as a grid of text."""

import datetime as dt
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from appraisal.errors import AppraisalError
from appraisal.tables.inference import detect_file_decimal_mark
from appraisal.tables.numbers import decimal_mark_ambiguity, format_plain_number
from appraisal.tables.options import DecimalMark, ReadOptions
from appraisal.tables.readers.grid import TextGrid
from appraisal.tables.readers.header import HEAD_ROWS, find_header
from appraisal.tables.readers.isolated.runner import run_isolated
from appraisal.tables.readers.isolated.sheets import parse_sheet


def read_workbook(content: bytes, options: ReadOptions) -> TextGrid:
    [sheet] = run_isolated("workbook", parse_sheet, content, options.sheet)
    codes = np.frombuffer(sheet.codes, np.intc).reshape(sheet.shape)
    head_codes = codes[:HEAD_ROWS].tolist()
    head_cells = [[sheet.uniques[code] for code in row] for row in head_codes]
    decimal = options.decimal or _detect_decimal_mark(head_cells)
    texts = [_format_cell(cell, decimal) for cell in sheet.uniques]
    if not any(texts):
        raise AppraisalError(f'The sheet "{sheet.name}" is empty.')
    head = [[texts[code] for code in row] for row in head_codes]
    header = find_header(head, options.header_row, sheet.merged)
    uniques = pa.array(texts, pa.string())
    columns = [uniques.take(column) for column in codes[header.row :].T]
    row_numbers = np.arange(header.row, len(codes)) + 1
    note = f'Read the sheet "{sheet.name}", one of {sheet.sheet_count}.'
    notes = [note] if sheet.sheet_count > 1 else []
    return TextGrid(header, columns, row_numbers, decimal, notes=notes)


def _detect_decimal_mark(rows: Sequence[Sequence[object]]) -> DecimalMark | None:
    """Return the mark of the numbers that were typed as text, or None if it is in doubt."""
    text_columns = [
        pa.array([cell if isinstance(cell, str) else "" for cell in cells])
        for cells in zip(*rows, strict=True)
    ]
    ambiguous = any(decimal_mark_ambiguity("", column) for column in text_columns)
    return detect_file_decimal_mark(text_columns) or (None if ambiguous else "point")


def _format_cell(cell: object, decimal: DecimalMark | None) -> str:
    if isinstance(cell, float):
        if cell.is_integer():
            return str(int(cell))
        return format_plain_number(cell).replace(".", "," if decimal == "comma" else ".")
    if isinstance(cell, str):
        return cell.replace("\0", "")
    if isinstance(cell, dt.date):
        return cell.isoformat()
    return cell.decode() if isinstance(cell, bytes) else str(cell)
