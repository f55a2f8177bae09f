"""Every command says what the valuation date is, and where it came from."""

import json

import pandas as pd
import pytest

from models_app.cli.main import main
from tests.support.tables import houses, make_specification

FIT = "fit sales.csv --spec spec.toml --out model.json"
VALUE = "value model.json sales.csv --out values.csv"
RATIO = "ratio sales.csv --value worth --price price --date sold"
LATEST = houses().sold[1:].max()


@pytest.fixture
def appraisal(tmp_path, monkeypatch, capsys):
    """Run a command on sales with one mistyped year, and return its output and its remarks."""
    monkeypatch.chdir(tmp_path)
    sales = houses().eval("worth = area * 110")
    sales.loc[0, "sold"] = pd.Timestamp("2034-06-22")
    sales.to_csv("sales.csv", index=False)
    (tmp_path / "spec.toml").write_text(make_specification("area").as_toml())

    def run(words):
        assert main(words.split()) == 0
        return capsys.readouterr()

    run(FIT)
    return run


@pytest.mark.parametrize("command", [FIT, VALUE, f"{RATIO} --trend"])
def test_a_date_taken_from_the_latest_sale_is_printed_as_such(appraisal, command):
    line = f"Valuation date: {LATEST:%B} {LATEST.day}, 2024, the date of the latest sale."
    assert line in "".join(appraisal(command))
    data = json.loads(appraisal(f"{command} --json").out)
    assert data["valuation_date"] == f"{LATEST:%Y-%m-%d}"
    assert data["valuation_date_source"] == "latest sale"


@pytest.mark.parametrize("command", [FIT, VALUE, f"{RATIO} --trend --as-of 2025-01-01"])
def test_a_stated_date_is_printed(appraisal, tmp_path, command):
    spec = make_specification("area", valuation_date="2025-01-01")
    (tmp_path / "spec.toml").write_text(spec.as_toml())
    appraisal(FIT)
    assert "Valuation date: January 1, 2025." in "".join(appraisal(command))
    assert json.loads(appraisal(f"{command} --json").out)["valuation_date_source"] == "stated"


def test_a_study_of_unadjusted_prices_has_no_valuation_date(appraisal):
    assert json.loads(appraisal(f"{RATIO} --json").out)["valuation_date"] is None


def test_a_study_names_a_stray_and_lists_it_with_its_reason(appraisal):
    assert "June 22, 2034 in row 2" in appraisal(f"{RATIO} --out listed.csv").err
    assert pd.read_csv("listed.csv").iloc[0, -1] == "the sale date is far from all the others"
