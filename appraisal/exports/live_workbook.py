"""Write a model as an Excel workbook whose formulas value the parcels."""

import io
import re
import zipfile
from typing import IO, Any

import numpy as np
import pyarrow as pa

from appraisal.errors import AppraisalError
from appraisal.exports.dialect import ROW_PLACEHOLDER, SpreadsheetDialect
from appraisal.exports.model_inputs import input_cells
from appraisal.exports.sql import ValuationQuery
from appraisal.exports.translation import ExpressionTranslator
from appraisal.progress import Progress
from appraisal.tables.writers.xlsx import add_sheet, create_sheet, create_workbook

_MAX_FORMULAS = 500_000  # with more, Excel is slow to open the workbook
_MAX_FORMULA_LENGTH = 8_192  # Excel's limit
_ROW = re.compile(r'<row r="(\d+)".*?(?=</row>)', re.DOTALL)
_FORMULA_IN_ROW_2 = re.compile(r'<c r="([A-Z]+)2"([^>]*)><f>')


def write_live_workbook(
    query: ValuationQuery, values: pa.Table, notes: list[str], file: IO[bytes], progress: Progress
) -> int:
    """Write each equation's parcels, with their reconciled `values`. Return how many fit."""
    inputs, model = query.inputs.columns(), query.model
    dialect = SpreadsheetDialect({column.name: _letters(i) for i, column in enumerate(inputs, 1)})
    translator = ExpressionTranslator.for_inputs(dialect, query.inputs)
    parcels = pa.table(
        [values["parcel"].fill_null(""), *map(input_cells, inputs), values["roll value"]],
        ["Parcel", *(column.name for column in inputs), "The roll's value"],
    )
    formulas_by_group = {
        group: _formula_columns(query, group, translator, parcels.num_columns)
        for group in ("", *model.groups)
    }
    notes = [*notes, "Change a parcel's cell, or a rate on the Rates sheet, and its value follows."]
    if model.groups:
        notes.append("A parcel is on the sheet of its group's equation.")
    max_rows = _MAX_FORMULAS // max(map(len, formulas_by_group.values()))
    if len(parcels) > max_rows:
        notes.append(f"These are the first {max_rows:,} of {len(parcels):,} parcels.")
        parcels = parcels[:max_rows]
    group_numbers = query.group_numbers(max_rows) if model.groups else np.zeros(len(parcels))
    dollar_columns = 4 if query.rules.assessment_level else 3
    unfilled = io.BytesIO()
    with create_workbook(unfilled) as workbook:
        rates = create_sheet(workbook, dialect.RATES_SHEET, ["Term", "Level", "Rate"])
        rates.set_column(0, 0, 44)
        dollar_format = workbook.add_format({"num_format": "#,##0"})
        for number, (group, formulas) in enumerate(formulas_by_group.items()):
            titles = [*parcels.column_names, *(title for title, _ in formulas)]
            sheet = create_sheet(workbook, group or "Parcels", titles)
            sheet.set_column(len(titles) - dollar_columns, len(titles), 16, dollar_format)
            if number == 0:
                sheet.activate()
            members = parcels.take(np.flatnonzero(group_numbers == number))
            _write_parcels(sheet, members, [formula for _, formula in formulas], progress)
        for index, row in enumerate(dialect.rate_rows, 1):
            rates.write_row(index, 0, row)
        add_sheet(workbook, "About", pa.table({"About": notes}))
    _fill_down(unfilled, file)
    return len(parcels)


def _formula_columns(
    query: ValuationQuery, group: str, translator: ExpressionTranslator, first_column: int
) -> list[tuple[str, str]]:
    """Return the title and formula of each computed column. They follow the roll's value."""
    dialect, model, rules = translator.dialect, query.model, query.rules
    columns: list[tuple[str, str]] = []

    def add_column(title: str, formula: str) -> str:
        if len(formula.replace(ROW_PLACEHOLDER, str(_MAX_FORMULAS))) > _MAX_FORMULA_LENGTH:
            raise AppraisalError(f'"{title}" needs a formula too long for Excel. Export SQL.')
        columns.append((title, formula))
        return _letters(first_column + len(columns) - 1) + ROW_PLACEHOLDER

    def add_value(title: str, formula: str) -> str:
        return add_column(title, dialect.coalesce(formula, '"unvalued"'))

    estimate = model.groups.get(group, model.pooled).value_formula(translator, add_column)
    if model.group_by:
        estimate = translator.null_if_blank(model.group_by, estimate)
    model_value = add_value("Model value", dialect.whole_dollars(estimate))
    value = add_value("Value", dialect.final_value(dialect.numeric_cell(model_value), rules))
    if level := rules.assessment_level:
        add_value("Assessed", dialect.assessed_value(dialect.numeric_cell(value), level))
    roll_value = _letters(first_column - 1) + ROW_PLACEHOLDER
    add_column("Difference from the roll", f"N({value})-N({roll_value})")
    return columns


def _write_parcels(sheet: Any, parcels: pa.Table, formulas: list[str], progress: Progress) -> None:
    """Write the parcels' cells, and the formulas of the first parcel only, to be filled down."""
    rows = zip(*(column.to_pylist() for column in parcels.columns), strict=True)
    for index, row in enumerate(rows, 1):
        if index % 1000 == 0:
            progress(index / len(parcels), f"Wrote {index:,} of {len(parcels):,} parcels")
        sheet.write_row(index, 0, row)
        if index == 1:  # an empty stored result makes a spreadsheet calculate on opening
            for column, formula in enumerate(formulas, len(row)):
                sheet.write_formula(index, column, formula.replace(ROW_PLACEHOLDER, "2"), None, "")


def _letters(column_index: int) -> str:
    from xlsxwriter.utility import xl_col_to_name  # slow to load, and seldom needed

    return str(xl_col_to_name(column_index))


def _fill_down(workbook: IO[bytes], file: IO[bytes]) -> None:
    """Copy the workbook to `file`, with the formulas at the end of row 2 filled down each sheet.

    This edits the XML, because XlsxWriter cannot write shared formulas, in which a column stores
    its formula once. Writing each cell with XlsxWriter was measured to make the whole export 4.4
    times as slow for 2,930 parcels, and 4.1 times for 102,550, with a file twice the size.
    """
    with (
        zipfile.ZipFile(workbook) as source,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target,
    ):
        for name in source.namelist():
            content = source.read(name)
            is_sheet = name.startswith("xl/worksheets/sheet")
            target.writestr(name, _share_formulas(content.decode()) if is_sheet else content)


def _share_formulas(sheet: str) -> str:
    columns = _FORMULA_IN_ROW_2.findall(sheet)
    if not columns:
        return sheet
    last_row = max(map(int, _ROW.findall(sheet)))
    copies = ""  # the cells to append to each later row, with {0} for its number
    for index, (letters, style) in enumerate(columns):
        shared = f't="shared" si="{index}"'
        first = f'<c r="{letters}2"{style}>'
        cell_range = f"{letters}2:{letters}{last_row}"
        sheet = sheet.replace(f"{first}<f>", f'{first}<f {shared} ref="{cell_range}">')
        copies += f'<c r="{letters}{{0}}"{style}><f {shared}/><v></v></c>'
    return _ROW.sub(lambda m: m[0] + copies.format(m[1]) if int(m[1]) > 2 else m[0], sheet)
