"""The API, and unattended revaluations through it and through the command."""

import io
import json
import re
from dataclasses import replace

import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from appraisal.exports.cama import standard_layouts
from appraisal.valuation.values import value
from models_app.batch.services import revaluation
from models_app.cli.main import main
from models_app.cli.revalue import _progress_printer
from models_app.datasets.models.dataset import confirmed_datasets
from models_app.models import AuditEvent, Dataset, Job, Revaluation, Roll, Run, Token
from tests.support.tables import fit, houses

TERMS = ("area", "lot", "category(grade)")


@pytest.fixture
def roll(office):
    """Its sales are transfers joined to its parcels."""
    parcels = office.add_dataset(houses().drop(columns=["price", "sold"]), "parcels")
    transfers = office.upload(houses()[["pid", "sold", "price"]], name="transfers.csv")
    office.post("data/join/", {"main": transfers.pk, "other": parcels.pk})
    office.run_jobs()
    office.post(
        Dataset.objects.first().get_absolute_url(), {"id": "pid", "price": "price", "date": "sold"}
    )
    roll = office.make_roll(office.make_run(*TERMS), parcels, step0=100)
    office.post(
        f"values/{roll.pk}/rows/2/", {"action": "value", "amount": 77_777, "reason": "Burned"}
    )
    return roll


@pytest.fixture
def api(office, roll):
    secret = office.post("/tokens/", {"name": "Nightly"}).context["secret"]
    return Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {secret}"})


def new_files(noise=1):
    fresh = houses(150, seed=3)
    prices = fresh.price * noise ** (fresh.index % 2)
    return {
        "sales": fresh[["pid", "sold"]].assign(price=prices).to_csv(index=False).encode(),
        "parcels": fresh.drop(columns=["price", "sold"]).to_csv(index=False).encode(),
    }


def assert_new_values(content):
    fresh = houses(150, seed=3)
    expected = (value(fit(fresh, *TERMS).model, fresh).value + 50) // 100 * 100
    exported = pd.read_csv(io.BytesIO(content), dtype={"pid": str})
    assert exported.pid.tolist() == fresh.pid.tolist()
    assert exported.value.tolist() == [77_777, *expected[1:]]


def roll_url(roll):
    return f"/api/projects/{roll.project_id}/rolls/{roll.pk}"


def post_value(api, roll, **body):
    return api.post(f"{roll_url(roll)}/value", body, "application/json")


def test_a_tokens_secret_is_neither_stored_nor_shown_again(office):
    secret = office.post("/tokens/", {"name": "Nightly"}).context["secret"]
    assert secret not in office.get("/tokens/").text + str(Token.objects.values())


def test_a_token_opens_the_api_and_no_page(office, api):
    assert api.get("/api/projects").json()[0]["name"] == "Made-up town"
    assert "/api/projects/{project_id}/revaluations" in api.get("/api/openapi.json").json()["paths"]
    assert api.get(office.url).status_code == 302


def test_a_wrong_or_revoked_token_is_refused(office, api):
    wrong_token = {"Authorization": "Bearer guess"}
    assert api.get("/api/openapi.json", headers=wrong_token).status_code == 401
    office.post(f"/tokens/{Token.objects.get().pk}/revoke/")
    assert api.get("/api/projects").status_code == 401


def test_the_api_values_one_parcel_in_the_roll_or_outside_it(api, roll):
    home = {"area": 1500, "lot": 9000.5, "grade": "2"}
    expected = round(int(value(roll.run.model, pd.DataFrame([home]).assign(pid="a")).value[0]), -2)
    for parcel in (None, "000005"):
        result = post_value(api, roll, parcel=parcel, attributes=home).json()
        assert (result["value"], result["status"]) == (expected, "ok")
        assert sum(item["amount"] for item in result["line_items"]) == expected
    assert post_value(api, roll, parcel="000000").json()["value"] == 77_777


def test_the_api_says_why_it_cannot_value_a_parcel(api, roll):
    blank_lot = post_value(api, roll, attributes={"area": 1500, "lot": None, "grade": "2"}).json()
    assert (blank_lot["status"], blank_lot["reason"]) == ("unvalued", "lot is blank")
    for body, named in [({"attributes": {"aera": 1}}, '"area"'), ({"parcel": "5"}, '"5"')]:
        response = post_value(api, roll, **body)
        assert response.status_code == 422
        assert named in response.json()["detail"]


def test_a_validation_error_is_located_as_in_the_first_release(api, roll):
    (error,) = post_value(api, roll, color="red").json()["detail"]
    assert error["loc"] == ["body", "given", "color"]


