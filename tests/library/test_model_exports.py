"""The exported model, run by SQLite, PostgreSQL and LibreOffice, against the roll."""

import io
import re
import sqlite3
import subprocess
import zipfile
from contextlib import closing
from dataclasses import replace
from functools import cache

import numpy as np
import openpyxl
import pandas as pd
import psycopg
import pytest
from hypothesis import given, strategies as st

from appraisal.approaches.forms import calibrate
from appraisal.dictionary.definitions import ColumnDefinition
from appraisal.dictionary.meanings import Meaning, Unit
from appraisal.dictionary.roles import Roles
from appraisal.errors import AppraisalError
from appraisal.exports import sql
from appraisal.exports.dialect import SqlDialect
from appraisal.exports.model_export import ModelExportOptions, export_model
from appraisal.exports.model_inputs import ExportInputs
from appraisal.exports.translation import ExpressionTranslator
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.functions import parse_expression
from appraisal.preparation.edits import MarketAreaColumn
from appraisal.roll.office_rules import RoundingTier
from appraisal.serialization import to_data
from appraisal.specification import read_specification
from appraisal.tables.frames import as_table
from appraisal.tables.readers.files import read_table
from appraisal.valuation.estimator import ParcelEstimator
from tests.support.compose import ComposeServices, find_program
from tests.support.market import TERMS, fit_market, town
from tests.support.real_data import real_data_path, real_spec_path
from tests.support.rolls import InMemoryRoll
from tests.support.tables import fit, houses, houses_and_vacant_lots

STYLE = 'style"; --\n=1'
STYLES = ["O'Neil", "=1+1", "A*", "Ab", "École"]
BASIC_TERMS = ("area", "lot ^ 0.75", "age(built)", "category(nbhd)", "pool")
EDITS = [
    {"edit": "recode", "column": "fires", "levels": {"No dat": "0", "many": ""}},
    {"edit": "fill", "column": "lot", "value": "9000", "by": "nbhd", "values": {"East": "5000"}},
    {"edit": "recode", "column": "nbhd", "levels": {"South": "East"}},
    {"edit": "fill", "column": "nbhd", "value": "North"},
    {"edit": "compute", "column": "size", "expression": "if(area > 2000, 'large', 'small')"},
    {"edit": "compute", "column": "cover", "expression": "round(area / lot, 2)"},
]
MODELS = {
    "additive": (
        ("rate(area, by=grade)", *BASIC_TERMS[1:], f"category([{STYLE}], merge=2)", "months_ago()"),
        {},
    ),
    "expressions": (
        (
            "curve(area, 1500, 2500)",
            "bands(built, 1950, 1990)",
            "sqrt(coalesce(lot, 8000)) * (nbhd in ('East', 'South') or not pool)",
            "lookup(grade, 1, 0.9, 2, 1, 3, 1.3) * min(area, 3000)",
            "(year(sold) - built > 50 and grade <> 2) / 3",
            "rate(if(grade = 1, 0, 1) * pool, by=grade)",
        ),
        {},
    ),
    "edited": (
        ("area", "fires", "lot", "category(nbhd)", "category(size)", "cover"),
        {"edits": EDITS},
    ),
    "parts of texts": (
        (
            "area",
            "category(page)",
            "left(nbhd, 1) = 'n'",
            "mid(built, 3, 1)",
            "right(nbhd, 2) = 'st'",
        ),
        {
            "edits": [
                *EDITS[2:4],
                {"edit": "compute", "column": "page", "expression": "right(pid, 1)"},
            ]
        },
    ),
    "multiplicative": (
        ("ln(area)", "built", "rate(ln(lot), by=grade)", "category(nbhd)", "pool"),
        {"form": "multiplicative"},
    ),
    "hybrid": (BASIC_TERMS, {"form": "hybrid"}),
    "per foot": (BASIC_TERMS[1:], {"price": "price / area", "constant": False}),
    "root": (BASIC_TERMS, {"price": "sqrt(price)"}),
    "grouped": (("area", "category(grade)", "pool"), {"group_by": "nbhd"}),
}
MARKETS = ("surface", "areas")
# The sales have square feet. The parcels have acres, other names, padding and markers.
SALES_COLUMNS = (
    ColumnDefinition(name="area", meaning=Meaning.LIVING_AREA, maximum=20_000, unknown=("9999",)),
    ColumnDefinition(name="lot", meaning=Meaning.LOT_SIZE, minimum=10, zero_for=("102",)),
    ColumnDefinition(name="use", meaning=Meaning.PROPERTY_CLASS),
    ColumnDefinition(name="grade", meaning=Meaning.GRADE, is_code=True, unknown=("9",)),
)
PARCEL_COLUMNS = (
    ColumnDefinition(name="SFLA", meaning=Meaning.LIVING_AREA, is_code=False, unknown=("UNK",)),
    ColumnDefinition(
        name="LAND",
        meaning=Meaning.LOT_SIZE,
        unit=Unit.ACRES,
        minimum=0.0001,
        unknown=("99",),
        zero_for=("102",),
    ),
    ColumnDefinition(name="LUC", meaning=Meaning.PROPERTY_CLASS, is_code=True),
    ColumnDefinition(name="nbhd", meaning=Meaning.NEIGHBORHOOD, unknown=("?",)),
)
DESCRIBED = {
    "converted": (("area", "lot", "age(built)", "category(grade)", "category(nbhd)"), []),
    "converted and edited": (
        ("area", "lot", "isblank(built)", "category(grade)", "category(nbhd)"),
        [
            {"edit": "recode", "column": "area", "levels": {"9999": "1200", "UNK": "1300"}},
            {"edit": "recode", "column": "lot", "levels": {"99": "7000"}},
            {"edit": "fill", "column": "lot", "value": "9000"},
            {"edit": "fill", "column": "grade", "value": "2"},
            {"edit": "fill", "column": "nbhd", "value": "North"},
        ],
    ),
}
ALL_MODELS = [*MODELS, *DESCRIBED, *MARKETS, "ames", "hybrid with vacant lots"]
RULES = {
    "tiers": (RoundingTier(0, 10), RoundingTier(300_000, 500)),
    "minimum": 150_000,
    "assessment_level": 0.35,
}


