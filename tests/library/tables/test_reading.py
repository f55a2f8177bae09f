"""Reading delimited text, workbooks and Parquet, and storing the result."""

import csv
import datetime as dt
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from appraisal.errors import AmbiguousError, AppraisalError
from appraisal.tables import limits
from appraisal.tables.encoding import decode_text
from appraisal.tables.options import ReadOptions
from appraisal.tables.profile import profile_table
from appraisal.tables.readers.files import read_table
from appraisal.tables.storage import ROW_GROUP_SIZE, open_table, store_table
from appraisal.tables.writers.delimited import write_clean_csv
from tests.support.real_data import real_data_path
from tests.support.tables import table

HEADER = "pid,street,price,sold"
ROWS = [f"00{n},Peña Way,{n}1500.5,2024-01-2{n}" for n in range(1, 7)]
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"


def clean_csv(result):
    file = io.BytesIO()
    write_clean_csv(result, file)
    return file.getvalue().decode()


def workbook(**sheets):
    new_workbook = openpyxl.Workbook()
    new_workbook.remove(new_workbook.active)
    for name, rows in sheets.items():
        sheet = new_workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    file = io.BytesIO()
    new_workbook.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", ";").replace(".", ",").encode(),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", "|").encode("cp1252"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(",", ", ").replace("Peña Way", '"Peña Way"').encode(),
        CLEAN.replace("\n", ",\n").encode(),
        CLEAN.replace("\n", "\n\n,,,\n   \n").encode(),
        CLEAN.rstrip().encode(),
        f"Sales, 2024\nPrinted 3 May\n\n{CLEAN}".encode(),
        f"sep=,\n{CLEAN}".encode(),
        f"Parcel,,Sale,\n{CLEAN}".encode(),
        CLEAN.replace("\n00", '\n="00').replace(",Peña", '",Peña').encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(content):
    assert clean_csv(read_table(content)) == clean_csv(table(CLEAN))
    assert '"001","Peña Way","11500.5","2024-01-21"' in clean_csv(read_table(content))


@pytest.mark.parametrize(
    ("index", "line", "reason"),
    [
        (6, "Total,,219003,", "is a totals row"),
        (6, ",,219003,", "is a totals row"),
        (3, "Subtotal:,,64501.5,", "is a totals row"),
        (3, "Ward 3 Total,x,64501.5,2024-01-21", "is a totals row"),
        (3, HEADER, "repeats the column names"),
        (0, ",,dollars,", "holds units"),
        (2, "009,Elm St, Apt 2,500,2024-01-25", "does not have the header's 4 cells"),
        (6, "End of report", "is a line of text"),
    ],
)
def test_a_row_that_is_no_record_is_set_aside_and_named(index, line, reason):
    result = table("\n".join([HEADER, *ROWS[:index], line, *ROWS[index:]]))
    assert clean_csv(result) == clean_csv(table(CLEAN))
    assert result.remarks()[0].startswith(f"Row {index + 2} is set aside: it {reason}")
    assert index + 2 not in result.row_numbers


def test_average_is_a_grade_not_a_totals_row():
    assert len(table("grade,price\nGood,5\nAverage,4\nFair,3\nAverage,4\n")) == 4


def test_rows_keep_the_numbers_that_a_spreadsheet_gives_them():
    result = table('Title\n\na,b\n1,"two\nlines"\n\n2,x\n')
    assert result.row_numbers.tolist() == [4, 6]


def test_neither_of_two_columns_with_one_name_is_used_by_mistake():
    with pytest.raises(AppraisalError, match=r"area \(column 1\), area \(column 2\)"):
        table("area,area,price\n1,2,3\n").column("area")


def test_column_names_match_whatever_their_case_and_spacing():
    assert table("SALE_PRICE ,b\n1,2\n").column("Sale Price").name == "SALE_PRICE"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b" \n\n", "is empty"),
        (b"a,b\n", "no rows below"),
        (b"Dear assessor,\nMy house\nis worth less.\nYours\n", "not a table"),
        (b'[{"a": 1, "b": 2},\n{"a": 3, "b": 4}]', "not a table"),
        (b"<html><body>a, b\nc, d</body></html>", "not a table"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "not (text or )?a table"),
        (b"PK\x03\x04 cut short", "damaged workbook"),
        (b"PAR1\x15 cut short", "Parquet file is damaged"),
        (b"1,250000\n2,310000\n", "figures where the column names should be"),
        (b'a,b\n1,x\n2,"open\n3,y\n4,z\n', "Row 3 opens a quotation mark"),
    ],
)
def test_a_file_that_is_no_table_is_refused_with_the_cause(content, message):
    with pytest.raises(AppraisalError, match=message):
        read_table(content)


