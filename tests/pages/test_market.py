import html
import re
import tomllib

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from models_app.models import Decision, Run
from tests.support.market import town

MARKUP = "<b>x</b>%{y}"


@pytest.fixture
def sales(office):
    frame = town(200).drop(columns="true").rename(columns={"nbhd": "zone_cd"})
    frame = frame.assign(worth=frame.price * 1.1, style=frame["style"].replace("Split", MARKUP))
    roles = {"latitude": "lat", "longitude": "lon", "prior_value": "worth"}
    return office.dataset(frame, neighborhood="zone_cd", **roles)


def latest(office):
    office.work()
    return Run.objects.latest("id")


def best(office):
    office.post("models/market/", {"action": "best"})
    return latest(office)


def posted(form, **changes):
    """What the browser would send for the builder as it is shown."""
    data = {name: form[name].value() for name in form.fields if form[name].value()}
    for at, row in enumerate(form.rows):
        data |= {f"{at}-{key}": text for key, text in vars(row.options).items()}
        data |= {f"{at}-use": "on"} if row.ticked else {}
    return data | {"term": [row.term for row in form.rows], "action": "run"} | changes


def test_one_click_uses_the_roles_and_the_characteristics_alone(office, sales):
    run = best(office)
    spec = run.specification
    assert spec.terms == ("living_area", "lot", "built", "grade", "condition", "style", "zone_cd")
    assert (spec.latitude, spec.id, run.number) == ("lat", ("pid",), 1)
    assert run.model.tables[6].variable.role == "neighborhood"
    pages = ["", "location/", "diagnostics/?term=5", "next/", "stability/"]
    tables = range(len(run.model.tables) + len(run.model.two_ways) + 1)
    for path in [*pages, *(f"tables/?table={at}" for at in tables)]:
        response = office.client.get(run.get_absolute_url() + path)
        assert response.status_code == 200 and b"<b>x" not in response.content, path
    for path in ("models/", "ratios/", "ratios/reports/mass-appraisal.html"):
        assert office.get(path).status_code == 200, path
    assert office.get(f"/api/projects/{office.project.pk}/runs/{run.pk}").json()["results"][
        "market"
    ]


def test_each_control_makes_the_next_model_and_refining_keeps_it(office, sales):
    run = best(office)
    for change in (
        {"table": 1, "order": "falling"},
        {"table": 5, "at": "Colonial", "factor": "1.10"},
        {"table": 2, "drop": ""},
        {"location": "surface"},
    ):
        office.post(run.get_absolute_url() + "control/", change)
        assert latest(office).parent == run
        run = latest(office)
    assert run.specification_data["terms"][:5] == [
        "living_area",
        {"term": "lot", "order": "falling"},
        "grade",
        "condition",
        {"term": "style", "fixed": {"Colonial": 1.1}},
    ]
    form = office.client.get(f"{office.url}models/new/?from={run.pk}", follow=True).context["form"]
    assert [row.term for row in form.rows if not row.ticked] == ["built", "pid", "worth"]
    download = office.post("models/market/", posted(form, action="download", name=run.name))
    assert tomllib.loads(download.content.decode()) == tomllib.loads(run.specification.as_toml())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"table": 5, "at": "Ranch", "factor": "dear"}, "must be a number"),
        ({"table": 0, "at": "big", "factor": "1.1"}, "fixed at numbers"),
        ({"table": 5, "at": "Colonial", "factor": "-3"}, "A factor is a multiplier"),
        ({"table": 0, "order": "sideways"}, "which way"),
    ],
)
def test_a_control_that_cannot_work_says_why_and_runs_nothing(office, sales, change, message):
    response = office.post(best(office).get_absolute_url() + "control/", change)
    assert message in response.text and Run.objects.count() == 1


def test_a_mistake_in_the_builder_keeps_what_was_typed(office, sales):
    data = posted(
        office.get("models/market/").context["form"], name="Mine", **{"5-fixed": "Ranch = lots"}
    )
    text = html.unescape(office.post("models/market/", data).text)
    assert '"lots" is not' in text and 'value="Ranch = lots"' in text and 'value="Mine"' in text
    assert not Run.objects.exists()


def test_it_learns_its_own_time_index_unless_told_to_use_the_projects(office, sales):
    office.post("time/", {"method": "rate", "rate": "0.5", "adopt": ""})
    assert Decision.objects.filter(kind="time").exists()
    own = best(office)
    office.post(own.get_absolute_url() + "control/", {"table": 2, "drop": ""})
    assert own.specification.time is latest(office).specification.time is None
    office.post(
        "models/market/", posted(office.get("models/market/").context["form"], project_time="on")
    )
    assert latest(office).specification.time.rate == 0.5


def test_market_areas_become_one_column_that_the_next_best_model_leaves_unticked(office, sales):
    run = best(office)
    for _ in range(2):
        office.post(run.get_absolute_url() + "areas/")
    assert [decision.step.column for decision in Decision.objects.all()] == ["Market area"]
    assert office.get("audit/").status_code == 200
    assert "[Market area]" not in best(office).specification.terms


def test_an_uploaded_specification_opens_in_the_market_builder(office, sales):
    toml = (
        b'form = "market"\nid = "pid"\nprice = "price"\nx = "lon"\ny = "lat"\nterms = ["ln(lot)"]'
    )
    form = office.post("models/new/", {"toml": SimpleUploadedFile("m.toml", toml)}).context["form"]
    office.post("models/market/", posted(form))
    spec = latest(office).specification
    assert (spec.form, spec.terms, spec.x, spec.date) == ("market", ("ln(lot)",), "lon", None)


def test_a_regression_has_no_market_pages(office):
    run = office.run("area")
    for path in ("tables/", "tables.xlsx", "location/"):
        assert office.get(run.get_absolute_url() + path).status_code == 404
    assert office.post(run.get_absolute_url() + "control/", {"drop": ""}).status_code == 404


def test_its_roll_is_studied_against_prices_brought_to_the_valuation_date(office, sales):
    parcels = office.dataset(
        town(200).drop(columns=["price", "sold"]).rename(columns={"nbhd": "zone_cd"}),
        "parcels",
        neighborhood="zone_cd",
    )
    page = office.get("ratios/", roll=office.roll(best(office), parcels).pk).text
    assert "Prices are adjusted to" in page and "The ratios fall" not in page
    assert re.search(r"Median ratio.*?>(0\.99|1\.00)\d<", page, re.S)


def test_one_click_says_what_it_left_out_and_what_the_parcels_file_lacks(office, sales):
    office.dataset(town(50).rename(columns={"living_area": "size"}), "parcels")
    text = office.post("models/market/", {"action": "best"}).text
    assert "has no living_area and zone_cd" in text
    assert "Not used: worth." in office.get(latest(office).get_absolute_url()).text
