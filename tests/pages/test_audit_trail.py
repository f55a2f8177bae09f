"""Recording audit events, and the History page."""

import csv
import io

import pytest
from django.db import IntegrityError, connection, transaction
from django.test.utils import CaptureQueriesContext

from models_app.core.models.audit_event import AuditKind, record_event
from models_app.models import AuditEvent, Project


def add_events(office):
    """Add 120 events whose text looks like a formula and like HTML, and one change of settings."""
    author = office.add_colleague("@reader").user
    for number in range(120):
        record_event(office.project, AuditKind.DATA, f"=1+{number}<b>", user_id=author.pk)
    office.post("settings/", {"name": "Renamed"})
    return author


def test_a_change_of_settings_records_the_values_before_and_after(office):
    office.post("settings/", {"name": "Renamed town", "valuation_date": "2025-01-01"})
    event = office.project.audit_events.get()
    assert (event.user, event.kind) == (office.user, AuditKind.PROJECT)
    assert event.change_descriptions == [
        'Name: from "Made-up town" to "Renamed town"',
        'Valuation date: from blank to "2025-01-01"',
    ]


def test_a_roll_an_override_and_a_download_are_each_recorded(office):
    roll = office.make_roll(office.make_run("area"), office.add_dataset(kind="parcels"))
    office.post(f"values/{roll.pk}/rows/2/", {"action": "value", "amount": 9000, "reason": "Fire"})
    office.get(f"export/{roll.pk}/values.csv")
    download, override, finish = office.project.audit_events.filter(user=office.user)[:3]
    assert [finish.kind, override.kind, download.kind] == ["values", "values", "download"]
    assert all(fact in str(finish) for fact in ("Finished Roll 1", "file.csv", "Model 1"))
    assert all(fact in str(override) for fact in ("Roll 1", "000000", "$9,000", "Fire"))
    assert "made-up-town-roll-1-values.csv" in str(download)


@pytest.mark.parametrize(
    ("url", "data"),
    [
        ("settings/", {"name": "Renamed"}),
        ("time/", {"method": "rate", "rate": 1, "adopt": ""}),
        ("delete/", {}),
    ],
)
def test_a_change_that_cannot_be_recorded_is_not_made(office, monkeypatch, url, data):
    office.add_dataset()
    monkeypatch.setattr(AuditEvent, "save", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        office.post(url, data)
    assert Project.objects.get(name="Made-up town", deleted=None).decisions.count() == 0


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE models_app_entry SET description = 'Nothing'",
        "DELETE FROM models_app_entry",
        "INSERT OR REPLACE INTO models_app_entry SELECT * FROM models_app_entry",
    ],
)
def test_the_database_refuses_to_rewrite_an_event(office, statement):
    with pytest.raises(IntegrityError, match="only be added to"), transaction.atomic():
        connection.cursor().execute(statement)


def test_the_history_is_paged_without_a_query_for_each_event(office):
    with CaptureQueriesContext(connection) as queries:
        office.get("history/")
    count_when_empty = len(queries)
    add_events(office)
    with CaptureQueriesContext(connection) as queries:
        page = office.get("history/", page=2)
    assert len(queries) <= count_when_empty + 1
    assert len(page.context["events"]) == 21


def test_the_history_escapes_html(office):
    add_events(office)
    assert "<b>" not in office.get("history/").text


def test_the_history_can_be_filtered(office):
    author = add_events(office)
    for query, count in (
        ({"kind": "project"}, 1),
        ({"words": "made-up"}, 1),
        ({"user": author.pk, "since": "0001-01-01", "until": "9999-12-31"}, 120),
        ({"until": "2001-01-01"}, 0),
    ):
        assert office.get("history/", **query).context["events"].paginator.count == count


def test_a_projects_csv_escapes_formulas_and_has_no_ip_addresses(office):
    add_events(office)
    content = office.get("history.csv", kind="data").getvalue().decode()
    rows = list(csv.DictReader(io.StringIO(content)))
    assert len(rows) == 120
    assert (rows[0]["who"], rows[0]["what"]) == ("'@reader", "'=1+0<b>")
    assert "address" not in rows[0]