def made_up_houses(size, seed):
    random = np.random.default_rng(seed)
    picks = {"pool": ["Y", "N", "N"], STYLE: STYLES, "fires": ["0", "1", "2", "No dat"]}
    return houses(size, seed).assign(
        **{n: random.choice(cells, size) for n, cells in picks.items()}
    )


def described_roll(terms, edits):
    columns = [to_data(column) for column in SALES_COLUMNS]
    sales = houses(400).assign(use=np.resize([101, 101, 102], 400))
    sales.loc[::7, "built"] = 0
    model = fit(sales, *terms, columns=columns, edits=edits).model
    parcels = houses(300, 1).assign(use=101, lot=lambda frame: (frame.lot / 43_560).round(4))
    parcels = parcels.astype(object).assign(area=lambda frame: frame.area.map("{:06.0f}".format))
    odd_cells = [("area", "000000"), ("area", "009999"), ("area", "UNK"), ("area", "050000")]
    odd_cells += [("lot", 0), ("lot", 99), ("lot", -1), ("lot", 0.0002), ("lot", None)]
    odd_cells += [("built", 1196), ("grade", 9), ("nbhd", "?")]
    for row, (column, cell) in enumerate(odd_cells):
        parcels.loc[row, column] = cell
    parcels.loc[20:22, ["use", "lot"]] = [[102, 0], [102, -1], [102, 0.5]]
    parcels = parcels.rename(columns={"area": "SFLA", "lot": "LAND", "use": "LUC"})
    parcels = read_table(parcels.to_csv(index=False).encode())
    return InMemoryRoll(model, parcels, columns=PARCEL_COLUMNS, **RULES)