def test_a_headerless_file_reads_when_the_user_says_so():
    assert table("1,250000\n2,310000\n", header_row=0).column("Column 2").values[0] == 250_000


def test_too_many_columns_are_refused():
    with pytest.raises(AppraisalError, match="2,001 columns, and the limit is 2,000"):
        table(",".join(f"c{n}" for n in range(2001)) + "\n" + ",".join("1" * 2001))


def test_a_workbook_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10_000)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", "0" * 20_000)
    with pytest.raises(AppraisalError, match="the limit is"):
        read_table(tmp_path / "a.xlsx")


def test_a_workbook_reads_like_its_csv():
    rows = [
        [f"00{n}", "Peña Way", n * 10_000 + 1500.5, dt.date(2024, 1, 20 + n)] for n in range(1, 7)
    ]
    content = workbook(Notes=[["Made up"]], Sales=[["Report"], [], HEADER.split(","), *rows])
    assert clean_csv(read_table(content)) == clean_csv(table(CLEAN))


def test_a_workbooks_true_is_not_its_number_one():
    result = read_table(workbook(Sales=[["baths", "pool"], [1, True], [0, False]]))
    assert clean_csv(result) == '"baths","pool"\n"1","True"\n"0","False"\n'


def test_a_workbook_with_two_tables_asks_which():
    content = workbook(Old=[["a", "b"], [1, 2]], New=[["a", "b"], [3, "#DIV/0!"]])
    with pytest.raises(AmbiguousError) as raised:
        read_table(content)
    assert list(raised.value.choices) == ["Old", "New"]
    assert read_table(content, ReadOptions(sheet="New")).column("b").text[0].as_py() == "#DIV/0!"


def test_numbers_typed_as_text_in_a_workbook_do_not_take_its_true_numbers_mark():
    content = workbook(Sales=[["baths", "price"], [1.5, "215.000"], [2.125, "98.500"]])
    with pytest.raises(AmbiguousError):
        read_table(content).column("price").numbers()
    result = read_table(content, ReadOptions(decimal="comma"))
    assert result.column("baths").numbers()[1] == 2.125
    assert result.column("price").numbers()[0] == 215_000


def test_a_formatted_empty_cell_far_from_the_table_is_ignored():
    source = openpyxl.load_workbook(io.BytesIO(workbook(Sales=[["a", "b"], [1, 2]])))
    source.active["XFD9"].number_format = "0.00"
    file = io.BytesIO()
    source.save(file)
    assert read_table(file.getvalue()).names == ("a", "b")


def test_parquet_reads_like_its_csv():
    frame = pd.read_csv(io.StringIO(CLEAN), dtype={"pid": str}, parse_dates=["sold"])
    assert clean_csv(read_table(frame.to_parquet())) == clean_csv(table(CLEAN))


@pytest.fixture(scope="module")
def large_table():
    """Return a table of just over one row group, and the file that it is stored in."""
    rows = "".join(f"0{n},{n},{n}.50\n" for n in range(ROW_GROUP_SIZE + 10))
    original = table(f"Title\nid,n,t\n{rows}Total,,\n")
    file = io.BytesIO()
    store_table(original, file)
    return original, file


def test_a_stored_table_opens_the_same(large_table):
    original, file = large_table
    stored = open_table(file)
    assert clean_csv(stored) == clean_csv(original)
    assert stored.remarks() == original.remarks()


def test_only_the_row_group_around_a_row_is_opened(large_table):
    original, file = large_table
    group = open_table(file, around_row=original.row_numbers[-1])
    assert len(group) == 10
    assert group.column("t").text[-1].as_py() == f"{ROW_GROUP_SIZE + 9}.50"


