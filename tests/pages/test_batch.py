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
from models_app.datasets.models.dataset import confirmed
from models_app.models import Dataset, Entry, Job, Roll, Run, Token
from tests.support.tables import fit, houses

TERMS = ("area", "lot", "category(grade)")


@pytest.fixture
def roll(office):
    """Its sales are transfers joined to its parcels."""
    parcels = office.dataset(houses().drop(columns=["price", "sold"]), "parcels")
    transfers = office.upload(houses()[["pid", "sold", "price"]], name="transfers.csv")
    office.post("data/join/", {"main": transfers.pk, "other": parcels.pk})
    office.work()
    office.post(
        Dataset.objects.first().get_absolute_url(), {"id": "pid", "price": "price", "date": "sold"}
    )
    roll = office.roll(office.run(*TERMS), parcels, step0=100)
    office.post(
        f"values/{roll.pk}/rows/2/", {"action": "value", "amount": 77_777, "reason": "Burnt"}
    )
    return roll


@pytest.fixture
def api(office, roll):
    secret = office.post("/tokens/", {"name": "Nightly"}).context["secret"]
    assert secret not in office.get("/tokens/").text + str(Token.objects.values())
    return Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {secret}"})


def new_files(noise=1):
    fresh = houses(150, seed=3)
    prices = fresh.price * noise ** (fresh.index % 2)
    return {
        "sales": fresh[["pid", "sold"]].assign(price=prices).to_csv(index=False).encode(),
        "parcels": fresh.drop(columns=["price", "sold"]).to_csv(index=False).encode(),
    }


def check_values(content):
    fresh = houses(150, seed=3)
    expected = (value(fit(fresh, *TERMS).model, fresh).value + 50) // 100 * 100
    found = pd.read_csv(io.BytesIO(content), dtype={"pid": str})
    assert found.pid.tolist() == fresh.pid.tolist()
    assert found.value.tolist() == [77_777, *expected[1:]]


def test_a_token_opens_the_api_alone_until_it_is_revoked(office, api):
    assert api.get("/api/projects").json()[0]["name"] == "Made-up town"
    assert "/api/projects/{project_id}/revaluations" in api.get("/api/openapi.json").json()["paths"]
    assert api.get(office.url).status_code == 302
    assert (
        api.get("/api/openapi.json", headers={"Authorization": "Bearer guess"}).status_code == 401
    )
    office.post(f"/tokens/{Token.objects.get().pk}/revoke/")
    assert api.get("/api/projects").status_code == 401


def test_the_api_values_one_parcel_in_the_roll_or_outside_it(api, roll):
    address = f"/api/projects/{roll.project_id}/rolls/{roll.pk}"

    def valued(**given):
        return api.post(f"{address}/value", given, "application/json").json()

    home = {"area": 1500, "lot": 9000.5, "grade": "2"}
    expected = round(int(value(roll.run.model, pd.DataFrame([home]).assign(pid="a")).value[0]), -2)
    for found in (valued(attributes=home), valued(parcel="000005", attributes=home)):
        assert (found["value"], found["status"]) == (expected, "ok")
        assert sum(item["amount"] for item in found["line_items"]) == expected
    assert valued(parcel="000000")["value"] == 77_777
    assert valued(attributes=home | {"lot": None})["reason"] == "lot is blank"
    assert 'Did you mean "area"' in valued(attributes={"aera": 1})["detail"]
    assert valued(parcel="5")["detail"] == 'The roll has no parcel "5".'
    queue = api.get(f"{address}/parcels", {"search": "00011"}).json()
    assert (queue["matches"], len(queue["entries"])) == (11, 11)
    total = pd.read_csv(io.BytesIO(api.get(f"{address}/values.csv").getvalue())).value.sum()
    assert api.get(address).json()["totals"]["total_value"] == total