@cache
def roll_for(name):
    if name in DESCRIBED:
        return described_roll(*DESCRIBED[name])
    if name == "ames":
        parcels = read_table(real_data_path("ames/ames.csv"))
        model = calibrate(parcels, read_specification(real_spec_path("ames-9").read_bytes())).model
        return InMemoryRoll(model, parcels, roles=Roles(id=("PID",)), **RULES)
    if name == "hybrid with vacant lots":
        sales = houses_and_vacant_lots(200)
        terms = ("rate(living_area, by=grade)", "lot_area", "age(year_built)", "category(nbhd)")
        model = fit(sales, *terms, form="hybrid").model
        sales.loc[1, "living_area"] = 0  # of a house, so it is unknown
        return InMemoryRoll(model, sales[:60], **RULES)
    if name in MARKETS:
        sales = town(900).assign(pool=lambda f: f.built % 4 == 0)
        parcels = town(60, 1).assign(pool=lambda f: f.built % 4 == 0)
        sales["price"] *= (sales.living_area / 1600) ** (
            (sales.grade - 5) / 9 + (sales["style"] == "Split") / 3
        )
        parcels = parcels.astype(object)
        odd_cells = [("living_area", None), ("living_area", 90_000), ("grade", 12), ("grade", None)]
        odd_cells += [
            ("condition", "Odd"),
            ("style", "Dome"),
            ("style", None),
            ("lat", None),
            ("nbhd", "New"),
        ]
        for row, (column, cell) in enumerate(odd_cells):
            parcels.loc[row, column] = cell
        terms = TERMS[:7] if name == "surface" else TERMS[:6]
        model = fit_market(sales, *terms, "pool", location=name).model
        assert model.two_way_tables
        return InMemoryRoll(model, parcels, **RULES)
    terms, settings = MODELS[name]
    sales, parcels = made_up_houses(400, 0), made_up_houses(60, 1).astype(object)
    sales.loc[sales.nbhd == "East", "grade"] = sales.grade.clip(upper=2)
    odd_cells = [("area", None), ("area", -90_000), ("lot", None), ("lot", 0), ("lot", -4)]
    odd_cells += [("nbhd", None), ("nbhd", "New"), ("nbhd", " NORTH. "), ("built", 0), ("grade", 9)]
    odd_cells += [("pool", None), ("pool", "yes"), (STYLE, "*"), ("fires", "many"), ("grade", None)]
    for row, (column, cell) in enumerate(odd_cells):
        parcels.loc[row, column] = cell
    parcels.columns = sales.columns = [" ".join(column.split()) for column in sales]
    terms = [term.replace("\n", " ") for term in terms]
    return InMemoryRoll(fit(sales, *terms, **settings).model, parcels.drop(columns="sold"), **RULES)


def export_zip(draft, kind, **options):
    title = "Made-up\nDROP TABLE parcels;"
    summary = export_model(
        draft.roll, ModelExportOptions(kind=kind, **options), title, file := io.BytesIO()
    )
    return zipfile.ZipFile(file), summary


@pytest.fixture(scope="module")
def postgres(tmp_path_factory):
    with ComposeServices(tmp_path_factory.mktemp("postgres")) as compose:
        compose.postgres()
        environment = compose.services["postgres"]["environment"]
        login = {name: environment[f"POSTGRES_{name.upper()}"] for name in ("user", "password")}
        place = {
            "host": "127.0.0.1",
            "port": compose.ports["5432"],
            "dbname": environment["POSTGRES_DB"],
        }
        with psycopg.connect(**login, **place, autocommit=True) as connection:
            yield connection


