"""A model as an Excel workbook whose formulas value the parcels."""

import io
from typing import IO, Any

import numpy as np
import pyarrow as pa

from appraisal.errors import AppraisalError
from appraisal.exports.dialect import ROW, Spreadsheet
from appraisal.exports.fill_down import fill_down
from appraisal.exports.formulas import assessed_value, rounded_value, whole_value, work_out
from appraisal.exports.market_tables import MarketTables
from appraisal.exports.schedule import Formula
from appraisal.exports.sql import Query, cells_of
from appraisal.exports.translation import Translator
from appraisal.progress import Progress
from appraisal.tables.writers.xlsx import add_sheet, open_sheet, open_workbook

MAX_FORMULAS = 500_000  # past this, Excel is slow to open it
_LONGEST_FORMULA = 8_192


def write_live_workbook(
    query: Query, reconciled: pa.Table, about: list[str], file: IO[bytes], progress: Progress
) -> int:
    """A sheet of parcels for each equation. Returns how many of the parcels it has room for."""
    from xlsxwriter.utility import xl_col_to_name as letter

    columns, schedule = query.source.columns(), query.schedule
    dialect = Spreadsheet({column.name: letter(at) for at, column in enumerate(columns, 1)})
    translator = Translator.of(dialect, query.source)
    cells = pa.table(
        [reconciled["parcel"].fill_null(""), *map(cells_of, columns), reconciled["roll value"]],
        ["Parcel", *(column.name for column in columns), "The roll's value"],
    )
    notes = [*about, "Change a parcel's cell, or a rate on the Rates sheet, and its value follows."]
    notes += ["A parcel is on the sheet of its group's equation."] * bool(schedule.groups)
    live = {
        n: _formulas(query, each, n, translator, cells.num_columns)
        for n, each in schedule.formulas.items()
    }
    if len(cells) > (most := MAX_FORMULAS // max(map(len, live.values()))):
        notes.append(f"These are the first {most:,} of {len(cells):,} parcels.")
    used = query.formulas_used(most) if schedule.groups else np.zeros(len(cells))
    with open_workbook(book := io.BytesIO()) as workbook:
        rates = open_sheet(workbook, dialect.SHEET, ["Term", "Level", "Rate"])
        rates.set_column(0, 0, 44)
        money = workbook.add_format({"num_format": "#,##0"})
        for at, (name, own) in enumerate(live.items()):
            rows = np.flatnonzero(used[:most] == at)
            titles = [*cells.column_names, *(title for title, _ in own)]
            sheet = open_sheet(workbook, name or "Parcels", titles)
            sheet.set_column(len(titles) - 3 - bool(query.rules.level), len(titles), 16, money)
            if not at:
                sheet.activate()
            _fill(sheet, cells.take(rows), [text for _, text in own], progress)
        for at, row in enumerate(dialect.rows, 1):
            rates.write_row(at, 0, row)
        add_sheet(workbook, "About", pa.table({"About": notes}))
    fill_down(book, file)
    return min(most, len(cells))


def _formulas(
    query: Query, formula: Formula | MarketTables, group: str, translator: Translator, first: int
) -> list[tuple[str, str]]:
    from xlsxwriter.utility import xl_col_to_name as letter

    dialect, rolls = translator.dialect, f"{letter(first - 1)}{ROW}"
    live: list[tuple[str, str]] = []

    def put(title: str, text: str) -> str:
        live.append((title, text))
        return f"{letter(first + len(live) - 1)}{ROW}"

    def whole(title: str, text: str) -> str:
        return put(title, dialect.say("first", text, '"unvalued"'))

    total = work_out(formula, translator, put, group)
    if query.schedule.group_by:
        total = translator.unless_blank(query.schedule.group_by, total)

    model = whole("Model value", whole_value(total, dialect))
    value = whole("Value", rounded_value(dialect.say("number", model), query.rules, dialect))
    if query.rules.level:
        whole("Assessed", assessed_value(dialect.say("number", value), query.rules, dialect))
    live.append(("Difference from the roll", f"N({value})-N({rolls})"))
    for title, text in live:
        if len(text) + 5 * text.count(ROW) > _LONGEST_FORMULA:
            raise AppraisalError(
                f'The formula for "{title}" is too long for Excel. Export SQL instead.'
            )
    return live


def _fill(sheet: Any, cells: pa.Table, formulas: list[str], progress: Progress) -> None:
    """Only the first row gets the formulas, to be filled down."""
    rows = zip(*(column.to_pylist() for column in cells.columns), strict=True)
    for at, row in enumerate(rows, 1):
        if at % 1000 == 0:
            progress(at / len(cells), f"Wrote {at:,} of {len(cells):,} parcels")
        sheet.write_row(at, 0, row)
        for column, text in enumerate(formulas if at == 1 else (), len(row)):
            # With no stored result, a spreadsheet must work it out on opening.
            sheet.write_formula(at, column, text.replace(ROW, str(at + 1)), None, "")
