"""FoxPro's column types, and a dBase file's code page."""

import datetime as dt
import struct

import pytest

from appraisal.tables.readers.files import read_table

NULLABLE = 2


def foxpro(fields, records, code_page=0x03):
    """Return a Visual FoxPro table. A field is its name, type, length and flags."""
    header_size = 32 + 32 * len(fields) + 1 + 263  # the last is the link to its database
    record_size = 1 + sum(field[2] for field in fields)
    header = struct.pack(
        "<4BIHH17xB2x", 0x32, 24, 1, 2, len(records), header_size, record_size, code_page
    )
    for name, kind, length, flags in fields:
        header += struct.pack("<11sc4xBxB13x", name.encode(), kind.encode(), length, flags)
    return header + b"\r" + bytes(263) + b"".join(b" " + record for record in records) + b"\x1a"


def cells(result):
    return {name: result.column(name).clean_text.to_pylist() for name in result.names}


@pytest.mark.parametrize(
    ("kind", "cell", "text"),
    [
        ("I", struct.pack("<i", 215_000), "215000"),
        ("Y", struct.pack("<q", 2_150_005_000), "215000.5"),
        ("B", struct.pack("<d", 0.25), "0.25"),
        ("T", struct.pack("<2I", dt.date(2024, 1, 31).toordinal() + 1_721_425, 9), "2024-01-31"),
        ("D", b"20240131", "2024-01-31"),
        ("D", b"20241399", "20241399"),
        ("L", b"T", "True"),
        ("N", b"  1500.5", "1500.5"),
        ("N", b"********", None),
    ],
)
def test_each_foxpro_type_is_read(kind, cell, text):
    content = foxpro([("PID", "C", 3, 0), ("X", kind, len(cell), 0)], [b"007" + cell])
    assert cells(read_table(content)) == {"PID": ["007"], "X": [text]}


def test_a_foxpro_null_is_blank_and_not_zero():
    fields = [("STREET", "V", 6, 0), ("AREA", "I", 4, NULLABLE), ("_NullFlags", "0", 1, 5)]
    records = [b"Elm  \x03" + bytes(4) + b"\x03", b"Walnut" + struct.pack("<i", 900) + b"\x00"]
    expected = {"STREET": ["Elm", "Walnut"], "AREA": [None, "900"]}
    assert cells(read_table(foxpro(fields, records))) == expected


@pytest.mark.parametrize(
    ("code_page", "encoding"),
    [(0x01, "cp437"), (0x02, "cp850"), (0x03, "cp1252"), (0, "cp1252"), (0x57, "utf-8")],
)
def test_text_is_read_in_the_files_code_page(code_page, encoding):
    content = foxpro([("STREET", "C", 14, 0)], ["Peña Güell".encode(encoding).ljust(14)], code_page)
    assert cells(read_table(content)) == {"STREET": ["Peña Güell"]}


def test_a_memo_column_is_left_out_and_named():
    result = read_table(foxpro([("PID", "C", 3, 0), ("NOTES", "M", 4, 0)], [b"007\x08\0\0\0"]))
    assert result.names == ("PID",)
    assert result.notes[0].endswith("in another file: NOTES.")