def test_the_api_searches_parcels_by_id_and_by_either_spelling_of_neighborhood(api, roll):
    url = f"{roll_url(roll)}/parcels"
    by_id = api.get(url, {"search": "00011"}).json()
    assert (by_id["matches"], len(by_id["entries"])) == (11, 11)
    east = api.get(url, {"neighborhood": "East"}).json()
    assert east == api.get(url, {"neighbourhood": "East"}).json()
    assert east["matches"] == (houses().nbhd == "East").sum()
    assert {entry["neighbourhood"] for entry in east["entries"]} == {"East"}


def test_a_rolls_total_is_that_of_its_cama_file(api, roll):
    values = pd.read_csv(io.BytesIO(api.get(f"{roll_url(roll)}/values.csv").getvalue())).value
    assert api.get(roll_url(roll)).json()["totals"]["total_value"] == values.sum()


def test_a_runs_detail_has_its_specification(api, roll):
    detail = api.get(f"/api/projects/{roll.project_id}/runs/{roll.run_id}").json()
    assert detail["specification"] == roll.run.specification_data


def test_the_api_refuses_an_unknown_layout(office, api):
    response = api.post(f"/api/projects/{office.project.pk}/revaluations", {"layout": "Lost"})
    assert response.status_code == 422
    assert not Revaluation.objects.exists()


def test_the_api_revalues_and_a_retry_repeats_no_step(office, api, monkeypatch):
    def fill_the_disk(*_):
        raise OSError(28, "No space left on device")

    url = f"/api/projects/{office.project.pk}/revaluations"
    files = {name: SimpleUploadedFile(f"{name}.csv", data) for name, data in new_files().items()}
    started = api.post(url, files)
    assert (started.status_code, started.json()["job"]["status"]) == (202, "queued")
    url += f"/{started.json()['id']}"
    with monkeypatch.context() as patch:
        patch.setattr(revaluation, "value_roll", fill_the_disk)
        office.run_jobs()
    job = api.get(url).json()["job"]
    assert job["status"] == "failed"
    assert "disk" in job["error"]
    assert confirmed_datasets(office.project.pk, "parcels").first().version == 1

    office.post(f"jobs/{Job.objects.latest('id').pk}/retry/")
    office.run_jobs()
    result = api.get(url).json()
    assert_new_values(api.get(result["export"]["url"]).getvalue())
    total = result["roll"]["totals"]["total_value"]
    assert result["export"]["control_totals"]["sums"] == {"value": total}
    assert (Dataset.objects.count(), Run.objects.count(), Roll.objects.count()) == (6, 2, 2)
    assert confirmed_datasets(office.project.pk, "parcels").first().version == 2
    assert Roll.objects.latest("id").get_absolute_url() in office.get("export/batch/").text


