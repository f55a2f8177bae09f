"""The Data pages: uploads, import settings, roles and the preview."""

import re

import pytest

from appraisal.sales.screen_rules import CodesScreen
from appraisal.sales.valid_codes import UNQUALIFIED_REASON
from models_app.datasets.services.decisions import active_decisions, add_decision
from models_app.models import Dataset, Project
from tests.support.office import COLUMN_ROLES
from tests.support.tables import houses

WINDOWS_FILE = "Títle\r\npid;price\r\n01;5\r\n".encode("cp1252")
NO_HEADER = b"1,250000\n2,310000\n"


def change_settings(office, dataset, **settings):
    office.post(dataset.get_absolute_url() + "reading/", settings)
    office.run_jobs()
    return Dataset.objects.first()


def test_a_new_project_offers_to_upload_sales_and_parcels(office):
    assert re.findall(r'name="kind" value="(\w+)"', office.get().text) == ["sales", "parcels"]


@pytest.mark.parametrize(
    ("step", "next_step"),
    [
        ("audit/", ""),
        ("screening/", ""),
        ("time/", ""),
        ("explore/", ""),
        ("models/", ""),
        ("models/new/", ""),
        ("ratios/", ""),
        ("export/", "values/"),
    ],
)
def test_each_step_of_a_new_project_links_to_what_to_do_next(office, step, next_step):
    response = office.get(step)
    assert response.status_code == 200
    links = re.findall(r'<a class="button primary" href="([^"]*)"', response.text)
    assert links == [office.url + next_step]


def test_the_values_of_a_new_project_offer_to_build_a_model(office):
    response = office.get("values/")
    assert response.templates[0].name == "empty/no_models.html"
    assert f'action="{office.url}models/market/"' in response.text


def test_a_project_can_be_archived_and_restored(office):
    office.post("archive/")
    assert Project.objects.get().archived
    office.post("archive/", {"restore": ""})
    assert not Project.objects.get().archived


def test_the_original_is_kept_byte_for_byte(office):
    dataset = office.upload(WINDOWS_FILE, name='a "b".csv')
    assert office.get(f"data/{dataset.pk}/original/").getvalue() == WINDOWS_FILE


def test_the_original_cannot_be_downloaded_through_another_project(office):
    dataset = office.upload(WINDOWS_FILE)
    office.start_project("Other")
    assert office.get(f"data/{dataset.pk}/original/").status_code == 404


def test_a_failed_import_shows_its_error(office):
    dataset = office.upload(NO_HEADER)
    assert dataset.job.status == "failed"
    assert dataset.job.error in office.get(dataset.get_absolute_url()).text


def test_a_failed_import_can_be_read_with_other_settings(office):
    profile = change_settings(office, office.upload(NO_HEADER), header_row=0).profile
    assert (profile.rows, len(profile.columns)) == (2, 2)


@pytest.mark.parametrize(
    ("content", "fields"), [(b"001  Elm   1500  2024-01-21\n" * 4, 4), (b"1, 2,  3\n" * 4, 0)]
)
def test_a_layout_is_guessed_only_for_a_file_that_needs_one(office, content, fields):
    dataset = office.upload(content)
    assert dataset.job.status == "failed"
    form = office.get(f"data/{dataset.pk}/reading/").context["form"]
    assert len(form["layout"].value().splitlines()) == fields


def test_two_questions_about_one_file_are_asked_in_turn(office):
    dataset = office.upload(b"price;sold\n215.000;01/02/2020\n")
    for option, answer in (("decimal", "comma"), ("date_order", "day-first")):
        assert dataset.job.question["option"] == option
        assert f'name="answer" value="{answer}"' in office.get(dataset.get_absolute_url()).text
        dataset = change_settings(office, dataset, answer=answer)
    spans = [column.span for column in dataset.profile.columns]
    assert spans == ["215,000 to 215,000", "2020-02-01 to 2020-02-01"]


@pytest.mark.parametrize(
    ("roles", "field", "code"),
    [
        ({"price": ""}, "price", "required"),
        ({"price": "nbhd"}, "__all__", None),
        ({"validity": "grade"}, "valid_codes", "required"),
        ({"date": "nbhd"}, "__all__", None),
        ({"year": "built"}, "year", "date_and_year"),
        ({"month": "grade"}, "year", "required"),
    ],
)
def test_roles_that_cannot_work_are_refused_and_the_choices_kept(office, roles, field, code):
    url = office.upload(houses()).get_absolute_url()
    form = office.post(url, COLUMN_ROLES | roles | {"prior_value": "lot"}).context["form"]
    assert list(form.errors) == [field]
    assert form.has_error(field, code)
    assert form["prior_value"].value() == "lot"
    assert Dataset.objects.get().dictionary_data is None


def test_the_neighborhood_role_is_stored_in_the_dictionary_and_read_back(office):
    dataset = office.add_dataset(neighborhood="grade")
    assert dataset.dictionary["grade"].meaning == "neighborhood"
    form = office.get(dataset.get_absolute_url()).context["form"]
    assert form["neighborhood"].value() == "grade"


def test_a_new_version_inherits_the_neighborhood_role(office):
    version = change_settings(office, office.add_dataset(neighborhood="grade"), header_row=1)
    assert not version.is_described
    form = office.get(version.get_absolute_url()).context["form"]
    assert form["neighborhood"].value() == "grade"


def test_choosing_a_validity_column_lists_its_codes_with_their_counts(office):
    url = f"data/{office.upload(houses()).pk}/draft/"
    form = office.post(url, COLUMN_ROLES | {"validity": "nbhd"}).context["form"]
    assert form.fields["valid_codes"].choices[0] == ("East", "East (24)")


