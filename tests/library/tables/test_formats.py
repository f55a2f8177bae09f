"""Files that are not plain CSV or Excel."""

import datetime as dt
import io
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import shapefile

from appraisal.errors import AmbiguousError, AppraisalError
from appraisal.tables.options import ReadOptions
from appraisal.tables.profile import profile_table
from appraisal.tables.readers.dialect import ReadErrorCode
from appraisal.tables.readers.files import read_table
from appraisal.tables.readers.fixed_width import format_layout, guess_layout, parse_layout
from appraisal.tables.readers.settings_file import dump_settings, read_settings
from tests.support.real_data import real_data_path
from tests.support.tables import table

CSV = "pid,street,price,sold\n001,Peña Way,1500.5,2024-01-21\n002,Elm,,2024-02-03\n"
ROWS = [
    ["001", "Peña Way", 1500.5, dt.date(2024, 1, 21)],
    ["002", "Elm", None, dt.date(2024, 2, 3)],
]


def cells(result):
    return {name: result.column(name).clean_text.to_pylist() for name in result.names}


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name.replace("_", "."), content)
    return file.getvalue()


def dbase(encoding):
    file = io.BytesIO()
    with shapefile.Writer(dbf=file, encoding=encoding) as writer:
        for field in (("pid", "C", 5), ("street", "C", 12), ("price", "N", 9, 1), ("sold", "D")):
            writer.field(*field)
        for row in ROWS:
            writer.record(*row)
    return file.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_dbase_reads_like_its_csv(encoding):
    assert cells(read_table(dbase(encoding))) == cells(table(CSV))


def test_a_dbase_cell_that_is_no_number_is_not_blanked():
    result = read_table(dbase("utf-8").replace(b"1500.5", b"15OO.5"))
    assert result.column("price").text[0].as_py() == "15OO.5"


@pytest.mark.parametrize("declared", [1, 200])
def test_a_dbase_file_that_miscounts_its_records_is_refused(declared):
    content = dbase("utf-8")
    with pytest.raises(AppraisalError, match="does not hold the"):
        read_table(content[:4] + bytes([declared]) + content[5:])


def test_an_spss_date_beyond_the_calendar_is_refused(tmp_path):
    dates = pd.DataFrame({"sold": [1e17]})
    pyreadstat.write_sav(dates, tmp_path / "a.sav", variable_format={"sold": "DATE11"})
    with pytest.raises(AppraisalError, match="SPSS file cannot be read"):
        read_table(tmp_path / "a.sav")


@pytest.fixture(scope="module")
def spss(tmp_path_factory):
    path = tmp_path_factory.mktemp("spss") / "a.sav"
    pyreadstat.write_sav(pd.DataFrame(ROWS, columns=table(CSV).names), path)
    return path.read_bytes()


def test_spss_in_a_zip_reads_like_its_csv(spss):
    assert cells(read_table(zipped(a_sav=spss))) == cells(table(CSV))


def test_a_truncated_spss_file_is_refused(spss):
    with pytest.raises(AppraisalError, match="SPSS file cannot be read"):
        read_table(spss[:200])


def test_deleted_dbase_records_are_left_out_and_counted():
    result = read_table(dbase("utf-8").replace(b" 002", b"*002"))
    assert cells(result)["pid"] == ["001"]
    assert result.notes == ("Records marked as deleted are left out: 1.",)


def test_a_zip_gives_its_only_table():
    result = read_table(zipped(README_txt="About", sales_csv=CSV, notes_pdf="x"))
    assert cells(result) == cells(table(CSV))
    assert result.notes == ("Read sales.csv from the zip.",)


def test_a_zip_with_two_tables_asks_which():
    content = zipped(a_csv="x,y\n1,2\n", b_csv=CSV)
    with pytest.raises(AmbiguousError) as raised:
        read_table(content)
    assert (raised.value.option, list(raised.value.choices)) == ("sheet", ["a.csv", "b.csv"])
    assert cells(read_table(content, ReadOptions(sheet="b.csv"))) == cells(table(CSV))


def test_a_zip_without_a_table_is_refused():
    with pytest.raises(AppraisalError, match="holds none"):
        read_table(zipped(a_pdf="x"))


FIXED_LINES = ["001  Peña Way    1500.5  2024-01-21", "002  Elm                 2024-02-03"]
LAYOUT = parse_layout("pid 1-5\nstreet, 6, 15\nprice 16 to 23\nsold 24-35")


def test_fixed_width_text_is_refused_without_a_layout():
    with pytest.raises(AppraisalError) as raised:
        table("\n".join(FIXED_LINES * 2))
    assert raised.value.code is ReadErrorCode.NEEDS_LAYOUT