@pytest.fixture
def revalue(roll, tmp_path, monkeypatch, capsys):
    """Run the command on those files. Return its exit code, its output and its errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("models_app.cli.office.open_office", lambda _: None)
    monkeypatch.setattr("models_app.cli.office.migrate", lambda: None)

    def run(words, files, project="Made-up town"):
        for name, content in files.items():
            (tmp_path / f"{name}.csv").write_bytes(content)
        return main(["revalue", project, "--out", "out.csv", *words.split()]), *capsys.readouterr()

    return run


def test_the_command_prints_the_valuation_date_of_the_refitted_model(revalue):
    _, out, err = revalue("--valuation-date 2025-01-01 --json", {})
    assert json.loads(out)["valuation_date"] == "2025-01-01"
    assert "Valuation date: January 1, 2025." in err


def test_the_command_revalues_with_progress_and_an_audit_trail(revalue, tmp_path):
    code, out, err = revalue(
        "--replace transfers.csv sales.csv --parcels parcels.csv --json", new_files()
    )
    assert (code, json.loads(out)["roll"]["number"]) == (0, 2)
    assert all(
        words in err for words in ("% Reading", "% Running Model 1 again", "Roll 2: 150 parcels")
    )
    assert_new_values((tmp_path / "out.csv").read_bytes())
    events = " ".join(map(str, AuditEvent.objects.filter(via="appraisal revalue").reverse()))
    assert re.search("revaluation.*150.*Model 2.*Roll 2.*out.csv", events)


def test_progress_is_printed_by_its_share_and_not_by_its_wording(capsys):
    progress = _progress_printer()
    for share, step in [(0, "One"), (0.01, "Two"), (0.2, "Two"), (0, ""), (0, "Two")]:
        progress(share, step)
    assert capsys.readouterr().err.splitlines() == ["  0% One", " 20% Two", " 20% Two"]


@pytest.mark.parametrize(
    ("words", "files", "code", "message"),
    [
        (
            "--sales sales.csv --parcels parcels.csv --stop-on-ratio-failure",
            new_files(2),
            3,
            "FAILS",
        ),
        (
            "--parcels p.csv --max-unvalued 0",
            {"p": new_files()["parcels"] + b"x,,1,1,1,East"},
            4,
            "Stopped",
        ),
        (
            "--parcels p.csv",
            {"p": b"pid,size\n000001,900\n000002,950\n"},
            1,
            "area, which was the living area",
        ),
        ("--sales missing.csv", {}, 1, "No such file"),
        ("--replace old.csv p.csv", {"p": b"a"}, 1, 'uses no file "old.csv"'),
        ("--roll 9", {}, 1, "has no Roll 9"),
    ],
)
def test_the_command_says_why_it_stopped_and_exports_nothing(
    revalue, tmp_path, words, files, code, message
):
    exit_code, _, err = revalue(words, files)
    assert exit_code == code, err
    assert message in err
    assert not (tmp_path / "out.csv").exists()
    assert not Job.objects.filter(status__in=["queued", "running"]).exists()


def parcels_file(change=lambda frame: frame):
    return {"p": change(houses().drop(columns=["price", "sold"])).to_csv(index=False).encode()}


def with_new_parcels(frame):
    return pd.concat([frame, frame[:20].assign(pid="new" + frame.pid)], ignore_index=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame[:40], "lacks 80 parcels"),
        (lambda frame: frame.replace({"000007": "7"}), "leading zeros"),
    ],
)
def test_a_cut_or_damaged_parcels_file_stops_it(revalue, change, message):
    code, _, err = revalue("--parcels p.csv", parcels_file(change))
    assert code == 5 and message in err
    assert revalue("--parcels p.csv --max-missing 80", parcels_file(change))[0] == 0


def test_changed_rows_are_counted_from_the_last_exported_roll(office, roll, revalue, tmp_path):
    def rows_exported(change):
        assert revalue("--parcels p.csv --layout Changed", parcels_file(change))[0] == 0
        return len(pd.read_csv(tmp_path / "out.csv"))

    with roll.open() as open_roll:
        layout = replace(standard_layouts(open_roll)["values"], name="Changed", rows="changed")
    roll.project.layouts.create(name="Changed", data=layout.as_dict(), author=roll.author)
    assert rows_exported(lambda frame: frame) == 120
    blank = parcels_file(
        lambda frame: with_new_parcels(frame).assign(lot=lambda more: more.lot[:-1])
    )
    assert revalue("--parcels p.csv --max-unvalued 0", blank)[0] == 4
    assert rows_exported(with_new_parcels) == 20
    override = {"action": "value", "amount": 90_000, "reason": "Board"}
    office.post(f"values/{Roll.objects.latest('id').pk}/rows/9/", override)
    assert rows_exported(with_new_parcels) == 140


def test_an_edit_reaches_a_reordered_file_even_after_a_revaluation_stopped(office, roll, revalue):
    edit = {"action": "edit", "edit-reason": "Measured", "cell area": 1234, "was area": ""}
    office.post(f"values/{roll.pk}/rows/3/", edit)
    assert revalue("--parcels p.csv", parcels_file(lambda frame: frame[:40]))[0] != 0
    assert revalue("--parcels p.csv", parcels_file(lambda frame: frame[::-1]))[0] == 0
    with Roll.objects.latest("id").open() as open_roll:
        assert open_roll.parcels().column("area").values[-2] == 1234


def test_a_later_change_to_an_earlier_roll_is_not_skipped(office, roll, revalue):
    assert revalue("", {})[0] == 0
    office.post(
        f"values/{roll.pk}/rows/9/", {"action": "value", "amount": 900_000, "reason": "Board"}
    )
    code, _, err = revalue("", {})
    assert code == 1 and "Roll 1 has a change that Roll 2 lacks" in err
    assert revalue("--roll 1", {})[0] == revalue("", {})[0] == 0


def test_the_same_parcels_file_again_is_the_same_dataset_so_edits_carry_over(roll, revalue):
    assert revalue("--parcels p.csv", parcels_file())[0] == 0
    assert Roll.objects.latest("id").dataset == roll.dataset
