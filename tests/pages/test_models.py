import html
import tomllib

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from appraisal.formula.syntax import parse
from appraisal.tables.frames import as_table
from models_app.forms.recipes import recipe_of
from models_app.models import Project, Run
from tests.support.tables import houses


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
    assert tomllib.loads(office.post("models/new/", data).text) == tomllib.loads(toml)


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
    assert f"${run.results.coefficients[1].b:,.2f}</dt>" in text
    assert ("compared with North" in text, "<script>x" in text) == (True, False)
    assert office.get(address + "sales.csv").getvalue().count(b"\n") == 121
    assert b'"format_version":1' in office.get(address + "model.json").getvalue()
    assert tomllib.loads(office.get(address + "specification.toml").text) == run.specification_data
    assert [name for name, *_ in office.get("ratios/").context["groups"]] == [
        "East",
        "North",
        "South",
    ]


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
