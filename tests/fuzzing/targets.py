"""For each reader, the bytes to try and all that the product would then do with them."""

import base64
import io
import json
import tempfile
import tomllib
from functools import cache
from pathlib import Path

import pyreadstat
import shapefile
import tomli_w
from hypothesis import strategies as st

from appraisal.approaches.forms import calibrate
from appraisal.approaches.model_file import dump_model, load_model
from appraisal.errors import AppraisalError
from appraisal.exports.layout import read_layout
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.functions import BUILTINS, TERM_FUNCTIONS, parse_expression
from appraisal.formula.syntax import parse_syntax, unparse
from appraisal.formula.terms import evaluate_term, parse_term
from appraisal.specification import read_specification
from appraisal.tables.options import ReadOptions
from appraisal.tables.profile import profile_table
from appraisal.tables.readers.files import read_table
from appraisal.tables.readers.fixed_width import parse_layout
from appraisal.tables.readers.settings_file import read_settings
from appraisal.tables.storage import store_table
from appraisal.tables.writers.delimited import write_clean_csv
from appraisal.valuation.values import value
from models_app.backup.restoring import verify_backup
from tests.fuzzing.mutations import mutated_bytes, mutated_json, mutated_parquet, mutated_zip
from tests.stored import FORMS, generations
from tests.support.backups import make_zip, read_zip, tamper_with_backup
from tests.support.tables import houses

STORED = generations()[-1]
_FIXED = ReadOptions(layout=parse_layout("pid 1-6\nsold 7-17\narea 18-24\nrest 25-60"))
_MANY_KEYS = b"""
price = "price / living_area"
id = ["pid", "grade"]
date = "sold"
valuation_date = 2025-01-01
keep = "lot > 0"
method = "stepwise"
weight = "grade"
holdout = 0.2
terms = [
  "power(lot)", "bands(built, 1950, 1990)", "months_ago()",
  { term = "category(grade)", order = "rising", levels = ["3", "4", "5", "6", "7", "8"] },
  { term = "lookup(style, 'Ranch', 1, 'Split', 2, 'Colonial', 3)", least = 0, most = 9 },
]
edits = [
  { edit = "correct", column = "lot", parcel = "1", old = "1", new = "2" },
  { edit = "fill", column = "lot", value = "9", by = "nbhd", values = { N11 = "8" } },
  { edit = "compute", column = "size", expression = "living_area + lot" },
]
screens = [
  { rule = "resales", months = 6 },
  { rule = "dates", first = 2023-02-01, last = 2025-01-01 },
  { rule = "outliers", measure = "per-unit", column = "size", multiple = 3, by = "style" },
  { rule = "sales", sales = [{ parcel = "5-4", date = 2023-02-01, price = 1 }] },
]
time = { method = "regression", shape = "yearly", by = "style", columns = ["living_area"] }
"""
_MANY_SETTINGS = b"""
header_row = 1
separator = ","
decimal = "point"
starts_with = "0"
number_in = "lot"
layout = [{ name = "pid", start = 1, end = 7 }, { name = "lot", start = 9, end = 12 }]
names = { pid = "parcel" }
types = { lot = "number" }
"""
_PRINTED = b"""Made-up sales, 2024

Parcel,Sale date,Sale price,Acres,Pool
="0012",1/31/2024,"$1,200.50",0.25,Y
="0013",15-Feb-24,(300),1.5e2,N
0014,20240301,N/A,12%,
Total,,"$900.50",,
"""


def stored(name):
    return (STORED / name).read_bytes()


@cache
def sales(rows=240):
    lines = stored("made-up-sales.csv").splitlines()[: rows + 1]
    return read_table(b"\n".join([*lines, b"9,,,0,0,,,,,,,", b"8,x,x,-1,1e300,x,x,x,x,99,999,1"]))


_ATOMS = (
    *("lot", "sold", "nbhd", "grade", "built", "[living_area]", "nothing", "0", "1", "2.5"),
    *("1e308", "1e-320", "9" * 20, "''", "'N11'", "'2024-01-31'", "'²'"),
)


def expressions():
    atoms = st.sampled_from(_ATOMS)
    signs = st.sampled_from(["+", "-", "*", "/", "^", "=", "<>", "<", ">=", "and", "or"])
    names = st.sampled_from([name for name in [*BUILTINS, *TERM_FUNCTIONS] if name[0].isalpha()])

    def compound(part):
        argument = part | st.builds("{}={}".format, st.sampled_from(["by", "base", "merge"]), part)
        return st.one_of(
            st.builds("({} {} {})".format, part, signs, part),
            st.builds("{}({})".format, names, st.lists(argument, max_size=4).map(", ".join)),
            st.builds("{}({})".format, names, st.lists(part, max_size=3).map(", ".join)),
            st.builds("({} in ({}, {}))".format, part, part, part),
            st.builds("(-{})".format, part),
        )

    valid = st.recursive(atoms, compound, max_leaves=8).map(str.encode)
    return valid | valid.flatmap(mutated_bytes)


