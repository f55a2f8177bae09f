"""Two users at one record: an out-of-date form is refused, and nothing in use is deleted."""

import html
from typing import NamedTuple

import pytest

from appraisal.errors import AppraisalError
from models_app.datasets.tasks import import_dataset
from models_app.models import AuditEvent, Dataset, Roll, Run
from tests.support.full_project import layout_form_data, rolled_back, uploaded_file
from tests.support.office import COLUMN_ROLES, edit_version_field

RANGES = {"property_class": "residential", "edition": "2013", "confidence": 90, "fewest": 9}
OVERRIDE = {"action": "value", "amount": 9000, "reason": "Seen"}
FACTOR = {"amount": 0.9, "seen": 120, "reason": "Flood"}


class Conflict(NamedTuple):
    """Two users send the same form, with different values in one field."""

    url: str
    shared_data: dict
    field: str
    their_value: object
    our_value: object
    our_input: str  # the HTML that shows that our value is still in the form


@pytest.fixture
def colleague(office):
    return office.add_colleague("colleague", "administrator")


@pytest.fixture
def roll(office):
    return office.make_roll(office.make_run("area"), office.add_dataset(kind="parcels"))


def save_layout(office, **changes):
    """Save a new export layout, and return its URL and its form data."""
    data = layout_form_data(office.get("export/layouts/new/")) | {"action": "save"} | changes
    office.post("export/layouts/new/", data)
    return f"export/layouts/{office.project.layouts.get().pk}/", data


def conflict_for_each_form(office, roll):
    layout, layout_data = save_layout(office)
    member = {"user": office.add_colleague("reader").user.pk}
    dataset = f"data/{roll.run.dataset_id}/"
    parcel = f"values/{roll.pk}/rows/2/"
    edit = {"action": "edit", "edit-reason": "Seen"}
    return [
        Conflict("settings/", {}, "name", "Theirs", "Ours", 'value="Ours"'),
        Conflict("ratios/standard/", RANGES, "level", 40, 35, 'value="35"'),
        Conflict("ratios/reports/", {}, "purpose", "Theirs", "Ours", "Ours</textarea>"),
        Conflict(dataset, COLUMN_ROLES, "prior_value", "lot", "area", '"area" selected'),
        Conflict(dataset + "reading/", {}, "name-3", "yard", "site", 'value="site"'),
        Conflict(layout, layout_data, "name", "Theirs", "Ours", 'value="Ours"'),
        Conflict("time/", {"method": "rate", "adopt": ""}, "rate", 0.25, 0.75, 'value="0.75"'),
        Conflict(parcel, OVERRIDE, "amount", 900, 800, 'value="800"'),
        Conflict(parcel, edit, "cell area", 901, 902, 'value="902"'),
        Conflict(parcel + "evidence/", {}, "parcel", "000007", "000008", 'value="000008"'),
        Conflict("members/", member, "roles", "reviewer", "modeler", '"modeler" checked'),
    ]


def test_an_out_of_date_form_shows_the_other_change_and_saves_on_the_second_try(
    office, colleague, roll
):
    for conflict in conflict_for_each_form(office, roll):
        url = conflict.url
        their_data = conflict.shared_data | {conflict.field: conflict.their_value}
        our_data = conflict.shared_data | {conflict.field: conflict.our_value}
        with rolled_back():
            old_version = edit_version_field(office.get(url))
            colleague.post(url, their_data | edit_version_field(colleague.get(url)))
            their_edit = AuditEvent.objects.exclude(subject="").first()
            event_count = AuditEvent.objects.count()

            page = office.post(url, our_data | old_version)
            assert AuditEvent.objects.count() == event_count, url
            assert their_edit.user == colleague.user, url
            assert str(their_edit) in html.unescape(page.text), url
            assert conflict.our_input in page.text, url

            office.post(url, our_data | edit_version_field(page))
            assert AuditEvent.objects.first().user == office.user, url


def test_edits_to_different_parcels_do_not_conflict(office, colleague, roll):
    version = edit_version_field(office.get(f"values/{roll.pk}/"))
    colleague.post(f"values/{roll.pk}/rows/2/", OVERRIDE)
    office.post(f"values/{roll.pk}/rows/3/", OVERRIDE | version)
    assert Roll.objects.get().revision == 2