def test_fixed_width_text_with_a_layout_reads_like_its_csv():
    assert cells(table("\n".join(FIXED_LINES), layout=LAYOUT)) == cells(table(CSV))


def test_a_guessed_layout_finds_the_columns():
    result = table("\n".join(FIXED_LINES), layout=guess_layout(FIXED_LINES * 2))
    assert list(cells(result).values()) == list(cells(table(CSV)).values())


def test_a_formatted_layout_parses_back():
    assert parse_layout(format_layout(LAYOUT)) == LAYOUT


def test_a_mistake_in_a_layout_is_located():
    with pytest.raises(AppraisalError, match="Line 2 of the layout"):
        parse_layout("pid 1-5\nstreet")


OPTIONS = ReadOptions(separator="~", names={"pid": "Parcel"}, types={"price": "text"})


def test_options_set_the_separator_names_and_types():
    result = read_table(CSV.replace(",", "~").encode(), OPTIONS)
    assert result.names[0] == result.column("Parcel").name == "Parcel"
    assert result.column("price").kind == "text"


def test_saved_settings_read_back():
    assert read_settings(dump_settings(OPTIONS).encode()) == OPTIONS


def test_an_unknown_setting_is_refused():
    with pytest.raises(AppraisalError, match="sheat: there is no such key"):
        read_settings(b'sheat = "a"')


def test_the_printed_report_totals_what_its_own_last_page_says():
    layout = parse_layout("Account 1-20\nMap 21-30\nOld 106-121\nNew 122-136")
    result = read_table(
        real_data_path("messy/lyme_old_to_new_fixed_width.txt"),
        ReadOptions(layout=layout, number_in="Map"),
    )
    totals = [result.column(name).numbers().sum() for name in ("Old", "New")]
    assert (len(result), totals) == (1063, [389_887_900, 449_615_300])


def test_the_mixed_record_file_gives_its_sales():
    options = ReadOptions(starts_with="B;", types={"Column 14": "date"})
    result = read_table(real_data_path("messy/nsw_valuer_general_2001_semicolon.dat"), options)
    assert (len(result), result.skipped_lines, result.row_numbers[:2].tolist()) == (
        334,
        1319,
        [2, 7],
    )
    assert [cells(result)[f"Column {n}"][0] for n in (3, 14, 16)] == [
        "1508798",
        "2001-04-12",
        "275000",
    ]


def test_the_florida_file_keeps_its_codes():
    result = read_table(real_data_path("messy/florida_broward_SDF16P202501.csv"))
    expected = pd.read_csv(real_data_path("messy/florida_broward_SDF16P202501.csv"), dtype=str)
    for name in ("PARCEL_ID", "QUAL_CD", "DOR_UC", "MKT_AR"):
        assert cells(result)[name] == expected[name].replace({np.nan: None}).tolist()
    assert result.column("SALE_PRC").numbers().sum() == expected.SALE_PRC.astype(float).sum()
    assert profile_table(result).remarks == ()


def write_past_a_limit(kind, path):
    if kind == "bytes":
        with path.open("wb") as file:
            file.truncate(2**31 + 1)
    elif kind == "rows":
        path.write_bytes(b"a,b\n" + b"1,2\n" * 20_000_001)
    elif kind == "columns":
        path.write_bytes((b"a," * 100_000 + b"a\n") * 3)
    elif kind == "far cell":
        workbook = openpyxl.Workbook()
        workbook.active["A1"] = workbook.active["BXA1000000"] = 1
        workbook.save(path)
    else:  # the size that a zip declares is all that is ever unpacked
        content = bytearray(zipped(a_csv="a,b\n1,2\n"))
        offset = content.rindex(b"PK\x01\x02") + 24
        content[offset : offset + 4] = (2**32 - 2).to_bytes(4, "little")
        path.write_bytes(content)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on a process's data")
@pytest.mark.parametrize("kind", ["bytes", "rows", "columns", "far cell", "unpacked"])
def test_a_file_past_a_limit_is_refused_under_a_memory_cap(kind, tmp_path):
    path = tmp_path / "file.xlsx"
    write_past_a_limit(kind, path)
    script = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_DATA, (2**29 + 2**28,) * 2);"
        "from models_app.cli.main import main; sys.exit(main(['inspect', sys.argv[1]]))"
    )
    refusal = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    path.unlink()
    assert refusal.returncode == 1
    assert ("too large to unpack" if kind == "far cell" else "and the limit is") in refusal.stderr