@given(
    st.lists(st.text("ab, ;\t|'\"é\n7", min_size=0, max_size=6), min_size=1, max_size=8),
    st.sampled_from(",;\t|"),
)
def test_whatever_the_csv_module_writes_is_read_back_or_refused(texts, separator):
    rows = [[f"{n:03}", f"x{text}x", "12"] for n, text in enumerate(texts)]
    csv.writer(file := io.StringIO(), delimiter=separator).writerows([["id", "note", "n"], *rows])
    try:
        result = table(file.getvalue())
    except AppraisalError:
        assert any("\n" in text for text in texts)
    else:
        assert result.column("note").text.to_pylist() == [row[1] for row in rows]


@given(st.binary(max_size=60) | st.text('a1,;"\n\r .-/', max_size=60).map(str.encode))
def test_no_content_crashes_the_reader(content):
    try:
        assert profile_table(read_table(content)).rows > 0
    except AppraisalError as error:
        assert str(error).endswith(".")


@pytest.mark.parametrize(
    ("name", "rows", "price", "first_price", "date", "first_date"),
    [
        ("messy/nyc_bronx_2020.xls", 2995, "SALE PRICE", 458_000, "SALE DATE", "2020-01-31"),
        ("messy/nyc_statenisland_2024.xlsx", 2995, "SALE PRICE", 0, "SALE DATE", "2023-08-02"),
        ("messy/loudoun_2023_sales.XLSX", 2999, "PRICE", 0, "RECORD DATE", "2023-02-14"),
        (
            "messy/france_dvf_2020_pipe.txt",
            172,
            "Valeur fonciere",
            8000,
            "Date mutation",
            "2020-01-07",
        ),
        (
            "milwaukee/armslengthsales_2020_valid.csv",
            6354,
            "Sale_price",
            357_000,
            "Sale_date",
            "2020-02-13",
        ),
        ("charlottesville/sales.csv", 58_937, "SaleAmount", 0, "SaleDate", "2000-10-23"),
        ("king/kc_house_data.csv", 21_613, "price", 221_900, "date", "2014-10-13"),
    ],
)
def test_real_files_read_right(name, rows, price, first_price, date, first_date):
    result = read_table(real_data_path(name))
    assert (len(result), result.column(price).values[0]) == (rows, first_price)
    assert np.datetime64(int(result.column(date).values[0]), "D") == np.datetime64(first_date)
    assert not result.column(price).unreadable().any()
    assert not result.column(date).unreadable().any()


def test_a_column_of_typographic_minus_signs_is_read_as_numbers():
    rows = "".join(f'"{n}","Valid","47.7{n}","−87.4{n}"\n' for n in range(40))
    table = read_table(f"id,validity,latitude,longitude\n{rows}".encode())
    assert table.column("longitude").values[:2].tolist() == [-87.40, -87.41]


@given(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=4))
def test_valid_utf8_is_never_taken_for_another_encoding(cell):
    text = "id,note\n" + "".join(f'"{n}","{cell}87.4{n}"\n' for n in range(40))
    assert decode_text(text.encode()) == text


def test_a_bar_separated_utf8_file_keeps_its_accents_and_dollars():
    result = table("pid|street|price\n01-1|Peña|$472,000\n01-2|Elm|$98,500\n")
    assert result.column("street").text[0].as_py() == "Peña"
    assert result.column("price").numbers().tolist() == [472_000, 98_500]


@pytest.mark.parametrize("damage", [b"\x81", b"\x01\x02\x07\xfa\x8d"])
def test_damaged_bytes_are_located_and_the_other_rows_read(damage):
    result = read_table(CLEAN.encode().replace(b"31500", b"31" + damage + b"500"))
    assert result.remarks()[0].startswith("Row 4 has damaged characters")
    assert result.column("price").unreadable().tolist() == [0, 0, 1, 0, 0, 0]
    assert set(result.column("street").text.to_pylist()) == {"Peña Way"}


def test_utf8_that_damage_makes_pass_for_windows_text_is_remarked_on():
    result = read_table(CLEAN.encode().replace(b"31500", b"31\xfa500"))
    assert "damaged characters" in result.remarks()[0]


def test_damaged_settings_are_refused_with_their_line():
    with pytest.raises(AppraisalError, match="Line 2 is not text"):
        decode_text(b'sheet = "a"\nstarts_with = "\x81"')
