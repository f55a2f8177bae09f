"""Two people at one thing: a stale form is refused, and nothing in use is removed."""

import html

import pytest

from appraisal.errors import AppraisalError
from models_app.datasets.tasks import import_dataset
from models_app.models import Dataset, Entry, Roll, Run
from tests.support.furnished import layout_fields, taken_back, upload
from tests.support.office import ROLES, as_of

RANGES = {"property_class": "residential", "edition": "2013", "confidence": 90, "fewest": 9}
STALE = "Not saved, because this changed after you opened the page. colleague"


@pytest.fixture
def colleague(office):
    return office.colleague("colleague", "administrator")


@pytest.fixture
def roll(office):
    return office.roll(office.run("area"), office.dataset(kind="parcels"))


def clashes(office, roll):
    """The page, what both send, what differs, and how the page shows theirs and ours."""
    fields = layout_fields(office.get("export/layouts/new/")) | {"action": "save"}
    office.post("export/layouts/new/", fields)
    layout, reader = office.project.layouts.get(), office.colleague("reader").user
    data, parcel = f"data/{roll.run.dataset_id}/", f"values/{roll.pk}/rows/2/"
    override, edit = (
        {"action": "value", "reason": "Seen"},
        {"action": "edit", "edit-reason": "Seen"},
    )
    return [
        ("settings/", {}, "name", "Theirs", "Ours", 'to "Theirs"', 'value="Ours"'),
        ("ratios/standard/", RANGES, "level", 40, 35, 'to "40"', 'value="35"'),
        ("ratios/reports/", {}, "purpose", "Theirs", "Ours", 'to "Theirs"', "Ours</textarea>"),
        (data, ROLES, "prior_value", "lot", "area", 'to "lot"', '"area" selected'),
        (data + "reading/", {}, "name-3", "yard", "site", "lot yard", 'value="site"'),
        (
            f"export/layouts/{layout.pk}/",
            fields,
            "name",
            "Theirs",
            "Ours",
            "Theirs",
            'value="Ours"',
        ),
        ("time/", {"method": "rate", "adopt": ""}, "rate", 0.25, 0.75, "0.25", 'value="0.75"'),
        (parcel, override, "amount", 9000, 8000, "$9,000", 'value="8000"'),
        (parcel, edit, "cell area", 901, 902, "to 901", 'value="902"'),
        (parcel + "evidence/", {}, "parcel", "000007", "000008", 'to "9"', 'value="000008"'),
        (
            "members/",
            {"user": reader.pk},
            "roles",
            "reviewer",
            "modeller",
            'to "reviewer"',
            '"modeller" checked',
        ),
    ]


def test_a_stale_form_is_refused_with_who_and_what_and_can_then_be_insisted_on(
    office, colleague, roll
):
    for address, both, name, theirs, ours, told, kept in clashes(office, roll):
        with taken_back():
            opened = as_of(office.get(address))
            colleague.post(address, both | {name: theirs} | as_of(colleague.get(address)))
            last = Entry.objects.first()
            page = office.post(address, both | {name: ours} | opened)
            text = html.unescape(page.text)
            assert STALE in text and told in text and kept in text, address
            assert Entry.objects.first() == last, address
            assert STALE not in office.post(address, both | {name: ours} | as_of(page)).text
            assert Entry.objects.first().user == office.user, address


def test_work_on_different_parcels_does_not_clash_but_a_factor_on_both_does(
    office, colleague, roll
):
    opened, values = as_of(office.get(f"values/{roll.pk}/")), f"values/{roll.pk}/"
    override = {"action": "value", "amount": 9000, "reason": "Seen"}
    colleague.post(values + "rows/2/", override)
    assert "Saved" in office.post(values + "rows/3/", override | opened).text
    factor = {"amount": 0.9, "seen": 120, "reason": "Flood"}
    assert STALE in office.post(values + "selection/", factor | opened).text
    opened = as_of(office.get(values + "rows/4/"))
    colleague.post(values + "selection/", factor)
    assert STALE in office.post(values + "rows/4/", override | opened).text
    assert Roll.objects.get().revision == 3


def test_text_saved_as_it_is_typed_clashes_only_with_another_page(office, colleague, roll):
    def leave_field(person, page, **text):
        address = office.url + "ratios/reports/"
        return person.client.post(address, text | page, headers={"HX-Request": "true"})

    ours, theirs = (as_of(each.get("ratios/reports/")) for each in (office, colleague))
    assert leave_field(colleague, theirs, conclusions="Theirs").status_code == 204
    assert [leave_field(office, ours, purpose=t).status_code for t in ("A", "B")] == [204, 204]
    refused = leave_field(office, ours, conclusions="Ours")
    assert refused.status_code == 409 and STALE in refused.text
    office.project.refresh_from_db()
    assert office.project.statements.texts == {"purpose": "B", "conclusions": "Theirs"}


def test_a_layout_deleted_while_it_was_being_edited_can_be_saved_again(office, colleague, roll):
    fields = layout_fields(office.get("export/layouts/new/")) | {"action": "save", "name": "Ours"}
    office.post("export/layouts/new/", fields)
    address = f"export/layouts/{office.project.layouts.get().pk}/"
    opened = as_of(office.get(address))
    colleague.post(address, {"action": "delete"})
    page = office.post(address, fields | opened)
    assert "Deleted the layout" in page.text
    office.post(address, fields | as_of(page))
    assert office.project.layouts.get().name == "Ours"


def test_what_finished_or_came_into_use_since_it_was_fetched_is_not_deleted(office):
    sales, parcels = office.dataset(), office.dataset(kind="parcels")
    assert not sales.in_use and not parcels.in_use
    land = office.submit("lot")
    run = office.run("area")
    office.post("values/", {"run": run.pk, "dataset": parcels.pk, "land": land.pk})
    roll = Roll.objects.get()
    office.work()
    for stale in (land, roll, sales, parcels):
        with pytest.raises(AppraisalError, match="stays"):
            stale.delete()
    assert office.get(roll.get_absolute_url() + "rows/2/").status_code == 200


def test_work_cannot_start_on_a_file_that_has_just_been_removed(office):
    gone = office.dataset()
    Dataset.objects.get().delete()
    for late in (
        Run(project=office.project, dataset=gone, specification_data={"name": ""}),
        Dataset(project=office.project, recipe={"sources": [gone.pk]}),
    ):
        with pytest.raises(AppraisalError, match="just been removed"):
            late.save()


def test_a_waiting_revaluation_keeps_the_version_by_which_it_names_its_new_file(office):
    first = office.dataset(kind="parcels")
    office.post(f"data/{first.pk}/reading/", {"header_row": 1})
    office.work()
    second = Dataset.objects.first()
    office.post(second.get_absolute_url(), ROLES)
    office.roll(office.run("area"), second)
    office.post(f"/api/projects/{office.project.pk}/revaluations", {"parcels": upload("pid\n1")})
    assert "stays" in office.post(f"data/{first.pk}/remove/").text


def test_a_finished_reading_does_not_bring_back_a_version_that_was_removed(office):
    first = office.upload(b"pid,price\n1,2\n")
    office.post("", {"kind": "sales", "previous": first.pk, "file": upload("pid,price\n3,4\n")})
    read = import_dataset(Dataset.objects.first(), lambda *_: None)
    office.post(f"data/{first.pk}/remove/")
    read.complete()
    assert Dataset.objects.get().previous_id is None
