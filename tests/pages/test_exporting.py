"""The Export step's pages."""

import hashlib
import io
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from appraisal.valuation.values import value
from models_app.models import Output, SavedLayout
from tests.support.full_project import layout_form_data
from tests.support.tables import houses

NEW_LAYOUT = "export/layouts/new/"


@pytest.fixture
def roll(office):
    return office.make_roll(
        office.make_run("area"), office.add_dataset(houses().assign(card=1), "parcels")
    )


def fixed_width_form(office, value_width=9):
    """The zero-filled value, and then the parcel id joined to a two-digit card."""
    data = layout_form_data(office.get(NEW_LAYOUT)) | {"name": "County", "format": "fixed"}
    data |= {"form-0-second": "card", "form-0-last_digits": 2, "form-0-width": 8, "header": ""}
    return data | {"form-1-width": value_width, "form-1-fill": "zeros", "form-1-order": 0.5}


def save_layout(office, data, url=NEW_LAYOUT):
    office.post(url, data | {"action": "save"})
    return SavedLayout.objects.get()


def run_export(office, url, data):
    """Return the export's record, its page, and the response that downloads its file."""
    office.post(url, data)
    office.run_jobs()
    output = Output.objects.first()
    return output, office.get(output.get_absolute_url()), office.get(f"outputs/{output.pk}/file/")


def test_a_value_too_wide_for_its_field_fails_the_preview_and_the_export(office, roll):
    data = fixed_width_form(office, value_width=5)
    error = office.post(NEW_LAYOUT, data).context["preview"]["error"]
    output, page, file = run_export(office, "export/", {"layout": save_layout(office, data).pk})
    assert (output.job.status, output.job.error) == ("failed", error)
    assert (page.status_code, file.status_code) == (200, 404)


def test_an_edited_layout_is_written_with_its_control_totals(office, roll):
    saved = save_layout(office, fixed_width_form(office, value_width=5))
    url = f"export/layouts/{saved.pk}/"
    save_layout(office, layout_form_data(office.get(url)) | {"form-0-width": 9}, url)
    output, page, file = run_export(office, "export/", {"layout": saved.pk})
    values, content = value(roll.run.model, houses()), file.getvalue()
    assert content.decode() == "".join(f"{v.value:09}{v.pid}01\r\n" for v in values.itertuples())
    assert (output.result["parcels"], output.result["sums"]) == (120, {"value": values.value.sum()})
    assert f"${values.value.sum():,}" in page.text
    assert hashlib.sha256(content).hexdigest() in page.text


def test_two_layouts_cannot_share_a_name(office, roll):
    data = fixed_width_form(office)
    save_layout(office, data)
    response = office.post(NEW_LAYOUT, data | {"action": "save"})
    assert response.context["form"].non_field_errors()
    assert SavedLayout.objects.count() == 1


def test_a_downloaded_layout_uploads_as_the_same_form(office, roll):
    url = f"export/layouts/{save_layout(office, fixed_width_form(office)).pk}/"
    data = layout_form_data(office.get(url))
    toml = SimpleUploadedFile("a.toml", office.post(url, data | {"action": "download"}).getvalue())
    assert layout_form_data(office.post(NEW_LAYOUT, {"toml": toml})) == data


def test_an_invalid_upload_is_reported_and_keeps_what_was_typed(office, roll):
    junk = SimpleUploadedFile("a.toml", b"name = 3")
    response = office.post(NEW_LAYOUT, fixed_width_form(office) | {"toml": junk})
    assert [message.level_tag for message in response.context["messages"]] == ["error"]
    assert response.context["form"].layout.name == "County"


def test_a_model_is_exported_with_its_reconciliation(office, roll):
    data = {"kind": "rates", "part": 0, "dollar_places": 0}
    output, page, file = run_export(office, "export/model/", data)
    (reason,) = output.result["reasons"]
    assert reason == "The rates are rounded"  # as reconciliation.csv has it
    assert reason in page.text
    names = zipfile.ZipFile(io.BytesIO(file.getvalue())).namelist()
    assert names == ["columns.csv", "rates.xlsx", "rates.csv", "reconciliation.csv"]


def test_an_export_is_marked_stale_once_a_value_changes(office, roll):
    run_export(office, "export/model/", {"kind": "sql", "part": 0})
    assert 'class="tag review"' not in office.get("export/model/").text
    office.post(f"values/{roll.pk}/rows/2/", {"action": "value", "amount": 9, "reason": "Burned"})
    assert 'class="tag review"' in office.get("export/model/").text


def test_a_workbook_without_room_for_every_parcel_has_a_warning(office, roll, monkeypatch):
    monkeypatch.setattr("appraisal.exports.live_workbook._MAX_FORMULAS", 50)
    output, page, _ = run_export(office, "export/model/", {"kind": "workbook", "part": 0})
    assert (output.result["in_workbook"], output.result["parcels"]) == (10, 120)
    assert 'class="notice warning"' in page.text