def run_exported_sql(database, archive, draft):
    """On a table made as the query's own comments describe it."""
    query = archive.read("model.sql").decode()
    kinds = dict(re.findall(r"^--   (.*): (number|text)$", query, re.M))
    kinds = {draft.roll.plan.roles.id[0]: "text"} | kinds
    parcels = draft.roll.parcels()
    if "locations.csv" in archive.namelist():
        supplied = read_table(archive.read("locations.csv"))
        parcels = parcels.with_columns([supplied.column(name) for name in supplied.names[1:]])
    columns = [
        parcels.column(name).text.to_pylist()
        if kind == "text"
        else [n if n == n else None for n in parcels.column(name).values.tolist()]
        for name, kind in kinds.items()
    ]
    types = {"text": "TEXT", "number": "NUMERIC"}
    named = ['"' + name.replace('"', '""') + f'" {types[kind]}' for name, kind in kinds.items()]
    mark = "?" if isinstance(database, sqlite3.Connection) else "%s"
    database.execute("DROP TABLE IF EXISTS parcels")
    database.execute(f"CREATE TABLE parcels ({', '.join(named)})")
    insert = f"INSERT INTO parcels VALUES ({', '.join([mark] * len(kinds))})"
    database.cursor().executemany(insert, list(zip(*columns, strict=True)))
    return pd.DataFrame(database.execute(query).fetchall()).set_index(0).astype(float)


@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
@pytest.mark.parametrize("name", ALL_MODELS)
def test_the_sql_matches_the_roll_to_the_dollar(request, name, engine):
    draft = roll_for(name)
    archive, summary = export_zip(draft, "sql")
    with closing(sqlite3.connect(":memory:")) as sqlite:
        database = sqlite if engine == "sqlite" else request.getfixturevalue("postgres")
        actual = run_exported_sql(database, archive, draft)
    expected = draft.frame.set_index("parcel")[["model_value", "value", "assessed"]]
    np.testing.assert_array_equal(actual.loc[expected.index], expected)
    assert (summary.matching, summary.reasons) == (len(expected), {})
    min_unvalued = 0 if name in MARKETS else 1
    assert min_unvalued <= expected.value.isna().sum() < 15


@pytest.fixture(scope="module")
def recalculated(tmp_path_factory):
    """One run of LibreOffice for all, and for a copy in which a rate and a cell were changed."""
    folder, soffice = tmp_path_factory.mktemp("workbooks"), find_program("soffice")
    for name in ALL_MODELS:
        (folder / f"{name}.xlsx").write_bytes(
            export_zip(roll_for(name), "workbook")[0].read("model.xlsx")
        )
    changed = openpyxl.load_workbook(folder / "edited.xlsx")
    changed["Rates"]["C2"].value += 1000
    changed["Parcels"]["B30"].value += 100
    changed.save(folder / "changed.xlsx")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = [soffice, profile, "--headless", "--convert-to", "xlsx", "--outdir", folder / "out"]
    subprocess.run([*command, *folder.glob("*.xlsx")], check=True, capture_output=True, timeout=300)

    def read(name):
        path = folder / "out" / f"{name}.xlsx"
        sheets = pd.read_excel(
            path, None, dtype={"Parcel": str}, na_values="unvalued", engine="openpyxl"
        )
        return pd.concat(s for s in sheets.values() if "Parcel" in s and len(s)).set_index("Parcel")

    return read


@pytest.mark.parametrize("name", ALL_MODELS)
def test_the_recalculated_workbook_matches_the_roll_to_the_dollar(recalculated, name):
    expected = roll_for(name).frame.set_index("parcel")[["model_value", "value", "assessed"]]
    actual = recalculated(name).loc[expected.index]
    np.testing.assert_array_equal(actual[["Model value", "Value", "Assessed"]], expected)
    assert set(actual["Difference from the roll"]) == {0}


def test_the_workbooks_values_follow_its_rates_and_cells(recalculated):
    change = (
        recalculated("changed")["Model value"] - recalculated("edited")["Model value"]
    ).dropna()
    assert set(change.drop("000028")) == {1000}
    assert change["000028"] > 5000