def test_new_valid_codes_apply_to_new_models_only(office):
    dataset = office.add_dataset(validity="grade", valid_codes=["1", "3"])
    assert "60 sales" in office.get("explore/").text
    first = office.make_run("area")
    roles = COLUMN_ROLES | {"validity": "grade", "valid_codes": ["2", "3"]}
    office.post(dataset.get_absolute_url(), roles)
    refined = office.get("models/new/", **{"from": first.pk}).context["form"]
    assert (first.results.summary.n, len(refined.sales)) == (60, 90)


def test_confirming_roles_replaces_their_validity_rule_but_not_the_users_own(office):
    marked = CodesScreen(column="grade", valid=("1",), reason="Worded by an earlier release")
    custom = CodesScreen(column="grade", valid=("1", "2"), reason=UNQUALIFIED_REASON)
    add_decision(office.project, marked, office.user, from_roles=True)
    add_decision(office.project, custom, office.user)
    office.add_dataset()
    assert [decision.step for decision in active_decisions(office.project)] == [custom]


def test_a_validity_rule_that_is_undone_and_restored_still_belongs_to_the_roles(office):
    url = office.add_dataset(validity="grade", valid_codes=["1", "3"]).get_absolute_url()
    rule = active_decisions(office.project).get(from_roles=True)
    office.post(f"decisions/{rule.pk}/")
    assert not active_decisions(office.project).exists()
    office.post(f"decisions/{rule.pk}/", {"restore": ""})
    assert active_decisions(office.project).get().from_roles
    assert office.get(url).context["form"]["valid_codes"].value() == ["1", "3"]
    office.post(url, COLUMN_ROLES | {"validity": "grade", "valid_codes": ["2"]})
    assert active_decisions(office.project).get().step.valid == ("2",)


def test_a_refined_model_takes_the_projects_new_valuation_date(office):
    first = office.make_run("area")
    office.post("settings/", {"name": "Later", "valuation_date": "2026-01-01"})
    refined = office.get("models/new/", **{"from": first.pk}).context["form"]
    assert refined["valuation_date"].value() == "2026-01-01"


@pytest.mark.parametrize(("column", "cause"), [("pid", "too many"), ("nothing", "no column")])
def test_explore_explains_a_column_that_it_cannot_plot(office, column, cause):
    office.add_dataset(houses(300))
    assert cause in office.get("explore/", column=column).text


def test_a_file_that_a_model_depends_on_cannot_be_removed(office):
    dataset = office.make_run("area").dataset
    office.post(f"data/{dataset.pk}/remove/")
    assert Dataset.objects.get() == dataset


def test_a_file_in_use_is_read_again_as_a_new_version(office):
    first = office.make_run("area").dataset
    second = change_settings(office, first, **{"name-2": "size"})
    assert (second.previous, second.version) == (first, 2)
    assert second.previous.profile.columns[2].name == "area"
    assert second.profile.columns[2].name == "size"


def test_removing_an_unused_file_deletes_its_original(office):
    dataset = office.upload(houses())
    office.post(f"data/{dataset.pk}/remove/")
    assert not Dataset.objects.exists()
    assert not dataset.original.storage.exists(dataset.original.name)


@pytest.fixture
def sales_without_ids(office):
    frame = houses()[["area", "price"]].assign(assessed=lambda sales: sales.price * 0.9)
    office.add_dataset(frame, id="", date="", neighborhood="", prior_value="assessed")


def test_sales_with_no_parcel_id_can_be_studied(office, sales_without_ids):
    for path in ("screening/", "audit/", "explore/", "time/", "ratios/sales/", "ratios/reports/"):
        assert office.get(path).status_code == 200, path
    assert "0.900" in office.get("ratios/").text


def test_sales_with_no_parcel_id_suit_every_form(office, sales_without_ids):
    office.post("models/market/", {"action": "best"})
    office.run_jobs()
    assert "each row counts as a different parcel" in office.project.runs.get().results.notes[-1]
    assert office.make_run("area", id="", date="").results.summary.n == 120


def test_the_preview_sorts_the_whole_file_by_a_column(office):
    frame = houses()
    frame.loc[100, "area"] = None
    largest = office.get(office.upload(frame).get_absolute_url(), sort="-3").context["rows"]
    assert [row - 2 for row, _ in largest] == list(frame.area.nlargest(12).index)
    assert largest[0][1][2] == (f"{frame.area.max():.0f}", True)


@pytest.mark.parametrize(("sort", "first_row"), [("-0", 121), ("99", 2)])
def test_the_preview_otherwise_sorts_by_row_number(office, sort, first_row):
    url = office.upload(houses()).get_absolute_url()
    assert office.get(url, sort=sort).context["rows"][0][0] == first_row


def test_every_row_can_be_downloaded(office):
    url = office.upload(houses()).get_absolute_url()
    lines = office.get(url, whole="rows").getvalue().decode().splitlines()
    assert (len(lines), lines[-1].split(",")[0]) == (121, '"000119"')


def test_an_append_suggests_renames_and_zeros_and_follows_the_form(office):
    old = office.upload(b"pid,Fin_sqft\n12,900\n", name="a.csv")
    new = office.upload(b"pid,FinishedSqft\n0013,1100\n", name="b.csv")
    plan = office.get("data/append/").context["plan"]
    assert (plan.renames, plan.pad_widths) == ({"Fin_sqft": "FinishedSqft"}, {"pid": 4})
    office.post("data/append/", {"planned": f"{old.pk},{new.pk}", "pad": "pid"})
    assert Dataset.objects.first().recipe["append"] == {"same": {}, "pad": {"pid": 4}}