def test_the_api_runs_the_whole_chain_and_a_retry_repeats_no_step(office, api, monkeypatch):
    def disk_full(*_):
        raise OSError(28, "No space left on device")

    address = f"/api/projects/{office.project.pk}/revaluations"
    files = {
        name: SimpleUploadedFile(f"{name}.csv", content) for name, content in new_files().items()
    }
    assert api.post(address, {"layout": "Lost"}).status_code == 422
    started = api.post(address, files)
    address += f"/{started.json()['id']}"
    assert (started.status_code, started.json()["job"]["status"]) == (202, "queued")
    with monkeypatch.context() as patch:
        patch.setattr(revaluation, "value_roll", disk_full)
        office.work()
    assert "The disk is full" in api.get(address).json()["job"]["error"]
    assert confirmed(office.project.pk, "parcels").first().version == 1
    office.post(f"jobs/{Job.objects.latest('id').pk}/retry/")
    office.work()
    done = api.get(address).json()
    check_values(api.get(done["export"]["url"]).getvalue())
    assert done["export"]["control_totals"]["sums"] == {
        "value": done["roll"]["totals"]["total_value"]
    }
    assert (Dataset.objects.count(), Run.objects.count(), Roll.objects.count()) == (6, 2, 2)
    assert confirmed(office.project.pk, "parcels").first().version == 2
    assert "Roll 2" in office.get("export/batch/").text


@pytest.fixture
def revalue(roll, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("models_app.cli.office.start", lambda _: None)
    monkeypatch.setattr("models_app.cli.office.migrate", lambda: None)

    def run(words, files, project="Made-up town"):
        for name, content in files.items():
            (tmp_path / f"{name}.csv").write_bytes(content)
        return main(["revalue", project, "--out", "out.csv", *words.split()]), *capsys.readouterr()

    return run


def test_the_command_runs_the_whole_chain_with_progress(revalue, tmp_path):
    code, out, err = revalue(
        "--replace transfers.csv sales.csv --parcels parcels.csv --json", new_files()
    )
    assert (code, json.loads(out)["roll"]["number"]) == (0, 2)
    assert all(
        words in err for words in ("% Reading", "% Running Model 1 again", "Roll 2: 150 parcels")
    )
    check_values((tmp_path / "out.csv").read_bytes())
    told = " ".join(map(str, Entry.objects.filter(via="appraisal revalue").reverse()))
    assert re.match("Started a revaluation.*Read 150 rows.*Model 2.*Roll 2.*to out.csv$", told)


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
        ("--parcels p.csv", {"p": b"pid,size\n000001,900\n000002,950\n"}, 1, 'no column "area"'),
        ("--sales missing.csv", {}, 1, "No such file"),
        ("--replace old.csv p.csv", {"p": b"a"}, 1, 'uses no file "old.csv"'),
        ("--roll 9", {}, 1, "has no Roll 9"),
    ],
)
def test_the_command_says_why_it_stopped_and_exports_nothing(
    revalue, tmp_path, words, files, code, message
):
    found, _, err = revalue(words, files)
    assert (found, message in err, (tmp_path / "out.csv").exists()) == (code, True, False), err
    assert not Job.objects.filter(status__in=["queued", "running"]).exists()


def parcels_file(change=lambda frame: frame):
    return {"p": change(houses().drop(columns=["price", "sold"])).to_csv(index=False).encode()}


def larger(frame):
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


def test_only_the_changed_means_since_what_was_last_exported(office, roll, revalue, tmp_path):
    def exported(change):
        assert revalue("--parcels p.csv --layout Changed", parcels_file(change))[0] == 0
        return len(pd.read_csv(tmp_path / "out.csv"))

    with roll.open() as book:
        layout = replace(
            next(iter(standard_layouts(book).values())), name="Changed", rows="changed"
        )
    roll.project.layouts.create(name="Changed", data=layout.as_dict(), author=roll.author)
    assert exported(lambda frame: frame) == 120
    blank = parcels_file(lambda frame: larger(frame).assign(lot=lambda more: more.lot[:-1]))
    assert revalue("--parcels p.csv --max-unvalued 0", blank)[0] == 4
    assert exported(larger) == 20
    override = {"action": "value", "amount": 90_000, "reason": "Board"}
    office.post(f"values/{Roll.objects.latest('id').pk}/rows/9/", override)
    assert exported(larger) == 140


def test_a_later_change_to_an_earlier_roll_is_not_passed_over(office, roll, revalue):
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
