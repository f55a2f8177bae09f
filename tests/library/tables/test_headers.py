"""Column names that take more than one line."""

import io

import openpyxl
import pytest

from appraisal.tables.options import ReadOptions
from appraisal.tables.readers.chunks import read_in_chunks
from appraisal.tables.readers.files import read_table
from tests.support.tables import table

RECORDS = [f"A-{n},North,2024-01-1{n},{n}50000,{n}40000" for n in range(1, 7)]
NAMES = ("Parcel", "Nbhd", "Sale Date", "Sale Price", "Land Value")


def read(*lines, **options):
    return table("\n".join([*lines, *RECORDS]), **options)


@pytest.mark.parametrize(
    "lines",
    [
        ("Parcel,Nbhd,Sale,Sale,Land", ",,Date,Price,Value"),
        ("Parcel,Nbhd,Sale,Sale,Land", "Page 1,,Date,Price,Value"),
        (",,Sale,Sale,Land", "Parcel,Nbhd,Date,Price,Value"),
        ("Parcel,Nbhd,Sale,,Land", ",,Date,Price,Value"),
        ("Parcel,Nbhd,Sale Date,Sale,Land", ",,,Price,Value"),
        ("County sales", "", "Parcel,Nbhd,Sale,Sale,Land", ",,Date,Price,Value"),
    ],
)
def test_a_two_line_header_is_joined(lines):
    result = read(*lines)
    assert (result.names, len(result), result.set_aside) == (NAMES, 6, ())
    assert f"names are in rows {len(lines) - 1} and {len(lines)}" in result.remarks()[0]


def test_two_full_lines_are_joined_without_repeating_a_word():
    result = read("Parcel,Nbhd,Sale,Sale,Land", "ID,Code,Date,Sale Price,Value")
    assert result.names == ("Parcel ID", "Nbhd Code", *NAMES[2:])


def test_a_three_line_header_is_joined():
    result = read("Parcel,Nbhd,Sale,Sale,Prior", ",,Date,Price,Land", ",,,Paid,Value")
    assert result.names[3:] == ("Sale Price Paid", "Prior Land Value")


def test_years_under_one_name_tell_its_columns_apart():
    result = read("Parcel,Nbhd,Sold,Value,Value", ",,,2024,2023")
    assert (result.names[3:], len(result)) == (("Value 2024", "Value 2023"), 6)


@pytest.mark.parametrize(
    "line",
    [
        ",,,Dollars,Dollars",
        ",,(mm/dd/yyyy),($),($)",
        "Text,Text,Date,Numeric,Numeric",
        "PARID,NBHD,SALEDT,PRICE,APRLAND",
    ],
)
def test_a_row_of_units_or_field_names_is_not_joined(line):
    result = read(",".join(NAMES), line)
    assert (result.names, [row.row for row in result.set_aside]) == (NAMES, [2])


@pytest.mark.parametrize(
    "line", ["A-0,North,,Unknown,Exempt", "A-0,East,N/A,N/A,N/A", "A-0,North,None,Unknown,Exempt"]
)
def test_a_first_record_without_figures_is_not_joined(line):
    result = read("Parcel,Nbhd,Sold,Value,Value", line)
    assert (result.names[0], len(result)) == ("Parcel", 7)


def test_a_table_of_words_keeps_its_first_record():
    assert len(table("Code,Name,Name\nR,House,Home\nC,Shop,Store\nV,Lot,Land\n")) == 3


@pytest.mark.parametrize(
    "title", ["Lake County,Sales,Draft,,", "Sales,,,Printed: 1/2/2024,", "Property,,Sale,,"]
)
def test_a_title_in_several_cells_is_not_joined(title):
    assert read(title, ",".join(NAMES)).names == NAMES


def test_a_header_row_that_the_user_gives_is_the_whole_header():
    result = read(",,Sale,Sale,Land", "Parcel,Nbhd,Date,Price,Value", header_row=2)
    assert result.names == ("Parcel", "Nbhd", "Date", "Price", "Value")


@pytest.mark.parametrize("size", [500, 2**20])
def test_both_lines_are_set_aside_on_later_pages(size, tmp_path):
    pages = [
        ["Parcel,Nbhd,Sale,Sale,Land", f"Page {page},,Date,Price,Value", *RECORDS]
        for page in range(1, 9)
    ]
    (tmp_path / "a.csv").write_text("\n".join(line for page in pages for line in page))
    chunks = list(read_in_chunks(tmp_path / "a.csv", ReadOptions(), size))
    assert ({chunk.names for chunk in chunks}, sum(map(len, chunks))) == ({NAMES}, 48)


@pytest.mark.parametrize(
    ("upper", "lower", "merged"),
    [
        ("Parcel,Nbhd,Sale,,Land", ",,Date,Price,Value", ["A1:A2", "B1:B2", "C1:D1"]),
        (",,Sale,,Land", "Parcel,Nbhd,Date,Price,Value", ["C1:D1"]),
    ],
)
def test_a_merged_cell_names_each_of_its_columns(upper, lower, merged):
    workbook = openpyxl.Workbook()
    for line in [upper, lower, *RECORDS]:
        workbook.active.append([cell or None for cell in line.split(",")])
    for cells in merged:
        workbook.active.merge_cells(cells)
    workbook.save(file := io.BytesIO())
    result = read_table(file.getvalue())
    assert (result.names, result.row_numbers[0]) == (NAMES, 3)
