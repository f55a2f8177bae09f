"""The market model's builder, results pages and one-click changes."""

import re
import tomllib

import pytest
from django.contrib import messages
from django.core.files.uploadedfile import SimpleUploadedFile

from appraisal.approaches.market.variables import TableRole
from models_app.models import Decision, Run
from tests.support.market import town

MARKUP = "<b>x</b>%{y}"


@pytest.fixture
def sales(office):
    frame = town(200).drop(columns="true").rename(columns={"nbhd": "zone_cd", "lot": "lot_area"})
    frame = frame.assign(worth=frame.price * 1.1, style=frame["style"].replace("Split", MARKUP))
    roles = {"latitude": "lat", "longitude": "lon", "prior_value": "worth"}
    return office.add_dataset(frame, neighborhood="zone_cd", **roles)


def latest_run(office):
    """Finish the queued jobs, and return the newest run."""
    office.run_jobs()
    return Run.objects.latest("id")


def build_best(office):
    office.post("models/market/", {"action": "best"})
    return latest_run(office)


def messages_at(response, level):
    return [str(message) for message in response.context["messages"] if message.level == level]


def form_data(form, **changes):
    """Return what the browser would post for the builder as it is shown."""
    data = {name: form[name].value() for name in form.fields if form[name].value()}
    for index, row in enumerate(form.rows):
        data |= {f"{index}-{key}": text for key, text in vars(row.options).items()}
        if row.checked:
            data[f"{index}-use"] = "on"
    return data | {"term": [row.term for row in form.rows], "action": "run"} | changes


def test_one_click_uses_the_roles_and_the_characteristics_alone(office, sales):
    run = build_best(office)
    spec = run.specification
    assert spec.terms == (
        "living_area",
        "lot_area",
        "age(built)",
        "grade",
        "condition",
        "style",
        "zone_cd",
    )
    assert (spec.latitude, spec.id, run.number) == ("lat", ("pid",), 1)
    assert run.model.tables[6].variable.role is TableRole.NEIGHBORHOOD


def test_every_page_of_a_market_model_opens_and_escapes_its_levels(office, sales):
    run = build_best(office)
    pages = ["", "location/", "diagnostics/?term=5", "next/", "stability/"]
    tables = range(len(run.model.tables) + len(run.model.two_way_tables) + 1)
    for path in [*pages, *(f"tables/?table={index}" for index in tables)]:
        response = office.client.get(run.get_absolute_url() + path)
        assert response.status_code == 200 and b"<b>x" not in response.content, path
    for path in ("models/", "ratios/", "ratios/reports/mass-appraisal.html"):
        assert office.get(path).status_code == 200, path
    api_run = office.get(f"/api/projects/{office.project.pk}/runs/{run.pk}").json()
    assert api_run["results"]["market"]


def test_each_control_makes_the_next_model_and_refining_keeps_it(office, sales):
    run = build_best(office)
    for change in (
        {"table": 1, "order": "falling"},
        {"table": 5, "at": "Colonial", "factor": "1.10"},
        {"table": 2, "drop": ""},
        {"location": "surface"},
    ):
        office.post(run.get_absolute_url() + "control/", change)
        assert latest_run(office).parent == run
        run = latest_run(office)
    assert run.specification_data["terms"][:5] == [
        "living_area",
        {"term": "lot_area", "order": "falling"},
        "grade",
        "condition",
        {"term": "style", "fixed": {"Colonial": 1.1}},
    ]
    form = office.client.get(f"{office.url}models/new/?from={run.pk}", follow=True).context["form"]
    assert [row.term for row in form.rows if not row.checked] == ["age(built)", "pid", "worth"]
    download = office.post("models/market/", form_data(form, action="download", name=run.name))
    assert tomllib.loads(download.content.decode()) == tomllib.loads(run.specification.as_toml())


def test_an_invalid_change_returns_to_its_table_with_an_error_and_runs_nothing(office, sales):
    url = build_best(office).get_absolute_url()
    errors = set()
    for change in (
        {"table": 5, "at": "Ranch", "factor": "high"},
        {"table": 0, "at": "big", "factor": "1.1"},
        {"table": 5, "at": "Colonial", "factor": "-3"},
        {"table": 0, "order": "sideways"},
    ):
        response = office.post(url + "control/", change)
        assert response.redirect_chain == [(f"{url}tables/?table={change['table']}", 302)]
        [error] = messages_at(response, messages.ERROR)
        errors.add(error)
    assert len(errors) == 4  # each has its own reason
    assert Run.objects.count() == 1


