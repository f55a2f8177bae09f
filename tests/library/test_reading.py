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
from appraisal.tables.options import ReadOptions
from appraisal.tables.profile import profile_table
from appraisal.tables.readers.files import read_table
from appraisal.tables.storage import ROW_GROUP, open_table, store_table
from appraisal.tables.writers.delimited import write_clean_csv
from tests.support.real_data import real
from tests.support.tables import table

HEADER = "pid,street,price,sold"
ROWS = [f"00{n},Peña Way,{n}1500.5,2024-01-2{n}" for n in range(1, 7)]
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"


def clean(read):
    write_clean_csv(read, file := io.BytesIO())
    return file.getvalue().decode()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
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
    assert clean(read_table(content)) == clean(table(CLEAN))
    assert '"001","Peña Way","11500.5","2024-01-21"' in clean(read_table(content))


@pytest.mark.parametrize(
    ("at", "line", "reason"),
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
def test_a_row_that_is_no_record_is_set_aside_and_named(at, line, reason):
    read = table("\n".join([HEADER, *ROWS[:at], line, *ROWS[at:]]))
    assert clean(read) == clean(table(CLEAN))
    assert read.remarks()[0].startswith(f"Row {at + 2} is set aside: it {reason}")
    assert at + 2 not in read.row_numbers


def test_average_is_a_grade_not_a_totals_row():
    assert len(table("grade,price\nGood,5\nAverage,4\nFair,3\nAverage,4\n")) == 4


def test_rows_keep_the_numbers_that_a_spreadsheet_gives_them():
    read = table('Title\n\na,b\n1,"two\nlines"\n\n2,x\n')
    assert read.row_numbers.tolist() == [4, 6]


def test_neither_of_two_columns_with_one_name_is_used_unawares():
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


def test_files_past_the_limits_are_refused(tmp_path, monkeypatch):
    with pytest.raises(AppraisalError, match="2,001 columns, and the limit is 2,000"):
        table(",".join(f"c{n}" for n in range(2001)) + "\n" + ",".join("1" * 2001))
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", "0" * 20_000)
    with pytest.raises(AppraisalError, match="the limit is"):
        read_table(tmp_path / "a.xlsx")


def test_a_workbook_reads_like_its_csv():
    rows = [
        [f"00{n}", "Peña Way", n * 10_000 + 1500.5, dt.date(2024, 1, 20 + n)] for n in range(1, 7)
    ]
    content = workbook(Notes=[["Made up"]], Sales=[["Report"], [], HEADER.split(","), *rows])
    assert clean(read_table(content)) == clean(table(CLEAN))


def test_a_workbooks_true_is_not_its_number_one():
    read = read_table(workbook(Sales=[["baths", "pool"], [1, True], [0, False]]))
    assert clean(read) == '"baths","pool"\n"1","True"\n"0","False"\n'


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
    read = read_table(content, ReadOptions(decimal="comma"))
    assert (read.column("baths").numbers()[1], read.column("price").numbers()[0]) == (
        2.125,
        215_000,
    )


def test_parquet_reads_like_its_csv():
    frame = pd.read_csv(io.StringIO(CLEAN), dtype={"pid": str}, parse_dates=["sold"])
    assert clean(read_table(frame.to_parquet())) == clean(table(CLEAN))


def test_a_stored_table_opens_the_same_and_one_block_holds_a_row():
    size = ROW_GROUP + 10
    read = table(
        "Title\nid,n,t\n" + "".join(f"0{n},{n},{n}.50\n" for n in range(size)) + "Total,,\n"
    )
    store_table(read, file := io.BytesIO())
    stored = open_table(file)
    assert (clean(stored), stored.remarks()) == (clean(read), read.remarks())
    block = open_table(file, around_row=size + 2)
    assert (len(block), block.column("t").text[-1].as_py()) == (10, f"{size - 1}.50")


@given(
    st.lists(st.text("ab, ;\t|'\"é\n7", min_size=0, max_size=6), min_size=1, max_size=8),
    st.sampled_from(",;\t|"),
)
def test_whatever_the_csv_module_writes_is_read_back_or_refused(texts, separator):
    rows = [[f"{n:03}", f"x{text}x", "12"] for n, text in enumerate(texts)]
    csv.writer(file := io.StringIO(), delimiter=separator).writerows([["id", "note", "n"], *rows])
    try:
        read = table(file.getvalue())
    except AppraisalError:
        assert any("\n" in text for text in texts)
    else:
        assert read.column("note").text.to_pylist() == [row[1] for row in rows]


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
    read = read_table(real(name))
    assert (len(read), read.column(price).values[0]) == (rows, first_price)
    assert np.datetime64(int(read.column(date).values[0]), "D") == np.datetime64(first_date)
    assert not read.column(price).unreadable().any()
    assert not read.column(date).unreadable().any()
