import json
import subprocess
import sys

import pandas as pd
import pytest

from models_app.cli.main import main
from tests.support.real_data import real_data_path
from tests.support.tables import fit, houses


@pytest.fixture
def appraisal(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    houses().to_csv("sales.csv", index=False)
    (tmp_path / "spec.toml").write_text(
        fit(houses(), "area", "age(built)").model.specification.as_toml()
    )

    def run(words, *more):
        code = main([*words.split(), *map(str, more)])
        return (code, *capsys.readouterr())

    return run


RAW = "pin;price;sold;pool\n007;$1,200.50;1/31/24;Y\n008;NULL;2/1/24;N\n"


def test_inspect_reports_each_columns_type_and_blanks(appraisal, tmp_path):
    (tmp_path / "raw.txt").write_text(RAW)
    code, out, _ = appraisal("inspect raw.txt --json")
    report = json.loads(out)
    assert (code, report["rows"]) == (0, 2)
    assert [(c["name"], c["type"], c["missing"]) for c in report["columns"]] == [
        ("pin", "text", 0),
        ("price", "number", 1),
        ("sold", "date", 0),
        ("pool", "boolean", 0),
    ]
    assert "2 rows, 4 columns" in appraisal("inspect raw.txt")[1]


def test_inspect_writes_a_clean_copy(appraisal, tmp_path):
    (tmp_path / "raw.txt").write_text(RAW)
    appraisal("inspect raw.txt --out clean.csv")
    first_row = pd.read_csv("clean.csv", dtype=str).loc[0]
    assert first_row.tolist() == ["007", "1200.5", "2024-01-31", "Y"]


def test_fit_prints_the_documented_keys(appraisal):
    fitted = json.loads(appraisal("fit sales.csv --spec spec.toml --json")[1])
    assert {"n", "r2", "adj_r2", "see", "cov", "f"} <= fitted.keys()
    assert [c["name"] for c in fitted["coefficients"]] == ["(Constant)", "area", "age(built)"]
    assert fitted["coefficients"][0]["vif"] is None
    assert f"{fitted['adj_r2']:.6f}" in appraisal("fit sales.csv --spec spec.toml")[1]


def test_value_writes_the_documented_columns(appraisal):
    appraisal("fit sales.csv --spec spec.toml --out model")
    code, out, err = appraisal("value model sales.csv --out values.csv --at-sale-date")
    assert (code, out, err[:21]) == (0, "", "120 parcels: 120 ok, ")
    assert list(pd.read_csv("values.csv")) == ["pid", "value", "low", "high", "status", "reason"]


def test_fit_value_and_ratio_agree_with_one_another(appraisal):
    fitted = json.loads(appraisal("fit sales.csv --spec spec.toml --out model --json")[1])
    appraisal("value model sales.csv --out values.csv --at-sale-date")
    pd.read_csv("values.csv", dtype={"pid": str}).merge(houses()).to_csv("both.csv")
    study = json.loads(appraisal("ratio both.csv --value value --price price --by nbhd --json")[1])
    ratios = {key: study[key] for key in fitted["ratios"]}
    assert ratios == pytest.approx(fitted["ratios"], abs=1e-4)
    sizes = [(group["group"], group["n"]) for group in study["groups"]]
    assert sizes == [("East", 24), ("North", 72), ("South", 24)]
    assert f"{study['median']:.3f}" in appraisal("ratio both.csv --value value --price price")[1]


def test_fit_gives_the_diagnostics_when_asked(appraisal):
    fitted = json.loads(appraisal("fit sales.csv --spec spec.toml --json --diagnostics")[1])
    assert (fitted["findings"][-1]["kind"], fitted["cross_validated"]["n"]) == ("verdict", 120)
    label = fitted["suggestions"][0]["change"]["label"]
    assert "grade" in label
    assert label in appraisal("fit sales.csv --spec spec.toml --diagnostics")[1]


def test_fit_gives_a_forecast_when_asked(appraisal, tmp_path):
    spec = 'price = "price"\nmethod = "backward"\nterms = ["lag(price, 4)"]'
    (tmp_path / "lag.toml").write_text(spec)
    fitted = json.loads(appraisal("fit sales.csv --spec lag.toml --json --forecast 3")[1])
    assert [period["ahead"] for period in fitted["forecast"]] == [1, 2, 3]


def test_ratio_on_cook_says_what_it_left_out(appraisal):
    cook = real_data_path("cook/cook_sales_assessed.csv")
    _, out, err = appraisal("ratio --value ASSESSED_VALUE --price SALE_PRICE --json", cook)
    study = json.loads(out)
    assert study["n"] + sum(omission["count"] for omission in study["omissions"]) == 346_164
    assert (round(study["median"], 3), "ASSESSED_VALUE is blank" in err) == (0.924, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("inspect nothing.csv", "nothing.csv: No such file"),
        ("inspect spec.toml", "not a table"),
        ("inspect dates.csv", '--date-order "month-first" or --date-order "day-first"'),
        ("inspect sales.csv --out sales.csv", "would overwrite the input"),
        ("inspect sales.csv --out no/where.csv", "does not exist"),
        ("fit sales.csv --spec sales.csv", "not valid TOML"),
        ("fit dates.csv --spec spec.toml --out out", 'no column "pid"'),
        ("value sales.csv sales.csv --out out", "not a model"),
        ("ratio sales.csv --value valu --price price", 'no column "valu"'),
        ("worker", "needs REDIS_URL"),
    ],
)
def test_a_refusal_is_one_line_on_standard_error_and_writes_nothing(
    appraisal, tmp_path, words, message
):
    (tmp_path / "dates.csv").write_text("a,sold\n1,01/02/2020\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    code, out, err = appraisal(words)
    assert (code, out, err.count("\n"), message in err) == (1, "", 1, True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_sample_files_fit_and_the_file_commands_never_load_django(tmp_path):
    script = (
        "import sys; from models_app.cli.main import main;"
        "assert main(['sample', '.']) == 0;"
        "assert main(['fit', 'made-up-sales.csv', '--spec', 'made-up-model-9.toml']) == 0;"
        "assert not {'django', 'celery'} & set(sys.modules)"
    )
    assert b"lot_area ^ 0.75" in subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path
    )


@pytest.mark.parametrize(
    "words",
    [
        "fit sales.csv --spec spec.toml",
        "value model.json sales.csv --out values.csv",
        "inspect sales.csv",
        "ratio sales.csv --value price --price price",
        "sample county --parcels 50 --sales 20",
    ],
)
def test_a_long_command_shows_progress_only_on_a_terminal_and_then_wipes_it(
    appraisal, words, monkeypatch
):
    appraisal("fit sales.csv --spec spec.toml --out model.json")
    code, out, logged = appraisal(words)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    *same, shown = appraisal(words)
    *_, wiped, remarks = shown.split("\r")
    assert (code, "\r" in logged, same) == (0, False, [code, out])
    assert (shown.startswith("\r  0% "), wiped.strip(), remarks) == (True, "", logged)