def test_rounded_rates_give_what_the_reconciliation_says_when_applied_by_hand():
    parcels = houses()
    model = fit(parcels, "ln(area)", "built", "category(nbhd)", form="multiplicative").model
    draft = InMemoryRoll(model, parcels)
    draft.override("value", [1], 5_000)
    archive, summary = export_zip(draft, "rates", dollar_places=-2, factor_places=3)
    rates = pd.read_csv(archive.open("rates.csv"))
    start, area, built = rates[:3].itertuples()
    size, year = (float(re.search(r"[÷−] (\d+)", rate.Use)[1]) for rate in (area, built))
    steps = (
        pd.read_excel(archive.open("rates.xlsx"), "How to apply", engine="openpyxl")
        .iloc[:, 0]
        .str.cat()
    )
    by_hand = (
        start.Rate
        * (parcels.area / size) ** area.Rate
        * built.Rate ** (parcels.built - year)
        * parcels.nbhd.map(rates[3:].set_index("Level").Rate)
        * float(re.search(r"level of (\d+(\.\d+)?)|$", steps)[1] or 1)
    )
    lines = pd.read_csv(archive.open("reconciliation.csv"))
    assert start.Rate % 100 == 0
    assert lines["exported value"].tolist() == by_hand.round().tolist()
    assert lines.difference.tolist() == (by_hand.round() - draft.frame.value).tolist()
    assert summary.reasons.keys() == {"An appraiser's override", "The rates are rounded"}
    assert summary.reasons["The rates are rounded"][1] < 0.02 * draft.frame.value.max()


def test_the_rate_tables_state_each_columns_unit_and_what_is_unknown():
    archive, _ = export_zip(roll_for("converted"), "rates")
    columns = pd.read_csv(archive.open("columns.csv")).set_index("Column")
    assert columns.loc["lot"].tolist()[:4] == ["sq ft", "LAND", "acres", 43_560]
    assert columns.loc["area", "Unknown if"] == '"UNK"; under 10 sq ft; over 20000 sq ft; "9999"'
    assert "0 and 1 are real where the property class is one of 102" in columns.loc["lot"].iloc[-1]
    assert "Columns" in openpyxl.load_workbook(archive.open("rates.xlsx")).sheetnames


def test_the_sql_says_which_unit_it_takes():
    query = export_zip(roll_for("converted"), "sql")[0].read("model.sql").decode()
    assert "-- LAND is in acres." in query


def test_the_sql_of_parcels_with_no_id_gives_their_row_numbers():
    parcels = houses(30, 1).drop(columns="pid")
    draft = InMemoryRoll(fit(houses(), "area").model, parcels, roles=Roles())
    query = export_zip(draft, "sql")[0].read("model.sql").decode()
    with closing(sqlite3.connect(":memory:")) as database:
        parcels.assign(row=draft.frame.row).to_sql("parcels", database)
        values = {row: value for row, _, value in database.execute(query)}
    assert values == dict(zip(draft.frame.row, draft.frame.value, strict=True))


def test_a_market_models_rounded_tables_reconcile():
    draft = roll_for("areas")
    archive, summary = export_zip(draft, "rates", factor_places=4)
    rates = pd.read_csv(archive.open("rates.csv"), dtype=str)
    assert rates.Factor[2:].str.fullmatch(r"\d(\.\d{1,4})?").all()
    assert {"living_area", "Market area"} < set(rates.Table)
    assert summary.reasons.keys() == {"The rates are rounded"}
    assert summary.export_total == pytest.approx(draft.frame.value.sum(), rel=2e-4)


def test_a_market_model_with_comparables_is_refused():
    with pytest.raises(AppraisalError, match="Tables only"):
        export_zip(InMemoryRoll(fit_market(town(200)).model, town(5)), "sql")


