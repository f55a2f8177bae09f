import json

import openpyxl
import pandas as pd
import pytest

from models_app.cli.main import main
from tests.support.ratios import town

STUDY = "ratio town.csv --value assessed --price price"


@pytest.fixture
def ratio(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    town().assign(year=lambda frame: frame.sold.dt.year).to_csv("town.csv", index=False)

    def run(options=""):
        code = main([*STUDY.split(), *options.split()])
        return code, *capsys.readouterr()

    return run


def test_json_has_plain_figures_with_intervals_and_verdicts(ratio):
    found, frame = json.loads(ratio("--json --by nbhd --before prior_value")[1]), town()
    assert found["median"] == pytest.approx((frame.assessed / frame.price).median())
    assert found["intervals"]["cod"][0] < found["cod"] < found["intervals"]["cod"][1]
    assert (found["verdict"], found["untrimmed"], found["n"]) == ("meets", None, 600)
    assert (found["before"]["verdicts"]["median"], len(found["groups"])) == ("fails", 3)
    strict = json.loads(ratio("--json --range cod=1:5 --trim 1.5 --level 80")[1])
    assert (strict["verdicts"]["cod"], strict["verdicts"]["median"]) == (
        "fails",
        "fails",
    )
    assert strict["n"] < strict["untrimmed"]["n"] == 600


def test_it_adjusts_for_time_and_writes_the_sales_the_report_and_its_tables(ratio, tmp_path):
    files = "--out s.csv --report r.html --workbook t.xlsx"
    code, out, _ = ratio(
        f"--id pid --date year --monthly-rate 1 --as-of 2024-07-01 --period year {files}"
    )
    assert (code, "Prices are adjusted to 1 July 2024 (1% a month)" in out) == (0, True)
    sales = pd.read_csv("s.csv", dtype={"Parcel": str})
    assert set((sales["Adjusted price"] / sales.Price).round(4)) == {1, 1.1268}
    assert sales.Parcel[0] == "000000"
    assert "Over- and under-valuation" in (tmp_path / "r.html").read_text("utf-8")
    assert openpyxl.load_workbook("t.xlsx")["Statistics by year of sale"]["A2"].value == "2023"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--trend", "Add --date"),
        ("--trim-logs", "need --trim"),
        ("--trim nan", "1 to 10 interquartile"),
        ("--trim 3 --trim-cap 50", "1 to 10 percent"),
        ("--level 0.4", "in percent"),
        ("--class shops", "The property classes are"),
        ("--report town.csv", "overwrite"),
        ("--bands nbhd", "not a number"),
        ("--before nbhd", '"East" in nbhd is not a number'),
        ("--keep price<0", "No row meets"),
    ],
)
def test_a_refusal_is_one_clear_message(ratio, options, message):
    code, out, err = ratio(options)
    assert (code, out, message in err, err.count("\n")) == (1, "", True, 1)