def test_a_mistake_in_the_builder_keeps_what_was_typed(office, sales):
    form = office.get("models/market/").context["form"]
    data = form_data(form, name="Mine") | {"5-fixed": "Ranch = lots"}
    response = office.post("models/market/", data)
    [error] = response.context["form"].non_field_errors()
    assert "lots" in error
    assert 'value="Ranch = lots"' in response.text and 'value="Mine"' in response.text
    assert not Run.objects.exists()


def test_it_fits_its_own_time_index_unless_told_to_use_the_projects(office, sales):
    office.post("time/", {"method": "rate", "rate": "0.5", "adopt": ""})
    assert Decision.objects.filter(kind="time").exists()
    run = build_best(office)
    office.post(run.get_absolute_url() + "control/", {"table": 2, "drop": ""})
    assert run.specification.time is latest_run(office).specification.time is None
    office.post(
        "models/market/", form_data(office.get("models/market/").context["form"], project_time="on")
    )
    assert latest_run(office).specification.time.rate == 0.5


def test_market_areas_become_one_column_that_the_next_best_model_leaves_unchecked(office, sales):
    run = build_best(office)
    for _ in range(2):
        office.post(run.get_absolute_url() + "areas/")
    assert [decision.step.column for decision in Decision.objects.all()] == ["Market area"]
    assert office.get("audit/").status_code == 200
    assert "[Market area]" not in build_best(office).specification.terms


def test_an_uploaded_specification_opens_in_the_market_builder(office, sales):
    toml = b'form = "market"\nid = "pid"\nprice = "price"\nx = "lon"\ny = "lat"\n'
    toml += b'terms = ["ln(lot_area)"]'
    form = office.post("models/new/", {"toml": SimpleUploadedFile("m.toml", toml)}).context["form"]
    office.post("models/market/", form_data(form))
    spec = latest_run(office).specification
    assert (spec.form, spec.terms, spec.x, spec.date) == ("market", ("ln(lot_area)",), "lon", None)


def test_a_regression_has_no_market_pages(office):
    run = office.make_run("area")
    for path in ("tables/", "tables.xlsx", "location/"):
        assert office.get(run.get_absolute_url() + path).status_code == 404
    assert office.post(run.get_absolute_url() + "control/", {"drop": ""}).status_code == 404


def test_its_roll_is_studied_against_prices_brought_to_the_valuation_date(office, sales):
    parcels = office.add_dataset(
        town(200)
        .drop(columns=["price", "sold"])
        .rename(columns={"nbhd": "zone_cd", "lot": "lot_area"}),
        "parcels",
        neighborhood="zone_cd",
    )
    page = office.get("ratios/", roll=office.make_roll(build_best(office), parcels).pk).text
    # Against unadjusted prices, which rise 0.5% a month, it would be about 1.06.
    median = re.search(r"Median ratio.*?> ?(\d\.\d{3})", page)[1]
    assert float(median) == pytest.approx(1, abs=0.01)


def test_one_click_warns_of_columns_that_the_parcels_file_lacks(office, sales):
    office.add_dataset(town(50).rename(columns={"living_area": "size"}), "parcels")
    [warning] = messages_at(office.post("models/market/", {"action": "best"}), messages.WARNING)
    assert "living_area" in warning and "zone_cd" in warning


def test_the_results_page_lists_the_unused_columns(office, sales):
    response = office.get(build_best(office).get_absolute_url())
    assert response.context["unused_columns"] == ["worth"]


def test_the_largest_value_driver_has_a_full_bar(office, sales):
    page = office.get(build_best(office).get_absolute_url()).text
    widths = [int(width) for width in re.findall(r'bar wide"><i style="width: (\d+)%', page)]
    assert widths[0] == 100 > widths[-1] and widths == sorted(widths, reverse=True)


def test_the_location_page_counts_every_sale_in_a_market_area(office, sales):
    areas = office.get(build_best(office).get_absolute_url() + "location/").context["areas"]
    assert [area["number"] for area in areas] == list(range(1, len(areas) + 1))
    assert sum(area["sales"] for area in areas) == 200
