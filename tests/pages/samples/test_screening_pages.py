import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from appraisal.approaches.forms import calibrate
from appraisal.specification import read_specification
from models_app.models import Decision
from models_app.samples.forms.screens import SCREEN_FORMS
from tests.support.tables import houses

# For each kind of screen: its form's data, and how many of the 120 sales it excludes.
RULES = {
    "codes": ({"column": "grade", "valid": ["1", "2"]}, 30),
    "dates": ({"last": "2023-12-31"}, (houses().sold > "2023-12-31").sum()),
    "prices": ({"least": "200000"}, (houses().price < 200_000).sum()),
    "duplicates": ({}, 0),
    "multi-parcel": ({"deed": "pid", "deed_2": "lot"}, 0),
    "resales": ({"months": "6"}, 0),
    "built-after": ({"column": "built"}, 0),
    "outliers": ({"measure": "price", "method": "sd", "multiple": "9"}, 0),
    "range": ({"column": "grade", "least": "2"}, 30),
    "condition": ({"keep": "nbhd <> 'East'"}, 24),
    "sales": ({"parcel": "000003"}, 1),
}


def rule_data(rule):
    return {"rule": rule, "shown": rule} | RULES[rule][0]


def add_rule(office, rule, reason="Why"):
    return office.post("screening/", rule_data(rule) | {"reason": reason})


@pytest.mark.parametrize("rule", SCREEN_FORMS)
def test_a_rules_form_previews_its_effect_without_recording_it(office, rule):
    office.add_dataset()
    assert office.post("screening/rule/", {"rule": rule}).context["form"].rule == rule
    assert (
        office.post("screening/rule/", rule_data(rule)).context["form"].excluded_count
        == RULES[rule][1]
    )
    assert not Decision.objects.exists()


@pytest.mark.parametrize("rule", SCREEN_FORMS)
def test_a_rule_excludes_and_lists_its_rows_and_can_be_undone_and_restored(office, rule):
    office.add_dataset()
    count = RULES[rule][1]
    assert add_rule(office, rule).context["remaining"] == 120 - count
    pk = Decision.objects.get().pk
    assert office.get(f"screening/{pk}/").context["page_obj"].paginator.count == count
    assert office.post(f"decisions/{pk}/").context["remaining"] == 120
    assert Decision.objects.get().undone_by.username == "appraiser"
    assert office.post(f"decisions/{pk}/", {"restore": ""}).context["remaining"] == 120 - count


def test_a_rule_needs_a_reason(office):
    office.add_dataset()
    for rule in SCREEN_FORMS:
        assert add_rule(office, rule, reason="").context["form"].has_error("reason", "required")
    assert not Decision.objects.exists()


def test_a_reason_is_shown_escaped_with_its_author(office):
    office.add_dataset()
    assert "&lt;i&gt;Why · appraiser" in add_rule(office, "codes", reason="<i>Why").text


@pytest.fixture
def suggestion_keys(office):
    """Suggestions to exclude three nominal prices, and one duplicate, of 121 sales."""
    sales = houses()
    sales.loc[:2, "price"] = [1, 100, 1]
    sales.loc[120] = sales.loc[9]
    office.add_dataset(sales)
    return [suggestion.key for suggestion in office.get("screening/").context["suggestions"]]


def test_suggestions_are_counted_but_not_applied(office, suggestion_keys):
    context = office.get("screening/").context
    assert [suggestion.count for suggestion in context["suggestions"]] == [3, 1]
    assert context["remaining"] == 121


def test_one_suggestion_can_be_applied(office, suggestion_keys):
    data = {"suggested": suggestion_keys, "only": suggestion_keys[1]}
    assert office.post("screening/accept/", data).context["remaining"] == 120


def test_all_suggestions_can_be_applied(office, suggestion_keys):
    page = office.post("screening/accept/", {"suggested": suggestion_keys})
    assert page.context["remaining"] == 117


def test_a_rule_that_a_new_file_breaks_is_reported_and_can_be_undone(office):
    office.add_dataset()
    add_rule(office, "codes")
    office.add_dataset(houses().drop(columns="grade"))
    assert office.get("explore/").templates[0].name == "empty/no_sample.html"
    undo_path = f"decisions/{Decision.objects.get().pk}/"
    assert undo_path in office.get("screening/").text
    office.post(undo_path)
    assert len(office.get("explore/").context["sales"]) == 120


@pytest.fixture
def run(office):
    """A run with a screen, an edit and a time adjustment, all of which were then undone."""
    office.add_dataset()
    add_rule(office, "codes")
    edit = {"compute-name_": "acres", "compute-expression": "lot / 43560", "compute-reason": "x"}
    office.post("audit/", edit)
    office.post(
        "time/", {"method": "regression", "shape": "yearly", "columns": ["area"], "adopt": ""}
    )
    run = office.make_run("area", "acres")
    for decision in Decision.objects.all():
        office.post(f"decisions/{decision.pk}/")
    return run


def download_specification(office, run):
    return office.get(run.get_absolute_url() + "specification.toml").content


def test_a_runs_specification_reproduces_it_from_the_file(office, run):
    results = calibrate(houses(), read_specification(download_specification(office, run))).results
    assert (results.summary.n, results.summary.see) == (90, run.results.summary.see)


def test_a_later_run_does_not_use_undone_decisions(office, run):
    later = office.make_run("area")
    assert later.results.summary.n == 120
    assert later.specification.time is None
    assert "Time adjustment: none" in office.get("models/").text


def test_an_uploaded_specification_keeps_its_own_decisions_through_refinement(office, run):
    file = SimpleUploadedFile("a.toml", download_specification(office, run))
    form = office.post("models/new/", office.builder_data(action="", toml=file)).context["form"]
    copy = office.make_run("area", "acres", others=form["others"].value(), own_decisions="on")
    assert copy.results.summary.see == run.results.summary.see
    assert len(office.get("models/new/", **{"from": copy.pk}).context["form"].sales) == 90
    selection = {"row": copy.sales()["row"][:2].tolist(), "reason": "Odd"}
    office.post(copy.get_absolute_url() + "exclude/", selection)
    office.run_jobs()
    assert office.project.runs.last().results.summary.n == 88