@pytest.mark.parametrize("order", [1, -1], ids=["parcel first", "factor first"])
def test_a_factor_on_a_selection_conflicts_with_an_edit_to_a_parcel(office, colleague, roll, order):
    edits = [(f"values/{roll.pk}/rows/2/", OVERRIDE), (f"values/{roll.pk}/selection/", FACTOR)]
    (their_url, their_data), (our_url, our_data) = edits[::order]
    version = edit_version_field(office.get(f"values/{roll.pk}/"))
    colleague.post(their_url, their_data)
    page = office.post(our_url, our_data | version)
    assert str(AuditEvent.objects.first()) in html.unescape(page.text)
    assert Roll.objects.get().revision == 1


def test_autosaved_text_conflicts_only_with_another_pages_edit_to_that_text(
    office, colleague, roll
):
    def autosave(user, version, **text):
        url = office.url + "ratios/reports/"
        return user.client.post(url, text | version, headers={"HX-Request": "true"}).status_code

    our_version = edit_version_field(office.get("ratios/reports/"))
    their_version = edit_version_field(colleague.get("ratios/reports/"))
    assert autosave(colleague, their_version, conclusions="Theirs") == 204
    assert autosave(office, our_version, purpose="A") == 204
    assert autosave(office, our_version, purpose="B") == 204
    assert autosave(office, our_version, conclusions="Ours") == 409
    office.project.refresh_from_db()
    assert office.project.statements.texts == {"purpose": "B", "conclusions": "Theirs"}


def test_a_layout_deleted_while_it_was_being_edited_saves_on_the_second_try(
    office, colleague, roll
):
    url, data = save_layout(office, name="Ours")
    version = edit_version_field(office.get(url))
    colleague.post(url, {"action": "delete"})
    page = office.post(url, data | version)
    assert not office.project.layouts.exists()
    office.post(url, data | edit_version_field(page))
    assert office.project.layouts.get().name == "Ours"


def test_a_record_that_finished_or_came_into_use_since_it_was_loaded_is_not_deleted(office):
    sales = office.add_dataset()
    parcels = office.add_dataset(kind="parcels")
    assert not sales.in_use and not parcels.in_use
    land = office.submit_run("lot")
    run = office.make_run("area")
    office.post("values/", {"run": run.pk, "dataset": parcels.pk, "land": land.pk})
    roll = Roll.objects.get()
    office.run_jobs()
    for stale in (land, roll, sales, parcels):
        with pytest.raises(AppraisalError, match="depends on it"):
            stale.delete()
    assert office.get(roll.get_absolute_url() + "rows/2/").status_code == 200


def test_work_cannot_start_on_a_file_that_has_just_been_removed(office):
    removed = office.add_dataset()
    Dataset.objects.get().delete()
    for record in (
        Run(project=office.project, dataset=removed, specification_data={"name": ""}),
        Dataset(project=office.project, recipe={"sources": [removed.pk]}),
    ):
        with pytest.raises(AppraisalError, match="just been removed"):
            record.save()


def test_a_queued_revaluation_protects_the_first_version_of_the_file_that_it_replaces(office):
    first = office.add_dataset(kind="parcels")
    office.post(f"data/{first.pk}/reading/", {"header_row": 1})
    office.run_jobs()
    second = Dataset.objects.first()
    office.post(second.get_absolute_url(), COLUMN_ROLES)
    office.make_roll(office.make_run("area"), second)
    files = {"parcels": uploaded_file("pid\n1")}
    office.post(f"/api/projects/{office.project.pk}/revaluations", files)
    office.post(f"data/{first.pk}/remove/")
    assert Dataset.objects.filter(pk=first.pk).exists()


def test_a_finished_import_does_not_bring_back_a_version_that_was_removed(office):
    first = office.upload(b"pid,price\n1,2\n")
    file = uploaded_file("pid,price\n3,4\n")
    office.post("", {"kind": "sales", "previous": first.pk, "file": file})
    second = import_dataset(Dataset.objects.first(), lambda *_: None)
    office.post(f"data/{first.pk}/remove/")
    second.complete()
    assert Dataset.objects.get().previous_id is None
