import tomllib

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from models_app.models import Dataset, Decision
from tests.support.office import COLUMN_ROLES
from tests.support.tables import houses


def upload_version(office, previous, frame):
    file = SimpleUploadedFile("new.csv", frame.to_csv(index=False).encode())
    office.post(data={"kind": previous.kind, "previous": previous.pk, "file": file})
    office.run_jobs()
    return Dataset.objects.first()


def exclude(office, dataset, rows):
    office.post("explore/exclude/", {"dataset": dataset.pk, "rows": rows, "reason": "Odd"})


def test_a_new_version_keeps_the_import_settings_and_the_roles(office):
    frame = houses().rename(columns={"area": "A"})
    first = office.upload(frame)
    office.post(first.get_absolute_url() + "reading/", {"name-2": "area"})
    office.run_jobs()
    office.post(first.get_absolute_url(), COLUMN_ROLES | {"prior_value": "lot"})
    url = upload_version(office, first, frame[::-1]).get_absolute_url()
    assert office.get(url).context["form"]["prior_value"].value() == "lot"
    assert tomllib.loads(office.get(url + "settings.toml").text) == {"names": {"A": "area"}}


def test_excluded_sales_stay_out_of_a_new_version_in_another_order(office):
    first = office.add_dataset()
    exclude(office, first, "2 5")
    old_run = office.make_run("area")
    later = houses(150)
    later.iloc[:120] = houses().to_numpy()
    office.post(upload_version(office, first, later[::-1]).get_absolute_url(), COLUMN_ROLES)
    assert set(later.pid) - set(office.make_run("area").sales().parcel) == {"000000", "000003"}
    assert office.get(old_run.get_absolute_url()).context["results"].summary.n == 118


def test_rows_selected_on_a_chart_of_an_earlier_file_are_not_excluded(office):
    first = office.add_dataset()
    office.post(upload_version(office, first, houses(150)).get_absolute_url(), COLUMN_ROLES)
    exclude(office, first, "9")
    assert not Decision.objects.exists()


@pytest.fixture
def parcels(office):
    """A file of 100 parcels whose ids lost their zeros, joined to 120 sales."""
    sales = office.upload(houses()[["pid", "sold", "price"]])
    parcels = office.upload(houses()[["pid", "area"]].assign(pid=range(120))[:100], "parcels")
    assert "lost their leading zeros" in office.get("data/join/").text
    plan = {"planned": f"{sales.pk},{parcels.pk}", "ours": "pid", "theirs": "pid", "repair": "on"}
    office.post("data/join/", plan)
    office.run_jobs()
    return parcels


def test_a_file_that_a_join_uses_cannot_be_removed(office, parcels):
    office.post(parcels.get_absolute_url() + "remove/")
    assert Dataset.objects.filter(pk=parcels.pk).exists()


def test_a_join_is_rebuilt_when_a_source_has_a_new_version(office, parcels):
    joined = Dataset.objects.first()
    assert "100 of 120" in joined.profile.remarks[0]
    upload_version(office, parcels, houses()[["pid", "area"]])
    rebuild_url = joined.get_absolute_url() + "rebuild/"
    assert rebuild_url in office.get().text
    office.post(rebuild_url)
    office.run_jobs()
    assert "120 of 120" in Dataset.objects.first().profile.remarks[0]


def test_a_file_cannot_be_appended_to_a_dataset_that_already_includes_it(office):
    office.upload(houses())
    office.upload(houses(seed=1))
    office.post("data/append/", {"go": ""})
    office.run_jobs()
    pks = list(Dataset.objects.values_list("pk", flat=True))
    assert "would be in twice" in office.post("data/append/", {"chosen": "", "file": pks}).text
    assert Dataset.objects.count() == 3
