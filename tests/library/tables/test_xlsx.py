"""Writing workbooks."""

import io

import openpyxl
import pyarrow as pa

from appraisal.tables.writers.xlsx import write_xlsx


def write_and_load(sheets):
    file = io.BytesIO()
    write_xlsx(sheets, file)
    return openpyxl.load_workbook(file).worksheets


def test_text_stays_text():
    texts = ["=1+1", "{=1+1}", "0012", "http://example.invalid"]
    [sheet] = write_and_load({"Sales": pa.table({"=id": texts})})
    assert [cell.value for cell in sheet["A"]] == ["=id", *texts]
    assert {cell.data_type for cell in sheet["A"]} == {"s"}


def test_nan_and_null_become_empty_cells():
    [sheet] = write_and_load({"Sales": pa.table({"value": [1.5, float("nan"), None, -2]})})
    assert [cell.value for cell in sheet["A"]] == ["value", 1.5, None, None, -2]


def test_sheet_names_are_made_legal_and_unique():
    table = pa.table({"value": [1]})
    sheets = write_and_load({"a/b" * 20: table, "A:B" * 20: table})
    assert [sheet.title for sheet in sheets] == ["a b" * 10 + "a", "A B" * 8 + "A  2"]
