import io

import openpyxl
import pyarrow as pa

from appraisal.tables.writers.xlsx import write_xlsx


def test_text_stays_text_and_awkward_sheet_names_are_mended():
    texts = ["=1+1", "{=1+1}", "0012", "http://example.invalid"]
    table = pa.table({"=id": texts, "value": [1.5, float("nan"), None, -2]})
    write_xlsx({"a/b" * 20: table, "A:B" * 20: table}, file := io.BytesIO())
    first, _ = openpyxl.load_workbook(file).worksheets
    assert [(c.value, c.data_type) for c in first["A"]] == [(t, "s") for t in ["=id", *texts]]
    assert [cell.value for cell in first["B"]] == ["value", 1.5, None, None, -2]
