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
from appraisal.tables.readers.files import read_table
from appraisal.tables.readers.fixed_width import guess_layout, layout_text, parse_layout
from appraisal.tables.readers.settings_file import read_settings, settings_toml
from tests.support.real_data import real
from tests.support.tables import table

CSV = "pid,street,price,sold\n001,Peña Way,1500.5,2024-01-21\n002,Elm,,2024-02-03\n"
ROWS = [
    ["001", "Peña Way", 1500.5, dt.date(2024, 1, 21)],
    ["002", "Elm", None, dt.date(2024, 2, 3)],
]


def cells(read):
    return {name: read.column(name).clean_text.to_pylist() for name in read.names}


def zipped(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name.replace("_", "."), content)
    return file.getvalue()


def dbase(encoding):
    with shapefile.Writer(dbf=(file := io.BytesIO()), encoding=encoding) as writer:
        for field in (("pid", "C", 5), ("street", "C", 12), ("price", "N", 9, 1), ("sold", "D")):
            writer.field(*field)
        for row in ROWS:
            writer.record(*row)
    return file.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_dbase_reads_like_its_csv(encoding):
    assert cells(read_table(dbase(encoding))) == cells(table(CSV))


def test_a_dbase_cell_that_is_no_number_is_not_blanked():
    read = read_table(dbase("utf-8").replace(b"1500.5", b"15OO.5"))
    assert read.column("price").text[0].as_py() == "15OO.5"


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


def test_spss_reads_like_its_csv(tmp_path):
    pyreadstat.write_sav(pd.DataFrame(ROWS, columns=list(cells(table(CSV)))), tmp_path / "a.sav")
    content = (tmp_path / "a.sav").read_bytes()
    assert (
        cells(read_table(content)) == cells(read_table(zipped(a_sav=content))) == cells(table(CSV))
    )
    with pytest.raises(AppraisalError, match="SPSS file cannot be read"):
        read_table(content[:200])


def test_a_zip_gives_its_one_table_or_asks_which():
    one = zipped(README_txt="About", sales_csv=CSV, notes_pdf="x")
    assert (cells(read_table(one)), read_table(one).notes) == (
        cells(table(CSV)),
        ("Read sales.csv from the zip.",),
    )
    two = zipped(a_csv="x,y\n1,2\n", b_csv=CSV)
    with pytest.raises(AmbiguousError, match=r"a\.csv and b\.csv"):
        read_table(two)
    assert cells(read_table(two, ReadOptions(sheet="b.csv"))) == cells(table(CSV))
    with pytest.raises(AppraisalError, match="holds none"):
        read_table(zipped(a_pdf="x"))


def test_fixed_width_text_is_refused_without_a_layout_and_reads_with_one():
    lines = ["001  Peña Way    1500.5  2024-01-21", "002  Elm                 2024-02-03"] * 2
    with pytest.raises(AppraisalError, match="Give its layout"):
        table("\n".join(lines))
    layout = parse_layout("pid 1-5\nstreet, 6, 15\nprice 16 to 23\nsold 24-35")
    assert parse_layout(layout_text(layout)) == layout
    assert cells(table("\n".join(lines[:2]), layout=layout)) == cells(table(CSV))
    guessed = table("\n".join(lines[:2]), layout=guess_layout(lines))
    assert list(cells(guessed).values()) == list(cells(table(CSV)).values())
    with pytest.raises(AppraisalError, match="Line 2 of the layout"):
        parse_layout("pid 1-5\nstreet")


def test_an_unusual_separator_and_new_names_can_be_given_and_saved():
    options = ReadOptions(separator="~", names={"pid": "Parcel"}, types={"price": "text"})
    assert read_settings(settings_toml(options).encode()) == options
    read = read_table(CSV.replace(",", "~").encode(), options)
    assert (read.names[0], read.column("Parcel").name, read.column("price").kind) == (
        "Parcel",
        "Parcel",
        "text",
    )
    with pytest.raises(AppraisalError, match="sheat: there is no such key"):
        read_settings(b'sheat = "a"')


def test_the_printed_report_totals_what_its_own_last_page_says():
    layout = parse_layout("Account 1-20\nMap 21-30\nOld 106-121\nNew 122-136")
    read = read_table(
        real("messy/lyme_old_to_new_fixed_width.txt"), ReadOptions(layout=layout, number_in="Map")
    )
    totals = [read.column(name).numbers().sum() for name in ("Old", "New")]
    assert (len(read), totals) == (1063, [389_887_900, 449_615_300])


def test_the_mixed_record_file_gives_its_sales():
    options = ReadOptions(starts_with="B;", types={"Column 14": "date"})
    read = read_table(real("messy/nsw_valuer_general_2001_semicolon.dat"), options)
    assert (len(read), read.passed_over, read.row_numbers[:2].tolist()) == (334, 1319, [2, 7])
    assert [cells(read)[f"Column {n}"][0] for n in (3, 14, 16)] == [
        "1508798",
        "2001-04-12",
        "275000",
    ]


def test_the_florida_file_keeps_its_codes():
    read = read_table(real("messy/florida_broward_SDF16P202501.csv"))
    theirs = pd.read_csv(real("messy/florida_broward_SDF16P202501.csv"), dtype=str)
    for name in ("PARCEL_ID", "QUAL_CD", "DOR_UC", "MKT_AR"):
        assert cells(read)[name] == theirs[name].replace({np.nan: None}).tolist()
    assert read.column("SALE_PRC").numbers().sum() == theirs.SALE_PRC.astype(float).sum()
    assert profile_table(read).remarks == ()


def write_past_a_limit(kind, path):
    if kind == "bytes":
        with path.open("wb") as file:
            file.truncate(2**31 + 1)
    elif kind == "rows":
        path.write_bytes(b"a,b\n" + b"1,2\n" * 20_000_001)
    elif kind == "columns":
        path.write_bytes((b"a," * 100_000 + b"a\n") * 3)
    elif kind == "far cell":
        book = openpyxl.Workbook()
        book.active["A1"] = book.active["BXA1000000"] = 1
        book.save(path)
    else:  # the size that a zip declares is all that is ever unpacked
        content = bytearray(zipped(a_csv="a,b\n1,2\n"))
        at = content.rindex(b"PK\x01\x02") + 24
        content[at : at + 4] = (2**32 - 2).to_bytes(4, "little")
        path.write_bytes(content)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on a process's data")
@pytest.mark.parametrize("kind", ["bytes", "rows", "columns", "far cell", "unpacked"])
def test_a_file_past_a_limit_is_refused_under_a_memory_cap(kind, tmp_path):
    write_past_a_limit(kind, path := tmp_path / "file.xlsx")
    script = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_DATA, (2**29 + 2**28,) * 2);"
        "from models_app.cli.main import main; sys.exit(main(['inspect', sys.argv[1]]))"
    )
    refusal = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    path.unlink()
    assert (refusal.returncode, "and the limit is" in refusal.stderr) == (1, True), refusal.stderr
