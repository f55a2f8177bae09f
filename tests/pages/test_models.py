import html
import json
import re
import tomllib

import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from appraisal.approaches.model_file import load_model
from appraisal.formula.syntax import parse_syntax
from appraisal.tables.frames import as_table
from models_app.modeling.forms.term_choices import choices_for
from models_app.models import Dataset, Project, Roll, Run
from tests.support.office import COLUMN_ROLES
from tests.support.tables import houses

VERSION = {"format_version": 2}


@pytest.mark.parametrize(
    ("text", "use"),
    [
        ("[area]", "value"),
        ("category(nbhd, base='East')", "category"),
        ("category(coalesce(nbhd, 'None'), base=-1)", "category"),
        ("coalesce(lot, 0)^-0.5", "power"),
        ("rate(area, by=grade)", "rate"),
        ("age(built)", "age"),
        ("lot > 0", "present"),
        ("category(nbhd, merge=5)", "category"),
        ("power(lot)", "best"),
        ("curve(area)", "curve"),
        ("bands(area, 1000, 2000.5)", "bands"),
        ("lookup(nbhd, 'East', 1.2, 'North', -1)", "lookup"),
        ("area * grade", "times"),
        ("area * 2", "expression"),
        ("lag(price, 2)", "lag"),
        ("lot > 5", "expression"),
        ("ln(area) ^ 2", "expression"),
        ("category(area > 1000)", "expression"),
        ("rate(ln(area), by=grade)", "expression"),
        ("no_such_column", "expression"),
    ],
)
def test_a_term_means_the_same_after_passing_through_the_pickers(text, use):
    choices = choices_for(text, as_table(houses()))
    assert (choices.use, parse_syntax(choices.text())) == (use, parse_syntax(text))


def test_a_column_with_blanks_offers_a_fill(office):
    sales = houses()
    sales.loc[:4, "lot"] = None
    office.add_dataset(sales)
    row = office.post("models/new/term/", office.builder_data(add="lot")).context["row"]
    assert (row.preview.excluded_count, row.offers_fill) == (5, True)


def test_an_error_that_only_quotes_the_word_blank_offers_no_fill(office):
    typed = {"0-use": "value", "0-column": "lot is blank"}
    row = office.post("models/new/term/?key=0", office.builder_data(**typed)).context["row"]
    assert row.error
    assert not row.offers_fill


def test_a_fill_keeps_the_sales_with_blanks(office):
    sales = houses()
    sales.loc[:4, "lot"] = None
    office.add_dataset(sales)
    filled = office.make_run("", **{"0-use": "value", "0-column": "lot", "0-fill": "8000"})
    assert (filled.specification.terms, filled.results.summary.n) == (("coalesce(lot, 8000)",), 120)


@pytest.mark.parametrize(
    ("terms", "more", "message"),
    [
        ([], {}, "no terms"),
        (["area +"], {}, "ends too soon"),
        (["aera"], {}, 'Did you mean "area"'),
        (["area"], {"keep": "area > 3480"}, "Too few sales"),
        (["area"], {"price": "prize"}, 'no column "prize"'),
        (["area"], {"valuation_date": "soon"}, "Enter a valid date"),
    ],
)
def test_a_model_that_cannot_run_is_not_queued_and_keeps_what_was_typed(
    office, terms, more, message
):
    text = html.unescape(
        office.post("models/new/", office.builder_data(*terms, name="Mine", **more)).text
    )
    assert message in text
    assert all(f'value="{typed}"' in text for typed in ["Mine", *terms, *more.values()])
    assert not Run.objects.exists()


def test_an_uploaded_specification_downloads_the_same(office):
    toml = (
        'name = "N"\nform = "additive"\nid = ["pid", "grade"]\nprice = "price"\nlatitude = "lot"\n'
        'valuation_date = 2025-01-01\nconstant = false\nterms = ["area / 2"]\n'
    )
    upload = office.builder_data(action="", toml=SimpleUploadedFile("a.toml", toml.encode()))
    form = office.post("models/new/", upload).context["form"]
    shown = {name: form[name].value() for name in form.fields if form[name].value()}
    data = office.builder_data(form.rows[0].text, action="download", date="", constant="") | shown
    downloaded = office.post("models/new/", data).text
    assert tomllib.loads(downloaded) == tomllib.loads(toml) | VERSION | project_columns()


def test_a_bad_upload_leaves_the_builder_as_it_was(office):
    data = office.builder_data("area * 7", action="", toml=SimpleUploadedFile("a.toml", b"terms ="))
    context = office.post("models/new/", data).context
    assert [message.level_tag for message in context["messages"]] == ["error"]
    assert [row.text for row in context["form"].rows] == ["area * 7"]


