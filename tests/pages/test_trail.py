import csv
import io
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import IntegrityError, connection, transaction
from django.test.utils import CaptureQueriesContext

from models_app.core.models.audit_event import Kind, record
from models_app.models import Entry, Project, User


def test_it_tells_the_story_of_a_value_in_words(office):
    office.post("settings/", {"name": "Renamed town", "valuation_date": "2025-01-01"})
    roll = office.roll(office.run("area"), office.dataset(kind="parcels"))
    office.post(f"values/{roll.pk}/rows/2/", {"action": "value", "amount": 9000, "reason": "Fire"})
    office.get(f"export/{roll.pk}/values.csv")
    told = [f"{entry.who}: {entry}" for entry in office.project.trail.reverse()]
    assert told[0] == (
        'appraiser: Changed the settings. Name: from "Made-up town" to "Renamed town". '
        'Valuation date: from blank to "2025-01-01"'
    )
    assert told[-3:] == [
        "appraiser: Finished Roll 1 of file.csv, valued with Model 1",
        "appraiser: Changed Roll 1, parcel 000000: Value set to $9,000. Reason: Fire",
        "appraiser: Downloaded renamed-town-roll-1-values.csv",
    ]


def test_a_change_that_cannot_be_recorded_is_not_made(office, monkeypatch):
    office.dataset()
    monkeypatch.setattr(Entry, "save", lambda *_, **__: 1 / 0)
    for address, data in (
        ("settings/", {"name": "Renamed"}),
        ("time/", {"method": "rate", "rate": 1, "adopt": ""}),
        ("delete/", {}),
    ):
        with pytest.raises(ZeroDivisionError):
            office.post(address, data)
    assert Project.objects.get(name="Made-up town", deleted=None).decisions.count() == 0


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE models_app_entry SET what = 'Nothing'",
        "DELETE FROM models_app_entry",
        "INSERT OR REPLACE INTO models_app_entry SELECT * FROM models_app_entry",
    ],
)
def test_the_database_refuses_to_rewrite_it(office, statement):
    with pytest.raises(IntegrityError, match="only be added to"), transaction.atomic():
        connection.cursor().execute(statement)


def test_it_is_filtered_paged_and_downloaded_with_text_kept_as_text(office):
    formula = office.colleague("@reader")
    with CaptureQueriesContext(connection) as when_empty:
        office.get("history/")
    queries = len(when_empty)
    for at in range(120):
        record(office.project, Kind.DATA, f"=1+{at}<b>", by=formula.user.pk)
    office.post("settings/", {"name": "Renamed"})
    with CaptureQueriesContext(connection) as when_full:
        page = office.get("history/", page=2)
    assert len(when_full) <= queries + 1 and len(page.context["found"]) == 21
    assert "<b>" not in page.text
    for query, count in (
        ({"kind": "project"}, 1),
        ({"words": "made-up"}, 1),
        ({"user": formula.user.pk, "since": "0001-01-01", "until": "9999-12-31"}, 120),
        ({"until": "2001-01-01"}, 0),
    ):
        assert office.get("history/", **query).context["found"].paginator.count == count
    rows = list(
        csv.DictReader(io.StringIO(office.get("history.csv", kind="data").getvalue().decode()))
    )
    assert (len(rows), rows[0]["who"], rows[0]["what"]) == (120, "'@reader", "'=1+0<b>")
    assert "address" not in rows[0]


def test_users_from_before_there_were_roles_keep_every_project(db):
    user, project = User.objects.create_user("earlier"), Project.objects.create(name="Earlier")
    migration = import_module("models_app.migrations.0005_trail_and_members")
    migration.admit_everyone(apps, SimpleNamespace(connection=connection))
    assert project.memberships.get(user=user).roles == {"administrator", "modeller", "reviewer"}