def use_expression(content):
    text = content.decode(errors="replace")
    node = parse_syntax(text)
    assert parse_syntax(unparse(node)) == node
    evaluator = Evaluator(sales(12), parse_expression("sold"), 20_000.0)
    shape = parse_term(text)
    for flag in evaluate_term(shape, evaluator).flags:
        flag.row_messages()
    evaluator.levels(shape.nodes[0])


def _toml_files(*contents):
    def written(data):
        try:
            return tomli_w.dumps(data).encode()
        except (TypeError, UnicodeError):  # TOML has no null
            return repr(data).encode()

    files = st.sampled_from(contents)
    data = files.map(lambda content: tomllib.loads(content.decode()))
    return data.flatmap(mutated_json).map(written) | files.flatmap(mutated_bytes)


def specifications():
    return _toml_files(_MANY_KEYS, _MANY_KEYS, *(stored(f"{form}.toml") for form in FORMS))


def use_specification(content):
    spec = read_specification(content)
    assert read_specification(spec.as_toml().encode()).terms == spec.terms
    table = read_table(stored("made-up-sales.csv"))
    written = dump_model(calibrate(table, spec).model)
    try:
        load_model(written)
    except AppraisalError as error:
        raise AssertionError("a fit wrote a model that does not load") from error


def settings():
    return _toml_files(stored("layout.toml"), _MANY_SETTINGS)


def use_settings(content):
    if b"fields" in content:
        read_layout(content).describe()
    else:
        profile_table(read_table(stored("made-up-parcels.csv"), read_settings(content)))


@st.composite
def _with_mutated_comparables(draw):
    data, part = json.loads(stored("market.json")), draw(st.sampled_from(["sales", "cells"]))
    content = base64.urlsafe_b64decode(data["bank"][part])
    content = draw(mutated_bytes(content) | mutated_parquet(content))
    data["bank"][part] = base64.urlsafe_b64encode(content).decode()
    return data


def models():
    data = st.sampled_from([*FORMS, "market"]).map(lambda form: json.loads(stored(f"{form}.json")))
    mutated = st.integers(0, 7).flatmap(
        lambda n: _with_mutated_comparables() if n == 7 else data.flatmap(mutated_json)
    )
    return mutated.map(lambda model: json.dumps(model).encode())


def use_model(content):
    model = load_model(content)
    model.equation()
    for at_sale_date in (False, True):
        values = value(model, sales(20), at_sale_date)
        assert ((values.value > 0).fillna(False) == (values.status != "unvalued")).all()


@cache
def table_files():
    frame = houses(6).assign(sold=lambda frame: frame.sold.dt.date)
    xlsx = io.BytesIO()
    frame.to_excel(xlsx, index=False, engine="xlsxwriter")
    with tempfile.TemporaryDirectory() as folder:
        sav = Path(folder, "file.sav")
        dbf = Path(folder, "file.dbf")
        pyreadstat.write_sav(frame, sav, row_compress=True)
        with shapefile.DbfWriter(dbf) as writer:
            for name, kind in zip(frame, "CDNNNNCN", strict=True):
                writer.field(name, kind, 12)
            for row in frame.itertuples(index=False):
                writer.record(*row)
        typed = {"sav": sav.read_bytes(), "dbf": dbf.read_bytes()}
    text = frame.to_csv(index=False)
    return typed | {
        "csv": text.encode(),
        "european": frame.to_csv(index=False, sep=";", decimal=",").encode("utf-16"),
        "fixed": b"pid" + frame.to_string(index=False).encode(),
        "printed": _PRINTED,
        "zip": make_zip({"sales.csv": text}),
        "xlsx": xlsx.getvalue(),
        "packed": frame.to_parquet(compression="zstd", data_page_version="2.0"),
        "parquet": frame.to_parquet(compression=None),
    }


def tables():
    files = table_files()
    return st.one_of(*map(mutated_bytes, files.values()), mutated_zip(files["xlsx"]))


def use_table(content):
    table = read_table(content, _FIXED if content.startswith(b"pid ") else None)
    profile_table(table)
    store_table(table, io.BytesIO())
    write_clean_csv(table, io.BytesIO())


@st.composite
def _with_mutated_contents(draw):
    """Damage a backup's contents, and update its checksums as a forger would."""
    members = read_zip(stored("office.backup"))
    manifest = json.loads(members["manifest.json"])
    if draw(st.booleans()):
        return tamper_with_backup(stored("office.backup"), draw(mutated_json(manifest)))
    name = draw(st.sampled_from([n for n in members if n.startswith("tables/") and members[n]]))
    first, *rest = members[name].splitlines()
    first = json.dumps(draw(mutated_json(json.loads(first)))).encode()
    return tamper_with_backup(stored("office.backup"), **{name: b"\n".join([first, *rest])})


def backups():
    return mutated_bytes(stored("office.backup")) | _with_mutated_contents()


def use_backup(content):
    verify_backup(io.BytesIO(content))


TARGETS = {
    "expression": (expressions, use_expression),
    "specification": (specifications, use_specification),
    "settings": (settings, use_settings),
    "model": (models, use_model),
    "table": (tables, use_table),
    "backup": (backups, use_backup),
}
