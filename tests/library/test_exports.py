"""Files of values, read back by other libraries."""

import csv
import io
import re
from dataclasses import replace
from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, strategies as st

from appraisal.dictionary.roles import Roles
from appraisal.errors import AppraisalError
from appraisal.exports.cama import CamaExport, standard_layouts
from appraisal.exports.layout import ExportLayout, LayoutField, read_layout
from appraisal.exports.text_files import write_text_file
from appraisal.progress import no_progress
from appraisal.roll.change_file import read_changes
from appraisal.roll.plan import ClassPlan
from tests.support.rolls import InMemoryRoll
from tests.support.tables import fit, houses, table

IDS = ["0012300450", "123456789012345678", "=1+1", "-12-003", 'a,"b']
ID, VALUE = LayoutField(name="PIN", source="id"), LayoutField(name="VAL", source="value")


@pytest.fixture(scope="module")
def model():
    return fit(houses(), "area", "category(nbhd)", valuation_date="2025-01-31").model


@pytest.fixture
def draft(model):
    parcels = houses(6).assign(pid=[*IDS, "none"], card=range(1, 7), street="Peña")
    parcels.loc[5, "nbhd"] = "New"
    draft = InMemoryRoll(
        model,
        parcels,
        [ClassPlan(model=0, land_share=0.2)],
        Roles(id=("pid",), prior_value="price"),
    )
    draft.override("value", [1], 1_000_000)
    draft.override("value", [4], 1_000)
    return draft


def export_file(draft, *fields, earlier=None, **settings):
    export = CamaExport(draft.roll, ExportLayout(name="Test", fields=fields, **settings), earlier)
    export.write(file := io.BytesIO())
    return file.getvalue(), export.control_totals


def test_a_delimited_file_keeps_ids_and_signs_and_runs_no_formula(draft):
    content, _ = export_file(draft, ID, VALUE, LayoutField(name="+/-", source="change"))
    header, *rows = csv.reader(io.StringIO(content.decode(), newline=""))
    assert header == ["PIN", "VAL", "'+/-"]
    assert [row[0] for row in rows] == [parcel_id.replace("=", "'=") for parcel_id in IDS]
    assert (rows[0][1], int(rows[3][2])) == ("1000000", 1000 - houses(6).price[3])


def test_the_control_totals_match_the_file(draft):
    content, control = export_file(draft, ID, VALUE, header=False)
    rows = csv.reader(io.StringIO(content.decode(), newline=""))
    assert (control.parcels, control.unvalued) == (5, 1)
    assert control.sums == {"VAL": sum(int(row[1]) for row in rows)}


def test_fixed_width_puts_each_field_at_its_bytes(draft):
    content, _ = export_file(
        draft,
        LayoutField(
            name="KEY", source="column", columns=("pid", "card"), text="-", last_digits=3, width=22
        ),
        LayoutField(name="ST", source="column", columns=("street",), width=6),
        LayoutField(name="TYPE", source="constant", text="R", width=2, fill="right"),
        replace(VALUE, width=10, fill="zeros", decimals=2),
        LayoutField(name="CHG", source="change", width=8, fill="zeros"),
        LayoutField(name="ASOF", source="date", width=8),
        LayoutField(name="SOLD", source="column", columns=("sold",), width=8),
        format="fixed",
        numbers="implied",
        dates="MMDDYYYY",
        header=False,
    )
    lines, frame = content.split(b"\r\n"), houses(6)
    assert set(map(len, lines)) == {64, 0}
    change, sold = int(1000 - frame.price[3]), frame.sold[3]
    assert (
        lines[3].decode() == f"{'-12-003-004':22}Peña  R0000100000{change:08}01312025{sold:%m%d%Y}"
    )
    assert lines[2].startswith(b"=1+1-003 ")


@pytest.mark.parametrize("form", ["delimited", "fixed", "xlsx", "parquet"])
def test_a_value_that_does_not_fit_is_an_error_in_every_format(draft, form):
    with pytest.raises(AppraisalError, match=r'Parcel 0012300450: "1000000" .* width of 6'):
        export_file(draft, replace(VALUE, width=6), format=form)


@pytest.mark.parametrize(
    ("field", "settings", "message"),
    [
        (ID, {"quoting": "none"}, "needs quoting"),
        (
            LayoutField(name="S", source="column", columns=("street",)),
            {"encoding": "ascii"},
            "in ASCII",
        ),
        (LayoutField(name="S", source="column", columns=("stret",)), {}, 'Did you mean "street"'),
        (
            LayoutField(name="S", source="constant", text="a\nb", width=9),
            {"format": "fixed"},
            "line break",
        ),
        (VALUE, {"format": "fixed"}, "give a width to VAL"),
        (VALUE, {"delimiter": "1"}, "one symbol"),
    ],
)
def test_what_cannot_be_written_faithfully_is_refused(draft, field, settings, message):
    with pytest.raises(AppraisalError, match=message):
        export_file(draft, field, **settings)


TYPED_FIELDS = (ID, VALUE, LayoutField(name="PCT", source="percent", decimals=1))