@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        (None, "The roll used a typical sale's cell"),
        ("so it is valued as if", "The rates are rounded"),
    ],
)
def test_a_substituted_cell_is_recognized_by_its_flag_and_not_by_its_message(cell, reason):
    """A parcel of another class has a warning that quotes its cell."""
    sales = houses().assign(use="House")
    model = fit(sales, "area", "category(nbhd)").model
    model = replace(model, basis=replace(model.basis, property_classes={"use": ("House",)}))
    parcels = sales[:3].copy()
    parcels.loc[1, "use" if cell else "nbhd"] = cell
    draft = InMemoryRoll(model, parcels, typical={0: {"nbhd": "East"}}, if_blank="typical")
    archive, _ = export_zip(draft, "sql", dollar_places=-1)
    assert "so it is valued as if" in draft.frame.model_reason[1]
    assert pd.read_csv(archive.open("reconciliation.csv")).reason[1] == reason


def test_market_areas_that_a_regression_reads_are_supplied():
    areas, sales = roll_for("areas").roll.estimator.models[0].areas, town(600)
    edit = to_data(MarketAreaColumn(column="district", areas=areas))
    draft = InMemoryRoll(fit(sales, "living_area", "category(district)", edits=[edit]).model, sales)
    with closing(sqlite3.connect(":memory:")) as database:
        assert (
            run_exported_sql(database, export_zip(draft, "sql")[0], draft)[2].tolist()
            == draft.frame.value.tolist()
        )


LEAVES = st.sampled_from(
    [
        "a",
        "b",
        "yes",
        "2",
        "0",
        "0.5",
        "(t = 'x')",
        "(t in ('y', 'Z'))",
        "isblank(t)",
        "isnumber(a)",
        "(right(t, 3) = 'x')",
        "isblank(mid(t, 2, 1))",
    ]
)
OPERATORS = ["+", "-", "*", "/", "<", "<=", "=", "<>", "and", "or"]
SHAPES = [f"({{}} {operator} {{}})" for operator in OPERATORS]
SHAPES += ["ln({})", "sqrt({})", "abs({})", "round({}, 1)", "(-{})", "(not {})", "({} ^ 2)"]
SHAPES += ["({} ^ -0.5)", "min({}, {})", "max({}, {})", "coalesce({}, {})", "if({}, {}, {})"]
SHAPES += ["({} in (1, 2))", "(bands({}, 1, 3) = '2: 1 to under 3')"]
EXPRESSIONS = st.recursive(
    LEAVES,
    lambda inner: st.builds(str.format, st.sampled_from(SHAPES), inner, inner, inner),
    max_leaves=9,
)


@given(EXPRESSIONS)
def test_any_expression_gives_in_sql_what_it_gives_here(text):
    frame = pd.DataFrame(
        {
            "a": [1, 2, 0, -3, None, 2.5],
            "b": [2, None, 0, 1, 4, -0.25],
            "t": [*"xyz", None, "X", "w"],
        }
    ).assign(yes=["Y", "N", None, "Y", "N", "N"])
    try:
        node, parcels = parse_expression(text), as_table(frame)
    except AppraisalError:
        return  # a bare number beside "and"
    inputs = ExportInputs(ParcelEstimator(roll_for("hybrid").roll.estimator.models[0], ()), parcels)
    query = ExpressionTranslator(SqlDialect(), inputs, [], Evaluator(parcels)).number(node)
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("parcels", database)
        actual = np.array(database.execute(f"SELECT {query} FROM parcels").fetchall(), float)
    np.testing.assert_allclose(actual[:, 0], Evaluator(parcels).numbers(node), rtol=1e-12)


def test_a_sqlite_built_without_math_functions_still_reconciles(monkeypatch):
    class WithoutMath(sqlite3.Connection):
        def execute(self, query, *more):
            return super().execute(query.replace("LN(1)", "MISSING(1)"), *more)

    connect = sqlite3.connect
    monkeypatch.setattr(sql.sqlite3, "connect", lambda name: connect(name, factory=WithoutMath))
    assert export_zip(roll_for("multiplicative"), "sql")[1].matching == 60
