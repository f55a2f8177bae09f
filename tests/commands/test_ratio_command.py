"""`appraisal ratio`."""

import json
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from models_app.cli.main import main
from tests.support.ratios import plant_multi_parcel_deeds, simulate_town

TOWN = simulate_town()


@pytest.fixture
def ratio(tmp_path, monkeypatch, capsys):
    """Run the command on the town, and return its exit code, output and error output."""
    monkeypatch.chdir(tmp_path)

    def run(options="", town=TOWN):
        year = {"year": town.sold.dt.year} if "sold" in town else {}
        town.assign(**year).to_csv("town.csv", index=False)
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
        ("--trim-logs", "need --trim"),
        ("--trim nan", "1 to 10 interquartile"),
        ("--trim 3 --trim-cap 50", "1 to 10 percent"),
        ("--level 0.4", "in percent"),
        ("--class shops", "The property classes are"),
        ("--report town.csv", "overwrite"),
        ("--spec s.toml --report s.toml", "overwrite"),
        ("--bands nbhd", "not a number"),
        ("--before nbhd", '"East" in nbhd is not a number'),
        ("--keep price<0", "No row meets"),
    ],
)
def test_bad_input_is_refused_with_one_message(ratio, options, message):
    code, out, err = ratio(options)
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert message in err


def test_an_option_that_needs_a_date_takes_the_dictionarys_and_says_so(ratio):
    _, out, err = ratio("--json --trend")
    assert json.loads(out)["cod"] == json.loads(ratio("--json --trend --date sold")[1])["cod"]
    assert "The sale date is sold." in err


def test_an_option_that_needs_a_date_is_refused_if_the_file_has_none(ratio):
    code, _, err = ratio("--trend", TOWN.drop(columns="sold"))
    assert code == 1
    assert "Add --date" in err


@pytest.mark.parametrize("options", ["", "--id pid", "--id pid --date sold"])
def test_multi_parcel_deeds_are_left_out_and_named(ratio, options):
    _, out, err = ratio(f"--json {options}", plant_multi_parcel_deeds(TOWN, 40))
    study = json.loads(out)
    assert study["prb"] == json.loads(ratio("--json", TOWN[40:])[1])["prb"]
    assert [(item["count"], item["first_rows"][0]) for item in study["omissions"]] == [(40, 2)]
    assert "000000, 000001, 000002 and 37 more" in err
    assert "--no-default-screens" in err


def test_sales_kept_on_request_come_with_the_figures_without_them(ratio):
    town = plant_multi_parcel_deeds(TOWN, 40)
    kept = json.loads(ratio("--json --no-default-screens", town)[1])
    assert (kept["n"], kept["omissions"], kept["doubtful"][0]["count"]) == (600, [], 40)
    screened = json.loads(ratio("--json", town)[1])
    assert kept["without_doubtful"]["cod"] == pytest.approx(screened["cod"])


def test_sales_after_the_valuation_date_are_named_and_stay(ratio):
    study = json.loads(ratio("--json --as-of 2024-12-01")[1])
    assert study["n"] == 600
    assert [item["count"] for item in study["doubtful"]] == [sum(TOWN.sold > "2024-12-01")]


def test_a_dictionary_names_a_deed_that_could_not_be_guessed(ratio):
    town = plant_multi_parcel_deeds(TOWN, 40).rename(columns={"deed": "zq"})
    Path("d.toml").write_text('[[columns]]\nname = "zq"\nmeaning = "deed"\n')
    assert json.loads(ratio("--json", town)[1])["n"] == 600
    assert json.loads(ratio("--json --dictionary d.toml", town)[1])["n"] == 560


def test_labels_are_printed_but_the_json_keeps_the_codes(ratio):
    column = 'name = "nbhd"\nmeaning = "neighborhood"\nlabel = "Area"\nlevels = {East = "Docks"}'
    Path("d.toml").write_text(f"[[columns]]\n{column}\n")
    text = ratio("--by nbhd --dictionary d.toml")[1]
    assert "\nArea " in text
    assert "\nEast Docks " in text
    study = json.loads(ratio("--json --by nbhd --dictionary d.toml")[1])
    assert study["groups"][0]["group"] == "East"


def test_unknown_sizes_form_no_band_and_are_named(ratio):
    town = TOWN.assign(living_area=TOWN.living_area.mask(TOWN.index < 20, 0))
    _, out, err = ratio("--json --bands living_area", town)
    groups = json.loads(out)["groups"]
    assert (groups[-1]["group"], groups[-1]["n"]) == ("(blank)", 20)
    assert "living_area is taken as unknown where it is 0" in err


def test_a_numbered_code_can_still_be_cut_into_bands(ratio):
    study = json.loads(ratio("--json --bands nbhd", TOWN.assign(nbhd=TOWN.index % 20 + 1))[1])
    assert study["groups"][0]["group"] == "1 to 2"


def test_a_condition_can_still_choose_the_sales_with_no_size(ratio):
    town = TOWN.assign(living_area=TOWN.living_area.mask(TOWN.index < 20, 0))
    assert json.loads(ratio("--json --keep living_area=0", town)[1])["n"] == 20


SPECIFICATION = """
id = "pid"
price = "price"
date = "sold"
keep = "nbhd <> 'East'"
terms = ["living_area"]

[[screens]]
rule = "outliers"
measure = "ratio"
column = "assessed"
multiple = 1
"""


def test_a_specifications_screens_apply_with_the_untrimmed_figures_beside_them(ratio):
    Path("s.toml").write_text(SPECIFICATION)
    study = json.loads(ratio("--json --spec s.toml --keep price>200000 --by nbhd")[1])
    whole = json.loads(ratio("--json --by nbhd", TOWN.query("nbhd != 'East' and price > 2e5"))[1])
    assert study["cod"] < study["untrimmed"]["cod"] == pytest.approx(whole["cod"])
    untrimmed = [group["untrimmed"]["cod"] for group in study["groups"]]
    assert untrimmed == pytest.approx([group["cod"] for group in whole["groups"]])


def test_the_text_gives_the_untrimmed_cod_after_a_specifications_outlier_rule(ratio):
    Path("s.toml").write_text(SPECIFICATION)
    whole = json.loads(ratio("--json", TOWN.query("nbhd != 'East'"))[1])
    assert f"and {whole['cod']:.2f} untrimmed" in ratio("--spec s.toml")[1]