def typed_rows(draft):
    frame = draft.frame[:5]
    percent = (100 * (frame.value / frame.prior - 1)).round(1)
    return np.c_[IDS, frame.value.astype(object), percent].tolist()


def test_a_workbook_holds_ids_as_text_and_values_as_numbers(draft):
    content, _ = export_file(draft, *TYPED_FIELDS, format="xlsx")
    sheet = openpyxl.load_workbook(io.BytesIO(content)).active
    assert [list(row) for row in sheet.iter_rows(2, values_only=True)] == typed_rows(draft)
    assert {cell.data_type for cell in sheet["A"]} == {"s"}


def test_parquet_holds_ids_as_text_and_values_as_numbers(draft):
    content, _ = export_file(draft, *TYPED_FIELDS, format="parquet")
    assert pd.read_parquet(io.BytesIO(content)).to_numpy().tolist() == typed_rows(draft)


def write_and_read_back(columns, layout):
    cells = pa.table(columns, [field.name for field in layout.fields])
    write_text_file(cells, pa.repeat("p", len(cells)), layout, file := io.BytesIO(), no_progress)
    text = file.getvalue().decode(layout.encoding)
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=layout.delimiter))


@given(
    st.lists(st.text('aé ,;|"\n\t1-', min_size=1, max_size=5), min_size=1, max_size=5),
    st.sampled_from(",;|\t"),
    st.sampled_from(["needed", "text", "all"]),
    st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"]),
)
def test_any_text_reads_back_as_it_was(texts, delimiter, quoting, encoding):
    layout = ExportLayout(
        name="", fields=(ID, VALUE), delimiter=delimiter, quoting=quoting, encoding=encoding
    )
    is_formula = re.compile(r"\t|-.*[^\d.-]").match
    expected = [[f"'{text}" if is_formula(text) else text, "-5"] for text in texts]
    assert write_and_read_back([texts, [-5] * len(texts)], layout) == [["PIN", "VAL"], *expected]


@given(
    st.integers(-(10**13), 10**13),
    st.integers(0, 4),
    st.sampled_from(["plain", "thousands", "comma"]),
)
def test_any_number_is_formatted_as_python_formats_it(cents, places, numbers):
    exact = (Decimal(cents) / 10**4).quantize(Decimal(1) / 10**places, ROUND_HALF_UP)
    expected = format(exact, "z,f" if numbers == "thousands" else "zf")
    layout = ExportLayout(name="", fields=(replace(VALUE, decimals=places),), numbers=numbers)
    cell = float(exact) if places else int(exact)
    assert write_and_read_back([[cell]], layout)[1] == [
        expected.replace(".", ",") if numbers == "comma" else expected
    ]


def test_changed_rows_are_those_that_differ_from_an_earlier_roll(draft):
    earlier = draft.roll.ledger
    draft.override("value", [2], houses(6).price[1])
    changes = "pid,area,nbhd,action\n0012300450,,,retire\nN1,1500,East,add"
    draft.apply_changes(read_changes(table(changes), draft.roll).changes)
    content, control = export_file(draft, ID, earlier=earlier, rows="changed", header=False)
    assert content.decode().split() == [IDS[1], "N1"]
    assert (control.unchanged, control.gone) == (3, 1)


def test_without_an_earlier_roll_changed_rows_differ_from_the_prior_values(draft):
    draft.override("value", [2], houses(6).price[1])
    text = export_file(draft, ID, rows="changed")[0].decode()
    assert IDS[0] in text
    assert IDS[1] not in text


@pytest.mark.parametrize(
    ("rules", "parcel_ids", "repeats", "withheld"),
    [({}, ["a", "c"], 1, 3), ({"buildings": "together"}, ["a", "b", "c"], 2, 1)],
)
def test_the_cama_file_gives_each_parcel_one_value_or_none(
    model, rules, parcel_ids, repeats, withheld
):
    parcels = houses().iloc[[0, 0, 1, 2, 3, 4]].assign(pid=["a", "a", "b", "b", None, "c"])
    roll = InMemoryRoll(model, parcels, [ClassPlan(model=0, land_share=0.2)], **rules).roll
    export = CamaExport(roll, standard_layouts(roll)["values"])
    rows = pd.read_csv(io.StringIO(export.preview(10)))
    assert list(rows) == ["pid", "value", "land", "building"]
    assert rows.pid.tolist() == parcel_ids
    assert (export.control_totals.repeats, export.control_totals.withheld) == (repeats, withheld)


def test_a_layout_reads_back_from_its_toml():
    layout = ExportLayout(
        name="Ours", fields=(ID, replace(VALUE, width=9, fill="zeros")), delimiter="\t"
    )
    assert read_layout(layout.as_toml().encode()) == layout


def test_a_layout_from_a_newer_release_is_refused():
    toml = ExportLayout(name="Ours", fields=(ID,)).as_toml()
    with pytest.raises(AppraisalError, match="newer release"):
        read_layout(toml.replace("format_version = 1", "format_version = 2").encode())
