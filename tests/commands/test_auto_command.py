"""`appraisal auto`."""

import json
import subprocess
import sys

import pandas as pd
import pytest

from appraisal import AppraisalError
from models_app.cli.main import main
from tests.support.five_classes import make_county
from tests.support.real_data import real_data_path

COMMAND = ["auto", "sales.csv", "parcels.csv", "--out", "out"]


@pytest.fixture
def county(tmp_path, monkeypatch):
    parcels, sales, _ = make_county(700)
    parcels.to_csv(tmp_path / "parcels.csv", index=False)
    sales.to_csv(tmp_path / "sales.csv", index=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_it_writes_the_values_and_prints_the_classes(county, capsys):
    assert main(COMMAND) == 0
    printed = capsys.readouterr().out
    assert "December 31, 2024" in printed and "Vacant land" in printed
    assert " ".join(pd.read_csv("out/values.csv").columns) == (
        "parcel_id class approach value land building low high status reason"
    )
    assert "Ratio study" in (county / "out/houses-ratio-study.html").read_text("utf-8")


def test_json_has_the_date_the_columns_and_the_classes(county, capsys):
    main([*COMMAND, "--json", "--valuation-date", "2024-07-01"])
    data = json.loads(capsys.readouterr().out)
    assert data["valuation_date"] == "2024-07-01"
    assert {"name": "living_area", "meaning": "living area", "used": True} in data["columns"]
    assert sum(item["parcels"] for item in data["classes"]) == 700
    assert 3 < data["classes"][0]["cod"] < 10


def test_its_specification_gives_the_same_values_through_fit_and_value(county):
    main(COMMAND)
    assert main(["fit", "out/joined-sales.csv", "--spec", "out/houses.toml", "--out", "m"]) == 0
    main(["value", "m", "parcels.csv", "--dictionary", "out/dictionary.toml", "--out", "v.csv"])
    values = pd.read_csv("out/values.csv")
    is_house = values["class"] == "Houses"
    assert pd.read_csv("v.csv")["value"][is_house].tolist() == values["value"][is_house].tolist()


def test_a_failure_leaves_an_earlier_folder_whole(county, monkeypatch):
    main(COMMAND)
    before = {path: path.read_bytes() for path in (county / "out").iterdir()}

    def fail(*arguments):
        raise AppraisalError("The report failed.")

    monkeypatch.setattr("appraisal.automatic.outputs.write_report_html", fail)
    assert main([*COMMAND, "--valuation-date", "2024-01-01"]) == 1
    assert {path: path.read_bytes() for path in (county / "out").iterdir()} == before


def test_it_does_not_overwrite_an_input(county, capsys):
    (county / "parcels.csv").rename(county / "values.csv")
    assert main(["auto", "sales.csv", "values.csv", "--out", "."]) == 1
    assert "overwrite" in capsys.readouterr().err


def test_it_starts_without_django():
    code = "import sys, models_app.cli.auto; assert 'django' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_southamptons_houses_are_modeled_and_its_stores_keep_their_values(tmp_path, capsys):
    file = real_data_path("massgis/southampton_assess.csv")
    main(["auto", str(file), "--out", str(tmp_path), "--json"])
    approaches = {c["name"]: c["approach"] for c in json.loads(capsys.readouterr().out)["classes"]}
    assert (approaches["Houses"], approaches["Commercial"]) == ("market model", "prior value")
