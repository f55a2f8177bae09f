import pytest

from models_app.models import Dataset, Project
from tests.support.office import ROLES
from tests.support.tables import houses


@pytest.mark.parametrize(
    "step",
    [
        "",
        "audit/",
        "screening/",
        "time/",
        "explore/",
        "models/",
        "models/new/",
        "ratios/",
        "values/",
        "export/",
    ],
)
def test_each_step_of_a_new_project_shows_what_to_do_next(office, step):
    text = office.get(step).text
    assert 'primary"' in text or "Upload sales" in text


def test_a_project_can_be_archived_and_restored(office):
    assert "1 archived project" in office.post("archive/").text
    office.post("archive/", {"restore": ""})
    assert not Project.objects.get().archived


def test_the_original_is_kept_byte_for_byte_and_only_in_its_own_project(office):
    content = "Títle\r\npid;price\r\n01;5\r\n".encode("cp1252")
    address = office.upload(content, name='a "b".csv').get_absolute_url() + "original/"
    assert office.get(address).getvalue() == content
    own = office.url
    office.start_project("Other")
    assert office.get(address.replace(own, office.url)).status_code == 404


def test_a_file_that_fails_says_why_and_can_be_read_another_way(office):
    address = office.upload(b"1,250000\n2,310000\n").get_absolute_url()
    assert "figures where the column names should be" in office.get(address).text
    office.post(address + "reading/", {"header_row": 0})
    office.work()
    assert "2 rows, 2 columns" in office.get(address).text


def test_two_questions_about_one_file_are_asked_in_turn(office):
    address = office.upload(b"price;sold\n215.000;01/02/2020\n").get_absolute_url()
    for words, answer in (
        ("A decimal comma", "comma"),
        ("Day first", "day-first"),
    ):
        assert words in office.get(address).text
        office.post(address + "reading/", {"answer": answer})
        office.work()
    spans = [column.span for column in Dataset.objects.get().profile.columns]
    assert spans == ["215,000 to 215,000", "2020-02-01 to 2020-02-01"]


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"price": ""}, "Choose the column that holds the price"),
        ({"price": "nbhd"}, "in nbhd is not a number"),
        ({"validity": "grade"}, "Tick the codes"),
        ({"date": "nbhd"}, "in nbhd is not a date"),
    ],
)
def test_roles_that_cannot_work_are_refused_and_the_choices_kept(office, roles, message):
    response = office.post(
        office.upload(houses()).get_absolute_url(), ROLES | roles | {"prior_value": "lot"}
    )
    assert message in response.text
    assert response.context["form"]["prior_value"].value() == "lot"
    assert Dataset.objects.get().roles_data is None


def test_the_valid_codes_choose_the_sales_for_plots_and_new_models(office):
    dataset = office.dataset(validity="grade", valid_codes=["1", "3"])
    assert "East (24)" in office.get(dataset.get_absolute_url() + "codes/", validity="nbhd").text
    assert "60 sales of the 120 rows" in office.get("explore/").text
    first = office.run("area")
    office.post(
        dataset.get_absolute_url(), ROLES | {"validity": "grade", "valid_codes": ["2", "3"]}
    )
    office.post("settings/", {"name": "Later", "valuation_date": "2026-01-01"})
    refined = office.get("models/new/", **{"from": first.pk}).context["form"]
    assert (first.results.summary.n, len(refined.sales)) == (60, 90)
    assert refined["valuation_date"].value() == "2026-01-01"


def test_explore_explains_a_column_that_it_cannot_plot(office):
    office.dataset(houses(300))
    assert "too many to plot" in office.get("explore/", column="pid").text
    assert "There is no column" in office.get("explore/", column="nothing").text


def test_a_file_that_a_model_depends_on_cannot_be_removed_and_is_reread_as_a_new_version(office):
    address = office.run("area").dataset.get_absolute_url()
    assert "depends on it" in office.post(address + "remove/").text
    office.post(address + "reading/", {"name-2": "size"})
    office.work()
    second, first = Dataset.objects.all()
    assert [d.profile.columns[2].name for d in (first, second)] == ["area", "size"]
    assert str(second) == "file.csv (version 2)"
    unused = office.upload(houses())
    office.post(unused.get_absolute_url() + "remove/")
    assert Dataset.objects.count() == 2
    assert not unused.original.storage.exists(unused.original.name)


def test_sales_with_no_parcel_id_can_be_studied_and_modelled(office):
    frame = houses()[["area", "price"]].assign(assessed=lambda sales: sales.price * 0.9)
    office.dataset(frame, id="", date="", neighborhood="")
    for path in ("screening/", "audit/", "explore/", "time/", "ratios/sales/", "ratios/reports/"):
        assert office.get(path).status_code == 200, path
    assert "0.900" in office.get("ratios/").text
    assert "needs the parcel id" in office.post("models/market/", {"action": "best"}).text
    assert office.run("area", id="", date="").results.summary.n == 120


def test_the_preview_sorts_and_downloads_the_whole_file(office):
    frame = houses()
    frame.loc[100, "area"] = None
    path = office.upload(frame).get_absolute_url()
    largest = office.get(path, sort="-3").context["rows"]
    assert [row - 2 for row, _ in largest] == list(frame.area.nlargest(12).index)
    assert largest[0][1][2] == (f"{frame.area.max():.0f}", True)
    assert office.get(path, sort="-0").context["rows"][0][0] == 121
    assert office.get(path, sort="99").context["rows"][0][0] == 2
    lines = office.get(path, whole="rows").getvalue().decode().splitlines()
    assert (len(lines), lines[-1].split(",")[0]) == (121, '"000119"')
