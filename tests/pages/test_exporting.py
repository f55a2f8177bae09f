import hashlib
import io
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from appraisal.valuation.values import value
from models_app.models import Output, SavedLayout
from tests.support.furnished import layout_fields
from tests.support.tables import houses


@pytest.fixture
def roll(office):
    return office.roll(office.run("area"), office.dataset(houses().assign(card=1), "parcels"))


def made(office, address, data):
    office.post(address, data)
    office.work()
    output = Output.objects.first()
    return office.get(output.get_absolute_url()), office.get(f"outputs/{output.pk}/file/")


def test_a_layout_is_previewed_saved_and_written_with_its_control_totals(office, roll):
    given = layout_fields(office.get("export/layouts/new/")) | {"name": "County", "format": "fixed"}
    given |= {"form-0-second": "card", "form-0-last_digits": 2, "form-0-width": 8, "header": ""}
    given |= {"form-1-width": 5, "form-1-fill": "zeros", "form-1-order": 0.5}
    assert "does not fit its width of 5" in office.post("export/layouts/new/", given).text
    office.post("export/layouts/new/", given | {"action": "save"})
    saved = SavedLayout.objects.get()
    page, file = made(office, "export/", {"layout": saved.pk})
    assert ("Nothing was written" in page.text, file.status_code) == (True, 404)

    address = f"export/layouts/{saved.pk}/"
    given = layout_fields(office.get(address)) | {"form-0-width": 9}
    office.post(address, given | {"action": "save"})
    assert (
        "Another layout has" in office.post("export/layouts/new/", given | {"action": "save"}).text
    )
    page, file = made(office, "export/", {"layout": saved.pk})
    values, content = value(roll.run.model, houses()), file.getvalue()
    assert content.decode() == "".join(f"{v.value:09}{v.pid}01\r\n" for v in values.itertuples())
    assert f"120 rows: value ${values.value.sum():,}" in page.text
    assert hashlib.sha256(content).hexdigest() in page.text

    toml = SimpleUploadedFile(
        "a.toml", office.post(address, given | {"action": "download"}).getvalue()
    )
    assert layout_fields(office.post("export/layouts/new/", {"toml": toml})) == layout_fields(
        office.get(address)
    )
    junk = SimpleUploadedFile("a.toml", b"name = 3")
    assert "a.toml was not loaded" in office.post(address, given | {"toml": junk}).text


def test_the_model_is_exported_with_its_reconciliation_which_says_when_it_is_out_of_date(
    office, roll
):
    page, file = made(office, "export/model/", {"kind": "rates", "part": 0, "dollar_places": 0})
    assert "The rates are rounded" in page.text
    names = zipfile.ZipFile(io.BytesIO(file.getvalue())).namelist()
    assert names == ["rates.xlsx", "rates.csv", "reconciliation.csv"]
    office.post(f"values/{roll.pk}/rows/2/", {"action": "value", "amount": 9, "reason": "Burnt"})
    assert "Values changed since" in office.get("export/model/").text


def test_a_workbook_without_room_for_every_parcel_says_so(office, roll, monkeypatch):
    monkeypatch.setattr("appraisal.exports.live_workbook.MAX_FORMULAS", 50)
    page, _ = made(office, "export/model/", {"kind": "workbook", "part": 0})
    assert "only the first 10 parcels" in page.text
