"""Loading overrides from a file."""

import io

import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from models_app.models import Amendment, Roll
from tests.support.tables import houses

FILE = "pid,value,reason\n000001,100000,Fire <b>damage</b>\n000002,200000,\n"


@pytest.fixture
def roll(office):
    run = office.make_run("area", "lot")
    return office.make_roll(run, office.add_dataset(houses(30), "parcels"))


def upload(office, roll, content=FILE, name="board.csv"):
    file = SimpleUploadedFile(name, content if isinstance(content, bytes) else content.encode())
    office.post(f"values/{roll.pk}/changes/overrides/", {"file": file, "reason": "Board of review"})
    office.run_jobs()
    return Amendment.objects.latest("id")


def apply(office, amendment):
    page = office.post(f"{amendment.get_absolute_url()}apply/", {"preview": amendment.job_id})
    office.run_jobs()
    return page


def override(office, roll, parcel, amount):
    office.post(roll.parcel_url(parcel, 0), {"action": "value", "amount": amount, "reason": "Own"})


def values(roll):
    table = Roll.objects.get(pk=roll.pk).final_values("parcel", "value").to_pydict()
    return dict(zip(table["parcel"], table["value"], strict=True))


def test_the_preview_gives_the_count_and_the_new_total_and_changes_nothing(office, roll):
    before = values(roll)
    page = office.get(upload(office, roll).get_absolute_url())
    total = sum((before | {"000001": 100_000, "000002": 200_000}).values())
    assert "2 parcels" in page.text
    assert f"from ${sum(before.values()):,} to ${total:,}." in page.text
    assert values(roll) == before


def test_applying_sets_those_values_and_no_others(office, roll):
    expected = values(roll) | {"000001": 100_000, "000002": 200_000}
    apply(office, upload(office, roll))
    assert values(roll) == expected
    assert Roll.objects.get().totals.sums["value"] == sum(expected.values())


def test_a_workbook_is_read_with_numbers_for_ids(office, roll):
    workbook = io.BytesIO()
    pd.DataFrame({"pid": [1, 2], "value": [5_000.0, 6_000.0]}).to_excel(workbook, index=False)
    apply(office, upload(office, roll, workbook.getvalue(), "board.xlsx"))
    assert values(roll)["000002"] == 6_000


def test_a_file_with_a_bad_row_names_it_and_cannot_be_applied(office, roll):
    before = values(roll)
    amendment = upload(office, roll, FILE + "7654321,5,\n")
    page = apply(office, amendment)
    assert page.context["rows"] == [
        {"row": 4, "parcel": "7654321", "value": "5", "problem": "No parcel has this id."}
    ]
    assert values(roll) == before


def test_applying_twice_makes_one_amendment(office, roll):
    amendment = upload(office, roll)
    office.post(f"{amendment.get_absolute_url()}apply/", {"preview": amendment.job_id})
    apply(office, amendment)
    page = apply(office, amendment)
    assert (Roll.objects.get().revision, roll.amendments.count()) == (1, 1)
    assert "2 overrides from board.csv" in page.text


def test_applying_again_does_not_undo_a_withdrawal(office, roll):
    before = values(roll)
    amendment = upload(office, roll)
    apply(office, amendment)
    office.post(amendment.get_absolute_url(), {"reason": "Wrong year"})
    apply(office, amendment)
    assert values(roll) == before


def test_uploading_twice_leaves_one_preview(office, roll):
    upload(office, roll)
    assert [upload(office, roll)] == list(Amendment.objects.all())


def test_a_file_that_is_already_in_force_is_not_applied_again(office, roll):
    apply(office, upload(office, roll))
    assert "nothing to apply" in apply(office, upload(office, roll)).text
    assert roll.amendments.count() == 1


def test_withdrawing_restores_an_override_that_the_file_replaced(office, roll):
    override(office, roll, "000001", 77_000)
    before = values(roll)
    amendment = upload(office, roll)
    assert (
        "replaces a different override on 1 parcel" in office.get(amendment.get_absolute_url()).text
    )
    apply(office, amendment)
    office.post(amendment.get_absolute_url(), {"reason": "Wrong year"})
    assert values(roll) == before


def test_an_outdated_preview_is_made_again_and_must_be_confirmed_again(office, roll):
    amendment = upload(office, roll)
    override(office, roll, "000001", 77_000)
    apply(office, amendment)
    assert "Here is a new one" in apply(office, amendment).text
    assert values(roll)["000001"] == 77_000
    apply(office, Amendment.objects.get(pk=amendment.pk))
    assert values(roll)["000001"] == 100_000


def test_a_change_to_another_parcel_does_not_outdate_the_preview(office, roll):
    amendment = upload(office, roll)
    override(office, roll, "000009", 77_000)
    apply(office, amendment)
    assert (values(roll)["000001"], values(roll)["000009"]) == (100_000, 77_000)


@pytest.mark.parametrize("page", ["parcel", "packet"])
def test_a_parcel_shows_its_own_reason_or_else_the_files(office, roll, page):
    apply(office, upload(office, roll))
    first, second = (
        office.client.get(roll.parcel_url(parcel, 0, page)).text for parcel in ("000001", "000002")
    )
    assert "Fire &lt;b&gt;damage" in first and "Board of review" not in first
    assert "Board of review" in second


def test_the_report_counts_and_lists_them(office, roll):
    apply(office, upload(office, roll))
    report = office.get("ratios/reports/mass-appraisal.html", roll=roll.pk)
    text = report.getvalue().decode()
    assert "Parcels with an overridden value: 2 " in text
    assert "2 overrides from board.csv" in text


def test_they_carry_to_a_roll_of_a_new_file_which_names_those_that_it_lacks(office, roll):
    apply(office, upload(office, roll))
    parcels = houses(30).query("pid != '000002'")[::-1]
    later = office.make_roll(roll.run, office.add_dataset(parcels, "parcels"), carry="on")
    assert values(later)["000001"] == 100_000
    assert "Overridden, but not among these parcels: 000002." in later.notes
    assert "Fire &lt;b&gt;" in office.client.get(later.parcel_url("000001", 0)).text


def test_the_user_says_which_column_has_the_values(office, roll):
    amendment = upload(office, roll, "pid,was,now\n000001,5,6\n")
    office.post(amendment.get_absolute_url(), {"answer": "now"})
    office.run_jobs()
    apply(office, amendment)
    assert values(roll)["000001"] == 6


def test_a_roll_signed_meanwhile_refuses_the_upload_and_the_preview(office, roll):
    amendment = upload(office, roll)
    Roll.objects.update(signed=timezone.now(), signed_by=office.user)
    assert "is signed" in apply(office, amendment).text
    data = {"file": SimpleUploadedFile("more.csv", FILE.encode()), "reason": "Late"}
    assert "is signed" in office.post(f"values/{roll.pk}/changes/overrides/", data).text
    assert (roll.amendments.count(), Amendment.objects.count()) == (0, 1)


def test_discarding_twice_leaves_no_record_or_file(office, roll):
    amendment = upload(office, roll)
    files = amendment.files()
    for _ in range(2):
        page = office.post(f"{amendment.get_absolute_url()}apply/", {"discard": "1"})
        assert "was discarded" in page.text
    assert not Amendment.objects.exists()
    assert [file.storage.exists(file.name) for file in files] == [False, False]
