"""Files that are damaged, from a newer release, or built to exhaust the machine."""

import base64
import io
import json
import zipfile
from functools import reduce
from operator import getitem

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from appraisal import versions
from appraisal.approaches.market import comparables
from appraisal.approaches.model_file import load_model
from appraisal.errors import AppraisalError
from appraisal.exports.layout import read_layout
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.functions import parse_expression
from appraisal.preparation.edits import (
    CellCorrection,
    ComputedColumn,
    EditContext,
    apply_edits,
    count_changed_cells,
)
from appraisal.roll.ledger import Ledger
from appraisal.specification import read_specification
from appraisal.tables.metadata import read_run_sales, store_run_sales, with_metadata
from appraisal.tables.options import FixedWidthField, ReadOptions
from appraisal.tables.readers.files import read_table
from appraisal.tables.readers.fixed_width import parse_layout
from appraisal.tables.readers.isolated import runner
from appraisal.tables.readers.isolated.parquet import read_parquet
from appraisal.tables.readers.settings_file import read_settings
from appraisal.tables.storage import open_table
from appraisal.tables.writers.xlsx import write_xlsx
from tests.stored import generations
from tests.support.tables import houses, make_specification, table

STORED = generations()[-1]


def parquet(table, **options):
    file = io.BytesIO()
    pq.write_table(table, file, **options)
    return file.getvalue()


def model_with(form, location, change):
    """Return a stored model with the value at a path of JSON keys replaced or transformed."""
    data = json.loads((STORED / f"{form}.json").read_bytes())
    *path, key = [int(part) if part.isdecimal() else part for part in location.split()]
    holder = reduce(getitem, path, data)
    holder[key] = change(holder[key]) if callable(change) else change
    return json.dumps(data).encode()


def with_column(name, cell):
    """Return a change that fills one column of a model's comparable sales with the cell."""

    def change(text):
        sales = read_parquet(base64.urlsafe_b64decode(text), trusted=True)
        index = sales.column_names.index(name)
        changed = sales.set_column(index, name, pa.array([cell] * len(sales)))
        return base64.urlsafe_b64encode(parquet(changed)).decode()

    return change


@pytest.mark.parametrize(
    ("form", "location", "change"),
    [
        ("additive", "pooled rates 1", "NaN"),
        ("additive", "pooled rates 1", True),
        ("additive", "pooled covariance 0", -1),
        ("additive", "pooled covariance 1", "NaN"),
        ("additive", "pooled see", 1e308),
        ("additive", "pooled constant", False),
        ("additive", "pooled terms 0 levels", lambda levels: [levels[0]] * len(levels)),
        ("additive", "pooled terms 1 most", "NaN"),
        ("additive", "pooled terms 1 part", "land"),
        ("additive", "basis index factors", {}),
        ("multiplicative", "specification group_by", None),
        ("multiplicative", "pooled level", 0),
        ("hybrid", "pooled terms 0 part", None),
        ("market", "tables 0 effects 0", 1e6),
        ("market", "tables 0 variable text", ""),
        ("market", "two_ways 0 rows table", -3),
        ("market", "two_ways 0 effects", [[1]]),
        ("market", "surface effects", []),
        ("market", "surface centres 0 0", "NaN"),
        ("market", "surface plane centre 0", "Infinity"),
        ("market", "bank unit", 0),
        ("market", "bank covariance rates 0", [1]),
        ("market", "bank sales", with_column("miss", float("nan"))),
        ("market", "bank sales", with_column("key", 1.0)),
        ("market", "bank sales", with_column("point 0", 1e308)),
    ],
)
def test_a_model_that_no_fit_could_have_made_is_refused(form, location, change):
    with pytest.raises(AppraisalError, match="is damaged"):
        load_model(model_with(form, location, change))


def test_a_model_cannot_run_code():
    with pytest.raises(AppraisalError, match='There is no function "open"'):
        load_model(model_with("additive", "pooled terms 1 text", "open('secret-key')"))


@pytest.mark.parametrize("part", ["sales", "cells"])
def test_a_models_damaged_parquet_is_refused_without_being_opened_here(part, monkeypatch):
    def damage(text):
        return base64.urlsafe_b64encode(base64.urlsafe_b64decode(text)[:-20]).decode()

    content = model_with("market", f"bank {part}", damage)
    for name in ("ParquetFile", "read_table"):  # the subprocess imports its own
        monkeypatch.setattr(pq, name, lambda *_, **__: pytest.fail("opened in this process"))
    with pytest.raises(AppraisalError, match=r"comparable sales: .* is damaged"):
        load_model(content)


def test_a_models_comparable_sales_have_a_size_limit(monkeypatch):
    monkeypatch.setattr(comparables, "MAX_BYTES", 2**20)
    with pytest.raises(AppraisalError, match=r"comparable sales: .* over 1 MB when unpacked"):
        load_model(model_with("market", "bank sales", with_column("parcel", "x" * 10_000)))


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "zstd", "use_dictionary": False},
        {"use_dictionary": True},
        {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"},
    ],
)
def test_parquet_is_held_to_its_size_however_it_is_packed(options):
    repeated = pa.table({"a": ["x" * 1000] * 2000})
    content = parquet(repeated, **options)
    assert len(content) < 20_000
    assert read_parquet(content) == repeated
    with pytest.raises(AppraisalError, match="over 1 MB when unpacked"):
        read_parquet(content, 2**20)


