"""`appraisal ratio`."""

import json

import openpyxl
import pandas as pd
import pytest

from models_app.cli.main import main
from tests.support.ratios import simulate_town

TOWN = simulate_town()


@pytest.fixture
def ratio(tmp_path, monkeypatch, capsys):
    """Run the command on the town, and return its exit code, output and error output."""
    monkeypatch.chdir(tmp_path)
    TOWN.assign(year=TOWN.sold.dt.year).to_csv("town.csv", index=False)

    def run(options=""):
        code = main(f"ratio town.csv --value assessed --price price {options}".split())
        return code, *capsys.readouterr()

    return run


def test_json_has_the_statistics_with_intervals_and_verdicts(ratio):
    study = json.loads(ratio("--json")[1])
    assert study["median"] == pytest.approx((TOWN.assessed / TOWN.price).median())
    assert study["intervals"]["cod"][0] < study["cod"] < study["intervals"]["cod"][1]
    assert (study["verdict"], study["untrimmed"], study["n"]) == ("meets", None, 600)


def test_json_keeps_the_released_keys_of_chasing_tests_and_omissions(ratio):
    study = json.loads(ratio("--json --keep price>100000")[1])
    assert list(study["chasing"][0]) == ["test", "rule", "found", "evidence"]
    assert list(study["omissions"][0]) == ["reason", "count", "first_rows"]


def test_json_has_the_groups_and_the_earlier_values(ratio):
    study = json.loads(ratio("--json --by nbhd --before prior_value")[1])
    assert [group["group"] for group in study["groups"]] == ["East", "North", "South"]
    assert study["before"]["verdicts"]["median"] == "fails"


def test_a_custom_range_and_the_legal_level_decide_the_verdicts(ratio):
    verdicts = json.loads(ratio("--json --range cod=1:5 --level 80")[1])["verdicts"]
    assert (verdicts["cod"], verdicts["median"]) == ("fails", "fails")


def test_a_trimmed_study_has_the_untrimmed_statistics_too(ratio):
    study = json.loads(ratio("--json --trim 1.5")[1])
    assert study["n"] < study["untrimmed"]["n"] == 600


def test_prices_are_adjusted_for_time_in_the_list_of_sales(ratio):
    code, out, _ = ratio("--id pid --date year --monthly-rate 1 --as-of 2024-07-01 --out s.csv")
    assert code == 0
    assert "Prices are adjusted to July 1, 2024" in out
    sales = pd.read_csv("s.csv", dtype={"Parcel": str})
    assert set((sales["Adjusted price"] / sales.Price).round(4)) == {1, 1.1268}
    assert sales.Parcel[0] == "000000"


def test_the_report_and_its_workbook_are_written(ratio, tmp_path):
    assert ratio("--date year --period year --report r.html --workbook t.xlsx")[0] == 0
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
def test_bad_input_is_refused_with_one_message(ratio, options, message):
    code, out, err = ratio(options)
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert message in err