def test_the_comparison_says_what_changed_and_when_figures_do_not_compare(office):
    first = office.make_run("area")
    office.make_run("area", "lot", keep="grade > 1", **{"from": first.pk})
    third = office.make_run("area", "grade", **{"from": first.pk})
    _, second_row, third_row = office.get("models/").context["rows"]
    assert (second_row["is_comparable"], second_row["gain"]) == (False, None)
    assert (third_row["before"], third_row["changes"].added) == (first, ["grade"])
    assert third_row["gain"] == third.results.summary.adj_r2 - first.results.summary.adj_r2


def test_the_comparison_shows_the_coefficients_of_the_checked_models(office):
    first, _, third = (office.make_run(term) for term in ("area", "lot", "grade"))
    assert office.get("models/", model=[1, 3]).context["compared"] == [first, third]


def test_a_run_shows_its_fitted_rates_in_its_equation(office):
    run = office.make_run("area", "category(nbhd)")
    assert f"+ ${run.results.coefficients[1].b:,.2f}" in office.get(run.get_absolute_url()).text


def test_a_runs_name_stays_text(office):
    page = office.get(office.make_run("area", name="<script>x</script>").get_absolute_url())
    assert "&lt;script&gt;x" in page.text
    assert "<script>x" not in page.text


def test_a_run_gives_its_sales_its_model_and_its_specification(office):
    run = office.make_run("area", "category(nbhd)")
    address = run.get_absolute_url()
    assert office.get(address + "sales.csv").getvalue().count(b"\n") == 121
    model = load_model(office.get(address + "model.json").getvalue())
    assert model.specification == run.specification
    toml = office.get(address + "specification.toml").text
    assert tomllib.loads(toml) == run.specification_data | VERSION


def test_a_runs_ratios_are_grouped_by_neighborhood(office):
    office.make_run("area", "category(nbhd)")
    groups = office.get("ratios/groups/").context["blocks"][-1].table
    assert [name.text for name, *_ in groups.rows] == ["East", "North", "South"]


def test_the_api_gives_the_same_figures(office):
    run = office.make_run("area")
    (project,) = office.get("/api/projects").json()
    assert office.get(f"/api/projects/{project['id']}").json()["runs"][0]["job"]["status"] == "done"
    results = office.get(f"/api/projects/{project['id']}/runs/{run.pk}").json()["results"]
    assert results["summary"]["adj_r2"] == run.results.summary.adj_r2
    assert results["coefficients"][0]["vif"] is None


def test_the_sample_county_comes_with_nine_models_and_says_that_it_is_made_up(office):
    office.post("/projects/sample/")
    office.run_jobs()
    project = Project.objects.get(is_sample=True)
    assert [run.number for run in project.classes.first().runs.all()] == list(range(1, 10))
    assert "made up" in office.get(f"{project.get_absolute_url()}lesson/").text


EVERYTHING = """name = "All"
form = "multiplicative"
id = "pid"
price = "price / area"
date = "sold"
method = "stepwise"
enter_p = 0.01
weight = "1 / lot"
robust = true
errors = "robust"
level = "total"
group_by = "nbhd"
holdout = 0.2
terms = [
  { term = "ln(area)", force = true, singly = true, least = -1.0, most = 0.5 },
  { term = "category(grade, base=2, merge=3)", order = "rising", levels = ["1", "2", "3"] },
  { term = "bands(built, 1950, 1990)", fixed = { "1: under 1950" = 0.95 }, part = "land" },
  "curve(lot, 9000)",
]
"""


def as_posted(page):
    """What a browser would send from the builder as it is shown."""
    data = {"term": []}
    for attributes in re.findall(r"<input([^>]*)>", page):
        attribute = dict(re.findall(r'(\w+)="([^"]*)"', attributes))
        if "name" in attribute and (
            attribute.get("type") not in ("checkbox", "file") or " checked" in attributes
        ):
            value = html.unescape(
                attribute.get("value", "on" if attribute.get("type") == "checkbox" else "")
            )
            data[attribute["name"]] = (
                [*data["term"], value] if attribute["name"] == "term" else value
            )
    for name, options in re.findall(r'<select[^>]*name="([^"]*)"[^>]*>(.*?)</select>', page, re.S):
        data[name] = html.unescape("".join(re.findall(r'value="([^"]*)" selected', options)))
    return data | dict(re.findall(r'<textarea name="(\w+)"[^>]*>\s*(.*?)</textarea>', page, re.S))


def project_columns():
    return {"columns": Dataset.objects.get().dictionary_data["columns"]}


def uploaded_to_the_builder(office, toml):
    upload = office.builder_data(action="", toml=SimpleUploadedFile("a.toml", toml.encode()))
    return as_posted(office.post("models/new/", upload).text)