@pytest.mark.parametrize("has_resource", [True, False], ids=["Linux", "as on Windows"])
def test_a_parquet_bomb_stops_at_the_memory_limit(has_resource, monkeypatch, tmp_path):
    if not has_resource:
        (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['resource'] = None")
        monkeypatch.syspath_prepend(tmp_path)
    cells = pa.DictionaryArray.from_arrays(pa.array([0] * 1500), pa.array(["x" * 2**20]))
    content = parquet(pa.table({"a": cells}), store_schema=False, compression="zstd")
    monkeypatch.setattr(runner, "BASE_MEMORY", 2**28)
    with pytest.raises(AppraisalError, match="too large to unpack"):
        read_table(content)


def test_trusted_parquet_starts_no_subprocess(monkeypatch):
    monkeypatch.delattr(runner, "Popen")
    expected = pa.table({"a": [1.5, 2.5]})
    assert read_parquet(parquet(expected), trusted=True) == expected


def test_a_parquet_footer_that_could_abort_the_process_does_no_harm():
    content = parquet(pa.table({"a": [1.5, 2.5]}))
    level_counts = b"<)\x06\x19&\x00\x04"  # a column's histogram of repetition levels
    assert level_counts in content
    with pytest.raises(AppraisalError, match="damaged"):
        read_table(content.replace(level_counts, b"<)1e999"))


def test_a_parquet_file_keeps_its_plain_columns_beside_nested_ones():
    result = read_table(parquet(pa.table({"a": [[1]], "b.c": [2.5], "d": [{"e": 1}], "f": ["x"]})))
    assert (result.column("b.c").values[0], result.column("f").text[0].as_py()) == (2.5, "x")
    with pytest.raises(AppraisalError, match="not single values"):
        result.column("d")


def test_a_parser_that_runs_out_of_time_is_stopped(monkeypatch):
    file = io.BytesIO()
    write_xlsx({"Sales": pa.table({"a": [1], "b": [2]})}, file)
    for name in ("BASE_SECONDS", "SECONDS_PER_MB"):
        monkeypatch.setattr(runner, name, 0)
    with pytest.raises(AppraisalError, match="too large to unpack"):
        read_table(file.getvalue())


def test_a_zip_that_cannot_be_unpacked_within_bounds_is_refused():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("sales.csv", "a,b\n1,2\n")
    with pytest.raises(AppraisalError, match="unusual compression"):
        read_table(file.getvalue())


def test_a_layout_cannot_multiply_a_file():
    overlapping = tuple(FixedWidthField(f"c{index}", 1, 10**6) for index in range(2000))
    with pytest.raises(AppraisalError, match="as laid out"):
        read_table((b"x" * 10**5 + b"\n") * 20, ReadOptions(layout=overlapping))


def test_an_endless_line_in_a_layout_is_refused():
    with pytest.raises(AppraisalError, match="should read like"):
        parse_layout("a" + " " * 100_000 + "b")


@pytest.mark.parametrize(
    ("terms", "more", "message"),
    [
        (["(" * 40 + "lot" + " in (1, 2))" * 40], "", "more than 20,000 steps"),
        (["a" * 9000] * 30, "", "more than 200,000 characters"),
        ([f"curve(a, {', '.join(map(str, range(900)))})"] * 6, "", "5,000 knots and levels"),
        ([f"category(a, merge='{'9' * 5000}')"], "", "should read like"),
        (["a"], "a." * 100_000 + "a = 1", "more than 50 dots"),
        (["a"], f"holdout = {'9' * 5000}", "not valid TOML"),
        (["a"], 'format_version = "1"', "not a whole number"),
    ],
    ids=range(7),
)
def test_a_specification_beyond_the_limits_is_refused(terms, more, message):
    with pytest.raises(AppraisalError, match=message):
        read_specification(f'price = "p"\nterms = {json.dumps(terms)}\n{more}'.encode())


def test_the_largest_numbers_can_be_compared():
    evaluator = Evaluator(table("a,b\n1,2\n"))
    for text in ("1e308 = 1e308", "1e308 >= 1e308"):
        assert evaluator.booleans(parse_expression(text)).tolist() == [1]


def test_a_long_run_of_edits_is_made_in_order():
    edits = [CellCorrection(column="a", parcel="7", old=str(n), new=str(n + 1)) for n in range(300)]
    edits += [ComputedColumn(column=f"c{n + 1}", expression=f"c{n} + 1") for n in range(1, 300)]
    edits.insert(0, ComputedColumn(column="c1", expression="a + 1"))
    sales, context = table("pid,a,b\n7,0,5\n8,0,6\n"), EditContext(("pid",), Evaluator)
    edited = apply_edits(sales, edits, context)
    assert [edited.column(name).values.tolist() for name in ("c300", "b")] == [[600, 300], [5, 6]]
    assert count_changed_cells(sales, edits, context) == [2] + [1] * 300 + [2] * 299


def test_stored_tables_of_a_newer_version_are_refused():
    newer = io.BytesIO(parquet(with_metadata(pa.table({"row": [1]}), versions.StoredFormat("", 2))))
    for read in (open_table, Ledger, lambda file: read_run_sales(file, None)):
        with pytest.raises(versions.NewerFormatError):
            read(newer)


def test_toml_of_a_newer_version_is_refused_before_its_unknown_keys():
    for read in (read_specification, read_settings, read_layout):
        with pytest.raises(versions.NewerFormatError):
            read(b"format_version = 99\nnew_key = 1")


def test_a_specification_is_written_with_a_version():
    assert "format_version = 2" in make_specification("area").as_toml()


def test_a_runs_sales_are_stored_with_a_version():
    sales = houses(5)
    file = io.BytesIO()
    store_run_sales(sales, file)
    assert b"format_version" in pq.read_schema(file).metadata[b"appraisal"]
    assert read_run_sales(file, None).equals(sales)
