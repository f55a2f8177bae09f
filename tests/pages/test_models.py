import html
import re
import tomllib

import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from appraisal.formula.syntax import parse
from appraisal.tables.frames import as_table
from models_app.modeling.forms.recipes import recipe_of
from models_app.models import Project, Run
from tests.support.tables import houses

STAMP = {"format_version": 1}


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
    recipe = recipe_of(text, as_table(houses()))
    assert (recipe.use, parse(recipe.text())) == (use, parse(text))


def test_a_column_with_blanks_offers_a_fill(office):
    sales = houses()
    sales.loc[:4, "lot"] = None
    office.dataset(sales)
    row = office.post("models/new/term/", office.builder_data(add="lot")).text
    assert ("Leaves out 5 sales: lot is blank" in row, "If blank" in row) == (True, True)
    filled = office.run("", **{"0-use": "value", "0-column": "lot", "0-fill": "8000"})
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
    assert tomllib.loads(office.post("models/new/", data).text) == tomllib.loads(toml) | STAMP


def test_a_bad_upload_leaves_the_builder_as_it_was(office):
    data = office.builder_data("area * 7", action="", toml=SimpleUploadedFile("a.toml", b"terms ="))
    text = office.post("models/new/", data).text
    assert ("a.toml was not loaded" in text, 'value="area * 7"' in text) == (True, True)


def test_the_comparison_says_what_changed_and_when_figures_do_not_compare(office):
    first = office.run("area")
    office.run("area", "lot", keep="grade > 1", **{"from": first.pk})
    third = office.run("area", "grade", **{"from": first.pk})
    _, second_row, third_row = office.get("models/").context["rows"]
    assert (second_row["alike"], second_row["gain"]) == (False, None)
    assert (third_row["before"], third_row["changes"].added) == (first, ["grade"])
    assert third_row["gain"] == third.results.summary.adj_r2 - first.results.summary.adj_r2
    assert office.get("models/", model=[1, 3]).context["shown"] == [first, third]


def test_a_run_shows_its_equation_and_gives_its_files(office):
    run = office.run("area", "category(nbhd)", name="<script>x</script>")
    address = run.get_absolute_url()
    text = office.get(address).text
    assert f"+ ${run.results.coefficients[1].b:,.2f}</dt>" in text
    assert ("compared with North" in text, "<script>x" in text) == (True, False)
    assert office.get(address + "sales.csv").getvalue().count(b"\n") == 121
    assert b'"format_version":1' in office.get(address + "model.json").getvalue()
    assert (
        tomllib.loads(office.get(address + "specification.toml").text)
        == run.specification_data | STAMP
    )
    groups = office.get("ratios/groups/").context["blocks"][-1].table
    assert [name.text for name, *_ in groups.rows] == ["East", "North", "South"]


def test_the_api_gives_the_same_figures(office):
    run = office.run("area")
    (project,) = office.get("/api/projects").json()
    assert office.get(f"/api/projects/{project['id']}").json()["runs"][0]["job"]["status"] == "done"
    results = office.get(f"/api/projects/{project['id']}/runs/{run.pk}").json()["results"]
    assert results["summary"]["adj_r2"] == run.results.summary.adj_r2
    assert results["coefficients"][0]["vif"] is None


def test_the_sample_county_comes_with_nine_models_and_says_that_it_is_made_up(office):
    office.post("/projects/sample/")
    office.work()
    project = Project.objects.get(is_sample=True)
    assert [run.number for run in project.runs.order_by("id")] == list(range(1, 10))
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
        found = dict(re.findall(r'(\w+)="([^"]*)"', attributes))
        if "name" in found and (
            found.get("type") not in ("checkbox", "file") or " checked" in attributes
        ):
            given = html.unescape(
                found.get("value", "on" if found.get("type") == "checkbox" else "")
            )
            data[found["name"]] = [*data["term"], given] if found["name"] == "term" else given
    for name, options in re.findall(r'<select[^>]*name="([^"]*)"[^>]*>(.*?)</select>', page, re.S):
        data[name] = html.unescape("".join(re.findall(r'value="([^"]*)" selected', options)))
    return data | dict(re.findall(r'<textarea name="(\w+)"[^>]*>\s*(.*?)</textarea>', page, re.S))


def test_every_setting_passes_through_the_builder_and_every_page_shows_the_run(office):
    office.dataset(houses(600), latitude="built", longitude="lot")
    upload = office.builder_data(action="", toml=SimpleUploadedFile("a.toml", EVERYTHING.encode()))
    shown = as_posted(office.post("models/new/", upload).text)
    assert (
        tomllib.loads(office.post("models/new/", shown | {"action": "download"}).text)
        == tomllib.loads(EVERYTHING) | STAMP
    )
    office.post("models/new/", shown | {"action": "run"})
    office.work()
    address = Run.objects.get(number=1).get_absolute_url()
    text = office.get(address, group="East").text
    for words in (
        "The equation for East",
        "Stepwise selection",
        "Excluded variables",
        "The latest sales",
        "Chow",
    ):
        assert words in text
    for term in range(5):
        assert "Moran" in office.get(address + "diagnostics/", term=term).text
    assert "most influential" in office.get(address + "stability/").text
    assert all(each.gain > 0 for each in office.get(address + "next/").context["suggestions"])


def test_a_findings_fix_and_a_suggestion_each_make_the_next_model_in_one_click(office):
    run = office.run("area", "grade")
    assert "grade is a code, but is used as a number" in office.get(run.get_absolute_url()).text
    for change, terms in (
        ("Use grade as binaries", ("area", "category(grade, merge=5)")),
        ("Add lot", ("area", "grade", "lot")),
    ):
        office.post(run.get_absolute_url() + "follow/", {"change": change})
        office.work()
        made = Run.objects.latest("id")
        assert (made.name, made.parent, made.specification.terms) == (change, run, terms)
    assert office.get("models/").context["rows"][2]["difference"].verdict == "Better, beyond noise"


def test_an_influential_sale_is_excluded_from_the_list(office):
    sales = houses()
    sales.loc[7, "price"] *= 5
    office.dataset(sales)
    address = office.run("area").get_absolute_url()
    first = office.get(address + "diagnostics/").context["influential"][0]
    page = office.post(address + "exclude/", {"row": first["row"], "reason": "A typing slip"})
    assert (first["parcel"], len(page.context["form"].sales)) == ("000007", 119)


def test_a_time_series_shows_its_forecast_and_makes_no_roll(office):
    series = houses(60).assign(sold=pd.date_range("2015-01-01", periods=60, freq="QS"))
    office.dataset(series)
    run = office.run("", **{"0-use": "lag", "0-column": "price"})
    assert len(office.get(run.get_absolute_url()).context["forecast"]) == 12
    parcels = office.dataset(series, "parcels")
    assert (
        "Its page has the forecast"
        in office.post("values/", {"run": run.pk, "dataset": parcels.pk}).text
    )