def test_every_setting_passes_through_the_builder(office):
    office.add_dataset(houses(600))
    data = uploaded_to_the_builder(office, EVERYTHING) | {"action": "download"}
    downloaded = office.post("models/new/", data).text
    assert tomllib.loads(downloaded) == tomllib.loads(EVERYTHING) | VERSION | project_columns()


def test_every_page_shows_a_run_with_every_setting(office):
    office.add_dataset(houses(600), latitude="built", longitude="lot")
    office.post("models/new/", uploaded_to_the_builder(office, EVERYTHING) | {"action": "run"})
    office.run_jobs()
    address = Run.objects.get(number=1).get_absolute_url()
    page = office.get(address, group="East")
    assert page.context["group"].name == "East"
    for table in ("steps", "excluded", "held-out", "group-models", "coefficients"):
        assert f'id="{table}"' in page.text
    for term in range(5):
        assert office.get(address + "diagnostics/", term=term).context["against"]
    assert office.get(address + "stability/").context["refits"]
    assert all(change.gain > 0 for change in office.get(address + "next/").context["suggestions"])


@pytest.mark.parametrize(
    ("offered_by", "terms"),
    [
        ("finding", ("area", "category(grade, merge=5)")),
        ("suggestion", ("area", "grade", "lot_sf")),
    ],
)
def test_one_click_runs_the_model_that_is_offered(office, offered_by, terms):
    office.add_dataset(houses().rename(columns={"lot": "lot_sf"}))
    run = office.make_run("area", "grade")
    changes = [finding.fix for finding in run.findings if finding.fix]
    if offered_by == "suggestion":
        suggestions = office.get(run.get_absolute_url() + "next/").context["suggestions"]
        changes = [suggestion.change for suggestion in suggestions]
    (change,) = [change for change in changes if tuple(change.specification["terms"]) == terms]
    office.post(run.get_absolute_url() + "follow/", {"change": change.label})
    office.run_jobs()
    next_run = Run.objects.latest("id")
    assert (next_run.name, next_run.parent) == (change.label.replace("lot_sf", "Lot size"), run)
    assert next_run.specification.terms == terms


def test_the_comparison_measures_a_gain_in_held_out_cod_against_noise(office):
    office.make_run("area", "grade")
    office.make_run("area", "grade", "lot")
    difference = office.get("models/").context["rows"][1]["difference"]
    assert difference.cod < -2 * difference.se


def test_an_influential_sale_is_excluded_from_the_list(office):
    sales = houses()
    sales.loc[7, "price"] *= 5
    office.add_dataset(sales)
    address = office.make_run("area").get_absolute_url()
    first = office.get(address + "diagnostics/").context["influential"][0]
    assert re.fullmatch(r"[A-Z][a-z]{2} [1-9]\d?, \d{4}", first["date"])
    page = office.post(address + "exclude/", {"row": first["row"], "reason": "A typo"})
    assert (first["parcel"], len(page.context["form"].sales)) == ("000007", 119)


def run_time_series(office):
    series = houses(60).assign(sold=pd.date_range("2015-01-01", periods=60, freq="QS"))
    office.add_dataset(series)
    return series, office.make_run("", **{"0-use": "lag", "0-column": "price"})


def test_a_time_series_shows_its_forecast(office):
    _, run = run_time_series(office)
    assert len(office.get(run.get_absolute_url()).context["forecast"]) == 12


def test_a_time_series_makes_no_roll(office):
    series, run = run_time_series(office)
    parcels = office.add_dataset(series, "parcels")
    page = office.post("values/", {"run": run.pk, "dataset": parcels.pk})
    assert page.context["form"].non_field_errors()
    assert not Roll.objects.exists()


def test_the_projects_dictionary_is_not_an_uploaded_specifications_own_decision(office):
    toml = office.make_run("area").specification.as_toml()
    data = uploaded_to_the_builder(office, toml)
    assert "columns" not in data["others"]
    assert "own_decisions" not in data


def test_the_builder_carries_only_the_definitions_that_differ_from_the_projects(office):
    toml = office.make_run("area").specification.as_toml()
    toml = toml.replace('name = "area"', 'name = "area"\nlabel = "Heated"')
    data = uploaded_to_the_builder(office, toml)
    assert [column["name"] for column in json.loads(data["others"])["columns"]] == ["area"]
    office.post("models/new/", data | {"action": "run"})
    dictionary = Run.objects.latest("id").specification.dictionary
    assert (dictionary.label("area"), dictionary.roles.price) == ("Heated", "price")


def test_a_changed_dictionary_is_one_line_in_the_comparison(office):
    first = office.make_run("area")
    office.post(first.dataset.get_absolute_url(), COLUMN_ROLES | {"neighborhood": "grade"})
    office.make_run("area", **{"from": first.pk})
    (line,) = office.get("models/").context["rows"][1]["changes"].settings
    assert line.startswith("Data dictionary: changed for ")
    assert "Grade" in line
