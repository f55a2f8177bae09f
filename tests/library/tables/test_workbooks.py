"""Number formats and stray cells in workbooks."""

import io
import subprocess

import openpyxl
import pytest
import xlsxwriter

from appraisal.errors import AppraisalError
from appraisal.tables.options import ReadOptions
from appraisal.tables.readers.files import read_table
from tests.support.compose import find_program


def formatted(number_format, *cells):
    """Return a workbook whose second sheet has these cells in one format, from B4 down."""
    workbook = openpyxl.Workbook()
    sheet = workbook.create_sheet("Parcels")
    for row in [["Title"], [], ["area", "x"], *([900, cell] for cell in cells)]:
        sheet.append(row)
    for cell in sheet["B"]:
        cell.number_format = number_format
    workbook.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("number_format", "number", "text"),
    [
        ("0000000000", 12300, "0000012300"),
        ("00-000-000", 1002003, "01-002-003"),
        (r"00\-000\-000", 123002003, "123-002-003"),
        ('000"."00"."000;@', 102003, "001.02.003"),
        ("##-###-###", 1002003, "1-002-003"),
        ('"R"000000', 4521, "R004521"),
        ("000.000", 12.5, "012.500"),
        ("00000", 2134, "02134"),
    ],
)
def test_an_id_is_read_as_the_spreadsheet_shows_it(number_format, number, text):
    result = read_table(formatted(number_format, number, "A7"))
    assert result.column("x").text.to_pylist() == [text, "A7"]
    assert result.column("area").values.tolist() == [900, 900]


@pytest.mark.parametrize(
    "number_format",
    ["0", "0.00", "#,##0", r"#\ ##0", r"#\.##0", '"$"00', '0000" sf"', "00%", "0.00E+00", "# ?/?"],
)
def test_an_amounts_format_leaves_it_a_number(number_format):
    result = read_table(formatted(number_format, 1250, 7)).column("x")
    assert (result.kind, result.values.tolist()) == ("number", [1250, 7])


def test_a_format_never_rounds_a_number():
    assert read_table(formatted("0000", 12.5, -3)).column("x").values.tolist() == [12.5, -3]


def test_formats_are_taken_from_the_chosen_sheet():
    workbook = openpyxl.load_workbook(io.BytesIO(formatted("00000", 2134)))
    for row in [["Title"], [], ["area", "x"], [900, 2134]]:
        workbook["Sheet"].append(row)
    workbook.save(file := io.BytesIO())
    result = read_table(file.getvalue(), ReadOptions(sheet="Sheet"))
    assert result.column("x").text.to_pylist() == ["2134"]


def test_an_id_format_is_applied_in_an_xls_file(tmp_path):
    (tmp_path / "a.xlsx").write_bytes(formatted("00-000-000", 1002003))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [find_program("soffice"), profile, "--headless", "--convert-to", "xls", "a.xlsx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=300)
    assert read_table(tmp_path / "a.xls").column("x").text.to_pylist() == ["01-002-003"]


def with_stray_cell(address, write):
    workbook = xlsxwriter.Workbook(file := io.BytesIO())
    sheet = workbook.add_worksheet()
    sheet.write_column("A1", ["pid", *range(7000)])
    sheet.write_column("B1", ["street", *["Elm"] * 7000])
    write(sheet, address, workbook.add_format({"bold": True}))
    workbook.close()
    return file.getvalue()


@pytest.mark.parametrize("address", ["XFD1", "A1048576", "XFD1048576"])
@pytest.mark.parametrize(
    "write",
    [
        lambda sheet, address, bold: sheet.write_blank(address, None, bold),
        lambda sheet, address, bold: sheet.write_string(address, "", bold),
        lambda sheet, address, bold: sheet.write_string(address, " ", bold),
        lambda sheet, address, bold: sheet.write_formula(address, '=""', bold, ""),
    ],
    ids=["no value", "empty text", "a space", "a formula"],
)
def test_a_cell_that_looks_empty_at_the_sheets_edge_is_ignored(address, write):
    result = read_table(with_stray_cell(address, write))
    assert (result.names, len(result), result.set_aside) == (("pid", "street"), 7000, ())


def test_a_filled_cell_at_the_sheets_edge_is_refused_with_the_remedy():
    content = with_stray_cell("XFD1", lambda sheet, address, _: sheet.write(address, "x"))
    with pytest.raises(AppraisalError, match="Delete any stray cells"):
        read_table(content)
